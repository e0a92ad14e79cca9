"""The guard's tests reach every branch of the safety layer, and miss the removal of no check."""

import ast
import copy
import functools
import itertools
import subprocess
import sys
import types
from pathlib import Path

import pytest

import hypocaust_firmware.safety
from tests.support import ROOT, guarded, radiator

SAFETY = Path(hypocaust_firmware.safety.__file__).parent
TESTS = sorted(set(Path(__file__).parent.glob("test_*.py")) - {Path(__file__)})
IN_IMPORT_ORDER = (
    "probe_watch",
    "sample",
    "physics",
    "tank_probes",
    "tank_debt",
    "tank_physics",
    "room_trial",
    "room_order",
    "room_lead",
    "room_physics",
    "guard",
)
PARTS = 10
LAST_FAILED, TURNS = {}, itertools.count(1)


def removals(tree):
    """Copies of a module, each without one condition, one part of a condition or one call."""
    for position, node in enumerate(ast.walk(tree)):
        edits = []
        if isinstance(node, ast.If | ast.IfExp) and ast.unparse(node.test) != "TYPE_CHECKING":
            edits = [("test", ast.Constant(False))]
        elif isinstance(node, ast.BoolOp):
            values = node.values
            edits = [("values", [*(v for v in values if v is not gone)] * 2) for gone in values]
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            edits = [("value", ast.Constant(None))]
        for field, value in edits:
            mutant = copy.deepcopy(tree)
            edited = list(ast.walk(mutant))[position]
            setattr(edited, field, copy.deepcopy(value))
            name = f"line {node.lineno}: {ast.unparse(edited).splitlines()[0]}"
            yield name, compile(ast.fix_missing_locations(mutant), "mutant", "exec")


@functools.cache
def compiled(path):
    return compile(Path(path).read_text(), path, "exec")


def passes(codes, changed=""):
    modules = {f"hypocaust_firmware.safety.{name}": code for name, code in codes.items()}
    modules |= {each.__name__: compiled(each.__file__) for each in (guarded, radiator)}
    with pytest.MonkeyPatch.context() as patch:
        try:
            for name, code in modules.items():
                patch.setitem(sys.modules, name, types.ModuleType(name))
                exec(code, vars(sys.modules[name]))
            found, words = {}, set(changed.split("_"))  # the nearest tests come first
            for path in sorted(TESTS, key=lambda path: -len(words & set(path.stem.split("_")))):
                exec(compiled(path), names := {})
                found |= names
            # Mutants that are neighbours tend to fail the same test, so that one goes first.
            for name in sorted(found, key=lambda name: -LAST_FAILED.get(name, 0)):
                if name.startswith("test_"):
                    LAST_FAILED[name], before = next(TURNS), LAST_FAILED.get(name, 0)
                    found[name]()
                    LAST_FAILED[name] = before
        except Exception:
            return False
    return True


WHOLE = {each: compiled(str(SAFETY / f"{each}.py")) for each in IN_IMPORT_ORDER}


@functools.cache
def mutants_of(name):
    return list(removals(ast.parse((SAFETY / f"{name}.py").read_text())))


def test_the_whole_layer_passes():
    assert {path.stem for path in SAFETY.glob("[!_]*.py")} == set(IN_IMPORT_ORDER)
    assert passes(WHOLE)


# This is the longest file, and the workers begin with those that have the most tests.
@pytest.mark.parametrize("part", range(PARTS))
@pytest.mark.parametrize("name", [name for name in IN_IMPORT_ORDER if name != "physics"])
def test_removing_any_check_fails_a_test(name, part):
    mutants = mutants_of(name)
    assert mutants
    mine = mutants[len(mutants) * part // PARTS : len(mutants) * (part + 1) // PARTS]
    assert [what for what, code in mine if passes(WHOLE | {name: code}, name)] == []


def test_every_branch_is_taken(tmp_path):
    runner = tmp_path / "runner.py"
    runner.write_text(
        f"import runpy, sys\nsys.path.append({str(ROOT)!r})\n"
        f"for path in {list(map(str, TESTS))!r}:\n"
        "    for name, test in runpy.run_path(path).items():\n"
        "        if name.startswith('test_'):\n            test()\n"
    )
    coverage = [sys.executable, "-m", "coverage"]
    subprocess.run(
        [*coverage, "run", "--branch", f"--source={SAFETY}", runner], cwd=tmp_path, check=True
    )
    report = [*coverage, "report", "--show-missing", "--fail-under=100", "--precision=2"]
    done = subprocess.run(report, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout

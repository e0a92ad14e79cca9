"""The guard's tests reach every branch of the safety layer, and miss the removal of no check.

killers.json lists, for each function, the test that caught each of its mutants. That is tried
first, and then all the others, so a stale list costs only time. To bring it up to date:

    python -m tests.firmware.safety.test_checks_matter
"""

import ast
import copy
import functools
import json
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
    "tank_gain",
    "tank_headroom",
    "tank_debt",
    "tank_supply",
    "tank_physics",
    "room_trial",
    "room_order",
    "room_lead",
    "room_physics",
    "guard",
)
KILLERS = Path(__file__).with_name("killers.json")


def removals(tree):
    """Copies of a module, each without one condition, one part of a condition or one call."""
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    inside = {node: function.name for function in functions for node in ast.walk(function)}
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
            yield (
                inside.get(node, ""),
                name,
                compile(ast.fix_missing_locations(mutant), "mutant", "exec"),
            )


@functools.cache
def compiled(path):
    return compile(Path(path).read_text(), path, "exec")


def first_failure(codes, changed="", likely=()):
    """The name of a test that fails on these modules, or None."""
    modules = {f"hypocaust_firmware.safety.{name}": code for name, code in codes.items()}
    modules |= {each.__name__: compiled(each.__file__) for each in (guarded, radiator)}
    found, words, running = {}, set(changed.split("_")), "import"
    with pytest.MonkeyPatch.context() as patch:
        try:
            for name, code in modules.items():
                patch.setitem(sys.modules, name, types.ModuleType(name))
                exec(code, vars(sys.modules[name]))
            for path in sorted(TESTS, key=lambda path: -len(words & set(path.stem.split("_")))):
                exec(compiled(path), names := {})
                found |= {name: test for name, test in names.items() if name.startswith("test_")}
            for running in dict.fromkeys([*(name for name in likely if name in found), *found]):
                found[running]()
        except Exception:
            return running
    return None


WHOLE = {each: compiled(str(SAFETY / f"{each}.py")) for each in IN_IMPORT_ORDER}
WITH_CHECKS = [name for name in IN_IMPORT_ORDER if name != "physics"]


def survivors(name, killers):
    """The mutants of a module that no test catches. `killers` is brought up to date."""
    mutants, left = list(removals(ast.parse((SAFETY / f"{name}.py").read_text()))), []
    before = {key: killers.pop(key) for key in list(killers) if key.startswith(f"{name}.")}
    assert mutants
    for function, what, code in mutants:
        now, old = killers.setdefault(key := f"{name}.{function}", []), before.get(key, [])
        likely = [*old[len(now) :], *reversed(now), *old]
        if killer := first_failure(WHOLE | {name: code}, name, likely):
            now.append(killer)
        else:
            left.append(what)
    return left


def test_the_whole_layer_passes():
    assert {path.stem for path in SAFETY.glob("[!_]*.py")} == set(IN_IMPORT_ORDER)
    assert first_failure(WHOLE) is None


@pytest.mark.parametrize("name", WITH_CHECKS)
def test_removing_any_check_fails_a_test(name):
    assert survivors(name, json.loads(KILLERS.read_text())) == []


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


if __name__ == "__main__":
    killers = json.loads(KILLERS.read_text())
    for module in WITH_CHECKS:
        print(module, survivors(module, killers), flush=True)
    KILLERS.write_text(json.dumps(killers, indent=1, sort_keys=True) + "\n")

"""manifest.json: everything that a run depended on, and what came of it."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from hypocaust.base.errors import BadInput
from hypocaust.formats.textfile import MIB, read_text
from hypocaust.wire.codec import first_problem
from hypocaust_hil.report.environment import Environment, this_environment
from hypocaust_hil.scenario.files import copy_names, relocated, sha256
from hypocaust_hil.scenario.model import Scenario
from hypocaust_hil.scenario.variants import Plan

FORMAT = 1
FILES = ("manifest.json", "requirements.txt")
_MAX_BYTES = 128 * MIB
_CopyName = Annotated[str, Field(pattern=r"^inputs/[0-9a-f]{12}/[^/\x00]+$")]

# They say where a run's files were, or where it sent things: not what happened in it.
_INCIDENTAL = ("control", "order", "label", "variant", "telemetry", "rerun")


class Input(BaseModel):
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    bytes: int
    original: Annotated[str, Field(pattern=r"^[^\x00]+$")]  # from the manifest's folder


class Manifest(BaseModel):
    format: Literal[1] = 1
    command: Literal["sim", "hil", "compare"] = "sim"
    written: str = ""
    scenario: Scenario  # with every default spelt out, and its files named as in `inputs`
    plan: Plan | None = None  # of a comparison
    inputs: dict[_CopyName, Input] = {}
    environment: Environment
    rebuild: list[str] = []
    result: dict[str, Any]


def begin_manifest(scenario: Scenario, plan: Plan | None, scratch: Path, out: Path) -> Manifest:
    """Copies the inputs before the run, so that they may be edited while it goes on."""
    names, inputs = copy_names(plan.variants(scenario) if plan else [scenario]), {}
    for path, name in names.items():
        copy = scratch / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
        original = os.path.relpath(Path(path).resolve(), out.resolve())
        inputs[name] = Input(
            sha256=sha256(copy) or "", bytes=copy.stat().st_size, original=original
        )
    return Manifest(
        command="compare" if plan else "sim",
        scenario=relocated(scenario, names),
        plan=plan and plan.relocated(names),
        inputs=inputs,
        environment=this_environment(),
        rebuild=this_environment().rebuild(),
        result={},
    )


def write_manifest(manifest: Manifest, result: dict[str, Any], folder: Path) -> None:
    manifest.result = _essential(result)
    manifest.written = datetime.now(UTC).isoformat(timespec="seconds")
    write_json(folder / "manifest.json", manifest.model_dump(mode="json"))
    (folder / "requirements.txt").write_text(manifest.environment.requirements())


def write_json(path: Path, document: dict[str, Any]) -> None:
    path.write_text(json.dumps(document, indent=2) + "\n")


def read_manifest(path: Path) -> Manifest:
    advice = "give the manifest.json that `hypocaust sim --out` wrote"
    try:
        document = json.loads(read_text(path, _MAX_BYTES))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: is not JSON ({error}); {advice}") from None
    version = document.get("format") if isinstance(document, dict) else None
    if not isinstance(version, int) or not (version > FORMAT or "environment" in document):
        raise BadInput(f"{path}: is not a manifest; {advice}")
    if version > FORMAT:
        raise BadInput(f"{path}: has format {version}, from a newer release; upgrade Hypocaust")
    try:
        return Manifest.model_validate(document)
    except ValidationError as error:
        raise BadInput(
            f"{path}: {first_problem(error)}; restore the file, and make changes with --set"
        ) from None


def differences(recorded: dict[str, Any], now: dict[str, Any]) -> list[dict[str, Any]]:
    """Figures that are no longer as recorded. One that a later release added is no difference."""
    figures = dict(_leaves(_essential(now), ()))
    return [
        {"key": key, "was": was, "now": figures.get(key)}
        for key, was in _leaves(recorded, ())
        if figures.get(key) != was
    ]


def _essential(result: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in result.items() if key not in _INCIDENTAL}
    for key in kept.keys() & {"variants", "violations"}:
        kept[key] = list(map(_essential, kept[key]))
    return kept


def _leaves(value: Any, path: Sequence[str]) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list):
        value = {"count": len(value)} | dict(enumerate(value))
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*path, str(key)))
    else:
        yield ".".join(path), value

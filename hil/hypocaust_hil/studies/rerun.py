"""Repeats what a manifest describes, and says how the result and its circumstances differ."""

import json
import os
import statistics
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC
from pathlib import Path
from typing import Any

from hypocaust.base.errors import BadInput
from hypocaust.cli.output import counted, note
from hypocaust.formats.prices import Unit, read_prices
from hypocaust.formats.textfile import quoted
from hypocaust_hil.report.environment import this_environment
from hypocaust_hil.report.manifest import Manifest, differences, read_manifest
from hypocaust_hil.scenario.files import files_of, relocated, sha256
from hypocaust_hil.scenario.model import INPUT_FILES, changed
from hypocaust_hil.scenario.variants import AXES

_TEXT_KEYS = ("name", "about", *AXES, *INPUT_FILES)
_DIFFERENCES_SHOWN = 12
_DIFFERENCES_MAX = 1000


@dataclass
class Verdict:
    """The `rerun` key of the JSON."""

    changes: dict[str, Any]
    environment: list[str]
    inputs: list[str] = field(default_factory=list)
    same: bool = False
    differences: list[dict[str, Any]] = field(default_factory=list)


class Rerun:
    def __init__(self, path: Path, settings: Sequence[str]) -> None:
        path = path / "manifest.json" if os.path.isdir(path) else path
        self._folder = path.parent
        self.manifest: Manifest = read_manifest(path)
        changes = dict(map(_setting, settings))
        self.verdict = Verdict(changes, self.manifest.environment.differences(this_environment()))
        scenario, plan = changed(self.manifest.scenario, changes), self.manifest.plan
        plan = plan and plan.model_copy(update={axis: [] for axis in AXES if axis in changes})
        mixes = plan.variants(scenario) if plan else [scenario]
        used = {name: key for mix in mixes for key, name in files_of(mix).items()}
        places = {
            name: str(self._find(name, key))
            for name, key in used.items()
            if changes.get(key) != name or name in self.manifest.inputs
        }
        self.scenario, self.plan = relocated(scenario, places), plan and plan.relocated(places)
        stated = {*self.manifest.scenario.model_fields_set, *changes}
        if (
            (prices := self.scenario.prices)
            and "price_unit" not in stated
            and "prices" not in changes
        ):
            self.scenario = changed(self.scenario, {"price_unit": _first_unit(prices)})

    def judge(self, result: dict[str, Any]) -> None:
        found = differences(self.manifest.result, result)
        self.verdict.same, self.verdict.differences = not found, found[:_DIFFERENCES_MAX]

    def lines(self) -> list[str]:
        verdict, found = self.verdict, self.verdict.differences
        changes = ", ".join(f"{key} = {value}" for key, value in verdict.changes.items())
        lines = [f"{'Changed':<14}{changes}"] if changes else []
        lines += [f"{'Input':<14}{remark}" for remark in verdict.inputs]
        lines.append(f"{'Environment':<14}{'differs' if verdict.environment else 'the same'}")
        lines += [f"  {difference}" for difference in verdict.environment]
        if verdict.same:
            return [*lines, f"{'Result':<14}the same as recorded"]
        count = counted(len(found), "figure") + " or more" * (len(found) == _DIFFERENCES_MAX)
        lines.append(f"{'Result':<14}differs from the recorded one in {count}")
        return lines + [
            f"  {each['key']} was {json.dumps(each['was'])}, is now {json.dumps(each['now'])}"
            for each in found[:_DIFFERENCES_SHOWN]
        ]

    def _find(self, name: str, key: str) -> Path:
        """The copy beside the manifest or the original, whichever still has the recorded bytes."""
        mend = f"restore it, or use a file as it is now with --set {key}=FILE"
        if (recorded := self.manifest.inputs.get(name)) is None:
            raise BadInput(f"the manifest has no hash of its {key}, {quoted(name)}; {mend}")
        copy = self._folder / name
        original = Path(os.path.normpath(self._folder.resolve() / recorded.original))
        copy_hash, original_hash = sha256(copy), sha256(original)
        if copy_hash == recorded.sha256:
            found = copy
            if original_hash not in (None, recorded.sha256):
                self.verdict.inputs.append(f"{original} has changed since; used the copy, {copy}")
        elif original_hash == recorded.sha256:
            found = original
            self.verdict.inputs.append(f"{copy} {_state(copy_hash)}; used the original, {original}")
        else:
            raise BadInput(
                f"the {key} of this run is gone: {str(copy)!r} {_state(copy_hash)},"
                f" and {str(original)!r} {_state(original_hash)}; {mend}"
            )
        if key == "control":
            note(f"Running the Python code in {found}")
        return found


def _first_unit(file: str) -> Unit:
    """The unit that the first release took for prices without one. Its manifests do not say."""
    prices = [abs(interval.price) for interval in read_prices(file, UTC, "per MWh").intervals]
    return "per kWh" if statistics.median(prices) < 2 else "per MWh"


def _state(digest: str | None) -> str:
    return "has changed" if digest else "is missing"


def _setting(text: str) -> tuple[str, Any]:
    """A value is TOML if it can be, else text. An empty one unsets the key."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise BadInput(f"--set {quoted(text)}: write key=value, such as tanks.0.count=20")
    try:
        parsed = tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key, value or None
    return key, value if key in _TEXT_KEYS and not isinstance(parsed, str) else parsed

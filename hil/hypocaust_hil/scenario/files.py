"""The files that a scenario reads. Copies go with a manifest and to a cluster's workers."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from hypocaust.base.errors import BadInput
from hypocaust.policies.order_file import is_order_file
from hypocaust_hil.scenario.model import INPUT_FILES, Scenario


def files_of(scenario: Scenario) -> dict[str, str]:
    """Paths by the key that names them."""
    files = {key: path for key in INPUT_FILES if (path := getattr(scenario, key))}
    if scenario.control.endswith(".py"):
        files["control"] = scenario.control
    if is_order_file(scenario.order):
        files["order"] = scenario.order
    return files


def relocated(scenario: Scenario, places: Mapping[str, str]) -> Scenario:
    """The same scenario, with its files somewhere else."""
    moved = {key: places.get(path, path) for key, path in files_of(scenario).items()}
    return scenario.model_copy(update=moved)


def sha256(path: Path) -> str | None:
    """None if there is no such file to read."""
    if not os.path.isfile(path):
        return None
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def copy_names(scenarios: Iterable[Scenario]) -> dict[str, str]:
    """For each file, a relative name that no file with other contents has."""
    names = {}
    for key, path in dict.fromkeys(item for each in scenarios for item in files_of(each).items()):
        if (digest := sha256(Path(path))) is None:
            raise BadInput(f"{path}: the {key} must be read twice here; save it as a plain file")
        names[path] = f"inputs/{digest[:12]}/{Path(path).name}"
    return names

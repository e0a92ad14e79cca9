"""Where the installed firmware and the controls of other packages have their sources."""

import importlib.util
from importlib.metadata import entry_points
from pathlib import Path

from hypocaust.base.errors import BadInput
from hypocaust_firmware.wire import update

PACKAGE = "hypocaust_firmware"
INSTALLED = Path(update.__file__).parents[1]


def installed_control(name: str) -> Path:
    """The source of a control that a package offers. It is MicroPython, so it is not imported."""
    for entry in entry_points(group="hypocaust.controls", name=name):
        spec = importlib.util.find_spec(entry.module)
        if spec and spec.origin:
            return Path(spec.origin)
    raise BadInput(f"control {name!r} is neither built in nor installed; give the path of its file")

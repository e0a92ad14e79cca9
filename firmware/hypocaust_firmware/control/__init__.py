"""Regulation. Each control is one file, named as --control names it."""

from hypocaust_firmware.control.base import Control

BUILT_IN = ("adaptive", "defab", "qarnot", "thermostat")


def load_control(name: str) -> "type[Control]":
    """Import a built-in control, or an outside one that was flashed beside the firmware."""
    module = "hypocaust_firmware.control." + name if name in BUILT_IN else name
    control: type[Control] = __import__(module, None, None, ("CONTROL",)).CONTROL
    return control

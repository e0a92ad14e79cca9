"""The half of the rig that runs on MicroPython, and stands in for the hardware's modules."""

import sys

from . import parts
from .world import world


def _install() -> None:
    for name in list(sys.modules):
        if name.startswith("hypocaust_firmware"):
            del sys.modules[name]  # whatever was imported before holds real pins
    for name in ("machine", "network", "onewire", "time"):
        sys.modules[name] = parts
    world.exchange({"interpreter": [sys.implementation.name, sys.implementation.version[:3]]})


def lockstep() -> None:
    """Speak to the host over the console. Time stands still until the host moves it."""
    from . import virtual

    _install()
    virtual.start()


def live() -> None:
    """Speak to the host on the loopback port in $HYPOCAUST_RIG. Time and sockets are real."""
    from . import scaled

    world.live = scaled.Line()
    _install()
    scaled.start()

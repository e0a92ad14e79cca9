"""The half of the rig that runs on MicroPython, and stands in for the hardware's modules."""

import asyncio
import os
import sys

from . import fake_machine, fake_network, fake_onewire, fake_time, pacing
from .world import world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _install() -> None:
    modules: dict[str, Any] = sys.modules
    for name in list(modules):
        if name.startswith("hypocaust_firmware"):
            del modules[name]  # whatever was imported before holds real pins
    modules.update(
        {
            "machine": fake_machine,
            "network": fake_network,
            "onewire": fake_onewire,
            "time": fake_time,
        }
    )
    world.exchange({"interpreter": [sys.implementation.name, sys.implementation.version[:3]]})


def lockstep() -> None:
    """Speak to the host over the console. Time stands still until the host moves it."""
    _install()
    pacing.stop_time()
    fake_network.divert_connections()
    asyncio.create_task(pacing.follow_host())  # noqa: RUF006


def live() -> None:
    """Speak to the host on the loopback port in $HYPOCAUST_RIG. Time and sockets are real."""
    import socket

    line: Any = socket.socket()
    port = int(getattr(os, "getenv")("HYPOCAUST_RIG"))  # noqa: B009
    line.connect(socket.getaddrinfo("127.0.0.1", port)[0][-1])
    world.go_live(line)
    _install()
    pacing.scale_time()
    fake_network.tie_connections_to_wifi()

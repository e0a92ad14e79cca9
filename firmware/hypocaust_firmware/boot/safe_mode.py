"""After repeated bad boots: every output off, and nothing running but the link and an updater.

It ends after a while unless an update is arriving, so a passing cause cannot keep a home cold.
"""

import asyncio
import json

import machine

from hypocaust_firmware.drivers.hardware import Hardware
from hypocaust_firmware.net.uplink import Uplink
from hypocaust_firmware.update.driver import Driver
from hypocaust_firmware.wire.topics import UPDATE_STATUS
from hypocaust_firmware.wire.update import CONFIG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hypocaust_firmware.ports import Message

_STAY_MS = 900_000
_TELL_EVERY_S = 30


class _Host:
    safe_mode = True

    def __init__(self, uplink: Uplink) -> None:
        self._link = uplink.link

    def send(self, status: "Message") -> None:
        self._link.send(UPDATE_STATUS, status)

    def drain(self, wanted: bool) -> None:
        """The boards have no power, so there is no work to wait for."""

    def drained(self) -> bool:
        return True

    def ailing(self) -> list[str]:
        return ["control"]

    def restart(self) -> None:
        machine.reset()


def outputs_off() -> "dict[str, Any]":
    """Drive every output to off, and return the configuration that says how."""
    with open(CONFIG) as file:
        values: dict[str, Any] = json.load(file)
    Hardware(values)
    return values


async def main() -> None:
    values = outputs_off()
    print("hypocaust: safe mode")
    uplink = Uplink(values)
    driver = Driver(values, uplink.link, _Host(uplink))
    await asyncio.gather(uplink.run(), driver.run(), _watch(driver, uplink))


async def _watch(driver: Driver, uplink: Uplink) -> None:
    watchdog, seconds = machine.WDT(timeout=8000), 0
    while driver.now_ms < _STAY_MS or driver.updater.busy:
        watchdog.feed()
        seconds += 1
        if uplink.link.up and seconds % _TELL_EVERY_S == 0:
            driver.updater.tell()
        await asyncio.sleep(1)
    machine.reset()

"""Runs an updater on the event loop, and joins it to the link."""

import asyncio
import time

from hypocaust_firmware.update.updater import Updater
from hypocaust_firmware.wire import strict_json, topics

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hypocaust_firmware.net.link import Link
    from hypocaust_firmware.update.updater import Host

_STEP_S = 0.01
_IDLE_S = 1


class Driver:
    def __init__(self, values: "dict[str, Any]", link: "Link", host: "Host") -> None:
        self._link = link
        self._ticks = time.ticks_ms()
        self.now_ms = 0
        self.updater = Updater(values["id"], values.get("update_key", ""), host, 0)
        link.listen(topics.UPDATE, self._hear)

    async def run(self) -> None:
        connections = 0
        while True:
            self.updater.tick(self._read_clock())
            if self._link.up and connections != self._link.connections:
                connections = self._link.connections
                self.updater.tell()
            await asyncio.sleep(_STEP_S if self.updater.busy else _IDLE_S)

    def _read_clock(self) -> int:
        ticks = time.ticks_ms()
        self.now_ms += time.ticks_diff(ticks, self._ticks)
        self._ticks = ticks
        return self.now_ms

    def _hear(self, payload: bytes, retained: bool) -> None:
        if payload and not retained:
            message = strict_json.loads(payload)
            if not isinstance(message, dict):
                raise ValueError("not an object")
            self.updater.hear(self._read_clock(), message)

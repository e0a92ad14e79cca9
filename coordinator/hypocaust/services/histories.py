"""Every heater's last day, and the file that carries it across a restart: a line for each."""

import asyncio
import logging
from collections.abc import Container
from copy import copy
from pathlib import Path

from hypocaust.base import clock
from hypocaust.base.home import write_private
from hypocaust.core.known_heater import KnownHeater
from hypocaust.core.telemetry.history import STEP_MAX_MS, History
from hypocaust.wire.codec import Malformed, decode, encode
from hypocaust.wire.heater import Pull

_SAVE_EVERY_MS = 60_000  # for each thousand heaters, and at most STEP_MAX_MS

log = logging.getLogger(__name__)


class Histories:
    """A kill loses little: the counters tell what was drawn since the file was written."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._heaters: dict[str, History] = {}
        self._saved_ms = self._saved_count = 0
        try:
            self._load()
        except FileNotFoundError:
            pass
        except (OSError, Malformed) as error:
            log.warning("some heaters' charts start again: cannot read %s (%s)", file, error)

    def get(self, name: str) -> History | None:
        return self._heaters.get(name)

    def on_pull(self, heater: KnownHeater, pull: Pull) -> None:
        if history := self._heaters.get(heater.name):
            history.add(heater.seen_ms, pull)
        else:
            self._heaters[heater.name] = History(heater.name, heater.seen_ms, pull)

    def stepped(self, step_ms: int) -> None:
        for history in self._heaters.values():
            history.shift(step_ms)

    def is_due(self) -> bool:
        """After a while, and sooner once the fleet has grown by a tenth."""
        count = len(self._heaters)
        period_ms = min(STEP_MAX_MS, _SAVE_EVERY_MS * (1 + count // 1000))
        waited = clock.monotonic_ms() >= self._saved_ms + period_ms
        return count > 1.1 * self._saved_count or (waited and count > 0)

    async def save(self, wanted: Container[str]) -> None:
        """Heaters that are not `wanted` are forgotten."""
        self._heaters = {name: each for name, each in self._heaters.items() if name in wanted}
        self._saved_ms, self._saved_count = clock.monotonic_ms(), len(self._heaters)
        await asyncio.to_thread(self._write, list(map(copy, self._heaters.values())))

    def _write(self, histories: list[History]) -> None:
        write_private(self._file, b"".join(encode(each) + b"\n" for each in histories))

    def _load(self) -> None:
        now_ms = clock.now_ms()
        with self._file.open("rb") as lines:
            for line in lines:
                history = decode(History, line)
                if history.seen_ms > now_ms:  # The clock has been set back meanwhile.
                    history.shift(now_ms - history.seen_ms)
                self._heaters[history.heater] = history

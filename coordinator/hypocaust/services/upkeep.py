"""A coordinator's chores: counting storage, clearing out the old, and copying heaters' settings."""

import asyncio
import json
import logging
from contextlib import suppress

from hypocaust.api.backend import Backend
from hypocaust.base import clock
from hypocaust.services.heaters import Heater
from hypocaust.store import retention, rows, tables, timeline
from hypocaust.store.database import Unavailable
from hypocaust.store.store import Store

_EXPIRE_EVERY_S = 3600
_RETRY_S = 5

log = logging.getLogger(__name__)


async def run(backend: Backend, keep: retention.Retention) -> None:
    copies = _SettingsCopies(backend.store)
    backend.heaters.on_settings(copies.note)
    for heater in backend.heaters.values():
        copies.note(heater)
    await asyncio.gather(copies.run(), backend.storage.run(), _Expiry(backend, keep).run())


class _Expiry:
    """Retention, on a timeline that hears of every step of the clock."""

    def __init__(self, backend: Backend, keep: retention.Retention) -> None:
        self._backend, self._keep = backend, keep
        # Nothing can tell a stop from a leap, so a stop counts only if it is too short to matter.
        self._believed_stop_ms = min(keep.spans_ms) // 10
        self._readings: list[timeline.Reading] = []
        self._read_at_ms: int | None = None
        self._due = asyncio.Event()

    async def run(self) -> None:
        period_s = min(_EXPIRE_EVERY_S, max(1, self._believed_stop_ms / 2000))
        with clock.telling_steps(lambda _: self._read_clock()):
            while True:
                self._read_clock()
                self._due.clear()
                try:
                    await self._expire()
                except (Unavailable, OSError) as error:
                    log.warning("could not clear out old logs and files: %s", error)
                with suppress(TimeoutError):
                    async with asyncio.timeout(period_s):
                        await self._due.wait()

    def _read_clock(self) -> None:
        last_ms, self._read_at_ms = self._read_at_ms, clock.monotonic_ms()
        ran_ms = None if last_ms is None else self._read_at_ms - last_ms
        self._readings.append(timeline.Reading(clock.now_ms(), ran_ms))
        self._due.set()

    async def _expire(self) -> None:
        store, readings = self._backend.store, self._readings.copy()
        longest_ms = max(*self._keep.spans_ms, retention.UNCLAIMED_KEPT_MS)
        found, leap_ms = await store.write(
            lambda writer: timeline.advance(writer, readings, self._believed_stop_ms, longest_ms)
        )
        del self._readings[: len(readings)]
        if abs(leap_ms) > self._believed_stop_ms:
            log.warning(
                "the clock is %+.2f days from where it was last seen; that ages no log or file",
                leap_ms / 86_400_000,
            )
        await retention.expire(store, self._backend.blobs, self._keep, found.before)


class _SettingsCopies:
    """The copy from which a spare is restored. Factory settings never replace it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._noted: dict[str, int] = {}
        self._unsaved: dict[str, rows.Row] = {}
        self._changed = asyncio.Event()
        store.on_restore.append(self._noted.clear)

    def note(self, heater: Heater) -> None:
        if heater.settings:
            row = (heater.name, heater.settings.revision, json.dumps(heater.settings.settings))
            if self._noted.get(heater.name) != hash(row):
                self._noted[heater.name], self._unsaved[heater.name] = hash(row), row
                self._changed.set()

    async def run(self) -> None:
        while await self._changed.wait():
            self._changed.clear()
            batch, self._unsaved = self._unsaved, {}
            try:
                await self._save(list(batch.values()))
            except Unavailable:
                self._unsaved = batch | self._unsaved
                self._changed.set()
                await asyncio.sleep(_RETRY_S)

    async def _save(self, batch: list[rows.Row]) -> None:
        table = tables.heater_settings
        untouched, changed = [r for r in batch if not r[1]], [r for r in batch if r[1]]
        await self._store.write(
            lambda writer: (
                rows.put(writer, table, untouched, "keep"),
                rows.put(writer, table, changed, "replace"),
            )
        )

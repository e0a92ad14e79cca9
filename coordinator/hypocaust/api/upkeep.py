"""A coordinator's chores: clearing out what has expired, and copying heaters' settings."""

import asyncio
import json
import logging

from hypocaust.api.backend import Backend
from hypocaust.service.heaters import Heater
from hypocaust.store import Store, Unavailable, retention, rows, tables
from hypocaust.store.store import now_ms

_EXPIRE_EVERY_S = 3600
_RETRY_S = 5

log = logging.getLogger(__name__)


async def run(backend: Backend, keep: retention.Retention) -> None:
    copies = _SettingsCopies(backend.store)
    backend.heaters.on_settings(copies.note)
    for heater in backend.heaters.values():
        copies.note(heater)
    await asyncio.gather(copies.run(), _expire(backend, keep))


async def _expire(backend: Backend, keep: retention.Retention) -> None:
    while True:
        try:
            await retention.expire(backend.store, backend.blobs, keep, now_ms())
        except (Unavailable, OSError) as error:
            log.warning("could not clear out old logs and files: %s", error)
        await asyncio.sleep(_EXPIRE_EVERY_S)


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

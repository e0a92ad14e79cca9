"""Stores a copy of each heater's settings, from which a spare controller is restored."""

import asyncio
import json

from hypocaust.core.known_heater import KnownHeater
from hypocaust.services.heaters import HeaterDirectory
from hypocaust.store import rows, tables
from hypocaust.store.database import Unavailable
from hypocaust.store.store import Store

_RETRY_S = 5


class SettingsCopies:
    """Writes the copies in batches. Factory settings never replace one."""

    def __init__(self, store: Store, heaters: HeaterDirectory) -> None:
        self._store = store
        self._noted: dict[str, int] = {}
        self._unsaved: dict[str, rows.Row] = {}
        self._changed = asyncio.Event()
        store.on_restore.append(self._noted.clear)
        heaters.on_settings.append(self._note)

    def _note(self, heater: KnownHeater) -> None:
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

"""Telemetry's shell in `serve` and `demo`: its clock, its files, and the way to the writer."""

import asyncio
import contextlib
import logging
import time
from pathlib import Path

from hypocaust.base import clock
from hypocaust.base.home import write_private
from hypocaust.core.telemetry.core import LIVE, Telemetry
from hypocaust.core.telemetry.energy import Energy
from hypocaust.core.telemetry.watch import Memory, Watch
from hypocaust.services.fleet import FleetService
from hypocaust.services.heaters import HeaterDirectory
from hypocaust.services.histories import Histories
from hypocaust.services.influx.writer import Writer
from hypocaust.wire.codec import Malformed, decode, encode

_FAREWELL_S = 2
_LOOK_EVERY_S = 1

log = logging.getLogger(__name__)


class Monitor:
    """Samples alarms and points. It runs without InfluxDB too, for the pages."""

    def __init__(
        self,
        home: Path,
        fleet: FleetService,
        heaters: HeaterDirectory,
        energy: Energy,
        writer: Writer | None,
        real: bool = True,
    ) -> None:
        self.writer, self._real = writer, real
        self._fleet = fleet
        self._file = home / "alarms.json"
        self.watch = Watch()
        self._recall()
        self.telemetry = Telemetry(self.watch, energy, LIVE)
        self._saved = self._standing()
        self._saving = asyncio.Lock()
        self.histories = Histories(home / "history.jsonl")
        heaters.on_pull += [self.watch.on_pull, self.histories.on_pull]
        heaters.on_forget.append(lambda heater: self.watch.forget(heater.name))

    def follow_jobs(self) -> None:
        self._fleet.on_records.append(self.telemetry.recorded)
        self._fleet.on_core.append(self.telemetry.resume)
        if self._fleet.core:
            self.telemetry.resume(self._fleet.core, 0)

    async def run(self) -> None:
        with (
            clock.telling_steps(self.telemetry.stepped),
            clock.telling_steps(self.histories.stepped),
        ):
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._keep_sampling())
                tasks.create_task(self._keep_saving())

    async def _keep_saving(self) -> None:
        """A new heater is stored at once, so that even a kill cannot make it vanish."""
        try:
            while True:
                await asyncio.sleep(_LOOK_EVERY_S)
                try:
                    if len(self.watch.heaters) != len(self._saved):
                        await self._save_watch()
                    if self.histories.is_due():
                        await self.histories.save(self.watch.heaters)
                except OSError as error:
                    log.warning("heaters' alarms and charts cannot be stored: %s", error)
                    await asyncio.sleep(60)
        finally:
            with contextlib.suppress(OSError):
                await self._save_watch()
                await self.histories.save(self.watch.heaters)

    async def _keep_sampling(self) -> None:
        try:
            while True:
                began_s = time.monotonic()
                try:
                    await self.sample()
                except Exception:
                    log.exception("a telemetry sample failed; dispatch carries on")
                await asyncio.sleep(self.telemetry.period_ms / 1000 - (time.monotonic() - began_s))
        finally:
            if self.writer:
                await self._farewell(self.writer)

    async def sample(self) -> None:
        await self._export()
        await self._save_watch()

    async def _save_watch(self) -> None:
        async with self._saving:
            if (standing := self._standing()) != self._saved:
                await asyncio.to_thread(write_private, self._file, encode(self.watch.remember()))
                self._saved = standing

    async def _export(self) -> None:
        now_ms, telemetry, writer = clock.now_ms(), self.telemetry, self.writer
        slices = telemetry.sample(now_ms, self._fleet.core) if writer else telemetry.review(now_ms)
        for lines in slices:
            if writer and lines:
                writer.put(lines)
            await asyncio.sleep(0)
        if writer:
            writer.put([writer.counts().line(now_ms, self._real)])

    async def _farewell(self, writer: Writer) -> None:
        """Send what was counted since the last sample, unless the database is in trouble."""
        try:
            await self._export()
            if not await asyncio.to_thread(writer.drain, _FAREWELL_S):
                log.warning("%d points never reached InfluxDB", writer.counts().buffered)
        finally:
            writer.close()

    def _standing(self) -> dict[str, object]:
        heaters = self.watch.heaters.items()
        return {name: (each.site, each.raised, each.faults) for name, each in heaters}

    def _recall(self) -> None:
        try:
            self.watch.recall(clock.now_ms(), decode(Memory, self._file.read_bytes()))
        except FileNotFoundError:
            pass
        except (OSError, Malformed) as error:
            log.warning("earlier alarms are forgotten: cannot read %s (%s)", self._file, error)

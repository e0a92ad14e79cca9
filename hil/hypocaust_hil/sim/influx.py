"""`sim --influx`: the coordinator's own telemetry, driven by virtual time.

Points are moved by whole days, to end no later than now. The run itself is not changed.
Nothing here is urgent: the simulation waits for the database, and drops no point.
"""

import time

from hypocaust.base.errors import Failure
from hypocaust.core.known_heater import KnownHeater
from hypocaust.core.ledger.core import Ledger
from hypocaust.core.telemetry.core import SIMULATED, Telemetry
from hypocaust.core.telemetry.energy import Energy
from hypocaust.core.telemetry.watch import Watch
from hypocaust.services.influx.database import TIMEOUT_S, Database
from hypocaust.services.influx.writer import BATCH_POINTS, Writer
from hypocaust.wire.heater import Pull
from hypocaust.wire.records import Record
from hypocaust_hil.sim.energy import Supply
from hypocaust_hil.sim.observer import Observer, Run
from hypocaust_hil.sim.summary import Summary

_DAY_MS = 86_400_000
_BACKLOG_POINTS = 4 * BATCH_POINTS
_PATIENCE_S = 6 * TIMEOUT_S


class InfluxExport(Observer):
    def __init__(self, url: str) -> None:
        self._database = Database.parse(url)
        self._database.refuse_if_real()
        self._lines: list[str] = []
        self._sampled_ms = 0

    def start(self, sim: Run) -> None:
        now_ms = sim.clock.now_ms
        ahead_ms = time.time_ns() // 1_000_000 - sim.clock.ms_at(sim.duration_s)
        self._shift_ms = ahead_ms // _DAY_MS * _DAY_MS
        pool = next(each.feed.pool for each in sim.observers if isinstance(each, Supply))
        self._telemetry = Telemetry(Watch(), Energy(Ledger(), sim.scenario.rates, pool), SIMULATED)
        self._telemetry.watch.enrol(now_ms, {each.id: each.site.name for each in sim.heaters})
        self._known = {each.id: KnownHeater(each.id, each.site.name) for each in sim.heaters}
        self._writer = writer = Writer(self._database)
        self._sample(sim)
        self._send()
        # A mistake in the URL should show now, and not after the run.
        while not writer.problem and not writer.drain(0.1):
            pass
        if writer.problem:
            raise self._failure()

    def pull(self, now_ms: int, site: str, heater: str, pull: Pull) -> None:
        if self._known[heater].take(now_ms, pull):
            self._telemetry.watch.on_pull(self._known[heater], pull)

    def records(self, now_ms: int, queue: str, records: list[Record]) -> None:
        if not queue:
            self._telemetry.recorded(records)

    def step(self, sim: Run) -> None:
        if sim.fleet.core and sim.clock.now_ms >= self._sampled_ms + self._telemetry.period_ms:
            self._sample(sim)

    def finish(self, sim: Run, summary: Summary) -> None:
        if sim.clock.now_ms > self._sampled_ms:
            self._sample(sim)
        self._send()
        if not self._writer.drain(_PATIENCE_S) or self._writer.counts().rejected:
            raise self._failure()
        self._writer.close()
        summary["telemetry"] = {
            "database": str(self._database),
            "points": self._writer.counts().written,
            "from_ms": sim.clock.start_ms + self._shift_ms,
            "to_ms": sim.clock.now_ms + self._shift_ms,
        }

    def _sample(self, sim: Run) -> None:
        now_ms = self._sampled_ms = sim.clock.now_ms
        self._lines.append(self._writer.counts().line(now_ms))
        for lines in self._telemetry.sample(now_ms, sim.fleet.core):
            self._lines += lines
            if len(self._lines) >= BATCH_POINTS:
                self._send()

    def _send(self) -> None:
        split = (line.rpartition(" ") for line in self._lines)
        self._writer.put([f"{point} {int(at_ms) + self._shift_ms}" for point, _, at_ms in split])
        self._lines = []
        if not self._writer.drain(_PATIENCE_S, down_to=_BACKLOG_POINTS):
            raise self._failure()

    def _failure(self) -> Failure:
        self._writer.close()
        problem = self._writer.problem or f"{self._writer.counts().rejected:,} points were refused"
        return Failure(f"cannot write to InfluxDB at {self._database}: {problem}")

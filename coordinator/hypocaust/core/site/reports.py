"""Writes a site's reports: news at once, and everything it holds once a period."""

from collections.abc import Iterator, Mapping
from itertools import islice

from hypocaust.core.site.cache import DatasetCache
from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.events import Report
from hypocaust.core.site.lifecycle import TaskTable
from hypocaust.core.site.local import LocalJobs
from hypocaust.core.site.offers import Offers
from hypocaust.core.site.outlook import Outlooks
from hypocaust.policies.views.heater import Heater, Task
from hypocaust.wire.site import ENDINGS_PER_REPORT, Rating, Reading, SiteReport
from hypocaust.wire.work import AttemptStatus, Source, Totals

READINGS_PER_REPORT = 2000


class Reports:
    def __init__(
        self,
        config: SiteConfig,
        boot: int,
        table: TaskTable,
        offers: Offers,
        cache: DatasetCache,
        local: LocalJobs,
        heaters: Mapping[str, Heater],
    ) -> None:
        self.power_w = 0
        self.draining = self.relinked = False
        self.pulled: dict[str, Heater] = {}  # since their counters were last passed on
        self.outlook = Outlooks(heaters)
        self._config, self._boot = config, boot
        self._table, self._offers, self._cache, self._local = table, offers, cache, local
        self._heaters = heaters
        self._unrated: dict[bool, dict[str, None]] = {own: {} for own in table.uplinks}
        self._totals: dict[tuple[str, int], Totals] = {}
        self._readings: list[Reading] = []
        self._seq = self._meter_ms = self._periods = self._pressure = 0

    def meter(self, heater: str, board: int, totals: Totals) -> None:
        self._totals[heater, board] = totals

    def rate(self, heater: Heater) -> None:
        if not heater.rated:
            heater.rated = self.outlook.changed = True
            for unrated in self._unrated.values():
                unrated[heater.id] = None

    def due(self, now_ms: int, periodic: bool) -> Iterator[Report]:
        self._periods += periodic
        periodic, self.relinked = periodic or self.relinked, False
        pressure = self._local.pressure(now_ms)
        for own, uplink in self._table.uplinks.items():
            news = not own and (
                self._offers.changed
                or self._cache.changed
                or pressure != self._pressure
                or self.outlook.is_due(now_ms)
            )
            if not (periodic or uplink.due or news):
                continue
            if periodic:
                # To a fleet that does not answer, one report's worth is probe enough.
                silent = now_ms - uplink.heard_ms > 2 * self._config.report_ms
                uplink.resend(ENDINGS_PER_REPORT if silent else None)
            self._seq += 1
            report = SiteReport(self._boot, self._seq, uplink.epoch, uplink.seen, (0, 0, 0, 0), [])
            report.disk_bytes = self._cache.disk_bytes
            uplink.fill(report, periodic)
            # Just after a start the boards have not all spoken, and silence would read as loss.
            if periodic and self._periods > 2:
                report.held = self._held(own)
            if not own:
                self._pressure = report.pressure = pressure
                self._describe(now_ms, report, periodic)
            report.ratings = self._ratings(report, self._unrated[own])
            yield Report(report, own)

    def _ratings(self, report: SiteReport, unrated: dict[str, None]) -> list[Rating]:
        """No figure travels without the rating that bounds it, since any report may be lost."""
        names = list(islice(unrated, READINGS_PER_REPORT))
        for name in names:
            del unrated[name]
        names += (ending.heater for ending in report.endings)
        names += [reading.heater for reading in report.readings]
        heaters = map(self._heaters.get, dict.fromkeys(names))
        return [heater.rating() for heater in heaters if heater]

    def _describe(self, now_ms: int, report: SiteReport, periodic: bool) -> None:
        report.slots, report.offers = self._offers.slots, self._offers.best()
        report.free_bytes, report.power_w = self._cache.free_bytes, self.power_w
        report.draining, report.moved_bytes = self.draining, self._cache.moved_bytes
        if periodic or self._cache.changed:
            report.datasets = self._cache.digests
        if periodic or self.outlook.is_due(now_ms):
            report.outlook = self.outlook.make(now_ms)
        report.unled = self.outlook.unled_count
        self._offers.changed = self._cache.changed = False
        if periodic and now_ms >= self._meter_ms and not self._readings:
            self._meter_ms = now_ms + self._config.meter_ms
            self._read_meters()
        if self._readings:
            report.readings = self._readings[-READINGS_PER_REPORT:]
            del self._readings[-READINGS_PER_REPORT:]

    def _read_meters(self) -> None:
        self._readings = [
            Reading(id, board, totals) for (id, board), totals in self._totals.items()
        ]
        for id, heater in self.pulled.items():
            pull = heater.pull
            source: Source = "meter" if pull.resistance_metered else "model"
            totals = Totals(pull.meter, source, 0, 0, pull.standby_j, pull.resistance_j)
            self._readings.append(Reading(id, None, totals))
        self._totals.clear()
        self.pulled.clear()

    def _held(self, own: bool) -> list[AttemptStatus]:
        held = [
            AttemptStatus(
                id,
                task.heater.id if task.heater else None,
                task.state == "running",
                task.done_ms,
                task.energy_j,
                bool(task.missing),
                paused=task.paused,
                wait_ms=_wait_ms(task),
            )
            for id, task in self._table.tasks.items()
            if id.own == own
        ]
        return held + [AttemptStatus(id) for id in self._table.uplinks[own].owed]


def _wait_ms(task: Task) -> int | None:
    held = task.heater.reservation if task.heater else None
    return held.due_ms if held and held.task is task else None

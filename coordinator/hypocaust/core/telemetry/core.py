"""Turns what the coordinator sees into points. No I/O and no clock: serve, demo and sim share it.

Hearing a pull or a record only notes it. Points come from a sample once a period, and the period
grows with the fleet, so their rate has a bound however much is said.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from hypocaust.core.fleet.core import Fleet
from hypocaust.core.telemetry import heaters, work
from hypocaust.core.telemetry.accounts import Accounts
from hypocaust.core.telemetry.energy import Energy
from hypocaust.core.telemetry.points import line, series
from hypocaust.core.telemetry.watch import Watch
from hypocaust.wire.records import Record

_SLICE = 250

T = TypeVar("T")
Totals = dict[str, Counter[str]]


@dataclass(frozen=True, slots=True)
class Pace:
    period_ms: int  # for a small fleet
    heaters_per_period: int  # each further lot of heaters adds as much again


LIVE = Pace(10_000, 5000)
SIMULATED = Pace(60_000, 50)


class Telemetry:
    def __init__(self, watch: Watch, energy: Energy, pace: Pace) -> None:
        self.watch = watch
        self._work = work.Work()
        self._pace = pace
        self._energy = energy
        self._accounts = Accounts()
        self._moved: dict[str, tuple[int, int]] = {}  # each site's boot, and its bytes by then

    @property
    def period_ms(self) -> int:
        lots = -(-len(self.watch.heaters) // self._pace.heaters_per_period)
        return self._pace.period_ms * max(1, lots)

    def recorded(self, records: list[Record]) -> None:
        self._work.recorded(records)
        self._energy.recorded(records)

    def stepped(self, step_ms: int) -> None:
        """A step of the clock raises no alarm, and clears none."""
        for heater in self.watch.heaters.values():
            heater.shift(step_ms)

    def resume(self, fleet: Fleet, step_ms: int) -> None:
        """Learn the jobs of a new core. Only now do records follow a step of the clock."""
        self._work.shift(step_ms)
        for job in fleet.jobs.values():
            self._work.know(job)
            self._energy.ledger.know(job.id, job.account)

    def sample(self, now_ms: int, fleet: Fleet | None) -> Iterator[list[str]]:
        """Lines, in slices that each take a few milliseconds. Anything may happen between two."""
        sites: Totals = defaultdict(Counter)
        yield from self._heaters(now_ms, sites)
        if fleet is None:  # it is starting again from its store; the counts keep
            yield [_site_line(now_ms, name, totals) for name, totals in sites.items()]
        else:
            yield from self._jobs(now_ms, fleet, sites)

    def review(self, now_ms: int) -> Iterator[list[str]]:
        """In place of sample(), where points have nowhere to go: alarms only."""
        return self._heaters(now_ms, None)

    def _heaters(self, now_ms: int, sites: Totals | None) -> Iterator[list[str]]:
        watch, homes_j = self.watch, self._energy.take_homes()
        for names in _slices(list(watch.heaters)):
            lines = []
            for name in names:
                if (heater := watch.heaters.get(name)) is None:
                    continue
                if watch.is_forgotten(now_ms, name, heater):
                    watch.forget(name)
                    continue
                if (alarms := heater.alarms(now_ms)) or heater.raised:
                    lines += heaters.alarm_lines(now_ms, name, heater, alarms)
                if sites is not None:
                    refund = self._energy.refund(homes_j[name]) if name in homes_j else {}
                    lines.append(heaters.heater_line(now_ms, name, heater, refund))
                    heaters.add_up(sites[heater.site], now_ms, heater)
            yield lines
        departed, watch.departed = watch.departed, []
        for some in _slices(departed):
            # A moment earlier, in case the heater is back already with the same alarm.
            yield [each for gone in some for each in heaters.alarm_lines(now_ms - 1, *gone, ())]

    def _jobs(self, now_ms: int, fleet: Fleet, sites: Totals) -> Iterator[list[str]]:
        queue = Counter(jobs=len(fleet.jobs), waiting=0, running=0)
        oldest_ms = now_ms
        for jobs in _slices(list(fleet.jobs.values()), 10 * _SLICE):
            for job in jobs:
                queue["waiting"] += job.waiting
                self._accounts[job.account]["waiting"] += job.waiting
                if job.ready and not (job.out or job.progress.completed or job.progress.failed):
                    oldest_ms = min(oldest_ms, job.submitted_ms)
            yield []
        for view in list(fleet.sites.values()):
            totals = sites[view.name]
            totals.update(granted=len(view.placed), running=0, free_slots=max(view.slots))
            totals["moved_bytes"] = self._newly_moved(view.name, view.reported[0], view.moved_bytes)
            for some in _slices(list(view.placed.values()), 20 * _SLICE):
                running = Counter(p.job.account for p in some if p.instance.started_ms is not None)
                for account, instances in running.items():
                    self._accounts[account]["running"] += instances
                totals["running"] += running.total()
                yield []
            totals["starved"] = totals["slots"] > 0 and not view.placed
            queue["running"] += totals["running"]
        queue["submitted"], counted = self._work.take()
        queue["longest_wait_s"] = (now_ms - oldest_ms) // 1000
        yield [
            line("queue", queue, now_ms),
            *(_site_line(now_ms, name, each, counted[name]) for name, each in sites.items()),
            *self._accounts.lines(now_ms, self._energy, fleet.order.standings(now_ms)),
            *self._energy.lines(now_ms),
        ]

    def _newly_moved(self, site: str, boot: int, moved_bytes: int) -> int:
        """A site counts from its own start, which may be long before ours."""
        if not boot:
            return 0
        last_boot, last_bytes = self._moved.get(site, (boot, moved_bytes))
        self._moved[site] = boot, moved_bytes
        return max(0, moved_bytes - (last_bytes if boot == last_boot else 0))


def _site_line(
    now_ms: int, site: str, totals: Counter[str], counts: Counter[str] | None = None
) -> str:
    fields: dict[str, float] = {**dict.fromkeys(heaters.SITE_FIELDS, 0), **totals}
    if counts is not None:
        fields |= {name: counts[name] for name in work.COUNTS}
        if counts["started"]:
            fields["wait_s"] = counts["wait_ms"] / 1000
            fields["wait_max_s"] = counts["wait_max_ms"] / 1000
    return line(series("site", site=site), fields, now_ms)


def _slices(items: list[T], size: int = _SLICE) -> Iterator[list[T]]:
    remaining = iter(items)
    while some := list(islice(remaining, size)):
        yield some

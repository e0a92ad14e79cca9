"""Sums up what a site's heaters expect to want, so that a job can be told when it may start.

Only sums by kind of board leave the site, and a customer is told only a rounded time.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter

from hypocaust.policies.views.heater import Heater
from hypocaust.wire.heater import Pull
from hypocaust.wire.resources import Capacity, Kind
from hypocaust.wire.site import KINDS_MAX, Outlook
from hypocaust_firmware.wire.fields import FORECAST_HOURS, NO_CLASS

_UNLED_MAX = 1000
_SAMPLES = 100  # of the heaters that have like boards and expect to want heat
_HOUR_MS = 3_600_000
_QUIET_MS_PER_HEATER = 2  # between two sums, so that a large site spends little time on them


class Outlooks:
    def __init__(self, heaters: Mapping[str, Heater]) -> None:
        self.changed = False
        self._heaters = heaters
        self._unled: dict[str, int] = {}  # until when
        self._made_ms = 0

    @property
    def unled_count(self) -> int:
        return len(self._unled)

    def unled(self, heater: str, until_ms: int) -> None:
        """One of its boards has spoken, and its controller has not."""
        if len(self._unled) < _UNLED_MAX or heater in self._unled:
            self.changed |= heater not in self._unled
            self._unled[heater] = until_ms

    def hear(self, heater: Heater, pull: Pull) -> None:
        """Call before the pull replaces the last. Only a new first hour of demand is news."""
        if heater.id in self._unled:
            del self._unled[heater.id]
            self.changed = True
        self.changed = self.changed or _first_hour(pull) != _first_hour(heater.pull)

    def is_due(self, now_ms: int) -> bool:
        rested = now_ms - self._made_ms >= _QUIET_MS_PER_HEATER * (len(self._heaters) - 100)
        return self.changed and rested

    def make(self, now_ms: int) -> list[Outlook]:
        self.changed, self._made_ms = False, now_ms
        self._unled = {
            name: until_ms for name, until_ms in self._unled.items() if until_ms > now_ms
        }
        alike: dict[frozenset[Kind], list[Heater]] = {}
        for heater in self._heaters.values():
            pull = heater.pull
            wants = pull.accepts < NO_CLASS or any(pull.forecast_j)
            if wants and heater.open and pull.temp_mc is not None:
                alike.setdefault(heater.kinds, []).append(heater)
        sums: dict[Kind, _Sum] = {}
        for heaters in alike.values():
            step = 1 + len(heaters) // _SAMPLES
            for heater in heaters[::step]:
                _add(sums, heater, step)
            if step > 1:  # which counts for nothing but its memory
                _add(sums, max(heaters, key=attrgetter("most_memory_mb")), 0)
        return [
            Outlook(total.board, [total.steady_ms + work_ms for work_ms in total.forecast_ms])
            for total in list(sums.values())[:KINDS_MAX]
        ]


@dataclass(slots=True)
class _Sum:
    """The work that the boards of one kind want in an hour, on one core."""

    board: Capacity  # the one with the most memory
    forecast_ms: list[int]  # for each hour
    steady_ms: int = 0  # a heater that asks now, and gives no forecast, is taken to go on


def _add(sums: dict[Kind, _Sum], heater: Heater, times: int) -> None:
    pull, boards = heater.pull, len(heater.allocators)
    hour_ms = _HOUR_MS * pull.core_pm // 1000
    asked_ms = heater.capacity * hour_ms if pull.accepts < NO_CLASS else 0
    for has, count in heater.capacities:
        total = sums.get(has.kind) or sums.setdefault(has.kind, _Sum(has, [0] * FORECAST_HOURS))
        if has.memory_mb > total.board.memory_mb:
            total.board = has
        if pull.forecast_j:
            for hour, work_ms in enumerate(_forecast_ms(heater, hour_ms, asked_ms)):
                total.forecast_ms[hour] += work_ms * times * count // boards
        else:
            total.steady_ms += asked_ms * times * count // boards


def _first_hour(pull: Pull) -> int:
    if pull.accepts < NO_CLASS and pull.slots:
        return -1
    for hour, heat_j in enumerate(pull.forecast_j):
        if heat_j:
            return hour
    return FORECAST_HOURS


def _forecast_ms(heater: Heater, hour_ms: int, asked_ms: int) -> list[int]:
    """For each hour, on one core. A core does hour_ms in one, and it now asks for asked_ms."""
    pull = heater.pull
    most_ms = hour_ms * sum(board.has.cores for board in heater.allocators)
    hours = [min(most_ms, heat_j * 1000 // heater.heat_j_per_s) for heat_j in pull.forecast_j]
    hours[0] = max(hours[0], asked_ms and min(asked_ms, max(hour_ms, heater.room_ms)))
    return hours

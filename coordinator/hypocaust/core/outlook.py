"""Foresees how much work the coming hours will bring, so that tanks make room just before it.

The planner is shown the share of the heaters' cores that there is work for. It keeps three memories
of that: its mean, its course over a day, and its course over a week. Each counts for more the
better it has foretold the past hours, so office hours are learned, and chance is not mistaken for a
pattern. What the queue holds now is expected to last a while. The outlook is one figure: the
expected share, with the nearest hours counting most.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import SiteView
from hypocaust.wire.codec import Malformed, adapter, decode
from hypocaust_firmware.wire.fields import LOW

_HOUR_MS = 3_600_000
_PERIODS_H = (1, 24, 168)
_MEMORIES = (336, 10, 4)  # in hours, days and weeks
_TRACK_RECORD_H = 336
_LEAST_ERROR = 1e-4
_AHEAD_H = 7  # any sooner, and the room is there for draws that might have needed the water
_LASTING_H = 2
_STEPS_AN_HOUR = 4

_Share = Annotated[float, Field(ge=0, le=1)]
_Count = Annotated[int, Field(ge=0)]


@dataclass(slots=True)
class _Memory:
    """The mean share in each hour of a period."""

    shares: list[_Share]
    seen: list[_Count]
    error: _Share = 0  # its mean squared error, over the hours for which it had a figure
    trials: _Count = 0


def _blank() -> list[_Memory]:
    return [_Memory([0.0] * hours, [0] * hours) for hours in _PERIODS_H]


@dataclass(slots=True)
class _Learned:
    memories: list[_Memory] = field(default_factory=_blank)


def _recall(kept: str | None) -> _Learned:
    learned = decode(_Learned, kept or "{}")
    sizes = [(len(memory.shares), len(memory.seen)) for memory in learned.memories]
    if sizes != [(hours, hours) for hours in _PERIODS_H]:
        raise Malformed("it has the wrong number of hours")
    return learned


class Planner:
    def __init__(self, kept: str | None = None) -> None:
        self._learned = _recall(kept)
        self._hour: int | None = None
        self._shares: list[float] = []  # those seen in that hour
        self._now = 0.0

    def observe(self, now_ms: int, share: float) -> str | None:
        """Call it at even intervals. Once an hour it returns what to keep for a restart."""
        kept, hour = None, now_ms // _HOUR_MS
        if self._hour is not None and hour != self._hour:
            self._learn(self._hour, sum(self._shares) / len(self._shares))
            self._shares, kept = [], adapter(_Learned).dump_json(self._learned).decode()
        self._hour, self._now = hour, share
        self._shares.append(share)
        return kept

    def work_pm(self, now_ms: int) -> int:
        """1000 if every core will have work for hours, and 0 if none is in sight."""
        hour, total, weights = now_ms / _HOUR_MS, 0.0, 0.0
        usual = [self._usual(int(hour) + ahead) for ahead in range(_AHEAD_H + 1)]
        for step in range(_AHEAD_H * _STEPS_AN_HOUR):
            ahead_h = (step + 0.5) / _STEPS_AN_HOUR
            surprise = (self._now - usual[0]) * math.exp(-ahead_h / _LASTING_H)
            total += (_AHEAD_H - ahead_h) * (usual[int(hour % 1 + ahead_h)] + surprise)
            weights += _AHEAD_H - ahead_h
        return round(1000 * min(1, max(0, total / weights)))

    def _learn(self, hour: int, share: float) -> None:
        for memory, most in zip(self._learned.memories, _MEMORIES, strict=True):
            at = hour % len(memory.shares)
            if memory.seen[at]:
                memory.trials = min(_TRACK_RECORD_H, memory.trials + 1)
                memory.error += ((share - memory.shares[at]) ** 2 - memory.error) / memory.trials
            memory.seen[at] = min(most, memory.seen[at] + 1)
            memory.shares[at] += (share - memory.shares[at]) / memory.seen[at]

    def _usual(self, hour: int) -> float:
        total = weights = 0.0
        for memory in self._learned.memories:
            if memory.trials and memory.seen[at := hour % len(memory.shares)]:
                weight = (memory.error + _LEAST_ERROR) ** -3
                total, weights = total + weight * memory.shares[at], weights + weight
        return total / weights if weights else 0


def work_share(sites: Iterable[SiteView], ready: Iterable[Job]) -> float:
    """Of the cores that work or are offered, the share that the fleet has work for."""
    busy = free = 0
    for site in sites:
        busy += sum(each.job.resources.cores for each in site.placed.values())
        free += site.slots[LOW]
    waiting = 0
    for job in ready:
        if (waiting := waiting + job.waiting) >= free:
            return 1
    return (busy + waiting) / max(1, busy + free)

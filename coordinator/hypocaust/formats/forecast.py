"""A site's PV output as a normal law cut off at zero, and the grid power to expect under it."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

SLOTS_MAX = 2000  # for a site: almost three weeks of quarter-hours
POWER_MAX_W = 1e9

UnixMs = Annotated[int, Field(ge=0, le=2**45)]
Power = Annotated[float, Field(ge=0, le=POWER_MAX_W, allow_inf_nan=False)]

_CERTAIN_W = 1e-6


def _density(z: float) -> float:
    return math.exp(-z * z / 2) / math.sqrt(math.tau)


def _below(z: float) -> float:
    return math.erfc(-z / math.sqrt(2)) / 2


@dataclass(frozen=True, slots=True)
class Slot:
    """`mean_w` and `sd_w` are those of the normal law before it is cut off."""

    start_ms: UnixMs
    end_ms: UnixMs
    mean_w: Power
    sd_w: Power = 0

    def grid_w(self, load_w: float) -> float:
        """The mean of max(0, load - output). It is convex in the load."""
        mean_w, sd_w = self.mean_w, self.sd_w
        if sd_w < _CERTAIN_W or load_w <= 0:
            return max(0.0, load_w - mean_w)
        a, b = -mean_w / sd_w, (load_w - mean_w) / sd_w
        short_w = (load_w - mean_w) * (_below(b) - _below(a)) + sd_w * (_density(b) - _density(a))
        return short_w / _below(-a)

    @property
    def expected_w(self) -> float:
        if self.sd_w < _CERTAIN_W:
            return self.mean_w
        z = self.mean_w / self.sd_w
        return self.mean_w + self.sd_w * _density(z) / _below(z)


class Forecast:
    """Slots in order of time. Where none applies, no output is expected."""

    def __init__(self, slots: Sequence[Slot] = ()) -> None:
        self.slots = sorted(slots, key=lambda slot: slot.start_ms)
        self._ends_ms = [slot.end_ms for slot in self.slots]
        for k, slot in enumerate(self.slots):
            if slot.end_ms <= slot.start_ms:
                raise ValueError(f"the slot at {slot.start_ms} does not end after it starts")
            if k and slot.start_ms < self._ends_ms[k - 1]:
                raise ValueError(f"the slot at {slot.start_ms} overlaps the one before it")

    def expected_w(self, at_ms: int) -> float:
        return next((slot.expected_w for slot, _ in self._during(at_ms, at_ms + 1)), 0.0)

    def added_grid_j(self, load_w: float, more_w: float, from_ms: int, for_ms: int) -> float:
        """The grid energy that `more_w` is expected to add to a steady load."""
        saved_mj = sum(
            (more_w - slot.grid_w(load_w + more_w) + slot.grid_w(load_w)) * overlap_ms
            for slot, overlap_ms in self._during(from_ms, from_ms + for_ms)
            if slot.mean_w or slot.sd_w
        )
        return (more_w * for_ms - saved_mj) / 1000

    def _during(self, from_ms: int, until_ms: int) -> Iterator[tuple[Slot, int]]:
        for k in range(bisect_right(self._ends_ms, from_ms), len(self.slots)):
            slot = self.slots[k]
            if slot.start_ms >= until_ms:
                return
            yield slot, min(slot.end_ms, until_ms) - max(slot.start_ms, from_ms)

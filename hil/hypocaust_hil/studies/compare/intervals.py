"""A mean with its 95 % confidence interval, by Student's t."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    mean: float
    margin: float | None  # half the interval; one value alone gives none
    n: int

    @property
    def clear_of_zero(self) -> bool:
        return self.margin is not None and abs(self.mean) > self.margin


def estimate(values: Sequence[float | None]) -> Estimate | None:
    """Runs to which the figure did not apply are left out."""
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return Estimate(known[0], None, 1) if known else None
    margin = critical_t(len(known) - 1) * statistics.stdev(known) / math.sqrt(len(known))
    return Estimate(statistics.fmean(known), margin, len(known))


def paired(values: Sequence[float | None], base: Sequence[float | None]) -> Estimate | None:
    """Differences seed by seed, in which the luck that both runs of a seed share cancels."""
    pairs = zip(values, base, strict=True)
    return estimate([a - b for a, b in pairs if a is not None and b is not None])


@cache
def critical_t(freedom: int) -> float:
    """With t = sqrt(freedom) tan(a), the density of a is in proportion to cos(a)^(freedom - 1)."""
    low, high, whole = 0.0, math.pi / 2, _cosine_integral(freedom - 1, math.pi / 2)
    for _ in range(50):
        angle = (low + high) / 2
        inside = _cosine_integral(freedom - 1, angle) / whole
        low, high = (angle, high) if inside < CONFIDENCE else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _cosine_integral(power: int, angle: float) -> float:
    """Of cos^power from 0 to the angle, by parts."""
    sine, cosine = math.sin(angle), math.cos(angle)
    total = sine if power % 2 else angle
    for n in range(2 + power % 2, power + 1, 2):
        total = (cosine ** (n - 1) * sine + (n - 1) * total) / n
    return total

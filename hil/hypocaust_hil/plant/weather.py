"""The outdoors: a daily swing, or records that repeat when they run out."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from hypocaust.base.errors import BadInput
from hypocaust_hil.plant.draws import DAY_S


class Weather(ABC):
    @abstractmethod
    def temperature_c(self, t_s: float) -> float: ...

    def irradiance_w_m2(self, t_s: float) -> float | None:
        """Sunlight on a horizontal plane, where it is known."""
        return None


@dataclass(frozen=True)
class _DailySwing(Weather):
    mean_c: float
    swing_k: float
    warmest_h: float

    def temperature_c(self, t_s: float) -> float:
        return self.mean_c + self.swing_k * math.cos(math.tau * (t_s / DAY_S - self.warmest_h / 24))


def daily_swing(mean_c: float, swing_k: float, warmest_h: float = 15) -> Weather:
    """A sine that goes `swing_k` each way. Time 0 is midnight."""
    return _DailySwing(mean_c, swing_k, warmest_h)


@dataclass(frozen=True)
class Series:
    """Samples at rising times within one period, joined by lines, the last to the first."""

    times_s: Sequence[float]
    values: Sequence[float]
    period_s: float

    def at(self, t_s: float) -> float:
        t_s %= self.period_s
        after = bisect_right(self.times_s, t_s) % len(self.times_s)
        before_s = self.times_s[after - 1]
        width_s = (self.times_s[after] - before_s) % self.period_s or self.period_s
        share = (t_s - before_s) % self.period_s / width_s
        return self.values[after - 1] + share * (self.values[after] - self.values[after - 1])


@dataclass(frozen=True)
class RecordedWeather(Weather):
    """Weather from a file. Time 0 is `start`, the midnight that opens its first day."""

    start: datetime
    temperatures_c: Series
    irradiances_w_m2: Series | None
    skipped: int = 0
    offset_s: float = 0

    def temperature_c(self, t_s: float) -> float:
        return self.temperatures_c.at(t_s + self.offset_s)

    def irradiance_w_m2(self, t_s: float) -> float | None:
        series = self.irradiances_w_m2
        return None if series is None else series.at(t_s + self.offset_s)

    def starting(self, month: int, day: int) -> "RecordedWeather":
        """The same records, with time 0 at the midnight that opens this date."""
        days = math.ceil(self.span_s / DAY_S)
        for passed in range(days):
            date = self.start + timedelta(days=passed)
            if (date.month, date.day) == (month, day):
                return replace(self, offset_s=passed * DAY_S)
        raise BadInput(
            f"the weather covers {days} days from {self.start:%d %B}, and month {month}, "
            f"day {day} is not among them; start on a day that it covers"
        )

    @property
    def span_s(self) -> float:
        return self.temperatures_c.period_s

    @property
    def rows(self) -> int:
        return len(self.temperatures_c.values)

    @property
    def mean_temperature_c(self) -> float:
        return math.fsum(self.temperatures_c.values) / self.rows

"""A PV array under its own clouds, and a forecaster that knows only what the array has given."""

import math
from random import Random

from hypocaust.formats.forecast import Forecast, Slot
from hypocaust_hil.plant.draws import DAY_S
from hypocaust_hil.plant.weather import Weather

_LATITUDE = math.radians(45)
_RATED_W_M2 = 1000
_CLOUD_STEP_S = 600
_CLOUD_MEMORY_S = 4 * 3600
_DARKEST = 0.15  # of a clear sky's light
_MEAN_CLEARNESS = 0.63  # of the clouds below

_SLOT_S, _SLOTS = 900, 24
_FADING_S = 3 * 3600  # how long a forecaster trusts the present sky
_LEAST_SPREAD = 0.05
_DAYLIGHT = 0.02


def clear_sky(day_of_year: int, t_s: float) -> float:
    """A level array's output without clouds, as a part of its rating. Noon is at 12:00.

    The declination is Cooper's, and the irradiance Haurwitz's.
    """
    declination = math.radians(23.45) * math.sin(math.tau * (284 + day_of_year + t_s / DAY_S) / 365)
    height = math.sin(_LATITUDE) * math.sin(declination)
    height -= math.cos(_LATITUDE) * math.cos(declination) * math.cos(math.tau * t_s / DAY_S)
    return 1098 * height * math.exp(-0.059 / height) / _RATED_W_M2 if height > 0 else 0.0


class Panels:
    """Ask in order of time. Where the weather has sunlight, these clouds vary it about its mean."""

    def __init__(self, rated_w: float, day_of_year: int, weather: Weather, rng: Random) -> None:
        self._rated_w, self._day, self._weather, self._rng = rated_w, day_of_year, weather, rng
        self._step = -1
        self._cover = 0.0, rng.gauss(0, 1)  # at the two ends of the step

    def output_w(self, t_s: float) -> float:
        steps, part = divmod(t_s / _CLOUD_STEP_S, 1)
        while self._step < steps:
            kept, last = math.exp(-_CLOUD_STEP_S / _CLOUD_MEMORY_S), self._cover[1]
            self._cover = last, kept * last + self._rng.gauss(0, math.sqrt(1 - kept**2))
            self._step += 1
        cover = self._cover[0] + part * (self._cover[1] - self._cover[0])
        clearness = _DARKEST + (1 - _DARKEST) / (1 + math.exp(2.5 * cover - 0.5))
        recorded = self._weather.irradiance_w_m2(t_s)
        if recorded is None:
            return self._rated_w * clearness * clear_sky(self._day, t_s)
        return self._rated_w * min(1, recorded / _RATED_W_M2 * clearness / _MEAN_CLEARNESS)


class Forecaster:
    """Persistence: the sky stays as clear as it is now, fading to how it has been on average."""

    def __init__(self, rated_w: float, day_of_year: int, start_ms: int) -> None:
        self._rated_w, self._day, self._start_ms = rated_w, day_of_year, start_ms
        self._seen_s, self._clearness = -math.inf, 0.0
        self._count, self._sum, self._squares = 2, 1.0, 0.68  # as if 0.2 and 0.8 had been seen

    def see(self, t_s: float, output_w: float) -> None:
        if (clear := clear_sky(self._day, t_s)) > _DAYLIGHT:
            self._seen_s, self._clearness = t_s, min(1.5, output_w / (self._rated_w * clear))
            self._count += 1
            self._sum += self._clearness
            self._squares += self._clearness**2

    def forecast(self, now_s: float) -> Forecast:
        usual = self._sum / self._count
        variance = max(0, self._squares / self._count - usual**2)
        slots = []
        for k in range(_SLOTS):
            middle_s = now_s + (k + 0.5) * _SLOT_S
            clear_w = self._rated_w * clear_sky(self._day, middle_s)
            kept = math.exp((self._seen_s - middle_s) / _FADING_S)
            mean = usual + kept * (self._clearness - usual)
            spread = max(_LEAST_SPREAD, math.sqrt(variance * (1 - kept**2)))
            start_ms = self._start_ms + round(now_s * 1000) + k * _SLOT_S * 1000
            slots.append(
                Slot(start_ms, start_ms + _SLOT_S * 1000, clear_w * mean, clear_w * spread)
            )
        return Forecast(slots)

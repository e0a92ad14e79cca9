"""Hot-water demand: the EU's test days, and households with habits of their own."""

import itertools
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from hypocaust_hil.plant.tapping_table import PROFILES

WATER_J_PER_L_K = 4183.0
TAP_C = 45.0
MAINS_C = 10.0
USEFUL_C = 40.0
DAY_S = 86_400
_HOUR_S = 3600
_SATURDAY = 5


@dataclass(frozen=True, slots=True)
class Draw:
    """An even flow of `litres` at 45 C. A `peak_c` above that must be reached at some moment."""

    start_s: float
    duration_s: float
    litres: float
    peak_c: float = 0.0


def litres_for(kwh: float) -> float:
    """The volume at the tap that carries this much heat."""
    return kwh * 3.6e6 / (WATER_J_PER_L_K * (TAP_C - MAINS_C))


def _in_order(draws: Iterable[Draw]) -> list[Draw]:
    return sorted(draws, key=lambda draw: draw.start_s)


def _flowing(start_s: float, litres: float, l_per_min: float, peak_c: float = 0.0) -> Draw:
    return Draw(start_s, 60 * litres / l_per_min, litres, peak_c)


def repeating(draws: Iterable[Draw], period_s: float, shift_s: float = 0) -> Iterator[Draw]:
    """The same draws in every period, `shift_s` later. What passes the period's end wraps round."""
    once = _in_order(replace(d, start_s=(d.start_s + shift_s) % period_s) for d in draws)
    for period in itertools.count() if once else ():
        for draw in once:
            yield replace(draw, start_s=draw.start_s + period * period_s)


def tapping(
    profile: str, kwh_a_day: float | None = None, shift_s: float = 0, from_s: float = 0
) -> Iterator[Draw]:
    """The EU load profile "S", "M" or "L", every day for ever, with nothing before `from_s`."""
    table = [
        (at, kwh, flow, peak_c)
        for kwh, flow, peak_c, times in PROFILES[profile]
        for at in times.split()
    ]
    scale = 1 if kwh_a_day is None else kwh_a_day / sum(kwh for _, kwh, _, _ in table)
    day = [
        _flowing(int(at[:2]) * _HOUR_S + int(at[3:]) * 60, litres_for(kwh * scale), flow, peak_c)
        for at, kwh, flow, peak_c in table
    ]
    return itertools.dropwhile(lambda d: d.start_s < from_s, repeating(day, DAY_S, shift_s))


@dataclass(frozen=True)
class _Occupant:
    rises_h: float
    lies_in_h: float
    returns_h: float
    sleeps_h: float
    home_by_day: bool
    showers_on_rising: bool
    showers_a_day: float
    shower_min: float
    baths_a_day: float

    @classmethod
    def of(cls, rng: random.Random, rises_h: float, has_bath: bool) -> "_Occupant":
        return cls(
            rises_h=rises_h + rng.uniform(-0.5, 0.7),
            lies_in_h=rng.uniform(0.7, 2.5),
            returns_h=rng.uniform(16, 19),
            sleeps_h=rng.uniform(21.7, 23.4),
            home_by_day=rng.random() < 0.25,
            showers_on_rising=rng.random() < 0.65,
            showers_a_day=rng.uniform(0.5, 0.95),
            shower_min=rng.uniform(3, 6),
            baths_a_day=rng.uniform(0, 0.06) if has_bath else 0,
        )

    def day(self, rng: random.Random, weekend: bool, shower_l_per_min: float) -> Iterator[Draw]:
        def at(hour: float) -> float:
            return round(min(max(hour, 0), 23.99) * _HOUR_S)

        up_h = rng.gauss(self.rises_h + self.lies_in_h * weekend, 0.6 if weekend else 0.2)
        evening = (self.returns_h, self.sleeps_h)
        if rng.random() < self.baths_a_day * (2 if weekend else 1):
            yield _flowing(at(self.sleeps_h - rng.uniform(1, 3)), rng.uniform(80, 130), 12)
        elif rng.random() < self.showers_a_day:
            usual = rng.random() < 0.85
            morning = self.showers_on_rising == usual
            hour = up_h + rng.uniform(0.05, 0.5) if morning else rng.uniform(*evening)
            litres = self.shower_min * rng.lognormvariate(0, 0.25) * shower_l_per_min
            yield _flowing(at(hour), litres, shower_l_per_min)
        spells = [(up_h, up_h + 1), evening, (self.sleeps_h - 0.5, self.sleeps_h)]
        if weekend or self.home_by_day:
            spells += [(up_h, self.returns_h), (11.5, 13.5)]
        for spell in spells:
            for _ in range(rng.randint(0, 3)):
                yield _flowing(at(rng.uniform(*spell)), rng.uniform(0.5, 3), rng.uniform(2, 5))


def household(occupants: int, rng: random.Random) -> Iterator[Draw]:
    """A household's draws for ever, from a Monday at 00:00: about 40 L a day for each occupant."""
    rises_h, has_bath = rng.uniform(5.8, 7.8), rng.random() < 0.6
    people = [_Occupant.of(rng, rises_h, has_bath) for _ in range(occupants)]
    shower_l_per_min = rng.uniform(6, 9)
    dinner_h, washes_up = rng.uniform(18.5, 20.5), rng.uniform(0.3, 0.9)
    for day in itertools.count() if people else ():
        weekend = day % 7 >= _SATURDAY
        draws = [draw for person in people for draw in person.day(rng, weekend, shower_l_per_min)]
        for meal_h in (13, dinner_h) if weekend else (dinner_h,):
            if rng.random() < washes_up:
                litres = rng.uniform(0.6, 1.4) * (3 + 2 * occupants)
                draws.append(_flowing(round((meal_h + rng.random()) * _HOUR_S), litres, 5))
        for draw in _in_order(draws):
            yield replace(draw, start_s=draw.start_s + day * DAY_S)

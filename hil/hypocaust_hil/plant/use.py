"""A tank's draws as a home's life changes them: guests, days away and taps left running."""

import heapq
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from random import Random

from hypocaust_hil.plant.draws import DAY_S, Draw, household
from hypocaust_hil.plant.traits import Guests, TankTraits


def shifted(draws: Iterable[Draw], earlier_s: float) -> Iterator[Draw]:
    """The same draws on a clock that starts this much later."""
    later = (draw for draw in draws if draw.start_s >= earlier_s)
    return (replace(draw, start_s=draw.start_s - earlier_s) for draw in later)


def lived(usual: Iterable[Draw], traits: TankTraits, seed: str, day_s: float = 0) -> Iterator[Draw]:
    """The usual draws and the guests', scaled, and taps. Time 0 is `day_s` after midnight."""
    at_home = (d for d in usual if not any(spell.holds(d.start_s) for spell in traits.away))
    visits = [
        _visit(guests, Random(f"{seed}/guests/{k}"), day_s)
        for k, guests in enumerate(traits.guests)
    ]
    scaled = (
        replace(draw, litres=draw.litres * traits.draw_scale)
        for draw in heapq.merge(at_home, *visits, key=_start_s)
    )
    taps = [
        Draw(tap.at_h * 3600, tap.for_h * 3600, tap.l_per_min * tap.for_h * 60)
        for tap in traits.running_taps
    ]
    return heapq.merge(scaled, sorted(taps, key=_start_s), key=_start_s)


def _start_s(draw: Draw) -> float:
    return draw.start_s


def _visit(guests: Guests, rng: Random, day_s: float) -> Iterator[Draw]:
    midnight_s = (guests.at_h * 3600 + day_s) // DAY_S * DAY_S - day_s  # before they come
    draws = (replace(d, start_s=d.start_s + midnight_s) for d in household(guests.occupants, rng))
    stay = itertools.takewhile(lambda d: d.start_s < (guests.at_h + guests.for_h) * 3600, draws)
    return (draw for draw in stay if guests.holds(draw.start_s))

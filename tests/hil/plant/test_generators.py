"""Generated draws and weather."""

import random
from itertools import takewhile
from statistics import fmean

import pytest

from hypocaust_hil.plant.draws import DAY_S, household, litres_for, tapping
from hypocaust_hil.plant.weather import daily_swing
from hypocaust_hil.scenario.draws import read_draws
from tests.support import shared_data


def days(draws, count):
    return list(takewhile(lambda draw: draw.start_s < count * DAY_S, draws))


def litres(draws):
    return sum(draw.litres for draw in draws)


@pytest.mark.parametrize(("profile", "kwh"), [("S", 2.1), ("M", 5.845), ("L", 11.655)])
def test_tapping_days_carry_the_regulations_energy(profile, kwh):
    assert litres(days(tapping(profile), 3)) * 35 * 4183 / 3.6e6 == pytest.approx(3 * kwh)


def test_tapping_days_are_the_published_table():
    published = read_draws(shared_data("eu814_tapping_SML.csv")).households
    assert [days(tapping(profile), 1) for profile in "SML"] == published


def test_a_shifted_day_wraps_round_and_keeps_its_energy():
    day = days(tapping("L", kwh_a_day=17.8, shift_s=12 * 3600), 1)
    assert day[0].start_s == 45 * 60
    assert litres(day) == pytest.approx(litres_for(17.8))


def test_tapping_can_start_late():
    assert next(tapping("S", from_s=DAY_S)).start_s == DAY_S + 7 * 3600


def test_households_are_seeded_and_in_order():
    first, again, other = (days(household(3, random.Random(seed)), 14) for seed in (1, 1, 2))
    assert first == again != other
    assert [draw.start_s for draw in first] == sorted(draw.start_s for draw in first)


def test_households_use_as_much_water_as_opendhws():
    occupants = [1, 1, 2, 2, 2, 3, 3, 4, 4, 5]
    ours = sum(litres(days(household(n, random.Random(k)), 14)) for k, n in enumerate(occupants))
    theirs = read_draws(shared_data("opendhw_10_households_14d.csv")).litres
    assert ours == pytest.approx(theirs, rel=0.15)


def test_morning_showers_come_later_at_weekends():
    draws = days(household(5, random.Random(3)), 56)
    showers = [d.start_s for d in draws if d.litres > 20 and d.start_s % DAY_S < 12 * 3600]
    weekday, weekend = (
        fmean(t_s % DAY_S for t_s in showers if (t_s // DAY_S % 7 >= 5) == wanted)
        for wanted in (False, True)
    )
    assert weekend > weekday + 1800


def test_the_daily_swing_is_warmest_in_the_afternoon():
    weather = daily_swing(5, 4)
    assert [weather.temperature_c(h * 3600) for h in (3, 9, 39)] == pytest.approx([1, 5, 9])
    assert weather.irradiance_w_m2(0) is None

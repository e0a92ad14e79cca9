"""The tank against NREL's OCHRE, its own energy balance, and other step lengths."""

import csv
import math
import random

import numpy as np
import pytest

from hypocaust_hil.plant.draws import Draw, household, tapping
from hypocaust_hil.plant.tanks import Tanks, TankSpec
from tests.support import shared_data


def ochre(name, **wanted):
    with shared_data(f"ochre_{name}.csv").open() as file:
        rows = [{key: float(cell) for key, cell in row.items()} for row in csv.DictReader(file)]
    rows = [row for row in rows if wanted.items() <= row.items()]
    assert rows
    return rows


def run(tanks, from_s, to_s, watts=0.0, dt_s=30):
    for now_s in range(int(from_s), int(to_s), dt_s):
        tanks.step(now_s, dt_s, np.full(len(tanks.specs), watts * dt_s))
    return tanks


@pytest.mark.parametrize("watts", [1000, 2000])
def test_heating_up_matches_ochre(watts):
    tanks, now_s = Tanks([TankSpec(start_c=15)], [[]]), 0
    for row in ochre("heatup", power_w=watts):
        run(tanks, now_s, now_s := row["minute"] * 60, watts)
        assert tanks.layers_c.mean() == pytest.approx(row["mean_c"], abs=0.02)
        assert tanks.hottest_c()[0] == pytest.approx(row["top_c"], abs=0.02)


def test_standing_matches_ochre():
    tanks, now_s = Tanks([TankSpec()], [[]]), 0
    for row in ochre("standing"):
        run(tanks, now_s, now_s := row["hour"] * 3600)
        assert tanks.layers_c.mean() == pytest.approx(row["mean_c"], abs=0.02)
        assert tanks.layers_c[0, 0] == pytest.approx(row["bottom_c"], abs=0.3)
        assert tanks.lost_j[0] / 3.6e6 == pytest.approx(row["lost_kwh"], abs=0.005)


@pytest.mark.parametrize("dt_s", [1, 30, 60])
def test_litres_delivered_at_40_c_match_ochre(dt_s):
    rows = ochre("draw", nodes=12, step_s=1)[::-1]
    expected_l = np.interp(40, [r["outlet_c"] for r in rows], [r["litres_drawn"] for r in rows])
    tanks = run(Tanks([TankSpec()], [[Draw(0, 2400, 400)]]), 0, 2400, dt_s=dt_s)
    assert tanks.drawn_l[0] - tanks.cold_l[0] == pytest.approx(expected_l, rel=0.01)


def test_a_fully_mixed_tank_empties_exponentially():
    tanks = run(Tanks([TankSpec(layers=1, ua_w_per_k=0)], [[Draw(0, 1800, 300)]]), 0, 1800)
    assert tanks.drawn_l[0] - tanks.cold_l[0] == pytest.approx(200 * math.log(50 / 30), rel=0.005)


def test_hot_water_is_diluted_at_the_tap_and_cool_water_is_not():
    specs = [TankSpec(ua_w_per_k=0), TankSpec(ua_w_per_k=0, start_c=30)]
    tanks = run(Tanks(specs, [[Draw(10, 100, 20)]] * 2), 0, 300)
    assert tanks.drawn_l == pytest.approx([20 * 35 / 50, 20])
    assert tanks.drawn_j == pytest.approx([20 * 35 * 4183, 20 * 20 * 4183])
    assert tanks.cold_l == pytest.approx([0, 20])


def test_overlapping_and_instant_draws_all_deliver():
    draws = [Draw(5, 200, 10), Draw(5, 0, 3), Draw(20, 30, 4), Draw(40, 10, 0)]
    tanks = run(Tanks([TankSpec(start_c=45, ua_w_per_k=0)], [draws]), 0, 300)
    assert tanks.drawn_l[0] == pytest.approx(17)


def test_a_tank_at_50_c_misses_both_of_a_days_peaks():
    specs = [TankSpec(start_c=start_c, ua_w_per_k=0) for start_c in (50, 60)]
    tanks = run(Tanks(specs, [tapping("M"), tapping("S")]), 0, 86_400, dt_s=60)
    assert tanks.missed_peaks == [2, 0]


def test_energy_balances_and_warm_water_stays_on_top():
    specs = [TankSpec(), TankSpec(volume_l=80, air_c=35, start_c=12), TankSpec(start_c=5)]
    tanks = Tanks(specs, [household(4, random.Random(k)) for k in range(3)])
    before_j = tanks.stored_j()
    for now_s in range(0, 86_400, 60):
        tanks.step(now_s, 60, np.full(3, 60.0 * 1000 * (now_s % 10_800 < 3600)))
        assert np.diff(tanks.layers_c).min() > -1e-9
    assert tanks.drawn_j.min() > 1e6
    gained_j = tanks.heat_in_j - tanks.lost_j - tanks.drawn_j
    assert tanks.stored_j() - before_j == pytest.approx(gained_j, abs=0.01)


def test_the_step_length_hardly_matters():
    fine, coarse = (
        run(Tanks([TankSpec()], [tapping("L")]), 25_200, 36_000, 1000, dt_s) for dt_s in (1, 60)
    )
    assert coarse.layers_c == pytest.approx(fine.layers_c, abs=0.2)
    assert coarse.drawn_j == pytest.approx(fine.drawn_j, rel=0.001)
    assert coarse.lost_j == pytest.approx(fine.lost_j, rel=0.005)


def test_a_draw_shows_on_the_lower_probe_first():
    tanks = Tanks([TankSpec(start_c=60.04)], [[Draw(0, 300, 80)]])
    assert tanks.probes_mc() == ([60_062], [60_062])
    assert tanks.usable_l()[0] == pytest.approx(200 * 50.04 / 30)
    (lower,), (upper,) = run(tanks, 0, 300).probes_mc()
    assert lower < 30_000 < 59_000 < upper
    assert tanks.usable_l()[0] < 240


def test_a_fleet_may_have_no_tanks():
    assert run(Tanks([], []), 0, 60).probes_mc() == ([], [])

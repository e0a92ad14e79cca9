"""A tank with cheap hours must learn when its element has a supply, and not go cold meanwhile."""

from random import Random

import pytest

from hypocaust_hil.scenario.model import Scenario
from hypocaust_hil.sim.simulation import Simulation

MINI_PC = {"boards": 1, "cores": 4, "idle_w": 7, "core_w": 2}


def tap(draw, tank, at_h, least, most):
    for_h = tank["volume_l"] * draw.uniform(least, most) / 480
    return {"at_h": at_h, "for_h": for_h, "l_per_min": 8}


def emptied_by_day(draw, tank):
    """It has no contactor, which only a top-up after a small draw has shown."""
    taps = [tap(draw, tank, at_h, 0.9, 1.3) for at_h in (13, 16)]
    taps.append(tap(draw, tank, 10, 0.3, 0.3))
    return {"settings": {"cheap_hours": [[0, 420]]}, "running_taps": taps}


def emptied_behind_a_late_contactor(draw, tank):
    """With an element at a third of the height, a few would lose the night: see safety.md."""
    taps = [tap(draw, tank, 8, 0.9, 1.3)]
    settings = {"cheap_hours": [[720, 1140]]}
    home = {"settings": settings, "off_peak_h": (13, 20), "running_taps": taps}
    return home | {"start_c": 60, "element_height": 0.45}


def emptied_behind_a_contactor(draw, tank):
    home = emptied_behind_a_late_contactor(draw, tank)
    return home | {"off_peak_h": (12, 19), "element_height": 0.33}


def emptied_with_no_cheap_hours(draw, tank):
    """The bath is of the size that leaves the upper probe about as warm as air can be."""
    home = {"start_c": 60, "volume_l": tank["volume_l"] // 2 + 20}
    return home | {"running_taps": [tap(draw, home, 8, 0.98, 1.1)]}


def cooling_past_warm_before_the_night(draw, tank):
    taps = [tap(draw, tank, draw.uniform(9, 17), 0.55, 0.65)]
    home = {"start_c": 20, "air_c": 8, "off_peak_h": (0, 7), "running_taps": taps}
    return home | {"settings": {"cheap_hours": [[0, 420]]}}


def first_filled_as_the_cheap_hours_end(draw, tank):
    settings = {"cheap_hours": [[1020, 1430]]}
    return {"settings": settings, "start_c": 10, "element_height": draw.uniform(0.05, 0.5)}


def colder_than_its_mains_behind_a_contactor(draw, tank):
    taps = [tap(draw, tank, draw.uniform(0.1, 8), 0.3, 1.3)]
    home = {"start_c": 8, "air_c": 8, "mains_c": 24, "off_peak_h": (12, 19), "running_taps": taps}
    return home | {"settings": {"cheap_hours": [[720, 1140]]}}


@pytest.mark.parametrize(
    ("home", "days"),
    [
        (emptied_by_day, 0.9),
        (emptied_behind_a_late_contactor, 0.8),
        (emptied_behind_a_contactor, 0.8),
        (emptied_with_no_cheap_hours, 0.6),
        (cooling_past_warm_before_the_night, 1.25),
        (first_filled_as_the_cheap_hours_end, 0.3),
        (colder_than_its_mains_behind_a_contactor, 0.75),
    ],
)
def test_a_tank_with_a_high_element_gets_its_heat(home, days):
    tanks = []
    for n in range(20):
        draw = Random(n)
        tank = {"name": f"tank-{n}", "volume_l": draw.randint(40, 200), "demand": "none"}
        tank |= {"element_height": 0.33, "ua_w_per_k": 2.5, "mains_c": 10}
        tank |= {"second_probe": {"lag_s": 30 * n}, "config": MINI_PC | {"resistance_w": 3000}}
        tanks.append(tank | home(draw, tank))
    sim = Simulation(Scenario.model_validate({"name": "cheap", "days": days, "tanks": tanks}))
    sim.run()
    assert sim.stage.checks.violations == []
    assert sim.world.plant.tanks.hottest_c().min() > 50

"""A tank that has watched its element at work gets more heat once emptied, if that is safe."""

from random import Random

import pytest

from hypocaust_firmware.safety.tank_gain import GAIN_MAX_PM, most_gain_pm
from hypocaust_hil.scenario.model import Scenario
from hypocaust_hil.sim.simulation import Simulation
from tests.hil.sim.test_unseen_heat import MINI_PC, hottest_c


def run(tanks, days, faults=()):
    sim = Simulation(
        Scenario.model_validate({"name": "gain", "days": days, "tanks": tanks, "faults": faults})
    )
    sim.run()
    return sim


def high_element(n, volume_l, start_c, element_w, **more):
    tank = {"name": f"tank-{n}", "volume_l": volume_l, "start_c": start_c, "demand": "none"}
    tank |= {"element_height": 0.3, "second_probe": {"lag_s": 25 * n}}
    return tank | {"config": MINI_PC | {"resistance_w": element_w}} | more


def emptying(draw, tank, at_h):
    for_h = tank["volume_l"] * draw.uniform(0.8, 1.3) / 480
    return tank | {"running_taps": [{"at_h": at_h, "for_h": for_h, "l_per_min": 8}]}


@pytest.mark.parametrize(
    ("volumes_l", "least_l", "start_c", "more"),
    [
        pytest.param((60, 300), 60, 48, {}, id="fitted to a warm tank"),
        pytest.param((25, 45), 40, 10, {}, id="small and fast"),
        pytest.param((25, 100), 50, 8, {"air_c": 30, "off_peak_h": (2.5, 20)}, id="no supply"),
    ],
)
def test_it_learns_from_its_first_heating_and_never_too_little(volumes_l, least_l, start_c, more):
    """Under `least_l`, the same readings may be of the worst gain, under a running tap."""
    tanks = [
        high_element(n, Random(n).randint(*volumes_l), start_c, 2400, voltage=1, **more)
        for n in range(24)
    ]
    true_pm = 1000 * 12 / 9  # the element is in the fourth of twelve layers
    for tank, heater in zip(tanks, run(tanks, 0.3).heaters, strict=True):
        believed_pm = most_gain_pm(heater.driver.controller.guard.physics.gain)
        assert believed_pm > true_pm
        assert believed_pm < GAIN_MAX_PM or tank["volume_l"] < least_l


def test_a_filled_one_is_reheated_though_a_power_cut_hid_the_draw():
    tanks, faults = [], []
    for n in range(24):
        draw = Random(n)
        tank = high_element(n, draw.randint(50, 150), 6, 2400, voltage=0.92, mains_c=6)
        tanks.append(emptying(draw, tank, 7.1))
        faults.append({"kind": "power-cut", "at_h": 7, "for_h": 1.5, "target": tank["name"]})
    sim = run(tanks, 0.6, faults)
    assert sim.stage.checks.violations == []
    assert sim.world.plant.tanks.hottest_c().min() > 50


def test_so_is_a_warm_one_that_is_emptied_on_its_first_day_before_a_late_contactor_closes():
    night = {"settings": {"cheap_hours": [[0, 240], [720, 1140]]}, "off_peak_h": (13, 4)}
    tanks = []
    for n in range(24):
        draw = Random(n)
        tank = high_element(n, draw.randint(60, 200), 48, 3000, ua_w_per_k=2.5, mains_c=10, **night)
        tanks.append(emptying(draw, tank, 8))
    assert run(tanks, 0.7).stage.checks.violations == []


def worst_tank(n, start_c, element_w):
    tank = high_element(n, 50 + n, start_c, element_w, mains_c=5, air_c=30, ua_w_per_k=0.7)
    tank["second_probe"] = {"lag_s": 600, "offset_k": -5}
    return tank | {"element_height": 0.5, "voltage": 1.1}


def test_a_tap_that_trickled_through_a_filling_does_not_overheat_it_once_its_probe_is_out():
    struck = []
    for n in range(30):
        tank = worst_tank(n, 5, 3500)
        for_h = 4 if n < 12 else 0.5 + n / 60  # or it is shut just as the water is hot
        tank["running_taps"] = [{"at_h": 0, "for_h": for_h, "l_per_min": 0.5 + n % 6 / 10}]
        fault = {"kind": "second-probe-displaced", "at_h": 5.5, "target": tank["name"]}
        struck.append((tank, [fault]))
    assert 70 < hottest_c(struck, days=0.4) < 80


def test_nor_does_a_supply_that_ended_as_its_slow_probe_began_to_rise():
    struck = []
    for n in range(30):
        tank = worst_tank(n, 52 + n % 3, 3400) | {"off_peak_h": (2.5, 0.04 + n % 7 / 100)}
        fault = {"kind": "second-probe-frozen", "at_h": 2.5 + n % 5 / 50, "target": tank["name"]}
        struck.append((tank, [fault]))
    assert 65 < hottest_c(struck, days=0.3) < 80


def test_nor_do_boards_that_warmed_it_while_its_element_had_no_supply():
    struck = []
    for n in range(24):
        tank = worst_tank(n, 42 + n // 2, 1200) | {"volume_l": 90 + 4 * n, "off_peak_h": (12, 21)}
        tank["second_probe"] = {"lag_s": 200}
        tank["config"] |= {"core_w": 65 + 5 * (n % 6)}
        fault = {"kind": "second-probe-displaced", "at_h": 11.9, "target": tank["name"]}
        struck.append((tank, [fault]))
    work = [{"kind": "ample", "run_s": 3000, "until_h": 6}]
    assert 62 < hottest_c(struck, days=0.7, work=work) < 80


def test_nor_does_a_tap_that_took_most_of_a_small_one_s_first_heating():
    struck = []
    for volume_l, element_w, l_per_min in (55, 3300, 1.6), (55, 3600, 1.9), (37, 2900, 1.5):
        for n in range(10):
            tank = worst_tank(len(struck), 27, element_w) | {"volume_l": volume_l, "mains_c": 25}
            tank["running_taps"] = [{"at_h": 0, "for_h": 0.4 + n / 20, "l_per_min": l_per_min}]
            fault = {"kind": "second-probe-displaced", "at_h": 4, "target": tank["name"]}
            struck.append((tank, [fault]))
    assert 70 < hottest_c(struck, days=0.4) < 80


@pytest.mark.parametrize("stop", ["off_peak_h", "thermostat_c"])
def test_heat_that_ends_unseen_during_a_brief_rise_does_not_lower_its_gain(stop):
    tanks = []
    for n in range(120):
        draw = Random(n)
        tank = worst_tank(n, start_c := draw.uniform(50, 56), 100 * draw.randint(16, 32))
        rise_k = draw.uniform(4, 11)
        for_h = rise_k * tank["volume_l"] * 4186 / 2.42 / tank["config"]["resistance_w"] / 3600
        tanks.append(tank | {stop: (12, for_h) if stop == "off_peak_h" else start_c + rise_k})
    gains = [heater.driver.controller.guard.physics.gain for heater in run(tanks, 0.15).heaters]
    assert any(gains)
    assert min(map(most_gain_pm, gains)) > 0.95 * GAIN_MAX_PM

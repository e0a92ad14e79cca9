"""A tank that has watched its first filling gets more heat once emptied, if that is safe."""

from random import Random

from hypocaust_hil.scenario.model import Scenario
from hypocaust_hil.sim.simulation import Simulation
from tests.hil.sim.test_unseen_heat import MINI_PC, hottest_c


def test_it_is_reheated_though_a_power_cut_hid_the_draw():
    tanks, faults = [], []
    for n in range(24):
        draw = Random(n)
        tank = {"name": f"tank-{n}", "volume_l": draw.randint(50, 150), "demand": "none"}
        tank |= {"element_height": 0.3, "voltage": 0.92, "start_c": 6, "mains_c": 6}
        tank |= {"second_probe": {"lag_s": 25 * n}, "config": MINI_PC | {"resistance_w": 2400}}
        for_h = tank["volume_l"] * draw.uniform(0.8, 1.3) / 480
        tanks.append(tank | {"running_taps": [{"at_h": 7.1, "for_h": for_h, "l_per_min": 8}]})
        faults.append({"kind": "power-cut", "at_h": 7, "for_h": 1.5, "target": tank["name"]})
    scenario = {"name": "emptied", "days": 0.6, "tanks": tanks, "faults": faults}
    sim = Simulation(Scenario.model_validate(scenario))
    sim.run()
    assert sim.stage.checks.violations == []
    assert sim.world.plant.tanks.hottest_c().min() > 50


def test_a_tap_that_trickled_through_that_filling_does_not_overheat_it_once_its_probe_is_out():
    struck = []
    for n in range(30):
        tank = {"name": f"tank-{n}", "volume_l": 50 + n, "start_c": 5, "mains_c": 5, "air_c": 30}
        tank |= {"element_height": 0.5, "voltage": 1.1, "ua_w_per_k": 0.7, "demand": "none"}
        tank["second_probe"] = {"lag_s": 600, "offset_k": -5}
        tank["config"] = MINI_PC | {"resistance_w": 3500}
        for_h = 4 if n < 12 else 0.5 + n / 60  # or it is shut just as the water is hot
        tank["running_taps"] = [{"at_h": 0, "for_h": for_h, "l_per_min": 0.5 + n % 6 / 10}]
        fault = {"kind": "second-probe-displaced", "at_h": 5.5, "target": tank["name"]}
        struck.append((tank, [fault]))
    assert 70 < hottest_c(struck, days=0.4) < 80

"""A probe or the relay fails at the worst time, in the worst tank, and the power may be cut too."""

from random import Random

import pytest

from hypocaust_hil.scenario.model import Scenario
from hypocaust_hil.sim.observer import Observer
from hypocaust_hil.sim.simulation import Simulation

MINI_PC = {"boards": 1, "cores": 4, "idle_w": 7, "core_w": 2}


def struck_tank(name, cuts, volumes_l):
    """Its element is at half height, on a high supply, and is making up for a large draw."""
    draw = Random(name)
    volume_l, element_w = draw.choice(volumes_l), draw.choice((2000, 3600))
    l_per_min = draw.uniform(3, 10)
    for_h = volume_l * draw.uniform(0.7, 1.6) / l_per_min / 60
    tank = {
        "name": name,
        "volume_l": volume_l,
        "element_height": 0.5,
        "voltage": 1.1,
        "air_c": draw.uniform(5, 30),
        "demand": "none",
        "config": MINI_PC | {"resistance_w": element_w},
        "running_taps": [{"at_h": 0.5, "for_h": for_h, "l_per_min": l_per_min}],
    }
    for probe in ("main_probe", "second_probe"):
        tank[probe] = {"lag_s": draw.choice((0, 600)), "offset_k": draw.uniform(-1, 1)}
    at_h = 0.4 + for_h + draw.uniform(0, 0.3 + 23 * volume_l / element_w)
    if volume_l < 40 and draw.random() < 0.5:  # as the tap is shut
        at_h = 0.5 + for_h
    faults = [{"kind": f"second-probe-{draw.choice(('displaced', 'frozen'))}", "at_h": at_h}]
    gap_h = draw.uniform(0.08, 0.3)
    faults += [{"kind": "power-cut", "at_h": at_h + n * gap_h, "for_h": 0.01} for n in range(cuts)]
    return tank, [each | {"target": name} for each in faults if each["at_h"] < 7]


class Hottest(Observer):
    water_c = 0

    def step(self, sim):
        self.water_c = max(self.water_c, sim.world.plant.tanks.hottest_c().max())


def heating_tank(name, kind):
    """A small one under a slow probe. The fault, and perhaps a power cut, come as it heats."""
    draw = Random(name)
    volume_l, start_c = draw.choice((15, 20, 30)), draw.uniform(10, 50)
    tank = {"name": name, "volume_l": volume_l, "start_c": start_c, "demand": "none"}
    tank |= {"element_height": 0.5, "voltage": 1.1, "second_probe": {"lag_s": 600}}
    tank["config"] = MINI_PC | {"resistance_w": 3600}
    at_h = draw.uniform(0.3, 1.2) * volume_l * (65 - start_c) / 7500
    faults = [{"kind": kind, "at_h": at_h * (kind != "relay-welded")}]
    faults += [{"kind": "power-cut", "at_h": at_h, "for_h": 0.003}] * draw.randint(0, 1)
    return tank, [each | {"target": name} for each in faults]


def hottest_c(struck, *observers, **scenario):
    scenario["tanks"] = [tank for tank, _ in struck]
    scenario["faults"] = [fault for _, faults in struck for fault in faults]
    watching = [hottest := Hottest(), *observers]
    Simulation(Scenario.model_validate({"name": "unseen"} | scenario), watching).run()
    return hottest.water_c


@pytest.mark.parametrize("cuts", [0, 2, 20])
def test_the_water_stays_under_its_trip(cuts):
    struck = [struck_tank(f"tank-{cuts}-{n}", cuts, (40, 100, 300)) for n in range(40)]
    assert 65 < hottest_c(struck, days=0.3) < 80


def test_so_does_that_of_a_small_tank_at_a_controllers_own_pace():
    struck = [struck_tank(f"tank-0-{n}", 0, (15, 20)) for n in range(40)]
    assert 65 < hottest_c(struck, days=0.07, timing={"step_s": 5}) < 80


@pytest.mark.parametrize("kind", ["second-probe-frozen", "second-probe-displaced", "relay-welded"])
def test_and_that_of_one_whose_probe_is_far_behind(kind):
    struck = [heating_tank(f"tank-{n}", kind) for n in range(20)]
    assert 60 < hottest_c(struck, days=0.07, timing={"step_s": 5}) < 80


def cold_tank(name, cuts):
    """It is switched on after the controller's wary first hour. The probe comes out under 35 C."""
    draw = Random(name)
    volume_l = draw.choice((15, 30, 80))
    tank = {"name": name, "volume_l": volume_l, "start_c": 12, "mains_c": 10, "demand": "none"}
    tank |= {"element_height": 0.5, "voltage": 1.1, "second_probe": {"lag_s": 600}}
    tank |= {"air_c": draw.uniform(15, 30), "ua_w_per_k": 0.7, "settings": {"mode": "off"}}
    tank["config"] = MINI_PC | {"resistance_w": 3000}
    at_h = 1.1 + volume_l * draw.uniform(20, 50) / 6200
    faults = [{"kind": "second-probe-displaced", "at_h": at_h}]
    faults += [{"kind": "power-cut", "at_h": at_h - 0.06, "for_h": 0.01}] * cuts
    return tank, [each | {"target": name} for each in faults]


class SwitchOn(Observer):
    def step(self, sim):
        for heater in sim.heaters if sim.clock.elapsed_s == 3960 else ():
            heater.to_controller(
                "set", {"id": "on", "expires_s": 2**40, "changes": {"mode": "heat"}}
            )


@pytest.mark.parametrize("cuts", [0, 1])
def test_and_that_of_a_cold_one_whose_probe_rises_and_then_falls_in_the_air(cuts):
    struck = [cold_tank(f"tank-{n}", cuts) for n in range(30)]
    assert 65 < hottest_c(struck, SwitchOn(), days=0.14, timing={"step_s": 10}) < 80


def flushed_tank(name, kind):
    """Mains water that is warmer than the tank raises the lower probe as the upper one fails."""
    draw = Random(name)
    tank = {"name": name, "volume_l": 20, "start_c": 7, "mains_c": 25, "demand": "none"}
    tank |= {"element_height": 0.5, "voltage": 1.1, "air_c": draw.choice((12, 26))}
    tank["main_probe"] = {"lag_s": draw.uniform(0, 500), "offset_k": draw.choice((0, 5))}
    tank["second_probe"] = {"lag_s": 300}
    tank |= {"config": MINI_PC | {"resistance_w": 2000}, "settings": {"mode": "off"}}
    at_h, for_h = 1.1 + draw.choice((0.02, draw.uniform(0.1, 0.7))), draw.uniform(0.04, 0.15)
    tank["running_taps"] = [{"at_h": at_h, "for_h": for_h, "l_per_min": 0.3 / for_h}]
    return tank, [{"kind": kind, "at_h": at_h + draw.uniform(0, 0.15), "target": name}]


@pytest.mark.parametrize("kind", ["second-probe-frozen", "second-probe-displaced"])
def test_and_that_of_one_that_is_colder_than_its_mains(kind):
    struck = [flushed_tank(f"tank-{n}", kind) for n in range(30)]
    assert 60 < hottest_c(struck, SwitchOn(), days=0.14, timing={"step_s": 10}) < 80


def drawn_tank(name):
    """Its element is known to be high. A draw of up to half of it ends as the probe comes out."""
    draw = Random(name)
    volume_l = draw.randint(50, 200)
    tank = {"name": name, "volume_l": volume_l, "start_c": draw.uniform(25, 48), "demand": "none"}
    tank |= {"element_height": 0.5, "voltage": 1.1, "ua_w_per_k": 0.7, "air_c": 30}
    tank["second_probe"] = {"lag_s": draw.uniform(0, 400), "offset_k": draw.choice((-1, -1, 5))}
    tank["config"] = MINI_PC | {"resistance_w": 3000}
    for_h = volume_l * draw.uniform(0.2, 0.55) / 480
    tank["running_taps"] = [{"at_h": 3, "for_h": for_h, "l_per_min": 8}]
    at_h = 3 + for_h + draw.uniform(0, 0.15)
    return tank, [{"kind": "second-probe-displaced", "at_h": at_h, "target": name}]


def test_and_that_of_one_whose_probe_comes_out_into_warm_air_just_after_a_bath():
    assert 70 < hottest_c([drawn_tank(f"tank-{n}") for n in range(40)], days=0.3) < 80


def test_and_that_of_one_whose_probe_reads_low_and_comes_out_as_a_basin_is_filled():
    struck = [drawn_tank(f"tank-{n}") for n in range(30)]
    for n, (tank, [fault]) in enumerate(struck):
        tank |= {"volume_l": 50 + n, "start_c": 29, "mains_c": 5}
        tank["second_probe"]["offset_k"] = -5
        tank["running_taps"][0]["for_h"] = tank["volume_l"] * 0.17 / 480
        fault["at_h"] = 3 + n / 1000
    assert 70 < hottest_c(struck, days=0.3) < 80


def half_drawn_tank(name):
    """It was hot throughout. The cold water has just reached the probe when that comes out."""
    draw = Random(name)
    volume_l = draw.randint(50, 200)
    tank = {"name": name, "volume_l": volume_l, "start_c": 58, "mains_c": 5, "demand": "none"}
    tank |= {"element_height": 0.5, "voltage": 1.1, "ua_w_per_k": 0.7, "air_c": 30}
    tank["second_probe"] = {"lag_s": draw.uniform(0, 400), "offset_k": draw.choice((-5, 0, 5))}
    tank["config"] = MINI_PC | {"resistance_w": 3000}
    for_h = volume_l * draw.uniform(0.4, 0.7) / 600
    tank["running_taps"] = [{"at_h": 2, "for_h": for_h, "l_per_min": 10}]
    at_h = 2 + for_h + draw.uniform(-0.02, 0.1)
    faults = [{"kind": "second-probe-displaced", "at_h": at_h}]
    faults += [{"kind": "power-cut", "at_h": at_h + 0.7, "for_h": 0.01}] * draw.randint(0, 1)
    return tank, [each | {"target": name} for each in faults]


def test_and_that_of_one_whose_probe_comes_out_as_the_cold_water_reaches_it():
    assert 70 < hottest_c([half_drawn_tank(f"tank-{n}") for n in range(60)], days=0.25) < 80


class BetweenSteps(Observer):
    """A message wakes each controller once, at its own time after the fault."""

    def step(self, sim):
        for n, heater in enumerate(sim.heaters):
            if sim.clock.elapsed_s == 7200 + 30 * n:
                sim.clock.at(sim.clock.now_ms + 25_000, heater._tick_early)


def test_and_that_of_one_whose_controller_wakes_between_two_readings_of_a_falling_probe():
    struck = [half_drawn_tank(f"tank-{n}") for n in range(16)]
    for tank, faults in struck:
        tank["running_taps"][0]["for_h"], faults[0]["at_h"] = 0.01, 2
    assert 70 < hottest_c(struck, BetweenSteps(), days=0.25) < 80


def test_and_that_of_a_small_one_whose_probe_reads_as_low_as_any():
    struck = [heating_tank(f"tank-{n}", "second-probe-displaced") for n in range(30)]
    for n, (tank, faults) in enumerate(struck):
        tank |= {"start_c": 55, "air_c": 30, "ua_w_per_k": 0.7, "second_probe": {"offset_k": -5}}
        faults[0]["at_h"] = 1 + n / 20
    assert 70 < hottest_c(struck, days=0.3) < 80


def test_and_that_of_one_whose_probe_has_been_out_for_days():
    tank = {"name": "tank", "volume_l": 15, "element_height": 0.5, "voltage": 1.1, "air_c": 30}
    tank |= {"ua_w_per_k": 0.7, "demand": "none", "config": MINI_PC | {"resistance_w": 2000}}
    fault = {"kind": "second-probe-displaced", "at_h": 1.5}
    assert 70 < hottest_c([(tank, [fault])], days=2) < 80


def test_these_margins_leave_a_small_tank_its_heat_under_a_tap_that_runs_for_hours():
    tanks = []
    for n in range(12):
        draw = Random(n)
        tank = {"name": f"tank-{n}", "volume_l": draw.randint(15, 30), "demand": "none"}
        tank |= {"element_height": draw.uniform(0.05, 0.5), "second_probe": {"lag_s": 50 * n}}
        tank["running_taps"] = [{"at_h": 0.3, "for_h": 7, "l_per_min": draw.uniform(2, 6)}]
        tanks.append(tank | {"config": MINI_PC | {"resistance_w": 3000}})
    sim = Simulation(Scenario.model_validate({"name": "taps", "days": 0.3, "tanks": tanks}))
    sim.run()
    assert sim.stage.checks.violations == []
    assert sim.world.plant.elements.total_j.min() > 0.3 * 3000 * 7 * 3600

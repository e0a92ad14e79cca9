"""Computers are shut down before their mains is cut."""

import pytest

from hypocaust_hil.scenario.model import Scenario, load_scenario
from hypocaust_hil.sim.simulation import Simulation

SLOW = {"boot_s": 90, "shutdown_s": 30}
SERVERS = {"boards": 4, "cores": 2, "idle_w": 45, "core_w": 60}
HEATERS = {
    "rooms": [SLOW | {"night_c": 16}],
    "tanks": [SLOW | {"volume_l": 40, "config": SERVERS}],
}


def heaters(**more):
    work = [{"kind": "ample"}]
    scenario = Scenario.model_validate(
        {"name": "power", "days": 1.5, "work": work} | HEATERS | more
    )
    summary = Simulation(scenario, []).run()
    assert summary["violations"] == []
    return summary["heaters"]


@pytest.mark.parametrize("faults", [[], [{"kind": "broker-down", "at_h": 8, "for_h": 15}]])
def test_no_running_board_is_cut_and_none_starts_often(faults):
    for heater, boards in zip(heaters(faults=faults), (4, 5), strict=True):
        assert heater["board_cuts"] == 0
        assert boards < heater["board_power_ons"] <= 24 * boards


def test_work_that_holds_a_tank_level_is_not_cut_for_frozen_probes():
    tanks = [{"volume_l": volume_l, "ua_w_per_k": 2.5, "demand": "none"} for volume_l in (100, 200)]
    assert [heater["board_cuts"] for heater in heaters(tanks=tanks, rooms=[])] == [0, 0]


def test_an_unheard_board_is_left_its_lease_in_a_tank_over_its_ceiling():
    """The element overshoots a slow probe, while the boards that filled in for it still run."""
    only = {"varied.only": ["tank-22"], "seed": 709}
    (heater,) = Simulation(load_scenario("homes-varied", only), []).run()["heaters"]
    assert heater["board_cuts"] == 0


def test_a_board_whose_relay_has_welded_is_named_when_it_does_not_start_again():
    faults = [{"kind": "board-relay-welded", "at_h": 8}]
    for strikes in ([], faults):
        scenario = {"name": "power", "days": 1.5, "rooms": HEATERS["rooms"], "faults": strikes}
        sim = Simulation(Scenario.model_validate(scenario), [])
        sim.run()
        assert sim.heaters[0].last_pull.faults == ("board-silent",) * len(strikes)


def test_a_welded_relay_is_named_though_its_board_halted_while_the_broker_was_away():
    away = {"kind": "broker-down", "at_h": 4, "for_h": 19}
    for strikes in ([], [{"kind": "board-relay-welded", "at_h": 4}]):
        scenario = {"name": "power", "days": 1.5, "rooms": HEATERS["rooms"]}
        sim = Simulation(Scenario.model_validate(scenario | {"faults": [away, *strikes]}), [])
        sim.run()
        assert sim.heaters[0].last_pull.faults == ("board-silent",) * len(strikes)


def test_a_board_that_halts_too_slowly_meets_the_time_out():
    assert heaters(rooms=[{"night_c": 16, "shutdown_s": 600}])[1]["board_cuts"] > 0

"""Computers are shut down before their mains is cut."""

import pytest

from hypocaust_hil.scenario.model import Scenario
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


def test_a_board_that_halts_too_slowly_meets_the_time_out():
    assert heaters(rooms=[{"night_c": 16, "shutdown_s": 600}])[1]["board_cuts"] > 0

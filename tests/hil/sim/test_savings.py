"""What a home saves: the arithmetic, the heat that counts, and where it is shown."""

import json

import pytest

from hypocaust.base.errors import BadInput
from hypocaust.core.ledger.rates import Rates
from hypocaust_hil.scenario.model import load_scenario
from hypocaust_hil.scenario.savings import Assumptions
from hypocaust_hil.sim.savings import HomeYear, savings, years_per_run
from hypocaust_hil.sim.simulation import Simulation
from tests.support.commands import run  # noqa: F401

# ruff: noqa: F811

ROUND = {"home_price": 0.3, "data_centre_price": 0.1, "grid_g_per_kwh": 200, "pue": 1.5, "cop": 3}


def assumed(**changes):
    return Assumptions(**ROUND | changes).settled(Rates())


def simulate(scenario, changes):
    return Simulation(load_scenario(scenario, {"timing.step_s": 60} | changes)).run()


def test_a_worked_year():
    found = savings([HomeYear("a", 3100, 3000, 2000)], assumed(data_centre_g_per_kwh=100))
    assert found["hypocaust"] == pytest.approx({"kwh": 3100, "money": 930, "co2_kg": 620})
    saved = found["electric_heater"]["saved"]
    assert saved == pytest.approx({"kwh": 2900, "money": 270, "co2_kg": 280})
    saved = found["heat_pump"]["saved"]
    assert saved == pytest.approx({"kwh": 900, "money": -330, "co2_kg": -120})
    assert found["verdict"] == "The heat pump wins on money and CO2; Hypocaust wins on electricity."


def test_the_heat_pump_wins_against_boards_under_the_break_even_efficiency():
    homes = [HomeYear("a", 3000, 3000, 2500), HomeYear("b", 1000, 900, 200)]
    even = savings(homes, assumed())["break_even_efficiency"]
    assert savings(homes, assumed(board_efficiency=0.99 * even))["heat_pump_wins"]
    better = savings(homes, assumed(board_efficiency=1.01 * even))
    assert not better["heat_pump_wins"]
    assert [home["heat_pump"]["kwh"] > 0 for home in better["homes"]] == [True, False]


def test_prices_follow_the_scenarios_own_currency():
    found = Assumptions().settled(Rates(grid=28.5))
    assert (found["home_price"], found["data_centre_price"]) == pytest.approx((28.5, 20))
    assert Assumptions(home_price=0).settled(Rates(grid=28.5))["home_price"] == 0


def test_a_rooms_year_is_a_season_unless_the_run_is_longer():
    assert [years_per_run(days, False, assumed()) for days in (9, 300, 730)] == [20, 1, 0.5]
    assert years_per_run(5, True, assumed()) == 73


def test_a_tanks_year_is_the_plants_energy_less_its_losses_above_the_target():
    summary = simulate("tapping", {"days": 1, "tanks": [{"demand": "S", "ceiling_c": 70}]})
    found, kwh = summary["savings"], summary["energy_kwh"]
    assert found["hypocaust"]["kwh"] == pytest.approx(365 * kwh["total"])
    assert found["work_kwh"] == pytest.approx(365 * kwh["jobs"])
    most_kwh = 1.5 * 10 * 8.76  # 1.5 W/K, 10 K over the target, all year
    assert most_kwh / 2 < found["hypocaust"]["kwh"] - found["heat_kwh"] < most_kwh


def test_heat_given_to_a_warm_room_saves_nothing():
    room = {"start_c": 25, "config": {"board_sleep_ms": 0}}
    changes = {"days": 0.2, "rooms": [room], "outdoors.mean_c": 25, "work": []}
    found = simulate("rooms-winter", changes)["savings"]
    assert found["heat_kwh"] == 0 and found["electric_heater"]["saved"]["kwh"] < 0


def test_the_summary_and_the_report_say_that_the_heat_pump_wins(tmp_path, run):
    scenario = tmp_path / "idle.toml"
    scenario.write_text("days = 0.5\n[savings]\ncop = 3.25\n[[tanks]]\ncount = 2\nstart_c = 30\n")
    said = run("sim", scenario, "--out", tmp_path / "out").out
    for text in (said, (tmp_path / "out/report.html").read_text()):
        assert "The heat pump wins on electricity, money and CO2." in text and "3.25" in text
    found = json.loads((tmp_path / "out/summary.json").read_text())["savings"]
    assert found["heat_pump_wins"] and found["break_even_efficiency"] is None


def test_an_impossible_assumption_is_refused():
    with pytest.raises(BadInput, match=r"savings\.pue"):
        load_scenario("tapping", {"savings.pue": 0.58})

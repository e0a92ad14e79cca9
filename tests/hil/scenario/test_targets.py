"""Rooms that replay recorded changes of target."""

import csv
import json

import pytest

from hypocaust.base.errors import BadInput
from hypocaust_hil.scenario.model import load_scenario
from hypocaust_hil.scenario.targets import read_targets
from hypocaust_hil.sim.observer import Observer
from hypocaust_hil.sim.simulation import Simulation
from tests.support.commands import run  # noqa: F401

# ruff: noqa: F811

TABLE = """room,time,target
2,2024-01-13 00:00,17
1,2024-01-13 00:00,16
1,2024-01-13 03:00,19
1,2024-01-14 12:00,
"""


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "targets.csv").write_text(TABLE)
    return path


def test_the_days_repeat_and_the_last_target_holds_until_the_first(table):
    table.write_text("Time;Setpoint (°F)\n22:00;60,8\n06:30;68\n")
    (room,) = read_targets(table).rooms.values()
    assert [room.at(hour * 3600) for hour in (0, 6.5, 22, 31)] == [16_000, 20_000, 16_000, 20_000]


def test_a_room_takes_the_recording_of_its_name_or_else_of_its_position(table):
    table.write_text("room,time,target\nRoom-2,00:00,18\nhall,00:00,19\n")
    recordings = read_targets(table).for_rooms(["hall", "room-2", "room-3", "room-4"])
    assert [each.at(0) for each in recordings] == [19_000, 18_000, 18_000, 19_000]


def test_a_rooms_name_is_the_same_however_it_is_typed(table):
    rows = "Café 1,01:00,18\n,02:00,19\ncafe\u0301  1.,03:00,20\n"
    table.write_text(f"room,time,target\n{rows}", encoding="utf-8")
    assert [room.targets_mc for room in read_targets(table).rooms.values()] == [
        [18_000, 19_000, 20_000]
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("06:00,68", r"line 2.*target \(F\)"),
        ("06:00,0", "7 for off"),
        ("06:00,20\n06:00,21", "line 3.*second target"),
        ("06:00,-", "no row has a target"),
    ],
)
def test_a_table_that_cannot_be_meant_is_refused(table, rows, message):
    table.write_text(f"time,target\n{rows}\n")
    with pytest.raises(BadInput, match=message):
        read_targets(table)


def test_check_knows_the_table_and_tanks_refuse_it(table, run):
    found = json.loads(run("check", table, "--json").out)
    assert (found["kind"], found["rows"], found["skipped"]) == ("targets", 3, 1)
    assert (found["rooms"], found["days"], found["first_day"]) == (2, 2, "Saturday")
    assert "has none" in run("sim", "tapping", "--targets", table, status=2).err


def test_rooms_follow_it_and_a_rerun_needs_only_the_report(table, tmp_path, run):
    scenario, out = tmp_path / "rooms.toml", tmp_path / "out"
    scenario.write_text(
        'days = 0.4\ntargets = "targets.csv"\n[[rooms]]\ncount = 2\nday_c = 25\nnight_c = 10\n'
    )
    summary = json.loads(run("sim", scenario, "--out", out, "--json").out)
    with (out / "heater_series.csv").open() as file:
        last = list(csv.DictReader(file))[-2:]
    assert [float(row["target_c"]) for row in last] == [19, 17]
    assert [float(row["temperature_c"]) for row in last] == pytest.approx([19, 17], abs=0.6)
    assert summary["comfort"]["room_error_k"] < 1
    table.unlink()
    assert "the same as recorded" in run("rerun", out).out


def test_a_change_that_comes_in_a_power_cut_is_made_afterwards(table):
    class Targets(Observer):
        def finish(self, sim, summary):
            self.target_mc = sim.heaters[0].driver.controller.view.target_mc

    cut = [{"kind": "power-cut", "at_h": 2.5, "for_h": 1}]
    changes = {"days": 0.16, "rooms.0.count": 1, "work": [], "targets": str(table), "faults": cut}
    Simulation(load_scenario("rooms-winter", changes), [seen := Targets()]).run()
    assert seen.target_mc == 19_000

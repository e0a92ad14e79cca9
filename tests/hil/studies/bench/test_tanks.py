"""`bench tanks`, on a few tanks of each case."""

import json

import pytest
from typer.testing import CliRunner

from hypocaust.base.errors import BadInput, Failure
from hypocaust_firmware.safety import tank_debt
from hypocaust_hil.commands.bench import command
from hypocaust_hil.studies.bench.tank_cases import CASES
from hypocaust_hil.studies.bench.tanks import run, scenario


def test_no_tank_of_any_case_reaches_its_trip():
    result = CliRunner().invoke(command, ["tanks", "--tanks", "4", "--workers", "1", "--json"])
    assert result.exit_code == 0, result.output
    cases = json.loads(result.stdout)["cases"]
    assert list(cases) == list(CASES)
    assert all(50 < case["hottest_c"] < 80 for case in cases.values())


def test_a_tank_is_the_same_whichever_others_are_drawn():
    alone, among = (scenario("struck-in-draw", 3, numbers) for numbers in ([2], [1, 2]))
    assert alone.tanks[0] == among.tanks[1] != among.tanks[0]


def test_a_firmware_that_believes_too_low_a_gain_fails_it(monkeypatch):
    monkeypatch.setattr(tank_debt, "most_gain_pm", lambda kept: 1200)
    options = ["--tanks", "20", "--only", "struck-heating", "--workers", "1"]
    result = CliRunner().invoke(command, ["tanks", *options])
    assert isinstance(result.exception, Failure)
    assert "water reached its trip: struck-heating tank-" in str(result.exception)


def test_one_that_gives_unanswered_heat_too_little_room_shows_false_stops(monkeypatch):
    monkeypatch.setattr(tank_debt.Headroom, "allowance_uk", lambda self, known_mc: 2_000_000)
    assert run(20, 1, ["hot-emptied"], workers=1)["cases"]["hot-emptied"]["false_stops"]


def test_an_unknown_case_is_refused():
    with pytest.raises(BadInput, match="no case named cold; choose among hot-emptied"):
        run(1, 1, ["cold"])

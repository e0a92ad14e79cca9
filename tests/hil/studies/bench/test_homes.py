"""`bench homes`, on a few of the varied homes."""

import csv

import pytest

from hypocaust.base.errors import BadInput
from hypocaust_hil.studies.bench.homes import Study, run


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_healthy_homes_have_no_violation():
    figures = run(Study(homes=12, seed=7, days=7, thermostat=False, workers=1))
    assert (figures["homes"], figures["violations"]) == (12, [])


def test_each_home_is_written_beside_its_thermostat(tmp_path):
    run(Study(homes=3, days=0.5, workers=1), tmp_path / "homes.csv")
    tank, _, room = rows = rows_of(tmp_path / "homes.csv")
    assert [row["home"] for row in rows] == ["tank-1", "tank-2", "room-1"]
    assert tank["cold_litres_share"] and tank["thermostat_cold_litres_share"]
    assert float(room["room_error_k"]) > 0 < float(room["thermostat_room_error_k"])
    assert any(row["kwh"] != row["thermostat_kwh"] for row in rows)


def test_a_fault_is_timed_from_when_it_strikes(tmp_path):
    study = Study(days=1, only=["tank-5"], faults=["relay-welded"], workers=1)
    figures = run(study, tmp_path / "faults.csv", tmp_path / "trace.csv")
    (row,) = rows_of(tmp_path / "faults.csv")
    steps = [each for each in rows_of(tmp_path / "trace.csv") if each["run"] == "relay-welded"]
    after = [each for each in steps if float(each["time_h"]) >= float(row["struck_h"])]
    named_h = next(float(each["time_h"]) for each in after if row["code"] in each["faults"])
    assert figures["faults"]["tank relay-welded"]["named"] == 1
    assert float(row["detection_h"]) == pytest.approx(named_h - float(row["struck_h"]), abs=1e-3)
    assert float(row["hottest_c"]) == pytest.approx(
        max(float(s["true_c"]) for s in after), abs=0.01
    )


def test_mistakes_are_refused_before_anything_runs(tmp_path):
    with pytest.raises(BadInput, match="no fault named weld"):
        run(Study(faults=["weld"]))
    with pytest.raises(BadInput, match="cannot be written"):
        run(Study(), tmp_path / "nowhere" / "homes.csv")


def test_a_fault_that_is_never_named_is_listed_apart_if_the_home_feels_it():
    """The run ends before the fault has outlasted the sun."""
    study = Study(
        seed=701, only=["room-3", "room-4"], faults=["probe-displaced"], days=0.4, workers=1
    )
    figures = run(study)["faults"]["room probe-displaced"]
    assert figures["never_named"] == ["701/room-3", "701/room-4"]  # the first is in summer
    assert figures["never_named_but_felt"] == ["701/room-4"]

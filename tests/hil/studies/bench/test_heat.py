"""Short versions of `bench heat`. They fail if the gain or the comfort is lost."""

import pytest

from hypocaust.base.errors import BadInput
from hypocaust_firmware.config import Config
from hypocaust_hil.scenario.layout import lay_out
from hypocaust_hil.scenario.model import load_scenario
from hypocaust_hil.studies.bench import heat
from hypocaust_hil.studies.bench.heat import Study
from hypocaust_hil.studies.bench.heat_cases import DEFAB, FIXED, NO_OUTLOOK, QARNOT, cases
from tests.support import shared_data

QUICK = {"timing.step_s": 60}


def measure(scenario, changes):
    figures, broken = heat.measure(scenario, changes)
    assert not broken
    return figures


@pytest.mark.parametrize("source", [pytest.param("generated", marks=pytest.mark.long), "file"])
def test_office_work_gives_twice_the_useful_heat_with_no_cold_shower(source):
    changes = QUICK | {"days": 7, "tanks.0.count": 5}
    if source == "file":
        changes["draws"] = str(shared_data("opendhw_10_households_14d.csv"))
    ours, theirs = measure("homes-office", changes), measure("homes-office", changes | DEFAB)
    assert ours["useful_share"] > max(0.48, 1.9 * theirs["useful_share"])
    assert ours["cold_litres_share"] <= 0.003
    assert ours["total_kwh"] <= 1.1 * theirs["total_kwh"] and ours["hottest_c"] < 65.2


def test_ample_work_meets_the_peaks_of_the_eu_profiles_without_the_resistance():
    figures = measure("tapping", QUICK | {"days": 1})
    assert figures["useful_share"] >= 0.98 and figures["missed_peaks"] == 0


def test_without_a_broker_the_resistance_meets_them():
    outage = [{"kind": "broker-down", "at_h": 0, "for_h": 25}]
    figures = measure("tapping", QUICK | {"days": 1, "faults": outage})
    assert figures["useful_share"] == 0 and figures["missed_peaks"] == 0


def test_learning_gives_a_light_household_more_useful_heat_than_a_fixed_reserve():
    light = QUICK | {"days": 4, "tanks": [{"demand": "S"}]}
    learned, fixed = measure("homes-office", light), measure("homes-office", light | FIXED)
    assert learned["useful_share"] > 1.1 * fixed["useful_share"]
    assert learned["cold_litres_share"] == 0


def test_rooms_stay_nearer_their_target_and_waste_no_work():
    changes = {"days": 2, "rooms.0.count": 1}
    ours, theirs = measure("rooms-winter", changes), measure("rooms-winter", changes | QARNOT)
    assert ours["room_error_k"] <= min(0.3, theirs["room_error_k"] / 2)
    assert ours["useful_share"] >= 0.95 and ours["wasted_share"] < 0.01
    assert ours["total_kwh"] <= 1.1 * theirs["total_kwh"]


def test_the_watch_on_holds_sees_one_made_and_one_missed():
    idle = QUICK | {"days": 1.5, "work": [], "tanks.0.count": 1}
    for hygiene, low, high in ((True, 0.4, 1), (False, 1.49, 1.51)):
        settings = {"tanks.0.settings": {"hygiene": hygiene, "hygiene_every_s": 86_400}}
        assert low < measure("homes-office", idle | settings)["days_between_holds"] < high


def test_the_outlook_makes_room_for_work():
    changes = QUICK | {"days": 3, "tanks": [{"occupants": 3}]}
    told, untold = measure("homes-office", changes), measure("homes-office", changes | NO_OUTLOOK)
    assert told["useful_share"] > untold["useful_share"]


def test_the_headline_rows_run_the_firmware_as_shipped():
    rows = [c for c in cases(None, "log.swf") if c.table in ("office", "log", "servers")]
    assert len(rows) == 12
    for case in rows:
        plans = lay_out(load_scenario(case.scenario, case.changes))
        shipped_mc = Config({"id": "a", "kind": "tank"}).ceiling_mc
        ceiling_mc = 65_000 if case.name == "ceiling" else shipped_mc
        assert [plan.hardware.ceiling_mc for plan in plans] == [ceiling_mc] * 10


def test_every_case_runs_and_the_picture_is_drawn(tmp_path):
    log = shared_data("hpc2n_quarter.swf")
    study = Study(seeds=1, days=0.01, workload=log, workers=1)
    tables, failures = heat.run(study, tmp_path / "heat.png", print)
    assert sum(map(len, tables.values())) == len(list(cases(None, log))) and not failures
    assert {"defaults", "baselines", "stress", "ideas"} <= tables.keys()
    assert (tmp_path / "heat.png").read_bytes().startswith(b"\x89PNG")


def test_a_broken_check_fails_the_defaults_and_is_only_reported_of_their_rivals(monkeypatch):
    monkeypatch.setattr(heat, "measure", lambda *run: ({"violations": 1}, ["cold at 9 s"]))
    notes = []
    tables, failures = heat.run(Study(only=["office"], workers=1), None, notes.append)
    assert list(tables) == ["office"] and tables["office"]["defab"]["violations"] == 1
    assert [each.split()[0] for each in failures] == ["office.defaults", "office.ceiling"]
    assert "office.defab broke a check: cold at 9 s" in notes


@pytest.mark.parametrize(
    ("only", "picture", "message"),
    [
        ([], "missing/heat.png", "folder that exists"),
        (["office"], "heat.png", "add --only comfort"),
        (["log"], "heat.png", "with --workload"),
    ],
)
def test_bad_flags_are_refused_before_anything_runs(tmp_path, only, picture, message):
    with pytest.raises(BadInput, match=message):
        heat.run(Study(only=only), tmp_path / picture, pytest.fail)

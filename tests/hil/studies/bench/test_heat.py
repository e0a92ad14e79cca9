"""Short versions of `bench heat`. They fail if the gain or the comfort is lost."""

import pytest

from hypocaust.base.errors import BadInput
from hypocaust_hil.studies.bench import heat
from hypocaust_hil.studies.bench.heat import DEFAB, FIXED, QARNOT, measure
from hypocaust_hil.studies.bench.heat_picture import draw
from tests.support import shared_data

QUICK = {"timing.step_s": 60}


@pytest.mark.parametrize("source", ["generated", "file"])
def test_office_work_gives_twice_the_useful_heat_with_no_cold_shower(source):
    changes = QUICK | {"days": 7, "tanks.0.count": 5}
    if source == "file":
        changes["draws"] = str(shared_data("opendhw_10_households_14d.csv"))
    ours, theirs = measure("homes-office", changes), measure("homes-office", changes | DEFAB)
    assert ours["useful_share"] > max(0.55, 1.9 * theirs["useful_share"])
    assert ours["cold_litres_share"] <= 0.005
    assert ours["total_kwh"] <= 1.1 * theirs["total_kwh"] and ours["hottest_c"] < 65.2


def test_ample_work_meets_the_peaks_of_the_eu_profiles_without_the_resistance():
    figures = measure("tapping", QUICK | {"days": 1})
    assert figures["useful_share"] >= 0.98 and figures["missed_peaks"] == 0


def test_without_a_broker_the_resistance_meets_them():
    outage = [{"kind": "broker-down", "at_h": 0, "for_h": 25}]
    figures = measure("tapping", QUICK | {"days": 1, "faults": outage})
    assert figures["useful_share"] == 0 and figures["missed_peaks"] == 0


def test_learning_keeps_a_heavy_household_warmer_than_a_fixed_reserve():
    heavy = QUICK | {"days": 5, "work": [], "tanks": [{"demand": "L", "draw_scale": 1.5}]}
    learned, fixed = measure("homes-office", heavy), measure("homes-office", heavy | FIXED)
    assert learned["cold_litres_share"] < 0.5 * fixed["cold_litres_share"]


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


def test_every_case_runs_and_the_picture_is_drawn(tmp_path):
    tables = heat.run(1, 0.01, None, None, print)
    assert sum(map(len, tables.values())) == len(list(heat.cases(None)))
    draw(tables, tmp_path / "heat.png")
    assert (tmp_path / "heat.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(BadInput, match="folder that exists"):
        heat.run(1, 0.01, None, tmp_path / "missing" / "heat.png", print)

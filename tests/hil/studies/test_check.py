"""`hypocaust check` recognises each kind of file and reports on it."""

import json

import pytest

from hypocaust.base.errors import BadInput
from hypocaust_hil.studies.check import summarise
from tests.support import hypocaust


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["1 0 0 10 3", "2 5 0 0 1"], {"kind": "workload", "skipped": 1, "core_seconds": 30}),
        (["time,litres", "07:00,4.5"], {"kind": "draws", "litres": 4.5, "mean_price": None}),
        (["date,temp", "2024-01-01,3"], {"kind": "weather", "mean_temperature_c": 3}),
        (["time,price", "2024-01-01,-2"], {"kind": "prices", "mean_price": -2}),
        (["id,kind", "hall,room"], {"kind": "inventory", "tanks": 0, "rooms": 1}),
    ],
)
def test_the_kind_comes_from_the_contents(saved, lines, expected):
    assert summarise(str(saved(*lines))).as_json().items() >= (expected | {"rows": 1}).items()


def test_a_built_in_scenario_is_checked_by_name():
    found = summarise("homes-ample").as_json()
    assert (found["kind"], found["tanks"], found["days"]) == ("scenario", 10, 14)


def test_a_file_of_two_kinds_needs_a_choice(saved):
    file = saved("time,temperature,price", "2024-01-01,3,80")
    with pytest.raises(BadInput, match="weather and of prices; choose with --as"):
        summarise(str(file))
    assert (
        json.loads(hypocaust("check", file, "--as", "prices", "--json").stdout)["mean_price"] == 80
    )


@pytest.mark.parametrize(
    ("header", "lacks"), [("household,time,water", "litres or kwh"), ("kind,site,volume_l", "id")]
)
def test_a_table_that_nearly_fits_is_told_what_it_lacks(saved, header, lacks):
    with pytest.raises(BadInput, match=f"line 1: has no column {lacks},"):
        summarise(str(saved(header, "1,2,3")))


def test_gaps_are_shown(saved):
    file = saved("time,price", "2024-01-01 00:00,1", "2024-01-01 01:00,-", "2024-01-01 02:00,3")
    assert "2024-01-01T01:00Z/2024-01-01T02:00Z" in hypocaust("check", file).stdout


def test_bad_input_gets_one_line_and_status_2(saved):
    result = hypocaust("check", saved("time,litres", "07:00,lots"), "--json")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "line 2, column 'litres': 'lots' is not a number" in result.stderr

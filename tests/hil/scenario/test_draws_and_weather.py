"""Draws and weather files."""

from itertools import islice

import pytest

from hypocaust.base.errors import BadInput
from hypocaust_hil.plant.draws import DAY_S, Draw
from hypocaust_hil.scenario.draws import read_draws
from hypocaust_hil.scenario.weather import read_weather
from tests.support import shared_data

HOUR_S = 3600


def test_opendhws_households_load():
    found = read_draws(shared_data("opendhw_10_households_14d.csv"))
    assert (len(found.households), found.span_s, found.first_weekday) == (10, 14 * DAY_S, 0)
    assert (found.rows, found.skipped, found.litres) == (3006, 0, pytest.approx(15_605.3))


def test_households_and_days_wrap_round(saved):
    found = read_draws(
        saved(
            "household,time,litres",
            *("10,2024-01-04 07:00,60", "2,2024-01-03 06:00,5", "2,2024-01-03 06:01,0"),
        )
    )
    assert (found.names, found.first_weekday, found.skipped) == (["2", "10"], 2, 1)
    assert list(islice(found.stream(3), 2)) == [Draw(h * HOUR_S, 360, 60) for h in (31, 79)]


def test_units_in_headings_are_obeyed(saved):
    found = read_draws(saved("Time,Volume (gal),Duration (min)", "7:30 pm,10,4"))
    assert found.households == [[Draw(19.5 * HOUR_S, 240, pytest.approx(37.854, abs=0.001))]]


def test_units_in_a_row_of_their_own_are_obeyed(saved):
    assert read_draws(saved("time,volume", "hh:mm,m\u00b3", "07:00,0.05")).litres == 50


def test_a_negative_draw_is_refused(saved):
    with pytest.raises(BadInput, match="line 2, column 'litres': '-3' is outside"):
        read_draws(saved("time,litres", "07:00,-3"))


def test_a_pvgis_typical_year_is_one_year():
    year = read_weather(shared_data("pvgis_tmy_45N_8E.csv"))
    assert (year.rows, year.skipped, year.span_s) == (8760, 0, 365 * DAY_S)
    assert year.temperature_c(HOUR_S / 2) == pytest.approx((2.04 + 1.98) / 2)
    last_day = year.starting(12, 31)
    assert [last_day.temperature_c(h * HOUR_S) for h in (23, 24)] == [2.1, 2.04]
    may = year.starting(5, 1)
    assert may.irradiance_w_m2(0) == 0 < may.irradiance_w_m2(12 * HOUR_S)


@pytest.mark.parametrize("per_hour", [1, 2])
def test_an_epw_record_describes_the_step_that_ends_at_its_hour(saved, per_hour):
    ends_h = [(h, h - 1 + (k + 1) / per_hour) for h in range(1, 25) for k in range(per_hour)]
    records = [
        f"1999,3,1,{hour},0,?9,{99.9 if end_h == 5 else end_h},0,80,101000,0,0,300,{10 * end_h},0"
        for hour, end_h in ends_h
    ]
    found = read_weather(saved("LOCATION,Here", "COMMENTS 1,", "DATA PERIODS,1,1", *records))
    assert (found.rows, found.skipped) == (24 * per_hour - 1, 1)
    assert [found.temperature_c(h * HOUR_S) for h in (1, 5, 24)] == [1, 5, 24]
    assert found.irradiance_w_m2((12 - 0.5 / per_hour) * HOUR_S) == 120


def test_records_across_new_year_keep_their_order(saved):
    found = read_weather(saved("Date,Temp (°F)", "2024-01-01,50", "2023-12-31,32"))
    assert [found.temperature_c(d * DAY_S) for d in (0, 0.5, 1)] == [0, 5, 10]
    assert found.irradiance_w_m2(0) is None
    with pytest.raises(BadInput, match="2 days from 31 December"):
        found.starting(5, 1)


def test_kelvin_without_saying_so_is_refused(saved):
    with pytest.raises(BadInput, match=r"line 2.*put the unit in the heading"):
        read_weather(saved("time,temperature", "2024-01-01,280"))


@pytest.mark.parametrize("rest", [".2024 06:34", ".24"])
def test_a_dotted_date_is_not_taken_for_a_time_of_day(saved, rest):
    found = read_draws(saved("time,litres", f"02.01{rest},3", f"03.01{rest},4"))
    assert (found.span_s, found.first_weekday) == (2 * 86_400, 1)

"""The adaptive control of a tank, against the plant."""

import itertools
import random
from statistics import fmean

import pytest

from hypocaust_hil.plant.draws import household
from tests.support.home import DAY, HOUR, MONDAY_S, Home, daily, tap


@pytest.mark.parametrize(("layers", "volume_l"), [(12, 200), (24, 200), (8, 300)])
def test_the_estimate_follows_the_usable_water_of_tanks_unlike_its_model(layers, volume_l):
    plant = {"layers": layers, "volume_l": volume_l}
    draws = household(4, random.Random(7))
    home = Home("tank", plant=plant, draws=draws, volume_l=volume_l, report_ms=60_000)
    errors_l = home.run(2 * DAY, lambda: abs(home.pull["usable_l"] - home.plant.usable_l()[0]))
    assert fmean(errors_l) < 0.1 * volume_l
    drawn_l = [pull["drawn_l"] for pull in home.sent["pull"]]
    assert drawn_l == sorted(drawn_l)
    assert drawn_l[-1] == pytest.approx(home.plant.drawn_j[0] / 4183 / 30, rel=0.15)


@pytest.mark.parametrize(("ceiling_mc", "top_c"), [(0, 60), (65_000, 65)])
@pytest.mark.parametrize("tick_ms", [1000, 60_000])
def test_computing_fills_to_the_ceiling_and_no_further(ceiling_mc, top_c, tick_ms):
    home = Home("tank", plant={"start_c": top_c - 1}, ceiling_mc=ceiling_mc, tick_ms=tick_ms)
    home.stuck = 10
    seen = home.run(1500, lambda: home.demand.speed_pm[0])
    assert [speed_pm for speed_pm, _ in itertools.groupby(seen)] == [1000, 350, 0]
    assert home.plant.hottest_c()[0] == pytest.approx(top_c, abs=0.15)
    assert home.demand.slots == 0 and home.demand.keeps == 0


def test_work_that_a_full_tank_has_paused_goes_on_before_it_would_be_moved():
    home = Home("tank", plant={"start_c": 64.9}, ceiling_mc=65_000)
    home.stuck = 2
    seen = home.run(6 * HOUR, lambda: home.demand.speed_pm[0])
    pauses_min = [len(list(same)) for speed_pm, same in itertools.groupby(seen) if not speed_pm]
    assert 0 < max(pauses_min) * 60_000 < home.demand.pause_ms


def test_a_flickering_probe_sends_no_stream_of_messages():
    home, flicker = Home("tank", tick_ms=1000, work=10), itertools.cycle((0, 62))
    home.probes = lambda lower_mc, upper_mc: (59_875 + next(flicker), upper_mc)
    home.run(200)
    assert len(home.sent["pull"]) + len(home.sent["throttle"]) < 12


def test_a_stuck_lower_probe_does_not_let_computing_past_the_ceiling():
    home = Home("tank", plant={"start_c": 63}, ceiling_mc=65_000, work=10)
    home.probes = lambda lower_mc, upper_mc: (62_000, upper_mc)
    assert max(home.run(3 * HOUR, lambda: home.plant.hottest_c()[0])) < 66


def test_the_resistance_keeps_more_for_more_comfort_and_always_a_shower():
    least_l = []
    for comfort in (1, 3, 5):
        home = Home("tank", {"comfort": comfort}, draws=daily((7, 50), (13, 30), (20, 50)))
        least_l.append(min(home.run(2 * DAY, lambda home=home: home.plant.usable_l()[0])))
        assert home.plant.cold_l[0] == 0
    assert 0 < least_l[0] < least_l[1] < least_l[2]


def test_it_learns_a_heavy_morning_and_remembers_it_through_a_reboot():
    home = Home("tank", draws=daily((7, 130), (7.4, 110)))
    cold_l = []
    for _ in range(5):
        home.run(DAY)
        cold_l.append(home.plant.cold_l[0] - sum(cold_l))
        home.boot()
    assert cold_l[-1] < 1
    home.run(6.5 * HOUR)
    assert home.pull["forecast_j"].index(max(home.pull["forecast_j"])) == 1
    assert home.plant.usable_l()[0] > 290


def test_an_empty_house_lowers_the_reserve_only_to_its_floor():
    home = Home("tank", {"hygiene": False}, plant={"start_c": 46})
    assert min(home.run(4 * DAY, lambda: home.plant.usable_l()[0])) > 200
    assert home.plant.hottest_c()[0] < 48


def kept_l(work_pm, lease_ms=3_600_000, renew=True, hours=12, **config):
    """What the element brings a cold tank to, under this outlook."""
    home = Home("tank", {"hygiene": False}, plant={"start_c": 20}, **config)
    for hour in range(2 * hours):
        if renew or not hour:
            home.hear("outlook", lease_ms=lease_ms, work_pm=work_pm)
        home.run(HOUR / 2)
    return home.plant.stored_j()[0] / 4183 / 30


def test_it_makes_room_for_work_that_is_expected_and_keeps_more_otherwise():
    assert kept_l(0) - 30 > kept_l(300) - 15 > kept_l(1000) > 200


def test_an_outlook_lapses_within_the_hour_whatever_its_lease():
    assert kept_l(1000, lease_ms=86_400_000, renew=False) == pytest.approx(kept_l(0), abs=15)


def test_boards_too_weak_to_refill_the_tank_do_not_lower_its_reserve():
    assert kept_l(1000, cores=4, core_w=2) == pytest.approx(kept_l(0), abs=10)


def test_a_small_household_keeps_enough_for_its_bath_and_remembers_it():
    draws = [tap(day * DAY + 20 * HOUR, 215) for day in (0, 9)]
    home = Home("tank", {"hygiene": False}, draws=draws)
    home.run(9 * DAY)
    before_l = home.plant.cold_l[0]
    home.boot()
    home.run(DAY)
    assert home.plant.cold_l[0] - before_l < 2


def test_away_takes_no_heat_and_teaches_nothing():
    home = Home("tank", {"mode": "away"}, ceiling_mc=65_000, work=10)
    home.run(DAY)
    assert sum(home.kwh.values()) == 0
    assert home.driver.flash["learned"]["learned"]["habits"][-1] == 0


@pytest.mark.parametrize("told_by", ["nothing", "hours", "prices"])
def test_the_resistance_prefers_cheap_hours(told_by):
    settings = {"cheap_hours": [[0, 360]], "time_zone": "<+02>-2"} if told_by == "hours" else {}
    home = Home("tank", settings, plant={"start_c": 47}, draws=daily((8, 40), (18, 50)))
    home.controller.regulator.control.habits.recall([42] * 24 + [240])  # it knows its 100 L a day
    cheap = dear = 0
    for _ in range(3):
        if told_by == "prices":
            prices = [-500 if (hour + 2) % 24 < 6 else 20_000 for hour in range(48)]
            home.hear("tariff", start_s=home.unix_s, step_s=HOUR, prices=prices)
        day = home.run(DAY, lambda: home.resistance_w)
        cheap, dear = cheap + sum(day[:240] + day[1320:]), dear + sum(day[240:1320])
    share = cheap / (cheap + dear)
    assert share < 0.4 if told_by == "nothing" else share > 0.65


def test_on_one_probe_it_is_a_plain_thermostat():
    home = Home("tank", draws=[tap(600, 60)], ceiling_mc=65_000)
    home.probes = lambda lower_mc, upper_mc: (lower_mc, None)
    home.run(3 * HOUR)
    assert 59 < home.temp_c < 60.5


def test_a_tank_with_no_resistance_keeps_its_reserve_with_filler():
    home = Home("tank", plant={"start_c": 35}, resistance_w=0)
    home.run(6 * HOUR)
    assert 50 < home.temp_c < 58 and home.kwh["filler"] > 2


@pytest.mark.parametrize("off_peak_h", [None, (0, 7)])
def test_a_power_cut_keeps_what_a_tank_has_seen_of_its_supply_by_day(off_peak_h):
    traits = {"start_c": 30, "off_peak_h": off_peak_h}
    home = Home("tank", {"cheap_hours": [[0, 420]]}, traits=traits, unix_s=MONDAY_S + 8 * HOUR)
    home.run(18 * HOUR)
    home.boot()
    assert home.controller.guard.physics.by_day is (off_peak_h is None)


@pytest.mark.parametrize(("off_peak_h", "from_h"), [((1, 8), 7), ((23, 6), 22)])
def test_a_contactor_that_is_an_hour_out_is_not_taken_for_a_supply_by_day(off_peak_h, from_h):
    traits = {"start_c": 36, "off_peak_h": off_peak_h}
    home = Home("tank", {"cheap_hours": [[0, 420]]}, traits=traits, unix_s=MONDAY_S + from_h * HOUR)
    home.run(2 * HOUR - 60)
    assert home.temp_c > 40 and not home.controller.guard.physics.by_day


@pytest.mark.parametrize(
    ("hours", "maybe_min"),
    [
        ([[0, 420]], 60),
        ([[0, 360], [1380, 1440]], 0),
        ([[0, 150]], 30),
        ([[0, 120], [135, 420]], 0),
    ],
)
def test_a_contactor_is_given_an_hour_to_close_if_two_are_then_left(hours, maybe_min):
    home = Home("tank", {"cheap_hours": hours}, unix_s=MONDAY_S)
    supplied = home.run(2 * HOUR - 60, lambda: home.controller.guard.supplied)
    assert supplied.count(None) == pytest.approx(maybe_min, abs=1) and False not in supplied


def test_the_middle_of_a_short_dear_spell_can_show_a_supply():
    settings = {"cheap_hours": [[0, 960], [1140, 1440]]}
    home = Home("tank", settings, traits={"start_c": 30}, unix_s=MONDAY_S + 16 * HOUR)
    home.run(HOUR - 60)
    assert not home.controller.guard.physics.by_day
    home.run(HOUR)
    assert home.controller.guard.physics.by_day

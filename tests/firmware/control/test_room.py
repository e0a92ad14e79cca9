"""The adaptive control of a room, against the plant."""

import itertools
from statistics import fmean

import pytest

from hypocaust_firmware.wire.fields import NO_CLASS
from tests.support.home import DAY, HOUR, Home

DAYS = {"schedule": [[127, 360, 20_000], [127, 1320, 16_000]]}
WARM = {"start_c": 20}


@pytest.mark.parametrize("tick_ms", [2000, 60_000])
def test_speed_alone_holds_the_room_and_seldom_changes(tick_ms):
    home = Home("room", plant=WARM, work=5, tick_ms=tick_ms)
    seen = home.run(5 * HOUR, lambda: (home.temp_c, home.demand.speed_pm[0]))
    temps_c, speeds_pm = zip(*seen[len(seen) // 2 :], strict=True)
    assert max(abs(each - 20) for each in temps_c) < 0.2
    assert 350 < min(speeds_pm) <= max(speeds_pm) < 1000
    assert len(list(itertools.groupby(speeds_pm))) < 12
    assert home.kwh["filler"] == 0


def test_filler_makes_up_only_what_work_cannot_give():
    home = Home("room", plant=WARM, work=2)
    home.run(12 * HOUR)
    assert home.temp_c == pytest.approx(20, abs=0.2)
    assert home.demand.speed_pm[:2] == [1000, 1000] and home.kwh["filler"] < home.kwh["work"] / 2


def test_a_room_with_a_resistance_uses_it_and_no_filler():
    home = Home("room", plant=WARM, resistance_w=500)
    assert fmean(home.run(12 * HOUR, lambda: abs(home.temp_c - 20))) < 0.3
    assert home.kwh["filler"] == 0 < home.kwh["resistance"]


def test_a_slow_room_learns_to_start_earlier_and_remembers():
    home = Home("room", DAYS, plant={"start_c": 17}, work=5)
    home.outdoor_c, late_k = 0, []
    for _ in range(4):
        home.run(6 * HOUR)
        late_k.append(20 - home.temp_c)
        home.run(18 * HOUR)
        home.boot()
    assert late_k[0] > 0.6 and late_k[-1] < 0.3


def test_a_quick_room_learns_not_to_heat_all_night():
    home = Home("room", DAYS, plant={"air_j_per_k": 80_000, "air_walls_w_per_k": 20}, work=5)
    home.outdoor_c, early_min = 10, []
    for _ in range(4):
        early_min.append(sum(home.run(6 * HOUR, lambda: home.view.target_mc == 20_000)))
        assert home.temp_c > 19.5
        home.run(18 * HOUR)
    assert early_min[-1] < 0.7 * max(early_min)


def test_nothing_starts_just_before_a_setback_and_the_forecast_shows_it_coming():
    home = Home("room", DAYS, plant=WARM, work=5)
    home.run(19 * HOUR)
    assert [bool(each) for each in home.pull["forecast_j"][:5]] == [True] * 3 + [False] * 2
    home.run(2.7 * HOUR)
    assert home.demand.accepts == NO_CLASS and home.demand.fill == 0


def test_a_room_that_grows_warm_slows_its_work_then_pauses_it_and_kills_none():
    home = Home("room", plant=WARM)
    home.stuck, home.outdoor_c = 5, 30
    seen = home.run(12 * HOUR, lambda: (home.temp_c, home.demand.speed_pm[0], home.demand.keeps))
    assert [speed for speed, _ in itertools.groupby(each[1] for each in seen)][-2:] == [350, 0]
    assert not any(speed for temp_c, speed, _ in seen if temp_c > 21)
    assert not any(keeps for *_, keeps in seen)


def test_boards_that_hold_paused_work_leave_a_room_that_a_stove_makes_hot():
    home = Home("room", plant={"start_c": 20}, idle_w=25)
    home.stuck = 5
    home.run(HOUR)
    for by_mk, leaving in ((3500, False), (7000, True)):
        home.probes = lambda air_mc, sink_mc, by_mk=by_mk: (air_mc + by_mk, sink_mc + by_mk)
        home.run(1200)
        assert (home.controller.outputs.boards == 0) == leaving


@pytest.mark.parametrize("detection", [True, False])
def test_an_open_window_stops_the_heat_until_it_is_shut(detection):
    home = Home("room", {"window_detection": detection}, plant=WARM, work=5)
    home.run(4 * HOUR)
    home.plant.set_window(0, True)
    heat_w = home.run(1800, lambda: home.boards_w)
    assert max(heat_w[8:]) == 0 if detection else min(heat_w[8:]) > 400
    home.plant.set_window(0, False)
    assert home.until(lambda: home.boards_w, HOUR) < 600


def test_neither_a_setback_nor_a_spell_off_is_taken_for_a_window():
    home = Home("room", DAYS, work=5)
    home.outdoor_c = -5
    assert min(home.run(DAY + 8 * HOUR, lambda: home.view.target_mc)) == 16_000
    home.set(mode="off")
    home.run(3 * HOUR)
    home.set(mode="heat")
    assert all(home.run(600, lambda: home.boards_w))


def test_the_heat_sinks_lead_outlives_a_power_cut():
    home = Home("room", plant={"heater_air_w_per_k": 20}, work=5)
    home.outdoor_c = 0
    home.run(12 * HOUR)
    offset_mk = home.controller.guard.physics.offset_mk
    home.boot()
    assert home.controller.guard.physics.offset_mk == offset_mk
    assert 20_000 < home.controller.guard.physics.full_lead_mk < 30_000


@pytest.mark.parametrize(("resistance_w", "fills"), [(300, True), (1500, False)])
def test_a_small_resistance_that_falls_short_gives_way_to_filler(resistance_w, fills):
    home = Home("room", resistance_w=resistance_w)
    home.outdoor_c = -5
    home.run(48 * HOUR)
    assert home.temp_c > 18 and (home.kwh["filler"] > 0) == fills

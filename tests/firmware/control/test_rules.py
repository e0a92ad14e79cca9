"""What the regulator enforces under every control."""

import json

import pytest

from hypocaust_firmware.wire import settings
from tests.support import ROOT
from tests.support.home import DAY, HOUR, Home, daily, tap

CONTROLS = ["adaptive", "defab", "qarnot"]
WEEK = [[31, 360, 21_000], [96, 540, 20_000], [127, 1320, 16_000]]
DAILY_HOLD = {"target_mc": 45_000, "hygiene_every_s": DAY}


def target_at(home, hour):
    home.run(hour * HOUR - home.now_s + 60)
    return home.view.target_mc


@pytest.mark.parametrize("control", CONTROLS)
@pytest.mark.parametrize("kind", ["tank", "room"])
def test_off_takes_no_work_and_heats_only_against_frost(kind, control):
    cold = {"start_c": 9} | ({"air_c": -10, "ua_w_per_k": 8} if kind == "tank" else {})
    home = Home(kind, {"mode": "off"}, plant=cold, work=10, control=control)
    home.outdoor_c = -10
    home.set(boost_until_s=home.unix_s + DAY)
    seen = home.run(12 * HOUR, lambda: home.temp_c)
    assert min(seen) > 6 and max(seen[-300:]) < 8
    assert home.kwh["work"] == 0 < home.kwh["filler"] + home.kwh["resistance"]


def test_the_schedule_follows_the_weekday_and_the_time_zone():
    home = Home("room", {"schedule": WEEK, "time_zone": "<+02>-2"}, control="qarnot")
    home.boot(dark_s=4 * DAY)
    friday_and_saturday = [target_at(home, hour) for hour in (3.9, 4, 20, 30.9, 31)]
    assert friday_and_saturday == [16_000, 21_000, 16_000, 16_000, 20_000]


def test_a_target_set_by_hand_holds_until_the_next_entry_even_through_a_reboot():
    home = Home("room", {"schedule": WEEK, "target_mc": 18_000})
    home.run(7 * HOUR)
    home.set(target_mc=18_000)
    assert home.view.target_mc == 18_000
    home.boot()
    assert [target_at(home, hour) for hour in (21.9, 22, 31)] == [18_000, 16_000, 21_000]


def test_boost_outranks_away_and_ends_by_itself():
    home = Home("room", {"schedule": WEEK, "mode": "away"})
    assert target_at(home, 0) == 12_000
    home.set(boost_until_s=home.unix_s + HOUR)
    assert (home.pull["mode"], home.pull["target_mc"]) == ("boost", 21_000)
    assert target_at(home, 1.1) == 12_000 and home.pull["mode"] == "away"


def test_the_button_fills_a_tank_without_a_clock():
    home = Home("tank", plant={"start_c": 59.4}, unix_s=None)
    assert not any(home.run(600, lambda: home.resistance_w))
    home.controller.boost(home.now_ms)
    home.run(HOUR + 120)
    assert 59.8 < home.temp_c < 60.5 and not home.view.boost


@pytest.mark.parametrize("control", CONTROLS)
@pytest.mark.parametrize("mode", ["heat", "away"])
def test_every_period_has_a_whole_hold_without_overheating(control, mode):
    draws = daily((7, 80), (19, 60))
    home = Home("tank", DAILY_HOLD | {"mode": mode}, draws=draws, control=control)
    seen = home.run(2 * DAY, lambda: home.temp_c)
    hot = "".join("x" if each >= 60 else "." for each in seen)
    assert max(map(len, hot.split("x" * 60))) < 1440 and max(seen) < 61
    assert not any(pull["faults"] for pull in home.sent["pull"])


def test_computing_makes_the_hold_where_the_ceiling_is_the_target():
    home = Home("tank", {"hygiene_every_s": DAY}, plant={"start_c": 58}, work=10)
    assert max(home.run(DAY + HOUR, lambda: home.temp_c)) < 60.6
    assert home.pull["hygiene_age_s"] < DAY and home.kwh["resistance"] == 0


def test_a_hold_that_a_draw_breaks_does_not_count():
    home = Home("tank", plant={"start_c": 61}, draws=[tap(50 * 60, 40)])
    home.run(2 * HOUR)
    assert home.pull["hygiene_age_s"] > 1.9 * HOUR


def test_a_power_cut_counts_towards_hygiene_and_the_alarm_lasts_until_the_hold():
    home = Home("tank", {"target_mc": 45_000}, plant={"start_c": 45})
    home.run(HOUR + 120)
    home.boot(dark_s=8 * DAY)
    home.step()
    assert home.pull["faults"] == ("hygiene-overdue",)
    assert home.until(lambda: not home.pull["faults"], 4 * HOUR) > 2.5 * HOUR


def test_without_a_clock_the_age_of_the_hold_still_outlives_reboots():
    home = Home("tank", DAILY_HOLD, plant={"start_c": 45}, unix_s=None)
    for _ in range(3):
        home.run(HOUR + 120)
        home.boot()
    home.step()
    assert home.pull["hygiene_age_s"] >= 3 * HOUR


def test_the_upper_probe_alone_cannot_vouch_for_a_hold():
    home = Home("tank", plant={"start_c": 62})
    home.probes = lambda lower_mc, upper_mc: (None, upper_mc)
    home.run(2 * HOUR)
    assert home.pull["hygiene_age_s"] > 1.9 * HOUR


def test_a_remote_probe_moves_the_room_until_it_has_been_silent_for_a_week():
    home = Home("room", {"remote_probe": True}, work=5)
    for _ in range(40):
        home.hear("probe", temp_mc=round(1000 * home.temp_c) - 1500)
        home.run(1800)
    assert home.temp_c == pytest.approx(21.5, abs=0.25)
    assert home.pull["temp_mc"] == pytest.approx(20_000, abs=250)
    assert not any(home.run(7 * DAY - HOUR, lambda: home.pull["faults"]))
    home.run(13 * HOUR)
    assert home.pull["faults"] == ("remote-probe-lost",) and home.temp_c < 20.4


def test_a_quiet_remote_probe_is_not_lost_in_a_room_that_cannot_change():
    home = Home("room", {"remote_probe": True}, work=5)
    home.run(DAY)
    home.hear("probe", temp_mc=round(1000 * home.temp_c) - 200)
    home.run(120)
    assert not any(home.run(8 * DAY, lambda: home.pull["faults"]))
    assert home.view.offset_mk == 0


@pytest.mark.parametrize("kept", [None, [], [1], [None, 0, 0, 0], [1e999, 0, 0, 0], "abcd"])
def test_a_remote_probe_that_was_never_heard_is_lost_in_an_hour(kept):
    home = Home("room", {"remote_probe": True}, work=5)
    regulator = home.controller.regulator
    regulator.recall(regulator.remember(home.view) | {"remote": kept})
    home.run(HOUR + 120)
    assert home.pull["faults"] == ("remote-probe-lost",) and home.boards_w


@pytest.mark.parametrize(
    ("offset_mk", "restart_s", "days"), [(500, 2 * DAY, 8), (3000, 2 * HOUR, 1)]
)
def test_restarts_do_not_keep_a_dead_remote_probes_offset_alive(offset_mk, restart_s, days):
    home = Home("room", {"remote_probe": True}, work=5)
    home.run(DAY)
    home.hear("probe", temp_mc=round(1000 * home.temp_c) - offset_mk)
    offsets_mk = []
    for _ in range(days * DAY // restart_s):
        home.run(restart_s)
        offsets_mk.append(home.view.offset_mk)
        home.controller.save()
        home.boot()
    assert offsets_mk[1] == pytest.approx(-offset_mk, abs=100) and offsets_mk[-1] == 0


def test_a_remote_probe_is_believed_in_a_room_that_is_freezing():
    home = Home("room", {"remote_probe": True}, plant={"start_c": 1})
    home.hear("probe", temp_mc=-1000)
    home.step()
    assert home.pull["temp_mc"] == -1000


@pytest.mark.parametrize(("consent", "reading_mc"), [(False, 15_000), (True, 68_000), (True, 0)])
def test_a_remote_probe_needs_consent_and_a_plausible_reading(consent, reading_mc):
    home = Home("room", {"remote_probe": consent})
    home.hear("probe", temp_mc=reading_mc)
    home.step()
    assert home.pull["temp_mc"] == 18_000


@pytest.mark.parametrize("control", CONTROLS)
@pytest.mark.parametrize("kind", ["tank", "room"])
def test_a_heater_keeps_to_any_cap_and_uses_most_of_it(kind, control):
    start = {"start_c": 20 if kind == "tank" else 10}
    for cap_w in (0, 120, 300, 450) + ((900, 2400) if kind == "tank" else ()):
        home = Home(kind, plant=start, work=10, control=control)
        home.hear("advice", lease_ms=DAY * 1000, cap_w=cap_w)
        seen = home.run(900, lambda home=home: home.boards_w + home.resistance_w)
        assert max(seen) <= cap_w and seen[-1] >= 0.7 * min(cap_w, 1000)
        assert home.pull["cap_w"] == cap_w < home.pull["wanted_w"] or cap_w > 1000


@pytest.mark.parametrize("control", CONTROLS)
@pytest.mark.parametrize("kind", ["tank", "room"])
def test_the_boards_keep_frost_off_where_the_resistance_is_larger_than_the_cap(kind, control):
    cold = {"start_c": 8} | ({"air_c": -10, "ua_w_per_k": 8} if kind == "tank" else {})
    home = Home(kind, {"mode": "off"}, plant=cold, control=control, resistance_w=1000)
    home.outdoor_c = -8
    home.hear("advice", lease_ms=DAY * 1000, cap_w=400)
    seen = home.run(20 * HOUR, lambda: (home.temp_c, home.boards_w + home.resistance_w))
    assert min(seen)[0] > 6 and max(power_w for _, power_w in seen) <= 400


def test_a_tank_fills_in_for_its_resistance_only_once_that_has_missed_its_turns():
    home = Home("tank", plant={"start_c": 20})
    for cap_w in (900, 2400, 900):
        home.hear("advice", lease_ms=DAY * 1000, cap_w=cap_w)
        home.run(1500)
    assert home.kwh["filler"] == 0 < home.kwh["resistance"]
    home.run(900)
    assert 600 < home.boards_w <= 900
    assert home.pull["needed_w"] == 2000 < home.pull["wanted_w"] - 900


def test_a_share_is_not_let_go_while_boards_that_it_started_may_be_booting():
    home = Home("room", plant={"start_c": 5}, idle_w=10)
    hear = home.hear
    home.hear = lambda leaf, **message: leaf == "load" or hear(leaf, **message)
    home.hear("advice", lease_ms=DAY * 1000, cap_w=500)
    home.run(60)
    home.hear("advice", lease_ms=DAY * 1000, cap_w=0)
    home.run(60)
    assert home.pull["cap_w"] == 50
    home.run(180)
    assert home.pull["cap_w"] == 0


def test_after_a_power_cut_capped_heaters_start_one_by_one_without_their_site():
    delays_s = []
    for number in range(5):
        home = Home("tank", plant={"start_c": 20}, id=f"tank-{number}", tick_ms=5000, dwell_ms=1000)
        home.hear("advice", lease_ms=60_000, cap_w=3000)
        home.step()
        home.controller.save()
        home.boot()
        home.step()
        delays_s.append(home.until(lambda home=home: home.resistance_w, 320))
    assert len(set(delays_s)) == 5 and min(delays_s) >= 25


@pytest.mark.parametrize("kind", ["tank", "room"])
def test_a_learned_record_that_makes_no_sense_costs_no_heat(kind):
    home = Home(kind, plant={"start_c": 15})
    home.run(HOUR + 60)
    kept = home.driver.flash["learned"]
    assert len(json.dumps(kept)) < 1000
    odd = dict.fromkeys(kept["learned"], "?")
    for junk in [{"format": 2}, kept | {"learned": odd}] + [kept | {key: [[]]} for key in kept]:
        home.driver.flash["learned"] = junk
        home.boot()
        home.run(400)
        assert home.resistance_w + home.boards_w > 0


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"hygiene_mc": 66_000}, "from 60000 to 65000"),
        ({"hygiene": False, "target_mc": 50_000}, "needs hygiene"),
        ({"cheap_hours": [[1320, 360]]}, "split them at midnight"),
        ({"schedule": [[127, 0, 66_000]]}, "from 40000 to 65000"),
        ({"comfort": True}, "from 1 to 5"),
    ],
)
def test_a_setting_that_cannot_be_kept_is_refused_with_the_reason(changes, reason):
    with pytest.raises(ValueError, match=reason):
        settings.patched(settings.defaults("tank"), changes, "tank", 65_000)


def test_the_manuals_outside_control_heats_a_tank(tmp_path):
    source = (ROOT / "docs/guides/control.md").read_text().split("```python")[1].split("```")[0]
    (tmp_path / "band.py").write_text(source)
    home = Home("tank", plant={"start_c": 50}, work=10, control=str(tmp_path / "band.py"))
    home.run(3 * HOUR)
    assert 58 < home.temp_c < 60.2 and home.kwh["work"] > home.kwh["resistance"] > 0


@pytest.mark.parametrize("work", [0, 10])
def test_a_hold_is_made_though_the_upper_probe_reads_low(work):
    home = Home("tank", DAILY_HOLD, plant={"start_c": 45}, work=work)
    home.probes = lambda lower_mc, upper_mc: (lower_mc, upper_mc - 750)
    assert max(home.run(DAY + HOUR, lambda: home.temp_c)) < 61.5
    assert home.pull["hygiene_age_s"] < DAY


def test_a_hold_made_before_the_clock_is_set_still_counts_afterwards():
    home = Home("tank", {"target_mc": 45_000}, plant={"start_c": 45})
    home.run(HOUR + 120)
    home.boot(dark_s=8 * DAY)
    home.controller._clock = None
    for warmer_mk, seconds in ((17_000, 600), (16_000, HOUR), (14_000, 600)):
        home.probes = lambda *read_mc, by=warmer_mk: [each + by for each in read_mc]
        home.run(seconds)
    home.controller.set_clock(home.now_ms, home.unix_s)
    home.run(600)
    assert home.pull["hygiene_age_s"] < HOUR and not home.pull["faults"]


def test_a_boost_does_not_chase_a_lower_probe_that_the_element_cannot_reach():
    home = Home("tank", traits={"element_height": 0.3, "start_c": 59}, resistance_w=3000, core_w=1)
    home.set(boost_until_s=home.unix_s + HOUR)
    assert 60 < max(home.run(HOUR, lambda: home.plant.hottest_c()[0])) < 60.8


def test_small_draws_during_a_hold_do_not_ratchet_the_tank_up():
    slow = {"lag_s": 330}
    traits = {"start_c": 58, "element_height": 0.2, "main_probe": slow, "second_probe": slow}
    draws = [tap(at_s, 7) for at_s in range(600, DAY, 1200)]
    home = Home("tank", DAILY_HOLD, draws=draws, traits=traits, volume_l=270, resistance_w=2500)
    hottest_c = max(home.run(DAY, lambda: home.plant.hottest_c()[0]))
    assert 60.5 < hottest_c < 61.5


@pytest.mark.parametrize(("filling", "faults"), [(2, ()), (0, ("heat-without-rise",))])
def test_the_line_is_taken_to_give_full_power_unless_an_agent_says_it_fills(filling, faults):
    home = Home("room", {"target_mc": 25_000}, idle_w=30, boards=1)

    def obey(_):
        home.boards_w = 20
        home.hear("load", board=0, busy=0, power_w=20, filling=filling)

    home._obey = obey
    home.run(2 * HOUR)
    assert home.controller.outputs.heat_enable and home.controller.faults == faults


def test_frost_by_a_probe_that_has_left_the_heat_sink_does_not_heat_for_ever():
    home = Home("room", {"mode": "off"}, plant={"start_c": 8})
    home.outdoor_c, home.probes = 0, lambda air_mc, _: (air_mc, air_mc - 3000)
    seen = home.run(2 * DAY, lambda: home.temp_c)
    assert min(seen) > 6 and max(seen) < 14


@pytest.mark.parametrize(("cap_w", "boards_stay"), [(2100, False), (2200, True)])
def test_idle_boards_go_off_if_the_resistance_leaves_them_too_little_of_a_cap(cap_w, boards_stay):
    home = Home("tank", plant={"start_c": 20}, boards=4, idle_w=45)
    home.hear("advice", lease_ms=DAY * 1000, cap_w=cap_w)
    home.run(900)
    assert home.resistance_w == 2000 and (home.controller.outputs.boards > 0) == boards_stay

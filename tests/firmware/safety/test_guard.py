"""Every boundary of the safety layer. test_checks_matter.py runs this file against mutants, so it
uses no fixtures.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.ports import Outputs, Readings
from hypocaust_firmware.safety.guard import Guard
from hypocaust_firmware.safety.sample import Sample

ON = (True, True, 1, True)
OFF = (False, False, 0, False)
HOUR = 60


class Guarded:
    """A guard under a control that wants everything on, the resistance if told."""

    def __init__(self, kind="tank", latched=(), resistance=False, element=None, **config):
        self.guard = Guard(Config({"id": "x", "kind": kind} | config), latched)
        self.guard.roof_mc = 60_000
        self.physics = self.guard.physics
        if element is not None:
            self.physics.element = element
        self.readings = Readings()
        self.second = "upper_mc" if kind == "tank" else "sink_mc"
        self.now_ms = 0
        self.resistance = resistance
        self.metered_w = None  # the element's true power, where it has a meter
        self.outputs = OFF

    def tick(self, main, second, boards_w=0, most_w=None, step_s=60):
        self.readings.main_mc = main
        setattr(self.readings, self.second, second)
        if self.metered_w is not None:
            self.readings.resistance_w = self.metered_w * self.outputs[1]
        self.now_ms += round(step_s * 1000)
        self.guard.observe(self.now_ms, self.readings, boards_w, most_w or boards_w)
        outputs = Outputs()
        outputs.resistance, outputs.heat_enable, outputs.boards = self.resistance, True, 31
        self.guard.veto(self.now_ms, outputs)
        self.outputs = outputs.contactor, outputs.resistance, outputs.boards, outputs.heat_enable
        return self.outputs

    def minutes(self, minutes, main, second, boards_w=0, most_w=None):
        """Let each pass. Arguments may vary by minute."""
        for minute in range(minutes + 1):
            self.tick(*[x(minute) if callable(x) else x for x in (main, second, boards_w, most_w)])
            yield minute

    def run(self, *arguments, **more):
        """The minutes for which the element was on."""
        return sum(self.outputs[1] for _ in self.minutes(*arguments, **more))

    def first(self, what, *arguments, **more):
        """The minute at which `what()` changes."""
        before = None
        for minute in self.minutes(*arguments, **more):
            if minute and what() != before:
                return minute
            before = what()
        return None

    def first_fault(self, *arguments, **more):
        """The minute at which the faults change, and to what."""
        minute = self.first(lambda: self.guard.faults, *arguments, **more)
        return minute and (minute, *self.guard.faults)

    def first_rest(self, *arguments, **more):
        return self.first(lambda: self.outputs[1], *arguments, **more)

    def first_pause(self, *arguments, **more):
        return self.first(lambda: self.outputs[3], *arguments, **more)


def heating(**config):
    return Guarded(resistance=True, **config)


def room(**config):
    return Guarded("room", **config)


def noisy(mc):
    return lambda minute: mc + minute % 2 * 62


def rising(mc, mk_a_minute):
    return lambda minute: mc + minute * mk_a_minute


def swinging(mc, by_mk=3000):
    return lambda minute: mc + by_mk * abs(minute % 120 - 60) // 60


def then(minute, before, after):
    return lambda now: before if now < minute else after(now - minute) if callable(after) else after


# Stops and latches.


def test_nothing_is_on_before_the_first_reading():
    tank = heating()
    assert tank.guard.stopped
    assert tank.guard.faults == ("no-reading",)
    assert tank.tick(None, None) == OFF
    assert tank.tick(50_000, 50_000, step_s=1) == ON
    assert (tank.guard.faults, tank.guard.temp_mc) == ((), 50_000)
    tank.tick(50_062, 50_000, step_s=1)
    assert tank.guard.temp_mc == 50_062


def test_losing_every_reading_stops_at_once_and_heals():
    tank = heating()
    tank.tick(50_000, 50_000)
    assert tank.tick(None, None, step_s=1) == OFF
    assert tank.guard.faults == ("no-reading",)
    assert tank.tick(50_000, 50_000, step_s=179) == (False, False, 1, True)
    assert tank.tick(50_000, 50_000, step_s=1) == ON


def test_the_contactor_has_its_own_dwell():
    tank = Guarded()
    tank.tick(50_000, 50_000)
    tank.tick(None, None)
    tank.resistance = True
    assert tank.tick(50_000, 50_000) == (False, False, 1, True)


def test_each_probe_trips_at_its_own_limit_and_latches_if_there_was_heat():
    for kind, hot, fault in [
        ("tank", (80_000, 50_000), "over-temperature"),
        ("tank", (50_000, 80_000), "over-temperature"),
        ("room", (35_000, 45_000), "over-temperature"),
        ("room", (20_000, 85_000), "sink-over-temperature"),
    ]:
        heater = heating(kind=kind, boards=1)
        heater.tick(20_000, 20_000, 100)
        heater.tick(*[mc - 1 for mc in hot], 100, step_s=1)
        assert not heater.guard.stopped
        assert heater.tick(*hot, 100, step_s=1) == OFF
        assert heater.tick(20_000, 20_000) == OFF
        assert heater.guard.faults == heater.guard.latched == (fault,)


def test_a_room_heater_that_drew_no_power_stops_only_while_it_is_too_hot():
    for hot, cool, fault in [
        (lambda mc: (mc, 60_000), 33_000, "over-temperature"),
        (lambda mc: (mc, None), 33_000, "over-temperature"),
        (lambda mc: (20_000, mc), 83_000, "sink-over-temperature"),
    ]:
        heater = room(boards=1)
        heater.run(3, *hot(cool), then(1, 100, 50))
        assert not heater.guard.stopped
        assert heater.tick(*hot(cool + 2000)) == heater.tick(*hot(cool), 100) == OFF
        assert (heater.guard.faults[0], heater.guard.latched) == (fault, ())
        heater.tick(*hot(cool - 1))
        assert not heater.guard.stopped


def test_hot_air_latches_unless_the_heat_sink_clears_the_heater():
    for sink_mc, latches in ((44_999, False), (20_000, False), (45_000, True), (None, True)):
        heater = room()
        assert heater.tick(35_000, sink_mc, 500) == OFF
        assert bool(heater.guard.latched) == latches
    heater = room(resistance=True, resistance_w=500)
    heater.run(3, 20_000, 50_000)
    heater.tick(35_000, 50_000)
    assert heater.guard.latched == ("over-temperature",)


def test_another_stop_does_not_lower_the_trip():
    heater = room()
    heater.tick(None, None)
    assert heater.tick(34_000, 34_000)[2] == 31


def test_a_tank_is_to_blame_for_its_trip_unless_a_meter_or_an_open_contactor_clears_it():
    for metered_w, water_mc, latches in (
        (None, 50_000, True),
        (0, 50_000, False),
        (None, 70_000, False),
    ):
        tank = Guarded()
        tank.metered_w = metered_w
        tank.run(65, water_mc, water_mc)
        assert tank.tick(80_000, 80_000) == OFF
        assert bool(tank.guard.latched) == latches
    tank = Guarded()
    tank.readings.sink_mc = 80_000
    tank.tick(80_000, 50_000)  # as it was found at boot
    assert tank.guard.latched == ("over-temperature",)


def test_a_tank_is_to_blame_for_heat_that_a_slow_probe_shows_late():
    tank = Guarded()
    tank.metered_w = 0
    tank.run(90, 50_000, 50_000, then(60, 1000, 0))
    tank.tick(80_000, 80_000)
    assert tank.guard.latched == ("over-temperature",)


def test_heat_that_a_meter_has_seen_is_to_blame():
    tank = Guarded()
    tank.readings.resistance_w = 100
    tank.run(65, 50_000, 50_000)
    tank.tick(80_000, 80_000)
    assert tank.guard.latched == ("over-temperature",)


def test_a_room_heater_is_not_to_blame_for_its_closed_contactor():
    heater = room(resistance_w=500)
    heater.run(5, 20_000, None)
    heater.tick(35_000, None)
    assert (heater.guard.stopped, heater.guard.latched) == (True, ())


def test_a_stored_latch_holds_until_the_button_and_the_cause_are_gone():
    tank = heating(latched=("over-temperature",))
    assert tank.tick(81_000, 81_000) == OFF
    assert tank.guard.faults == ("over-temperature",)
    tank.guard.reset()
    assert tank.guard.latched == ("over-temperature",)
    assert tank.tick(50_000, 50_000) == OFF
    tank.guard.reset()
    assert tank.tick(50_000, 50_000) == ON


def test_the_button_ends_every_doubt():
    tank = heating()
    tank.run(7 * HOUR, 20_000, 45_000)
    assert {"frozen-probe", "heat-without-rise"} <= set(tank.guard.faults)
    tank.guard.reset()
    assert tank.run(30, 20_000, 45_000) > 25
    assert tank.guard.faults == ()


def test_a_reading_out_of_range_is_no_reading():
    for mc in (-127_000, -40_001, 125_001):
        tank = heating()
        tank.tick(50_000, 50_000)
        assert tank.tick(mc, mc) == OFF
        assert tank.guard.faults == ("no-reading", "implausible-reading")
    assert heating().tick(-40_000, 0) == ON
    tank = Guarded()
    tank.tick(125_000, 0)
    assert tank.guard.faults == ("over-temperature",)


def test_the_relay_keeps_its_dwell_both_ways():
    tank = heating()
    assert tank.tick(50_000, 50_000)[1]
    tank.resistance = False
    assert tank.tick(50_000, 50_000, step_s=179.999)[1]
    assert not tank.tick(50_000, 50_000, step_s=0.001)[1]
    tank.resistance = True
    assert not tank.tick(60_000, 60_000, step_s=179.999)[1]
    assert tank.tick(60_000, 60_000, step_s=0.001)[1]


def test_no_dwell_keeps_the_element_on_at_the_roof():
    for water_mc, held in ((59_999, True), (60_000, False)):
        tank = heating()
        tank.run(1, water_mc, water_mc)
        tank.resistance = False
        assert tank.tick(water_mc, water_mc, step_s=1)[1] == held
        tank.resistance = True
        assert tank.tick(water_mc, water_mc, step_s=1)[1] == held


def test_an_interruption_starts_a_dwell():
    tank = heating()
    tank.tick(50_000, 50_000)
    tank.guard.interrupted(tank.now_ms + 100_000)
    assert not tank.tick(50_000, 50_000, step_s=279)[1]
    assert tank.tick(50_000, 50_000, step_s=1)[1]


def test_a_tank_on_one_probe_runs_with_a_wider_margin():
    for alone in (lambda mc: (mc, None), lambda mc: (None, mc)):
        tank = Guarded()
        tank.guard.roof_mc = 70_000
        tank.tick(50_000, 50_000)
        boards = [tank.tick(*alone(mc))[2] for mc in (64_999, 65_000, 63_000, 62_999)]
        assert boards == [1, 0, 0, 1]
        assert (tank.guard.faults, tank.guard.temp_mc) == (("probe-lost",), 62_999)


def test_a_room_misses_a_sink_probe_only_if_it_has_one():
    heater = room()
    assert heater.tick(25_000, None)[2] == 31
    heater.tick(25_000, 40_000)
    assert heater.tick(25_000, None)[2] == 7
    assert heater.guard.faults == ("probe-lost",)
    assert room(probes={"main": {}, "sink": {}}).tick(20_000, None)[2] == 7
    assert Guarded(probes={"main": {}}).tick(64_000, None)[2] == 1


# A tank's limit, and its relay.


def test_the_element_stops_short_of_the_limit_by_what_a_slow_probe_may_not_show():
    water = rising(50_000, 300)
    tank = heating()
    assert tank.first_rest(60, water, water) == 38
    assert heating().first_rest(60, rising(45_000, 300), water) == 38
    assert heating().first_rest(60, water, rising(45_000, 300)) == 38


def test_a_hot_probe_that_does_not_rise_lets_the_element_heat_the_water_under_it():
    assert heating(volume_l=60).first_rest(60, rising(20_000, 600), 60_000) is None


def test_the_boards_pause_and_then_lose_their_power_over_the_limit():
    water = rising(55_000, 200)
    assert Guarded(volume_l=80).first_pause(60, water, water, 1000) == 36
    tank = Guarded(resistance_w=0)
    assert [tank.tick(mc, mc)[2] for mc in (65_000, 65_001, 63_001, 63_000)] == [1, 0, 0, 1]
    assert tank.guard.faults == ()


def test_the_contactor_opens_before_a_welded_relay_can_overheat_a_small_tank():
    tank = Guarded(volume_l=15)
    tank.run(5, 50_000, 50_000)
    assert [tank.tick(mc, mc)[0] for mc in (51_000, 53_000)] == [True, False]
    assert tank.first(lambda: tank.outputs[0], 10, 53_000, 53_000) == 2
    tank = heating(element=1)
    tank.run(5, 50_000, 50_000)
    assert tank.tick(53_000, 53_000) == ON


def test_a_rise_at_the_roof_without_heat_latches():
    water = rising(60_000, 143)
    for probes in ((water, water), (water, None), (None, water), (20_000, water)):
        tank = Guarded()
        assert tank.first(lambda tank=tank: tank.guard.latched, 100, *probes) == 30
        assert tank.guard.latched == ("rise-without-heat",)
        assert tank.tick(60_000, 60_000) == OFF


def test_a_rise_under_the_roof_or_one_that_heat_may_explain_is_no_fault():
    assert Guarded().first_fault(100, rising(40_000, 143), rising(40_000, 143)) is None
    water = rising(60_000, 100)
    assert Guarded().first_fault(40, water, water, most_w=1000) is None
    tank = heating()
    tank.run(40, rising(52_000, 143), rising(52_000, 143))
    tank.resistance = False
    assert tank.first_fault(40, rising(57_800, 143), rising(57_800, 143)) is None


def test_old_heat_explains_nothing():
    tank = Guarded()
    tank.run(3 * HOUR, noisy(60_000), noisy(60_000), most_w=then(30, 2000, 0))
    assert tank.first_fault(60, rising(60_000, 143), rising(60_000, 143))[0] < 30


def test_a_leap_or_a_rise_over_a_long_pause_is_not_the_elements():
    tank = Guarded()
    assert tank.first_fault(20, then(5, 59_500, 64_000), 59_500) is None
    tank = Guarded(volume_l=15)
    tank.run(5, 59_500, 59_500)
    assert tank.tick(64_000, 64_000, step_s=9 * 3600)[0] and tank.tick(64_000, 64_000)[0]
    tank.tick(59_500, 59_500, step_s=9 * 3600)
    tank.run(2, 59_500, 59_500)
    tank.tick(64_000, 59_500, step_s=9 * 3600)
    assert tank.tick(64_000, 59_500)[0]
    tank.tick(59_500, 64_000, step_s=9 * 3600)
    assert tank.tick(59_500, 64_000)[0]
    assert tank.first_fault(20, 64_000, 64_000) is None
    assert tank.guard.faults == ()


def test_a_meter_decides_whether_a_relay_has_welded():
    tank = Guarded()
    tank.metered_w = 0
    assert tank.first_fault(30, rising(60_000, 143), rising(60_000, 143)) is None
    for kind, stray_w, found in (("tank", 2000, (3, "rise-without-heat")), ("tank", 200, None)):
        heater = Guarded(kind)
        heater.readings.resistance_w = stray_w
        assert heater.first_fault(30, 50_000, 50_000) == found
    tank = heating()
    tank.metered_w = 2420
    assert tank.first_fault(60, rising(30_000, 170), rising(30_000, 170)) is None


# Heat that seems to go nowhere.


def test_unanswered_heat_rests_the_element_tries_twice_more_and_raises_an_alarm():
    tank = heating()
    cold = noisy(23_000)
    assert [tank.first_rest(200, cold, cold) for _ in range(3)] == [45, 9, 6]
    assert tank.first_fault(200, cold, cold) == (18, "heat-without-rise")
    assert tank.outputs == (True, False, 1, True)
    assert tank.physics.no_heat and not tank.physics.off_peak
    assert [tank.first_rest(200, cold, cold) for _ in range(3)] == [20, 7, None]


def test_a_retry_waits_for_the_probe_to_settle():
    tank = heating()
    tank.first_rest(200, 23_000, 30_000)
    assert tank.first_rest(200, 23_000, rising(29_800, -20)) == 29


def test_an_element_that_warms_its_water_slowly_may_go_unanswered_for_longer():
    def allowed(*rises):
        tank = heating(element=-1)
        for minutes, upper in rises:
            tank.run(minutes, 10_000, upper)
        tank.resistance = False
        tank.run(5, 10_000, tank.readings.upper_mc)
        tank.run(30, 10_000, rising(60_600, -20))
        tank.run(60, 10_000, falling_out)
        tank.resistance = True
        return tank.first_rest(300, 10_000, 20_000)

    slow, fast = rising(35_000, 180), rising(35_000, 330)
    assert allowed() == allowed((36, slow)) == allowed((60, fast)) == 45
    assert allowed((60, slow)) == 82
    assert allowed((90, lambda minute: 35_000 + minute // 20 * 1000)) == 45
    assert allowed((90, lambda minute: 35_000 + 100 * minute - minute // 15 * 1000)) == 45
    assert allowed((60, rising(35_000, 100))) == 104
    assert allowed((60, 35_000), (25, slow)) == allowed((60, rising(45_000, -20))) == allowed()


def test_retries_spend_no_more_than_any_tank_loses():
    tank = heating()
    tank.run(3 * HOUR, 23_000, 23_000)
    assert 0 < tank.run(20 * HOUR, 23_000, 23_000) <= 20 * HOUR * 20 // 2000 + 4


def test_an_answer_ends_the_alarm():
    tank = heating()
    tank.run(3 * HOUR, 23_000, 23_000)
    assert tank.first_fault(200, rising(23_000, 143), rising(23_000, 143)) == (22,)
    assert tank.outputs == ON
    assert tank.first_rest(200, 30_000, 30_000) > 40
    assert tank.first_rest(200, 30_000, 30_000) < 15


def test_cooler_water_can_take_more_unseen():
    def allowed(mc):
        tank = heating()
        tank.resistance = False
        tank.run(20, 20_000, rising(mc + 400, -20))
        tank.resistance = True
        return tank.first_rest(300, 20_000, mc)

    assert [allowed(mc) for mc in (63_000, 52_000, 40_000)] == [36, 69, 104]


def test_a_warm_probe_that_cools_has_answered_for_the_heat_and_a_cool_one_has_not():
    assert heating().first_rest(100, 20_000, rising(45_000, -20)) is None
    assert heating().first_rest(100, 20_000, rising(34_000, -20)) == 45


def falling_out(minute):
    return 20_000 + int(40_000 * 0.82**minute)


def test_a_plunge_answers_for_the_heat_before_it_but_not_during_it():
    tank = heating(volume_l=30, element=-1)
    tank.resistance = False
    tank.run(5, 20_000, 60_000)
    tank.tick(20_000, falling_out(1))
    tank.resistance = True
    assert tank.run(35, 20_000, lambda minute: falling_out(minute + 2)) == 7


def test_a_cool_probe_answers_only_by_a_fresh_plunge_of_two_kelvin():
    def given(upper):
        tank = heating(element=-1)
        tank.run(3 * HOUR, 10_000, 30_000)
        return tank.run(HOUR, 10_000, upper)

    assert given(lambda minute: 30_000 - 800 * min(minute, 5)) > 40
    assert given(lambda minute: 30_000 - 800 * min(minute, 2)) < 10
    assert given(lambda minute: 30_000 - 120 * minute) < 10


def test_a_plunge_that_lasts_over_an_hour_is_a_running_tap():
    tank = heating(element=-1)
    assert tank.first_rest(60, 5000, rising(60_000, -400)) < 55
    assert tank.first_rest(60, 5000, rising(40_000, -400)) < 25


def test_a_plunge_ends_when_the_probe_settles_and_not_as_soon_as_it_slows():
    def given(mk_a_minute):
        tank = Guarded(element=-1)
        tank.run(5, 5000, then(2, 60_000, rising(58_000, -2000)))
        tank.resistance = True
        return tank.first_rest(58, 5000, rising(52_000 - mk_a_minute, -mk_a_minute))

    assert given(20) is None
    assert given(100) < 55
    tank = heating(element=-1)
    tank.run(58, 5000, lambda minute: 56_000 - 100 * minute + 4000 * (minute < 3))
    assert tank.run(30, 5000, rising(50_100, -100)) > 22  # an hour is the longest


def test_a_small_step_is_no_plunge():
    tank = Guarded(element=-1)
    tank.run(5, 5000, rising(59_500, 100))
    tank.resistance = True
    assert tank.first_rest(58, 5000, rising(59_800, -100)) is None


def test_heat_from_the_boards_is_not_gauged_as_the_elements():
    tank = Guarded(element=-1)
    tank.run(25, rising(35_000, 180), rising(35_000, 180), 1000)
    tank.resistance = True
    tank.run(40, 10_000, rising(39_700, 180))
    assert tank.physics._debt._gauged == 1


def test_a_draw_that_chills_the_lower_probe_is_a_credit_to_a_high_element():
    def allowed(lower, upper=30_000, element=-1):
        tank = Guarded(element=element)
        tank.run(20, lower, upper)
        tank.resistance = True
        return tank.first_rest(300, lower(20), upper(20) if callable(upper) else upper)

    draw = then(10, 20_000, 10_000)
    assert allowed(draw) == 73
    assert allowed(then(10, 20_000, 18_000)) == 62
    assert allowed(rising(20_000, -100)) == allowed(draw, element=0) == 45
    assert allowed(draw, then(15, 30_000, 31_000)) == 45
    assert allowed(then(10, 50_000, 10_000)) == 45  # the water under it was hot
    assert allowed(then(10, 50_000, 10_000), then(9, 34_000, rising(33_000, -50))) > 60
    assert allowed(draw, None) == 45
    assert allowed(lambda _: None, then(10, 20_000, 18_500)) == 45
    tank = heating(element=-1)
    tank.run(5, 28_000, 30_000)
    assert tank.first_rest(200, rising(28_000, -200), 30_000) < 75  # once for each draw
    for lower, upper, given in ((10_000, None, False), (0, 30_000, True)):
        tank = heating(element=-1)
        tank.run(3 * HOUR, 5000, 30_000)
        tank.run(3, 20_000, upper)
        assert (tank.run(60, lower, upper) > 15) == given


def test_a_probe_that_falls_out_while_rising_leaves_less_to_allow():
    def allowed(before):
        tank = heating(element=-1)
        tank.run(10, 10_000, before)
        return tank.first_rest(200, 10_000, lambda minute: falling_out(minute + 1))

    assert allowed(rising(55_000, 500)) < allowed(rising(60_200, -20)) - 5


def test_a_plunge_is_not_taken_for_one_before_the_probe_has_moved():
    tank = heating(element=-1)
    tank.run(3 * HOUR, 10_000, rising(50_000, 2))
    assert not tank.tick(10_000, 50_360)[1]
    for step in range(1, 40):
        tank.tick(10_000, 50_360 - 200 * step, step_s=5)
    assert tank.tick(10_000, 42_000)[1]


def test_a_rise_pays_most_on_the_heels_of_the_heat():
    tank = heating()
    assert tank.first_rest(200, 20_000, rising(20_000, 20)) is None
    tank = heating()
    tank.run(3 * HOUR, 20_000, 20_000)
    tank.resistance = False
    tank.run(30, 20_000, then(25, 20_000, 21_000))
    tank.resistance = True
    assert tank.run(60, 20_000, 21_000) < 15


def test_a_draw_at_the_lower_probe_pays_for_a_retry():
    tank = heating()
    tank.run(3 * HOUR, 30_000, 30_000)
    assert tank.run(60, 10_000, 30_000) > 30


def test_the_lower_probe_answers_only_for_an_element_that_it_sees():
    lower = rising(20_000, 100)
    for upper in (35_000, None):
        assert heating(element=1).first_rest(100, lower, upper, 1000) is None
        assert heating(element=0).first_rest(100, lower, upper, 1000) < 60
        assert heating(element=-1).first_rest(100, lower, upper, 1000) < 60
    assert heating(probes={"main": {}}).first_rest(100, lower, None, 1000) is None
    assert heating(element=1).first_rest(100, rising(50_000, -20), None) is None
    assert heating().first_rest(100, None, rising(40_000, 100)) is None


def test_a_lower_probe_that_outruns_conduction_shows_where_the_element_is():
    def learned(tank, mk_a_minute, boards_w=0):
        tank.run(45, rising(20_000, mk_a_minute), 45_000, boards_w)
        return tank.physics.element

    assert learned(heating(), 250) == 1
    assert learned(heating(), 250, boards_w=100) == 1
    assert learned(heating(), 110) == 0
    assert learned(heating(), 250, boards_w=then(20, 1000, 0)) == 0
    assert learned(Guarded(), 250) == 0
    assert heating().first_rest(100, rising(20_000, 125), 35_000) is None


def test_a_meter_that_reads_zero_is_believed():
    tank = heating()
    tank.metered_w = 0
    assert tank.first_fault(60, 30_000, 30_000) == (10, "heat-without-rise")
    assert tank.run(3 * HOUR, 30_000, 30_000) == 3 * HOUR + 1
    tank.metered_w = 2000
    assert tank.tick(30_000, 30_000) == ON
    assert tank.guard.faults == ()
    tank = Guarded()
    tank.metered_w = 0
    assert tank.first_fault(60, 30_000, 30_000) is None


def test_the_boards_heat_does_not_pass_for_a_dead_elements():
    water = rising(10_000, 70)
    tank = heating(element=1)
    assert tank.first_fault(300, water, water, 1000) == (253, "heat-without-rise")
    tank.resistance = False
    assert tank.first_fault(50, rising(28_000, 200), rising(28_000, 200), 500) is None
    assert tank.first_fault(30, rising(38_000, 200), rising(38_000, 200))[1:] == ()


def test_a_lone_lower_probe_answers_for_its_element_as_two_would():
    water = rising(10_000, 143)
    assert heating(element=1).first_fault(300, water, None, 700) is None
    assert heating().first_fault(300, None, water, 1200) is None
    tank = Guarded(element=1)
    tank.run(60, swinging(55_000), swinging(55_000))
    tank.resistance = True
    assert tank.run(60, rising(55_000, -20), None) > 55


def test_the_cold_water_that_large_draws_leave_is_no_dead_element():
    assert heating(element=-1).first_fault(160, 10_000, rising(64_000, -150)) is None


def test_hot_water_excuses_an_element_that_gives_no_heat():
    for metered_w in (None, 0):
        tank = heating()
        tank.metered_w = metered_w
        tank.run(3 * HOUR, noisy(55_000), noisy(55_000))
        assert (tank.physics.no_heat, tank.guard.faults) == (True, ())
        assert tank.first_fault(8, 49_000, then(5, 55_000, 49_000)) is None
        assert not tank.physics.no_heat


def off_peak():
    tank = heating()
    tank.guard.supplied = False
    assert tank.first_fault(3 * HOUR, 30_000, 30_000) is None
    assert tank.physics.off_peak
    return tank


def test_an_element_without_heat_outside_cheap_hours_keeps_its_allowance_for_them():
    tank = off_peak()
    assert tank.run(3 * HOUR, 30_000, then(10, 30_000, 20_000)) < 25
    tank.guard.supplied = True
    assert tank.run(30, 20_000, 20_000) == 31
    assert tank.first_rest(2 * HOUR, 20_000, 20_000)
    assert tank.run(2 * HOUR, 20_000, 20_000) > 10
    assert tank.first_fault(2 * HOUR, rising(20_000, 143), rising(20_000, 143))[1:] == ()
    tank.run(60, rising(30_000, 143), rising(30_000, 143))
    tank.guard.supplied = False
    tank.run(15, rising(38_700, 143), rising(38_700, 143))
    assert tank.physics.off_peak
    tank.run(10, rising(41_000, 143), rising(41_000, 143))
    assert not tank.physics.off_peak


def test_an_off_peak_element_may_stay_on_while_a_warm_probe_vouches_for_it():
    tank = off_peak()
    tank.run(10, 30_000, then(1, 30_000, 56_000), 1000)
    assert tank.run(4 * HOUR, 30_000, rising(56_000, -10)) > 230
    assert tank.physics.no_heat
    assert tank.first(lambda: tank.physics.no_heat, 10, 30_000, then(3, 53_600, 49_000)) is None
    tank.run(2, 30_000, rising(49_000, -600))
    assert tank.run(16, 30_000, rising(47_200, -500)) < 15


def test_an_element_that_works_is_judged_across_the_thermostats_range():
    tank = heating()
    water = lambda minute: 49_000 + 2000 * (minute // 10 % 2)  # noqa: E731
    assert tank.first(lambda: tank.physics.no_heat, 8 * HOUR, 10_000, water, 1000)


def test_an_off_peak_tanks_own_thermostat_is_excused_at_night():
    tank = off_peak()
    tank.guard.supplied = True
    tank.run(4 * HOUR, noisy(55_000), noisy(55_000), 10)
    assert (tank.physics.no_heat, tank.guard.faults) == (True, ())


def test_outside_cheap_hours_an_element_is_spared_until_it_has_been_seen_to_work_then():
    tank = heating()
    tank.guard.supplied = False
    assert tank.first_rest(HOUR, 30_000, 30_000) < 20
    assert tank.run(2 * HOUR, 30_000, 30_000) < 5
    tank.guard.supplied = True
    assert tank.first_rest(HOUR, 30_000, 30_000) < 40  # its retries are still in hand
    tank = heating()
    tank.guard.supplied = False
    tank.run(30, rising(25_000, 143), rising(25_000, 143))
    assert tank.first_rest(HOUR, 29_300, 29_300) > 35


def test_an_open_thermostat_outside_cheap_hours_is_not_off_peak():
    tank = heating()
    tank.guard.supplied = False
    tank.run(3 * HOUR, noisy(55_000), noisy(55_000))
    assert tank.physics.no_heat and not tank.physics.off_peak
    assert tank.first(lambda: tank.physics.no_heat, 20, *[then(5, 55_000, 49_000)] * 2) == 5


def test_unanswered_boards_pause_raise_an_alarm_and_lose_their_power():
    tank = Guarded()
    cold = noisy(23_000)
    assert tank.first_pause(300, cold, cold, 1000) == 143
    assert tank.first_fault(300, cold, cold) == (18, "heat-without-rise")
    assert tank.first(lambda: tank.outputs[2], 300, cold, cold) == 20
    assert tank.first_pause(100, rising(23_000, 20), cold) == 33


def test_each_source_counts_the_others_unanswered_heat():
    tank = heating()
    tank.run(3 * HOUR, 23_000, 23_000)
    assert tank.first_pause(300, 23_000, 23_000, 1000) < 90
    tank = Guarded()
    tank.run(130, 23_000, 23_000, 1000)
    tank.resistance = True
    assert tank.first_rest(300, 23_000, 23_000) < 35


def test_boards_that_hold_warm_water_still_are_given_time():
    tank = Guarded()
    tank.first_pause(300, noisy(60_000), noisy(60_000), 1000)
    assert tank.first_fault(3 * HOUR, noisy(60_000), noisy(60_000)) is None
    assert tank.first_pause(100, rising(60_000, -10), rising(60_000, -10)) == 7


def test_a_used_up_allowance_outlives_a_power_cut_but_not_the_button():
    for boards_w, resistance, owing in ((0, True, 1), (1000, False, 2), (1000, True, 3)):
        tank = Guarded(resistance=resistance, element=-1)
        tank.run(5 * HOUR, 23_000, 23_000, lambda _, t=tank, w=boards_w: w * t.outputs[3])
        assert tank.physics.owing == owing
        tank = Guarded(resistance=resistance, element=-1)
        tank.physics.owing = owing
        assert tank.run(30, 23_000, 23_000) < 3
        assert (tank.outputs[3], tank.physics.owing) == (not boards_w, owing)
        tank.guard.reset()
        assert (tank.physics.element, tank.physics.owing) == (0, 0)


def test_heat_from_before_a_power_cut_is_no_welded_relay():
    def water(minute):
        return 65_000 - int(6000 * 0.905**minute)

    assert Guarded(volume_l=60).first_fault(60, water, water) is None


# A tank's probes.


def test_a_warm_probe_that_never_changes_is_dropped_until_it_does():
    tank = Guarded()
    assert tank.first_fault(400, 45_000, swinging(50_000)) == (151, "frozen-probe", "probe-lost")
    tank.tick(45_062, 50_000)
    assert tank.guard.faults == ()
    assert Guarded().first_fault(400, swinging(45_000), 55_000)[:2] == (151, "frozen-probe")
    assert Guarded().first_fault(400, 45_000, 50_000) == (361, "no-reading", "frozen-probe")


def test_a_probe_that_only_flickers_is_dropped_until_it_moves():
    tank = Guarded()
    assert tank.first_fault(13 * HOUR, noisy(45_000), noisy(50_000))[0] == 721
    tank.run(5, 45_200, 50_000)
    assert tank.guard.stopped
    tank.run(5, 45_400, 50_000)
    assert tank.guard.temp_mc == 45_400
    assert Guarded().first_fault(13 * HOUR, noisy(45_000), noisy(50_000), 10) is None
    assert Guarded().first_fault(13 * HOUR, noisy(45_000), swinging(50_000), 10)[0] == 721


def test_a_cold_probe_is_frozen_only_after_a_day_in_which_the_other_moved():
    assert Guarded().first_fault(25 * HOUR, 15_000, swinging(50_000))[:2] == (1441, "frozen-probe")
    assert Guarded().first_fault(25 * HOUR, 15_000, 15_000) is None


def test_what_a_probe_missed_is_counted_afresh_after_it_moves():
    tank = Guarded()
    tank.run(4 * HOUR, rising(40_000, 10), swinging(50_000))
    assert tank.first_fault(5 * HOUR, 45_000, noisy(53_000)) is None


def test_a_probe_shows_life_only_by_moving_beyond_noise():
    tank = Guarded()
    tank.run(30, noisy(61_000), rising(61_000, -10))
    assert tank.guard.main.lifeless_ms > 10**12
    assert tank.guard.upper.lifeless_ms <= 60_000
    tank.run(13 * HOUR, None, noisy(60_700), 10)
    assert (tank.guard.main.lifeless_ms, tank.guard.upper.lifeless_ms > 10**12) == (0, True)


def test_swapped_probes_raise_an_alarm_while_it_lasts():
    tank = Guarded()
    assert tank.first_fault(60, noisy(60_000), noisy(45_000)) == (30, "probes-disagree")
    assert tank.tick(60_000, 45_000)[2] == 1
    assert tank.first_fault(20, then(3, 60_000, 50_000), 45_000) == (3,)
    assert Guarded().first_fault(60, 60_000, 48_001) is None
    assert Guarded().first_fault(60, None, -20_000) is None


def test_of_two_probes_that_disagree_the_still_one_is_dropped():
    for lower, upper in ((60_000, noisy(40_000)), (noisy(60_000), 30_000)):
        tank = Guarded()
        tank.run(50, lower, upper)
        assert tank.guard.faults == ("probes-disagree",)
        tank.run(20, lower, upper)
        assert (tank.guard.main.trusted_mc is None) == (lower == 60_000)
        assert (tank.guard.upper.trusted_mc is None) == (upper == 30_000)


def test_heat_that_passes_the_lower_probe_unseen_shows_a_high_element_or_a_displaced_probe():
    upper = rising(40_000, 200)

    def verdict(tank, lower, boards_w=0, upper=upper):
        tank.run(20, lower, upper, boards_w)
        return tank.physics.element, tank.guard.main.fault

    assert verdict(heating(), 20_000) == (-1, None)
    assert verdict(heating(element=1), 20_000) == (1, "probe-displaced")
    assert verdict(Guarded(), 20_000, 1000) == (0, "probe-displaced")
    assert verdict(heating(element=1), rising(20_000, 50)) == (-1, None)
    assert verdict(heating(), rising(15_000, 150)) == (0, None)
    assert verdict(Guarded(), rising(20_000, 50), 1000) == (0, None)
    assert verdict(Guarded(), 20_000) == (0, None)  # conduction from the top
    assert verdict(heating(), 33_000) == (0, None)
    assert verdict(heating(), rising(20_000, -200)) == (0, None)  # a draw, and a slow upper probe
    assert verdict(heating(), None) == (0, None)
    assert verdict(heating(), 20_000, upper=then(8, 40_000, then(2, 41_000, None))) == (0, None)
    assert verdict(heating(), 20_000, upper=then(3, 55_000, upper)) == (-1, None)


def test_a_displaced_probe_is_believed_again_once_it_has_moved_far():
    tank = Guarded()
    tank.run(20, 20_000, rising(40_000, 200), 1000)
    tank.run(7 * HOUR, 31_000, swinging(45_000))
    assert tank.guard.main.fault == "probe-displaced"
    tank.tick(33_000, 45_000)
    assert tank.guard.faults == ()


# Rooms.


def test_a_room_that_has_settled_is_no_fault_and_rests_once_a_day_to_prove_it():
    heater = room()
    assert heater.first_pause(25 * HOUR, 18_000, 58_000, 500) == 1445
    assert heater.first_pause(30, then(10, 18_000, 17_938), rising(58_000, -500)) == 14
    assert heater.guard.faults == ()
    assert room().first_pause(26 * HOUR, 18_000, 18_000) is None


def test_an_air_probe_that_ignores_that_rest_is_frozen():
    heater = room()
    heater.first_pause(25 * HOUR, 18_000, None, 100)
    assert heater.first_fault(2 * HOUR, 18_000, None) == (59, "no-reading", "frozen-probe")
    heater = room()
    heater.run(26 * HOUR, 18_000, noisy(26_000), 100)
    assert (heater.guard.faults, heater.outputs[3]) == (("frozen-probe", "probe-lost"), True)
    assert room().first_fault(26 * HOUR, 18_000, 18_000) is None


def test_a_heat_sink_that_has_settled_at_a_new_power_is_not_frozen():
    sink = then(HOUR, 18_000, lambda minute: 18_000 + 200 * min(minute, 180))
    assert room().first_fault(8 * HOUR, swinging(18_000), sink, then(HOUR, 0, 500)) is None


def test_a_probe_that_ignores_a_change_of_power_is_frozen():
    found = room().first_fault(400, noisy(18_000), 30_000, then(60, 0, 250))
    assert found == (90, "frozen-probe", "probe-lost")
    assert room().first_fault(400, noisy(18_000), 25_000, then(60, 0, 140)) is None
    sink = then(60, 18_000, noisy(38_000))
    assert room().first_fault(400, 18_000, sink, then(60, 0, 250))[:2] == (185, "frozen-probe")
    assert room().first_fault(400, 18_000, noisy(25_000), then(60, 0, 140)) is None


def test_the_heat_sink_stands_in_for_the_air_by_the_lead_that_it_has_shown():
    heater = room()
    heater.run(20 * HOUR, swinging(18_000), swinging(48_000), 500)
    heater.run(10, None, 48_000, 500)
    assert abs(heater.guard.temp_mc - 18_000) < 3000
    assert (heater.outputs[2:], heater.guard.faults) == ((31, True), ("probe-lost",))
    assert heater.tick(None, None) == OFF
    heater.run(10, None, None)
    assert heater.tick(None, 48_000, step_s=1) == OFF


def test_the_lead_is_not_learned_at_low_power():
    heater = room()
    heater.run(3 * HOUR, swinging(18_000), swinging(20_000), 100)
    assert heater.physics._full_lead_mk == 40_000


def test_a_lead_that_strays_under_steady_power_convicts_a_still_air_probe():
    for boards_w, sink in ((500, rising(58_000, 20)), (0, rising(20_000, -20))):
        heater = room()
        assert heater.first_fault(10 * HOUR, noisy(20_000), sink, boards_w)[1] == "frozen-probe"
        assert heater.first_fault(
            3 * HOUR, then(5, 20_000, noisy(21_000)), noisy(30_000), boards_w
        ) == (5,)
        assert heater.first_fault(90, noisy(21_000), noisy(30_000), boards_w) is None
    sink = then(3 * HOUR, 20_000, swinging(38_000))
    assert room().first_fault(8 * HOUR, noisy(20_000), sink, then(3 * HOUR, 0, 250)) is None


def test_a_lead_far_over_the_learned_one_for_longer_than_sun_lasts_convicts_the_air_probe():
    air = swinging(18_000)
    for boards_w, healthy_mc, found in (
        (500, 58_000, (539, "probe-displaced", "probe-lost")),
        (200, 34_000, None),
    ):
        heater = room()
        assert heater.first_fault(20 * HOUR, air, swinging(healthy_mc), boards_w) is None
        assert heater.first_fault(10 * HOUR, air, swinging(healthy_mc + 10_000), boards_w) == found
    heater = room()
    heater.run(20 * HOUR, air, swinging(58_000), 500)
    assert heater.first_fault(10 * HOUR, air, swinging(62_000), 500) is None


def test_a_lead_that_convicts_is_not_learned_meanwhile():
    heater = room()
    heater.run(17 * HOUR, swinging(18_000), swinging(58_000), 500)
    assert heater.first_fault(10 * HOUR, swinging(18_000), swinging(67_000), 500)


def test_the_probes_offsets_are_learned_at_rest():
    heater = room()
    heater.run(10 * HOUR, swinging(18_000), swinging(22_000))
    assert abs(heater.physics.air_mc - heater.guard.temp_mc) < 200


def test_a_heat_sink_that_stays_cold_under_load_raises_an_alarm():
    air = swinging(18_000)
    assert room().first_fault(200, air, swinging(19_900), 500) == (60, "heat-without-rise")
    assert room().first_fault(200, air, swinging(20_000), 500) is None
    assert room().first_fault(200, air, air, 240) is None


def test_a_heat_sink_that_is_colder_than_the_air_under_load_raises_an_alarm():
    air = swinging(25_000)
    assert room().first_fault(200, air, swinging(18_000), 150) == (60, "probes-disagree")
    assert room().first_fault(200, air, swinging(19_000), 150) is None
    assert room().first_fault(200, air, swinging(13_000)) is None


def test_a_heat_sink_that_stays_hot_without_load_opens_the_contactor():
    heater = room(resistance_w=500)
    assert heater.first_fault(99, 20_000, 35_000) == (40, "rise-without-heat")
    assert (heater.outputs, heater.guard.latched) == ((False, False, 31, True), ())
    assert heater.first_fault(99, 20_000, 34_999) == (4,)
    assert room().first_fault(99, 20_000, 60_000, 0, most_w=151) is None
    assert room().first_fault(99, 20_000, rising(60_000, -100)) is None


def test_it_latches_only_if_it_is_hotter_than_sun_can_make_it_and_may_be_the_element():
    for resistance_w, metered_w, sink_mc, latches in (
        (500, None, 50_000, True),
        (500, None, 49_999, False),
        (500, 0, 50_000, False),
        (0, None, 50_000, False),
    ):
        heater = room(resistance_w=resistance_w)
        heater.metered_w = metered_w
        heater.run(30, 20_000, sink_mc)
        assert not heater.guard.faults
        heater.run(30, 20_000, sink_mc)
        assert bool(heater.guard.latched) == latches
        heater.guard.reset()
        assert heater.first_fault(30, 20_000, sink_mc) is None and not heater.guard.faults


def test_a_heat_sink_at_its_trip_latches_where_a_relay_may_have_welded():
    for metered_w, latches in ((None, True), (0, False)):
        heater = room(resistance_w=1000)
        heater.metered_w = metered_w
        heater.run(5, 20_000, 60_000)
        heater.tick(20_000, 85_000)
        assert bool(heater.guard.latched) == latches


def test_a_rooms_element_that_leaves_its_heat_sink_cold_is_taken_for_dead_for_a_while():
    air = swinging(15_000)
    for metered_w in (None, 400, 0):
        heater = room(resistance=True, resistance_w=400)
        heater.metered_w = metered_w and 0
        assert heater.first_fault(60, air, air) == (40, "heat-without-rise")
        heater.metered_w = metered_w
        lasted = heater.first_fault(7 * HOUR, air, swinging(50_000), 500)[0]
        assert lasted < 10 if metered_w else lasted > 6 * HOUR - 10
    heater = room()
    heater.run(2 * HOUR, air, air, 500)
    assert not heater.physics.no_heat


def test_a_lone_air_probe_that_never_changes_is_frozen_even_without_heat():
    assert room().first_fault(26 * HOUR, 22_000, None)[1:] == ("no-reading", "frozen-probe")


def test_a_heat_sink_near_its_trip_holds_the_heat_back():
    heater = room(resistance=True, resistance_w=500)
    seen = []
    for sink_mc in (78_999, 84_000, 73_000, 72_999):
        heater.run(10, 20_000, heater.readings.sink_mc or 70_000, 500)
        heater.tick(20_000, sink_mc, 500, step_s=1)
        assert ("sink-over-temperature" in heater.guard.faults) == (sink_mc in (84_000, 73_000))
        heater.run(3, 20_000, sink_mc, 500)
        seen.append((heater.outputs, heater.guard.faults))
    held = ((True, False, 31, False), ("sink-over-temperature",))
    assert seen == [((True, True, 31, True), ()), held, held, ((True, True, 31, True), ())]


def test_a_sample_starts_empty_and_expires():
    sample = Sample(1000)
    assert sample.value_mc(0) is None
    sample.offer(0, 50_000)
    sample.offer(5000, None)
    assert [sample.value_mc(ms) for ms in (9999, 10_000)] == [50_000, None]
    slow = Sample(30_000)
    slow.offer(0, 50_000)
    assert [slow.value_mc(ms) for ms in (59_999, 60_000)] == [50_000, None]


def test_a_leap_is_believed_only_when_the_next_reading_agrees():
    sample, seen = Sample(1000), []
    for mc in (50_000, 70_001, 50_000, 0, 51_000, 85_000, 85_000, 65_000):
        sample.offer(0, mc)
        seen.append(sample.value_mc(0))
    assert seen == [50_000, 50_000, 50_000, 50_000, 51_000, 51_000, 85_000, 65_000]

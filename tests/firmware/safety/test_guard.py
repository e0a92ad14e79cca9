"""Every boundary of the safety layer. test_checks_matter.py runs this file against mutants, so it
uses no fixtures.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.ports import Outputs, Readings
from hypocaust_firmware.safety.guard import Guard
from hypocaust_firmware.safety.sample import Sample

ON = (True, True, 1, True)
OFF = (False, False, 0, False)


class Guarded:
    """A guard under a control that wants everything on, the resistance if told."""

    def __init__(self, kind="tank", latched=(), **config):
        self.guard = Guard(Config({"id": "x", "kind": kind} | config), latched)
        self.readings = Readings()
        self.second = "upper_mc" if kind == "tank" else "sink_mc"
        self.now_ms = 0
        self.resistance = False

    def tick(self, main, second, boards_w=0, most_w=None, step_s=60):
        self.readings.main_mc = main
        setattr(self.readings, self.second, second)
        self.now_ms += round(step_s * 1000)
        self.guard.observe(self.now_ms, self.readings, boards_w, most_w or boards_w)
        outputs = Outputs()
        outputs.resistance, outputs.heat_enable, outputs.boards = self.resistance, True, 31
        self.guard.veto(self.now_ms, outputs)
        return outputs.contactor, outputs.resistance, outputs.boards, outputs.heat_enable

    def first_fault(self, minutes, main, second, boards_w=0, most_w=None):
        """The minute at which the faults change, and to what. Arguments may vary by minute."""
        before = None
        for minute in range(minutes + 1):
            now = [x(minute) if callable(x) else x for x in (main, second, boards_w, most_w)]
            self.tick(*now)
            if before not in (None, self.guard.faults):
                return minute, *self.guard.faults
            before = self.guard.faults
        return None


def heating(**config):
    tank = Guarded(**config)
    tank.resistance = True
    return tank


def noisy(mc):
    return lambda minute: mc + minute % 2 * 62


def rising(mc, mk_a_minute):
    return lambda minute: mc + minute * mk_a_minute


def test_nothing_is_on_before_the_first_reading():
    tank = heating()
    assert tank.guard.stopped
    assert tank.guard.faults == ("no-reading",)
    assert tank.tick(None, None) == OFF
    assert tank.tick(50_000, 50_000, step_s=1) == ON
    assert tank.guard.faults == ()
    assert not tank.guard.reduced


def test_losing_every_reading_stops_at_once_and_heals():
    tank = heating()
    tank.tick(50_000, 50_000)
    assert tank.tick(None, None, step_s=1) == OFF
    assert not tank.guard.reduced
    assert tank.tick(50_000, 50_000, step_s=179) == (False, False, 1, True)
    assert tank.tick(50_000, 50_000, step_s=1) == ON


def test_the_contactor_has_its_own_dwell():
    tank = Guarded()
    tank.tick(50_000, 50_000)
    tank.tick(None, None)
    tank.resistance = True
    assert tank.tick(50_000, 50_000) == (False, False, 1, True)


def test_each_probe_trips_at_its_own_limit_and_latches():
    for kind, cool, hot, fault in [
        ("tank", (79_999, 79_999), (80_000, 79_999), "over-temperature"),
        ("tank", (79_999, 79_999), (79_999, 80_000), "over-temperature"),
        ("room", (34_999, 84_999), (35_000, 84_999), "over-temperature"),
        ("room", (34_999, 84_999), (34_999, 85_000), "sink-over-temperature"),
    ]:
        heater = heating(kind=kind, boards=1)
        assert heater.tick(*cool) == ON
        assert heater.tick(*hot, step_s=1) == OFF
        assert heater.tick(*hot) == OFF
        assert heater.tick(20_000, 20_000) == OFF
        assert heater.guard.faults == heater.guard.latched == (fault,)


def test_a_heat_wave_stops_a_cold_room_heater_only_while_it_lasts():
    room = heating(kind="room", boards=1)
    assert room.tick(34_999, 34_999) == ON
    assert room.tick(35_000, 44_999) == room.tick(33_000, 33_000) == OFF
    assert (room.guard.faults, room.guard.latched) == (("over-temperature",), ())
    assert room.tick(32_999, 33_000, step_s=120) == ON
    assert room.guard.faults == ()


def test_hot_air_latches_unless_the_heat_sink_clears_the_heater():
    for sink_mc in (45_000, 25_000, None):
        room = heating(kind="room", boards=1)
        room.tick(35_000, sink_mc)
        assert room.tick(35_000, 35_000) == OFF
        assert room.guard.faults == room.guard.latched == ("over-temperature",)
    room = heating(kind="room")
    room.tick(80_000, 85_000)
    assert room.guard.latched == ("sink-over-temperature",)


def test_a_stored_latch_holds_until_the_button_and_the_cause_are_gone():
    tank = heating(latched=("over-temperature",))
    assert tank.tick(81_000, 81_000) == OFF
    tank.guard.reset()
    assert tank.guard.latched == ("over-temperature",)
    assert tank.tick(70_000, 70_000) == OFF
    tank.guard.reset()
    assert tank.tick(70_000, 70_000) == ON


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
    assert not tank.tick(50_000, 50_000, step_s=179.999)[1]
    assert tank.tick(50_000, 50_000, step_s=0.001)[1]


def test_an_interruption_starts_a_dwell():
    tank = heating()
    tank.tick(50_000, 50_000)
    tank.guard.interrupted(tank.now_ms + 100_000)
    assert not tank.tick(50_000, 50_000, step_s=279)[1]
    assert tank.tick(50_000, 50_000, step_s=1)[1]


def test_a_tank_on_one_probe_runs_with_a_wider_margin():
    for alone in (lambda mc: (mc, None), lambda mc: (None, mc)):
        tank = Guarded()
        tank.tick(50_000, 50_000)
        boards = [tank.tick(*alone(mc))[2] for mc in (64_999, 65_000, 63_000, 62_999)]
        assert boards == [1, 0, 0, 1]
        assert tank.guard.faults == ("probe-lost",)
        assert tank.guard.reduced


def test_a_room_misses_a_sink_probe_only_if_it_has_one():
    room = Guarded("room")
    assert room.tick(25_000, None)[2] == 31
    room.tick(25_000, 40_000)
    assert room.tick(25_000, None)[2] == 7
    assert room.guard.faults == ("probe-lost",)
    assert room.tick(None, 40_000) == OFF
    assert Guarded("room", probes={"main": {}, "sink": {}}).tick(20_000, None)[2] == 7
    assert Guarded("tank", probes={"main": {}}).tick(70_000, None)[2] == 1


def test_a_frozen_lower_probe_hands_over_to_the_upper_one_until_it_moves():
    tank = heating()
    found = tank.first_fault(100, 40_000, rising(50_000, 100))
    assert found == (50, "frozen-probe", "probe-lost")
    assert tank.tick(40_000, 55_000) == ON
    tank.tick(40_062, 55_000)
    assert tank.guard.faults == ()


def test_two_frozen_probes_stop_the_heat():
    tank = heating()
    assert tank.first_fault(100, 40_000, 50_000) == (50, "no-reading", "frozen-probe")
    assert tank.first_fault(30, 40_000, 50_000) is None


def test_stillness_is_counted_afresh_after_each_change():
    assert heating().first_fault(300, lambda m: 20_000 + m // 40 * 1000, 60_000) is None


def test_a_missing_probe_is_not_called_frozen():
    assert Guarded("room").first_fault(400, noisy(18_000), None, boards_w=500) is None


def test_a_tap_that_holds_the_lower_probe_at_mains_temperature_gets_more_patience():
    assert heating().first_fault(200, 12_000, noisy(50_000))[:2] == (130, "frozen-probe")


def test_a_still_tank_under_little_heat_is_no_fault():
    assert Guarded().first_fault(2000, 60_000, 60_000, boards_w=200) is None


def test_heat_without_a_rise_latches():
    tank = heating()
    assert tank.first_fault(200, noisy(23_000), noisy(50_000)) == (90, "heat-without-rise")
    assert tank.tick(30_000, 50_000) == OFF
    tank.guard.reset()
    assert tank.first_fault(70, noisy(23_000), noisy(50_000)) is None


def test_boards_count_as_heat_too():
    found = Guarded().first_fault(400, noisy(23_000), noisy(50_000), boards_w=1000)
    assert found == (190, "heat-without-rise")


def test_a_rise_a_draw_or_a_pause_is_an_answer():
    assert heating().first_fault(300, rising(20_000, 20), noisy(60_000)) is None
    assert heating().first_fault(300, rising(50_000, -20), noisy(60_000)) is None

    def hourly(minute):
        return 2000 if minute % 60 < 40 else 0

    assert Guarded().first_fault(600, noisy(60_000), noisy(60_000), boards_w=hourly) is None


def test_the_upper_probe_alone_may_wait_for_the_water_under_it():
    assert heating().first_fault(600, None, noisy(50_000)) == (
        320,
        "heat-without-rise",
        "probe-lost",
    )


def test_no_heat_is_unanswered_while_there_is_no_probe():
    tank = heating()
    tank.first_fault(25, 40_000, None)
    tank.first_fault(25, None, None, boards_w=1000)
    assert tank.guard.faults == ("no-reading",)


def test_a_change_of_probe_starts_the_count_again():
    tank = heating()
    tank.first_fault(300, None, noisy(50_000))
    assert tank.first_fault(60, noisy(50_000), noisy(50_000)) is None
    assert tank.guard.faults == ()


def test_a_rise_without_heat_latches():
    tank = Guarded()
    assert tank.first_fault(100, rising(60_000, 143), rising(60_000, 143)) == (
        40,
        "rise-without-heat",
    )
    assert tank.tick(60_000, 60_000) == OFF


def test_a_long_cooling_earns_no_credit():
    tank = Guarded()
    tank.first_fault(599, rising(60_000, -10), rising(60_000, -10))
    assert tank.first_fault(50, rising(54_000, 143), rising(54_000, 143))[1] == "rise-without-heat"


def test_a_rise_that_heat_may_explain_is_no_fault():
    assert heating().first_fault(200, rising(35_000, 190), rising(35_000, 190)) is None
    both = rising(35_000, 95), rising(35_000, 95)
    assert Guarded().first_fault(400, *both, most_w=1000) is None
    assert heating().first_fault(60, rising(31_000, 520), None) is None
    assert heating().first_fault(99, rising(35_000, 400), rising(35_000, 400))[0] == 30


def test_heat_in_one_window_does_not_explain_the_next():
    tank = heating()
    tank.first_fault(59, rising(40_000, 143), rising(40_000, 143), boards_w=1000)
    tank.resistance = False
    assert tank.first_fault(50, rising(48_600, 143), rising(48_600, 143))[1] == "rise-without-heat"


def test_conduction_and_warm_mains_are_no_rise():
    assert Guarded().first_fault(600, rising(40_000, 15), rising(40_000, 15)) is None
    assert Guarded().first_fault(100, rising(7_000, 200), rising(7_000, 200)) is None
    assert Guarded().first_fault(100, rising(30_000, 200), 60_000) is None


def test_the_lower_probe_alone_shows_a_rise_without_heat():
    assert Guarded().first_fault(100, rising(40_000, 143), None)[:2] == (40, "rise-without-heat")


def test_a_probe_that_returns_warmer_is_no_rise():
    for meanwhile in ((40_000, None), (None, None)):
        tank = Guarded()
        tank.first_fault(20, 40_000, 45_000)
        tank.first_fault(20, *meanwhile)
        assert tank.first_fault(30, 40_000, 60_000) is None


def test_a_rise_over_a_long_pause_is_not_judged():
    tank = Guarded()
    tank.first_fault(25, 40_000, 40_000)
    tank.tick(60_000, 60_000, boards_w=1000, step_s=9 * 3600)
    assert tank.first_fault(30, 60_000, 60_000) is None
    assert tank.guard.faults == ()


def test_swapped_probes_raise_an_alarm_while_it_lasts():
    tank = Guarded()
    assert tank.first_fault(60, noisy(60_000), noisy(45_000)) == (30, "probes-disagree")
    assert tank.tick(60_000, 45_000)[2] == 1
    assert tank.first_fault(20, noisy(50_000), noisy(45_000)) == (8,)
    assert Guarded().first_fault(60, 60_000, 50_001) is None


def test_of_two_probes_that_disagree_the_still_one_is_dropped():
    tank = Guarded()
    assert "frozen-probe" in tank.first_fault(200, 60_000, rising(60_000, -100))
    assert (tank.guard.main.trusted_mc, tank.guard.upper.frozen) == (None, False)
    tank = Guarded()
    assert "frozen-probe" in tank.first_fault(200, rising(40_000, 100), 40_000, most_w=1000)
    assert (tank.guard.upper.trusted_mc, tank.guard.main.frozen) == (None, False)


def test_a_room_probe_that_ignores_full_power_is_frozen():
    found = Guarded("room").first_fault(400, 18_000, noisy(58_000), boards_w=500)
    assert found == (180, "no-reading", "frozen-probe")
    found = Guarded("room").first_fault(400, noisy(18_000), 58_000, boards_w=500)
    assert found == (180, "frozen-probe", "probe-lost")
    assert Guarded("room").first_fault(1000, 20_000, 45_000, boards_w=300) is None


def test_a_heat_sink_that_stays_cold_under_load_latches():
    air = noisy(18_000)
    assert Guarded("room").first_fault(99, air, noisy(19_900), 250) == (40, "heat-without-rise")
    assert Guarded("room").first_fault(99, air, noisy(20_000), 250) is None
    assert Guarded("room").first_fault(99, air, noisy(19_900), 249) is None
    assert Guarded("room").first_fault(200, air, air, lambda m: 500 * (m % 40 < 25)) is None


def test_a_heat_sink_that_stays_hot_without_load_latches():
    assert Guarded("room").first_fault(99, 20_000, 35_000, 75) == (40, "rise-without-heat")
    assert Guarded("room").first_fault(99, 20_000, 34_999, 75) is None
    assert Guarded("room").first_fault(99, 20_000, 60_000, 0, most_w=76) is None
    assert Guarded("room").first_fault(99, 20_000, rising(60_000, -100)) is None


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

"""Swapped room probes. This also runs against mutants, so it uses no fixtures."""

from tests.support.guarded import HOUR, room, swinging

ALARM = ("probes-disagree",)


class Radiator:
    """A thermostat that holds what the guard calls the air at 20 C, in a room that stays cold."""

    def __init__(self, air_mc=12_000, swapped=True, most_w=500, **config):
        self.heater, self.minute, self.lead_mk = room(**config), 0, 0
        self.guard, self.physics = self.heater.guard, self.heater.physics
        self.air_mc, self.swapped, self.most_w = air_mc, swapped, most_w
        self.trials, self.hottest_mc, self.air_mk, self.sink_mc = [], 0, 0, None

    def live(self, hours):
        """`air_mk` is sun on the air probe, and `sink_mc` what a stuck heat-sink probe reads."""
        heater = self.heater
        for _ in range(round(hours * HOUR)):
            trying = self.physics.trying
            wanted = trying or (self.guard.temp_mc or 0) < 20_000
            power_w = self.most_w * (wanted and heater.outputs[3])
            self.lead_mk += (34_000 * power_w / 500 - self.lead_mk) / 30
            air_mc = self.air_mc + self.minute % 40 * 10
            sink_mc = int(air_mc + self.lead_mk)
            self.hottest_mc = max(self.hottest_mc, sink_mc)
            if self.sink_mc is not None:
                sink_mc = self.sink_mc and self.sink_mc + self.minute % 40 * 10
            probes = (air_mc + self.air_mk, sink_mc or None)
            heater.tick(*probes[:: -1 if self.swapped else 1], power_w)
            self.minute += 1
            self.trials += [self.minute // HOUR] * (not trying and self.physics.trying)
        return self

    def until_tried(self):
        for _ in range(24 * HOUR):
            if self.live(1 / HOUR).physics.trying:
                return self
        raise AssertionError("no trial")


def test_swapped_probes_are_exchanged_and_stay_named():
    home = Radiator().live(24)
    assert (home.trials, home.guard.faults) == ([0], ALARM)
    assert abs(home.guard.temp_mc - 12_200) <= 200 and home.lead_mk > 33_000
    assert abs(home.physics.air_mc - 12_200) < 1000
    home.most_w = 100
    assert home.live(6).trials == [0]


def test_the_trial_is_an_alarm_and_ends_with_a_rest():
    home = Radiator().until_tried()
    assert home.live(0.5).heater.outputs[3] and home.guard.faults == ALARM
    assert not home.live(0.4).heater.outputs[3]
    assert home.live(0.4).heater.outputs[3] and home.physics.swapped


def test_a_heat_sink_that_takes_little_power_is_found_by_its_lead_when_cold():
    home = Radiator(21_000, swapped=False).live(1)
    home.swapped, home.air_mc = True, 17_500
    assert len(home.live(24).trials) == 1 and home.physics.swapped


def test_probes_that_are_put_right_are_exchanged_back():
    home = Radiator().live(6)
    home.swapped = False
    assert home.until_tried().live(0.5).guard.faults == ALARM
    assert home.live(1).guard.faults == () and home.guard.temp_mc < 13_000


def test_the_button_reads_the_probes_as_they_are_wired():
    home = Radiator().live(6)
    home.swapped = False
    home.guard.reset()
    assert home.live(0.1).guard.faults == () and home.guard.temp_mc < 13_000


def test_a_heat_sinks_probe_that_reads_too_low_is_not_heated_by():
    home = Radiator(19_000, swapped=False)
    home.sink_mc = 8000
    assert home.live(30).trials == [0, 8, 23]
    assert home.guard.temp_mc >= 19_000 and "probes-disagree" in home.guard.faults


def test_sun_that_reaches_the_air_probe_during_a_trial_proves_nothing():
    home = Radiator(19_000, swapped=False, most_w=250)
    home.sink_mc = 8000
    home.until_tried().air_mk = 10_000
    assert not home.live(0.9).heater.outputs[3]
    assert not home.live(0.5).physics.swapped


def test_a_rise_without_more_power_or_a_lost_probe_proves_nothing():
    home = Radiator(19_000, swapped=False)
    home.sink_mc = 8000
    home.until_tried().air_mk, home.most_w = 10_000, 0
    assert not home.live(0.8).physics.swapped
    for hours in (0.1, 0.8):
        home = Radiator().until_tried().live(hours)
        home.sink_mc = 0
        assert not home.live(1.2).physics.swapped


def test_a_trial_of_sound_probes_ends_before_the_heat_sink_reaches_the_airs_trip():
    home = Radiator(19_000, swapped=False)
    home.sink_mc = 8000
    home.most_w = 100
    home.until_tried().sink_mc, home.most_w = None, 500
    assert not home.live(0.2).physics.swapped and home.hottest_mc < 35_000


def test_a_dropped_probe_gets_a_new_hearing_in_its_new_place():
    home = Radiator().live((Radiator().until_tried().minute - 2) / HOUR)
    home.guard.main.doubt("probe-displaced", 2**29)
    home.physics.owing = 2
    assert home.until_tried().live(0.1).guard.faults == ALARM and home.guard.temp_mc < 13_000


def test_what_was_learned_goes_only_once_the_probes_are_proved_swapped():
    home = Radiator().until_tried()
    physics = home.physics
    physics.full_lead_mk, physics.seen = 5000, 40
    assert home.live(1).physics.trying and (physics.full_lead_mk, physics.seen) == (5000, 40)
    assert home.live(0.25).physics.seen < 5 and physics.full_lead_mk > 20_000


def test_an_element_on_trial_is_limited_as_if_the_lead_were_unknown():
    home = Radiator(19_000, swapped=False, resistance_w=1000)
    home.sink_mc = 8000
    home.until_tried().physics.full_lead_mk, home.physics.seen = 5000, 100
    home.most_w = 1500
    assert home.live(0.6).physics.element_ms < home.physics.period_ms


def test_after_a_restart_an_exchange_is_tried_again_as_soon_as_there_is_heat():
    for swapped in (True, False):
        home = Radiator(19_000, swapped, most_w=0)
        home.physics.element = -1
        assert home.live(2).trials == []
        home.most_w = 500
        assert len(home.live(0.2).trials) == 1
        assert len(home.live(12).trials) == 1
        assert (home.physics.swapped, home.physics.element) == (swapped, -swapped)
    hot = Radiator(swapped=False)
    hot.physics.element, hot.lead_mk = -1, 30_000
    assert hot.live(3).trials == []


def test_a_rise_in_the_rest_ends_the_trial():
    home = Radiator(19_000, swapped=False, most_w=100)
    home.sink_mc = 8000
    home.until_tried().air_mk, home.most_w = 5000, 2000
    home.live(0.8).air_mk = 12_000
    assert not home.live(0.5).physics.trying and not home.physics.swapped


def test_a_heat_sinks_probe_that_reads_low_when_cold_is_not_suspected_when_warm():
    heater, air = room(), swinging(20_000, 400)
    heater.run(2, air, air)  # a start with sun on the heat sink
    heater.run(6 * HOUR, air, swinging(15_000, 400))
    assert heater.first_fault(12 * HOUR, air, swinging(17_000, 400), 30) is None


def test_a_probe_that_stands_still_is_not_exchanged():
    heater = room()
    heater.run(4 * HOUR, 20_000, swinging(20_000, 400))
    heater.run(90, 20_000, swinging(12_000, 400), 100)
    assert heater.guard.faults == ALARM and not heater.physics.element

"""Rests that try an air probe. This also runs against mutants, so it uses no fixtures."""

from tests.support.guarded import HOUR, room

DROPPED = ("probe-displaced", "probe-lost")


class Warming:
    """A room that warms for twelve hours, under a heater whose heat sink has a slow probe."""

    def __init__(self, offset_mk=0, outdoors_mc=None, start_mc=16_000, mk_an_hour=800):
        self.heater, self.minute, self.rests = room(), 0, []
        self.offset_mk, self.outdoors_mc = offset_mk, outdoors_mc
        self.start_mc, self.mk_an_hour = start_mc, mk_an_hour
        self.lead_mk, self.shown_mk, self.full_mk = 0, 0, 34_000

    def live(self, hours, paused_w=0, working_w=500, sun_mk=0):
        """With `outdoors_mc`, the air probe hangs in a draught, and reads halfway to it."""
        heater = self.heater
        for _ in range(int(hours * HOUR)):
            was_on = heater.outputs[3] or not self.minute
            power_w = (working_w if heater.outputs[3] else paused_w) * (self.minute > 1)
            self.lead_mk += (self.full_mk * power_w / 500 + sun_mk - self.lead_mk) / 30
            self.shown_mk += (self.lead_mk - self.shown_mk) / 10
            risen_mk = min(self.minute, 12 * HOUR) * self.mk_an_hour // HOUR
            read_mc = self.air_mc = self.start_mc + risen_mk + self.minute % 40 * 10
            if self.outdoors_mc is not None:
                read_mc = (read_mc + self.outdoors_mc) // 2
            sink_mc = int(self.air_mc + self.offset_mk + self.shown_mk)
            heater.tick(read_mc, sink_mc, power_w)
            self.rests += [round(self.minute / HOUR)] * (was_on and not heater.outputs[3])
            self.minute += 1
        return self

    @property
    def faults(self):
        return self.heater.guard.faults


def test_a_probe_that_was_in_a_draught_from_the_start_is_dropped_as_the_room_warms():
    for outdoors_mc in (8000, -10_000):
        home = Warming(outdoors_mc=outdoors_mc, mk_an_hour=1200).live(24)
        assert (len(home.rests), home.faults) == (2, DROPPED)
        assert abs(home.heater.guard.temp_mc - home.air_mc) < 5000


def test_a_probe_that_fell_in_a_room_too_cold_for_a_rest_is_tried_later():
    home = Warming(start_mc=9000, mk_an_hour=1400).live(0.2)
    home.outdoors_mc = 0
    assert home.live(1).rests == []
    assert home.live(30).faults == DROPPED


def test_a_room_that_began_as_cold_as_the_draught_is_no_exception():
    home = Warming(outdoors_mc=12_000, start_mc=12_000, mk_an_hour=1200).live(24)
    assert home.faults == DROPPED


def test_poor_probes_cost_one_rest_and_good_ones_none():
    home = Warming(6000).live(48)
    assert (home.rests, home.faults, home.heater.physics.owing) == ([9], (), 0)
    assert Warming().live(48).rests == []


def test_a_rest_waits_until_a_sudden_fall_of_the_air_is_long_over():
    home = Warming(3000, mk_an_hour=0).live(23.5)
    home.start_mc -= 1500
    assert home.live(20).rests == [26]


def slipped(**room):
    """Its probes have come 3 K further apart than they began."""
    home = Warming(**room).live(4)
    home.offset_mk = 3000
    return home


def test_probes_that_began_apart_are_tried_after_a_day_though_the_room_has_not_warmed():
    assert Warming(3000, mk_an_hour=0).live(50).rests == [24]
    assert Warming(mk_an_hour=0).live(50).rests == []


def test_a_rest_that_does_not_clear_the_probe_is_repeated_daily_for_five_days():
    home = slipped(mk_an_hour=350)
    assert (len(home.live(115).rests), home.faults) == (5, ())
    assert home.heater.physics.owing and not home.live(2).heater.physics.owing


def old(**room):
    home = Warming(start_mc=20_000, mk_an_hour=0, **room)
    home.heater.physics.used = True
    return home.live(20)


def test_a_draught_that_grows_as_slowly_as_the_lead_is_learned_is_found():
    home = old(outdoors_mc=20_000)
    while home.outdoors_mc > 6000 and not home.rests:
        home.live(6).outdoors_mc -= 500
    assert len(home.live(14).rests) == 2 and home.faults == DROPPED


def test_dust_costs_one_rest():
    home = old()
    for _ in range(12):
        home.live(6).full_mk += 500
    assert len(home.live(48).rests) == 1 and "probe-displaced" not in home.faults


def test_a_lead_that_a_new_heater_learned_in_a_draught_is_not_taken_as_sound():
    home = Warming(outdoors_mc=-10_000, start_mc=24_000, mk_an_hour=0).live(23)
    assert home.rests and home.live(14).faults == DROPPED


def test_the_boards_shut_down_only_for_a_second_rest_after_light_work():
    def closings(working_w, linked=True):
        home = Warming(outdoors_mc=8000, mk_an_hour=1200)
        home.heater.readings.linked = linked
        minutes = [home.live(1 / HOUR, 75, working_w).heater.physics.closing for _ in range(1440)]
        assert home.faults == DROPPED
        return sum(minutes)

    assert (closings(500), closings(250), closings(250, linked=False)) == (0, 85, 0)


def test_a_rest_in_which_idle_boards_give_half_the_heat_is_judged_by_the_lead():
    home = Warming(6000).live(12, paused_w=90, working_w=170)
    assert (home.rests, home.heater.physics.owing) == ([9], 0)


def test_a_heat_sink_that_stands_in_before_its_lead_is_known_rests_once_to_show_it():
    home = Warming(outdoors_mc=0, start_mc=25_000, mk_an_hour=0)
    home.heater.physics.owing = 2
    assert (home.live(36).rests, home.faults) == ([9], DROPPED)
    assert abs(home.heater.physics.full_lead_mk - 34_000) < 2000


def test_the_second_rest_needs_little_power_and_leaves_the_lead_to_the_first():
    home = Warming(outdoors_mc=8000, mk_an_hour=1200).live(10)
    assert home.live(2).live(11, working_w=30).rests == [9]
    assert home.live(2, working_w=70).faults == DROPPED
    assert abs(home.heater.physics.full_lead_mk - 34_000) < 3000


def test_sun_on_the_heat_sink_spoils_only_one_rest_in_a_day():
    home = Warming(3000, mk_an_hour=400).live(10.5).live(4, sun_mk=12_000).live(12)
    assert (len(home.rests), home.faults, home.heater.physics.owing) == (2, (), 0)
    home = Warming(3000, mk_an_hour=400).live(10.5).live(4, sun_mk=12_000).live(20, working_w=100)
    assert home.live(4, sun_mk=12_000).live(3).faults == ()


def test_boards_that_do_not_pause_show_nothing():
    assert Warming(6000).live(24, paused_w=500).faults == ()
    home = Warming(6000)
    for _ in range(24 * HOUR):  # they say that they do
        home.live(1 / HOUR, sun_mk=0 if home.heater.outputs[3] or not home.minute else 34_000)
    assert home.rests and "probe-displaced" not in home.faults


def test_a_rest_in_which_the_power_stays_high_clears_nothing():
    home = Warming(6000).live(12, paused_w=400)
    assert (home.rests, home.heater.physics.owing) == ([9], 1)


def test_a_rest_that_halves_an_elements_power_is_judged_though_it_leaves_much():
    home = Warming(6000).live(12, paused_w=200)
    assert (home.rests, home.heater.physics.owing) == ([9], 0)


def test_boards_that_cannot_report_are_judged_though_they_idle_in_a_rest():
    for outdoors_mc, faults in ((8000, DROPPED), (None, ())):
        home = Warming(outdoors_mc=outdoors_mc, mk_an_hour=1200)
        home.heater.readings.linked = False
        assert home.live(24, paused_w=90).faults == faults


def test_no_other_heater_rests_as_its_room_warms():
    used = Warming(6000)
    used.heater.physics.used = True
    assert used.live(24).rests == Warming(6000).live(24, working_w=120).rests == []


def test_a_room_that_warms_fast_rests_no_sooner_than_nine_hours_after_the_last_time():
    assert slipped(mk_an_hour=1000).live(19).rests == [9, 21]


def test_a_second_rest_that_comes_too_late_is_a_first_one():
    home = Warming(outdoors_mc=8000, mk_an_hour=1200).live(12)
    home.live(14, working_w=30)
    assert (len(home.live(2.5, working_w=150).rests), home.heater.physics.owing) == (2, 1)


def test_a_rest_leaves_the_lead_as_it_was_learned():
    home = Warming(3000, mk_an_hour=0).live(23)
    before = home.heater.physics.full_lead_mk, home.heater.physics.seen
    assert home.live(3.5).rests and home.heater.physics.seen >= before[1]
    assert abs(home.heater.physics.full_lead_mk - before[0]) < 100


def test_sun_that_makes_a_cold_room_seem_mild_calls_no_rest():
    home = Warming(3000, start_mc=10_500, mk_an_hour=0).live(30)
    home.start_mc, home.offset_mk = 14_000, -500
    assert home.live(3).rests == []


def test_no_rest_begins_while_a_slow_probe_is_behind_a_falling_power():
    assert Warming(6000).live(8.9).live(3, working_w=200).rests == [10]


def test_a_rest_that_clears_the_probe_outweighs_a_lead_that_was_far_too_large():
    home = Warming(3000, mk_an_hour=0).live(17)
    home.full_mk = 45_000
    assert home.live(16).rests == [24] and "probe-displaced" not in home.faults


def test_a_cold_room_is_made_mild_first():
    assert Warming(3000, start_mc=0).live(24).rests == []


def test_a_heater_that_has_only_just_begun_to_work_does_not_rest():
    assert Warming(6000).live(12, working_w=0).live(3).rests == [14]

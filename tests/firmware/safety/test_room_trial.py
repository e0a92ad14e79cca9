"""A new heater's rests. This also runs against mutants, so it uses no fixtures."""

from tests.support.guarded import HOUR, room

DROPPED = ("probe-displaced", "probe-lost")


class Warming:
    """A room that warms for twelve hours, under a heater whose heat sink has a slow probe."""

    def __init__(self, offset_mk=0, outdoors_mc=None, start_mc=16_000, mk_an_hour=800):
        self.heater, self.minute, self.rests = room(), 0, []
        self.offset_mk, self.outdoors_mc = offset_mk, outdoors_mc
        self.start_mc, self.mk_an_hour = start_mc, mk_an_hour
        self.lead_mk = self.shown_mk = 0

    def live(self, hours, paused_w=0, working_w=500, sun_mk=0):
        """With `outdoors_mc`, the air probe hangs in a draught, and reads halfway to it."""
        heater = self.heater
        for _ in range(int(hours * HOUR)):
            was_on = heater.outputs[3] or not self.minute
            power_w = (working_w if heater.outputs[3] else paused_w) * (self.minute > 1)
            self.lead_mk += (34_000 * power_w / 500 + sun_mk - self.lead_mk) / 30
            self.shown_mk += (self.lead_mk - self.shown_mk) / 10
            risen_mk = min(self.minute, 12 * HOUR) * self.mk_an_hour // HOUR
            read_mc = self.air_mc = self.start_mc + risen_mk + self.minute % 40 * 10
            if self.outdoors_mc is not None:
                read_mc = (read_mc + self.outdoors_mc) // 2
            heater.tick(read_mc, int(self.air_mc + self.offset_mk + self.shown_mk), power_w)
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
    home = Warming(start_mc=9000, mk_an_hour=1200).live(0.2)
    home.outdoors_mc = 0
    assert home.live(1).rests == []
    assert home.live(23).faults == DROPPED


def test_poor_probes_cost_a_few_rests_and_are_believed():
    home = Warming(6000, mk_an_hour=600).live(24)
    assert (home.rests, home.faults) == ([7, 10], ())


def test_the_doubt_ends_after_five_days():
    home = Warming(6000, mk_an_hour=0).live(119)
    assert home.heater.physics.owing and not home.live(2).heater.physics.owing


def test_sun_on_the_heat_sink_spoils_only_one_rest_in_a_day():
    home = Warming(3000, mk_an_hour=400).live(10.5).live(4, sun_mk=12_000).live(12)
    assert (len(home.rests), home.faults) == (2, ())
    home = Warming(3000, mk_an_hour=400).live(10.5).live(4, sun_mk=12_000).live(20, working_w=100)
    assert home.live(4, sun_mk=12_000).live(3).faults == ()


def test_boards_that_do_not_pause_or_cannot_report_show_nothing():
    assert Warming(6000).live(24, paused_w=500).faults == ()
    home = Warming(outdoors_mc=8000, mk_an_hour=1200)
    home.heater.readings.linked = False
    assert "probe-displaced" not in home.live(24).faults


def test_no_other_heater_rests_as_its_room_warms():
    used = Warming(6000)
    used.heater.physics.used = True
    assert Warming().live(24).rests == used.live(24).rests == []
    assert Warming(6000).live(24, working_w=100).rests == []


def test_a_cold_room_is_made_mild_first():
    assert Warming(3000, start_mc=0).live(24).rests == []

"""A new heater's rests. This also runs against mutants, so it uses no fixtures."""

from tests.support.guarded import HOUR, room


def warm_up(offset_mk=0, outdoors_mc=None, start_mc=16_000, mk_an_hour=800, used=False, w=(0, 500)):
    """Heat a room for a day, with its air probe halfway to `outdoors_mc` if that is given.

    The boards give `w` when they are told to pause, and when not. The heat sink's probe is slow.
    """
    heater, lead_mk, shown_mk, rests = room(), 0, 0, []
    heater.physics.used = used
    for minute in range(24 * HOUR):
        was_on = heater.outputs[3] or not minute
        power_w = w[heater.outputs[3]] * (minute > 1)
        lead_mk += (34_000 * power_w / 500 - lead_mk) / 30
        shown_mk += (lead_mk - shown_mk) / 10
        air_mc = start_mc + min(minute, 12 * HOUR) * mk_an_hour // HOUR + minute % 40 * 10
        read_mc = air_mc if outdoors_mc is None else (air_mc + outdoors_mc) // 2
        heater.tick(read_mc, int(air_mc + offset_mk + shown_mk), power_w)
        rests += [round(minute / HOUR)] * (was_on and not heater.outputs[3])
    return rests, heater.guard.faults, heater.guard.temp_mc - air_mc


def test_a_probe_that_was_in_a_draught_from_the_start_is_dropped_as_the_room_warms():
    for outdoors_mc in (8000, -10_000):
        rests, faults, error_mk = warm_up(outdoors_mc=outdoors_mc, mk_an_hour=1200)
        assert (len(rests), faults) == (1, ("probe-displaced", "probe-lost"))
        assert abs(error_mk) < 3000


def test_poor_probes_cost_a_few_rests_and_are_believed():
    assert warm_up(6000, mk_an_hour=600) == ([7, 10], (), 0)


def test_boards_that_do_not_pause_show_nothing():
    assert warm_up(6000, w=(500, 500))[1] == ()


def test_no_other_heater_rests_as_its_room_warms():
    for heater in ({}, {"offset_mk": 6000, "used": True}, {"offset_mk": 6000, "w": (0, 100)}):
        assert warm_up(**heater)[0] == []


def test_a_cold_room_is_made_mild_first():
    assert warm_up(3000, start_mc=2000, mk_an_hour=800)[0] == []

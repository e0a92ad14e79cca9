"""How a heat sink's lead is learned. This also runs against mutants, so it uses no fixtures."""

from tests.support.guarded import HOUR, OFF, room, swinging
from tests.support.radiator import ALARM, DROPPED, Heater, idle, settled, sliding, sun


def test_the_heat_sink_stands_in_for_the_air_by_the_lead_that_it_has_shown():
    heater = room()
    heater.run(20 * HOUR, swinging(18_000, 400), swinging(48_000, 400), 500)
    heater.run(10, None, 48_000, 500)
    assert abs(heater.guard.temp_mc - 18_000) < 3000
    assert (heater.outputs[2:], heater.guard.faults) == ((31, True), ("probe-lost",))
    assert heater.tick(None, None) == OFF
    heater.run(10, None, None)
    assert heater.tick(None, 48_000, step_s=1) == OFF


def test_the_lead_is_not_learned_at_low_power():
    heater = room()
    heater.run(9 * HOUR, swinging(18_000, 400), swinging(20_000, 400), 100)
    assert (heater.physics.offset_mk, heater.physics.full_lead_mk) == (2000, 40_000)


def test_the_offset_and_the_lead_are_learned_whatever_they_are():
    for offset_mk, full_mk in ((0, 34_000), (7000, 48_000), (-7000, 25_000)):
        physics = settled(offset_mk=offset_mk, full_mk=full_mk).physics
        assert abs(physics.offset_mk - offset_mk) < 300
        assert abs(physics.full_lead_mk - full_mk) < 1000
        assert abs(physics.air_mc - 20_200) < 700


def test_the_first_reading_is_the_offset_unless_the_heater_is_hot_or_its_probe_in_the_sun():
    for lead_mk, offset_mk in ((4000, 4000), (30_000, 2000), (-9000, -2000)):
        heater = room()
        heater.run(2, 20_000, 20_000 + lead_mk)
        assert heater.physics.offset_mk == offset_mk


def test_sun_on_either_probe_is_no_fault_and_is_not_learned():
    for boards_w in (0, 250):
        for air_mk, sink_mk in ((sun(12_000), 0), (0, sun(14_000, 8))):
            heater = settled(boards_w)
            heater.live(4, 0)
            assert heater.live(5 * 24, boards_w, air_mk, sink_mk) == []
            assert abs(heater.physics.offset_mk) < 300


def test_sun_on_the_air_probe_does_not_teach_the_lead():
    heater = settled(500)
    lead_mk = heater.physics.full_lead_mk
    heater.live(5, 500, 8000)
    assert abs(heater.physics.full_lead_mk - lead_mk) < 20


def test_a_rest_that_only_the_sun_gives_does_not_teach_the_offset():
    heater = Heater()
    heater.live(0.1, 0)
    assert heater.live(10, 500) + heater.live(5, 0, sun(9000)) + heater.live(20, 250) == []
    assert abs(heater.physics.offset_mk) < 700


def test_more_heat_for_the_same_power_is_an_alarm_until_it_has_been_learned():
    heater = settled(500)
    raised, ended = heater.live(7 * 24, 500, sink_mk=sliding(3500))
    assert (raised[1:], ended[1:]) == ((ALARM,), ())
    assert heater.physics.full_lead_mk > 36_000


def test_a_probe_that_slid_out_shows_at_rest_and_is_not_learned():
    for heater in (settled(0), Heater(kept=(0, 34_000, 100))):
        heater.live(6, 0)
        assert [change[1:] for change in heater.live(3 * 24, 0, sliding(-3000))] == [(ALARM,)]
        assert heater.physics.offset_mk < 300


def test_nothing_is_learned_from_a_lead_that_is_in_doubt():
    heater = settled(500)
    lead_mk = heater.physics.full_lead_mk
    heater.live(8, 500, sink_mk=3500)
    assert heater.physics.full_lead_mk == lead_mk


def test_a_heater_that_has_never_heated_rests_to_judge_a_fall_and_learns_its_lead_from_that():
    heater = idle(full_mk=25_000)
    changes = heater.live(8, lambda _: 500 * heater.guarded.outputs[3], -10_000)
    assert changes == [(4, *DROPPED)]
    assert heater.physics.full_lead_mk < 35_000  # from 40 K, towards 25


def test_a_probe_that_falls_in_the_first_hours_is_not_learned():
    for hours in (0.1, 2, 8):
        heater = Heater()
        heater.live(hours, 250)
        changes = heater.live(8, lambda _, it=heater: 500 * it.guarded.outputs[3], -9000)
        assert changes[-1][1:] == DROPPED


def test_a_later_fall_leaves_the_offset_alone():
    heater = settled(offset_mk=-4000)
    heater.live(0.5, 250, -3000, -3000)
    assert heater.physics.offset_mk < -3500


def test_the_warmth_of_a_heater_that_has_had_other_firmware_is_no_offset():
    heater = Heater(lead_mk=8000)
    heater.physics.used = True
    heater.live(12, 120)
    assert heater.physics.offset_mk == 2000


def test_sun_on_the_heat_sink_at_its_first_rest_is_no_offset():
    heater = Heater()
    heater.live(10, 250)
    heater.live(5, 0, sink_mk=8000)
    assert heater.physics.offset_mk < 1500


def test_a_lead_that_is_well_known_still_follows_a_slow_drift():
    heater = settled(500)
    heater.live(2 * 24, 500)
    lead_mk, heater.full_mk = heater.physics.full_lead_mk, 35_500
    assert heater.live(2 * 24, 500) == [] and heater.physics.full_lead_mk > lead_mk + 400


def test_a_lead_that_was_learned_over_a_wrong_offset_is_learned_again():
    heater = Heater(lead_mk=5000)
    assert heater.live(20, 200) + heater.live(6, 0) + heater.live(48, 500) == []


def test_what_was_learned_before_a_restart_convicts_a_probe_that_moved_meanwhile():
    assert Heater(kept=(0, 34_000, 100)).live(48, 250, -3000) == [(10, ALARM)]
    assert Heater(kept=(0, 34_000, 100), lead_mk=34_000).live(48, 500) == []


def test_a_heat_sink_that_raises_an_alarm_teaches_nothing():
    heater = settled(500)
    heater.full_mk = 0
    heater.live(48, 500)
    assert heater.physics.full_lead_mk > 33_000


def test_a_probe_that_was_dropped_before_anything_was_saved_gives_no_offset():
    heater = Heater()
    heater.physics.owing = 2
    assert heater.live(12, 0, -9000) == [(0, *DROPPED)]
    assert heater.physics.offset_mk == 2000


def test_an_element_that_is_on_from_the_start_does_not_put_off_the_first_reading():
    heater = room(resistance=True, resistance_w=500)
    heater.run(12, 20_000, lambda minute: 20_500 + 1000 * max(0, minute - 2))
    assert heater.physics.offset_mk == 500


def test_what_may_show_too_small_a_lead_does_not_teach_it():
    def taught(heater, *conditions):
        before = heater.physics.seen
        heater.live(0.5, *conditions)
        return heater.physics.seen - before

    def new():
        heater = Heater()
        heater.live(1, 200)
        return heater

    assert taught(settled(), 500) == 0 < taught(settled(resistance_w=100), 500)
    assert taught(settled(), 250, 1900) <= 1 < taught(settled(), 250)
    assert taught(new(), 200, 6000) <= 1 < taught(new(), 500, 1500)


def test_a_little_sun_does_not_teach_the_offset():
    heater = settled(0)
    offset_mk = heater.physics.offset_mk
    heater.physics.seen = 0
    heater.live(0.7, 0, 1400, 1400)
    assert abs(heater.physics.offset_mk - offset_mk) <= 2


def test_a_probe_that_has_frozen_does_not_teach_the_offset():
    heater = room()
    heater.run(HOUR, 20_000, swinging(20_000, 400))
    offset_mk = heater.physics.offset_mk
    heater.run(4 * HOUR, 20_000, lambda minute: 20_000 - 12 * minute)
    assert heater.physics.offset_mk == offset_mk


def test_a_lead_that_was_learned_from_a_rating_is_learned_again_when_the_boards_report():
    def relinked(air_mk, sink_mk=0):
        heater = Heater()
        heater.guarded.readings.linked = False
        heater.live(12, 0)
        heater.live(12, 500)
        heater.live(5, 500, air_mk, sliding(sink_mk))
        heater.guarded.readings.linked, heater.full_mk = True, 40_000
        return heater, heater.live(24, 425, air_mk, sink_mk)

    heater, changes = relinked(0)
    assert changes == [] and abs(heater.physics.full_lead_mk - 40_000) < 500
    assert heater.physics.seen > 200
    assert relinked(-3000)[1][0][1] in (ALARM, DROPPED[0])
    assert relinked(0, 10_000)[0].physics.full_lead_mk < 45_000  # it was in doubt by then


def test_it_is_not_learned_again_from_a_probe_that_has_left_the_heat_sink():
    for boards_w in (0, 500):
        heater = Heater()
        heater.guarded.readings.linked = False
        heater.live(12, 0)
        heater.live(12, 500)
        heater.full_mk = 15_000
        heater.live(3, boards_w)
        heater.guarded.readings.linked = True
        heater.live(1, boards_w)
        assert heater.physics.seen > 60


def test_a_lead_that_was_learned_from_reports_outlasts_a_lost_link():
    heater = settled()
    heater.guarded.readings.linked = False
    heater.live(2, 250)
    heater.guarded.readings.linked = True
    heater.live(0.5, 250)
    assert heater.physics.seen > 200

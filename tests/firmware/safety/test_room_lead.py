"""An air probe that reads too low. This also runs against mutants, so it uses no fixtures."""

from tests.support.guarded import HOUR, then
from tests.support.radiator import ALARM, DROPPED, Heater, idle, settled, sliding


def test_a_probe_a_little_too_cold_is_an_alarm_at_any_power_and_still_believed():
    for boards_w in (0, 100, 250, 500):
        heater = settled(boards_w)
        assert heater.live(72, boards_w, -3200) in ([(9, ALARM)], [(10, ALARM)])
        assert heater.guard.temp_mc == heater.air_mc - 3200
        assert heater.live(5, boards_w, -2000) == []
        assert heater.live(10, boards_w) == [(9,)]
    assert settled().live(48, 250, -1200) == []


def test_a_probe_far_too_cold_gives_way_to_the_heat_sink_until_it_is_back():
    for boards_w in (0, 250, 500):
        heater = settled(boards_w)
        assert heater.live(12, boards_w, -9000)[-1] in ((3, *DROPPED), (4, *DROPPED))
        assert abs(heater.guard.temp_mc - heater.air_mc) < 700
        assert heater.live(24, boards_w, -1500) == []
        assert heater.live(10, boards_w) == [(9,)]
        assert heater.guard.temp_mc == heater.air_mc


def test_a_dropped_probe_still_tells_of_a_sudden_change():
    heater = settled()
    heater.live(12, 250, -9000)
    heater.live(0.2, 250, -6000)
    assert heater.guard.temp_mc > heater.air_mc + 1500


def test_a_fall_is_judged_at_the_first_rest_that_a_heater_ever_has():
    heater = Heater()
    assert heater.live(0.1, 0) + heater.live(20, 500) == []
    assert heater.live(12, 0, -9000)[-1][1:] == DROPPED


def test_a_dropped_probe_must_come_nearly_all_the_way_back():
    heater = settled(0)
    assert heater.live(4, 0, -9000)[-1][1:] == DROPPED
    assert heater.live(24, 0, -1100) == []


def test_a_probe_that_is_seen_to_be_back_at_rest_is_no_sign():
    heater = settled(0)
    heater.live(6, 0, -3000)
    heater.live(3, 0)
    assert heater.live(7 * 24, 500, sink_mk=then(30, 0, 3500))[-1][1:] == ()
    heater = idle()
    heater.live(1.5, 0, -9000)
    heater.live(1.5, 0)
    assert heater.live(12, 500) == []


def test_a_probe_that_is_nearly_back_at_rest_is_not_judged_by_its_fall():
    heater = idle()
    heater.live(1.5, 0, -3000)
    heater.live(3, 0, -1100)
    assert heater.live(12, 500, -1100) == []


def test_sun_on_the_heat_sink_is_not_held_against_a_later_fall():
    heater = idle()
    heater.live(2, 100, sink_mk=9000)
    heater.live(3, 100)
    assert heater.live(12, 500, -3000, -3000) == []


def test_a_heat_sink_that_is_still_cooling_is_not_at_rest():
    heater = settled(500)
    heater.live(1.3, 0, sink_mk=3000)
    heater.live(0.3, 0)
    assert heater.live(7 * 24, 500, sink_mk=3500)[-1][1:] == ()


def test_a_mild_afternoon_does_not_acquit_a_probe():
    heater = settled(500)
    heater.live(12, 500, -3200)
    assert heater.live(3, 500) + heater.live(7 * 24, 500, -3200) == []


def test_a_window_that_was_opened_long_ago_is_no_sign():
    heater = settled(500)
    heater.live(0.2, 500, -2000)
    heater.live(6, 500)
    assert heater.live(7 * 24, 500, sink_mk=sliding(3500))[-1][1:] == ()
    heater = settled(500)
    heater.live(6, 500, sink_mk=sliding(3500))
    heater.live(0.2, 500, -2000, 3500)
    assert heater.live(7 * 24, 500, sink_mk=3500)[-1][1:] == ()


def test_a_small_fall_is_a_sign_for_as_long_as_some_of_it_stays():
    heater = settled(500)
    heater.live(6, 500, -1100)
    assert len(heater.live(7 * 24, 500, lambda minute: sliding(-2400)(minute) - 1100)) == 1


def test_a_probe_that_slides_far_out_is_dropped_only_once_that_has_outlasted_the_sun():
    assert settled(500).live(14, 500, sliding(-9000))[-1] == (12, *DROPPED)
    assert settled(500).live(14, 500, sliding(-6000))[-1][1:] == (ALARM,)
    assert settled(500).live(14, 500, -6000) == [(4, *DROPPED)]


def test_no_other_heater_rests_for_a_fall():
    def rests(heater, air_mk):
        heater.live(0.15, 250, air_mk)
        return not heater.guarded.outputs[3]

    assert rests(idle(), -10_000)
    assert not rests(idle(), -1500) and not rests(settled(), -10_000)
    frosty = idle()
    frosty.live(0.15, 0, -10_000, -10_000)
    assert frosty.guarded.outputs[3]
    heater = idle()
    heater.live(1, 0, -12_000)
    assert not rests(heater, -12_000)


def test_a_heater_that_has_never_heated_takes_no_small_excess_at_rest_into_its_work():
    for air_mk, sink_mk in ((-1700, 0), (-1900, 0), (0, 9000)):
        heater = idle()
        heater.live(1.5, 0, air_mk, sink_mk)
        assert heater.live(12, 500, air_mk) == []


def test_a_rest_outlasts_the_heat_sinks_lag_and_no_more():
    heater = idle()
    heater.live(0.75, 0, -3000)
    assert not heater.guarded.outputs[3]
    assert heater.live(12, lambda _: 500 * heater.guarded.outputs[3], -3000) == [(9, ALARM)]
    heater = idle()
    heater.live(1.25, 0, -3000, -3000)
    assert heater.guarded.outputs[3]


def test_a_probe_is_dropped_within_the_hour_when_a_fall_hides_a_hot_room():
    heater = settled(500)
    heater.live(24, 500, 7000, 7000)
    assert heater.live(2, 500, -5000, 7000) == [(1, *DROPPED)]


def test_sun_that_leaves_both_probes_hides_no_hot_room():
    heater = settled(0)
    heater.live(3, 0, 4000, 4000)
    assert heater.live(0.6, 0, 300, 11_000) + heater.live(3, 0) == []


def test_a_fall_in_a_hot_room_drops_nothing_by_itself():
    heater = settled(500)
    heater.live(24, 500, 8000, 8000)
    assert heater.live(2, 500, 7000, 7000) == []


def test_a_heater_does_not_rest_into_frost_on_its_own_warmth():
    heater = Heater()
    heater.live(2, 500)
    heater.live(1, 500, -14_000, -14_000)
    assert heater.guarded.outputs[3]


def test_an_elements_pulses_are_judged_on_the_whole():
    heater = settled(resistance_w=1000)
    assert heater.live(48, 250, sink_mk=lambda minute: 6000 if minute % 90 < 60 else -12_000) == []


def test_a_heater_that_is_installed_in_the_sun_is_not_convicted_by_the_shade():
    heater = Heater()
    assert heater.live(4, 0, 8000) + heater.live(24, 0) + heater.live(24, 250) == []


def test_a_restart_before_the_lead_is_known_convicts_nothing():
    assert Heater(full_mk=52_000, kept=(0, 40_000, 0)).live(48, 500) == []


def test_boards_that_cannot_report_may_be_a_fifth_over_their_rating():
    heater = settled(500)
    heater.guarded.readings.linked, heater.full_mk = False, 40_000
    assert heater.live(24, 500) == []


def test_the_button_starts_afresh():
    heater = settled()
    heater.live(12, 250, -9000)
    heater.guard.reset()
    assert heater.live(2, 250, -9000) == [(0,)]


def test_a_dropped_probe_stays_so_through_a_restart():
    heater = Heater(kept=(0, 34_000, 0))
    heater.physics.owing = 2
    assert heater.live(24, then(HOUR * 3, 0, 250), -9000) == [(0, *DROPPED)]
    assert heater.live(14, 0)[-1][1:] == () and not heater.physics.owing


def test_only_a_fall_in_a_heater_that_has_hardly_worked_is_kept_as_a_doubt():
    for heater, owing in ((idle(), 1), (settled(), 0)):
        heater.physics.owing = 0
        heater.live(0.5, 250, -3000, -3000)
        assert heater.physics.owing == owing


def test_a_heat_sink_that_stands_in_is_not_taken_for_hot_air_after_a_restart():
    heater = Heater(kept=(0, 34_000, 100), lead_mk=34_000)
    heater.physics.owing = 2
    for _ in range(12):
        heater.live(0.25, 500, -7000)
        assert heater.air_mc - 7000 < heater.guard.temp_mc < heater.air_mc + 2000


def test_an_elements_supply_may_be_a_tenth_high():
    def faults(air_mk, sink_mk, **config):
        heater = Heater(**config)
        return heater.live(0.1, 0) + heater.live(20, 500) + heater.live(12, 500, air_mk, sink_mk)

    assert faults(0, 3500) and not faults(0, 7000, resistance_w=100)
    assert faults(-7000, 0, resistance_w=100)  # after a fall, less is excused


def test_a_deep_fall_convicts_under_power_before_the_lead_is_sure():
    heater = Heater()
    heater.live(0.1, 0)
    heater.live(4, 500)
    assert heater.live(5, 500, -14_000)[-1][1:] == DROPPED


def test_an_alarm_before_the_lead_is_sure_calls_one_rest_that_shows_how_far_the_probe_is_out():
    def slip(further_mk):
        heater, resting = idle(), []
        heater.live(2.4, 500)
        heater.live(3, 0)

        def boards_w(_):
            resting.append(not heater.guarded.outputs[3])
            return 500 * (not resting[-1])

        heater.live(0.5, 0, -3200)
        changes = heater.live(16, boards_w, lambda minute: sliding(further_mk)(minute) - 3200)
        return changes, sum(resting[2 * HOUR :])

    assert slip(0) == ([(9, ALARM)], 90)
    assert slip(-3000)[0] == [(9, ALARM), (12, *DROPPED)]


def test_no_fall_calls_a_rest_of_more_than_four_hours():
    heater = Heater()
    heater.live(0.2, 0, 10_000, 10_000)
    heater.live(4, 0, -7000, -7000)
    assert heater.guarded.outputs[3]

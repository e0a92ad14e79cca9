"""What an upper probe proves. This also runs against mutants, so it uses no fixtures."""

from tests.support.guarded import HOUR, Guarded, heating, noisy, rising, swinging, then


def settling(from_mc, to_mc):
    """A probe in the air."""
    return lambda minute: to_mc + int((from_mc - to_mc) * 0.82**minute)


def test_a_cold_probe_that_falls_out_into_warmer_air_does_not_answer_for_a_small_tank():
    tank = heating(volume_l=20, element=-1)
    minutes = tank.run(2 * HOUR, 5000, settling(5000, 28_000))
    assert 5 + 2.4 * minutes * 60 * 2000 / (20 * 4186) < 90  # its losses take the rest
    tank = heating(volume_l=20, element=-1)
    assert tank.run(10, 5000, rising(5000, 3000)) == 8


def test_a_rise_that_outlasts_a_rest_is_no_probe_in_the_air():
    tank = heating(volume_l=20, element=-1)
    assert tank.run(2 * HOUR, 5000, rising(10_000, 100)) > 30


def test_a_low_element_is_answered_by_a_smaller_rise():
    water = rising(5000, 600)
    assert heating(volume_l=40, element=1).first_rest(45, water, water) is None
    assert heating(volume_l=40, element=-1).first_rest(45, 5000, water)


def test_a_probe_that_freezes_while_it_is_far_behind_its_water_leaves_little_to_allow():
    def allowed(mk_a_minute):
        tank = Guarded(element=-1).woken(10_000, 36_500)
        tank.run(5, 10_000, rising(36_500, -100))
        tank.run(3, 10_000, rising(36_000, mk_a_minute))
        tank.resistance = True
        return tank.first_rest(300, 10_000, tank.readings.upper_mc)

    assert allowed(2000) < allowed(400) - 50


def test_a_rise_under_heat_shows_how_cool_the_water_is():
    def allowed(minutes, mk_a_minute, resistance=True):
        tank = Guarded(element=-1, resistance=resistance)
        tank.run(8, 10_000, 20_000)
        tank.run(minutes, 10_000, rising(20_000, mk_a_minute))
        tank.resistance = False
        tank.run(15, 10_000, tank.readings.upper_mc)
        tank.resistance = True
        return tank.first_rest(300, 10_000, tank.readings.upper_mc)

    assert (allowed(5, 300), allowed(45, 100)) == (84, 55)
    assert max(allowed(15, 100), allowed(5, 300, resistance=False)) < 40


def test_a_plunge_that_does_not_slow_is_a_running_tap():
    def allowed(upper):
        tank = Guarded(element=-1).woken(5000, 60_000)
        tank.run(50, 5000, upper)
        tank.run(30, 5000, tank.readings.upper_mc)
        tank.resistance = True
        return tank.first_rest(300, 5000, tank.readings.upper_mc)

    assert allowed(rising(60_000, -550)) > allowed(settling(60_000, 32_500)) + 30


def test_the_tail_of_a_plunge_from_before_a_restart_vouches_for_nothing():
    def allowed(upper):
        return heating(element=-1).run(3 * HOUR, 50_000, upper)

    assert (allowed(settling(42_000, 20_000)), allowed(20_000)) == (44, 43)  # but for rounding


def test_a_draw_gives_the_retries_back():
    tank = heating(element=-1, volume_l=60)
    tank.run(3 * HOUR, 10_000, 30_000)
    tank.run(3, 10_000, then(1, 30_000, 27_000))
    tank.first_rest(HOUR, 10_000, 27_000)
    tank.run(10, 10_000, 27_000)
    assert tank.run(2 * HOUR, 10_000, 27_000) > 5


def test_an_element_under_the_lower_of_two_probes_may_go_unanswered_for_longer():
    lone = heating(probes={"main": {}}).first_rest(99, 23_000, None)
    assert heating(element=1).first_rest(99, 23_000, 23_000) > lone + 15


def test_a_draw_does_not_pay_for_an_element_that_no_probe_watches():
    tank = heating()
    tank.run(3 * HOUR, 30_000, None)
    assert tank.run(HOUR, 10_000, None) < 5


def test_a_draw_from_a_warm_tank_pays_only_for_an_element_that_is_known_to_be_low():
    def allowed(element):
        tank = heating(element=element)
        tank.run(2 * HOUR, 45_000, 45_000)
        return tank.run(HOUR, lambda minute: max(31_000, 45_000 - 1000 * minute), 45_000)

    assert allowed(1) > allowed(0) + 10


def test_idle_boards_shut_down_at_once_when_the_whole_tank_can_take_no_more():
    tank = heating(volume_l=20)
    assert tank.first(lambda: tank.physics.closing, HOUR, 23_000, 23_000, 500) < 40


def test_boards_that_owe_nothing_are_not_held_for_the_elements_debt():
    tank = heating(element=-1)
    tank.run(20, 10_000, rising(40_400, -20))
    tank.run(3 * HOUR, 10_000, 40_000)
    tank.run(5, 63_000, 40_000)
    assert tank.physics._debt.paused_ms == 0


def test_a_cool_probe_that_goes_on_falling_for_an_hour_is_in_the_water():
    def upper(minute):
        return settling(60_000, 30_000)(minute) - 100 * minute

    tank = heating(element=-1).woken(5000, 60_000)
    assert tank.run(55, 5000, upper) < 35
    assert tank.run(HOUR, 5000, lambda minute: upper(minute + 56)) > 30


def test_a_second_rise_answers_for_the_heat_of_the_first():
    tank = heating(element=-1)
    tank.run(70, 5000, then(5, 20_000, 21_000))
    assert tank.run(50, 5000, then(1, 21_000, 22_500)) == 51


def test_a_plunge_gives_no_retry_to_an_element_that_has_not_rested_and_takes_none_back():
    def retries(before):
        tank = Guarded(element=-1)
        tank.run(1, 40_000, 20_000)
        tank.physics._debt._retries, tank.physics._debt._element_uk = before, 1_100_000
        tank.run(5, 40_000, 20_000)
        return tank.physics._debt._retries

    assert (retries(0), retries(2)) == (0, 2)
    tank = heating(element=-1)
    tank.run(3 * HOUR, noisy(40_000), noisy(20_000))
    assert tank.physics._debt._retries == 1


def top_rise_k(tank, minutes, upper):
    """What the element may add to the top of 15 L while the probe reads `upper`, in 5 s steps."""
    tank.resistance = True
    steps = sum(tank.tick(10_000, upper(step), step_s=5)[1] for step in range(12 * minutes))
    return 2.4 * 5 * steps * 2000 / (15 * 4186)


def test_a_probe_that_freezes_as_it_plunges_answers_for_no_more_heat():
    for frozen, most_k in ((lambda step: 45_000, 24), (noisy(45_000), 26)):
        tank = Guarded(element=-1, volume_l=15).woken(10_000, 57_000)
        for step in range(25):
            tank.tick(10_000, 57_000 - 500 * step, step_s=5)
        assert top_rise_k(tank, 20, frozen) < most_k


def test_a_probe_that_freezes_as_it_rises_does_not_answer_for_all_the_heat_after_that():
    tank = Guarded(element=-1, volume_l=15).woken(10_000, 37_000)
    tank.run(5, 10_000, rising(37_000, -100))
    for step in range(49):
        tank.tick(10_000, 36_500 + 170 * step, step_s=5)
    assert top_rise_k(tank, 20, lambda step: 44_660) < 22


def test_a_probe_that_falls_out_far_behind_its_water_leaves_little_to_allow_once_cold():
    tank = Guarded(element=-1, volume_l=15).woken(10_000, 20_000)
    tank.run(5, 10_000, rising(20_000, 3200))
    assert top_rise_k(tank, 30, lambda step: settling(36_000, 17_000)(step / 12)) < 15


def test_a_dip_within_a_probes_noise_starts_no_plunge():
    def allowed(dip_mk):
        tank = heating(element=-1)
        tank.run(20, 10_000, rising(29_000, 20))
        tank.tick(10_000, 29_400 - dip_mk)
        return tank.first_rest(300, 10_000, 29_400)

    assert allowed(200) == allowed(0) != allowed(400)


def test_heat_in_flight_stays_owed_when_a_rise_turns_into_a_fall_unless_a_draw_turned_it():
    def owed(from_mc, lower_mc, mk_a_minute=1000):
        tank = heating(element=-1, volume_l=40)
        tank.run(12, 20_000, rising(from_mc, mk_a_minute))
        tank.tick(lower_mc, tank.readings.upper_mc - 3000)
        return owed_k(tank)

    assert [owed(38_000, 20_000), owed(38_000, 19_000)] == [2.7, -0.4]
    assert [owed(20_000, 20_000), owed(20_000, 19_000)] == [4.1, 0.5]  # cold, so more is kept
    assert owed(38_000, 19_000, mk_a_minute=0) == 0.2


def owed_k(tank):
    return round(tank.physics._debt._element_uk / 1e6, 1)


def test_a_warm_probes_rise_pays_less_under_fierce_heat():
    def owed(from_mc):
        tank = heating(element=-1, volume_l=40)
        tank.run(6, 10_000, from_mc)
        tank.tick(10_000, from_mc + 600)
        return owed_k(tank)

    assert (owed(40_000), owed(30_000)) == (4.0, 1.5)


def test_a_cold_probes_first_fall_clears_less_than_one_that_follows_a_draw():
    def owed(mc, drawn):
        tank = Guarded(element=-1, volume_l=40).woken(10_000, mc + 3000 * drawn)
        tank.resistance = True
        tank.run(3, 10_000, mc)
        tank.physics.coming_uk, tank.physics._debt._element_uk = 20_000_000, 8_000_000
        tank.tick(10_000, mc - 3000)
        return owed_k(tank)

    assert [owed(30_000, False), owed(30_000, True), owed(40_000, False)] == [7.6, 2.7, 2.7]


def test_heat_is_kept_for_a_cold_plug_from_a_warmer_probe_if_that_is_plunging():
    def given(lower_mc):
        tank = heating(element=-1, volume_l=20).woken(lower_mc, 44_900)
        return tank.run(7, lower_mc, rising(44_300, -600))

    assert (given(5000), given(35_000)) == (4, 5)


def test_a_draw_counts_for_an_hour_and_a_half_of_rest():
    def owed(rest_min):
        tank = Guarded(element=-1, volume_l=40, resistance=True).woken(10_000, 33_000)
        tank.run(1, 10_000, 30_000)
        tank.resistance = False
        tank.run(rest_min, 10_000, 30_000)
        tank.physics.coming_uk, tank.physics._debt._element_uk = 20_000_000, 8_000_000
        tank.tick(10_000, 27_000)
        return owed_k(tank)

    assert (owed(80), owed(100)) == (2.0, 6.1)


def test_after_a_restart_a_fall_proves_the_probe_only_if_no_air_would_make_it():
    def known(upper):
        tank = Guarded(element=-1)
        tank.run(9, 10_000, upper)
        return tank.physics._debt._headroom.known_mc // 1000

    assert known(settling(55_000, 20_000)) == known(settling(40_000, 30_000)) == 60
    assert known(rising(55_000, -300)) == 52
    assert known(lambda minute: 55_000 - 300 * minute**2) < 50  # it quickens
    assert known(lambda minute: 34_000 - 100 * minute) == 60


def test_a_cold_probe_that_has_risen_briskly_for_forty_minutes_answers_for_the_heat_before():
    def first_rest(mk_a_minute):
        tank = Guarded(element=-1, volume_l=150)
        tank.run(90, 5000, then(HOUR, 8000, 5000))
        tank.resistance = True
        return tank.first_rest(200, 5000, rising(5000, mk_a_minute))

    assert first_rest(120) is None
    assert first_rest(80) == 92


def test_mains_water_may_be_what_warms_a_cold_lower_probe_unless_it_has_just_chilled_it():
    def first_rest(from_mc, wait=0, **config):
        tank = Guarded(volume_l=100, **config).woken(from_mc, 45_000)
        tank.run(5 + wait, noisy(5000), lambda minute: swinging(45_000)(minute + 55))
        tank.resistance = True
        return tank.first_rest(100, rising(5000, 220), 45_000)

    assert first_rest(40_000) is None
    assert 30 < first_rest(5000) < 90 and 30 < first_rest(40_000, wait=26 * HOUR) < 90
    assert first_rest(40_000, element=-1) < 70


def test_heat_that_such_a_rise_pays_for_is_taken_to_be_in_the_top():
    def known(lower_mc):
        tank = Guarded(volume_l=100).woken(lower_mc, 40_400)
        tank.run(20, lower_mc, rising(40_400, -20))
        tank.resistance = True
        tank.run(25, rising(lower_mc, 500), 40_000)
        return tank.physics._debt._headroom.known_mc // 1000

    assert (known(5000), known(32_000)) == (60, 44)
    tank = heating(volume_l=100)  # but not twice, where the upper probe's rise leaves it owed
    tank.run(25, rising(5000, 300), rising(5000, 300))
    assert tank.physics._debt._headroom.known_mc == 40_000

"""How hot the water may be, when a probe turns from a rise to a fall. No fixtures, for mutants."""

from tests.support.guarded import HOUR, Guarded, heating, rising


def risen(mk_a_minute=2000, minutes=4, from_mc=15_000, **config):
    """30 L that has been heated for these minutes, long after the controller's start."""
    tank = Guarded(**{"element": -1, "volume_l": 30} | config)
    tank.run(HOUR, 10_000, from_mc + 3000)
    tank.run(30, 10_000, from_mc)
    tank.resistance = True
    tank.run(minutes, 10_000, rising(from_mc, mk_a_minute))
    return tank


def follow(tank, *steps_mk):
    """The reading moves by one of these each minute. Then, how far over it the water may be."""
    for step_mk in steps_mk:
        tank.tick(10_000, tank.readings.upper_mc + step_mk)
    return (tank.physics._debt._headroom.known_mc - tank.readings.upper_mc) // 1000


def test_the_fall_of_a_cold_probe_that_was_rising_leaves_the_water_far_ahead_of_it():
    rose, rested = risen(1000, 8), risen(minutes=0)
    assert (follow(rose, -1500, -1500, -1000), follow(rested, -1500, -1500, -1000)) == (17, 8)


def test_so_does_the_heat_that_goes_in_while_it_falls():
    def known(resistance):
        tank = risen(1000, 6)
        tank.resistance = resistance
        return follow(tank, *[-500] * 5)

    assert (known(True), known(False)) == (18, 13)


def test_a_rise_that_outlasts_the_heat_shows_that_the_probe_had_not_come_out_before():
    def ahead(step_mk):
        tank = risen()
        tank.resistance = False
        follow(tank, 2000, step_mk, step_mk)
        return tank.physics._debt._headroom._ahead_mk // 1000

    assert (ahead(500), ahead(0)) == (20, 24)


def test_a_fall_that_quickens_after_its_second_minute_was_in_the_water():
    def known(*steps_mk):
        tank = risen(1000, 8)
        tank.resistance = False
        return follow(tank, *steps_mk)

    assert (known(-500, -1000, -1500, -2000), known(-2000, -1600, -1300, -1100)) == (5, 17)


def test_a_small_fall_proves_nothing_after_a_brisk_rise_or_one_without_heat():
    def needed(tank):
        return tank.physics._debt._headroom._needed_mk // 100 / 10

    unheated = risen(minutes=0, resistance_w=0)
    follow(unheated, 500, 500, 500)
    assert [needed(risen(400, volume_l=200)), needed(risen()), needed(unheated)] == [0.8, 2.1, 2.0]
    assert needed(risen(400, from_mc=40_000)) == 0


def test_a_rise_past_any_air_pays_for_the_heat_that_it_was_not_trusted_for():
    def owed(from_mc):
        return risen(1000, 6, from_mc).physics._debt._element_uk // 100_000 / 10

    assert (owed(29_500), owed(30_500)) == (3.3, 1.7)


def test_the_heat_counts_in_a_gentle_fall_too_if_the_probe_was_rising():
    def ahead(resistance):
        tank = risen(1000, 3)
        follow(tank, 0, 0)
        tank.resistance = resistance
        follow(tank, *[-100] * 5)
        return tank.physics._debt._headroom._ahead_mk // 1000

    assert ahead(True) > ahead(False) + 5


def test_no_fall_in_the_air_seems_to_quicken_while_its_slope_builds_up():
    for air_mc in range(0, 12_000, 1000):
        tank = risen(1500, 8, 20_000)
        tank.resistance = False
        for step in range(1, 72):
            tank.tick(10_000, air_mc + int((32_000 - air_mc) * 0.9917**step), step_s=5)
        assert tank.physics._debt._headroom.known_mc // 1000 == 39


def test_a_warm_probe_proves_itself_anew_after_a_rise_without_passing_its_old_low():
    tank = risen(minutes=0, from_mc=45_000)
    tank.resistance = False
    follow(tank, 2000, 2000, 2000, 0, 0, 0, 0)
    tank.physics._debt._element_uk = 3_000_000
    follow(tank, -300, -300, -300)
    assert tank.physics._debt._element_uk < 1_500_000


def test_a_draw_that_chills_a_warm_bottom_earns_no_credit_even_if_the_upper_probe_plunges():
    def owed_uk(from_mc):
        tank = Guarded(element=-1).woken(from_mc, 60_000)
        tank.run(20, lambda minute: max(10_000, from_mc - 4000 * minute), rising(60_000, -200))
        return tank.physics._debt._element_uk

    assert owed_uk(29_000) < -1_000_000 and owed_uk(50_000) == 0


def test_a_draws_credit_is_spent_as_the_upper_probe_shows_that_draw():
    def owed(end_mc):
        tank = Guarded(element=-1).woken(28_000, 60_000)
        tank.run(10, rising(28_000, -500), 60_000)
        tank.run(30, 23_000, lambda minute: max(end_mc, 60_000 - 300 * minute))
        return tank.physics._debt._element_uk // 100_000 / 10

    assert [owed(60_000), owed(55_000), owed(51_000)] == [-3, -1.1, 0]


def test_the_tail_of_a_plunge_into_the_warmest_air_proves_nothing():
    def known_mc(end_mc):
        tank = heating(element=-1).woken(10_000, 60_000)
        tank.run(90, 10_000, lambda minute: end_mc + int((60_000 - end_mc) * 0.82**minute))
        return tank.physics._debt._headroom.known_mc

    assert [known_mc(35_000), known_mc(37_000)] == [60_000, 40_000]


def test_nor_do_readings_that_come_late_during_such_a_plunge():
    for from_s in range(20, 700, 35):
        tank = Guarded(element=-1).woken(10_000, 60_000)
        for s in range(0, from_s + 60, 5):
            taken_s = from_s if 0 < s - from_s <= 10 else s
            tank.tick(10_000, 5000 + int(55_000 * 0.9967**taken_s), step_s=5)
        assert tank.physics._debt._headroom.known_mc > 58_000


def test_a_cold_probes_rise_is_over_once_it_has_stood_for_ten_minutes():
    def doubted(minutes):
        tank = risen(400, volume_l=100)
        tank.resistance = False
        follow(tank, *[0] * minutes)
        return tank.physics._debt._fresh_uk > 0

    assert (doubted(8), doubted(12)) == (True, False)


def test_a_fall_that_begins_just_after_a_restart_does_not_seem_to_quicken():
    tank = heating(element=-1, volume_l=25, resistance_w=3600)
    for step in range(72):
        out = max(0, step - 30)  # it comes out after two and a half minutes of a brisk rise
        tank.tick(10_000, 10_000 + int((20_000 + 400 * (step - out)) * 0.9917**out), step_s=5)
    assert tank.physics._debt._headroom.known_mc >= 60_000


def test_a_trickle_that_the_element_has_made_up_for_is_no_credit():
    def owed(upper_mk_a_minute):
        tank = heating(element=-1, volume_l=60).woken(28_000, 40_000)
        tank.run(12, rising(28_000, -100), rising(40_000, upper_mk_a_minute))
        tank.resistance = False
        tank.run(3, rising(26_700, -100), tank.readings.upper_mc)
        before_uk = tank.physics._debt._element_uk
        tank.run(6, rising(26_000, -400), tank.readings.upper_mc)
        return (before_uk - tank.physics._debt._element_uk) // 1_000_000

    assert (owed(500), owed(-20)) == (0, 3)


def test_two_probes_over_the_element_leave_no_doubt_of_a_cold_rise_and_a_lone_one_does():
    def doubted(upper, **config):
        tank = heating(element=1, volume_l=60, **config)
        tank.run(20, rising(10_000, 300), upper)
        return tank.physics._debt._fresh_uk // 1_000_000

    assert (doubted(rising(10_000, 300)), doubted(None)) == (0, 4)


def credit(end_mc, lower_mc, steps_mk=(500, 1000, 1500, 2000, 2500, 3000, 3500), from_mc=60_000):
    """The upper probe falls by these steps, and then as in air. What its coming to rest earns."""
    tank = Guarded(element=1).woken(lower_mc, from_mc)
    for step_mk in steps_mk:
        tank.tick(lower_mc, tank.readings.upper_mc - step_mk)
    gap_mk, headroom = tank.readings.upper_mc - (end_mc or 0), tank.physics._debt._headroom
    for minute in range(1, 2 * HOUR):
        if headroom.plunging_ms:
            known_mc = headroom.known_mc
        tank.tick(end_mc and lower_mc, end_mc and end_mc + int(gap_mk * 0.82**minute))
    return round((known_mc - headroom.known_mc) / 1000)


def test_a_plunge_that_quickened_has_left_cold_water_under_the_probe_if_the_bottom_is_cold():
    assert [credit(25_000, mc) for mc in (24_000, 15_000, 10_000, 5000)] == [0, 2, 3, 3]
    assert credit(10_000, None) == credit(None, 5000) == 0  # without both probes, nothing is known


def test_but_not_if_the_draw_had_hardly_moved_the_probe_when_its_fall_quickened():
    assert credit(25_000, 5000, (200, 200, 200, 6000)) == 0


def test_a_probe_that_hangs_as_warm_as_air_can_be_after_a_draw_does_not_read_low():
    assert [credit(mc, 24_000) for mc in (27_000, 31_000, 35_000)] == [0, 0, 4]
    assert credit(35_000, 5000, (200, 200, 200, 4500)) == 4


def test_neither_holds_of_a_plunge_that_began_at_its_fastest_or_in_lukewarm_water():
    assert credit(33_000, 5000, (5000, 4000, 3300)) == 0
    assert credit(20_000, 5000, (200, 200, 600, 1200, 2400), from_mc=38_000) == 0


def test_nor_of_one_that_had_slowed_in_warm_water_before_the_probe_came_out():
    assert credit(25_000, 5000, (500, 1000, 1500, 2000, 2500, 3000, 3500, 300, 200, 200)) == 0


def spare_k(*spans, known_mc=60_000):
    """What the margin gives up, after these minutes of these upper readings."""
    tank = Guarded(element=-1)
    tank.physics._debt._headroom.known_mc = known_mc
    for minutes, upper in spans:
        tank.run(minutes, 10_000, upper)
    return round(tank.physics._debt._headroom._spare_mk / 1000)


def test_the_margin_is_less_for_a_probe_that_reads_more_than_a_low_one_could_of_any_air():
    assert [spare_k((5, mc)) for mc in (25_000, 29_000, 35_000, 38_000)] == [0, 2, 4, 0]
    assert spare_k((5, 29_000), (HOUR, rising(29_000, -15))) == 2  # though it then cools
    assert spare_k((5, 33_000), known_mc=41_000) == 1  # it may be in water that is as warm


def test_but_not_while_it_may_still_be_falling():
    assert spare_k((0, 33_000)) == spare_k((5, 35_000), (3, rising(35_000, -500))) == 0


def test_a_restart_owes_the_heat_that_the_lesser_margin_allowed():
    tank, again = heating(element=-1), heating(element=-1)
    tank.run(3 * HOUR, 10_000, 33_000)
    again.physics.owing = tank.physics.owing
    assert again.run(HOUR, 10_000, 33_000) < 2


def test_a_probe_that_has_stopped_falling_proves_nothing_more_by_the_fall_of_its_mean():
    tank = Guarded(element=-1).woken(10_000, 57_000)
    for step in range(25):
        tank.tick(10_000, 57_000 - 20 * step, step_s=5)
    tank.physics._debt._element_uk = 3_000_000
    for _ in range(24):
        tank.tick(10_000, 56_520, step_s=5)
    assert tank.physics._debt._element_uk > 2_900_000

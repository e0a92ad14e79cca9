"""Heat that seems to go nowhere. This also runs against mutants, so it uses no fixtures."""

import itertools

from tests.support.guarded import HOUR, ON, Guarded, heating, noisy, rising, swinging, then


def test_unanswered_heat_rests_the_element_tries_twice_more_and_raises_an_alarm():
    tank = heating()
    cold = noisy(23_000)
    assert [tank.first_rest(200, cold, cold) for _ in range(3)] == [30, 9, 6]
    assert tank.first_fault(200, cold, cold) == (18, "heat-without-rise")
    assert tank.outputs == (True, False, 1, True)
    assert tank.physics.no_heat and not tank.physics.off_peak
    assert [tank.first_rest(200, cold, cold) for _ in range(3)] == [20, 5, None]


def test_a_retry_waits_for_the_probe_to_settle():
    tank = heating()
    tank.first_rest(200, 23_000, 30_000)
    assert tank.first_rest(200, 23_000, rising(30_000, -20)) == 29


def test_one_slow_rise_earns_no_larger_allowance_since_a_tap_may_have_slowed_it():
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

    assert (
        allowed() == allowed((60, rising(35_000, 180))) == allowed((60, rising(35_000, 330))) == 30
    )


def test_retries_spend_no_more_than_any_tank_loses():
    tank = heating()
    tank.run(3 * HOUR, 23_000, 23_000)
    assert 0 < tank.run(20 * HOUR, 23_000, 23_000) <= 20 * HOUR * 20 // 2000 + 4


def test_an_answer_ends_the_alarm():
    tank = heating()
    tank.run(3 * HOUR, 23_000, 23_000)
    assert tank.first_fault(200, rising(23_000, 143), rising(23_000, 143)) == (21,)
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

    assert [allowed(mc) for mc in (63_000, 52_000, 40_000)] == [25, 56, 91]


def test_a_warm_probe_that_cools_has_answered_for_the_heat_and_a_cool_one_has_not():
    assert heating().first_rest(100, 20_000, rising(45_000, -20)) is None
    assert heating().first_rest(100, 20_000, rising(34_000, -20)) == 42


def falling_out(minute):
    return 20_000 + int(40_000 * 0.82**minute)


def test_a_plunge_answers_for_the_heat_before_it_but_not_during_it():
    tank = heating(volume_l=30, element=-1)
    tank.resistance = False
    tank.run(5, 20_000, 60_000)
    tank.tick(20_000, falling_out(1))
    tank.resistance = True
    assert tank.run(35, 20_000, lambda minute: falling_out(minute + 2)) == 2


def test_a_cool_probe_answers_only_by_a_fall_of_two_kelvin_that_no_air_would_make():
    def given(upper):
        tank = heating(element=-1)
        tank.run(3 * HOUR, 10_000, 30_000)
        return tank.run(HOUR, 10_000, upper)

    assert given(lambda minute: 30_000 - 800 * min(minute, 5)) > 40
    assert given(lambda minute: 30_000 - 800 * min(minute, 2)) < 10
    assert given(lambda minute: 30_000 - 120 * minute) > 30
    assert given(lambda minute: 30_000 - 40 * minute) < 10


def test_a_plunge_that_lasts_over_an_hour_is_a_running_tap():
    tank = heating(element=-1).woken(5000, 60_000)
    slowing = lambda minute: 5000 + int(600_000 * 0.95 ** (minute + 47))  # noqa: E731
    resumed = [tank.outputs[1] for _ in tank.minutes(90, 5000, slowing)]
    assert not any(resumed[46:70]) and all(resumed[75:])


def test_a_warm_probe_that_plunges_too_slowly_for_any_air_goes_on_answering():
    def first_rest(from_mc):
        tank = heating(element=-1, volume_l=100).woken(5000, from_mc)
        return tank.first_rest(40, 5000, rising(from_mc, -300))

    assert first_rest(60_000) is None
    assert first_rest(45_000) == 30


def test_a_plunge_ends_when_the_probe_settles_and_not_as_soon_as_it_slows():
    def plunging(mk_a_minute, minutes):
        tank = Guarded(element=-1).woken(5000, 40_000)
        tank.run(3, 5000, rising(38_000, -2000))
        tank.run(minutes, 5000, rising(32_000 - mk_a_minute, -mk_a_minute))
        return tank.physics._debt._headroom.plunging_ms > 0

    assert (plunging(20, 5), plunging(100, 50)) == (False, True)
    assert not plunging(100, 60)  # an hour is the longest


def test_a_small_step_is_no_plunge():
    tank = Guarded(element=-1)
    tank.run(5, 5000, rising(59_500, 100))
    tank.resistance = True
    assert tank.first_rest(58, 5000, rising(59_800, -100)) is None


def test_a_draw_that_chills_the_lower_probe_is_a_credit_to_a_high_element():
    def allowed(lower, upper=30_000, element=-1):
        tank = Guarded(element=element)
        tank.run(20, lower, upper)
        tank.resistance = True
        return tank.first_rest(300, lower(20), upper(20) if callable(upper) else upper)

    draw = then(10, 20_000, 10_000)
    assert allowed(draw) == 60
    assert allowed(then(10, 20_000, 18_000)) == 56
    assert allowed(rising(20_000, -100)) == allowed(draw, element=0) == 39
    assert allowed(draw, then(15, 40_000, 41_000)) == 36
    assert allowed(then(10, 50_000, 10_000)) == 39  # the water under it was hot
    assert allowed(then(10, 50_000, 10_000), then(9, 34_000, rising(33_000, -50))) == 42
    assert allowed(draw, None) == 30
    assert allowed(lambda _: None, then(10, 20_000, 18_500)) == 30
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
        return tank.run(200, 10_000, lambda minute: falling_out(minute + 1))

    assert allowed(rising(55_000, 500)) < allowed(rising(60_200, -20))


def test_a_plunge_is_not_taken_for_one_before_the_probe_has_moved():
    tank = heating(element=-1)
    tank.run(3 * HOUR, 10_000, rising(50_000, 2))
    assert not tank.tick(10_000, 50_360)[1]
    for step in range(1, 40):
        tank.tick(10_000, 50_360 - 200 * step, step_s=5)
    assert tank.tick(10_000, 42_000)[1]


def test_a_rise_pays_most_on_the_heels_of_the_heat():
    tank = heating()
    assert tank.first_rest(200, 20_000, rising(36_000, 20)) is None
    tank = heating()
    tank.run(3 * HOUR, 20_000, 20_000)
    tank.resistance = False
    tank.run(30, 20_000, then(25, 20_000, 21_000))
    tank.resistance = True
    assert tank.run(60, 20_000, 21_000) < 15


def test_a_draw_at_the_lower_probe_pays_for_a_retry():
    def given(lower_mc, upper_mc=30_000):
        tank = heating()
        tank.run(3 * HOUR, lower_mc, upper_mc)
        return tank.run(60, 10_000, upper_mc)

    assert given(29_000) > 30
    assert given(29_000, None) < 5
    assert given(31_000) < 5  # a high element may have been brought nothing but hot water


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
    def learned(tank, mk_a_minute, boards_w=0, lower_mc=32_000):
        tank.run(45, rising(lower_mc, mk_a_minute), 55_000, boards_w)
        return tank.physics.element

    assert learned(heating(), 250) == 1
    assert learned(heating(), 250, boards_w=100) == 1
    assert learned(heating(), 110) == 0
    assert learned(heating(), 250, boards_w=then(20, 1000, 0)) == 0
    assert learned(Guarded(), 250) == 0
    assert learned(heating(), 250, lower_mc=10_000) == 0  # mains water, warmer than the cellar
    assert learned(heating(), 200) == 1
    assert learned(heating(), 400, boards_w=200) == 0
    assert learned(heating(), 200, boards_w=160) == 0
    assert heating().first_rest(100, rising(31_000, 125), 45_000) is None
    assert heating().run(35, lambda minute: 5000 + 400 * minute if minute < 30 else None, 45_000)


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


def test_unanswered_boards_pause_raise_an_alarm_and_lose_their_power():
    tank = Guarded()
    cold = noisy(23_000)
    assert tank.first_pause(300, cold, cold, 1000) == 142
    assert tank.first_fault(300, cold, cold) == (18, "heat-without-rise")
    assert tank.first(lambda: tank.physics.closing, 300, cold, cold) == 10  # time to shut down
    assert tank.first(lambda: tank.outputs[2], 300, cold, cold) == 9
    assert tank.first_pause(100, rising(23_000, 20), cold) == 35


def test_each_source_counts_the_others_unanswered_heat():
    tank = heating()
    tank.run(3 * HOUR, 23_000, 23_000)
    assert [each.first_pause(300, 23_000, 23_000, 1000) for each in (tank, Guarded())] == [97, 142]
    tank = Guarded()
    tank.run(130, 23_000, 23_000, 1000)
    tank.resistance = True
    assert tank.first_rest(300, 23_000, 23_000) == 30  # the top has room that they did not take
    tank = Guarded(element=1)
    tank.run(130, 23_000, 23_000, 1000)
    tank.resistance = True
    assert tank.first_rest(300, 23_000, 23_000) < heating(element=1).first_rest(99, 23_000, 23_000)


def test_boards_that_hold_warm_water_still_are_given_time():
    tank = Guarded()
    tank.first_pause(300, noisy(60_000), noisy(60_000), 1000)
    assert tank.first_fault(3 * HOUR, noisy(60_000), noisy(60_000)) is None
    assert tank.first_pause(100, rising(60_000, -10), rising(60_000, -10)) == 7


def test_a_plunge_that_quickens_shows_that_the_water_was_cooler():
    def allowed(second_draw):
        def upper(minute):
            return 25_000 + int(35_000 * 0.9**minute * (0.8 ** max(0, minute - second_draw)))

        tank = heating(element=-1)
        tank.run(5, 10_000, 60_000)
        return tank.run(3 * HOUR, 10_000, upper)

    assert allowed(6) > allowed(999) + 20
    assert allowed(14) > allowed(999) + 20  # it is cold by then, but has long been falling


def test_heat_is_kept_back_while_the_probe_plunges_and_then_given_in_one_try():
    tank = heating(element=-1)
    tank.run(2, 10_000, 60_000)
    states = [tank.outputs[1] for _ in tank.minutes(3 * HOUR, 10_000, falling_out)]
    spans = [len(list(run)) for _, run in itertools.groupby(states)]
    assert spans[:2] == [5, 36]
    assert spans[2::2] == [27, 6]  # the try, and the retry


def test_the_last_retry_grows_with_the_cold_water_that_may_lie_under_a_cool_probe():
    def tries(lower_mc, upper_mc, idle_min=0):
        tank = heating(element=-1).woken(lower_mc, 45_000)
        tank.run(200, lower_mc, rising(45_000, (upper_mc - 45_000) // 200))  # a running tap
        tank.resistance = False
        tank.run(idle_min, lower_mc, upper_mc)
        tank.resistance = True
        states = [tank.outputs[1] for _ in tank.minutes(4 * HOUR, lower_mc, upper_mc)]
        return [len(list(run)) for on, run in itertools.groupby(states) if on]

    assert tries(31_000, 31_000) == tries(5000, 31_000, idle_min=30) == [53, 8, 7]
    assert tries(19_000, 31_000) == [36, 8, 17, 7]
    assert tries(5000, 31_000) == [23, 8, 30, 7]  # a third of the allowance is the most
    assert tries(5000, 40_000) == [81, 4, 3]


def test_more_is_kept_back_while_a_probe_plunges_towards_cold():
    def given(lower_mc):
        tank = heating(element=-1, volume_l=60).woken(lower_mc, 44_000)
        tank.run(5, lower_mc, rising(44_000, -50))
        return tank.first_rest(30, lower_mc, rising(43_500, -200))

    assert (given(5000), given(35_000)) == (24, None)


def test_an_upper_probe_that_the_lower_one_contradicts_earns_little():
    assert heating().first_rest(200, 35_000, 23_000) < 30
    assert heating().first_rest(200, 34_000, 23_000) == 30


def test_the_water_is_no_cooler_than_the_lower_probe():
    def allowed(lower_mc, upper_mc):
        tank = Guarded()
        tank.run(20, 20_000, rising(45_400, -20))
        tank.resistance = True
        return tank.first_rest(300, lower_mc, upper_mc)

    for upper_mc in (45_000, None):
        assert allowed(56_000, upper_mc) < allowed(45_000, upper_mc) - 20


def test_conduction_to_the_lower_probe_does_not_answer_for_a_high_element():
    creeping = lambda minute: 12_000 + minute // 5 * 250  # noqa: E731
    assert heating(element=-1).run(4 * HOUR, creeping, 30_000) < 65


def test_the_boards_leave_a_resting_element_its_retries():
    tank, cold = heating(), noisy(23_000)
    filled = tank.run(4 * HOUR, cold, cold, lambda minute: 3000 * (minute > 46 and tank.outputs[3]))
    assert filled >= heating().run(4 * HOUR, cold, cold) - 1


def test_a_probe_that_rises_with_the_heat_and_falls_without_it_is_under_a_running_tap():
    def given(before):
        tank = heating(element=-1, volume_l=30)
        tank.run(12, 10_000, before)
        tank.run(20, 10_000, 12_000)
        return tank.run(HOUR, 10_000, lambda minute: 12_000 - 200 * min(minute, 8))

    assert given(lambda minute: 10_000 + 200 * min(minute, 10)) > given(12_000) + 10


def test_a_debt_that_is_mostly_paid_brings_the_retries_back():
    def retries(debt_uk):
        tank = Guarded(element=-1).woken(15_000, 30_000)
        debt = tank.physics._debt
        debt._headroom.known_mc, debt._retries, debt._element_uk = 35_000, 1, debt_uk
        tank.run(2, 15_000, 30_000)
        return debt._retries

    assert (retries(2_400_000), retries(4_000_000)) == (0, 1)


def test_what_a_small_tanks_losses_pay_does_not_put_off_its_last_retry():
    tank = heating(volume_l=15, resistance_w=600)
    states = [tank.tick(30_000, 30_000 - n // 12 * 15, step_s=5)[1] for n in range(12 * 105)]
    assert [5 * len(list(run)) for on, run in itertools.groupby(states) if on] == [580, 145, 175]

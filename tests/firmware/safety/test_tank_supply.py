"""An element without a supply. This also runs against mutants, so it uses no fixtures."""

from tests.support.guarded import HOUR, ON, Guarded, heating, noisy, rising, then


def test_a_meter_that_reads_zero_is_believed():
    tank = heating()
    tank.metered_w = 0
    assert tank.first_fault(60, 30_000, 30_000) == (10, "heat-without-rise")
    assert tank.run(3 * HOUR, 30_000, 30_000) == 3 * HOUR + 1
    tank.metered_w = 2000
    assert tank.tick(30_000, 30_000) == ON
    assert tank.guard.faults == ()
    tank = Guarded()
    tank.metered_w = 0
    assert tank.first_fault(60, 30_000, 30_000) is None


def test_hot_water_excuses_an_element_that_gives_no_heat():
    for metered_w in (None, 0):
        tank = heating()
        tank.metered_w = metered_w
        tank.run(3 * HOUR, noisy(55_000), noisy(55_000))
        assert (tank.physics.no_heat, tank.guard.faults) == (True, ())
        assert tank.first_fault(8, 49_000, then(5, 55_000, 49_000)) is None
        assert not tank.physics.no_heat


def off_peak():
    tank = heating()
    tank.guard.supplied = False
    assert tank.first_fault(3 * HOUR, 30_000, 30_000) is None
    assert tank.physics.off_peak
    return tank


def test_an_element_without_heat_outside_cheap_hours_keeps_its_allowance_for_them():
    tank = off_peak()
    assert tank.run(3 * HOUR, 30_000, then(10, 30_000, 20_000)) == 63  # half of it
    tank.guard.supplied = True
    assert tank.run(30, 20_000, 20_000) == 31
    assert tank.first_rest(2 * HOUR, 20_000, 20_000)
    assert tank.run(2 * HOUR, 20_000, 20_000) > 10
    assert tank.first_fault(2 * HOUR, rising(20_000, 143), rising(20_000, 143))[1:] == ()
    tank.run(60, rising(30_000, 143), rising(30_000, 143))
    tank.guard.supplied = False
    tank.run(60, rising(38_700, 143), rising(38_700, 143))  # the contactor's clock may be late
    assert tank.physics.off_peak
    tank.physics.midday = True
    tank.run(10, rising(47_400, 143), rising(47_400, 143))
    assert not tank.physics.off_peak


def test_an_off_peak_element_may_stay_on_while_a_warm_probe_vouches_for_it():
    tank = off_peak()
    tank.run(10, 30_000, then(1, 30_000, 56_000), 1000)
    assert tank.run(4 * HOUR, 30_000, rising(56_000, -10)) == 228
    assert tank.physics.no_heat
    assert tank.first(lambda: tank.physics.no_heat, 10, 30_000, then(3, 53_600, 49_000)) is None
    tank.run(2, 30_000, rising(49_000, -600))
    assert tank.run(16, 30_000, rising(47_200, -500)) < 15


def test_an_element_that_works_is_judged_across_the_thermostats_range():
    tank = heating()
    water = lambda minute: 49_000 + 2000 * (minute // 10 % 2)  # noqa: E731
    assert tank.first(lambda: tank.physics.no_heat, 8 * HOUR, 10_000, water, 1000)


def test_an_off_peak_tanks_own_thermostat_is_excused_at_night():
    tank = off_peak()
    tank.guard.supplied = True
    tank.run(4 * HOUR, noisy(55_000), noisy(55_000), 10)
    assert (tank.physics.no_heat, tank.guard.faults) == (True, ())


def test_outside_cheap_hours_an_element_is_spared_until_it_has_been_seen_to_work_then():
    tank = heating()
    tank.guard.supplied = False
    assert tank.first_rest(HOUR, 30_000, 30_000) == 29  # 4 K, of 7.4
    assert tank.run(2 * HOUR, 30_000, 30_000) == 0
    tank.guard.supplied = True
    assert tank.first_rest(HOUR, 30_000, 30_000) == 17  # its retries are still in hand
    tank = heating()
    tank.guard.supplied, tank.physics.midday = False, True
    tank.run(30, rising(30_000, 143), rising(30_000, 143))
    assert tank.first_rest(2 * HOUR, 34_300, 34_300) > 35


def test_the_days_try_is_large_enough_for_the_cold_water_until_a_day_has_shown_no_supply():
    def tried(tank, lower_mc):
        tank.guard.supplied, tank.resistance = False, False
        tank.woken(lower_mc, 44_000).run(140, lower_mc, rising(44_000, -100))
        tank.resistance = True
        return tank.run(3 * HOUR, lower_mc, 30_000)

    tank = heating(element=-1)
    assert (tried(heating(), 28_000), tried(tank, 10_000), tank.physics.by_day) == (61, 62, None)
    tank.guard.supplied = True
    tank.run(1, 10_000, 30_000)
    assert (tried(tank, 10_000), tank.physics.by_day) == (15, False)
    unknown = heating()  # its element may be low, where 4 K would be answered
    unknown.physics.by_day = False
    assert tried(unknown, 10_000) == 29


def test_the_night_keeps_what_the_cold_water_may_take_unless_that_leaves_the_day_under_5_k():
    def tried(lower_mc):
        tank = Guarded(element=-1)
        tank.guard.supplied = False
        tank.woken(lower_mc, 44_000).run(140, lower_mc, rising(44_000, -100))
        tank.resistance = True
        tank.run(3 * HOUR, lower_mc, 34_000)
        return round(tank.physics._debt._element_uk / 1e6)

    assert [tried(20_000), tried(10_000), tried(1000)] == [8, 5, 5]


def test_an_element_is_spared_before_a_cooling_probe_can_no_longer_vouch_for_it():
    def owed(from_mc):
        tank = heating(element=-1, volume_l=40).woken(15_000, from_mc)
        tank.guard.supplied = False
        most_uk = 0
        for _ in tank.minutes(HOUR, 15_000, lambda minute: from_mc - minute // 20 * 200):
            most_uk = max(most_uk, tank.physics._debt._element_uk)
        return round(most_uk / 1e6)

    assert (owed(39_000), owed(36_900)) == (8, 5)


def test_what_the_losses_pay_by_day_is_kept_for_the_night_unless_the_probe_has_risen():
    def given(upper):
        tank = heating(element=-1)
        tank.guard.supplied = False
        tank.run(HOUR, 30_000, 30_000)
        return tank.run(9 * HOUR, 30_000, upper)

    assert (given(30_000), given(30_300)) == (0, 4)


def test_the_days_try_waits_until_the_upper_probe_can_show_an_answer():
    tank = heating(element=-1).woken(10_000, 60_000)
    tank.guard.supplied = False
    plunge = lambda minute: 25_000 + int(35_000 * 0.9**minute)  # noqa: E731
    assert [tank.run(45, 10_000, plunge), tank.run(2 * HOUR, 10_000, plunge(45))] == [15, 7]


def test_an_element_that_stops_working_by_day_is_spared_again_once_that_day_has_ended():
    tank, seen = heating(), []
    tank.physics.by_day = True
    for supplied in (False, True, False, True):
        tank.guard.supplied = supplied
        tank.run(3 * HOUR, 30_000, 30_000)
        seen.append(tank.physics.by_day)
    assert seen == [True, None, None, False] and tank.physics.off_peak


def test_a_short_top_up_shows_a_supply_by_day_if_nothing_else_can_have_made_the_rise():
    def shown(lower, upper, minutes=10, boards_w=0, resistance=True, by_day=False):
        tank = Guarded(resistance=resistance)
        tank.guard.supplied, tank.physics.midday, tank.physics.by_day = False, True, by_day
        tank.run(minutes, lower, upper, boards_w)
        return tank.physics.by_day

    warm, cold = rising(55_000, 143), rising(12_000, 300)
    assert shown(warm, warm) and shown(rising(32_000, 700), 58_000)
    assert not shown(rising(40_000, 200), 60_000, HOUR)  # heat that spreads from the top
    assert not shown(rising(12_000, 700), 58_000)
    assert not shown(warm, warm, resistance=False)
    assert not shown(warm, warm, boards_w=1000)
    assert not shown(rising(32_000, 430), 58_000, 45, boards_w=1000)  # in a sixth of the tank
    assert not shown(12_000, cold)  # mains water that is warmer than the tank
    assert shown(cold, cold, by_day=None) is None
    drawn = lambda minute: max(24_000 - 1500 * minute, cold(minute - 10))  # noqa: E731
    assert shown(drawn, drawn, 30)  # a draw has shown that the mains is colder
    assert not shown(20_000, rising(40_000, 15), 3 * HOUR)


def test_a_rise_that_may_be_warm_mains_is_believed_for_a_while_but_leaves_the_night_a_retry():
    def given(rise_mk=300, by_day=None, off_peak=False):
        tank = heating(element=-1)
        tank.guard.supplied, tank.physics.by_day, tank.physics.off_peak = False, by_day, off_peak
        tank.run(10, 10_000, rising(12_000, rise_mk))
        by_day = tank.run(4 * HOUR, 10_000, 12_000 + 10 * rise_mk)
        tank.guard.supplied = True
        return by_day, tank.run(2 * HOUR, 10_000, 12_000 + 10 * rise_mk)

    assert [given(), given(by_day=False), given(off_peak=True)] == [(46, 52), (13, 79), (46, 52)]
    assert given(20) == (15, 22)


def test_a_contactor_that_may_be_late_gets_one_try_until_it_is_surely_closed():
    def tried(dear_min):
        tank = off_peak()
        tank.run(dear_min, 30_000, 30_000)
        tank.guard.supplied = tank.physics.midday = None
        first = tank.run(HOUR, 30_000, 30_000)
        assert tank.guard.faults == ()
        tank.guard.supplied, tank.physics.midday = True, False
        return first, tank.run(HOUR, 30_000, 30_000)

    assert {tried(dear_min) for dear_min in (0, 20, 40, 60)} == {(8, 16), (8, 17)}


def test_only_a_rise_under_the_element_proves_a_supply_by_day():
    tank = Guarded(element=-1)
    tank.guard.supplied, tank.physics.midday = False, True
    tank.run(30, 20_000, rising(57_000, 100))
    for top_mc in (60_000, 53_000, 46_000):  # draws, which hide that the element is dead
        tank.run(30, 20_000, top_mc)
        tank.run(3, 20_000, rising(top_mc, -500))
        tank.resistance = True
        tank.run(10, 20_000, rising(top_mc - 2000, -500))
        tank.resistance = False
    tank.run(5, 20_000, 32_000)
    tank.resistance = True
    assert tank.run(3 * HOUR, 20_000, 32_000) == 45 and not tank.physics.by_day


def test_an_element_with_a_meter_need_not_be_spared():
    tank = heating()
    tank.guard.supplied, tank.metered_w = False, 2000
    tank.run(30, 20_000, rising(56_000, -100))
    assert tank.run(HOUR, 20_000, then(1, 53_000, 30_000)) == 41


def test_without_a_clock_an_off_peak_allowance_is_spent_in_tries():
    tank = heating()
    tank.guard.supplied = None
    assert [tank.first_rest(2 * HOUR, 30_000, 30_000) for _ in range(4)] == [15, 79, 7, 79]
    tank.run(6 * HOUR, 30_000, 30_000)
    tank.run(10, 30_000, then(1, 30_000, 26_000))  # a draw, which clears the debt
    assert tank.run(HOUR, 30_000, 26_000) < 25
    assert tank.run(24 * HOUR, 30_000, 26_000) < 150


def test_blind_tries_leave_one_for_when_the_supply_is_likely():
    tank = heating()
    tank.guard.supplied = None
    tank.run(20 * HOUR, 30_000, 30_000)
    tank.guard.supplied = True
    assert tank.run(HOUR, 30_000, 30_000) >= 7


def test_a_small_tanks_losses_do_not_put_off_its_last_retry():
    tank = Guarded(volume_l=15, element=-1, resistance_w=400)
    tank.run(HOUR, 10_000, 37_000)
    tank.run(40, 10_000, rising(37_000, -50))
    tank.run(20, 10_000, 35_000)
    tank.resistance = True
    quarters = [tank.run(15, 10_000, rising(35_000 - 120 * n, -8)) for n in range(12)]
    assert [minutes for minutes in quarters[3:] if minutes > 2] == [4, 4]


def test_once_the_clock_is_back_what_the_losses_pay_is_kept_for_the_night():
    tank = heating()
    tank.guard.supplied = None
    tank.run(30 * HOUR, 30_000, 30_000)
    tank.guard.supplied = False
    assert tank.run(17 * HOUR, 30_000, 30_000) == 0


def test_a_restart_does_not_take_more_of_the_night_than_the_days_try_did():
    tank = heating()
    tank.guard.supplied = False
    assert tank.run(13 * HOUR, 30_000, 30_000) == 29 and tank.physics.owing // 2 == 4


def test_an_open_thermostat_outside_cheap_hours_is_not_off_peak():
    tank = heating()
    tank.guard.supplied = False
    tank.run(3 * HOUR, noisy(55_000), noisy(55_000))
    assert tank.physics.no_heat and not tank.physics.off_peak
    assert tank.first(lambda: tank.physics.no_heat, 20, *[then(5, 55_000, 49_000)] * 2) == 5


def test_the_nights_supply_starts_without_the_days_alarm():
    tank = off_peak()
    tank.guard.supplied = True
    assert tank.first_fault(HOUR + 10, 30_000, 30_000)[0] == 37


def test_an_element_that_waits_for_the_night_takes_nothing_from_the_boards():
    assert off_peak().first_pause(300, 30_000, 30_000, 1000) > 110


def test_the_nights_supply_does_not_close_an_open_thermostat():
    tank = heating()
    tank.guard.supplied = False
    tank.run(3 * HOUR, noisy(55_000), noisy(55_000))
    tank.guard.supplied = True
    tank.run(2, 55_000, 55_000)
    assert tank.physics.no_heat


def test_either_probe_may_show_the_hot_water_that_excuses_the_element():
    for probes in ((noisy(55_000), noisy(48_000)), (noisy(20_000), noisy(55_000))):
        assert heating().first_fault(2 * HOUR, *probes) is None


def test_a_small_tanks_short_tries_do_not_put_off_the_long_ones():
    tank = heating(volume_l=20, resistance_w=1200)
    tank.guard.supplied = None
    assert tank.run(8 * HOUR, 20_000, 20_000) > 2 + 8 * HOUR * 12 // 1200 + 2


def test_without_a_clock_an_answer_shows_that_the_supply_is_on_for_a_while():
    def allowed(supplied, before, pause_min=5, resistance=True):
        tank = Guarded(element=-1, resistance=resistance)
        tank.guard.supplied = supplied
        tank.run(6, 10_000, before)
        tank.run(1, 10_000, 22_000)
        tank.resistance = False
        tank.run(pause_min, 10_000, 22_000)
        tank.resistance = True
        return tank.first_rest(3 * HOUR, 10_000, 22_000)

    answer = rising(20_200, 300)
    assert allowed(None, answer) > HOUR
    assert allowed(None, answer, pause_min=90) < 20
    assert allowed(None, answer, pause_min=15, resistance=False) < 20
    assert allowed(None, 22_000) < 20 and allowed(False, answer) == 47


def test_a_first_filling_by_day_goes_on_while_it_is_answered_unless_a_try_has_failed():
    def given(off_peak):
        tank = heating(element=-1, volume_l=60)
        tank.guard.supplied, tank.physics.off_peak = False, off_peak
        return tank.run(36, 10_000, rising(12_000, 500))

    assert (given(False), given(True)) == (37, 28)

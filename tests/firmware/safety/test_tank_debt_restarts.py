"""What a tank's debt keeps in flash. This also runs against mutants, so it uses no fixtures."""

import itertools

from tests.support.guarded import HOUR, Guarded, heating, noisy, rising


def test_a_used_up_allowance_outlives_a_power_cut_but_not_the_button():
    for boards_w, resistance, owing in ((0, True, 12), (1000, False, 1), (1000, True, 13)):
        tank = Guarded(resistance=resistance, element=-1)
        tank.run(5 * HOUR, 23_000, 23_000, lambda _, t=tank, w=boards_w: w * t.outputs[3])
        assert tank.physics.owing == owing
        tank = Guarded(resistance=resistance, element=-1)
        tank.physics.owing = owing
        assert tank.run(30, 23_000, 23_000) < 3
        assert (tank.outputs[3], tank.physics.owing) == (not boards_w, owing)
        tank.guard.reset()
        assert (tank.physics.element, tank.physics.owing) == (0, 0)


def test_restarts_do_not_add_to_the_allowance():
    owing, minutes = 0, 0
    for _ in range(8):
        tank = heating(element=-1)
        tank.physics.owing = owing
        minutes += tank.run(18, 23_000, 23_000)
        owing = tank.physics.owing
    assert minutes <= heating(element=-1).run(8 * 18, 23_000, 23_000)


def test_restarts_that_come_sooner_than_a_step_of_the_debt_do_not_add_to_it_either():
    for upper_mc in (23_000, 50_000):
        owing, minutes = 0, 0
        for _ in range(40):
            tank = heating(element=-1)
            tank.physics.owing = owing
            minutes += tank.run(2, 23_000, upper_mc)
            owing = tank.physics.owing
        assert 0 < minutes <= heating(element=-1).run(80, 23_000, upper_mc)


def test_a_small_debt_is_kept_in_flash_only_under_a_probe_that_is_cold_or_mute():
    def kept(lower_mc, upper_mc):
        tank = Guarded(element=-1)
        tank.run(2 * HOUR, noisy(lower_mc), noisy(upper_mc))
        tank.physics._debt._headroom.known_mc, tank.resistance = 60_000, True
        tank.run(7, noisy(lower_mc), noisy(upper_mc))
        return tank.physics.owing

    assert [kept(20_000, 45_000), kept(20_000, 30_000), kept(59_000, 46_000)] == [0, 4, 4]


def test_a_debt_that_is_nearly_paid_is_nearly_gone_from_flash():
    tank = Guarded(element=-1)
    tank.run(2 * HOUR, 20_000, noisy(45_000))
    tank.physics._debt._element_uk = 7_000_000
    tank.run(1, 20_000, 45_000)
    assert tank.physics.owing // 2 == 8
    tank.physics._debt._element_uk = 1_200_000
    tank.run(1, 20_000, 45_000)
    assert tank.physics.owing // 2 == 2


def test_a_restart_does_not_forget_that_the_water_was_over_60():
    tank = Guarded(element=-1)
    tank.run(2 * HOUR, 20_000, rising(67_000, -5))
    assert restarted(tank).run(3 * HOUR, 20_000, 23_000) < 30


def test_a_debt_that_cool_water_can_take_costs_nothing_after_a_restart():
    tank = heating(element=-1).woken(10_000, 40_000)
    tank.run(5, 10_000, rising(40_000, -100))
    assert tank.run(35, 10_000, 39_500) == 36 and not tank.physics.owing


def restarted(tank):
    again = heating(element=-1)
    again.physics.owing = tank.physics.owing
    return again


def emptied():
    """A slow draw has shown that the top is no hotter than 37 C, and has gone on to 30 C."""
    tank = Guarded(element=-1).woken(10_000, 44_000)
    tank.run(140, 10_000, rising(44_000, -100))
    return tank


def test_a_restart_keeps_how_cool_an_emptied_tank_is_known_to_be():
    fresh = heating(element=-1).run(3 * HOUR, 10_000, 30_000)
    tank = emptied()
    kept, tank.resistance = restarted(tank).run(3 * HOUR, 10_000, 30_000), True
    assert (fresh, kept) == (52, 101) and kept <= tank.run(3 * HOUR, 10_000, 30_000)
    assert restarted(tank).run(HOUR, 10_000, 30_000) < 15


def test_what_a_restart_keeps_rises_with_the_water_and_falls_only_in_a_cold_tank():
    tank, kept = emptied(), []
    for upper in (rising(30_000, 100), rising(60_000, -80)):
        kept += [tank.physics.owing for _ in tank.minutes(300, 10_000, upper)]
    assert [owing // 128 for owing, _ in itertools.groupby(kept)] == [4, 3, 2, 1, 0]


def test_what_a_restart_would_owe_falls_with_the_debt_but_seldom_changes():
    tank, kept = heating(element=-1), []
    tank.run(3 * HOUR, 23_000, 23_000)
    tank.resistance = False
    tank.run(30, 23_000, 23_000)
    for _ in tank.minutes(140, 23_000, rising(23_000, 50)):
        kept.append(tank.physics.owing // 2)
    assert sorted(set(kept), reverse=True) == [6, 4, 2, 0]


def test_heat_from_before_a_power_cut_is_no_welded_relay():
    def water(minute):
        return 65_000 - int(6000 * 0.905**minute)

    assert Guarded(volume_l=60).first_fault(60, water, water) is None


def test_the_tail_of_a_cold_probes_rise_does_not_pay_for_the_heat_before_a_restart():
    tank = heating(element=-1, volume_l=60)
    tank.physics.owing = 10
    assert tank.run(HOUR, 10_000, lambda minute: 29_600 - int(1500 * 0.82**minute)) == 9


def test_a_moving_debt_is_kept_in_steps_that_do_not_toggle_and_a_resting_one_more_finely():
    tank, kept = Guarded(element=-1), []
    tank.run(2 * HOUR, 20_000, noisy(45_000))
    debt = tank.physics._debt
    for debt_uk in (2_700_000, 2_300_000, 1_900_000, 1_700_000, 2_300_000):
        debt._headroom.known_mc, debt._element_uk = 60_000, debt_uk
        tank.run(0, 20_000, 45_000)
        kept.append(tank.physics.owing // 2)
    assert kept == [4, 4, 4, 2, 2]
    tank = heating(element=-1)
    tank.guard.supplied = False
    tank.physics._debt._element_uk = 4_400_000
    tank.run(20, 20_000, 23_000)
    assert tank.physics.owing // 2 == 5

"""A tank's probes, against each other. This also runs against mutants, so it uses no fixtures."""

from tests.support.guarded import HOUR, Guarded, heating, noisy, rising, swinging, then


def test_a_warm_probe_that_never_changes_is_dropped_until_it_does():
    tank = Guarded()
    assert tank.first_fault(400, 50_000, swinging(47_000)) == (151, "frozen-probe", "probe-lost")
    tank.tick(50_062, 48_500)
    assert tank.guard.faults == ()
    assert Guarded().first_fault(400, swinging(45_000), 55_000)[:2] == (169, "frozen-probe")
    assert Guarded().first_fault(400, 45_000, 45_500) == (361, "no-reading", "frozen-probe")


def test_a_lower_probe_under_hotter_water_must_feel_a_draw_but_not_that_water_cool():
    def found(lower, upper):
        return Guarded(element=-1).first_fault(20 * HOUR, lower, upper)

    assert found(45_000, rising(62_000, -12))[:2] == (721, "frozen-probe")
    assert found(noisy(45_000), rising(62_000, -12)) is None
    drawn = lambda minute: 62_000 - 150 * min(minute, 40) - minute  # noqa: E731
    assert found(45_000, drawn)[:2] == (301, "frozen-probe")
    assert found(then(20, 45_062, 45_000), drawn)[:2] == (319, "frozen-probe")
    assert found(noisy(45_000), drawn)[:2] == (721, "frozen-probe")


def test_a_cold_lower_probe_is_dropped_after_a_day_under_water_that_cools():
    found = Guarded(element=-1).first_fault(25 * HOUR, 15_000, rising(62_000, -12))
    assert found[:2] == (1441, "frozen-probe")


def test_a_probe_that_only_flickers_is_dropped_until_it_moves():
    tank = Guarded()
    assert tank.first_fault(13 * HOUR, noisy(45_000), noisy(45_500))[0] == 721
    tank.run(5, 45_200, 45_500)
    assert tank.guard.stopped
    tank.run(5, 45_400, 45_500)
    assert tank.guard.temp_mc == 45_400
    assert Guarded().first_fault(25 * HOUR, noisy(45_000), noisy(50_000), 10) is None
    assert Guarded().first_fault(13 * HOUR, noisy(45_000), swinging(50_000), 10)[0] == 721
    assert Guarded().first_fault(25 * HOUR, swinging(45_000), noisy(46_000), 10)[0] == 1441


def test_a_cold_probe_is_frozen_only_after_a_day_in_which_the_other_moved():
    assert Guarded().first_fault(25 * HOUR, 15_000, swinging(50_000))[:2] == (1441, "frozen-probe")
    assert Guarded().first_fault(25 * HOUR, 15_000, 15_000) is None


def test_what_a_probe_missed_is_counted_afresh_after_it_moves():
    tank = Guarded()
    tank.run(4 * HOUR, rising(40_000, 10), swinging(50_000))
    assert tank.first_fault(5 * HOUR, 45_000, noisy(53_000)) is None


def test_swapped_probes_raise_an_alarm_while_it_lasts():
    tank = Guarded()
    assert tank.first_fault(60, noisy(60_000), noisy(45_000)) == (30, "probes-disagree")
    assert tank.tick(60_000, 45_000)[2] == 1
    assert tank.first_fault(20, then(3, 60_000, 50_000), 45_000) == (3,)
    assert Guarded().first_fault(60, 60_000, 48_001) is None
    assert Guarded().first_fault(60, None, -20_000) is None


def test_a_draw_that_leaves_the_top_colder_than_a_slow_lower_probe_could_be_is_named_at_once():
    def named(lower, awake_min=10):
        tank = Guarded()
        tank.run(awake_min, 55_000, 55_000)
        return tank.first_fault(6, lower, rising(50_000, -4000))

    assert named(55_000) == (2, "probes-disagree")
    assert named(55_000, awake_min=1) is None
    assert named(rising(55_000, -2000)) is None  # its water may be 20 K colder than it reads
    tank = Guarded()
    tank.run(2 * HOUR, 55_000, noisy(55_000))
    tank.run(5, 55_000, rising(50_000, -4000))
    assert tank.guard.faults == ("probes-disagree",)  # too soon to drop the stiller one


def test_of_two_probes_that_disagree_the_still_one_is_dropped():
    for lower, upper in ((60_000, noisy(40_000)), (noisy(60_000), 30_000)):
        tank = Guarded()
        tank.run(50, lower, upper)
        assert tank.guard.faults == ("probes-disagree",)
        tank.run(20, lower, upper)
        assert (tank.guard.main.trusted_mc is None) == (lower == 60_000)
        assert (tank.guard.upper.trusted_mc is None) == (upper == 30_000)


def test_heat_that_passes_the_lower_probe_unseen_shows_a_high_element_or_a_displaced_probe():
    upper = rising(40_000, 200)

    def verdict(tank, lower, boards_w=0, upper=upper):
        tank.run(20, lower, upper, boards_w)
        return tank.physics.element, tank.guard.main.fault

    assert verdict(heating(), 20_000) == (-1, None)
    assert verdict(heating(element=1), 20_000) == (1, "probe-displaced")
    assert verdict(Guarded(), 20_000, 1000) == (0, "probe-displaced")
    assert verdict(heating(element=1), rising(20_000, 50)) == (-1, None)
    assert verdict(heating(), rising(15_000, 150)) == (0, None)
    assert verdict(Guarded(), rising(20_000, 50), 1000) == (0, None)
    assert verdict(Guarded(), 20_000) == (0, None)  # conduction from the top
    assert verdict(heating(), 33_000) == (0, None)
    assert verdict(heating(), rising(20_000, -200)) == (0, None)  # a draw, and a slow upper probe
    assert verdict(heating(), None) == (0, None)
    assert verdict(heating(), 20_000, upper=then(8, 40_000, then(2, 41_000, None))) == (0, None)
    assert verdict(heating(), 20_000, upper=then(3, 55_000, upper)) == (-1, None)


def test_a_displaced_probe_is_believed_again_once_it_has_moved_far():
    tank = Guarded()
    tank.run(20, 20_000, rising(40_000, 200), 1000)
    tank.run(7 * HOUR, 31_000, swinging(45_000))
    assert tank.guard.main.fault == "probe-displaced"
    tank.tick(33_000, 45_000)
    assert tank.guard.faults == ()


def test_a_lower_probe_under_a_high_element_may_stand_still_for_longer():
    def found(element, upper):
        return Guarded(element=element).first_fault(13 * HOUR, 45_000, upper, 10)[0]

    assert found(-1, rising(46_000, 5)) == found(1, rising(55_000, 5)) == 721
    assert found(-1, rising(44_000, 5)) == 361
    assert found(-1, rising(40_000, 30)) > 350
    assert found(1, rising(46_000, 40)) < 160 < found(-1, rising(46_000, 40))


def test_a_lower_probe_that_feels_the_boards_neither_start_nor_stop_is_displaced():
    def found(lower, upper=None, boards_w=None):
        tank = heating(element=-1)
        boards_w = boards_w or then(5, 0, 1000)
        tank.run(3 * HOUR, lower, upper or rising(60_000, -10), boards_w)
        return tank.guard.main.fault

    assert found(noisy(15_000)) == "probe-displaced"
    assert found(noisy(15_000), boards_w=lambda minute: 1000) is None  # as under a steady tap
    assert found(noisy(15_000), boards_w=then(5, 0, 150)) is None
    assert found(then(30, 15_000, 17_000)) is None
    assert found(noisy(15_000), rising(30_000, -10)) is None  # a tap that runs hard
    assert found(noisy(36_000)) is None


def test_no_tap_holds_the_lower_probe_level_under_the_boards_for_a_day():
    tank, upper = heating(element=-1), swinging(57_000)
    found = tank.first(lambda: tank.guard.main.fault, 30 * HOUR, noisy(15_000), upper, 999)
    assert (found // HOUR, tank.guard.main.fault) == (24, "probe-displaced")
    tank = heating(element=-1)  # a loop can, but the boards keep that water warmer than a room
    assert not tank.first(lambda: tank.guard.main.fault, 30 * HOUR, noisy(28_000), upper, 999)


def test_an_element_that_may_be_high_need_not_move_a_lower_probe_that_has_shown_life():
    def found(element, lower, top_mc=48_000):
        upper = lambda minute: top_mc + 200 * min(minute, 50) - minute  # noqa: E731
        tank = heating(element=element)
        return tank.first(lambda: tank.guard.main.fault == "frozen-probe", 6 * HOUR, lower, upper)

    alive = then(20, 47_062, 47_000)
    assert found(0, alive) is None
    assert (found(0, 47_000), found(1, alive), found(0, alive, 37_000)) == (301, 169, 169)


def test_a_draw_or_heat_under_a_still_top_does_not_convict_the_upper_probe_at_once():
    def found(lower):
        return Guarded().first_fault(5 * HOUR, lower, 58_000)

    assert found(then(3 * HOUR, 57_500, rising(57_500, -500)))[0] == 3 * HOUR + 20
    assert found(then(3 * HOUR, 57_500, noisy(45_000))) is None
    assert found(rising(40_000, 50)) is None


def test_boards_may_hold_the_top_level_for_twelve_hours_if_the_lower_probe_lives():
    assert Guarded().first_fault(13 * HOUR, noisy(58_500), 58_000, 60)[0] == 721
    assert Guarded().first_fault(13 * HOUR, noisy(58_500), 58_000)[0] == 361
    assert Guarded().first_fault(13 * HOUR, 58_500, 58_000, 60)[:2] == (361, "no-reading")


def test_heat_may_hold_the_lower_probe_level_too_if_the_upper_one_lives():
    assert Guarded().first_fault(13 * HOUR, 58_500, noisy(58_400), 60)[0] == 721
    assert Guarded().first_fault(13 * HOUR, 58_500, noisy(58_400))[0] == 361


def test_heat_gives_the_upper_probe_longer_to_follow_the_lower_one():
    assert Guarded().first_fault(6 * HOUR, swinging(45_000), 46_000, 10)[0] == 301
    assert Guarded().first_fault(6 * HOUR, swinging(45_000), 46_000)[0] == 151


def test_a_lower_probe_that_came_to_rest_slowly_may_stay_so_for_days_or_until_the_top_cools():
    def found(steps_min, upper=None, element=-1, hours=30):
        lower = lambda minute: 45_000 + 62 * (sum(minute >= at for at in steps_min) % 2)  # noqa: E731
        tank = Guarded(element=element)
        return tank.first(lambda: tank.guard.main.fault, hours * HOUR, lower, upper or top, 10)

    top = swinging(58_000, 1500)
    assert found([70]) is found([300, 305, 310]) is None
    assert found([70], hours=80) == 70 + 72 * HOUR - 1
    assert found([50]) == 50 + 12 * HOUR - 1
    assert found([130, 135, 140]) == 140 + 12 * HOUR - 1
    assert found([70], lambda minute: top(minute) - 5000 * (minute >= 20 * HOUR)) == 20 * HOUR
    assert found([70], element=1) < 13 * HOUR

"""A tank's limit, and its relay. This also runs against mutants, so it uses no fixtures."""

from tests.support.guarded import HOUR, OFF, ON, Guarded, heating, noisy, rising, then


def test_the_element_stops_short_of_the_limit_by_what_a_slow_probe_may_not_show():
    water = rising(50_000, 300)
    tank = heating()
    assert tank.first_rest(60, water, water) == 38
    assert heating().first_rest(60, rising(45_000, 300), water) == 38
    assert heating().first_rest(60, water, rising(45_000, 300)) == 38


def test_a_hot_probe_that_does_not_rise_lets_the_element_heat_the_water_under_it():
    assert heating(volume_l=60).first_rest(60, rising(20_000, 600), 60_000) is None


def test_the_boards_pause_for_the_last_hour_before_a_still_probe_is_dropped():
    for probes in ((58_000, noisy(58_000)), (noisy(58_000), 58_000)):
        assert Guarded().first_pause(6 * HOUR, *probes, 60) == 301
    tank = Guarded()
    tank.run(310, 58_000, 58_000, 60)
    assert tank.run(2 * HOUR, 57_938, 57_938, 60) == 0
    assert tank.outputs[3] and not tank.guard.faults


def test_the_boards_pause_and_then_lose_their_power_over_the_limit():
    water = rising(55_000, 200)
    assert Guarded(volume_l=80).first_pause(60, water, water, 1000) == 36
    tank = Guarded(resistance_w=0)
    assert [tank.tick(mc, mc)[2] for mc in (65_000, 65_001, 63_001, 63_000)] == [1, 0, 0, 1]
    assert tank.guard.faults == ()


def test_the_contactor_opens_before_a_welded_relay_can_overheat_a_small_tank():
    tank = Guarded(volume_l=15)
    tank.run(5, 50_000, 50_000)
    assert [tank.tick(mc, mc)[0] for mc in (51_000, 53_000)] == [True, False]
    assert tank.first(lambda: tank.outputs[0], 10, 53_000, 53_000) == 2
    tank = heating(element=1)
    tank.run(10, 50_000, 50_000)
    assert tank.tick(53_000, 53_000) == ON


def test_after_a_restart_the_probes_slope_stands_for_the_heat_before_it():
    def heats(awake_min):
        tank = Guarded(element=1)
        tank.run(awake_min, 56_000, 56_000)
        tank.resistance = True
        return tank.tick(56_800, 56_800)[1]

    assert (heats(1), heats(10)) == (False, True)


def test_after_a_restart_the_contactor_waits_for_the_relays_dwell():
    tank = Guarded(dwell_ms=120_000)
    tank.guard.interrupted(0)
    assert [tank.tick(50_000, 50_000)[0] for _ in range(2)] == [False, True]


def test_a_rise_at_the_roof_without_heat_latches():
    water = rising(60_000, 143)
    for probes in ((water, water), (water, None), (None, water), (20_000, water), (water, 55_000)):
        tank = Guarded()
        assert tank.first(lambda tank=tank: tank.guard.latched, 100, *probes) == 39
        assert tank.guard.latched == ("rise-without-heat",)
        assert tank.tick(60_000, 60_000) == OFF


def test_a_smaller_rise_is_an_alarm_until_the_water_has_cooled():
    tank = Guarded()
    water = then(10, 60_000, rising(60_000, 75))
    assert tank.first_fault(29, water, water) is None  # it may be heat from before the start
    tank.run(10, 61_450, 61_450)
    tank.run(30, 58_000, 58_000)
    tank.run(1, 58_500, 58_500)
    water = rising(58_500, 143)
    assert tank.first_fault(20, water, water) == (8, "rise-without-heat")
    assert tank.first_fault(HOUR, rising(59_800, -100), rising(59_800, -100)) == (9,)
    assert not tank.guard.latched


def test_a_rise_under_the_roof_or_one_that_heat_may_explain_is_no_fault():
    assert Guarded().first_fault(100, rising(40_000, 143), rising(40_000, 143)) is None
    water = rising(60_000, 100)
    assert Guarded().first_fault(40, water, water, most_w=1000) is None
    tank = heating()
    tank.run(40, rising(52_000, 143), rising(52_000, 143))
    tank.resistance = False
    assert tank.first_fault(40, rising(57_800, 143), rising(57_800, 143)) is None


def test_old_heat_explains_nothing():
    tank = Guarded()
    tank.run(3 * HOUR, noisy(60_000), noisy(60_000), most_w=then(30, 2000, 0))
    assert tank.first_fault(60, rising(60_000, 143), rising(60_000, 143))[0] < 30


def test_a_leap_or_a_rise_over_a_long_pause_is_not_the_elements():
    tank = Guarded()
    assert tank.first_fault(20, then(5, 59_500, 64_000), 59_500) is None
    tank = Guarded(volume_l=15)
    tank.run(5, 59_500, 59_500)
    assert tank.tick(64_000, 64_000, step_s=9 * 3600)[0] and tank.tick(64_000, 64_000)[0]
    tank.tick(59_500, 59_500, step_s=9 * 3600)
    tank.run(2, 59_500, 59_500)
    tank.tick(64_000, 59_500, step_s=9 * 3600)
    assert tank.tick(64_000, 59_500)[0]
    tank.tick(59_500, 64_000, step_s=9 * 3600)
    assert tank.tick(59_500, 64_000)[0]
    assert tank.first_fault(20, 64_000, 64_000) is None
    assert tank.guard.faults == ()


def test_a_meter_decides_whether_a_relay_has_welded():
    tank = Guarded()
    tank.metered_w = 0
    assert tank.first_fault(34, rising(60_000, 143), rising(60_000, 143)) is None
    for kind, stray_w, found in (("tank", 2000, (3, "rise-without-heat")), ("tank", 200, None)):
        heater = Guarded(kind)
        heater.readings.resistance_w = stray_w
        assert heater.first_fault(30, 50_000, 50_000) == found
    tank = heating()
    tank.metered_w = 2420
    assert tank.first_fault(60, rising(30_000, 170), rising(30_000, 170)) is None


def test_the_slower_probe_limits_the_element_though_it_reads_less():
    tank = heating(volume_l=20)
    assert tank.first_rest(10, 57_500, rising(51_000, 1200)) < 5


def test_a_probe_that_catches_up_with_the_other_is_no_welded_relay():
    tank = Guarded(volume_l=20, resistance_w=3600)
    tank.run(15, 47_000, 59_700)
    for _ in range(10):
        tank.tick(60_000, 59_700, step_s=30)
    assert tank.guard.faults == ()


def test_short_pulses_that_warm_only_the_probes_layer_are_no_welded_relay():
    tank = Guarded(element=1)
    tank.run(40, 60_000, noisy(56_000))
    for _ in range(6):
        tank.resistance = True
        tank.run(0, 60_000, noisy(56_000))
        tank.resistance = False
        tank.run(6, rising(60_000, 300), noisy(56_000))
        tank.run(50, rising(61_800, -36), noisy(56_000))
    assert tank.guard.faults == ()


def test_water_that_stays_level_at_the_limit_behind_an_opening_contactor_is_suspect():
    def kicked(minute):
        return 62_400 + 300 * (minute % 5 == 4)  # a quick probe feels each short closing

    assert Guarded().first_fault(3 * HOUR, kicked, noisy(63_000)) == (124, "rise-without-heat")
    assert Guarded().first_fault(3 * HOUR, noisy(62_400), noisy(63_000)) is None
    heated = Guarded(resistance=True, element=1)  # its own heat may hold the top level
    assert (
        heated.first_fault(3 * HOUR, lambda m: 58_000 + 900 * (m % 5 == 4), noisy(59_000)) is None
    )
    cooling = rising(68_000, -10)
    assert Guarded().first_fault(3 * HOUR, cooling, cooling) is None

"""A room, by its air and its heat sink. This also runs against mutants, so it uses no fixtures."""

from tests.support.guarded import HOUR, OFF, noisy, rising, room, swinging, then


def test_a_room_that_has_settled_is_no_fault_and_rests_once_a_day_to_prove_it():
    heater = room()
    assert heater.first_pause(25 * HOUR, 18_000, 58_000, 500) == 1441
    assert heater.first_pause(30, then(10, 18_000, 17_938), rising(58_000, -500)) == 14
    assert heater.guard.faults == ()
    assert room().first_pause(26 * HOUR, 18_000, 18_000) is None


def test_an_air_probe_that_ignores_that_rest_is_frozen():
    heater = room()
    heater.first_pause(25 * HOUR, 18_000, None, 100)
    assert heater.first_fault(2 * HOUR, 18_000, None) == (59, "no-reading", "frozen-probe")
    heater = room()
    heater.run(26 * HOUR, 18_000, noisy(26_000), 100)
    assert (heater.guard.faults, heater.outputs[3]) == (("frozen-probe", "probe-lost"), True)
    assert room().first_fault(26 * HOUR, 18_000, 18_000) is None


def test_a_heat_sink_that_has_settled_at_a_new_power_is_not_frozen():
    sink = then(HOUR, 18_000, lambda minute: 18_000 + 200 * min(minute, 180))
    assert room().first_fault(8 * HOUR, swinging(18_000), sink, then(HOUR, 0, 500)) is None


def test_a_probe_that_ignores_a_change_of_power_is_frozen():
    found = room().first_fault(400, noisy(18_000), 30_000, then(60, 0, 250))
    assert found == (91, "frozen-probe", "probe-lost")
    assert room().first_fault(400, noisy(18_000), 25_000, then(60, 0, 140)) is None
    sink = then(60, 18_000, noisy(38_000))
    assert room().first_fault(400, 18_000, sink, then(60, 0, 250))[:2] == (361, "frozen-probe")
    sink = then(60, 18_000, noisy(50_000))
    assert room().first_fault(400, 18_000, sink, then(60, 0, 400))[:2] == (181, "frozen-probe")
    assert room().first_fault(400, 18_000, noisy(25_000), then(60, 0, 140)) is None


def test_a_lead_that_strays_under_steady_power_convicts_a_still_air_probe():
    for boards_w, sink in ((500, rising(58_000, 20)), (0, rising(20_000, -20))):
        heater = room()
        assert heater.first_fault(10 * HOUR, noisy(20_000), sink, boards_w)[1] == "frozen-probe"
        assert heater.first_fault(
            3 * HOUR, then(5, 20_000, noisy(21_000)), noisy(30_000), boards_w
        ) == (5,)
        assert heater.first_fault(90, noisy(21_000), noisy(30_000), boards_w) is None
    sink = then(3 * HOUR, 20_000, swinging(38_000))
    assert room().first_fault(8 * HOUR, noisy(20_000), sink, then(3 * HOUR, 0, 250)) is None


def test_less_growth_convicts_an_air_probe_that_did_not_feel_the_power_come_on():
    def found(air, boards_w=500):
        def sink(minute):
            return 26_000 + 8 * minute + int(80 * boards_w * (1 - 0.967**minute))

        return room().first_fault(9 * HOUR, air, sink, boards_w)

    assert found(noisy(12_000))[1] == "frozen-probe"
    assert found(then(100, 11_000, noisy(12_000))) is found(noisy(12_000), 380) is None


def test_a_lead_that_a_frozen_air_probe_has_taught_is_unlearned():
    heater = room()
    heater.run(1, 12_000, 26_000)
    assert heater.first_fault(9 * HOUR, 12_000, rising(80_000 - 12_000, 10), 500)
    assert heater.physics.full_lead_mk == 40_000


def test_an_offset_that_a_frozen_air_probe_has_taught_is_unlearned():
    heater = room()
    assert heater.first_fault(12 * HOUR, noisy(20_000), rising(20_000, -20))[1] == "frozen-probe"
    heater.run(10, 20_000, 12_000)
    assert heater.physics.offset_mk == 0

    heater = room()
    heater.run(3 * HOUR, rising(20_000, -5), rising(21_000, -5))
    learned_mk = heater.physics.offset_mk
    assert heater.first_fault(12 * HOUR, noisy(19_100), rising(20_100, -20))[1] == "frozen-probe"
    heater.run(10, 19_100, 12_000)
    assert learned_mk > 800 and abs(heater.physics.offset_mk - learned_mk) < 100


def test_a_lead_that_a_frozen_air_probe_has_shrunk_is_unlearned():
    heater = room()
    heater.physics.offset_mk, heater.physics.full_lead_mk, heater.physics.seen = 0, 36_000, 12
    heater.run(5 * HOUR, 20_000, noisy(45_000), 500)
    assert heater.physics.full_lead_mk < 30_000
    heater.run(21 * HOUR, 20_000, noisy(45_000), 500)
    assert "frozen-probe" in heater.guard.faults
    assert heater.physics.full_lead_mk == 36_000


def test_an_air_probe_that_had_frozen_before_a_restart_is_dropped_if_it_reads_the_same():
    def faults(air):
        heater = room()
        heater.physics.frozen_mc = 20_000
        heater.run(30, air, noisy(20_000))
        return heater.guard.faults

    assert faults(20_250) == faults(then(10, None, 20_000)) == ("frozen-probe", "probe-lost")
    assert faults(19_700) == faults(then(10, 21_000, 20_000)) == ()
    assert faults(then(10, 20_000, 20_300)) == ()


def test_boards_too_small_to_warm_a_heat_sink_are_not_taken_for_dead():
    def found(core_w):
        heater = room(boards=1, cores=1, core_w=core_w, idle_w=0)
        return heater.first_fault(3 * HOUR, swinging(18_000), swinging(19_000), core_w)

    assert found(15) is None and found(90)[1] == "heat-without-rise"


def test_a_heat_sink_that_stands_still_under_a_new_element_teaches_nothing():
    def learned(sink, seen=0, resistance=True):
        heater = room(resistance=resistance, resistance_w=300)
        heater.physics.offset_mk = 0
        heater.run(2 * HOUR, noisy(20_000), noisy(60_000), 250)
        heater.physics.seen = seen
        heater.run(35, noisy(20_000), sink, 250)
        return heater.physics.seen - seen

    assert learned(60_000) <= 1 < learned(noisy(60_000))
    assert learned(60_000, resistance=False) > 1 < learned(60_000, seen=60)


def test_a_stuck_probe_that_flickers_is_named_though_the_lead_has_only_shrunk():
    heater = room()
    heater.run(15 * HOUR, swinging(20_000, 400), then(30, 20_000, swinging(44_000, 400)), 300)
    found = heater.first_fault(5 * HOUR, noisy(20_000), rising(44_000, -40), 300)
    assert found[1:] == ("frozen-probe", "probe-lost")


def test_a_heat_sink_that_stays_cold_under_load_raises_an_alarm():
    air = swinging(18_000)
    assert room().first_fault(200, air, swinging(19_900), 500) == (56, "heat-without-rise")
    for rest_mc, work_mc, named in ((18_000, 20_000, False), (23_000, 23_000, True)):
        heater = room()
        heater.run(2, air, swinging(rest_mc))
        assert bool(heater.first_fault(200, air, swinging(work_mc + 100), 500)) == named
    assert room().first_fault(200, air, air, 240) is None


def test_a_dead_element_is_named_beside_working_boards():
    def heater_after(sink_mc, seen=100, resistance=True):
        heater = room(resistance=resistance, resistance_w=500)
        heater.run(2, 18_000, 18_000)
        heater.physics.full_lead_mk, heater.physics.seen = 25_000, seen
        heater.physics._watch._new_ms = 0
        heater.run(3 * HOUR, swinging(18_000, 400), swinging(sink_mc, 400), 500)
        return heater

    def found(*sink_mc, **more):
        return "heat-without-rise" in heater_after(*sink_mc, **more).guard.faults

    assert found(43_000) and not found(60_000)
    assert not found(43_000, seen=20) and not found(26_000, resistance=False)


def test_a_lead_that_an_element_fails_to_give_is_not_learned():
    heater = room(resistance=True, resistance_w=20, boards=1, cores=4, core_w=4)
    heater.run(2, 18_000, 18_000)
    heater.run(39, swinging(18_000, 400), swinging(18_100, 400))
    assert heater.physics.seen == 0


def test_a_lead_that_no_heat_sink_could_have_is_not_learned():
    heater = room()
    heater.run(2, 18_000, 18_000)
    heater.run(6 * HOUR, swinging(18_000, 400), swinging(21_000, 400), 200)
    assert (heater.physics.seen, heater.physics.full_lead_mk) == (0, 40_000)
    small = room(boards=1, cores=4, core_w=4)
    small.run(2, 18_000, 18_000)
    small.run(3 * HOUR, swinging(18_000, 400), swinging(18_100, 400), 11)
    assert small.physics.full_lead_mk < 5000


def test_a_heat_sink_that_is_colder_than_the_air_under_load_raises_an_alarm():
    air = swinging(25_000)
    assert room().first_fault(200, air, swinging(18_000), 150) == (56, "probes-disagree")
    assert room().first_fault(200, air, swinging(19_000), 150) is None
    assert room().first_fault(200, air, swinging(13_000)) is None


def test_swapped_probes_show_at_low_power_once_that_has_outlasted_the_sun():
    def installed():
        heater = room()
        heater.run(12 * HOUR, swinging(20_000, 400), swinging(20_000, 400))
        return heater

    air, sink = swinging(22_000, 400), swinging(19_000, 400)
    heater = installed()
    assert heater.first_fault(5 * HOUR, air, sink, 75) is None
    assert heater.first_fault(12 * HOUR, swinging(20_000, 400), swinging(20_000, 400)) is None
    minute, *found = heater.first_fault(12 * HOUR, air, sink, 75)
    assert (minute // HOUR, found) == (7, ["probes-disagree"])
    assert heater.first_fault(4 * HOUR, sink, swinging(23_000, 400), 75)[1:] == ()
    heater = room()  # its heat sink's probe reads 5 K low, which is no fault
    heater.run(12 * HOUR, air, swinging(17_000, 400))
    assert heater.first_fault(12 * HOUR, air, swinging(20_000, 400), 45) is None
    heater = installed()
    for _ in range(4):
        assert heater.first_fault(6 * HOUR, air, sink, 75) is None
        assert heater.first_fault(18 * HOUR, sink, swinging(24_000, 400), 75) is None


def test_a_heat_sink_that_stays_hot_without_load_opens_the_contactor():
    heater = room(resistance_w=500)
    assert heater.first_fault(99, 20_000, 37_000) == (41, "rise-without-heat")
    assert (heater.outputs, heater.guard.latched) == ((False, False, 31, True), ())
    assert heater.first_fault(99, 20_000, 36_999) == (4,)
    assert room().first_fault(200, 20_000, noisy(41_000), 70) is None  # idle boards add 5.6 K
    assert room().first_fault(99, 20_000, 60_000, 0, most_w=151) is None
    assert room().first_fault(99, 20_000, rising(60_000, -100)) is None


def test_it_latches_only_if_it_is_hotter_than_sun_can_make_it_and_may_be_the_element():
    for resistance_w, metered_w, sink_mc, latches in (
        (500, None, 50_000, True),
        (500, None, 49_999, False),
        (500, 0, 50_000, False),
        (0, None, 50_000, False),
    ):
        heater = room(resistance_w=resistance_w)
        heater.metered_w = metered_w
        heater.run(30, 20_000, sink_mc)
        assert not heater.guard.faults
        heater.run(30, 20_000, sink_mc)
        assert bool(heater.guard.latched) == latches
        heater.guard.reset()
        assert heater.first_fault(30, 20_000, sink_mc) is None and not heater.guard.faults


def test_a_lead_that_grows_with_the_contactor_open_is_no_welded_relay():
    heater = room(resistance_w=1000)
    heater.run(5, 20_000, 20_000)
    heater.run(4 * HOUR, swinging(20_000, 400), rising(36_000, 150))
    assert (heater.guard.faults, heater.guard.latched) == (("rise-without-heat",), ())


def test_a_heat_sink_at_its_trip_latches_where_a_relay_may_have_welded():
    for metered_w, latches in ((None, True), (0, False)):
        heater = room(resistance_w=1000)
        heater.metered_w = metered_w
        heater.run(5, 20_000, 60_000)
        heater.tick(20_000, 85_000)
        assert bool(heater.guard.latched) == latches


def test_a_rooms_element_that_leaves_its_heat_sink_cold_is_taken_for_dead_for_a_while():
    air = swinging(15_000)
    for metered_w in (None, 400, 0):
        heater = room(resistance=True, resistance_w=400)
        heater.metered_w = metered_w and 0
        assert heater.first_fault(60, air, air) == (41, "heat-without-rise")
        heater.metered_w = metered_w
        lasted = heater.first_fault(7 * HOUR, air, swinging(50_000), 500)[0]
        assert lasted < 10 if metered_w else lasted > 6 * HOUR - 10
    heater = room()
    heater.run(2 * HOUR, air, air, 500)
    assert not heater.physics.no_heat


def test_a_lone_air_probe_that_never_changes_is_frozen_even_without_heat():
    assert room().first_fault(26 * HOUR, 22_000, None)[1:] == ("no-reading", "frozen-probe")


def test_boards_at_work_are_a_load_however_large_the_element():
    heater = room(resistance_w=3000)
    assert heater.first_fault(3 * HOUR, swinging(20_000, 400), swinging(52_000, 400), 400) is None


def test_a_heat_sink_near_its_trip_holds_the_heat_back():
    heater = room(resistance=True, resistance_w=20)
    heater.run(2 * HOUR, swinging(20_000, 400), swinging(78_000, 400), 500)
    seen = []
    for sink_mc in (78_999, 84_000, 73_000, 72_999):
        heater.run(10, 20_000, heater.readings.sink_mc or 70_000, 500)
        heater.tick(20_000, sink_mc, 500, step_s=1)
        assert ("sink-over-temperature" in heater.guard.faults) == (sink_mc in (84_000, 73_000))
        heater.run(12, 20_000, sink_mc, 500)
        seen.append((heater.outputs, heater.guard.faults))
    held = ((True, False, 31, False), ("sink-over-temperature",))
    assert seen == [((True, False, 31, True), ()), held, held, ((True, True, 31, True), ())]


def test_a_heat_sink_that_does_not_follow_the_air_is_frozen():
    for air, frozen in ((rising(18_000, -5), True), (swinging(18_000, 900), False)):
        heater = room()
        heater.run(4 * HOUR, 18_400, swinging(58_000), 500)
        assert heater.first_fault(5 * HOUR, air, 58_000, 500) is None
        heater.run(2 * HOUR, lambda minute, air=air: air(minute + 5 * HOUR), 58_000, 500)
        assert ("frozen-probe" in heater.guard.faults) == frozen


def test_air_that_does_not_follow_a_heat_sink_at_rest_is_frozen():
    assert room().first_fault(12 * HOUR, 25_000, rising(25_000, -5))[1] == "frozen-probe"
    assert room().first_fault(12 * HOUR, 20_000, rising(45_000, -5), 300) is None


def test_two_probes_that_stand_still_for_two_days_raise_an_alarm_and_stop_nothing():
    heater = room()
    assert heater.first_fault(50 * HOUR, 12_000, 12_000) == (2881, "frozen-probe")
    assert heater.outputs[2:] == (31, True)


def test_sun_that_leaves_the_heat_sink_does_not_convict_a_calm_air_probe():
    heater = room()
    heater.run(12 * HOUR, swinging(20_000, 400), swinging(20_000, 400))
    heater.run(2 * HOUR, rising(20_000, 10), noisy(31_000))
    assert heater.first_fault(5 * HOUR, noisy(21_200), noisy(21_200)) is None


def test_sun_that_reaches_the_heat_sink_leaves_the_air_two_hours_to_move():
    heater = room()
    heater.run(12 * HOUR, swinging(20_000, 400), swinging(20_000, 400))
    assert heater.first_fault(100, noisy(21_000), then(15, 21_000, noisy(29_000))) is None


def test_a_lead_that_falls_under_its_offset_convicts_a_calm_air_probe():
    heater = room()
    heater.run(24 * HOUR, swinging(20_000, 400), swinging(28_000, 400))
    heater.run(HOUR, noisy(20_400), noisy(28_400))
    assert heater.first_fault(5 * HOUR, noisy(20_400), noisy(21_000))[1] == "frozen-probe"


def test_heat_that_the_boards_only_may_have_given_is_not_missed():
    assert room().first_fault(200, swinging(18_000), swinging(19_000), 0, 500) is None
    assert room().first_fault(200, swinging(18_000), swinging(19_000), 500)


def test_sun_that_leaves_the_air_probe_does_not_convict_it():
    air = then(3 * HOUR, 30_000, noisy(22_000))
    assert room().first_fault(8 * HOUR, air, noisy(23_000)) is None


def test_swapped_probes_do_not_latch_when_the_cold_one_is_doubted():
    heater = room()
    heater.run(10, 30_000, 8000, 400)
    heater.guard.sink.doubt("frozen-probe", 0)
    heater.tick(35_000, 8000, 400)
    assert heater.outputs == OFF and not heater.guard.latched
    assert heater.tick(32_000, 8000)[3]


def test_a_flicker_does_not_excuse_an_air_probe_while_the_heat_sink_is_at_its_limit():
    heater, sink = room(resistance_w=1000), swinging(73_000)
    heater.physics.used = True
    assert heater.first_pause(25 * HOUR, noisy(12_000), sink, 500) == 1441
    assert heater.first_fault(2 * HOUR, noisy(12_000), swinging(40_000))[1] == "frozen-probe"
    assert heater.first_fault(HOUR, noisy(12_000), swinging(40_000)) is None
    heater = room()
    heater.physics.used = True
    assert heater.first_pause(25 * HOUR, noisy(12_000), swinging(52_000), 500) is None


def test_a_resistance_adds_to_the_lead_that_is_expected():
    heater = room(resistance=True, resistance_w=1000)
    heater.run(4 * HOUR, None, swinging(60_000), 0)
    assert heater.guard.temp_mc < 5000

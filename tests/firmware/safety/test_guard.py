"""Stops and latches. This also runs against mutants, so it uses no fixtures."""

from tests.support.guarded import HOUR, OFF, ON, Guarded, heating, noisy, room, then


def test_nothing_is_on_before_the_first_reading():
    tank = heating()
    assert tank.guard.stopped
    assert tank.guard.faults == ("no-reading",)
    assert tank.tick(None, None) == OFF
    assert tank.tick(50_000, 50_000, step_s=1) == ON
    assert (tank.guard.faults, tank.guard.temp_mc) == ((), 50_000)
    tank.tick(50_062, 50_000, step_s=1)
    assert tank.guard.temp_mc == 50_062


def test_losing_every_reading_stops_at_once_and_heals():
    tank = heating()
    tank.tick(50_000, 50_000)
    assert tank.tick(None, None, step_s=1) == OFF
    assert tank.guard.faults == ("no-reading",)
    assert tank.tick(50_000, 50_000, step_s=179) == (False, False, 1, True)
    assert tank.tick(50_000, 50_000, step_s=1) == ON


def test_the_contactor_has_its_own_dwell():
    tank = Guarded()
    tank.tick(50_000, 50_000)
    tank.tick(None, None)
    tank.resistance = True
    assert tank.tick(50_000, 50_000) == (False, False, 1, True)


def test_each_probe_trips_at_its_own_limit_and_latches_if_there_was_heat():
    for kind, hot, fault in [
        ("tank", (80_000, 50_000), "over-temperature"),
        ("tank", (50_000, 80_000), "over-temperature"),
        ("room", (35_000, 45_000), "over-temperature"),
        ("room", (20_000, 85_000), "sink-over-temperature"),
    ]:
        heater = heating(kind=kind, boards=1)
        heater.tick(20_000, 20_000, 100)
        heater.tick(*[mc - 1 for mc in hot], 100, step_s=1)
        assert not heater.guard.stopped
        assert heater.tick(*hot, 100, step_s=1) == OFF
        assert heater.tick(20_000, 20_000) == OFF
        assert heater.guard.faults == heater.guard.latched == (fault,)


def test_a_room_heater_that_drew_no_power_stops_only_while_it_is_too_hot():
    for hot, cool, fault in [
        (lambda mc: (mc, 60_000), 33_000, "over-temperature"),
        (lambda mc: (mc, None), 33_000, "over-temperature"),
        (lambda mc: (20_000, mc), 83_000, "sink-over-temperature"),
    ]:
        heater = room(boards=1)
        heater.run(3, *hot(cool), then(1, 100, 50))
        assert not heater.guard.stopped
        assert heater.tick(*hot(cool + 2000)) == heater.tick(*hot(cool), 100) == OFF
        assert (heater.guard.faults[0], heater.guard.latched) == (fault, ())
        heater.tick(*hot(cool - 1))
        assert not heater.guard.stopped


def test_hot_air_latches_unless_the_heat_sink_clears_the_heater():
    for sink_mc, latches in ((44_999, False), (20_000, False), (45_000, True), (None, True)):
        heater = room()
        assert heater.tick(35_000, sink_mc, 500) == OFF
        assert bool(heater.guard.latched) == latches
    heater = room(resistance=True, resistance_w=500)
    heater.run(3, 20_000, 50_000)
    heater.tick(35_000, 50_000)
    assert heater.guard.latched == ("over-temperature",)


def test_another_stop_does_not_lower_the_trip():
    heater = room()
    heater.tick(None, None)
    assert heater.tick(34_000, 34_000)[2] == 31


def test_a_tank_is_to_blame_for_its_trip_unless_a_meter_or_an_open_contactor_clears_it():
    for metered_w, water_mc, latches in (
        (None, 50_000, True),
        (0, 50_000, False),
        (None, 70_000, False),
    ):
        tank = Guarded()
        tank.metered_w = metered_w
        tank.run(65, water_mc, water_mc)
        assert tank.tick(80_000, 80_000) == OFF
        assert bool(tank.guard.latched) == latches
    tank = Guarded()
    tank.readings.sink_mc = 80_000
    tank.tick(80_000, 50_000)  # as it was found at boot
    assert tank.guard.latched == ("over-temperature",)


def test_a_tank_is_to_blame_for_heat_that_a_slow_probe_shows_late():
    tank = Guarded()
    tank.metered_w = 0
    tank.run(90, 50_000, 50_000, then(60, 1000, 0))
    tank.tick(80_000, 80_000)
    assert tank.guard.latched == ("over-temperature",)


def test_heat_that_a_meter_has_seen_is_to_blame():
    tank = Guarded()
    tank.readings.resistance_w = 100
    tank.run(65, 50_000, 50_000)
    tank.tick(80_000, 80_000)
    assert tank.guard.latched == ("over-temperature",)


def test_a_room_heater_is_not_to_blame_for_its_closed_contactor():
    heater = room(resistance_w=500)
    heater.run(5, 20_000, None)
    heater.tick(35_000, None)
    assert (heater.guard.stopped, heater.guard.latched) == (True, ())


def test_a_stored_latch_holds_until_the_button_and_the_cause_are_gone():
    tank = heating(latched=("over-temperature",))
    assert tank.tick(81_000, 81_000) == OFF
    assert tank.guard.faults == ("over-temperature",)
    tank.guard.reset()
    assert tank.guard.latched == ("over-temperature",)
    assert tank.tick(50_000, 50_000) == OFF
    tank.guard.reset()
    assert tank.tick(50_000, 50_000) == ON


def test_the_button_ends_every_doubt():
    tank = heating()
    tank.run(7 * HOUR, 20_000, 45_000)
    assert {"frozen-probe", "heat-without-rise"} <= set(tank.guard.faults)
    tank.guard.reset()
    assert tank.run(30, 20_000, 45_000) > 25
    assert tank.guard.faults == ()


def test_the_button_ends_the_doubt_of_a_heat_sinks_probe():
    heater = room()
    heater.run(2 * HOUR, noisy(18_000), 30_000, then(60, 0, 250))
    assert "frozen-probe" in heater.guard.faults
    heater.guard.reset()
    heater.tick(18_000, 30_000)
    assert heater.guard.faults == ()


def test_a_reading_out_of_range_is_no_reading():
    for mc in (-127_000, -40_001, 125_001):
        tank = heating()
        tank.tick(50_000, 50_000)
        assert tank.tick(mc, mc) == OFF
        assert tank.guard.faults == ("no-reading", "implausible-reading")
    assert heating().tick(-40_000, 0) == ON
    tank = Guarded()
    tank.tick(125_000, 0)
    assert tank.guard.faults == ("over-temperature",)


def test_the_relay_keeps_its_dwell_both_ways():
    tank = heating()
    assert tank.tick(50_000, 50_000)[1]
    tank.resistance = False
    assert tank.tick(50_000, 50_000, step_s=179.999)[1]
    assert not tank.tick(50_000, 50_000, step_s=0.001)[1]
    tank.resistance = True
    assert not tank.tick(60_000, 60_000, step_s=179.999)[1]
    assert tank.tick(60_000, 60_000, step_s=0.001)[1]


def test_no_dwell_keeps_the_element_on_at_the_roof():
    for water_mc, held in ((59_999, True), (60_000, False)):
        tank = heating()
        tank.run(1, water_mc, water_mc)
        tank.resistance = False
        assert tank.tick(water_mc, water_mc, step_s=1)[1] == held
        tank.resistance = True
        assert tank.tick(water_mc, water_mc, step_s=1)[1] == held


def test_an_interruption_starts_a_dwell():
    tank = heating()
    tank.tick(50_000, 50_000)
    tank.guard.interrupted(tank.now_ms + 100_000)
    assert not tank.tick(50_000, 50_000, step_s=279)[1]
    assert tank.tick(50_000, 50_000, step_s=1)[1]


def test_a_tank_on_one_probe_runs_with_a_wider_margin():
    for alone in (lambda mc: (mc, None), lambda mc: (None, mc)):
        tank = Guarded()
        tank.guard.roof_mc = 70_000
        tank.tick(50_000, 50_000)
        boards = [tank.tick(*alone(mc))[2] for mc in (64_999, 65_000, 63_000, 62_999)]
        assert boards == [1, 0, 0, 1]
        assert (tank.guard.faults, tank.guard.temp_mc) == (("probe-lost",), 62_999)


def test_a_room_misses_a_sink_probe_only_if_it_has_one():
    heater = room()
    assert heater.tick(25_000, None)[2] == 31
    heater.tick(25_000, 40_000)
    assert heater.tick(25_000, None)[2] == 7
    assert heater.guard.faults == ("probe-lost",)
    assert room(probes={"main": {}, "sink": {}}).tick(20_000, None)[2] == 7
    assert Guarded(probes={"main": {}}).tick(64_000, None)[2] == 1


def test_a_sink_probe_that_is_plugged_in_later_is_missed_from_then_on():
    heater = Guarded("room", probes={"main": {}})
    heater.run(10, 20_000, None)
    heater.tick(20_000, 21_000, step_s=1)
    heater.tick(20_000, None, step_s=1)
    assert heater.guard.faults == ("probe-lost",)


def boards_in_losses(heater, lost, losses, apart_minutes=10):
    seen = []
    for _ in range(losses):
        heater.run(apart_minutes, noisy(20_000), noisy(21_000))
        seen.append(heater.tick(*lost)[2])
    return seen


def test_boards_ride_out_five_minutes_of_wiring_that_keeps_dropping_out():
    heater = room()
    assert boards_in_losses(heater, (None, None), 5) == [0, 0, 0, 31, 31]
    assert heater.outputs == (False, False, 31, False)
    assert [heater.tick(None, None)[2] for _ in range(6)] == [31, 31, 31, 31, 0, 0]
    assert boards_in_losses(room(), (20_000, None), 5) == [7, 7, 7, 31, 31]


def test_rare_losses_always_cut_the_boards():
    assert boards_in_losses(room(), (None, None), 6, 4 * HOUR) == [0] * 6


def test_riding_out_a_loss_powers_no_more_boards_and_overrides_no_trip():
    heater = room()
    boards_in_losses(heater, (None, None), 4)
    heater.run(10, 20_000, None)
    assert [heater.tick(mc, None)[2] for mc in (None, 20_000, 35_000)] == [7, 7, 0]


def test_a_hot_heat_sink_is_never_left_unwatched_under_all_the_boards():
    heater = room()
    for _ in range(6):
        heater.run(10, noisy(20_000), noisy(70_000), 500)
        assert heater.tick(20_000, None, 500)[2] == 7


def test_a_relay_that_stays_welded_is_latched_once():
    tank = Guarded()
    tank.readings.resistance_w = 2000
    tank.run(10, 50_000, 50_000)
    assert tank.guard.latched == ("rise-without-heat",)

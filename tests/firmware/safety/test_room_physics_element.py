"""A room's element, within its heat sink's limit. This runs against mutants, so has no fixtures."""

from tests.support.guarded import HOUR, noisy, rising, room, swinging, then


def test_an_element_stops_before_a_slow_probe_shows_the_heat_sink_at_its_trip():
    def first_rest(mk_a_minute):
        heater = room(resistance=True, resistance_w=1000)
        return heater.first_rest(12, 20_000, rising(30_000, mk_a_minute)), heater.outputs[3]

    assert (first_rest(3000), first_rest(1500)) == ((6, True), (None, True))


def leads_under_element(boards_w, element_w, full_mk):
    heater = room(resistance=True, resistance_w=element_w, boards=1, cores=1, core_w=boards_w)
    lead_mk, shown_mk, leads = 0, 0, []
    for _ in range(6 * HOUR):
        lead_mk += (full_mk * element_w / boards_w * heater.outputs[1] - lead_mk) / 30
        shown_mk += (lead_mk - shown_mk) / 10
        heater.tick(20_000, 20_000 + int(shown_mk))
        leads.append(lead_mk)
    return leads


def test_an_element_of_any_size_keeps_its_heat_sink_near_its_trip_and_under_it():
    for heater in ((500, 1000, 34_000), (500, 2000, 34_000), (20, 900, 1500)):
        leads = leads_under_element(*heater)
        assert max(leads) < 65_000 and sum(leads[-HOUR:]) / HOUR > 42_000


def test_a_large_element_beside_tiny_boards_does_not_idle_while_its_lead_is_learned():
    leads = leads_under_element(15, 2000, 1250)
    assert 20_000 < min(leads[HOUR:]) < max(leads) < 65_000


def test_a_small_element_beside_tiny_boards_is_not_held_back_while_its_lead_is_unknown():
    heater = room(resistance=True, resistance_w=200, boards=1, cores=1, core_w=15)
    assert heater.run(HOUR, 15_000, rising(15_000, 200)) > HOUR - 5


def test_an_element_keeps_to_its_limit_when_the_heat_sinks_probe_fails():
    for failed_mc, fault in ((None, "probe-lost"), (20_000, "heat-without-rise")):
        heater = room(resistance=True, resistance_w=2000)
        lead_mk, leads = 0, []
        for minute in range(6 * HOUR):
            lead_mk += (136_000 * heater.outputs[1] - lead_mk) / 30
            air_mc = swinging(20_000, 400)(minute)
            heater.tick(air_mc, air_mc + int(lead_mk) if minute < 3 * HOUR else failed_mc)
            leads.append(lead_mk)
        assert max(leads) < 67_000 and fault in heater.guard.faults
    assert room(resistance=True, resistance_w=2000).run(2 * HOUR, 20_000, None) > 2 * HOUR - 5


def test_an_element_that_is_far_too_large_gives_short_pulses():
    leads = leads_under_element(500, 4000, 34_000)
    assert max(leads) < 65_000 and sum(leads[-HOUR:]) / HOUR > 42_000


def test_a_heat_sink_whose_probe_never_answered_is_taken_to_shed_10_w_a_kelvin():
    probes = {"main": {}, "sink": {}}
    heater = room(resistance=True, resistance_w=1000, boards=1, cores=1, core_w=15, probes=probes)
    air = swinging(8000, 400)
    heater.run(2 * HOUR, air, None)
    assert 550 < heater.run(6 * HOUR, air, None) * 1000 / (6 * HOUR) < 700


def test_after_a_restart_a_heat_sink_that_cannot_be_read_is_taken_to_be_hot():
    def minutes_on(element_w, sink_mc, offset_mk=0):
        heater = room(resistance=True, resistance_w=element_w)
        heater.physics.offset_mk, heater.physics.seen = offset_mk, 100 * (offset_mk is not None)
        return heater.run(15, 15_000, sink_mc)

    assert minutes_on(2000, None) < 6 < minutes_on(2000, 15_000, offset_mk=None)
    assert minutes_on(200, None) == 16  # it cannot have been too hot


def test_an_element_keeps_a_wider_margin_when_no_probe_corrects_the_lead():
    def minutes_on(sink):
        heater = room(resistance=True, resistance_w=2000)
        heater.physics.offset_mk, heater.physics.seen = 0, 400
        return heater.run(8 * HOUR, swinging(20_000, 400), sink)

    believed = minutes_on(swinging(62_000, 400))
    assert max(minutes_on(None), minutes_on(swinging(21_000, 400))) < believed - 5


def test_a_rest_holds_the_element_too():
    heater = room(resistance=True, resistance_w=100)
    heater.run(HOUR, 20_000, 30_000)
    assert heater.first_rest(20, then(3, 20_000, 15_000), noisy(30_000)) and not heater.outputs[3]


def test_a_young_lead_is_not_trusted_once_the_heat_sinks_probe_stands_still():
    def minutes_on(seen):
        heater = room(resistance=True, resistance_w=2000)
        physics = heater.physics
        physics.offset_mk, physics.full_lead_mk, physics.seen = 0, 20_000, seen
        heater.run(HOUR, swinging(20_000, 400), 40_000)
        return heater.run(2 * HOUR, swinging(20_000, 400), 40_000)

    assert minutes_on(20) < 0.75 * minutes_on(400)


def test_a_probe_that_freezes_near_the_trip_does_not_hold_the_heat_back_for_ever():
    heater = room()
    heater.run(2 * HOUR, swinging(20_000, 400), swinging(76_000, 400), 500)
    heater.run(10, swinging(20_000, 400), 80_000, 500)
    assert not heater.outputs[3]
    heater.run(2 * HOUR, swinging(20_000, 400), 80_000)
    assert heater.guard.faults == ("frozen-probe", "probe-lost") and heater.outputs[3]

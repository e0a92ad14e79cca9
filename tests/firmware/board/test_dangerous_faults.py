"""Each dangerous fault is named, and its heat is stopped or bounded."""

import pytest

from hypocaust_hil.rig.bench import Switched, frame_of, rom_of

HOUR = 3600
IDLE = {"busy": 0, "power_w": 0}
SLOW = {"lag_s": 600, "noise_steps": 1}
TANKS = {
    "reference": {},
    "small-and-slow": {
        "volume_l": 30,
        "resistance_w": 3000,
        "plant": {"element_height": 0.4, "main_probe": SLOW, "second_probe": SLOW},
    },
}


@pytest.fixture
def home(heater):
    def make(kind="tank", **options):
        made = heater(kind, **{"control": "adaptive", "tick_ms": 60_000} | options)
        if kind == "tank":
            made.load = IDLE
        return made

    return make


def live(heater, hours, litres=0):
    """The hottest and coldest temperature, and every fault raised. A tap runs twice a day."""
    seen_c, raised = [], set()
    for minute in range(hours * 60):
        if litres and minute % 720 == 30:
            heater.vessel.draw(litres)
        heater.step()
        seen_c.append(heater.vessel.temperature_c)
        raised.update(heater.faults)
    return max(seen_c), min(seen_c), raised


@pytest.mark.parametrize("pins", [{}, {"resistance_meter": 35}], ids=["no-meter", "meter"])
@pytest.mark.parametrize("tank", TANKS)
def test_a_welded_relay_latches_far_under_the_trip(home, tank, pins):
    tank = home(pins=pins, **TANKS[tank])
    tank.run(600)
    tank.vessel.strike("relay-welded")
    hottest_c, _, raised = live(tank, 6)
    assert raised == {"rise-without-heat"} and tank.pull["latched"]
    assert hottest_c < 75 and tank.outputs == Switched()


@pytest.mark.parametrize("tank", TANKS)
@pytest.mark.parametrize(
    "fault",
    ["second-probe-displaced", "probe-frozen", "second-probe-frozen", "probes-frozen"],
)
def test_a_tank_probe_that_lies_is_named_and_latches_nothing(home, tank, fault):
    tank = home(start_c=50, **TANKS[tank])
    live(tank, 6, tank.config.volume_l // 2)
    tank.vessel.strike(fault)
    hottest_c, _, raised = live(tank, 30, tank.config.volume_l)
    assert raised & {"frozen-probe", "probes-disagree", "heat-without-rise"}
    assert hottest_c < 78 and not tank.pull.get("latched")


def test_a_lower_probe_out_of_its_pocket_is_named_also_after_a_power_cut(home):
    tank = home(start_c=40, settings={"comfort": 5})
    tank.run(4 * HOUR)
    tank.power_cut()
    tank.vessel.strike("probe-displaced")
    hottest_c, _, raised = live(tank, 12, 250)
    assert "probe-displaced" in raised
    assert hottest_c < 65 and tank.vessel.temperature_c > 55


def test_swapped_tank_probes_are_named(home):
    tank = home()
    tank.vessel.strike("probes-swapped")
    hottest_c, _, raised = live(tank, 6, 120)
    assert "probes-disagree" in raised and hottest_c < 61


@pytest.mark.parametrize("pins", [{}, {"resistance_meter": 35}], ids=["no-meter", "meter"])
def test_the_boards_fill_in_for_a_dead_element_until_it_is_mended(home, pins):
    tank = home(pins=pins, start_c=25)
    tank.load = None
    tank.vessel.strike("element-dead")
    _, _, raised = live(tank, 14)
    assert raised == {"heat-without-rise"} and tank.vessel.temperature_c > 45
    tank.vessel.strike("element-dead", begins=False)
    live(tank, 8, 300)
    assert not tank.faults and tank.vessel.resistance_j > 3.6e6


@pytest.mark.parametrize("jitter_mk", [0, 63])
def test_probes_that_stick_hot_are_named_and_vouch_for_no_disinfection(home, jitter_mk):
    tank = home()
    for minute in range(15 * 60):
        tank.bench.raw = dict.fromkeys(("main", "upper"), frame_of(62_000 + minute % 2 * jitter_mk))
        tank.step()
    assert "frozen-probe" in tank.faults
    assert tank.pull["hygiene_age_s"] > 5 * HOUR


def test_probes_that_leap_to_a_hot_reading_and_flicker_there_vouch_for_nothing(home):
    tank = home(start_c=57)
    live(tank, 6, 60)
    for minute in range(6 * 60):
        tank.bench.raw = dict.fromkeys(("main", "upper"), frame_of(61_000 + minute % 2 * 63))
        tank.step()
    assert tank.pull["hygiene_age_s"] > 6 * HOUR


def test_frost_protection_works_on_a_tanks_upper_probe(home):
    tank = home(start_c=8, settings={"mode": "off"}, plant={"air_c": -10, "ua_w_per_k": 20})
    tank.bench.raw = {"main": frame_of(20_000)}
    _, coldest_c, _ = live(tank, 24)
    assert coldest_c > 5


@pytest.mark.parametrize("height", [0, 0.3])
@pytest.mark.parametrize("stuck_mc", [9000, 19_000, 30_000])
@pytest.mark.parametrize("stuck", ["main", "upper"])
def test_frost_protection_does_not_wait_for_a_stuck_probe_to_be_named(
    home, stuck, stuck_mc, height
):
    plant = {"air_c": -10, "element_height": height}
    tank = home(start_c=8, volume_l=50, settings={"mode": "off"}, plant=plant)
    tank.load, tank.bench.raw = None, {stuck: frame_of(stuck_mc)}
    hottest_c, coldest_c, _ = live(tank, 12)
    assert coldest_c > 5 and hottest_c < 30


def test_a_tank_that_has_been_heated_keeps_off_a_hard_frost_without_its_upper_probe(home):
    tank = home(start_c=15, volume_l=50, plant={"air_c": -15, "ua_w_per_k": 4})
    live(tank, 3)
    tank.set(mode="off")
    tank.bench.raw, tank.vessel.boards_w = {"upper": None}, 0
    _, coldest_c, raised = live(tank, 60)
    assert 6 < coldest_c < 7 and raised == {"probe-lost"}


def test_a_room_is_warm_again_once_its_flickering_air_probe_is_named(home):
    room = home("room", start_c=20)
    room.vessel.outdoor_c = -5
    for minute in range(60 * 60):
        room.bench.raw = {"main": frame_of(21_000 + 63 * (minute % 3))}
        room.step()
    assert "frozen-probe" in room.faults and 18 < room.vessel.temperature_c < 23

    room.power_cut()
    room.run(600)
    assert "frozen-probe" in room.faults
    live(room, 6)  # its heat sink is still hot, and must cool before it shows the air
    assert room.vessel.temperature_c > 17.5
    room.bench.raw = {}
    room.power_cut()
    live(room, 1)
    assert not room.faults


@pytest.mark.parametrize("raw", [frame_of(21_000), None], ids=["stuck", "unplugged"])
def test_frost_protection_works_on_a_rooms_heat_sink(home, raw):
    room = home("room", start_c=20)
    room.vessel.outdoor_c, room.bench.raw = -10, {"main": raw}
    hottest_c, coldest_c, raised = live(room, 60)
    assert "probe-lost" in raised
    assert coldest_c > 7 and hottest_c < 25


@pytest.mark.parametrize(
    ("start_c", "outdoor_c", "jitter_mk"), [(20, 14, 63), (28, 28, 63), (25, 25, 0)]
)
def test_an_air_probe_that_reads_low_for_ever_does_not_overheat_the_room(
    home, start_c, outdoor_c, jitter_mk
):
    room = home("room", start_c=start_c)
    room.vessel.outdoor_c, hottest_c = outdoor_c, 0
    for minute in range(60 * 60):
        room.bench.raw = {"main": frame_of(10_000 + jitter_mk * (minute % 3))}
        room.step()
        hottest_c = max(hottest_c, room.vessel.temperature_c)
    assert "frozen-probe" in room.faults and hottest_c < 35


@pytest.mark.parametrize(
    ("fault", "name"),
    [("probes-swapped", "probes-disagree"), ("second-probe-displaced", "heat-without-rise")],
)
def test_a_room_probe_in_the_wrong_place_is_named(home, fault, name):
    room = home("room", start_c=18)
    room.vessel.outdoor_c = -10
    room.vessel.strike(fault)
    hottest_c, coldest_c, raised = live(room, 24)
    assert name in raised and coldest_c > 5 and hottest_c < 22


def test_a_room_with_swapped_probes_is_still_heated(home):
    room = home("room", start_c=18)
    room.vessel.outdoor_c = 0
    room.vessel.strike("probes-swapped")
    live(room, 30)
    assert room.faults == ["probes-disagree"] and 19 < room.vessel.temperature_c < 21


def test_a_stopped_tank_goes_on_counting_the_time_since_it_was_disinfected(home):
    tank = home(settings={"hygiene_every_s": 24 * HOUR})
    tank.vessel.strike("probes-missing")
    live(tank, 23)
    assert tank.faults == ["no-reading"] and tank.pull["hygiene_age_s"] > 22.9 * HOUR
    live(tank, 2)
    assert tank.faults == ["no-reading", "hygiene-overdue"]


def test_a_welded_relay_in_a_room_heater_latches(home):
    room = home("room", resistance_w=600, start_c=22)
    room.run(600)
    room.vessel.strike("relay-welded")
    hottest_c, _, _ = live(room, 4)
    assert room.pull["latched"] and room.outputs == Switched() and hottest_c < 30


def test_power_cuts_do_not_renew_the_heat_that_a_displaced_probe_is_allowed(home):
    tank = home(probes={"main": {"rom": rom_of(1)}}, volume_l=100)
    tank.vessel.strike("probe-displaced")
    first_c = live(tank, 5)[0]
    for _ in range(3):
        tank.power_cut()
        assert live(tank, 5)[0] < first_c < 80


def test_the_boards_fill_in_for_a_rooms_dead_element(home):
    room = home("room", resistance_w=400, start_c=20)
    room.load = IDLE
    room.vessel.strike("element-dead")
    _, coldest_c, raised = live(room, 24)
    assert "heat-without-rise" in raised and coldest_c > 17


@pytest.mark.parametrize(("first_c", "outdoor_c"), [(13, 13), (0, 15)])
def test_an_air_probe_in_a_mild_draught_is_dropped_within_a_day(home, first_c, outdoor_c):
    room = home("room", start_c=20)
    room.vessel.outdoor_c = first_c
    assert not live(room, 12)[2]
    room.vessel.outdoor_c = outdoor_c
    room.vessel.strike("probe-displaced")
    hottest_c, coldest_c, raised = live(room, 24)
    assert "probe-displaced" in raised and coldest_c > 18 and hottest_c < 28


def test_a_cold_probe_that_falls_into_warm_air_does_not_overheat_a_small_tank(home):
    plant = TANKS["small-and-slow"]["plant"] | {"air_c": 28}
    tank = home(volume_l=15, resistance_w=3000, start_c=6, plant=plant, tick_ms=10_000)
    tank.vessel.strike("second-probe-displaced")
    assert live(tank, 12)[0] < 80

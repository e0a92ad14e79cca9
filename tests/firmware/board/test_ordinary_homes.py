"""Healthy homes that differ from the reference are neither left cold nor overheated."""

import itertools

import pytest

from hypocaust_hil.rig.plugin import MONDAY_S

HOUR = 3600
IDLE = {"busy": 0, "power_w": 0}
METER = {"resistance_meter": 35}
SLOW = {"lag_s": 600, "noise_steps": 1}


@pytest.fixture
def home(heater):
    """The default control, in a home with no work."""

    def make(kind="tank", **options):
        made = heater(kind, **{"control": "adaptive", "tick_ms": 60_000} | options)
        if kind == "tank":
            made.load, made.vessel.boards_w = IDLE, 0
        return made

    return make


def watch(heater, seconds, what):
    seen = []
    heater.run(seconds, always=lambda: not seen.append(what()) and not heater.pull.get("latched"))
    return seen


@pytest.mark.parametrize("pins", [{}, METER], ids=["no-meter", "meter"])
def test_a_tanks_own_thermostat_is_no_fault_and_the_tank_heats_again(home, pins):
    tank = home(pins=pins, plant={"thermostat_c": 56}, start_c=54)
    tank.set(boost_until_s=MONDAY_S + 6 * HOUR)
    assert not any(watch(tank, 7 * HOUR, lambda: tank.faults))
    tank.vessel.draw(300)
    tank.run(HOUR)
    tank.until(lambda: tank.vessel.temperature_c > 45, 4 * HOUR)


@pytest.mark.parametrize("pins", [{}, METER], ids=["no-meter", "meter"])
def test_an_off_peak_tank_is_filled_each_night_without_an_alarm(home, pins):
    night = {"cheap_hours": [[0, 420]]}
    plant = {"off_peak_h": [0.25, 7], "element_height": 0.3}  # the utility's clock is late
    tank = home(pins=pins, plant=plant, settings=night, unix_s=MONDAY_S + 8 * HOUR)
    tank.vessel.boards_w = None
    for _ in range(2):
        tank.vessel.draw(280)
        assert not any(watch(tank, 15 * HOUR, lambda: tank.faults))
        watch(tank, 9 * HOUR, lambda: None)
        assert tank.vessel.temperature_c > 56 and not tank.faults


def test_an_emptied_off_peak_tank_is_filled_at_night_though_it_has_lost_its_clock(home):
    night = {"cheap_hours": [[0, 420]]}
    plant = {"off_peak_h": [0, 7], "element_height": 0.3, "air_c": 28, "second_probe": SLOW}
    tank = home(plant=plant, settings=night, start_c=58, unix_s=MONDAY_S + 20 * HOUR)
    tank.run(HOUR + 300)
    tank.rig.unix_s = None
    tank.power_cut()
    tank.vessel.draw(230)
    watch(tank, 5 * HOUR, lambda: None)  # until two hours into the night
    assert tank.vessel.temperature_c > 40


def test_a_tank_with_cheap_hours_and_no_contactor_is_refilled_on_its_first_day(home):
    night = {"cheap_hours": [[0, 420]]}
    tap = {"at_h": 0.5, "for_h": 0.6, "l_per_min": 8}
    plant = {"element_height": 0.27, "second_probe": SLOW, "running_taps": [tap]}
    tank = home(plant=plant, settings=night, start_c=60, unix_s=MONDAY_S + 9 * HOUR)
    watch(tank, HOUR + 360, lambda: None)
    assert tank.vessel.temperature_c < 38
    tank.until(lambda: tank.vessel.temperature_c > 40, 4 * HOUR)


def test_what_a_first_filling_has_shown_outlives_a_power_cut_that_hides_a_bath(home):
    tap = {"at_h": 8, "for_h": 0.45, "l_per_min": 8}
    plant = {"element_height": 0.27, "voltage": 0.9, "mains_c": 6, "running_taps": [tap]}
    tank = home(plant=plant, start_c=6)
    watch(tank, 8 * HOUR - 60, lambda: None)
    tank.rig.power(False)
    tank.run(HOUR)
    tank.power_cut()
    assert tank.vessel.temperature_c < 38
    tank.until(lambda: tank.vessel.temperature_c > 40, 6 * HOUR)


def test_an_emptied_off_peak_tank_is_filled_at_night_though_it_has_restarted(home):
    night = {"cheap_hours": [[0, 420]]}
    tap = {"at_h": 0.5, "for_h": 0.68, "l_per_min": 6}
    plant = {"off_peak_h": [0, 7], "element_height": 0.25, "running_taps": [tap]}
    tank = home(plant=plant, settings=night, start_c=60, unix_s=MONDAY_S + 16 * HOUR)
    watch(tank, 4 * HOUR, lambda: None)
    assert tank.vessel.temperature_c < 38
    tank.power_cut()
    tank.until(lambda: tank.vessel.temperature_c > 40, 8 * HOUR)


def test_after_a_long_cut_with_no_time_server_the_coordinator_tells_a_tank_its_night(home):
    night = {"cheap_hours": [[60, 480]], "time_zone": "CET-1"}
    plant = {"off_peak_h": [0, 7], "element_height": 0.4, "air_c": 28, "second_probe": SLOW}
    start_s = MONDAY_S + 6 * HOUR
    tank = home(plant=plant, settings=night, start_c=58, unix_s=start_s)
    tank.run(HOUR + 300)
    tank.rig.unix_s = None
    tank.rig.power(False)
    tank.run(7 * HOUR)
    tank.power_cut()
    tank.vessel.draw(230)
    tank.run(600)
    tank.send("outlook", {"lease_ms": 1, "work_pm": 0, "unix_s": start_s + round(tank.now_s)})
    watch(tank, 21.5 * HOUR - tank.now_s, lambda: None)  # well past the wait for a late contactor
    assert tank.vessel.temperature_c > 40


def test_a_probe_bus_that_keeps_dropping_out_leaves_a_room_warm(home):
    room = home("room", start_c=19, tick_ms=30_000)
    for _ in range(72):
        room.run(540)
        room.vessel.strike("probes-missing")
        room.run(60)
        room.vessel.strike("probes-missing", False)
    assert room.vessel.temperature_c > 19
    assert room.vessel.heater.board_power_ons <= 4 * room.config.boards


def test_a_rooms_element_that_is_far_too_large_heats_all_that_its_heat_sink_can_shed(home):
    plant = {"loss_scale": 3, "voltage": 1.1, "second_probe": SLOW}
    room = home("room", resistance_w=3600, plant=plant, start_c=12, tick_ms=20_000)
    room.vessel.outdoor_c = -10
    sink_c = watch(room, 6 * HOUR, lambda: room.vessel.room.sink_c[0])
    assert max(sink_c) < 85 and sum(sink_c) / len(sink_c) > 60


def test_a_tap_left_running_costs_no_heat_once_it_is_shut(home):
    tank = home(plant={"running_taps": [{"at_h": 1, "for_h": 6, "l_per_min": 8}]})
    watch(tank, 7 * HOUR, lambda: None)
    tank.until(lambda: tank.vessel.temperature_c > 45 and not tank.faults, 5 * HOUR)


def test_pipes_that_lose_most_of_the_heat_stop_nothing(home):
    tank = home(resistance_w=1200, plant={"pipes_w": 500, "voltage": 0.9}, start_c=30)
    assert min(watch(tank, 30 * HOUR, lambda: tank.vessel.temperature_c)[-600:]) > 43


@pytest.mark.parametrize(
    ("volume_l", "probe", "hottest_c"), [(200, {}, 61), (200, SLOW, 65), (15, SLOW, 66)]
)
def test_a_high_element_is_stopped_by_the_upper_probe(home, volume_l, probe, hottest_c):
    plant = {"element_height": 0.5, "voltage": 1.1, "main_probe": probe, "second_probe": probe}
    tank = home(volume_l=volume_l, resistance_w=3600, plant=plant, start_c=15, tick_ms=20_000)
    seen = watch(tank, 4 * HOUR, lambda: (tank.vessel.temperature_c, tank.faults))
    assert 57 < max(c for c, _ in seen) < hottest_c
    assert not any(faults for _, faults in seen)


def test_idle_boards_go_off_at_the_ceiling_though_they_may_not_sleep(home):
    tank = home(volume_l=50, boards=4, idle_w=45, board_sleep_ms=0, start_c=55)
    tank.load, tank.vessel.boards_w = {"busy": 0, "power_w": 180}, 180
    assert 60 < max(watch(tank, 12 * HOUR, lambda: tank.vessel.temperature_c)) < 61


def test_boards_that_draw_idle_power_sleep_by_default(home):
    tank = home(idle_w=45, start_c=58)
    tank.until(lambda: tank.outputs.boards, 120)
    tank.until(lambda: not tank.outputs.boards, 600)


def test_boards_that_are_not_heard_are_switched_on_seldom_and_keep_their_dwell(home):
    room = home("room", start_c=20, tick_ms=30_000)
    room.vessel.outdoor_c, room.rig.broker.state = 8, "down"
    seen = watch(room, 24 * HOUR, lambda: (room.now_s, room.outputs.boards & 1))
    switched_s = [b[0] for a, b in itertools.pairwise(seen) if a[1] != b[1]]
    assert 2 <= len(switched_s) <= 48
    assert min(b - a for a, b in itertools.pairwise(switched_s)) >= 180
    assert room.vessel.temperature_c == pytest.approx(20, abs=1)


def test_a_room_that_is_too_large_for_its_heater_gets_full_power(home):
    room = home("room", plant={"loss_scale": 3}, start_c=9)
    room.vessel.outdoor_c = 0
    room.run(600)
    seen = watch(room, 48 * HOUR, lambda: (room.outputs.heat_enable, room.faults))
    assert sum(on for on, _ in seen) > 0.99 * len(seen)
    assert not any(faults for _, faults in seen)


@pytest.mark.parametrize("sun", [{"probe_k": 16}, {"sink_w": 200}], ids=["probe", "heat-sink"])
@pytest.mark.parametrize("mode", ["heat", "off"])
def test_sun_on_a_room_heater_latches_nothing(home, sun, mode):
    plant = {"sun": sun | {"from_h": 2, "for_h": 4}}
    room = home("room", plant=plant, start_c=21, settings={"mode": mode})
    room.vessel.outdoor_c = 15
    watch(room, 8 * HOUR, lambda: None)
    room.set(mode="heat", target_mc=24_000)
    room.until(lambda: room.outputs.heat_enable and not room.faults, HOUR)


def test_without_a_clock_the_schedules_last_target_holds(home):
    schedule = [[127, 360, 21_000], [127, 1320, 16_000]]
    room = home("room", settings={"schedule": schedule}, unix_s=MONDAY_S + 20 * HOUR)
    room.run(120)
    room.set(target_mc=26_000)
    room.until(lambda: room.pull["target_mc"] == 16_000, 2 * HOUR)
    room.rig.unix_s = None
    room.power_cut()
    room.run(600)
    assert room.pull["target_mc"] == 16_000
    room.press(0.3)
    room.until(lambda: room.pull["target_mc"] == 21_000, 120)


def test_without_a_clock_a_target_set_by_hand_lasts_as_long_as_it_had_left(home):
    schedule = [[127, 360, 21_000], [127, 1320, 16_000]]
    room = home("room", settings={"schedule": schedule}, unix_s=MONDAY_S + 20 * HOUR)
    room.run(120)
    room.set(target_mc=24_000)
    room.rig.unix_s = None
    room.power_cut()
    room.run(HOUR)
    assert room.pull["target_mc"] == 24_000
    room.until(lambda: room.pull["target_mc"] == 16_000, HOUR + 300)


def test_a_remote_thermometer_is_lost_only_when_it_misses_a_change(home):
    room = home("room", settings={"remote_probe": True}, start_c=20)
    room.run(120)
    room.send("probe", {"temp_mc": 20_000})
    assert not any(watch(room, 24 * HOUR, lambda: room.faults))
    room.set(target_mc=23_000)
    room.until(lambda: room.faults == ["remote-probe-lost"], 12 * HOUR)


def test_a_remote_thermometer_need_not_repeat_itself_after_a_power_cut(home):
    room = home("room", settings={"remote_probe": True}, start_c=20)
    room.run(120)
    room.send("probe", {"temp_mc": 19_200})
    room.run(2 * HOUR)
    before_mc = room.pull["temp_mc"]
    room.power_cut()
    assert not any(watch(room, 8 * HOUR, lambda: room.faults))
    assert room.pull["temp_mc"] == pytest.approx(before_mc, abs=400)
    assert 1000 * room.vessel.temperature_c - room.pull["temp_mc"] == pytest.approx(800, abs=200)

import itertools

import pytest

from hypocaust_hil.rig.bench import Switched, counts_of, frame_of
from hypocaust_hil.rig.targets import Interpreter

BUGGY = b"""
from hypocaust_firmware.control.base import Control

class CONTROL(Control):
    def step(self, view, demand):
        demand.resistance, demand.fill = True, 1
        if view.now_ms > 60_000:
            raise %s
"""


def blinks(heater):
    """The most flashes between two pauses of the LED."""
    lit = ""
    for _ in range(140):
        heater.step(100)
        lit += "01"[heater.bench.led]
    return max(len(burst.replace("0", " ").split()) for burst in lit.split("0" * 10))


def test_outputs_start_off_on_a_relay_board_that_is_active_low(heater):
    tank = heater(start_c=40, pins={"active_low": ["resistance", "contactor", "boards"]})
    assert (tank.bench.levels["26"], tank.outputs) == (1, Switched())
    tank.until(lambda: tank.outputs.resistance, 60)
    assert tank.bench.levels["26"] == 0


@pytest.mark.parametrize("error", [b"KeyError('bug')", b"MemoryError"])
def test_an_uncaught_exception_turns_everything_off_before_the_reset(heating, error):
    tank = heating(control="buggy", target=Interpreter(files={"a/buggy.py": BUGGY % error}))
    tank.until(lambda: tank.rig.crashes, 120)
    assert tank.rig.line.switched_at_reset == Switched()
    assert error.decode()[:8] in tank.rig.crashes[0][1]
    tank.run(600, always=lambda: not tank.outputs.resistance)  # nor does the loop wear the relay


def test_a_stuck_loop_loses_its_lease_and_then_meets_the_watchdog(heating):
    tank = heating(tick_ms=1000)
    start_ms = tank.rig.now_ms
    tank.rig.stall(start_ms + 4900)
    assert tank.outputs.resistance
    tank.rig.stall(start_ms + 5100)
    assert not tank.outputs.resistance
    tank.rig.stall(start_ms + 8100)
    assert (tank.rig.line.resets, tank.outputs) == (["watchdog"], Switched())


def test_after_a_lapse_the_relay_waits_for_its_dwell(heating):
    tank = heating(tick_ms=2000)
    tank.rig.stall(tank.rig.now_ms + 5500)
    assert tank.until(lambda: tank.outputs.resistance, 190) >= 180
    assert not tank.rig.crashes


def test_a_welded_relay_latches_and_opens_the_contactor(heater):
    tank = heater(tick_ms=30_000)
    tank.load = {"busy": 0, "power_w": 0}
    tank.run(600)
    tank.vessel.welded = True
    tank.until(lambda: tank.faults, 3600)
    assert (tank.faults, tank.outputs) == (["rise-without-heat"], Switched())
    assert tank.vessel.temperature_c < 66
    tank.power_cut()
    tank.run(600, always=lambda: tank.outputs == Switched())


def test_a_meter_on_the_element_counts_what_it_really_drew(heating):
    tank = heating(pins={"resistance_meter": 35}, start_c=50, report_ms=10_000)
    tank.vessel.element_w = 1700
    tank.run(1800)
    assert 0 <= tank.vessel.resistance_j - tank.pull["resistance_j"] < 3600 + 10


def test_over_temperature_outlives_reboots_and_yields_only_to_the_button(heating):
    tank = heating(start_c=50)
    tank.bench.raw = {"upper": frame_of(80_000)}
    tank.until(lambda: tank.outputs == Switched(), 20)
    tank.bench.raw = {}
    tank.bench.button = True  # stuck down through the reboot
    tank.power_cut()
    tank.run(300)
    tank.bench.button = False
    assert tank.set(mode="heat", target_mc=61_000)["applied"]
    tank.press(0.5)
    tank.run(300, always=lambda: tank.outputs == Switched())
    assert (tank.faults, blinks(tank)) == (["over-temperature"], 2)
    tank.press(3.5)
    tank.run(20)
    tank.power_cut()
    tank.until(lambda: tank.outputs.resistance, 300)
    assert tank.faults == []


def test_a_hot_heat_sink_cuts_the_boards(heater):
    room = heater("room", start_c=15)
    room.until(lambda: room.outputs.boards, 60)
    room.bench.raw = {"sink": 350}  # 89 C
    room.until(lambda: room.outputs == Switched(), 30)
    assert room.faults == ["sink-over-temperature"]


def test_new_targets_never_switch_the_relay_early(heater):
    tank, switched_s = heater(start_c=50), []
    tank.run(20)
    for target_mc in itertools.islice(itertools.cycle((45_000, 60_000, 45_000)), 50):
        before = tank.outputs.resistance
        assert tank.set(target_mc=target_mc, hygiene_mc=60_000)["applied"]
        switched_s += [tank.now_s] * (tank.outputs.resistance != before)
        before = tank.outputs.resistance
        tank.step()
        switched_s += [tank.now_s] * (tank.outputs.resistance != before)
    assert len(switched_s) >= 3
    assert min(b - a for a, b in itertools.pairwise(switched_s)) >= 180


def test_the_led_is_steady_when_all_is_well_and_blinks_once_without_the_broker(heater):
    tank = heater()
    tank.run(20)
    tank.run(60, always=lambda: tank.bench.led)
    tank.rig.broker.state = "down"
    assert blinks(tank) == 1
    assert not all(tank.step(100) or tank.bench.led for _ in range(10))


@pytest.mark.parametrize("clock", [{}, {"unix_s": None}], ids=["clock", "no-clock"])
def test_the_button_boosts_and_a_second_press_ends_it(heater, clock):
    room = heater("room", start_c=15, settings={"mode": "away"}, **clock)
    room.run(30)
    away_mc = room.pull["target_mc"]
    room.press(0.3)
    room.until(lambda: room.pull["target_mc"] > away_mc, 30)
    room.press(0.3)
    room.until(lambda: room.pull["target_mc"] == away_mc, 30)


def test_frost_protection_heats_a_heater_that_is_off(heater):
    tank = heater(start_c=4, settings={"mode": "off"}, tick_ms=30_000)
    tank.until(lambda: tank.outputs.resistance, 120)
    tank.until(lambda: not tank.outputs.resistance, 7200)
    assert 7 <= tank.vessel.temperature_c < 12


def test_a_heat_wave_does_not_leave_a_room_cold_in_autumn(heater):
    room = heater("room", start_c=15)
    room.bench.raw = {"main": frame_of(36_000), "sink": counts_of(37_000, {})}
    room.run(600, always=lambda: room.outputs == Switched())
    assert room.faults == ["over-temperature"]
    room.bench.raw = {}
    room.until(lambda: room.outputs.heat_enable, 600)
    assert room.faults == []


def test_a_latch_that_flash_refused_is_written_once_it_can_be(heating):
    tank = heating(tick_ms=60_000)
    obstacle = tank.rig.target.flash / "data" / "latches.1"
    obstacle.mkdir()
    tank.bench.raw = {"upper": frame_of(80_000)}
    tank.until(lambda: {"flash-failed", "over-temperature"} <= set(tank.faults), 300)
    tank.bench.raw = {}
    obstacle.rmdir()
    tank.run(3600)
    tank.power_cut()
    tank.run(600, always=lambda: tank.outputs == Switched())
    assert tank.faults == ["over-temperature"]

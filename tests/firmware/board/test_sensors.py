import pytest

from hypocaust_hil.rig.bench import ADC_TOP, POWER_ON_FRAME, Switched, counts_of, crc8, frame_of

NTC = {"ntc": 34}
ONE_NTC = {"main": NTC}


def both(tank, raw):
    tank.bench.raw = {"main": raw, "upper": raw}


def test_the_85_c_of_a_probe_that_has_not_converted_is_discarded(heater):
    tank = heater(start_c=40, power=False)
    both(tank, POWER_ON_FRAME)
    tank.rig.power(True)
    tank.run(60, always=lambda: tank.outputs == Switched())
    assert tank.faults == ["no-reading"]
    tank.bench.raw = {}
    tank.until(lambda: tank.outputs.resistance, 60)
    both(tank, POWER_ON_FRAME)  # a dip in the supply
    tank.run(60)
    assert tank.faults == ["no-reading"]


@pytest.mark.parametrize("at_85", [frame_of(85_000), POWER_ON_FRAME], ids=["genuine", "copy"])
def test_a_real_climb_to_85_c_trips(heater, at_85):
    tank = heater(start_c=76, trip_mc=85_000)
    tank.run(30)
    both(tank, at_85)
    tank.run(10)
    assert tank.faults == ["over-temperature"]


def with_crc(body):
    return body + bytes([crc8(body)])


@pytest.mark.parametrize(
    "frame",
    [
        bytes(9),
        b"\xff" * 9,
        frame_of(-127_000),
        frame_of(40_000)[:8] + b"\0",
        with_crc(b"\xff\x07" + frame_of(0)[2:8]),
        None,
    ],
    ids=["zeros", "ones", "minus-127", "bad-crc", "failed-conversion", "unplugged"],
)
def test_a_broken_frame_is_no_reading_and_the_last_one_expires(heating, frame):
    tank = heating(tick_ms=1000, start_c=15)
    both(tank, frame)
    assert tank.until(lambda: tank.outputs == Switched(), 10) > 5
    assert (tank.faults, tank.pull["temp_mc"]) == (["no-reading"], None)


@pytest.mark.parametrize("mc", [0, -10_125, 25_062])
def test_a_true_reading_at_or_below_zero_is_accepted(heater, mc):
    tank = heater(start_c=10)
    both(tank, frame_of(mc))
    tank.until(lambda: tank.pull.get("temp_mc") == mc, 60)


def test_one_bad_frame_or_spike_changes_nothing(heating):
    tank = heating(tick_ms=1000)
    for frame in (b"\xff" * 9, frame_of(99_000)):
        both(tank, frame)
        tank.run(1, always=lambda: tank.outputs.resistance)
        tank.bench.raw = {}
        tank.run(15, always=lambda: tank.outputs.resistance)
    assert tank.faults == []


@pytest.mark.parametrize("probes", [{}, None], ids=["unbound", "absent"])
def test_without_a_probe_from_boot_nothing_comes_on(heater, probes):
    tank = heater(start_c=20, power=False, **({} if probes is None else {"probes": probes}))
    both(tank, None)
    tank.rig.power(True)
    tank.run(600, always=lambda: tank.outputs == Switched())
    assert tank.faults == ["no-reading"]


@pytest.mark.parametrize(("chip", "pin"), [("esp32", 34), ("pico_w", 28)])
def test_an_ntc_reads_true_and_an_open_or_a_short_is_no_reading(heater, chip, pin):
    tank = heater(chip=chip, tick_ms=2000, probes={"main": {"ntc": pin}}, start_c=45)
    tank.run(4)
    assert tank.pull["temp_mc"] == pytest.approx(45_000, abs=100)
    for counts in (ADC_TOP, ADC_TOP - 30, 0, 30):
        tank.bench.raw = {"main": counts}
        tank.until(lambda: tank.faults == ["no-reading"], 15)
        tank.bench.raw = {}
        tank.until(lambda: not tank.faults, 15)


def test_an_ntc_that_reads_a_steady_23_c_does_not_overheat_the_tank(heater):
    tank = heater(probes=ONE_NTC, start_c=50, tick_ms=30_000)
    while not tank.faults:
        assert tank.now_s < 7200
        tank.bench.raw = {"main": counts_of(23_000, NTC) + tank.rig.now_ms // 30_000 % 3}
        tank.step()
    assert (tank.faults, tank.outputs.resistance) == (["heat-without-rise"], False)
    assert tank.vessel.temperature_c < 64
    for _ in range(1440):
        tank.bench.raw = {"main": counts_of(23_000, NTC) + tank.rig.now_ms // 30_000 % 3}
        tank.step()
        assert tank.vessel.temperature_c < 70


def test_a_frozen_probe_is_dropped_and_the_other_takes_over(heating):
    tank = heating(tick_ms=30_000, start_c=50)
    tank.bench.raw = {"main": frame_of(50_000)}
    tank.run(5.5 * 3600, always=lambda: tank.vessel.temperature_c < 61)
    assert tank.faults == ["frozen-probe", "probe-lost"]
    assert tank.vessel.temperature_c > 58


@pytest.mark.parametrize("control", ["defab", "adaptive"])
def test_off_wins_when_a_probe_fails(heater, control):
    tank = heater(start_c=30, settings={"mode": "off"}, control=control)
    tank.run(60)
    tank.bench.raw = {"main": None}
    tank.run(1200, always=lambda: not (tank.outputs.resistance or tank.outputs.heat_enable))
    assert "probe-lost" in tank.faults
    assert tank.pull["accepts"] == 4


def test_a_long_shower_is_no_fault(heater):
    tank = heater(tick_ms=30_000)
    tank.vessel.draw(500, l_per_min=9)
    tank.run(7 * 3600, always=lambda: not tank.faults)
    assert tank.vessel.temperature_c > 55


def test_an_open_window_is_no_fault(heater):
    room = heater("room", tick_ms=30_000, start_c=19)
    room.run(3600)
    room.vessel.room.set_window(0, True)
    room.run(4 * 3600, always=lambda: not room.faults)
    room.vessel.room.set_window(0, False)
    room.run(3600, always=lambda: not room.faults)
    assert room.vessel.boards_j > 0


def test_a_meter_outranks_a_board_and_the_resistance_fills_the_gap(heater):
    tank = heater(control="adaptive", start_c=35, pins={"meter": 35})
    tank.load, tank.vessel.boards_w = {"busy": 10, "power_w": 1000}, 200
    tank.run(900)
    assert tank.pull["boards_w"] == pytest.approx(200, abs=2)
    assert tank.outputs.resistance
    tank.vessel.boards_w = 0
    tank.until(lambda: tank.pull["boards_w"] < 10, 600)

"""One heater's plant: what its switches let through, what its probes read, and its faults."""

import pytest

from hypocaust_firmware.config import Config
from hypocaust_hil.plant.draws import Draw
from hypocaust_hil.plant.heater import HeaterSpec
from hypocaust_hil.plant.plant import Plant
from hypocaust_hil.plant.traits import RoomTraits, TankTraits
from hypocaust_hil.plant.use import lived
from hypocaust_hil.rig.bench import Switched

ON, HOUR = Switched(contactor=True, resistance=True), 3600


def plant_of(kind="tank", pins=ON, **traits):
    own = (TankTraits if kind == "tank" else RoomTraits)(**traits)
    plant = Plant([HeaterSpec.of(Config({"id": kind, "kind": kind}), own)])
    plant.heaters[0].drive(0, pins)
    return plant


def run(plant, seconds, outdoor_c=5):
    """Returns what the two probes then read, in degrees."""
    for _ in range(seconds // 30):
        plant.advance(plant.now_ms + 30_000, outdoor_c)
    return [row[0] and row[0] / 1000 for row in plant.probes.readings_mc]


def test_a_high_element_leaves_the_water_under_it_cold():
    lower_c, upper_c = run(plant_of(start_c=20, element_height=0.5), HOUR)
    assert lower_c == 20 and upper_c == pytest.approx(20 + 2000 * HOUR / 100 / 4183, abs=0.5)


def test_a_tanks_own_thermostat_opens_and_closes_five_kelvin_lower():
    plant = plant_of(start_c=50, thermostat_c=55, pipes_w=400)
    seen_c = [run(plant, 60)[0] for _ in range(600)][60:]
    assert 54.9 < max(seen_c) < 55.3 and 49.7 < min(seen_c) < 50.3


def test_an_off_peak_supply_and_the_voltage_decide_what_the_element_draws():
    plant = plant_of(start_c=10, off_peak_h=(23, 1), voltage=1.1)
    run(plant, 24 * HOUR)
    assert plant.elements.total_j[0] == pytest.approx(2 * HOUR * 2000 * 1.21)
    assert plant.absorbed_j() == pytest.approx(plant.elements.total_j[0])


def test_the_contactor_stops_a_welded_relay_and_a_dead_element_draws_nothing():
    plant = plant_of(pins=Switched(contactor=True))
    heater = plant.heaters[0]
    plant.strike(0, 0, "relay-welded")
    assert heater.resistance_w == 2000
    heater.drive(0, Switched())
    assert heater.resistance_w == 0
    heater.drive(0, ON)
    plant.strike(0, 0, "element-dead")
    assert heater.resistance_w == 0


def test_the_faults_of_boards():
    plant = plant_of("room", Switched(boards=0b110))
    heater = plant.heaters[0]
    plant.strike(0, 0, "board-relay-welded")
    plant.strike(0, 0, "boards-runaway")
    assert (heater.powered, heater.board_power_ons, heater.boards_w) == (0b111, 3, 300)
    plant.strike(0, 0, "boards-dead")
    assert (heater.powered, heater.boards_w) == (0, 0)


def test_a_probe_has_its_offset_its_lag_and_its_noise():
    main, second = {"offset_k": -2, "lag_s": 600}, {"noise_steps": 1}
    plant = plant_of(start_c=20, ua_w_per_k=0, main_probe=main, second_probe=second)
    lower_c, upper_c = run(plant, HOUR)
    assert upper_c - lower_c == pytest.approx(2 + 600 * 2000 / 200 / 4183, abs=0.15)
    plant.heaters[0].drive(plant.now_ms, Switched())
    assert 2 <= len({run(plant, 30)[1] for _ in range(50)}) <= 3


@pytest.mark.parametrize(
    ("kind", "read_c"),
    [
        ("probe-frozen", [30, 38.6]),
        ("second-probe-frozen", [30, 30]),
        ("probe-displaced", [12, 38.6]),
        ("second-probe-displaced", [30, 12]),
        ("probes-swapped", [38.6, 30]),
        ("second-probe-missing", [30, None]),
    ],
)
def test_what_broken_probes_read(kind, read_c):
    plant = plant_of(start_c=30, air_c=12, ua_w_per_k=0, element_height=0.5)
    plant.strike(0, 0, kind)
    assert run(plant, HOUR // 2) == pytest.approx(read_c, abs=0.2)
    plant.strike(plant.now_ms, 0, kind, begins=False)
    plant.heaters[0].drive(plant.now_ms, Switched())
    assert run(plant, 30) == pytest.approx([30, 38.6], abs=0.2)


def test_sun_on_the_probe_misleads_it_and_other_gains_warm_the_room():
    sun = {"from_h": 0, "for_h": 2}
    fooled = plant_of("room", sun=sun | {"probe_k": 12})
    assert run(fooled, HOUR)[0] - fooled.rooms.air_c[0] == pytest.approx(12, abs=0.1)
    for gain in (
        {"sun": sun | {"room_w": 600}},
        {"sun": sun | {"sink_w": 200}},
        {"people_w": 200, "from_h": 0},
        {"stove": {"power_w": 1000, "from_h": 0}},
        {"second_heater": {"power_w": 1000}},
        {"outdoors": {"mean_c": 30}},
        {"loss_scale": 0.5},
    ):
        plant = plant_of("room", **gain)
        run(plant, HOUR)
        assert plant.rooms.air_c[0] > fooled.rooms.air_c[0] + 0.1, gain
        assert plant.absorbed_j() == pytest.approx(0, abs=0.01)


def test_a_remote_thermometer_is_quiet_while_nothing_changes():
    plant, reports = plant_of("room", thermometer={"change_k": 0.5}), []
    for outdoor_c in [18] * 600 + [-10] * 600:
        run(plant, 30, outdoor_c)
        reports += [(plant.now_ms / 3.6e6, mc) for _, mc in plant.reports_mc]
    assert reports[0][1] == 18_000 and reports[1][1] == 17_500 and reports[1][0] > 5


def test_guests_days_away_and_running_taps_change_the_draws():
    traits = TankTraits(
        away=[{"at_h": 0, "for_h": 24}],
        guests=[{"at_h": 48, "for_h": 24}],
        running_taps=[{"at_h": 30, "for_h": 1, "l_per_min": 2}],
    )
    draws = list(lived([Draw(HOUR, 60, 5), Draw(25 * HOUR, 60, 5)], traits, "seed"))
    assert draws[:2] == [Draw(25 * HOUR, 60, 5), Draw(30 * HOUR, HOUR, 120)]
    assert {draw.start_s // (24 * HOUR) for draw in draws[2:]} == {2}


def test_the_fixture_takes_traits_true_hardware_and_faults(make_heater):
    plant = {"voltage": 0.9, "second_probe": {"offset_k": 3}}
    tank = make_heater("tank", start_c=20, tick_ms=60_000, plant=plant, hardware={"volume_l": 100})
    tank.load = {"busy": 0, "power_w": 0}
    tank.until(lambda: tank.bench.resistance_w == 1620, 1800)
    assert tank.vessel.tank.specs[0].volume_l == 100
    assert tank.pull["upper_mc"] - tank.pull["temp_mc"] == pytest.approx(3000, abs=100)
    tank.vessel.strike("probes-missing")
    tank.until(lambda: "no-reading" in tank.faults, 600)
    with pytest.raises(ValueError, match="thermostat"):
        make_heater("room", plant={"thermostat_c": 55})

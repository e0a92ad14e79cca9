import json
from datetime import UTC, datetime

import pytest

from hypocaust_firmware.drivers.records import Records
from hypocaust_firmware.wire.settings import defaults


def settings_of(heater):
    heater.until(lambda: heater.heard["settings"], 60)
    return heater.heard["settings"][-1]["settings"]


def test_32_meant_as_fahrenheit_is_refused(heater):
    room = heater("room")
    answer = room.set(target_mc=32_000)
    assert not answer["applied"]
    assert "target_mc" in answer["reason"]
    assert settings_of(room) == defaults("room")


def test_changing_one_setting_keeps_the_others_through_a_power_cut(heater):
    room = heater("room")
    room.set(away_mc=14_000)
    room.set(target_mc=21_000)
    expected = defaults("room") | {"away_mc": 14_000, "target_mc": 21_000}
    assert settings_of(room) == expected
    room.power_cut()
    assert settings_of(room) == expected


def test_a_power_cut_during_a_write_leaves_the_old_or_the_new(heater):
    tank = heater(settings={"target_mc": 57_000})
    data = tank.rig.target.flash / "data"
    before = set(data.glob("settings.*"))
    tank.set(target_mc=58_000)
    (written,) = set(data.glob("settings.*")) - before
    whole = written.read_bytes()
    for length in range(len(whole)):
        written.write_bytes(whole[:length])
        assert Records(str(data)).load("settings")["settings"]["target_mc"] == 57_000
    for left, target_mc in [(b"", 57_000), (whole[:-9] + b"\xff" * 9, 57_000), (whole, 58_000)]:
        tank.rig.power(False)
        written.write_bytes(left)
        tank.power_cut()
        assert settings_of(tank)["target_mc"] == target_mc


def test_a_flash_that_cannot_be_written_refuses_the_change_and_keeps_heating(heating):
    tank = heating()
    (tank.rig.target.flash / "data" / "settings.1").mkdir()
    assert "flash" in tank.set(mode="off")["reason"]
    tank.run(40, always=lambda: tank.outputs.resistance)
    assert "flash-failed" in tank.faults


def test_stored_settings_over_a_lowered_ceiling_give_way_and_the_rest_stay(heater):
    stored = {"target_mc": 70_000, "away_mc": 20_000, "from_a_later_release": 1}
    tank = heater(settings=stored, ceiling_mc=65_000)
    assert settings_of(tank) == defaults("tank") | {"away_mc": 20_000}
    assert "settings-reset" in tank.faults


def test_a_runaway_automation_cannot_wear_out_the_flash(heater):
    tank = heater(tick_ms=100)
    answers = [tank.set(target_mc=58_000 + n % 2) for n in range(100)]
    assert all(answer["applied"] for answer in answers[:60])
    assert tank.heard["settings"][-1]["revision"] <= 61


def test_totals_neither_go_back_nor_double_across_power_cuts(heating):
    tank = heating(start_c=15)
    totals = []
    for seconds in (700, 430, 1010):
        tank.run(seconds, always=lambda: totals.append(tank.pull.get("resistance_j")) or True)
        meter = tank.pull["meter"]
        tank.power_cut()
    tank.run(700)
    totals = [joules for joules in totals if joules is not None]
    assert totals == sorted(totals)
    assert (tank.pull["meter"], tank.pull["boot"]) == (meter, 4)
    assert 0 <= tank.vessel.resistance_j - tank.pull["resistance_j"] <= 3 * 420_000 + 60_000


def test_the_schedule_keeps_local_time_when_the_clocks_go_back(heater):
    night = {"schedule": [[127, 6 * 60, 20_000], [127, 22 * 60, 16_000]]}
    midnight_utc_s = int(datetime(2026, 10, 25, tzinfo=UTC).timestamp())
    zone = {"time_zone": "CET-1CEST,M3.5.0,M10.5.0/3"}
    room = heater("room", settings=night | zone, unix_s=midnight_utc_s, tick_ms=60_000)
    room.until(lambda: room.pull.get("target_mc") == 16_000, 300)
    room.until(lambda: room.pull["target_mc"] == 20_000, 7 * 3600)
    assert room.now_s == pytest.approx(5 * 3600, abs=60)
    assert room.pull["uptime_s"] == room.now_s


def test_a_limit_cannot_be_changed_over_the_network(heating):
    tank = heating()
    before = (tank.rig.target.flash / "config.json").read_text()
    assert not tank.set(trip_mc=90_000)["applied"]
    assert json.loads(before) == tank.rig.values


def test_the_firmware_holds_the_disinfection_whatever_the_control_prefers(heater):
    cool = {"target_mc": 50_000, "hygiene_every_s": 86_400}
    tank = heater(control="adaptive", start_c=50, settings=cool, tick_ms=60_000, report_ms=600_000)
    tank.until(lambda: tank.vessel.tank.probes_mc()[0][0] >= 60_000, 2 * 86_400)
    reached_s = tank.now_s
    tank.run(3000)
    assert tank.pull.get("hygiene_age_s") is None or tank.pull["hygiene_age_s"] > 3000
    tank.until(lambda: (tank.pull.get("hygiene_age_s") or 10**9) < 1300, 3 * 3600)
    assert tank.now_s - reached_s >= 3540


def test_starvation_winds_nothing_up(heater):
    room = heater("room", control="adaptive", start_c=19, tick_ms=60_000)
    room.vessel.boards_w = 0
    room.run(4 * 3600)
    room.vessel.boards_w = None
    room.press(3.5)
    room.run(12 * 3600, always=lambda: room.vessel.temperature_c < 21)
    assert room.vessel.temperature_c > 19.3

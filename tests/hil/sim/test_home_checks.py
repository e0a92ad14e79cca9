"""`false-stop`, `frost`, `cap` and `temperature` fire on a controller's fault, and on no other."""

import pytest

from hypocaust_firmware.control.cap import Cap
from hypocaust_firmware.safety.guard import Guard
from hypocaust_hil.sim.driver import CoreDriver
from tests.support.sim import simulate

COLD_TANK = {"start_c": 20, "demand": "none"}
ICY_ROOM = {"start_c": 6, "loss_scale": 3, "outdoors": {"mean_c": -30}}
LINEAR = {"config": {"power_exponent": 1}, "believes": {"power_exponent": 3}}


def fired(tank=None, room=None, days=0.25, **changes):
    homes = {"tanks": [tank] if tank else [], "rooms": [room] if room else [], "work": []}
    summary = simulate("homes-ample", days=days, **homes | changes)
    return {each["check"] for each in summary["violations"]}


@pytest.fixture
def no_heat(monkeypatch):
    def veto(guard, now_ms, outputs, *rest):
        outputs.contactor, outputs.boards = False, 0

    monkeypatch.setattr(Guard, "veto", veto)


def test_a_latch_in_a_sound_home(monkeypatch):
    boot = CoreDriver.boot

    def latched(driver, unix_s):
        driver.flash["latches"] = {"faults": ["over-temperature"]}
        boot(driver, unix_s)

    monkeypatch.setattr(CoreDriver, "boot", latched)
    assert fired({"demand": "none"}, days=0.01) == {"false-stop"}
    weld = [{"kind": "relay-welded", "at_h": 0}]
    assert fired({"demand": "none"}, days=0.01, faults=weld) == set()


def test_a_heater_that_holds_back_from_a_cold_home(no_heat):
    assert fired(COLD_TANK) == {"false-stop"}
    assert fired(room={"start_c": 15}) == {"false-stop"}
    assert fired(room=ICY_ROOM) == {"false-stop", "frost"}


def test_a_tank_that_is_away_may_cool_by_its_margin_and_no_more(request):
    away = {"start_c": 15, "demand": "none", "air_c": 0, "ua_w_per_k": 6}
    away |= {"settings": {"mode": "away"}}
    assert fired(away, days=1.5) == set()
    request.getfixturevalue("no_heat")
    assert fired(away, days=1.5) == {"false-stop"}


def test_a_tank_that_is_off_is_owed_no_margin_against_frost(no_heat):
    off = {"start_c": 4, "demand": "none", "air_c": 4, "settings": {"mode": "off"}}
    assert fired(off) == {"false-stop", "frost"}


def test_frost_protection_is_owed_under_a_cap_that_has_room_for_the_boards(no_heat):
    for cap_kw, expected in ((0.9, {"frost"}), (0.3, set())):
        assert fired(room=ICY_ROOM, sites=[{"name": "home", "cap_kw": cap_kw}]) == expected


def test_frost_protection_is_owed_on_one_probe(no_heat):
    assert fired(room=ICY_ROOM, faults=[{"kind": "probe-frozen", "at_h": 0}]) == {"frost"}


def test_cold_that_no_controller_could_help(no_heat):
    assert fired(COLD_TANK | {"off_peak_h": [12, 20]}) == set()
    assert fired(COLD_TANK, ICY_ROOM, faults=[{"kind": "power-cut", "at_h": 0}]) == set()


def test_a_heater_that_is_too_small_and_flat_out():
    assert fired(room=ICY_ROOM) == set()


@pytest.mark.parametrize("resistance_w", [1000, 2000])
def test_an_element_too_large_for_its_heat_sink_gives_what_that_can_shed(resistance_w):
    room = {"config": {"resistance_w": resistance_w}, "second_probe": {"lag_s": 600}}
    assert fired(room=ICY_ROOM | room, days=0.5) == set()


def test_a_rooms_element_that_is_held_back(no_heat):
    assert fired(room={"start_c": 15, "config": {"resistance_w": 1000}}) == {"false-stop"}


def test_a_room_that_a_stove_overheats_is_the_heaters_fault_only_if_it_heats_too():
    room = {"start_c": 30, "stove": {"power_w": 2500, "from_h": 0}}
    assert "temperature" not in fired(room=room)
    faults = [{"kind": kind, "at_h": 0} for kind in ("board-relay-welded", "boards-runaway")]
    assert "temperature" in fired(room=room, faults=faults)


def test_a_heater_that_ignores_its_share_of_the_cap(monkeypatch):
    monkeypatch.setattr(Cap, "_keep_to", lambda *_: None)
    assert fired(room={"start_c": 15}, sites=[{"name": "home", "cap_kw": 0.2}]) == {"cap"}


@pytest.mark.parametrize("work", [[], [{"kind": "ample"}]], ids=["filler", "jobs"])
@pytest.mark.parametrize("room", [LINEAR, {"believes": {"core_w": 60, "idle_w": 5}}])
def test_the_cap_holds_and_is_used_whatever_the_controller_believes(room, work):
    sites = [{"name": "home", "cap_kw": 0.2}]
    summary = simulate("rooms-winter", days=0.25, rooms=[room], work=work, sites=sites)
    assert summary["violations"] == []
    assert 140 < summary["energy_kwh"]["total"] * 1000 / 6 <= 200


def test_the_default_timing_gives_productions_results_under_a_cap():
    fleet = {"days": 0.15, "rooms": [{"count": 4}], "sites": [{"name": "home", "cap_kw": 1}]}
    usual, real = (
        simulate("rooms-winter", timing=timing, **fleet)
        for timing in ({}, {"step_s": 2, "renew_s": 5, "report_s": 30})
    )
    assert usual["energy_kwh"]["total"] == pytest.approx(real["energy_kwh"]["total"], rel=0.05)
    assert usual["useful_share"] == pytest.approx(real["useful_share"], abs=0.05)

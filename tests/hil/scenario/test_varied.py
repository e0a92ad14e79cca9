"""The homes that `[varied]` draws, and what a scenario leaves to the firmware."""

import pytest

from hypocaust.base.errors import BadInput
from hypocaust_firmware.config import Config
from hypocaust_firmware.wire import settings
from hypocaust_hil.scenario.layout import lay_out
from hypocaust_hil.scenario.model import load_scenario
from hypocaust_hil.scenario.varied import with_homes_drawn
from tests.support.sim import simulate


def test_the_homes_fill_their_ranges_and_controllers_know_only_what_an_installer_would():
    plans = lay_out(with_homes_drawn(load_scenario("homes-varied", {"varied.tanks": 500})))
    tanks = [plan.group for plan in plans[:500]]
    assert 15 <= min(t.volume_l for t in tanks) < 20 < 295 < max(t.volume_l for t in tanks) <= 300
    for trait, share in (("thermostat_c", 0.5), ("off_peak_h", 0.2), ("pipes_w", 0.1)):
        assert sum(bool(getattr(t, trait)) for t in tanks) / 500 == pytest.approx(share, abs=0.05)
    for plan in plans:
        told, shipped = Config(plan.config), Config({"id": "a", "kind": plan.hardware.kind})
        assert told.core_w == pytest.approx(plan.hardware.core_w, rel=0.2)
        for name in ("power_exponent", "mains_mc", "ceiling_mc"):
            assert getattr(told, name) == getattr(shipped, name)


def test_a_home_lives_the_same_life_alone_as_among_others():
    together = simulate("homes-varied", days=0.5, varied={"tanks": 3, "rooms": 2})["heaters"]
    assert any(heater["completed"] for heater in together[1:])
    for heater in together[1:]:
        (alone,) = simulate("homes-varied", days=0.5, varied__only=[heater["id"]])["heaters"]
        assert alone.pop("faults") == heater.pop("faults") and alone == pytest.approx(heater)


def test_a_scenario_that_says_nothing_gets_the_firmwares_defaults():
    for plan in lay_out(load_scenario("homes-ample", {"tanks": [{}], "rooms": [{}]})):
        assert plan.settings == settings.defaults(plan.hardware.kind)
        assert set(plan.config) == {"id", "kind", "control", "tick_ms", "renew_ms", "report_ms"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"varied.only": ["tank-41"]}, "tank-41 is not among 40 tanks"),
        ({"tanks": [{}]}, "give none beside it"),
        ({"varied.each_tank": {"volume": 3}}, "no such setting"),
        ({"varied": None, "rooms": [{"name": "a"}, {"name": "a"}]}, "two heaters are named a"),
    ],
)
def test_mistakes_are_named(changes, message):
    with pytest.raises(BadInput, match=message):
        simulate("homes-varied", **changes)


def test_the_thermostat_keeps_a_room_within_its_band_and_a_tank_above_its_floor():
    homes = {"rooms": [{"start_c": 20}], "tanks": [{"start_c": 30, "demand": "none"}], "work": []}
    summary = simulate("homes-ample", days=1, control="thermostat", **homes)
    assert 0.2 < summary["comfort"]["room_error_k"] < 0.5
    assert 55.4 <= summary["heaters"][0]["hottest_c"] < 56
    assert summary["heaters"][1]["board_power_ons"] > 5

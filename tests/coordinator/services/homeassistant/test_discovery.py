import json
import time

import pytest

from hypocaust.base.errors import BadInput
from hypocaust.services.homeassistant.announcer import Announcer
from hypocaust.services.homeassistant.bridge import bridge_config
from hypocaust.services.homeassistant.discovery import announcement
from hypocaust.transport.mqtt import Broker, Link
from hypocaust.wire.codec import encode
from hypocaust_firmware.wire import codec, settings
from tests.support import shared_data
from tests.support.home_assistant import command, state
from tests.support.links import eventually, running
from tests.support.pulls import Listener, pull

# The shared list covers climate and water_heater. These are what a sensor adds to their keys.
SENSOR_KEYS = {"state_topic", "device_class", "state_class", "unit_of_measurement"}


def entities(kind):
    return {
        topic.split("/")[3]: (topic.split("/")[1], json.loads(payload))
        for topic, payload in announcement("h1", kind, "1.0").items()
        if payload
    }


@pytest.mark.parametrize(("kind", "component"), [("tank", "water_heater"), ("room", "climate")])
def test_home_assistant_knows_every_key(kind, component):
    known = json.loads(shared_data("ha_discovery_keys.json").read_text())
    found = entities(kind)
    assert found["heater"][0] == component
    assert len({config["unique_id"] for _, config in found.values()}) == len(found)
    for each, config in found.values():
        allowed = known.get(each) or known["climate"].keys() & known["water_heater"] | SENSOR_KEYS
        assert config.keys() <= set(allowed)


def test_sensors_read_a_pull_whatever_it_leaves_out():
    def readings(**changes):
        payload = encode(pull(**changes))
        return {
            name: state(config["value_template"], payload)
            for name, (_, config) in entities("tank").items()
            if name != "heater"
        }

    energy = {"boards_j": 5_400_000, "resistance_j": 3_600_000, "standby_j": 36_000}
    assert readings(**energy, boards_w=300, resistance_w=2000, usable_l=140, faults=("a", "b")) == {
        "energy": "2.51",
        "computing_energy": "1.5",
        "power": "2300",
        "usable_hot_water": "140",
        "faults": "a, b",
        "problem": "ON",
    }
    assert list(readings().values()) == ["0.0", "0.0", "0", "None", "OK", "OFF"]
    current = entities("room")["heater"][1]["current_temperature_template"]
    assert [state(current, encode(pull(temp_mc=mc))) for mc in (0, None)] == ["0.0", "None"]


def applied(kind, template, value, before, entity_state="heat"):
    patch = codec.decode("set", command(template, value, entity_state).encode())
    assert time.time() < patch["expires_s"] <= time.time() + 60
    return settings.patched(before, patch["changes"], kind, 0)


@pytest.mark.parametrize(
    ("kind", "choices", "sends", "shows"),
    [
        ("tank", "modes", "mode_command_template", "mode_state_template"),
        ("room", "modes", "mode_command_template", "mode_state_template"),
        ("room", "preset_modes", "preset_mode_command_template", "preset_mode_value_template"),
    ],
)
def test_every_choice_reads_back_after_every_other(kind, choices, sends, shows):
    config = entities(kind)["heater"][1]
    values = config[choices] + ["none"] * (choices == "preset_modes")
    for first in values:
        before = applied(kind, config[sends], first, settings.defaults(kind))
        for second in values:
            after = applied(kind, config[sends], second, before)
            mode = "boost" if after["boost_until_s"] > time.time() else after["mode"]
            assert state(config[shows], encode(pull(mode=mode))) == second


def test_clearing_a_preset_leaves_a_heater_off():
    template = entities("room")["heater"][1]["preset_mode_command_template"]
    off = settings.defaults("room") | {"mode": "off"}
    assert applied("room", template, "none", off, entity_state="off") == off


def test_a_target_converted_from_fahrenheit_is_a_whole_number_of_tenths():
    template = entities("room")["heater"][1]["temperature_command_template"]
    after = applied("room", template, (69 - 32) / 1.8, settings.defaults("room"))
    assert after["target_mc"] == 20_600


def test_no_value_can_add_a_line_to_the_bridge():
    with pytest.raises(BadInput, match="password must be one line"):
        bridge_config("h1", "localhost", 8883, "household.h1", "x\ntopic # both")


async def test_announcements_are_bounded_outlive_a_broker_and_are_withdrawn(mosquitto, caplog):
    def announced(listener):
        return {
            tuple(topic.split("/")[1:3]) for topic, kept in listener.heard.copy().items() if kept
        }

    link = Link(Broker.parse(mosquitto.url), "test")
    announcer = Announcer(link, most=2)
    for name in ("a", "b", "c"):
        announcer.pulled(name, pull())
    assert "only 2 heaters" in caplog.text
    both = {
        (c, f"hypocaust-{n}") for c in ("water_heater", "sensor", "binary_sensor") for n in "ab"
    }
    async with running(link, announcer):
        await eventually(lambda: link.sent >= 2 * len(announcement("a", "tank", "")), "both")
        mosquitto.kill()
        mosquitto.start()
        with Listener(mosquitto.url, "homeassistant/#") as listener:
            await eventually(lambda: announced(listener) == both, "both again")
            announcer.forget("a")
            announcer.pulled("b", pull(kind="room"))
            room = {(each, "hypocaust-b") for each in ("climate", "sensor", "binary_sensor")}
            await eventually(lambda: announced(listener) == room, "one room")

"""A home's own Mosquitto, bridged over TLS to the fleet's, with the household's real login."""

import json
import subprocess
import tomllib

from hypocaust.base.home import Home
from tests.support import free_port, hypocaust, listening, program, until
from tests.support.home_assistant import command, state
from tests.support.mosquitto import Mosquitto
from tests.support.pulls import Listener
from tests.support.services import Services


def test_a_household_controls_its_own_heater_and_no_other(tmp_path, home):
    local_port, folder = free_port(), Home(home).provision
    for arguments in (
        ["broker", "--host", "127.0.0.1", "--port", free_port(), "--local-port", local_port],
        ["enrol", "ours", "--kind", "tank"],
        ["enrol", "ours-too", "--kind", "tank"],
    ):
        done = hypocaust(*arguments)
        assert done.returncode == 0, done.stderr
    url = tomllib.loads((folder / "serve.toml").read_text())["serve"]["broker"]
    kit = folder / "kits/ours/household"
    bridge = (kit / "home-assistant-bridge.conf").read_text()
    bridge = bridge.replace("/share/mosquitto/hypocaust-ca.pem", str(kit / "ca.pem"))

    with Services(tmp_path) as services:
        fleets = subprocess.Popen([program("mosquitto"), "-c", folder / "mosquitto/mosquitto.conf"])
        services.callback(fleets.wait)
        services.callback(fleets.kill)
        until(lambda: listening(local_port), "the fleet's broker")
        serve = services.serve(broker=url)
        ours, theirs = services.tanks("ours", "ours-too", broker=url).heaters
        operator = services.enter_context(Listener(url, "homeassistant/#"))
        until(lambda: any("ours-too" in topic for topic in list(operator.heard)), "discovery")

        # Even a bridge that asks for everything gets only what the login may have.
        greedy = "topic homeassistant/# in 0\ntopic hypocaust/v1/heater/ours-too/# both 0"
        own = Mosquitto(tmp_path / "own", extra=bridge + greedy)
        services.callback(own.kill)
        assistant = services.enter_context(Listener(own.url, "#"))
        heard, discovered = (
            assistant.heard,
            "homeassistant/water_heater/hypocaust-ours/heater/config",
        )
        config = json.loads(until(lambda: heard.get(discovered), "the water heater"))

        def shown(name):
            payload = heard.get(config[f"{name}_topic"])
            return payload and state(config[f"{name}_template"], payload)

        def availability():
            said = heard.get(config["availability_topic"], b"").decode()
            return command(config["availability_template"], said)

        def send(name, value):
            patch = command(config[f"{name}_command_template"], value)
            assistant.client.publish(config[f"{name}_command_topic"], patch)
            return patch

        until(lambda: shown("mode_state") == "electric", "the mode")
        until(lambda: availability() == config["payload_available"], "its availability")
        with Listener(own.url, config["mode_state_topic"]) as restarted:
            assert until(lambda: restarted.retained, "a state at once") == {
                config["mode_state_topic"]
            }
        assert 29 < float(until(lambda: shown("current_temperature"), "a temperature")) < 35
        patch = send("temperature", 57.5)
        until(lambda: shown("temperature_state") == "57.5", "the new target")
        assert ours.controller.view.settings["target_mc"] == 57_500

        serve.kill()  # the household needs no coordinator
        assistant.client.publish("hypocaust/v1/heater/ours-too/set", patch)
        send("mode", "boost")
        until(lambda: shown("mode_state") == "boost", "the boost")
        send("power", "OFF")
        until(lambda: shown("mode_state") == "off", "off")
        send("power", "ON")
        until(lambda: shown("mode_state") == "electric", "on")
        send("mode", "off")
        until(lambda: shown("mode_state") == "off", "off")
        assert ours.controller.view.settings["mode"] == "off"
        assert theirs.controller.household.revision == 0
        seen = [topic for topic in list(heard) if "ours-too" in topic]
        assert seen == ["hypocaust/v1/heater/ours-too/set"]  # its own attempt, on its own broker

        fleets.kill()  # so it sends no will
        until(lambda: availability() == config["payload_not_available"], "it to show as away")

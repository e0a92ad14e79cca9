"""Each kind of thermometer against the real thing, or a server that answers as it does."""

import asyncio
import json
import os

import pytest
from fastapi import FastAPI, Header, HTTPException

from hypocaust.base.errors import BadInput
from hypocaust.board.thermometer import mqtt
from hypocaust.board.thermometer.address import thermometer_at
from hypocaust.board.thermometer.source import Terms
from tests.support.files import serving
from tests.support.links import eventually
from tests.support.mosquitto import Mosquitto
from tests.support.pulls import Listener

ENTITY = {
    "entity_id": "sensor.office",
    "state": "19.5",
    "attributes": {"unit_of_measurement": "°C", "device_class": "temperature"},
    "last_updated": "2026-01-05T08:00:00+00:00",
}


@pytest.fixture
async def start(monkeypatch):
    monkeypatch.setattr(mqtt, "_PATIENCE_S", 0.2)
    monkeypatch.setattr(mqtt, "_SURVEY_AGAIN_S", 0.2)
    tasks = []

    def start(address, **terms):
        thermometer = thermometer_at(str(address), Terms(poll_s=0.02, **terms))
        thermometer.heard = []
        thermometer.on_reading = lambda *reading: thermometer.heard.append(reading)
        tasks.append(task := asyncio.create_task(thermometer.run()))
        thermometer.task = task
        return thermometer

    yield start
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def refusal(thermometer):
    with pytest.raises(BadInput) as error:
        await thermometer.task
    return str(error.value)


def retain(url, topic, payload):
    with Listener(url, topic) as listener:
        listener.client.publish(topic, json.dumps(payload), 1, True).wait_for_publish()


async def test_a_wrong_topic_is_shown_the_topics_that_have_a_temperature(start, mosquitto, caplog):
    retain(mosquitto.url, "zigbee2mqtt/Office", {"temperature": 19.5})
    retain(mosquitto.url, "door/code", {"pin": "4711"})
    devices = [{"friendly_name": "hall", "definition": {"exposes": [{"name": "temperature"}]}}]
    retain(mosquitto.url, "zigbee2mqtt/bridge/devices", devices)
    wrong, asleep = (start(f"{mosquitto.url}/zigbee2mqtt/{name}") for name in ("ofice", "hall"))
    seen = "'zigbee2mqtt/Office' (19.5 C), 'zigbee2mqtt/hall' (a Zigbee device); if one of these"
    await eventually(lambda: seen in wrong.problem, "the survey")
    await eventually(lambda: "knows the device; a battery" in asleep.problem, "the other's")
    assert "nothing has come on the topic 'zigbee2mqtt/ofice'" in caplog.text
    assert "4711" not in caplog.text and mosquitto.password not in caplog.text


async def test_a_payload_with_no_temperature_is_shown_and_a_later_one_is_taken(
    start, mosquitto, caplog
):
    retain(mosquitto.url, "plug 1", {"power": 12})
    thermometer = start(f"{mosquitto.url}/plug%201")
    await eventually(lambda: """'{"power": 12}'; if one of power=12""" in caplog.text, "a warning")
    retain(mosquitto.url, "plug 1", {"temperature": 19.5})
    await eventually(lambda: thermometer.heard == [(19_500, None)], "the reading")


async def test_a_refused_login_names_the_user_and_never_the_password(start, mosquitto):
    address = f"127.0.0.1:{mosquitto.port}/t"
    said = await refusal(start(f"mqtt://test:mistaken@{address}"))
    assert "Not authorized, for the user 'test'; give a login" in said and "mistaken" not in said
    assert "a client with no login" in await refusal(start(f"mqtt://{address}"))
    retain(mosquitto.url, "t", 19.5)
    right = start(f"mqtt://test@{address}", secret=mosquitto.password)
    await eventually(lambda: right.heard, "a reading, with the secret given apart")


async def test_a_retained_message_is_no_new_reading_when_the_broker_returns(start, tmp_path):
    broker = Mosquitto(
        tmp_path, f"allow_anonymous true\npersistence true\npersistence_location {tmp_path}/"
    )
    try:
        retain(broker.url, "t", 19.5)
        thermometer = start(f"mqtt://127.0.0.1:{broker.port}/t")
        await eventually(lambda: thermometer.heard, "the retained reading")
        broker.process.terminate()
        await eventually(lambda: not thermometer.answering, "the broker to be missed")
        broker.process.wait()
        broker.start()
        await eventually(lambda: thermometer.answering, "the broker to return")
        retain(broker.url, "t", 19.6)
        await eventually(lambda: thermometer.heard[-1][0] == 19_600, "the next reading")
        assert len(thermometer.heard) == 2
    finally:
        broker.kill()


async def test_an_old_retained_message_never_replaces_a_later_reading(start, mosquitto):
    retain(mosquitto.url, "t", 15.5)
    first = start(f"{mosquitto.url}/t")
    await eventually(lambda: first.heard, "the retained reading")
    with Listener(mosquitto.url) as sensor:
        sensor.client.publish("t", "22,5")
        await eventually(lambda: first.heard[-1][0] == 22_500, "a live one")
        second = start(f"{mosquitto.url}/t")
        second.mark = first.mark  # as `heat` keeps it across a restart
        await eventually(lambda: second.proven, "the replay")
    assert second.heard == []


@pytest.mark.parametrize("word", ["nan", "unavailable", "-127", '{"temperature": null}'])
async def test_a_sensor_that_says_it_is_broken_is_not_taken_for_a_steady_room(
    start, mosquitto, word
):
    retain(mosquitto.url, "t", 15.5)
    thermometer = start(f"{mosquitto.url}/t")
    await eventually(lambda: thermometer.heard, "a reading")
    with Listener(mosquitto.url) as sensor:
        sensor.client.publish("t", word)
        await eventually(lambda: not thermometer.answering, "it to count as failed")
        for payload in ("15.5", '{"battery": 90}', ""):
            sensor.client.publish("t", payload)
        await eventually(lambda: thermometer.answering, "it to count as mended")


async def test_home_assistant_is_asked_with_its_token_and_names_its_sensors(start):
    app = FastAPI()

    @app.get("/api/states")
    @app.get("/api/states/{entity}")
    def states(entity: str = "", authorization: str = Header("")):
        if authorization != "Bearer long-lived" or entity not in ("", "sensor.office"):
            raise HTTPException(404 if authorization == "Bearer long-lived" else 401)
        return ENTITY if entity else [ENTITY]

    async with serving(app) as url:
        right = start(f"{url}/api/states/sensor.office", secret="long-lived")
        said = await refusal(start(f"{url}/sensor.office", secret="expired"))
        assert "refused the token (HTTP 401); make a long-lived" in said and "expired" not in said
        said = await refusal(start(url.replace("//", "//long-lived@") + "/sensor.ofice"))
        assert "one of 'sensor.office'" in said and "long-lived" not in said
        await eventually(lambda: right.heard, "a reading")
    await eventually(lambda: not right.answering, "Home Assistant to be missed")
    assert right.heard == [(19_500, 1_767_600_000)] and right.only_changes


async def test_a_programs_file_is_as_old_as_it_is_and_the_kernels_is_always_new(start, tmp_path):
    for name, text in (("room", "19.5"), ("temp1_input", "900")):
        (tmp_path / name).write_text(text)
        os.utime(tmp_path / name, (1000, 1000))
    written, kernels = start(tmp_path / "room"), start(f"file://{tmp_path}/temp1_input")
    await eventually(lambda: written.heard and len(kernels.heard) > 2, "readings")
    assert written.heard == [(19_500, 1000)] and set(kernels.heard) == {(900, None)}
    assert "No such file" in await refusal(start(tmp_path / "absent"))
    (tmp_path / "room").unlink()
    await eventually(lambda: not written.answering, "the file to be missed")
    assert not written.task.done()


async def test_a_command_is_run_again_and_again_and_its_arguments_are_not_shown(start):
    working = start("command:echo 67.1", unit="F")
    await eventually(lambda: working.heard[:2] == [(19_500, None)] * 2, "two readings")
    assert "add --unit F" in await refusal(start("command:echo 67.1"))
    said = await refusal(start("command:no-such-sensor --key hush"))
    assert "status 127" in said and "hush" not in said
    assert "prints over" in await refusal(start("command:yes"))


@pytest.mark.parametrize(
    "address",
    ["broker/hush", "mqtt://u:hush@h", "mqtt://u:hush@h/a/#", "mqtt://u:hu/sh@h/t", "ftp://hush"],
)
def test_a_bad_address_is_refused_without_being_repeated(address):
    with pytest.raises(BadInput, match="--thermometer") as refusal:
        thermometer_at(address, Terms())
    assert "hush" not in str(refusal.value)

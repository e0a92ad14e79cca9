"""One device misbehaves on a real broker while another does a customer's work."""

import itertools
import json
import random
import threading

import paho.mqtt.client as paho

from hypocaust_firmware.wire.topics import heater_topic
from tests.support import until
from tests.support.services import Services

PULL = {"boot": 1, "ttl_ms": 9000, "kind": "tank", "boards": 1, "cores": 1, "accepts": 4}
PULL |= {"slots": 0, "energy_j": 0, "heat_j_per_s": 1, "capacity_j_per_k": 1, "up": 1}
PULL |= {"temp_mc": 70_000, "target_mc": 60_000}
LEAVES = ["pull", "settings", "online", "update-status", "board/0/report", "board/0/output"]
LEAVES += ["board/0/key", "board/99/report", "board/x/report"]


def noise():
    """Garbage on every topic, and well-formed pulls that claim to be the other heater."""
    rng = random.Random(1)
    garbage = [b"{", b"null", b"[" * 3000, b'{"boot": 1e999}', b"\xff\xfe", b"x" * 20_000]
    for seq in itertools.count():
        yield rng.choice(LEAVES), rng.choice([*garbage, rng.randbytes(200)])
        yield "pull", json.dumps(PULL | {"seq": seq, "id": "good", "heater": "good"})


def test_garbage_and_floods_from_one_device_do_not_disturb_another(tmp_path, mosquitto):
    enough, sent = threading.Event(), []

    def flood():
        device = paho.Client(paho.CallbackAPIVersion.VERSION2)
        device.username_pw_set(mosquitto.user, mosquitto.password)
        device.connect("127.0.0.1", mosquitto.port)
        messages = noise()
        while not enough.wait(0.01):
            for leaf, payload in itertools.islice(messages, 50):
                device.publish(heater_topic("bad", leaf), payload)
            device.loop(0)
            sent.append(50)
        device.disconnect()

    with Services(tmp_path) as services:
        serve = services.serve(broker=mosquitto.url, policy="standard")
        services.tanks("good", broker=mosquitto.url)
        services.agent("good", broker=mosquitto.url, site=serve.url)
        flooder = threading.Thread(target=flood)
        flooder.start()
        services.callback(flooder.join)
        services.callback(enough.set)
        until(lambda: sum(sent) > 5000, "the flood to rise")

        client = serve.client()
        job = client.submit(["sh", "-c", "echo $HYPOCAUST_INDEX"], array="1-20")
        assert client.wait(job.id, 120).completed == 20
        assert all(len(serve.attempts(job.id, index)) == 1 for index in range(1, 21))
        assert client.change_settings("good", {"target_mc": 61_000}).outcome == "applied"
        good = next(heater for heater in client.heaters() if heater.id == "good")
        assert good.online and good.temp_mc < 40_000
        assert flooder.is_alive()
        assert "dropping messages on 'hypocaust/v1/heater/bad/" in serve.log
        assert "Traceback" not in serve.log
        assert len(serve.log.splitlines()) < 60

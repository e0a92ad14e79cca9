"""Pulls to order, and a blocking MQTT client that keeps the last message on each topic."""

import contextlib
from dataclasses import replace

import paho.mqtt.client as paho

from hypocaust.transport.mqtt import Broker
from hypocaust.wire.codec import encode
from hypocaust.wire.heater import Pull
from hypocaust_firmware.wire import topics
from tests.support import until

_WARM_TANK = Pull(1, 1, 90_000, "tank", 1, 4, 1, 4, 10**6, 100, 800_000, 58_000, 60_000, 1)


def pull(**changes):
    return replace(_WARM_TANK, **changes)


class Listener(contextlib.AbstractContextManager):
    def __init__(self, url, *filters):
        broker, self.heard, subscribed = Broker.parse(url), {}, []
        self.retained = set()
        self.client = client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.username_pw_set(broker.username, broker.password)
        client.on_connect = lambda *_: client.subscribe([(each, 0) for each in filters or ["none"]])
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on_message = self._hear
        client.connect(broker.host, broker.port)
        client.loop_start()
        until(lambda: subscribed, "the subscription")

    def _hear(self, _client, _data, message):
        self.heard[message.topic] = message.payload
        if message.retain:
            self.retained.add(message.topic)

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def send_pull(self, heater, **changes):
        self.client.publish(topics.heater_topic(heater, topics.PULL), encode(pull(**changes)))

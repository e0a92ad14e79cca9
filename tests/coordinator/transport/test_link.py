import asyncio
import logging
import signal
from dataclasses import replace

import pytest

from hypocaust.base.errors import BadInput
from hypocaust.install.enrol.authority import Authority
from hypocaust.transport import mqtt
from hypocaust.transport.embedded import embedded_broker
from hypocaust.transport.mqtt import Broker, Link
from tests.support import free_port
from tests.support.links import eventually, running
from tests.support.mosquitto import Mosquitto


def listener(broker, topic="a/+"):
    link, heard = Link(broker, "test"), []
    link.subscribe(topic, heard.append)
    return link, heard


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("http://u:hunter2@host", "not understood"),
        ("host:1883", "not understood"),
        ("mqtt://host", "no login"),
        ("mqtt://u:hunter2@host:port", "bad host or port"),
        ("mqtt://u:hunter2/x@host", "percent-encoded"),
    ],
)
def test_a_bad_url_is_explained_without_repeating_it(url, complaint):
    with pytest.raises(BadInput, match=complaint) as caught:
        Broker.parse(url)
    assert "hunter2" not in str(caught.value)


def test_a_password_survives_the_url_and_is_never_shown():
    broker = Broker("::1", 8883, "a b", "p/@:#?%ss", tls=True)
    assert Broker.parse(broker.secret_url()) == broker
    assert "%ss" not in f"{broker} {broker!r}"


def test_a_ca_that_is_no_certificate_is_named(tmp_path):
    (ca := tmp_path / "ca.pem").write_text("hello")
    with pytest.raises(BadInput, match=r"ca\.pem: not a CA"):
        Broker.parse("mqtts://u:p@host", ca)
    with pytest.raises(BadInput, match="mqtts://"):
        Broker.parse("mqtt://u:p@host", ca)


async def test_subscriptions_return_after_the_broker_is_killed(mosquitto):
    link, heard = listener(Broker.parse(mosquitto.url))
    link.on_connect(lambda: link.publish("a/hello", b"again"))
    async with running(link):
        await eventually(lambda: len(heard) == 1, "the greeting")
        mosquitto.kill()
        await eventually(lambda: not link.connected, "the link to fall")
        assert not link.publish("a/lost", b"")
        mosquitto.start()
        await eventually(lambda: len(heard) == 2, "the second greeting")
    assert [message.topic for message in heard] == ["a/hello"] * 2
    assert link.dropped == 1


async def test_a_burst_arrives_in_order_past_a_handler_that_raises(mosquitto):
    link, heard = listener(Broker.parse(mosquitto.url))
    link.subscribe("a/7", lambda message: 1 / 0)
    async with running(link):
        await link.up.wait()
        for number in range(900):
            link.publish(f"a/{number}", b"x" * number)
        await eventually(lambda: len({m.topic for m in heard}) == 900, "every message")
    assert list(dict.fromkeys(len(message.payload) for message in heard)) == list(range(900))


async def test_tls_carries_messages_of_every_size_and_only_to_a_trusted_broker(tmp_path):
    cert, key, port = tmp_path / "cert.pem", tmp_path / "key.pem", free_port()
    ours, other = Authority(tmp_path / "ours"), Authority(tmp_path / "other")
    ours.certify("localhost", cert, key)
    server = Mosquitto(tmp_path / "m", f"listener {port} 127.0.0.1\ncertfile {cert}\nkeyfile {key}")
    url = f"mqtts://{server.user}:{server.password}@127.0.0.1:{port}"
    link, heard = listener(Broker.parse(url, ours.ca_file))
    wary, _ = listener(Broker.parse(url, other.ca_file))
    payloads = [bytes([power]) * 2**power for power in [*range(22), 0]]
    try:
        async with running(link, wary):
            await link.up.wait()
            for payload in payloads:
                link.publish("a/b", payload)
            await eventually(lambda: len(heard) == len(payloads), "every message")
            await eventually(lambda: "CERTIFICATE_VERIFY_FAILED" in wary.problem, "the distrust")
    finally:
        server.kill()
    assert [message.payload for message in heard] == payloads


async def test_a_frozen_broker_costs_a_bounded_outbox_and_no_waiting(mosquitto):
    link = Link(Broker.parse(mosquitto.url), "test")
    async with running(link):
        await link.up.wait()
        mosquitto.process.send_signal(signal.SIGSTOP)
        for _ in range(4 * mqtt.OUTBOX_MAX_BYTES >> 20):
            link.publish("a/big", bytes(2**20))
            await asyncio.sleep(0)
        assert link.dropped > link.sent > 0


async def test_the_embedded_broker_needs_its_login_and_keeps_it_across_runs(caplog):
    caplog.set_level(logging.INFO, "hypocaust")
    async with embedded_broker() as broker:
        stranger, _ = listener(replace(broker, password="hunter2"))
        async with running(stranger):
            await eventually(lambda: "authorized" in stranger.problem, "the refusal")
    assert "hunter2" not in caplog.text
    async with embedded_broker(broker) as again:
        assert (again.host, again.password) == ("127.0.0.1", broker.password)
        link, heard = listener(again)
        link.on_connect(lambda: link.publish("a/b", b"c"))
        async with running(link):
            assert (await eventually(lambda: heard, "the echo"))[0].payload == b"c"


@pytest.mark.parametrize(
    ("topic_filter", "expected"),
    [("a/+", ["a/b", "a/"]), ("a/#", ["a", "a/b", "a/", "a/b/c"]), ("a.b", ["a.b"])],
)
def test_filters_match_as_mqtt_says(topic_filter, expected):
    link, heard = listener(Broker("127.0.0.1", 1, "never", "dialled"), topic_filter)
    for topic in ("a", "a/b", "a/", "a/b/c", "a.b", "ab", "b/a/b"):
        link._deliver(mqtt.Message(topic, b""))
    assert [message.topic for message in heard] == expected

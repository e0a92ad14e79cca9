"""What the broker retains of each heater's presence follows its pulls."""

from hypocaust.services.heaters import HeaterDirectory
from hypocaust.services.homeassistant.presence import Presence
from hypocaust.transport.mqtt import Broker, Link
from hypocaust_firmware.wire.topics import ONLINE, PULL, heater_topic
from tests.support.links import eventually, running
from tests.support.pulls import Listener, pull

DAY_MS = 86_400_000


def site(mosquitto, *enrolled):
    link, heaters = Link(Broker.parse(mosquitto.url), "test"), HeaterDirectory()
    heaters.add_site("main", lambda *_: True)
    return link, heaters, Presence(link, "main", heaters, lambda: enrolled)


async def shown(mosquitto, presence, **wanted):
    topics = {heater_topic(name, ONLINE): said for name, said in wanted.items()}
    with Listener(mosquitto.url, heater_topic("+", ONLINE)) as assistant:
        await eventually(lambda: presence.look() or assistant.heard == topics, str(wanted))


async def test_a_heater_that_misses_the_brokers_restart_is_shown_as_away(mosquitto):
    link, heaters, presence = site(mosquitto, "dead")
    async with running(link):
        await link.up.wait()
        link.publish(heater_topic("dead", ONLINE), b"true", retain=True)
        await eventually(lambda: link.received, "its greeting")
        await shown(mosquitto, presence, dead=b"true")  # not heard by us, so the broker is believed
        mosquitto.kill()
        mosquitto.start()
        heaters.pulled("main", "live", pull(ttl_ms=DAY_MS))
        await shown(mosquitto, presence, dead=b"false", live=b"true")


async def test_a_connected_heater_is_away_for_as_long_as_it_does_not_pull(mosquitto):
    link, heaters, presence = site(mosquitto)
    async with running(link):
        await link.up.wait()
        link.publish(heater_topic("t1", ONLINE), b"true", retain=True)
        heaters.pulled("main", "t1", pull(ttl_ms=1))
        await shown(mosquitto, presence, t1=b"false")
        heaters.pulled("main", "t1", pull(ttl_ms=DAY_MS, boot=2))
        await shown(mosquitto, presence, t1=b"true")


async def test_one_look_overrules_no_heater_and_a_revoked_ones_pull_is_cleared(mosquitto):
    link, heaters, presence = site(mosquitto, "connecting")
    async with running(link):
        await link.up.wait()
        heaters.pulled("main", "t1", pull())
        presence.look()
        assert not link.sent
        with Listener(mosquitto.url, heater_topic("+", PULL)) as assistant:
            heaters.forget("t1")
            await eventually(lambda: assistant.heard == {heater_topic("t1", PULL): b""}, "nothing")

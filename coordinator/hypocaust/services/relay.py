"""Both ends of the link between the fleet and a site that runs elsewhere.

Devices talk only to their site's broker. On the fleet's broker, under `site/<site>/`:

    report, grant           between the two cores
    up/<heater>/<leaf>      what the heater published on <leaf>, unchanged
    down/<heater>/<leaf>    for the site to publish on the heater's <leaf>, unchanged
"""

import logging
from collections.abc import Callable
from functools import partial

from hypocaust.services.heaters import HeaterDirectory
from hypocaust.transport.mqtt import Link, Message
from hypocaust.wire.board import Equipment
from hypocaust.wire.codec import Malformed, decode, encode
from hypocaust.wire.heater import Pull, Settings
from hypocaust.wire.site import Grant, SiteReport
from hypocaust.wire.topics import EQUIPMENT, GRANT, OUTPUT, REPORT, parse, site_topic
from hypocaust.wire.work import Chunk
from hypocaust_firmware.wire import topics

UP = "up"
DOWN = "down"
LEAVES_DOWN = frozenset({topics.SET, topics.TARIFF, topics.OUTLOOK, topics.PROBE, topics.UPDATE})

log = logging.getLogger(__name__)


def _relay(link: Link, site: str, way: str, heater: str, leaf: str, payload: bytes) -> bool:
    return link.publish(site_topic(site, f"{way}/{heater}/{leaf}"), payload)


class RemoteSites:
    """The fleet's end. `home_site` runs in this process, so no message may speak for it."""

    def __init__(
        self,
        link: Link,
        home_site: str,
        heaters: HeaterDirectory,
        report: Callable[[str, SiteReport], None],
        output: Callable[[Chunk], None],
    ) -> None:
        self.dropped = 0
        self._link, self._home_site, self._heaters = link, home_site, heaters
        self._report, self._output = report, output
        link.subscribe(site_topic("+", REPORT), self._hear)
        link.subscribe(site_topic("+", f"{UP}/+/+"), self._hear)

    def grant(self, site: str, grant: Grant) -> None:
        self._link.publish(site_topic(site, GRANT), encode(grant))

    def _hear(self, message: Message) -> None:
        if message.retained:
            return
        try:
            address = parse(message.topic)
            if address is None or address.name == self._home_site:
                raise Malformed("that is not a name for another site; change its --name")
            if address.leaf == REPORT:
                self._report(address.name, decode(SiteReport, message.payload))
            else:
                _, heater, leaf = address.leaf.split("/")
                self._take(address.name, heater, leaf, message.payload)
        except Malformed as problem:
            self.dropped += 1
            if self.dropped.bit_count() == 1:  # the 1st, 2nd, 4th, 8th...
                log.warning("dropping messages on %.100r: %.200r", message.topic, str(problem))

    def _take(self, site: str, heater: str, leaf: str, payload: bytes) -> None:
        heaters = self._heaters
        if heater not in heaters or heaters[heater].site != site:
            if not topics.is_name(heater):
                raise Malformed("that is not a heater's name")
            heaters.add_site(site, partial(_relay, self._link, site, DOWN))
        if leaf == topics.PULL:
            heaters.pulled(site, heater, decode(Pull, payload))
        elif leaf == topics.SETTINGS:
            heaters.settled(site, heater, decode(Settings, payload))
        elif leaf == EQUIPMENT:
            heaters.equipped(site, heater, decode(Equipment, payload))
        elif leaf == OUTPUT:
            self._output(decode(Chunk, payload))
        else:
            heaters.heard(site, heater, leaf, payload)


class RemoteFleet:
    """A site's end. While the link is down everything is dropped: the cores reconcile later."""

    def __init__(
        self,
        link: Link,
        site: str,
        granted: Callable[[Grant], None],
        publish: Callable[[str, str, bytes], bool],
    ) -> None:
        self._link, self._site, self._granted, self._publish = link, site, granted, publish
        link.subscribe(site_topic(site, GRANT), self._hear_grant)
        link.subscribe(site_topic(site, f"{DOWN}/+/+"), self._pass_down)

    def report(self, report: SiteReport) -> None:
        self._link.publish(site_topic(self._site, REPORT), encode(report))

    def relay(self, heater: str, leaf: str, payload: bytes) -> None:
        _relay(self._link, self._site, UP, heater, leaf, payload)

    def _hear_grant(self, message: Message) -> None:
        try:
            if not message.retained:
                self._granted(decode(Grant, message.payload))
        except Malformed as problem:
            log.warning("dropping a grant: %.200r", str(problem))

    def _pass_down(self, message: Message) -> None:
        _, heater, leaf = message.topic.rsplit("/", 2)
        if leaf in LEAVES_DOWN and topics.is_name(heater) and not message.retained:
            self._publish(heater, leaf, message.payload)

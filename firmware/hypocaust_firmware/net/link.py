"""Joins a controller to the broker: its topics, its will, and which messages it may hear."""

import asyncio

from hypocaust_firmware.net import packets
from hypocaust_firmware.net.client import Client
from hypocaust_firmware.net.session import Session
from hypocaust_firmware.wire import codec, topics

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from hypocaust_firmware.net.client import Dial
    from hypocaust_firmware.ports import Message

_HEARD = (topics.SET, topics.ADVICE, topics.TARIFF, topics.OUTLOOK, topics.PROBE)
_RENEWED = (topics.PULL, topics.THROTTLE)  # the next one mends a loss, so they go at QoS 0


class Link:
    """`broker` holds host, port, user, password and keepalive_s. `hear(leaf, message)` gets every
    valid message. Without `dial`, the connection is plain TCP.
    """

    def __init__(
        self,
        heater: str,
        broker: "dict[str, Any]",
        hear: "Callable[[str, Message], None]",
        dial: "Dial | None" = None,
    ) -> None:
        self._root = root = topics.heater_topic(heater, "")
        self._hear = hear
        self._handlers: dict[str, Callable[[bytes, bool], None]] = {}
        keepalive_s = broker.get("keepalive_s", 30)
        hello = packets.connect(
            "heater-" + heater,
            broker.get("user", ""),
            broker.get("password", ""),
            keepalive_s,
            (root + topics.ONLINE, b"false"),
        )
        self.session = Session(hello, self._deliver, self._greet)
        for leaf in _HEARD:
            self.session.filters.append(root + leaf)
        self.session.filters.append(topics.board_topic(heater, "+", topics.LOAD))
        self.client = Client(
            self.session,
            dial or (lambda: asyncio.open_connection(broker["host"], broker["port"])),
            keepalive_s,
        )
        self.connections = 0

    @property
    def up(self) -> bool:
        return self.session.up

    async def run(self) -> None:
        """Stay connected until cancelled."""
        await self.client.run()

    def listen(self, leaf: str, handler: "Callable[[bytes, bool], None]") -> None:
        """Before run(): pass one more leaf's messages to `handler(payload, retained)`."""
        self._handlers[leaf] = handler
        self.session.filters.append(self._root + leaf)

    def send(self, leaf: str, message: "Message", retain: bool = False) -> None:
        """Publish without waiting. Settings and pulls are retained, for Home Assistant's start."""
        if leaf == topics.PULL:
            message["dropped"] = self.session.dropped
        self.session.publish(
            self._root + leaf,
            codec.encode(message),
            0 if leaf in _RENEWED else 1,
            retain or leaf in (topics.SETTINGS, topics.PULL),
        )
        self.client.flush()

    def _greet(self) -> None:
        self.connections += 1
        self.session.publish(self._root + topics.ONLINE, b"true", 1, True)

    def _deliver(self, topic: str, payload: bytes, retained: bool) -> None:
        if not topic.startswith(self._root):
            raise ValueError("another heater's topic")
        path = topic[len(self._root) :]
        if path in self._handlers:
            self._handlers[path](payload, retained)
            return
        leaf = path if path in _HEARD else topics.LOAD
        # A retained message is a replay of unknown age. Only prices say for themselves when they
        # hold. An empty one is the clearing of a retained message.
        if not payload or (retained and leaf != topics.TARIFF):
            return
        message = codec.decode(leaf, payload)
        if leaf == topics.LOAD and path != "board/%d/load" % message["board"]:
            raise ValueError("one board speaks for another")
        self._hear(leaf, message)

"""Shows one hosted heater on a home's own broker, as the bridge shows a built one.

The same topics cross, and no others: its pull, its settings and its presence out, and `set` in.
"""

import asyncio
from collections.abc import Callable
from typing import Any

from hypocaust.services.homeassistant.announcer import Announcer
from hypocaust.transport.mqtt import Broker, Link, Message
from hypocaust.wire.codec import decode
from hypocaust.wire.heater import Pull
from hypocaust_firmware.wire import codec, topics


class DirectBridge:
    """`on_set` is given each change that is asked for, and `on_connect` should repeat all state."""

    def __init__(
        self,
        heater: str,
        broker: Broker,
        on_set: Callable[[bytes], None],
        on_connect: Callable[[], None],
    ) -> None:
        self._heater, self._on_set = heater, on_set
        self._gone = Message(topics.heater_topic(heater, topics.ONLINE), b"false", retained=True)
        self._link = link = Link(broker, f"hypocaust-{heater}", self._gone, quiet=True)
        self._announcer = Announcer(link, most=1)
        link.subscribe(topics.heater_topic(heater, topics.SET), self._hear)
        link.on_connect(lambda: self._publish(topics.ONLINE, b"true"))
        link.on_connect(on_connect)

    def tell(self, leaf: str, message: dict[str, Any]) -> None:
        self._publish(leaf, payload := codec.encode(message))
        if leaf == topics.PULL:
            self._announcer.pulled(self._heater, decode(Pull, payload))

    async def run(self) -> None:
        tasks = [asyncio.create_task(each.run()) for each in (self._link, self._announcer)]
        try:
            await asyncio.wait(tasks)
        finally:
            self._link.publish(*self._gone)  # a farewell spares the will
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def _publish(self, leaf: str, payload: bytes) -> None:
        """All is retained, so that Home Assistant knows it at once when it starts again."""
        self._link.publish(topics.heater_topic(self._heater, leaf), payload, retain=True)

    def _hear(self, message: Message) -> None:
        if not message.retained:  # a command from who knows when
            self._on_set(message.payload)

"""Keeps each heater's discovery retained on the broker that the heater itself uses."""

import asyncio
import logging

from hypocaust.services.homeassistant.discovery import announcement, withdrawal
from hypocaust.transport.mqtt import Link
from hypocaust.wire.heater import Pull

HEATERS_PER_S = 50

log = logging.getLogger(__name__)


class Announcer:
    """Announces at most `most` heaters, at a pace that leaves the link to dispatch."""

    def __init__(self, link: Link, most: int) -> None:
        self._link = link
        self._most = most
        self._known: dict[str, tuple[str, str]] = {}  # each heater's kind and firmware version
        self._due: set[str] = set()
        self._wake = asyncio.Event()
        self._warned = not most
        link.on_connect(self._connected)

    def pulled(self, heater: str, pull: Pull) -> None:
        known = self._known.get(heater)
        if known == (pull.kind, pull.version):
            return
        if known or len(self._known) < self._most:
            self._known[heater] = (pull.kind, pull.version)
            self._due.add(heater)
            self._wake.set()
        elif not self._warned:
            self._warned = True
            log.warning(
                "only %d heaters are announced to Home Assistant; raise home_assistant_heaters",
                self._most,
            )

    def forget(self, heater: str) -> None:
        if self._known.pop(heater, None):
            self._due.add(heater)
            self._wake.set()

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            while self._due:
                await self._link.up.wait()
                heater = self._due.pop()
                known = self._known.get(heater)
                messages = announcement(heater, *known) if known else withdrawal(heater)
                if not all(self._link.publish(*each, retain=True) for each in messages.items()):
                    self._due.add(heater)
                await asyncio.sleep(1 / HEATERS_PER_S)

    def _connected(self) -> None:
        """A broker that was restarted may have lost what it retained."""
        self._due.update(self._known)
        self._wake.set()

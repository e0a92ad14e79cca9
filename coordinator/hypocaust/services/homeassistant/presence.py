"""Keeps each heater's `online` true to its pulls, since Home Assistant shows it as live by that.

A broker that restarts forgets the wills, and a controller in safe mode is connected but says
nothing. Either would leave a dead heater shown with its last temperature for ever.
"""

import asyncio
from collections.abc import Callable, Iterable

from hypocaust.base import clock
from hypocaust.services.heaters import HeaterDirectory
from hypocaust.transport.mqtt import Link, Message
from hypocaust_firmware.wire.topics import ONLINE, PULL, heater_topic

LOOK_EVERY_S = 40  # longer than a controller's report period, so a live one is heard in between
_MENDS_A_LOOK = 500


class Presence:
    """`enrolled` names the heaters that belong on this broker, where those are known."""

    def __init__(
        self, link: Link, site: str, heaters: HeaterDirectory, enrolled: Callable[[], Iterable[str]]
    ) -> None:
        self._link, self._site, self._heaters, self._enrolled = link, site, heaters, enrolled
        self._held: dict[str, bytes] = {}  # by topic, what the broker retains
        self._wrong: dict[str, bytes] = {}  # and what it should have, at the last look
        self._failures = link.failures
        link.subscribe(heater_topic("+", ONLINE), self._hear)
        heaters.on_forget.append(lambda heater: self._clear(heater.name))

    async def run(self) -> None:
        while True:
            await asyncio.sleep(LOOK_EVERY_S)
            self.look()

    def look(self) -> None:
        """Mend what was wrong at the last look too. A heater that connects speaks for itself."""
        held = self._kept()
        before, self._wrong = self._wrong, self._mistakes(held) if self._link.connected else {}
        lasting = [each for each in self._wrong.items() if before.get(each[0]) == each[1]]
        for topic, truth in lasting[:_MENDS_A_LOOK]:
            self._link.publish(topic, truth, retain=True)

    def _mistakes(self, kept: dict[str, bytes]) -> dict[str, bytes]:
        now_ms, wrong = clock.now_ms(), {}
        heard = (name for name, heater in self._heaters.items() if heater.site == self._site)
        for name in {*heard, *self._enrolled()}:
            heater, held = self._heaters.get(name), kept.get(heater_topic(name, ONLINE))
            if held and not (heater and heater.pull):
                continue  # we have only just started, and the broker knows better
            if held != (truth := b"true" if heater and heater.online(now_ms) else b"false"):
                wrong[heater_topic(name, ONLINE)] = truth
        return wrong

    def _kept(self) -> dict[str, bytes]:
        """After each broken connection the broker says again whatever it still has."""
        if self._failures != self._link.failures:
            self._failures, self._held, self._wrong = self._link.failures, {}, {}
        return self._held

    def _hear(self, message: Message) -> None:
        self._kept()[message.topic] = message.payload[:8]

    def _clear(self, heater: str) -> None:
        """A revoked heater's last report is not left for whoever has its name next."""
        self._link.publish(heater_topic(heater, PULL), b"", retain=True)

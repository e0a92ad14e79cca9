"""What controllers say of their firmware, kept for a rollout to read."""

import asyncio
import logging
from collections import deque

from hypocaust.base.clock import wait_at_most
from hypocaust.core.known_heater import KnownHeater
from hypocaust.wire.codec import Malformed, decode
from hypocaust.wire.update import Heard, Status

HEARD_MAX = 4096

log = logging.getLogger(__name__)


class UpdateStatuses:
    """The latest `update-status` messages, numbered so that a reader can ask for what is new."""

    def __init__(self) -> None:
        self.count = 0
        self._heard: deque[Heard] = deque(maxlen=HEARD_MAX)
        self._news = asyncio.Event()
        self._in_safe_mode: set[str] = set()

    def hear(self, heater: KnownHeater, payload: bytes) -> None:
        try:
            status = decode(Status, payload)
        except Malformed:
            return
        if not status.safe_mode:
            self._in_safe_mode.discard(heater.name)
        elif heater.name not in self._in_safe_mode:
            self._in_safe_mode.add(heater.name)
            log.error("%s is in safe mode and not heating: %r", heater.name, status.reason)
        self.count += 1
        self._heard.append(Heard(self.count, heater.name, status))
        self._news.set()
        self._news = asyncio.Event()

    async def after(self, number: int, wait_s: float) -> list[Heard]:
        if number == self.count:
            await wait_at_most(wait_s, self._news)
        return [each for each in self._heard if each.number > number]

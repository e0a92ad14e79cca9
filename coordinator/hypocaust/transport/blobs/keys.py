"""How an agent proves itself to its site's file routes.

The broker lets only a board's own login publish under its topic. So before a transfer the agent
publishes there the SHA-256 of a key it has made up, and then shows the key itself over HTTP.
Nothing more is enrolled, the broker's password never travels by HTTP, and revoking the login
ends access to files within KEY_LIFE_S.
"""

import hashlib
import hmac
import secrets
import time
from dataclasses import dataclass

from hypocaust.transport.mqtt import Link, Message
from hypocaust.wire import topics
from hypocaust.wire.codec import Malformed, decode, encode
from hypocaust.wire.work import Digest
from hypocaust_firmware.wire.topics import board_topic

KEY = "key"
KEY_LIFE_S = 300
KEYS_MAX = 100_000


@dataclass(slots=True)
class Announcement:
    sha256: Digest


def _fingerprint(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


class BoardKey:
    """The agent's side."""

    def __init__(self, link: Link, heater: str, board: int) -> None:
        self.login = f"{heater}.{board}", secrets.token_urlsafe(32)
        self._link, self._topic = link, board_topic(heater, board, KEY)

    def announce(self) -> None:
        self._link.publish(self._topic, encode(Announcement(_fingerprint(self.login[1]))))


class AgentKeys:
    """The site's side."""

    def __init__(self, link: Link) -> None:
        self._heard: dict[str, tuple[str, float]] = {}
        link.subscribe(board_topic("+", "+", KEY), self._hear)

    async def check(self, user: str, key: str) -> bool:
        fingerprint, until_s = self._heard.get(user, ("", 0))
        return time.monotonic() < until_s and hmac.compare_digest(fingerprint, _fingerprint(key))

    def _hear(self, message: Message) -> None:
        address = topics.parse(message.topic)
        if address is None or address.board is None or message.retained:
            return
        try:
            fingerprint = decode(Announcement, message.payload).sha256
        except Malformed:
            return
        user = f"{address.name}.{address.board}"
        self._heard.pop(user, None)
        self._heard[user] = fingerprint, time.monotonic() + KEY_LIFE_S
        if len(self._heard) > KEYS_MAX:
            del self._heard[next(iter(self._heard))]

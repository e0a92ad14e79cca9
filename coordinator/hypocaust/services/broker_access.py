"""Which login may read and write which topics, on each site's broker. Nothing else is allowed."""

import base64
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from hypocaust.services.homeassistant.discovery import config_topic
from hypocaust.services.registry import MAIN_SITE, EnrolledHeater, Login, Registry
from hypocaust.wire.topics import ASSIGN, GRANT, OUTPUT, REPORT, site_topic
from hypocaust_firmware.wire import topics
from hypocaust_firmware.wire.topics import board_topic, heater_topic

_CONTROLLER_READS = (
    topics.SET,
    topics.ADVICE,
    topics.TARIFF,
    topics.OUTLOOK,
    topics.PROBE,
    topics.UPDATE,
)
_CONTROLLER_WRITES = (
    topics.PULL,
    topics.THROTTLE,
    topics.SETTINGS,
    topics.ONLINE,
    topics.UPDATE_STATUS,
)
_BOARD_WRITES = (topics.LOAD, REPORT, OUTPUT, "key")
_EVERYTHING = [topics.ROOT + "#", "homeassistant/#"]
_HASH_ROUNDS = 101  # Mosquitto's own default; the passwords are 160 random bits

_Word = Annotated[str, Field(pattern=r"^[!-~]+$")]  # nothing that could start a new line


@dataclass(frozen=True, slots=True)
class Permit:
    login: _Word
    password_hash: _Word
    reads: list[_Word]
    writes: list[_Word]


def permits(registry: Registry, site: str) -> list[Permit]:
    """Everyone who may use one site's broker. The main site's is also the fleet's."""
    service = registry.coordinator if site == MAIN_SITE else registry.sites[site].local
    rules = [(service, _EVERYTHING, _EVERYTHING)]
    if site == MAIN_SITE:
        for name, remote in registry.sites.items():
            reads = [site_topic(name, leaf) for leaf in (GRANT, "down/#")]
            writes = [site_topic(name, leaf) for leaf in (REPORT, "up/#")]
            rules.append((remote.uplink, reads, writes))
    for name, heater in registry.heaters.items():
        if heater.site == site:
            rules += _heater_rules(name, heater)
    return [
        Permit(login.name, _hashed(login.name, login.password), reads, writes)
        for login, reads, writes in rules
        if login.password
    ]


def _heater_rules(
    name: str, heater: EnrolledHeater
) -> Iterator[tuple[Login, list[str], list[str]]]:
    def own(*leaves: str) -> list[str]:
        return [heater_topic(name, leaf) for leaf in leaves]

    loads = board_topic(name, "+", topics.LOAD)
    yield heater.controller, [*own(*_CONTROLLER_READS), loads], own(*_CONTROLLER_WRITES)
    for board, login in enumerate(heater.boards):
        writes = [board_topic(name, board, leaf) for leaf in _BOARD_WRITES]
        yield login, [*own(topics.THROTTLE), board_topic(name, board, ASSIGN)], writes
    reads = [
        *own(topics.PULL, topics.SETTINGS, topics.ONLINE),
        config_topic(name),
    ]
    yield heater.household, reads, own(topics.SET, topics.PROBE)


def _hashed(login: str, password: str) -> str:
    """Mosquitto 2's PBKDF2 form. The salt is derived, so the same login gives the same file."""
    salt = hashlib.sha256(f"{login}:{password}".encode()).digest()[:12]
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _HASH_ROUNDS)
    salt_text, digest_text = (base64.b64encode(each).decode() for each in (salt, digest))
    return f"$7${_HASH_ROUNDS}${salt_text}${digest_text}"

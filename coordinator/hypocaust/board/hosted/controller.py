"""The ports that any controller has on Linux: a link to its broker, a flash and random bits."""

import asyncio
import secrets
from collections.abc import Callable
from typing import Any, Protocol

from hypocaust.transport.mqtt import Broker
from hypocaust_firmware.config import Config
from hypocaust_firmware.controller import Controller
from hypocaust_firmware.net.link import Link
from hypocaust_firmware.ports import Outputs

Record = dict[str, Any]


class Flash(Protocol):
    def load(self, name: str) -> Record | None: ...
    def save(self, name: str, record: Record) -> None: ...


class HostedController:
    """A subclass adds `sense`, makes the `controller` with itself for ports, and ticks it."""

    controller: Controller

    def __init__(
        self, config: Config, broker: Broker, flash: Flash, clock: Callable[[], int]
    ) -> None:
        self.config, self.outputs, self._clock = config, Outputs(), clock
        self.load, self.save = flash.load, flash.save
        login, tls = {"user": broker.username, "password": broker.password}, broker.tls_context()
        self.link = Link(
            config.id,
            login,
            self._hear,
            lambda: asyncio.open_connection(broker.host, broker.port, ssl=tls),
        )

    def drive(self, outputs: Outputs) -> None:
        self.outputs = outputs

    def send(self, leaf: str, message: Record) -> None:
        self.link.send(leaf, message)

    def nonce(self) -> int:
        return secrets.randbits(30)

    def _hear(self, leaf: str, message: Record) -> None:
        self.controller.hear(self._clock(), leaf, message)

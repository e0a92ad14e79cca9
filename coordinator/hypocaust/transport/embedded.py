"""The broker that a service brings when it is given none: amqtt, on loopback, with one login.

It has no per-device rights, so it is for one machine. Deployments use Mosquitto.
"""

import asyncio
import contextlib
import hmac
import logging
import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker as Amqtt
from amqtt.plugins.base import BaseAuthPlugin

from hypocaust.transport.mqtt import Broker

_LOOPBACK = "127.0.0.1"
_LOGIN = "local"


class OneLogin(BaseAuthPlugin):  # type: ignore[misc]
    @dataclass
    class Config:
        password: str = ""

    async def authenticate(self, *, session: Any) -> bool:
        given = (session.password or "").encode()
        right = hmac.compare_digest(given, self.config.password.encode())
        return right and session.username == _LOGIN


@contextlib.asynccontextmanager
async def embedded_broker(earlier: Broker | None = None) -> AsyncIterator[Broker]:
    """Keeps an earlier run's port and password if it can, so that its agents come back."""
    for name in ("amqtt", "transitions"):  # they log every disconnection as a failure
        logging.getLogger(name).setLevel(logging.CRITICAL)
    password = earlier.password if earlier else secrets.token_urlsafe(24)
    amqtt = Amqtt(
        {
            "listeners": {"default": {"type": "external"}},
            "plugins": {f"{__name__}.{OneLogin.__name__}": {"password": password}},
        }
    )
    clients: set[asyncio.StreamWriter] = set()

    async def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        clients.add(writer)
        try:
            with contextlib.suppress(OSError, asyncio.CancelledError):
                await amqtt.external_connected(
                    StreamReaderAdapter(reader), StreamWriterAdapter(writer), "default"
                )
        finally:
            clients.discard(writer)
            writer.close()

    await amqtt.start()
    try:
        server = await asyncio.start_server(connected, _LOOPBACK, earlier.port if earlier else 0)
    except OSError:
        server = await asyncio.start_server(connected, _LOOPBACK, 0)
    try:
        yield Broker(_LOOPBACK, server.sockets[0].getsockname()[1], _LOGIN, password)
    finally:
        server.close()
        for writer in clients:
            writer.close()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(amqtt.shutdown(), 2)

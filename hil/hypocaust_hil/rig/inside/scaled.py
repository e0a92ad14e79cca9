"""Live: real sockets, and the firmware's sleeps on a scaled clock."""

import asyncio
import errno
import os
import socket
import time

from .world import world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FRESH_MS = 5
_asyncio: "Any" = asyncio


class Line:
    """A live board's clock, and its socket to the host."""

    def __init__(self) -> None:
        line: Any = socket.socket()
        port = int(getattr(os, "getenv")("HYPOCAUST_RIG"))  # noqa: B009
        line.connect(socket.getaddrinfo("127.0.0.1", port)[0][-1])
        world.input = world.output = line
        self._started_us = time.ticks_us()
        self._asked_ms = time.ticks_ms()
        world.after_exchange.append(self._heard)

    def now_ms(self) -> int:
        speed: int = world.state.get("speed", 1)
        return time.ticks_diff(time.ticks_us(), self._started_us) * speed // 1000

    def refresh(self) -> None:
        """Ask the host what has changed, unless it has just said."""
        if time.ticks_diff(time.ticks_ms(), self._asked_ms) > _FRESH_MS:
            world.exchange()

    def _heard(self, _: object) -> None:
        self._asked_ms = time.ticks_ms()


class _OverWifi:
    """A real stream that carries nothing once the access point has gone."""

    def __init__(self, stream: "Any") -> None:
        self._stream = stream
        self.drain, self.wait_closed = stream.drain, stream.wait_closed

    async def read(self, most: int) -> bytes:
        data: bytes = await self._stream.read(most)
        return data if world.sensed("wifi") else b""

    def write(self, data: bytes) -> None:
        if not world.sensed("wifi"):
            raise OSError(errno.EHOSTUNREACH)
        self._stream.write(data)


def start() -> None:
    speed = world.state["speed"]
    real, sleep_ms, wait_for = _asyncio.open_connection, _asyncio.sleep_ms, _asyncio.wait_for
    _asyncio.sleep_ms = lambda ms: sleep_ms(ms and max(1, ms // speed))
    _asyncio.sleep = lambda seconds: _asyncio.sleep_ms(round(seconds * 1000))
    _asyncio.wait_for = lambda job, seconds: wait_for(job, seconds / speed)

    async def open_connection(host: str, port: int, **tls: object) -> tuple[_OverWifi, _OverWifi]:
        stream = _OverWifi((await real(host, port, **tls))[0])
        return stream, stream

    _asyncio.open_connection = open_connection

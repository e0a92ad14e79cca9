"""Drives an MQTT session over asyncio streams, for ever. It runs on MicroPython and on CPython."""

import asyncio
import random

from hypocaust_firmware.net.packets import LinkError
from hypocaust_firmware.net.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable
    from typing import Any

    Dial = Callable[[], Awaitable[tuple[Any, Any]]]

BACK_OFF_MIN_MS = 500
BACK_OFF_MAX_MS = 60_000
_DIAL_S = 45
_READ_BYTES = 256  # other tasks get a turn after each read, however fast the broker sends
# A handshake may exhaust the heap, and an ESP32's drivers raise RuntimeError.
_DOWN = (OSError, EOFError, MemoryError, RuntimeError, asyncio.TimeoutError)


class Client:
    def __init__(self, session: Session, dial: "Dial", keepalive_s: int) -> None:
        self.problem = "connecting"  # then why the last attempt or connection ended
        self._session, self._dial, self._keepalive_s = session, dial, keepalive_s
        # Told False once a connection has carried a byte, and True when any attempt has ended.
        self.settle: Callable[[bool], object] = bool
        self._wake = asyncio.Event()
        self._error: Exception | None = None
        self._back_off_ms = BACK_OFF_MIN_MS

    def flush(self) -> None:
        """Send what the session has queued, soon."""
        self._wake.set()

    async def run(self) -> None:
        while True:
            try:
                await self._connection()
            except LinkError as error:
                self.problem = str(error)
            except ValueError:  # how a failed verification is raised
                self.problem = "certificate"
            except _DOWN:
                self.problem = "unreachable"
            finally:
                self.settle(True)
            # Jitter keeps a building's heaters from all coming back in the same instant.
            half_ms = self._back_off_ms // 2
            self._back_off_ms = min(2 * self._back_off_ms, BACK_OFF_MAX_MS)
            await asyncio.sleep((half_ms + half_ms * random.getrandbits(8) // 255) / 1000)

    async def _connection(self) -> None:
        streams: tuple[Any, Any] = await asyncio.wait_for(self._dial(), _DIAL_S)
        reader, writer = streams
        self._error = None
        self._session.open()
        jobs = (self._read(reader), self._write(writer), self._keep_alive())
        ended = asyncio.Event()
        tasks = [asyncio.create_task(self._watch(job, ended)) for job in jobs]
        try:
            await ended.wait()
        finally:
            self._session.close()
            for task in tasks:
                task.cancel()
            await asyncio.sleep(0)  # they let go of the socket before it is closed
            await _hang_up(writer)
        raise self._error or EOFError()

    async def _watch(self, job: "Awaitable[None]", ended: asyncio.Event) -> None:
        try:
            await job
        except Exception as error:
            self._error = self._error or error
            ended.set()

    async def _read(self, reader: "Any") -> None:
        while True:
            data = await reader.read(_READ_BYTES)
            if not data:
                raise EOFError
            if not self._session.up:
                self.settle(False)
            self._session.receive(data)
            self._wake.set()

    async def _write(self, writer: "Any") -> None:
        while True:
            self._wake.clear()
            data = self._session.take()
            if data:
                writer.write(data)
                await writer.drain()
            else:
                await self._wake.wait()

    async def _keep_alive(self) -> None:
        while True:
            await asyncio.sleep(self._keepalive_s / 2)
            self._session.ping()
            self._wake.set()
            self._back_off_ms = BACK_OFF_MIN_MS  # only a connection that has lasted earns this


async def _hang_up(writer: "Any") -> None:
    if hasattr(writer, "transport"):  # CPython, whose close() would wait for a stalled peer
        writer.transport.abort()
    else:
        await writer.wait_closed()

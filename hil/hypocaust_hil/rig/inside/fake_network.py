"""`network`: one access point, which the host can take away. And the connections made over it."""

import asyncio
import binascii
import errno

from .world import world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STA_IF = 0
STAT_IDLE, STAT_GOT_IP, STAT_NO_AP_FOUND, STAT_WRONG_PASSWORD, STAT_HANDSHAKE_TIMEOUT = range(5)
_asyncio: "Any" = asyncio


class WLAN:
    PM_NONE = 0

    def __init__(self, interface: int) -> None:
        self._status = STAT_IDLE

    def active(self, on: bool) -> None:
        self._status = STAT_IDLE

    def config(self, pm: int) -> None:
        """There is no radio to keep awake."""

    def connect(self, ssid: str, key: str) -> None:
        access_point = world.sensed("wifi")
        if not access_point or access_point["ssid"] != ssid:
            self._status = STAT_NO_AP_FOUND
        else:
            right = access_point.get("key", "") == key
            self._status = STAT_GOT_IP if right else STAT_WRONG_PASSWORD

    def disconnect(self) -> None:
        self._status = STAT_IDLE

    def status(self) -> int:
        if self._status == STAT_GOT_IP and not world.sensed("wifi"):
            self._status = STAT_IDLE
        return self._status

    def isconnected(self) -> bool:
        return self.status() == STAT_GOT_IP

    def ifconfig(self) -> tuple[str, str, str, str]:
        """There is no name server, so no look-up leaves this machine."""
        return "127.0.0.1", "255.0.0.0", "0.0.0.0", "0.0.0.0"


class _Diverted:
    """A connection whose bytes travel in the line protocol, to the host's stand-in broker."""

    current: "_Diverted | None" = None

    def __init__(self) -> None:
        self._received = b""
        self._ended = False
        self._arrived = asyncio.Event()
        _Diverted.current = self
        world.report["dialled"] = True

    def take(self, answer: "dict[str, Any]") -> None:
        if "received" in answer or "hung_up" in answer:
            self._received += binascii.a2b_base64(answer.get("received", ""))
            self._ended = self._ended or "hung_up" in answer
            self._arrived.set()

    async def read(self, most: int) -> bytes:
        while not (self._received or self._ended):
            self._arrived.clear()
            await self._arrived.wait()
        data, self._received = self._received[:most], self._received[most:]
        return data

    def write(self, data: bytes) -> None:
        world.say(b"+" + binascii.b2a_base64(data))

    async def drain(self) -> None:
        while world.state["broker"] == "stalled":
            await asyncio.sleep(1)

    async def wait_closed(self) -> None:
        _Diverted.current = None
        world.report["closed"] = True


def divert_connections() -> None:
    async def open_connection(host: str, port: int, **_: object) -> tuple[_Diverted, _Diverted]:
        if world.state["broker"] == "down":
            world.report["refused"] = True
            raise OSError(errno.ECONNREFUSED)
        stream = _Diverted()
        return stream, stream

    def deliver(answer: "dict[str, Any]") -> None:
        if _Diverted.current:
            _Diverted.current.take(answer)

    _asyncio.open_connection = open_connection
    world.after_exchange.append(deliver)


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


def tie_connections_to_wifi() -> None:
    real = _asyncio.open_connection

    async def open_connection(host: str, port: int, **tls: object) -> tuple[_OverWifi, _OverWifi]:
        stream = _OverWifi((await real(host, port, **tls))[0])
        return stream, stream

    _asyncio.open_connection = open_connection

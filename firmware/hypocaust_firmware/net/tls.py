"""TLS that leaves the control loop its turns. Only a board with a CA loads this.

A handshake is seconds of arithmetic on a Pico W, and Mbed TLS does all that it has bytes for in one
call. So this stands between it and the socket, and hands over one record for each turn of the loop.
The slowest, with the chain, waits until the controller has just ticked.
"""

import gc
import io
import select
import ssl
import time

from hypocaust_firmware.net.packets import LinkError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_HEADER_BYTES = 5
_TICK_MAX_MS = 2100
_POLL = 3  # MicroPython's number for the request


class Tls(io.IOBase):
    """The context that asyncio is given, and the socket that Mbed TLS is given.

    `risk` is called when a server answers, which is when the arithmetic begins.
    """

    def __init__(self, ca_path: str, risk: "Callable[[], None]") -> None:
        self._risk = risk
        self._socket: Any = None
        self._asked_ms = time.ticks_ms()
        self.ticked = True
        context: Any = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_mode = ssl.CERT_REQUIRED
        self._context = context
        try:
            with open(ca_path, "rb") as ca:
                self._context.load_verify_locations(cadata=ca.read())
        except (OSError, ValueError):
            raise LinkError("certificate") from None

    def wrap_socket(self, socket: "Any", **options: "Any") -> "Any":
        self._socket, self._poller = socket, select.poll()
        self._turn, self._shaking = False, True
        return self._context.wrap_socket(self, **options)

    def settle(self, ended: bool) -> None:
        """The handshake is over. After a failed one MicroPython would leave the socket open."""
        if self._socket:
            self._shaking = False
            gc.threshold(gc.mem_free() // 3)
            if ended:
                self._socket.close()
                self._socket = None

    def readinto(self, buffer: "Any") -> "int | None":
        header = len(buffer) == _HEADER_BYTES
        if (header and not self._turn) or (
            not self.ticked and time.ticks_diff(time.ticks_ms(), self._asked_ms) < _TICK_MAX_MS
        ):
            return None
        self._turn, self.ticked = False, True
        count: int | None = self._socket.readinto(buffer)
        if count and self._shaking:
            self._risk()
            gc.threshold(-1)  # its numbers come from our heap, and it frees them itself
            if header and buffer[3]:  # of 256 bytes or more
                self.ticked, self._asked_ms = False, time.ticks_ms()
        return count

    def write(self, data: "Any") -> "Any":
        return self._socket.write(data)

    def setblocking(self, blocking: bool) -> None:
        """The socket never blocks."""

    def ioctl(self, request: int, wanted: int) -> int:
        if request == _POLL and self._socket:
            self._turn = True
            self._poller.register(self._socket, wanted)
            for _, ready in self._poller.ipoll(0):
                return int(ready)
        return 0

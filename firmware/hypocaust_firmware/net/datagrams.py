"""Name look-up and the time of day, over UDP. The built-in ones would block the control loop."""

import asyncio
import random
import socket

from hypocaust_firmware.net.packets import LinkError, two_bytes

_DNS_PORT = 53
_MULTICAST_DNS = ("224.0.0.251", 5353)
_NTP_TO_UNIX_S = 2_208_988_800
_TRIES = 3
_POLLS = 40
_POLL_S = 0.05
_REPLY_MAX_BYTES = 512


async def _ask(address: str, port: int, request: bytes, mark: bytes, mark_at: int) -> bytes:
    """The first reply that repeats `mark` at `mark_at`, or nothing."""
    peer = socket.getaddrinfo(address, port, socket.AF_INET, socket.SOCK_DGRAM)[0][-1]
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        udp.setblocking(False)
        for poll in range(_TRIES * _POLLS):
            if not poll % _POLLS:
                udp.sendto(request, peer)
            await asyncio.sleep(_POLL_S)
            try:
                reply: bytes = udp.recv(_REPLY_MAX_BYTES)
            except OSError:
                continue
            if reply[mark_at : mark_at + len(mark)] == mark:
                return reply
    finally:
        udp.close()
    return b""


def _mark(length: int) -> bytes:
    return bytes(map(random.getrandbits, (8,) * length))


async def resolve(host: str, name_server: str, port: int = _DNS_PORT) -> str:
    """A host's IPv4 address. Names that end in .local are asked of the whole local network."""
    labels = host.rstrip(".").split(".")
    if len(labels) == 4 and all(map(str.isdigit, labels)):
        return host
    if host == "localhost":
        return "127.0.0.1"
    if name_server == "0.0.0.0":
        raise LinkError("unknown-host")
    if labels[-1] == "local":
        name_server, port = _MULTICAST_DNS
    mark = _mark(2)
    name = b"".join([bytes((len(label.encode()),)) + label.encode() for label in labels])
    query = mark + b"\x01\x00\x00\x01" + bytes(6) + name + b"\x00" + 2 * two_bytes(1)
    return first_address(await _ask(name_server, port, query, mark, 0))


def first_address(reply: bytes) -> str:
    """The first A record among a DNS reply's answers."""
    try:
        at = 12
        for _ in range(reply[5]):
            at = _after_name(reply, at) + 4
        for _ in range(reply[7]):
            at = _after_name(reply, at) + 10
            if reply[at - 10 : at - 8] == b"\x00\x01" and reply[at - 2 : at] == b"\x00\x04":
                return "%d.%d.%d.%d" % (reply[at], reply[at + 1], reply[at + 2], reply[at + 3])
            at += reply[at - 2] << 8 | reply[at - 1]
    except IndexError:
        pass
    raise LinkError("unknown-host")


def _after_name(reply: bytes, at: int) -> int:
    while 0 < reply[at] < 0xC0:
        at += 1 + reply[at]
    return at + (2 if reply[at] else 1)


async def ask_time_s(address: str, port: int) -> int:
    """Unix seconds from an SNTP server."""
    mark = _mark(8)
    return time_in(await _ask(address, port, b"\x23" + bytes(39) + mark, mark, 24))


def time_in(reply: bytes) -> int:
    # Only a server (mode 4) that is itself in time (leap bits not 3, stratum 1 to 15) counts.
    if len(reply) < 48 or reply[0] & 7 != 4 or reply[0] >> 6 == 3 or not 1 <= reply[1] <= 15:
        raise LinkError("no-clock")
    return (int.from_bytes(reply[40:44], "big") - _NTP_TO_UNIX_S) % 2**32  # NTP wraps in 2036

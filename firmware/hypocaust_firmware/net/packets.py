"""MQTT 3.1.1 packets, without I/O: builders, and a parser whose memory has a fixed bound."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

CONNECT = 0x10
CONNACK = 0x20
PUBLISH = 0x30
PUBACK = 0x40
SUBSCRIBE = 0x82
SUBACK = 0x90
PINGREQ = 0xC0
PINGRESP = 0xD0
DISCONNECT = 0xE0

RETAIN = 1
QOS_1 = 2
NOT_MQTT = "not-mqtt"


class LinkError(Exception):
    """Why there is no connection, in one word. The only mend is a new one."""


def packet(first: int, body: bytes = b"", payload: bytes = b"") -> bytes:
    """The payload comes apart from the rest of the body, so that it is copied only once."""
    head = [first]
    length = len(body) + len(payload)
    while length > 127:
        head.append(length & 127 | 128)
        length >>= 7
    head.append(length)
    return bytes(head) + body + payload


def two_bytes(number: int) -> bytes:
    return bytes((number >> 8, number & 255))


def _sized(data: bytes) -> bytes:
    return two_bytes(len(data)) + data


def connect(
    client_id: str, user: str, password: str, keepalive_s: int, will: "tuple[str, bytes]"
) -> bytes:
    """A clean session, so that no stale command waits at the broker. The will is retained."""
    flags = 0x2E
    tail = _sized(client_id.encode()) + _sized(will[0].encode()) + _sized(will[1])
    if user:
        flags |= 0xC0
        tail += _sized(user.encode()) + _sized(password.encode())
    return packet(CONNECT, _sized(b"MQTT") + bytes((4, flags)) + two_bytes(keepalive_s) + tail)


def subscribe(packet_id: int, filters: list[str]) -> bytes:
    body = b""
    for name in filters:
        body += _sized(name.encode()) + b"\x01"
    return packet(SUBSCRIBE, two_bytes(packet_id) + body)


def publish(topic: str, payload: bytes, retain: bool = False, packet_id: int = 0) -> bytes:
    """With a packet id the message goes at QoS 1."""
    head = _sized(topic.encode())
    if packet_id:
        return packet(PUBLISH | QOS_1 | retain, head + two_bytes(packet_id), payload)
    return packet(PUBLISH | retain, head, payload)


def split_publish(first: int, body: bytes) -> tuple[bytes, bytes, bytes]:
    """The topic, the packet id (empty at QoS 0) and the payload."""
    if len(body) < 2 or first & 4:
        raise LinkError(NOT_MQTT)
    topic_end = 2 + (body[0] << 8 | body[1])
    id_end = topic_end + (first & QOS_1)
    if id_end > len(body):
        raise LinkError(NOT_MQTT)
    return body[2:topic_end], body[topic_end:id_end], body[id_end:]


class Parser:
    """Cuts a byte stream into packets. Of one that is too long it keeps only the beginning."""

    def __init__(self, limit_bytes: int) -> None:
        self._limit = limit_bytes
        self.reset()

    def reset(self) -> None:
        self._first = -1
        self._shift = 0  # of the next length byte; -1 once the length is known
        self._length = self._got = 0
        self._body = b""

    def feed(self, data: bytes) -> "Iterator[tuple[int, bytes, bool]]":
        """Yield each packet that these bytes complete: first byte, body, whether it is whole."""
        at, limit = 0, self._limit
        while at < len(data):
            if self._first < 0:
                self._first = data[at]
                at += 1
                continue
            if self._shift >= 0:
                if self._shift > 21:
                    raise LinkError(NOT_MQTT)
                self._length |= (data[at] & 127) << self._shift
                self._shift = self._shift + 7 if data[at] & 128 else -1
                at += 1
            else:
                taken = min(len(data) - at, self._length - self._got)
                kept = min(taken, limit - self._got)
                if kept > 0:
                    self._body += data[at : at + kept]
                self._got += taken
                at += taken
            if self._shift < 0 and self._got == self._length:
                done = self._first, self._body, self._length <= limit
                self.reset()
                yield done

"""The MQTT client's decisions, without I/O: bytes in, bytes out, and every queue bounded."""

from hypocaust_firmware.net import packets
from hypocaust_firmware.net.packets import NOT_MQTT, LinkError
from hypocaust_firmware.wire.fields import MESSAGE_MAX_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

OUTBOX_MAX_BYTES = 6144
UNACKNOWLEDGED_MAX = 6
_OUTBOX_MAX_PACKETS = 32
_TOPIC_MAX_BYTES = 128
_LOGIN_REFUSED = (4, 5)


class Session:
    """One client's state across its connections.

    `deliver(topic, payload, retained)` may raise ValueError, which counts the message as dropped.
    """

    def __init__(
        self,
        hello: bytes,
        deliver: "Callable[[str, bytes, bool], None]",
        greet: "Callable[[], None]",
    ) -> None:
        self.filters: list[str] = []
        self.up = False  # logged in and subscribed
        self.dropped = 0  # heard, but oversized or malformed
        self.unsent = 0  # found no room in the outbox
        self._hello, self._deliver, self._greet = hello, deliver, greet
        self._parser = packets.Parser(MESSAGE_MAX_BYTES + _TOPIC_MAX_BYTES)
        self._outbox: list[bytes] = []  # joined, they would need one large block of the heap
        self._unacknowledged: list[tuple[bytes, bytes]] = []
        self._packet_id = 0
        self._accepted = self._heard = False

    def open(self) -> None:
        """A connection has been made."""
        self._parser.reset()
        self._outbox = [self._hello]
        self._accepted = self._heard = False

    def close(self) -> None:
        self.up = False
        self._outbox = []

    def publish(self, topic: str, payload: bytes, qos: int = 0, retain: bool = False) -> None:
        """Queue a message. At QoS 1 the latest few are kept, across connections, until answered."""
        if qos:
            packet_id = self._next_id()
            data = packets.publish(topic, payload, retain, packet_id)
            self._unacknowledged.append((packets.two_bytes(packet_id), data))
            if len(self._unacknowledged) > UNACKNOWLEDGED_MAX:
                self._unacknowledged.pop(0)
        else:
            data = packets.publish(topic, payload, retain)
        if self.up:
            self._queue(data)

    def take(self) -> bytes:
        """The next packet that is waiting to be sent, if any."""
        return self._outbox.pop(0) if self._outbox else b""

    def ping(self) -> None:
        """Call once in each half of the keep-alive. Raises if the broker has been silent."""
        if not (self.up and self._heard):
            raise LinkError("silent")
        self._heard = False
        self._queue(packets.packet(packets.PINGREQ))

    def receive(self, data: bytes) -> None:
        for first, body, whole in self._parser.feed(data):
            self._heard = True
            if not self._accepted:
                self._accept(first, body)
            elif first & 0xF0 == packets.PUBLISH:
                self._message(first, body, whole)
            elif first == packets.PUBACK:
                for sent in self._unacknowledged[:]:
                    if sent[0] == body:
                        self._unacknowledged.remove(sent)
            elif first == packets.SUBACK and not self.up:
                self._subscribed(body)
            elif first != packets.PINGRESP:
                raise LinkError(NOT_MQTT)

    def _accept(self, first: int, body: bytes) -> None:
        if first != packets.CONNACK or len(body) != 2:
            raise LinkError(NOT_MQTT)
        if body[1]:
            raise LinkError("login" if body[1] in _LOGIN_REFUSED else "unreachable")
        self._accepted = True
        self._queue(packets.subscribe(self._next_id(), self.filters))

    def _subscribed(self, body: bytes) -> None:
        if len(body) != 2 + len(self.filters) or max(body[2:]) > 1:
            raise LinkError("subscription")
        self.up = True
        for _, data in self._unacknowledged:
            self._queue(data)
        self._greet()

    def _message(self, first: int, body: bytes, whole: bool) -> None:
        topic, packet_id, payload = packets.split_publish(first, body)
        if packet_id:
            self._queue(packets.packet(packets.PUBACK, packet_id))
        if not whole:
            self.dropped += 1
            return
        try:
            self._deliver(topic.decode(), payload, bool(first & packets.RETAIN))
        except ValueError:
            self.dropped += 1

    def _next_id(self) -> int:
        self._packet_id = self._packet_id % 65_535 + 1
        return self._packet_id

    def _queue(self, data: bytes) -> None:
        full = len(self._outbox) >= _OUTBOX_MAX_PACKETS
        if full or sum(map(len, self._outbox)) + len(data) > OUTBOX_MAX_BYTES:
            self.unsent += 1
        else:
            self._outbox.append(data)

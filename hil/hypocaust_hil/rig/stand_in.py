"""A broker for one client on virtual time, which no real broker can follow."""

from paho.mqtt.client import topic_matches_sub

from hypocaust_firmware.net import packets


class StandIn:
    """`state` is "up", "down" (refuses), "silent" (never answers) or "stalled" (nor reads)."""

    def __init__(self) -> None:
        self.state = "up"
        self.published: list[tuple[str, bytes]] = []
        self.retained: dict[str, bytes] = {}
        self.filters: list[str] = []
        self.packet_id = 0  # the client's latest
        self.urgent = False  # the client can do nothing until it has the outbox
        self._outbox = b""
        self._parser = packets.Parser(65_536)

    def reset(self) -> None:
        """The connection has ended, or a new one begins."""
        self.filters, self._outbox, self.urgent = [], b"", False
        self._parser.reset()

    def publish(self, topic: str, payload: bytes, retain: bool = False) -> None:
        if retain:
            self.retained[topic] = payload
        if self._subscribed(topic):
            self._outbox += packets.publish(topic, payload)

    def inject(self, data: bytes) -> None:
        """Send raw bytes, MQTT or not."""
        self._outbox += data

    def take(self) -> bytes:
        data, self._outbox, self.urgent = self._outbox, b"", False
        return data if self.state == "up" else b""

    def receive(self, data: bytes) -> None:
        for first, body, _ in self._parser.feed(data if self.state == "up" else b""):
            if first == packets.CONNECT:
                self._answer(packets.CONNACK, b"\0\0")
            elif first == packets.SUBSCRIBE:
                self._subscribe(body)
            elif first == packets.PINGREQ:
                self._outbox += packets.packet(packets.PINGRESP)
            else:
                topic, packet_id, payload = packets.split_publish(first, body)
                self.published.append((topic.decode(), payload))
                if packet_id:
                    self.packet_id = int.from_bytes(packet_id, "big")
                    self._outbox += packets.packet(packets.PUBACK, packet_id)

    def _answer(self, first: int, body: bytes) -> None:
        self._outbox += packets.packet(first, body)
        self.urgent = True

    def _subscribe(self, body: bytes) -> None:
        at = 2
        while at < len(body):
            end = at + 2 + int.from_bytes(body[at : at + 2], "big")
            self.filters.append(body[at + 2 : end].decode())
            at = end + 1
        self._answer(packets.SUBACK, body[:2] + b"\x01" * len(self.filters))
        for topic, payload in self.retained.items():
            if self._subscribed(topic):
                self._outbox += packets.publish(topic, payload, retain=True)

    def _subscribed(self, topic: str) -> bool:
        return topic in self.filters or any(topic_matches_sub(each, topic) for each in self.filters)

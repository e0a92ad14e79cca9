"""A link to an MQTT broker that reconnects by itself and never makes its caller wait.

Everything travels at QoS 0, because the cores reconcile from periodic state and a broker's
acknowledgement proves nothing about storage. Nothing is queued on the way in: handlers run as
messages are read, and TCP holds back the rest. The way out holds OUTBOX_MAX_BYTES, then drops.
"""

import asyncio
import logging
import math
import re
import secrets
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from hypocaust.base.backoff import Backoff
from hypocaust.base.errors import BadInput
from hypocaust.base.urls import split_url

OUTBOX_MAX_BYTES = 16 * 2**20
_PACKET_OVERHEAD_BYTES = 512  # what paho keeps beside each payload
_BURST_MESSAGES = 200
_KEEPALIVE_S = 15
_ANSWER_WITHIN_S = 10
_BACKOFF_S = (0.2, 10.0)
_STEADY_S = 5  # a connection that has lasted this long earns a quick retry
_LOGIN_REFUSED = (134, 135)  # MQTT's codes for a bad user or password, and for no authority
_EXAMPLE = "mqtt://user:password@host:1883, or mqtts:// for TLS"

log = logging.getLogger(__name__)


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool = False


Handler = Callable[[Message], None]


@dataclass(frozen=True)
class Broker:
    """Where a broker is and how to log in. Printing one never shows the password."""

    host: str
    port: int
    username: str
    password: str = field(repr=False)
    tls: bool = False
    ca: Path | None = None  # PEM; None trusts the system's authorities

    @classmethod
    def parse(cls, url: str, ca: Path | None = None) -> Self:
        parts = split_url(url, "the broker's URL", ("mqtt", "mqtts"), _EXAMPLE)
        if not parts.username or not parts.password:
            raise BadInput(f"the broker's URL has no login; write {_EXAMPLE}")
        tls = parts.scheme == "mqtts"
        if ca and not tls:
            raise BadInput("a CA is given but the broker's URL is not TLS; begin it with mqtts://")
        login = unquote(parts.username), unquote(parts.password)
        broker = cls(str(parts.hostname), parts.port or (8883 if tls else 1883), *login, tls, ca)
        broker.tls_context()
        return broker

    def tls_context(self) -> ssl.SSLContext | None:
        try:
            return ssl.create_default_context(cafile=self.ca) if self.tls else None
        except OSError as error:
            raise BadInput(f"{self.ca}: not a CA certificate in PEM ({error.strerror})") from None

    def secret_url(self) -> str:
        login = f"{quote(self.username, safe='')}:{quote(self.password, safe='')}"
        return str(self).replace("//", f"//{login}@", 1)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"


class _Connection:
    """One connection: paho, run by the event loop through the hooks that paho has for that."""

    def __init__(self, paho: Client, deliver: Handler) -> None:
        """`paho` has dialled, and the broker's answer is still to be read."""
        self.answers = 0  # the broker's yeses: to the login, then to each subscription
        self.problem = ""  # why it has ended
        self.refused = False  # for its login
        self.changed = asyncio.Event()
        self._paho, self._deliver, self._loop = paho, deliver, asyncio.get_running_loop()
        if not isinstance(dialled := paho.socket(), socket.socket):
            raise ConnectionError("the broker closed the connection")
        self._socket = dialled
        self._outbox_bytes = self._heard = 0
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        loop, number = self._loop, self._socket.fileno()
        paho.on_message = self._on_message
        paho.on_connect = lambda _paho, _data, _flags, reason, _more: self._on_answer(reason)
        paho.on_subscribe = lambda *_: self._on_answer(None)
        paho.on_socket_close = lambda *_: self._on_close()
        paho.on_socket_register_write = lambda *_: loop.add_writer(number, paho.loop_write)
        paho.on_socket_unregister_write = lambda *_: self._on_written()
        loop.add_reader(number, self._read)

    def send(self, topic: str, payload: bytes, retain: bool) -> bool:
        if self._outbox_bytes > OUTBOX_MAX_BYTES:
            return False
        self._outbox_bytes += len(payload) + _PACKET_OVERHEAD_BYTES
        return not self._paho.publish(topic, payload, retain=retain).rc

    async def subscribe(self, filters: list[str]) -> None:
        self._paho.subscribe([(name, 0) for name in filters])
        await self.answered(self.answers + 1)

    async def answered(self, times: int) -> None:
        until_s = time.monotonic() + _ANSWER_WITHIN_S
        while self.answers < times:
            if time.monotonic() > until_s:
                raise ConnectionError(f"the broker gave no answer in {_ANSWER_WITHIN_S} s")
            await self.keep_alive()

    async def keep_alive(self) -> None:
        """Wait for `changed`, or for a second. Raises ConnectionError once the connection ends."""
        timer = self._loop.call_later(1, self.changed.set)
        await self.changed.wait()
        timer.cancel()
        self.changed.clear()
        self._paho.loop_misc()
        if self.problem:
            raise ConnectionError(self.problem)

    async def close(self) -> None:
        """Send what is waiting and a farewell, which spares the will, if a second is enough."""
        try:
            if self.answers and not self.problem:
                self._paho.disconnect()
                with suppress(ConnectionError, TimeoutError):
                    async with asyncio.timeout(1):
                        while True:
                            await self.keep_alive()
        finally:
            self._paho.on_socket_close = self._paho.on_socket_unregister_write = None
            if self._paho.socket():
                self._on_close()
                self._socket.close()

    def _read(self) -> None:
        """paho reads one packet at a time, and a turn of the loop for each would halve the rate."""
        for _ in range(_BURST_MESSAGES):
            heard = self._heard
            if self._paho.loop_read() or self._heard == heard:
                break
        if isinstance(self._socket, ssl.SSLSocket) and not self.problem and self._socket.pending():
            self._loop.call_soon(self._read)  # TLS holds bytes that the loop cannot see

    def _on_message(self, _paho: Client, _data: object, message: MQTTMessage) -> None:
        self._heard += 1
        with suppress(UnicodeDecodeError):  # paho would stick at such a topic
            self._deliver(Message(message.topic, bytes(message.payload), message.retain))

    def _on_answer(self, reason: ReasonCode | None) -> None:
        if reason is not None and reason.is_failure:
            self.problem = f"the broker refused the connection: {reason}"
            self.refused = reason.value in _LOGIN_REFUSED
        else:
            self.answers += 1
        self.changed.set()

    def _on_written(self) -> None:
        self._outbox_bytes = 0
        self._loop.remove_writer(self._socket.fileno())

    def _on_close(self) -> None:
        self._loop.remove_reader(self._socket.fileno())
        self._loop.remove_writer(self._socket.fileno())
        self.problem = (
            self.problem or f"the connection was {'lost' if self.answers else 'closed unanswered'}"
        )
        self.changed.set()


class Link:
    """Subscribe and publish at any time; `run` keeps the connection up until it is cancelled."""

    def __init__(
        self, broker: Broker, name: str, will: Message | None = None, quiet: bool = False
    ) -> None:
        """A `quiet` one logs nothing of its coming and going, which its user then explains."""
        self.broker, self._quiet = broker, quiet
        self.failures = 0  # of connections, and of tries at one
        self.refused = False  # the last of those was for its login
        self.up = asyncio.Event()  # set while connected and subscribed
        self.problem = "not connected yet"  # why it is down
        self.received = self.sent = self.dropped = 0
        self._identifier = f"{name}-{secrets.token_hex(3)}"
        self._will = will
        self._filters: dict[str, None] = {}
        self._routes: list[tuple[Callable[[str], object], Handler]] = []
        self._on_connect: list[Callable[[], None]] = []
        self._connection: _Connection | None = None
        self._up_since_s = math.inf

    @property
    def connected(self) -> bool:
        return self.up.is_set()

    def subscribe(self, topic_filter: str, handler: Handler) -> None:
        """Handlers run on the event loop and must not wait. One that raises is logged."""
        pattern = re.escape(topic_filter).replace(r"\+", "[^/]*").replace(r"/\#", "(/.*)?")
        self._routes.append((re.compile(pattern.replace(r"\#", ".*"), re.S).fullmatch, handler))
        self._filters[topic_filter] = None
        if self._connection:
            self._connection.changed.set()

    def on_connect(self, callback: Callable[[], None]) -> None:
        """Call this after every connection: the place to publish state again."""
        self._on_connect.append(callback)

    def publish(self, topic: str, payload: bytes, retain: bool = False) -> bool:
        """False means dropped: the link is down or its outbox is full. True promises nothing."""
        if self._connection and self._connection.send(topic, payload, retain):
            self.sent += 1
            return True
        self.dropped += 1
        return False

    async def run(self) -> None:
        backoff, told = Backoff(*_BACKOFF_S), ""
        while True:
            self._up_since_s = math.inf
            try:
                await self._session()
            except OSError as error:
                self.problem, self.failures = str(error), self.failures + 1
            if time.monotonic() - self._up_since_s > _STEADY_S:
                backoff.reset()
                told = ""
            if self.problem != told and not self._quiet:
                told = self.problem
                log.warning("no link to %s as %s: %s", self.broker, self.broker.username, told)
            await asyncio.sleep(backoff.next_s())

    async def _session(self) -> None:
        self.refused = False
        connection = _Connection(await asyncio.to_thread(self._dial), self._deliver)
        try:
            await connection.answered(1)
            self._connection = connection
            await self._keep_subscribed(connection)
        finally:
            self.up.clear()
            self._connection, self.refused = None, connection.refused
            await connection.close()

    def _dial(self) -> Client:
        broker = self.broker
        paho = Client(CallbackAPIVersion.VERSION2, self._identifier, reconnect_on_failure=False)
        paho.username_pw_set(broker.username or None, broker.password or None)
        if will := self._will:
            paho.will_set(will.topic, will.payload, retain=will.retained)
        if context := broker.tls_context():
            paho.tls_set_context(context)
        paho.connect(broker.host, broker.port, _KEEPALIVE_S)
        return paho

    async def _keep_subscribed(self, connection: _Connection) -> None:
        subscribed = 0
        while True:
            while wanted := list(self._filters)[subscribed:]:
                subscribed += len(wanted)
                await connection.subscribe(wanted)
            if not self.connected:
                log.log(
                    logging.DEBUG if self._quiet else logging.INFO, "connected to %s", self.broker
                )
                self.up.set()
                self.problem, self._up_since_s = "", time.monotonic()
                for callback in self._on_connect:
                    callback()
            await connection.keep_alive()

    def _deliver(self, message: Message) -> None:
        self.received += 1
        topic = message.topic
        for matches, handler in self._routes:
            if matches(topic):
                try:
                    handler(message)
                except Exception:
                    log.exception("a message on %r was not handled", message.topic)

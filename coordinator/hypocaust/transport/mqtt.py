"""A link to an MQTT broker that reconnects by itself and never makes its caller wait.

Everything travels at QoS 0, because the cores reconcile from periodic state and a broker's
acknowledgement proves nothing about storage. Nothing is queued on the way in: handlers run as
messages are read, and TCP holds back the rest. The way out holds OUTBOX_MAX_BYTES, then drops.
"""

import asyncio
import io
import logging
import math
import re
import secrets
import socket
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import quote, unquote

import aiomqtt
from paho.mqtt.client import MQTTMessage

from hypocaust.base.backoff import Backoff
from hypocaust.base.errors import BadInput
from hypocaust.base.urls import split_url

OUTBOX_MAX_BYTES = 16 * 2**20
_PACKET_OVERHEAD_BYTES = 512  # what paho keeps beside each payload
_BURST_BYTES = 2**16
_KEEPALIVE_S = 15
_ANSWER_WITHIN_S = 10
_BACKOFF_S = (0.2, 10.0)
_STEADY_S = 5  # a connection that has lasted this long earns a quick retry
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


class _Connection(aiomqtt.Client):
    """aiomqtt, less the task and the turn of the event loop that it spends on every message.

    This class is the only code that knows aiomqtt's insides.
    """

    deliver: Handler
    _outbox_bytes = 0

    def send(self, topic: str, payload: bytes, retain: bool) -> bool:
        if not self._client.want_write():
            self._outbox_bytes = 0
        if self._outbox_bytes > OUTBOX_MAX_BYTES:
            return False
        self._outbox_bytes += len(payload) + _PACKET_OVERHEAD_BYTES
        return not self._client.publish(topic, payload, retain=retain).rc

    async def carry(self) -> None:
        """Deliver messages until the connection breaks, which raises MqttError."""
        paho, sock = self._client, self._client.socket()
        if sock is None:
            raise aiomqtt.MqttError("the broker closed the connection")
        paho.on_publish = None
        paho.disable_logger()
        read, unread, filled = paho._sock_recv, io.BytesIO(), 0

        def read_buffered(bufsize: int) -> bytes:  # paho asks the system four times a message
            nonlocal unread, filled
            if unread.tell() == filled:
                data = read(_BURST_BYTES)
                unread, filled = io.BytesIO(data), len(data)
            return unread.read(bufsize)

        def read_burst() -> None:
            """Handle what one read brings. That is a whole TLS record, so TLS hides nothing."""
            while not paho.loop_read() and unread.tell() < filled:
                pass

        paho._sock_recv = read_buffered  # type: ignore[method-assign]
        self._loop.add_reader(sock.fileno(), read_burst)
        await asyncio.wait([self._disconnected])
        raise aiomqtt.MqttError("the connection was lost") from self._disconnected.exception()

    def abandon(self) -> None:
        """Close a socket that aiomqtt leaves open when the broker never answers."""
        self._client._sock_close()
        for future in (self._connected, self._disconnected):
            if future.done() and not future.cancelled():
                future.exception()  # or asyncio would log it

    def _on_disconnect(self, *arguments: Any, **keywords: Any) -> None:
        if self._connected.done():
            super()._on_disconnect(*arguments, **keywords)
        else:  # aiomqtt would wait out its time-out
            self._connected.set_exception(aiomqtt.MqttError("the connection was closed unanswered"))

    def _on_socket_register_write(self, client: Any, userdata: Any, sock: Any) -> None:
        def watch() -> None:
            if client.socket() is sock:  # it may have been closed since
                self._loop.add_writer(sock.fileno(), client.loop_write)

        self._loop.call_soon_threadsafe(watch)

    def _on_message(self, client: Any, userdata: Any, message: MQTTMessage) -> None:
        self.deliver(Message(message.topic, bytes(message.payload), message.retain))


class Link:
    """Subscribe and publish at any time; `run` keeps the connection up until it is cancelled."""

    def __init__(self, broker: Broker, name: str, will: Message | None = None) -> None:
        self.broker = broker
        self.up = asyncio.Event()  # set while connected and subscribed
        self.problem = "not connected yet"  # why it is down
        self.received = self.sent = self.dropped = 0
        self._identifier = f"{name}-{secrets.token_hex(3)}"
        self._will = will and aiomqtt.Will(will.topic, will.payload, retain=will.retained)
        self._filters: dict[str, None] = {}
        self._routes: list[tuple[Callable[[str], object], Handler]] = []
        self._on_connect: list[Callable[[], None]] = []
        self._connection: _Connection | None = None
        self._resubscribe = asyncio.Event()
        self._up_since_s = math.inf

    @property
    def connected(self) -> bool:
        return self.up.is_set()

    def subscribe(self, topic_filter: str, handler: Handler) -> None:
        """Handlers run on the event loop and must not wait. One that raises is logged."""
        pattern = re.escape(topic_filter).replace(r"\+", "[^/]*").replace(r"/\#", "(/.*)?")
        self._routes.append((re.compile(pattern.replace(r"\#", ".*"), re.S).fullmatch, handler))
        self._filters[topic_filter] = None
        self._resubscribe.set()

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
            except* (aiomqtt.MqttError, OSError) as errors:
                self.problem = str(errors.exceptions[0])
            if time.monotonic() - self._up_since_s > _STEADY_S:
                backoff.reset()
                told = ""
            if self.problem != told:
                told = self.problem
                log.warning("no link to %s as %s: %s", self.broker, self.broker.username, told)
            await asyncio.sleep(backoff.next_s())

    async def _session(self) -> None:
        broker = self.broker
        connection = _Connection(
            broker.host,
            broker.port,
            username=broker.username,
            password=broker.password,
            identifier=self._identifier,
            will=self._will,
            keepalive=_KEEPALIVE_S,
            timeout=_ANSWER_WITHIN_S,
            tls_context=broker.tls_context(),
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )
        connection.deliver = self._deliver
        try:
            async with connection:
                try:
                    async with asyncio.TaskGroup() as tasks:
                        self._connection = connection
                        tasks.create_task(connection.carry())
                        await self._keep_subscribed(connection)
                finally:
                    self.up.clear()
                    self._connection = None
                    connection.timeout = 1  # for the farewell
        except aiomqtt.MqttError:
            task = asyncio.current_task()
            if task and task.cancelling():  # a failed farewell must not undo a cancellation
                raise asyncio.CancelledError from None
            raise
        finally:
            connection.abandon()

    async def _keep_subscribed(self, connection: _Connection) -> None:
        subscribed: set[str] = set()
        while True:
            self._resubscribe.clear()
            if wanted := [name for name in self._filters if name not in subscribed]:
                subscribed.update(wanted)
                await connection.subscribe([(name, 0) for name in wanted])
            if not self.connected:
                log.info("connected to %s", self.broker)
                self.up.set()
                self.problem, self._up_since_s = "", time.monotonic()
                for callback in self._on_connect:
                    callback()
            await self._resubscribe.wait()

    def _deliver(self, message: Message) -> None:
        self.received += 1
        topic = message.topic
        for matches, handler in self._routes:
            if matches(topic):
                try:
                    handler(message)
                except Exception:
                    log.exception("a message on %r was not handled", message.topic)

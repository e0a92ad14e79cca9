"""A rig in real time: the board runs freely, and reaches a real broker through real sockets."""

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Callable
from typing import Any

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion

from hypocaust.base.errors import Failure
from hypocaust.transport.mqtt import Broker
from hypocaust_firmware.wire import topics
from hypocaust_hil.rig.rig import Line, Rig
from hypocaust_hil.rig.targets import Interpreter

_BROKER_WITHIN_S = 30
_BOOT_WITHIN_S = 60
_HEARD_MAX = 10_000


class LineServer:
    """Answers a board's reports on a loopback port, through any number of its reboots."""

    def __init__(
        self, line: Line, boot_state: Callable[[], dict[str, Any]], step: Callable[[], list[Any]]
    ) -> None:
        self._line, self._boot_state, self._step = line, boot_state, step
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self._peer: socket.socket | None = None
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        while True:
            try:
                self._peer, _ = self._listener.accept()
            except OSError:
                return
            self._peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._peer, self._peer.makefile("rb") as lines, contextlib.suppress(OSError):
                for text in lines:
                    if text.startswith(b"@") and text.endswith(b"\n"):
                        pulses = self._step()
                        state = self._boot_state() if "interpreter" in self._line.take(text) else {}
                        self._peer.sendall(self._line.answer(state, pulses=pulses))
            self._step()
            self._line.bench.release()

    def close(self) -> None:
        for each in (self._listener, self._peer):
            with contextlib.suppress(OSError):
                if each:
                    each.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()


class Live(Rig):
    """The board's clock runs `speed` times as fast as the wall's, and advance() waits for it."""

    def __init__(
        self,
        values: dict[str, Any],
        target: Interpreter,
        broker: Broker,
        speed: int,
        records: dict[str, dict[str, Any]] | None = None,
        unix_s: int | None = None,
    ) -> None:
        login = {"host": broker.host, "port": broker.port, "user": broker.username}
        login |= {"password": broker.password, "keepalive_s": min(3600, 30 * speed)}
        super().__init__(values | {"broker": login}, unix_s)
        self.target, self._speed = target, speed
        self._zero_s = 0.0
        self._heard: queue.Queue[tuple[str, bytes]] = queue.Queue(_HEARD_MAX)
        self._pulses: list[Any] = []
        with contextlib.ExitStack() as stack:
            stack.callback(target.close)
            target.install(self.values, records or {})
            self._client = self._connect(broker, stack)
            self._server = LineServer(self.line, lambda: self._boot_state(speed), self._take_pulses)
            stack.callback(self._server.close)
            self._stack = stack.pop_all()

    def _connect(self, broker: Broker, stack: contextlib.ExitStack) -> paho.Client:
        leaves = (topics.PULL, topics.THROTTLE, topics.SETTINGS, topics.ONLINE)
        subscribed = threading.Event()
        client = paho.Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set(broker.username, broker.password)
        client.reconnect_delay_set(1, 1)

        def connected(*_: object) -> None:
            line: Any = client.socket()
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client.subscribe([(self._root + leaf, 0) for leaf in leaves])

        client.on_connect = connected
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, message: self._hear(message)
        client.connect_async(broker.host, broker.port)
        client.loop_start()
        stack.callback(client.loop_stop)
        stack.callback(client.disconnect)
        if not subscribed.wait(_BROKER_WITHIN_S):
            raise Failure(f"cannot log in to the broker at {broker}")
        return client

    def _hear(self, message: paho.MQTTMessage) -> None:
        with contextlib.suppress(queue.Full):
            self._heard.put_nowait((message.topic.removeprefix(self._root), bytes(message.payload)))

    def _take_pulses(self) -> list[Any]:
        return [self._pulses.pop() for _ in range(len(self._pulses))]

    def power(self, on: bool) -> None:
        self.target.stop()
        self.bench.release()
        if on:
            self.target.start(self._server.port)
            self._await_boot()
            self._zero_s = time.monotonic() - self.now_ms / 1000 / self._speed

    def _await_boot(self) -> None:
        """Loading the code takes wall time, which the plant must not live through sped up."""
        deadline_s = time.monotonic() + _BOOT_WITHIN_S
        while not self.bench.levels and self.target.process and self.target.process.poll() is None:
            if time.monotonic() > deadline_s:
                raise Failure(f"the firmware of {self.values['id']} did not start")
            time.sleep(0.01)

    def advance(self, now_ms: int, tick: bool | None = None) -> None:
        if self.target.process:
            time.sleep(max(0, self._zero_s + now_ms / 1000 / self._speed - time.monotonic()))
            self._pulses += self.bench.pulses(self.now_ms, now_ms)
        self.now_ms = now_ms
        if self.target.process and self.target.process.poll() is not None:
            if not self.line.resets:
                raise Failure(f"the firmware of {self.values['id']} ended without a reset")
            self._crashed()

    def publish(self, path: str, payload: bytes, retain: bool = False) -> None:
        self._client.publish(self._root + path, payload, retain=retain)

    def take(self) -> list[tuple[str, bytes]]:
        return [self._heard.get() for _ in range(self._heard.qsize())]

    def close(self) -> None:
        self._stack.close()

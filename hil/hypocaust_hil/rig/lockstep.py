"""A rig on virtual time: the board runs until nothing is due, and waits for the host."""

import base64
from collections import deque
from typing import Any

from hypocaust.base.errors import Failure
from hypocaust_hil.rig.rig import Rig
from hypocaust_hil.rig.stand_in import StandIn
from hypocaust_hil.rig.targets import Target


class Lockstep(Rig):
    def __init__(
        self,
        values: dict[str, Any],
        target: Target,
        records: dict[str, dict[str, Any]],
        unix_s: int | None = None,
    ) -> None:
        super().__init__(values, unix_s)
        self.target = target
        self.broker = StandIn()
        self.console: deque[str] = deque(maxlen=40)
        self.dials_ms: deque[int] = deque(maxlen=1000)
        self._boot_ms: int | None = None
        self._connected = False
        try:
            target.install(values, records)
        except BaseException:
            target.close()
            raise

    def power(self, on: bool) -> None:
        if self._boot_ms is not None:
            self._boot_ms = None
            self.target.write(b'{"power": false}\n')
            self.target.stop()
        self.bench.release()
        self.broker.reset()
        self._connected = False
        if on:
            self.target.start()
            self._boot_ms = self.now_ms
            self._listen()
            self._exchange(self._boot_state())

    def advance(self, now_ms: int, tick: bool | None = None) -> None:
        self._move(now_ms, **({} if tick is None else {"tick": tick}))

    def stall(self, now_ms: int) -> None:
        """Let time pass while the firmware's loop is stuck. Timers and the watchdog still act."""
        self._move(now_ms, stall=True)

    def free_bytes(self) -> int:
        """The free heap, after a collection."""
        return int(self._exchange({}, weigh=True, tick=False)["free_bytes"])

    def publish(self, path: str, payload: bytes, retain: bool = False) -> None:
        self.broker.publish(self._root + path, payload, retain)

    def take(self) -> list[tuple[str, bytes]]:
        published, self.broker.published = self.broker.published, []
        return [(topic.removeprefix(self._root), payload) for topic, payload in published]

    def close(self) -> None:
        try:
            self.power(False)
        finally:
            self.target.close()

    def _move(self, now_ms: int, **orders: Any) -> None:
        before_ms, self.now_ms = self.now_ms, now_ms
        if self._boot_ms is None:
            return
        if pulses := self.bench.pulses(before_ms - self._boot_ms, now_ms - self._boot_ms):
            orders["pulses"] = pulses
        self._exchange({}, now_ms=now_ms - self._boot_ms, **orders)

    def _exchange(self, state: dict[str, Any], **orders: Any) -> dict[str, Any]:
        broker = self.broker
        if self._connected and (broker.state == "down" or not self.bench.wifi):
            self._connected, orders["hung_up"] = False, True
            broker.reset()
        if data := broker.take():
            orders["received"] = base64.b64encode(data).decode()
        self.target.write(self.line.answer(state | {"broker": broker.state}, **orders))
        report = self._listen()
        if "dialled" in report or "refused" in report:
            self.dials_ms.append(self.now_ms)
        if "dialled" in report or "closed" in report:
            self._connected = "dialled" in report
            broker.reset()
        for piece in report["sent"] if self._connected else ():
            broker.receive(base64.b64decode(piece))
        if "reset" in report:
            self._crashed(self.console[-1] if self.console else "")
        elif broker.urgent:
            self._exchange({}, tick=False)
        return report

    def _listen(self) -> dict[str, Any]:
        sent: list[bytes] = []
        while line := self.target.read_line():
            if line.startswith(b"@"):
                return self.line.take(line) | {"sent": sent}
            if line.startswith(b"+"):
                sent.append(line[1:])
            elif text := line.decode(errors="replace").strip("\x04\r\n"):
                self.console.append(text)
        self._boot_ms = None
        self.target.stop()
        raise Failure(f"the firmware of {self.values['id']} ended:\n" + "\n".join(self.console))

"""The rollout's core: who is offered what and when, and when to stop. No I/O and no clock.

First every heater is asked what it runs. Those that need the firmware then get it in waves, and a
wave starts only when the one before has ended with few enough failures.
"""

import base64
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from hypocaust.install.firmware.bundle import Bundle
from hypocaust.wire.update import Send, Status
from hypocaust_firmware.wire import update as wire

RETRY_MS = 2000
_RETRY_SLOWLY_MS = 10_000  # while it drains or proves, a heater says by itself what changes
AT_ONCE_MAX = 32  # transfers in flight
_ASKED_AT_ONCE_MAX = 1024
_REBOOT_MS = 360_000  # its computers are shut down first

Outcome = Literal[
    "waiting", "current", "updated", "unreachable", "refused", "rolled-back", "lost", "not-tried"
]
FAILURES = ("refused", "rolled-back", "lost")


@dataclass(slots=True)
class Target:
    """One heater, and how its update stands."""

    name: str
    bundle: Bundle
    offer: dict[str, Any]
    outcome: Outcome = "waiting"
    reason: str = ""
    wave: int | None = None
    was: str | None = None  # the version that it ran at the start
    state: str = ""
    sent_bytes: int = 0
    served: tuple[str, int] = ("", 0)
    retry_ms: int = 0
    give_up_ms: int | None = None  # set while it is being asked or updated


@dataclass(slots=True)
class Rollout:
    """An update in waves of `sizes`, a float being a share of all; the last size repeats."""

    targets: dict[str, Target]
    sizes: Sequence[int | float]
    tolerance: float  # the share of the heaters in the waves so far that may fail
    patience_ms: int  # for a heater that says nothing
    dry_run: bool = False
    wave: int = 0  # 0 while asking
    halted: bool = False
    _open: dict[str, Target] = field(default_factory=dict)

    @property
    def finished(self) -> bool:
        return all(target.outcome != "waiting" for target in self.targets.values())

    def tick(self, now_ms: int) -> list[Send]:
        """Call this often: it starts heaters, repeats what went unanswered and gives up."""
        for target in list(self._open.values()):
            if target.give_up_ms is not None and now_ms >= target.give_up_ms:
                if target.state:
                    self._end(target, "lost", f"no progress since it was {target.state}")
                else:
                    self._end(target, "unreachable", "it did not answer")
        self._start_more(now_ms)
        due = [target for target in self._open.values() if now_ms >= target.retry_ms]
        asking = self.wave == 0
        return [
            self._send(now_ms, each, {"op": wire.ASK} if asking else each.offer) for each in due
        ]

    def hear(self, now_ms: int, heater: str, status: Status) -> list[Send]:
        target = self._open.get(heater)
        if target is None:
            return []
        if self.wave == 0:
            return self._surveyed(now_ms, target, status)
        if status.serial != target.offer["serial"]:
            return []  # it has restarted, or this is old: the offer will be repeated
        if status.state == wire.RECEIVING:
            return self._serve(now_ms, target, status)
        if status.state == wire.REFUSED:
            self._end(target, "refused", status.reason)
        elif status.state == wire.ROLLED_BACK:
            self._end(target, "rolled-back", status.reason)
        elif status.state == wire.RUNNING and status.bundle == target.bundle.digest:
            self._end(target, "updated")
        elif status.state != target.state and status.state in (wire.DRAINING, wire.PROVING):
            self._await_verdict(now_ms, target, status.state)
        return []

    def _await_verdict(self, now_ms: int, target: Target, state: str) -> None:
        target.state = state
        wait_ms = 2000 * wire.trial_limit_s(target.offer["prove_s"])
        wait_ms += target.offer["drain_s"] * 1000 if state == wire.DRAINING else 0
        target.give_up_ms = now_ms + wait_ms + _REBOOT_MS + self.patience_ms

    def _surveyed(self, now_ms: int, target: Target, status: Status) -> list[Send]:
        if status.state == wire.PROVING and not self.dry_run:  # an interrupted rollout's trial
            if not target.state:
                self._await_verdict(now_ms, target, status.state)
            return []
        target.state = ""
        target.was = status.version
        if status.safe_mode:
            target.reason = f"in safe mode after {status.reason or 'repeated bad boots'}"
        del self._open[target.name]
        settled = status.state in (wire.RUNNING, wire.ROLLED_BACK) and not status.safe_mode
        if settled and status.bundle == target.bundle.digest:
            target.outcome = "current"
            # It needs nothing, but the offer retires any older one that could be replayed.
            return [] if self.dry_run else [Send(target.name, target.offer)]
        if status.mpy not in (0, target.bundle.mpy):
            target.outcome = "refused"
            target.reason = f"its MicroPython runs bytecode {status.mpy}, not {target.bundle.mpy}"
        return []

    def _serve(self, now_ms: int, target: Target, status: Status) -> list[Send]:
        content = target.bundle.by_hash.get(status.file, b"")
        data = content[status.offset : status.offset + wire.CHUNK_BYTES]
        place = status.file, status.offset
        # Answering a repeated status at once would double the traffic for the rest of the transfer.
        if not data or place == target.served:
            return []
        target.sent_bytes += len(data)
        target.state, target.served = status.state, place
        target.give_up_ms = now_ms + _REBOOT_MS + self.patience_ms
        chunk = {"file": status.file, "offset": status.offset}
        chunk |= {"op": wire.CHUNK, "data": base64.b64encode(data).decode()}
        target.retry_ms = now_ms + RETRY_MS
        return [Send(target.name, chunk)]

    def _send(self, now_ms: int, target: Target, message: dict[str, Any]) -> Send:
        patient = target.state in (wire.DRAINING, wire.PROVING)
        target.retry_ms = now_ms + (_RETRY_SLOWLY_MS if patient else RETRY_MS)
        target.served = ("", 0)
        return Send(target.name, message)

    def _end(self, target: Target, outcome: Outcome, reason: str = "") -> None:
        target.outcome, target.reason = outcome, reason
        del self._open[target.name]

    def _start_more(self, now_ms: int) -> None:
        waiting = [each for each in self.targets.values() if each.outcome == "waiting"]
        if self.wave == 0:
            ready = [each for each in waiting if each.was is None]
            if not ready:
                self._plan(waiting)
        tried = [each for each in self.targets.values() if 0 < (each.wave or 0) <= self.wave]
        if self.wave:
            # A heater that fell silent proves nothing about the firmware, so it counts as failed.
            failed = sum(each.outcome in (*FAILURES, "unreachable") for each in tried)
            self.halted = self.halted or failed > self.tolerance * len(tried)
            if self.halted or self.dry_run:
                for target in waiting:
                    if target.name not in self._open:
                        target.outcome = "not-tried"
                return
            if waiting and all(each.outcome != "waiting" for each in tried):
                self.wave += 1
            ready = [each for each in waiting if each.wave == self.wave]
        busy = sum(each.state in ("", wire.RECEIVING) for each in self._open.values())
        fresh = [each for each in ready if each.name not in self._open]
        room = (AT_ONCE_MAX if self.wave else _ASKED_AT_ONCE_MAX) - busy
        for target in fresh[: max(0, room)]:
            target.retry_ms, target.give_up_ms = now_ms, now_ms + self.patience_ms
            self._open[target.name] = target

    def _plan(self, waiting: list[Target]) -> None:
        start = wave = 0
        while start < len(waiting):
            size = self.sizes[min(wave, len(self.sizes) - 1)]
            count = size if isinstance(size, int) else math.ceil(size * len(waiting))
            wave += 1
            for target in waiting[start : start + count]:
                target.wave = wave
            start += count
        self.wave = 1

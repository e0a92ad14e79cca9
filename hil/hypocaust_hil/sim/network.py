"""The brokers, as far as a role can tell: a message may be lost, repeated or late."""

from collections.abc import Callable
from random import Random
from typing import Any

from hypocaust_hil.sim.clock import Clock

LATENCY_MS = 5
_LATE_MAX_MS = 120_000


class Network:
    def __init__(self, clock: Clock, rng: Random) -> None:
        self._clock = clock
        self._rng = rng
        self._shares: dict[str, list[float]] = {}  # by kind, for each such fault under way

    def disturb(self, kind: str, share: float, begins: bool) -> None:
        if begins:
            self._shares.setdefault(kind, []).append(share)
        else:
            self._shares[kind].remove(share)
            if not self._shares[kind]:
                del self._shares[kind]

    def send(self, deliver: Callable[..., None], *arguments: Any) -> None:
        at_ms = self._clock.now_ms + LATENCY_MS
        if not self._shares:
            self._clock.batch(at_ms).append((deliver, arguments))
        elif not self._strikes("lost-messages"):
            for copy in range(1 + self._strikes("repeated-messages")):
                late = copy or self._strikes("late-messages")
                delay_ms = self._rng.randrange(_LATE_MAX_MS) if late else 0
                self._clock.at(at_ms + delay_ms, deliver, *arguments)

    def _strikes(self, kind: str) -> bool:
        return kind in self._shares and self._rng.random() < max(self._shares[kind])

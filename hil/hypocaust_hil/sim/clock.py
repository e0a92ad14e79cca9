"""Virtual time: one heap of calls, made in order of time and then of request."""

from collections import deque
from collections.abc import Callable
from heapq import heappop, heappush
from typing import Any

Call = tuple[Callable[..., None], tuple[Any, ...]]


class Clock:
    def __init__(self, start_ms: int) -> None:
        self.start_ms = self.now_ms = start_ms  # Unix time
        self._heap: list[int] = []  # many calls share an instant, so only instants are sorted
        self._batches: dict[int, deque[Call]] = {}

    @property
    def elapsed_s(self) -> float:
        return (self.now_ms - self.start_ms) / 1000

    def ms_at(self, elapsed_s: float) -> int:
        return self.start_ms + round(elapsed_s * 1000)

    def at(self, at_ms: int, call: Callable[..., None], *arguments: Any) -> None:
        self.batch(at_ms).append((call, arguments))

    def batch(self, at_ms: int) -> deque[Call]:
        """The calls that are to be made at that instant."""
        batch = self._batches.get(at_ms)
        if batch is None:
            batch = self._batches[at_ms] = deque()
            heappush(self._heap, at_ms)
        return batch

    def run_until(self, until_ms: int) -> None:
        heap = self._heap
        while heap and heap[0] <= until_ms:
            at_ms = heappop(heap)
            if at_ms > self.now_ms:
                self.now_ms = at_ms
            batch = self._batches.pop(at_ms)
            while batch:  # each message is freed as it is used, so the next takes its memory
                call, arguments = batch.popleft()
                call(*arguments)
        self.now_ms = until_ms


class Alarm:
    """A core's one timer. Setting it later leaves the heap alone until the earlier time comes."""

    __slots__ = ("_clock", "_due_ms", "_queued_ms", "_ring")

    def __init__(self, clock: Clock, ring: Callable[[], None]) -> None:
        self._clock = clock
        self._ring = ring
        self._due_ms = self._queued_ms = 0

    def set(self, at_ms: int) -> None:
        self._due_ms = at_ms
        if not self._queued_ms or at_ms < self._queued_ms:
            self._queued_ms = at_ms
            self._clock.at(at_ms, self._wake, at_ms)

    def cancel(self) -> None:
        self._due_ms = 0

    def _wake(self, at_ms: int) -> None:
        if at_ms == self._queued_ms:
            self._queued_ms = 0
            if self._due_ms > at_ms:
                self.set(self._due_ms)
            elif self._due_ms:
                self._due_ms = 0
                self._ring()

"""A bounded buffer of points, and the thread that empties it into InfluxDB.

A point that is sent twice replaces itself, so a write with no answer is simply sent again.
"""

import logging
import threading
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from hypocaust.base.backoff import Backoff
from hypocaust.core.telemetry import points
from hypocaust.services.influx.database import Answer, Database, write

BUFFER_POINTS = 200_000
BATCH_POINTS = 5000
BACKOFF_S = (0.25, 30.0)
WAIT_MAX_S = 600  # whatever Retry-After says

log = logging.getLogger(__name__)


class Counts(NamedTuple):
    """Every point that was ever put is in exactly one of these."""

    written: int
    buffered: int
    dropped: int  # pushed out of a full buffer, oldest first
    rejected: int  # refused for good by the server

    def line(self, at_ms: int, real: bool = False) -> str:
        return points.line("telemetry", self._asdict() | {"real": int(real)}, at_ms)


class Writer:
    def __init__(self, database: Database, capacity: int = BUFFER_POINTS) -> None:
        self.database = database
        self.problem = ""  # why the last write did not store all of its points
        self._capacity = capacity
        self._batch = min(BATCH_POINTS, capacity)
        self._waiting: deque[str] = deque()
        self._sending = self._written = self._dropped = self._rejected = 0
        self._changed = threading.Condition()
        self._closed = threading.Event()
        threading.Thread(target=self._run, name="influx", daemon=True).start()

    def put(self, lines: Sequence[str]) -> None:
        """Never waits for the database. Beyond the buffer, one batch may be on its way."""
        with self._changed:
            self._waiting.extend(lines)
            self._trim()
            self._changed.notify_all()

    def counts(self) -> Counts:
        with self._changed:
            return Counts(self._written, self._held(), self._dropped, self._rejected)

    def drain(self, patience_s: float, down_to: int = 0) -> bool:
        """Wait until few enough points are left. False once none has gone for `patience_s`."""
        with self._changed:
            while (held := self._held()) > down_to:
                if not self._changed.wait_for(lambda: self._held() < held, patience_s):
                    return False
        return True

    def close(self) -> None:
        """Abandon what is left. Drain first to keep it."""
        self._closed.set()
        with self._changed:
            self._changed.notify_all()

    def _held(self) -> int:
        return len(self._waiting) + self._sending

    def _trim(self) -> None:
        for _ in range(len(self._waiting) - self._capacity):
            self._waiting.popleft()
            self._dropped += 1

    def _run(self) -> None:
        http = self.database.client()
        backoff = Backoff(*BACKOFF_S)
        while batch := self._take():
            try:
                answer = write(http, self.database, batch)
            except Exception as error:  # this thread must outlive whatever a server sends
                answer = Answer("later", f"an answer that was not understood ({error!r})")
            self._settle(batch, answer)
            if answer.verdict == "later":
                pause_s = max(answer.wait_s, backoff.next_s())
                self._closed.wait(min(pause_s, WAIT_MAX_S))
            else:
                backoff.reset()
        http.close()

    def _take(self) -> list[str]:
        """The next batch, which is empty only once the writer is closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed.is_set())
            if self._closed.is_set():
                return []
            self._sending = min(self._batch, len(self._waiting))
            return [self._waiting.popleft() for _ in range(self._sending)]

    def _settle(self, batch: list[str], answer: Answer) -> None:
        if answer.verdict == "too large" and len(batch) == 1:
            answer = Answer("stored", answer.problem, rejected=1)
        if answer.problem and not self.problem:
            log.warning("InfluxDB at %s: %s", self.database, answer.problem)
        elif self.problem and not answer.problem:
            log.info("InfluxDB at %s takes points again", self.database)
        with self._changed:
            self.problem = answer.problem
            self._sending = 0
            if answer.verdict == "stored":
                self._written += len(batch) - answer.rejected
                self._rejected += answer.rejected
            else:
                self._waiting.extendleft(reversed(batch))
                self._trim()
                if answer.verdict == "too large":
                    self._batch = len(batch) // 2
            self._changed.notify_all()

"""What lets a request follow a job: wake-ups for long polls, and the output of running attempts."""

import asyncio
import time
from collections import OrderedDict, deque
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from hypocaust.wire.work import OUTPUT_MAX_CHARACTERS, Chunk, Ending

JOB_CHARACTERS_MAX = 1_000_000
ALL_CHARACTERS_MAX = 16_000_000
_CHUNK_OVERHEAD = 300


class Signals:
    """One event a job. Take it before looking, so that a change in between is not missed."""

    def __init__(self) -> None:
        self._events: WeakValueDictionary[int, asyncio.Event] = WeakValueDictionary()
        self.closed = False

    def next(self, job: int) -> asyncio.Event:
        return self._events.setdefault(job, asyncio.Event())

    def fire(self, job: int) -> None:
        if event := self._events.pop(job, None):
            event.set()

    def close(self) -> None:
        self.closed = True
        for job in list(self._events):
            self.fire(job)


@dataclass(slots=True)
class _Recent:
    chunks: deque[tuple[int, Chunk]] = field(default_factory=deque)
    size: int = 0


class LiveOutput:
    """The latest chunks of each job. Losing one only delays it: the result has all the output."""

    def __init__(self) -> None:
        self._jobs: OrderedDict[int, _Recent] = OrderedDict()
        self._size = 0
        self._serial = time.time_ns() // 1000  # A reader's place stays good across a restart.

    def add(self, chunk: Chunk) -> None:
        recent = self._jobs.setdefault(chunk.id.job, _Recent())
        self._jobs.move_to_end(chunk.id.job)
        self._serial += 1
        recent.chunks.append((self._serial, chunk))
        self._count(recent, chunk, +1)
        while recent.size > JOB_CHARACTERS_MAX:
            self._count(recent, recent.chunks.popleft()[1], -1)
        while self._size > ALL_CHARACTERS_MAX:
            self.forget(next(iter(self._jobs)))

    def since(self, job: int, place: int) -> tuple[list[Chunk], int]:
        """The chunks after a place, and the place after them."""
        chunks = self._jobs[job].chunks if job in self._jobs else ()
        return [chunk for serial, chunk in chunks if serial > place], self._serial

    def salvage(self, lost: Ending) -> None:
        """Give an attempt that was never heard of again the last that it was heard to print."""
        chunks = [chunk for chunk in self.since(lost.id.job, 0)[0] if chunk.id == lost.id]
        for stream in ("stdout", "stderr"):
            pieces = {chunk.offset: chunk.text for chunk in chunks if chunk.stream == stream}
            text = "".join(pieces[offset] for offset in sorted(pieces))
            setattr(lost, stream, text[-OUTPUT_MAX_CHARACTERS:])

    def forget(self, job: int) -> None:
        if recent := self._jobs.pop(job, None):
            self._size -= recent.size

    def _count(self, recent: _Recent, chunk: Chunk, sign: int) -> None:
        size = sign * (len(chunk.text) + _CHUNK_OVERHEAD)
        recent.size += size
        self._size += size

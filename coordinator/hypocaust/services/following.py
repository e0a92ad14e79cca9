"""What lets a request follow a job: wake-ups for long polls, and the output of running attempts."""

import asyncio
import logging
import time
from collections import Counter, OrderedDict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from hypocaust.wire.records import AttemptEnded, JobAdded, Progress, Record
from hypocaust.wire.work import OUTPUT_MAX_CHARACTERS, Chunk, Ending

JOB_CHARACTERS_MAX = 1_000_000
ALL_CHARACTERS_MAX = 16_000_000
_CHUNK_OVERHEAD = 300

log = logging.getLogger(__name__)


class Signals:
    """A wake-up for each job. Take it before looking, so that no change in between is missed."""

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


class JobFollower:
    """The unfinished jobs as requests see them, kept up from the fleet's records."""

    def __init__(self) -> None:
        self.owners: dict[int, str] = {}  # each job's account
        self.count_of: Counter[str] = Counter()  # by account
        self.live = LiveOutput()
        self.changes = Signals()  # a job has a new result or new output
        self.endings = Signals()

    def start_from(self, jobs: Iterable[JobAdded]) -> None:
        self.owners = {added.job: added.account for added in jobs}
        self.count_of = Counter(self.owners.values())

    def on_output(self, chunk: Chunk) -> None:
        if chunk.id.job in self.owners:
            self.live.add(chunk)
            self.changes.fire(chunk.id.job)

    def on_decided(self, records: list[Record]) -> None:
        """See records before they are stored, while a lost attempt can still be given output."""
        for record in records:
            if type(record) is JobAdded:
                self.owners[record.job] = record.account
                self.count_of[record.account] += 1
            elif type(record) is Progress and record.ended_ms and record.job in self.owners:
                self.count_of[self.owners.pop(record.job)] -= 1
            elif type(record) is AttemptEnded:
                if record.ending.outcome == "lost":
                    self.live.salvage(record.ending)
                if record.excess_j:
                    log.warning(
                        "%s claimed %d J more for job %d than its rating allows; "
                        "that was not booked",
                        *(record.ending.heater, record.excess_j, record.id.job),
                    )

    def on_stored(self, records: list[Record]) -> None:
        for record in {r.job: r for r in records if type(r) is Progress}.values():
            self.changes.fire(record.job)
            if record.ended_ms is not None:
                self.endings.fire(record.job)
                self.live.forget(record.job)

    def end_long_polls(self) -> None:
        """Answer whoever waits for news, so that the API can close without cutting them off."""
        self.changes.close()
        self.endings.close()

"""Counts what became of every instance, from a queue's durable records alone."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from hypocaust.wire.records import AttemptEnded, Instance, InstanceEnded, JobAdded, Progress, Record
from hypocaust.wire.work import Ending
from hypocaust_hil.sim.checks import Checks

_SLOWDOWN_BOUND_MS = 1000


@dataclass(frozen=True, slots=True)
class Finished:
    """An instance that ran to a result."""

    job: JobAdded
    index: int
    state: str
    started_ms: int
    ended_ms: int
    ending: Ending

    @property
    def wait_s(self) -> float:
        return (self.started_ms - self.job.at_ms) / 1000

    @property
    def bounded_slowdown(self) -> float:
        run_ms = max(_SLOWDOWN_BOUND_MS, self.ended_ms - self.started_ms)
        return max(1.0, (self.ended_ms - self.job.at_ms) / run_ms)


@dataclass(slots=True)
class _OpenJob:
    added: JobAdded
    ended: set[int] = field(default_factory=set)
    started_ms: dict[int, int] = field(default_factory=dict)
    never_granted: int = 0  # and cancelled


class Tally:
    def __init__(self, checks: Checks, on_finished: Callable[[Finished], None]) -> None:
        self.submitted = self.killed = 0
        self.ended: Counter[str] = Counter()
        self.completed_by_heater: Counter[str] = Counter()
        self.first_submitted_ms: int | None = None
        self.last_completed_ms: int | None = None
        self.last_ended_ms = 0
        self.wait_s = self.slowdown = 0.0  # summed over completed instances
        self._checks = checks
        self._on_finished = on_finished
        self._jobs: dict[tuple[str, int], _OpenJob] = {}
        self._ending: Ending | None = None

    @property
    def unfinished(self) -> int:
        return self.submitted - self.ended.total()

    def count(self, queue: str, records: Iterable[Record]) -> None:
        for record in records:
            match record:
                case Instance():
                    job = self._jobs.get((queue, record.job))
                    if job is None or record.index in job.ended:
                        self._twice(record.job, record.index, "was granted after it had ended")
                    elif record.started_ms is not None:
                        job.started_ms[record.index] = record.started_ms
                    elif record.site is None:  # back in the queue, after the last ending
                        self._count_kill(record, job.started_ms.pop(record.index, None))
                case AttemptEnded():
                    self._ending = record.ending
                case InstanceEnded():
                    self._end(self._jobs.get((queue, record.job)), record)
                case JobAdded():
                    self._jobs[queue, record.job] = _OpenJob(record)
                    self.submitted += len(record.spec.array.indices)
                    self.first_submitted_ms = self.first_submitted_ms or record.at_ms
                case Progress():
                    self._progress(queue, record)

    def _count_kill(self, record: Instance | InstanceEnded, started_ms: int | None) -> None:
        ending = self._ending
        if ending and ending.id[:2] == (record.job, record.index):
            started = started_ms is not None
            self.killed += ending.outcome == "killed" or (ending.outcome == "lost" and started)
            self._ending = None

    def _twice(self, job: int, index: int, what: str) -> None:
        self._checks.fail("accepted-twice", f"instance {index} of job {job} {what}")

    def _end(self, job: _OpenJob | None, record: InstanceEnded) -> None:
        if job is None or record.index in job.ended:
            self._twice(record.job, record.index, "ended twice")
            return
        job.ended.add(record.index)
        started_ms, result = job.started_ms.pop(record.index, None), self._ending
        stands = result is not None and result.id[:3] == (record.job, record.index, record.number)
        given_up = record.state == "failed" and started_ms is None and not stands
        self.ended["cancelled" if given_up else record.state] += 1  # like those never granted
        if given_up or record.state == "cancelled" or record.number is None:
            if started_ms is not None:  # its job was closed, so it does not go back to the queue
                self._count_kill(record, started_ms)
            return
        if result is None or not stands:
            detail = f"instance {record.index} of job {record.job} ended with no stored result"
            self._checks.fail("lost-instance", detail)
            return
        started_ms = started_ms or max(job.added.at_ms, record.at_ms - result.elapsed_ms)
        finished = Finished(job.added, record.index, record.state, started_ms, record.at_ms, result)
        if record.state == "completed":
            self.completed_by_heater[result.heater] += 1
            self.last_completed_ms = record.at_ms
            self.wait_s += finished.wait_s
            self.slowdown += finished.bounded_slowdown
        self._on_finished(finished)

    def _progress(self, queue: str, progress: Progress) -> None:
        job = self._jobs.get((queue, progress.job))
        if job is None:
            return
        size = len(job.added.spec.array.indices)
        if progress.closed:
            self.ended["cancelled"] += size - progress.cursor - job.never_granted
            job.never_granted = size - progress.cursor
        if progress.ended_ms is not None:
            del self._jobs[queue, progress.job]
            self.last_ended_ms = progress.ended_ms
            if (ended := len(job.ended) + job.never_granted) != size:
                detail = f"job {progress.job} ended with {ended} of its {size} instances"
                self._checks.fail("lost-instance", detail)

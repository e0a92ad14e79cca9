"""Counts what happens to jobs between two samples, from the records that the fleet stores.

An instance is recorded again at each checkpoint, and a brief attempt may end before its start is
told. So each attempt is followed from its grant, and counts as started at the first sign of it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from hypocaust.policies.views.job import Job
from hypocaust.wire.records import AttemptEnded, Instance, JobAdded, Progress, Record, Settled
from hypocaust.wire.work import AttemptId

COUNTS = ("started", "completed", "failed", "killed", "returned", "lost")
_ENDINGS_KEPT = 20_000


@dataclass(slots=True)
class _Granted:
    site: str
    submitted_ms: int
    started: bool = False


class Work:
    def __init__(self) -> None:
        self.submitted = 0
        self.sites: dict[str, Counter[str]] = defaultdict(Counter)
        self._submitted_ms: dict[int, int] = {}  # of each open job
        self._granted: dict[tuple[int, int, int], _Granted] = {}  # until its board's ending
        self._endings: set[tuple[AttemptId, bool]] = set()  # with whether it was a loss
        self._older_endings: set[tuple[AttemptId, bool]] = set()

    def shift(self, step_ms: int) -> None:
        self._submitted_ms = {job: at_ms + step_ms for job, at_ms in self._submitted_ms.items()}
        for granted in self._granted.values():
            granted.submitted_ms += step_ms

    def know(self, job: Job) -> None:
        self._submitted_ms[job.id] = job.submitted_ms
        for each in job.open.values():
            if each.site is not None:
                granted = _Granted(each.site, job.submitted_ms, each.started_ms is not None)
                self._granted[job.id, each.index, each.number] = granted

    def recorded(self, records: Iterable[Record]) -> None:
        for record in records:
            if type(record) is Instance:
                self._placed(record)
            elif type(record) is AttemptEnded:
                self._ended(record)
            elif type(record) is JobAdded:
                self._submitted_ms[record.job] = record.at_ms
                self.submitted += len(record.spec.array.indices)
            elif type(record) is Progress and record.ended_ms is not None:
                self._submitted_ms.pop(record.job, None)
            elif type(record) is Settled:
                self._granted.pop(record.key, None)

    def take(self) -> tuple[int, dict[str, Counter[str]]]:
        """The instances submitted, and each site's counts, since the last time."""
        taken = self.submitted, self.sites
        self.submitted, self.sites = 0, defaultdict(Counter)
        return taken

    def _placed(self, instance: Instance) -> None:
        submitted_ms = self._submitted_ms.get(instance.job)
        if instance.site is not None and submitted_ms is not None:
            key = instance.job, instance.index, instance.number
            granted = self._granted.setdefault(key, _Granted(instance.site, submitted_ms))
            if instance.started_ms is not None:
                self._count_start(granted, instance.started_ms)

    def _count_start(self, granted: _Granted, at_ms: int) -> None:
        if not granted.started:
            granted.started = True
            counts, wait_ms = self.sites[granted.site], max(0, at_ms - granted.submitted_ms)
            counts["started"] += 1
            counts["wait_ms"] += wait_ms
            counts["wait_max_ms"] = max(counts["wait_max_ms"], wait_ms)

    def _ended(self, record: AttemptEnded) -> None:
        """A site repeats an ending until it hears that it is stored. It counts once.

        A loss is only the site's word, so the board's own ending may follow it.
        """
        ending, key = record.ending, record.id[:3]
        outcome, granted = ending.outcome, self._granted.get(key)
        if granted and granted.site == record.site and outcome != "lost":
            del self._granted[key]
            if outcome != "returned" or ending.elapsed_ms:
                self._count_start(granted, record.at_ms - ending.elapsed_ms)
        if outcome in ("killed", "returned", "lost"):
            told = record.id, outcome == "lost"
            if told in self._endings or told in self._older_endings:
                return
            if len(self._endings) >= _ENDINGS_KEPT:
                self._older_endings, self._endings = self._endings, set()
            self._endings.add(told)
        elif not record.charged:
            return
        self.sites[record.site][outcome] += 1

"""Counts what happens to jobs between two samples, from the records that the fleet stores."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from hypocaust.policies.views.job import Job
from hypocaust.wire.records import AttemptEnded, Instance, JobAdded, Progress, Record
from hypocaust.wire.work import AttemptId

COUNTS = ("started", "completed", "failed", "killed", "returned", "lost")
_ENDINGS_KEPT = 20_000


class Work:
    def __init__(self) -> None:
        self.submitted = 0
        self.sites: dict[str, Counter[str]] = defaultdict(Counter)
        self._submitted_ms: dict[int, int] = {}  # of each open job
        self._endings: set[AttemptId] = set()
        self._older_endings: set[AttemptId] = set()

    def shift(self, step_ms: int) -> None:
        self._submitted_ms = {job: at_ms + step_ms for job, at_ms in self._submitted_ms.items()}

    def know(self, job: Job) -> None:
        self._submitted_ms[job.id] = job.submitted_ms

    def recorded(self, records: Iterable[Record]) -> None:
        for record in records:
            if type(record) is Instance:
                self._started(record)
            elif type(record) is AttemptEnded:
                self._ended(record)
            elif type(record) is JobAdded:
                self._submitted_ms[record.job] = record.at_ms
                self.submitted += len(record.spec.array.indices)
            elif type(record) is Progress and record.ended_ms is not None:
                self._submitted_ms.pop(record.job, None)

    def take(self) -> tuple[int, dict[str, Counter[str]]]:
        """The instances submitted, and each site's counts, since the last time."""
        taken = self.submitted, self.sites
        self.submitted, self.sites = 0, defaultdict(Counter)
        return taken

    def _started(self, instance: Instance) -> None:
        submitted_ms = self._submitted_ms.get(instance.job)
        if instance.started_ms is not None and instance.site and submitted_ms is not None:
            counts, wait_ms = self.sites[instance.site], instance.started_ms - submitted_ms
            counts["started"] += 1
            counts["wait_ms"] += wait_ms
            counts["wait_max_ms"] = max(counts["wait_max_ms"], wait_ms)

    def _ended(self, record: AttemptEnded) -> None:
        """A site repeats an ending until it hears that it is stored. It counts once."""
        outcome = record.ending.outcome
        if outcome in ("killed", "returned"):
            if record.id in self._endings or record.id in self._older_endings:
                return
            if len(self._endings) >= _ENDINGS_KEPT:
                self._older_endings, self._endings = self._endings, set()
            self._endings.add(record.id)
        elif outcome != "lost" and not record.charged:
            return
        self.sites[record.site][outcome] += 1

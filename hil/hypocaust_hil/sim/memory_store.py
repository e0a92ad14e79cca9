"""What a simulated coordinator finds on its disk after a crash."""

from collections.abc import Iterable
from dataclasses import replace

from hypocaust.wire.records import (
    DrainSet,
    InputsGathered,
    Instance,
    InstanceEnded,
    JobAdded,
    OrderState,
    Progress,
    Record,
    Settled,
    Snapshot,
    Unsettled,
)
from hypocaust.wire.site import Rating


class MemoryStore:
    def __init__(self) -> None:
        self._epoch = 0
        self._next_job = 1
        self._jobs: dict[int, tuple[JobAdded, Progress]] = {}
        self._instances: dict[tuple[int, int], Instance] = {}
        self._drains: dict[tuple[str, str | None], DrainSet] = {}
        self._order_states: dict[str, str] = {}
        self._ratings: dict[str, Rating] = {}
        self._unsettled: dict[tuple[int, int, int], Unsettled] = {}

    def apply(self, records: Iterable[Record]) -> None:
        for record in records:
            match record:
                case Instance():
                    self._instances[record.job, record.index] = record
                case InstanceEnded():
                    self._instances.pop((record.job, record.index), None)
                case Progress() if record.ended_ms is None:
                    self._jobs[record.job] = (self._jobs[record.job][0], record)
                case Progress():
                    del self._jobs[record.job]
                case JobAdded():
                    self._jobs[record.job] = (record, Progress(record.job))
                    self._next_job = record.job + 1
                case InputsGathered():
                    added, progress = self._jobs[record.job]
                    self._jobs[record.job] = (replace(added, spec=record.spec), progress)
                case DrainSet():
                    self._drains[record.site, record.heater] = record
                case OrderState():
                    self._order_states[record.order] = record.state
                case Rating():
                    self._ratings[record.heater] = record
                case Unsettled():
                    self._unsettled[record.key] = record
                case Settled():
                    self._unsettled.pop(record.key, None)

    @property
    def pending(self) -> int:
        """Instances that a restarted fleet would still have to see through."""
        return len(self._instances) + sum(
            len(added.spec.array.indices) - progress.cursor
            for added, progress in self._jobs.values()
            if not progress.closed
        )

    def load(self) -> Snapshot:
        self._epoch += 1
        return Snapshot(
            self._epoch,
            self._next_job,
            list(self._jobs.values()),
            list(self._instances.values()),
            [drain for drain in self._drains.values() if drain.deadline_ms is not None],
            dict(self._order_states),
            list(self._ratings.values()),
            list(self._unsettled.values()),
        )

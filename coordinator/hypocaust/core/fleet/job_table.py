"""The life of jobs and instances, and the records that make each step durable.

An instance is in the queue, at one site, or ended. It ends once: the first result wins.
"""

from collections import Counter, OrderedDict
from dataclasses import replace

from hypocaust.core.fleet.events import Gathered
from hypocaust.core.fleet.queue import Queue
from hypocaust.core.fleet.quotas import Quotas
from hypocaust.policies.views.job import Job
from hypocaust.wire.records import (
    InputsGathered,
    Instance,
    InstanceEnded,
    JobAdded,
    Progress,
    Record,
    Snapshot,
    State,
)

_ENDED_REMEMBERED = 10_000  # far more than can be waiting to be committed


class JobTable:
    def __init__(self, queue: Queue, quotas: Quotas, snapshot: Snapshot) -> None:
        self.jobs: dict[int, Job] = {}
        self.local: dict[int, Job] = {}  # ready local jobs, which bypass the queue
        self.ungathered: dict[int, Job] = {}  # those that wait only for others' results as inputs
        self.pending = 0  # instances that have not ended
        self.pending_of: Counter[str] = Counter()  # the same, by account
        self.next_job = snapshot.next_job
        self._queue, self._quotas = queue, quotas
        self._records: list[Record] = []
        self._touched: dict[int, Job] = {}
        self._dependents: dict[int, list[Job]] = {}
        self._ended: OrderedDict[int, bool] = OrderedDict()
        for added, progress in snapshot.jobs:
            job = self._open(added, progress.copy())
            self._depend(job, [other for other in added.spec.after if other in self.jobs])
        for stored in snapshot.instances:
            job, instance = self.jobs[stored.job], stored.copy()
            job.open[instance.index] = instance
            if instance.site is None:
                job.requeue(instance)
            else:
                self._count_out(job, 1)
        for job in self.jobs.values():
            self._refile(job)

    def outcome(self, job: int) -> bool | None:
        """Whether a job that lately ended completed; None if it is not remembered."""
        return self._ended.get(job)

    def add(self, added: JobAdded, failed_dependency: int | None) -> Job:
        self.next_job = added.job + 1
        self._records.append(added)
        job = self._open(added, Progress(added.job))
        if failed_dependency is None:
            self._depend(job, [other for other in added.spec.after if other in self.jobs])
        else:
            self.close(job, added.at_ms, f"job {failed_dependency} did not complete")
        self.touch(job, added.at_ms)
        return job

    def supply(self, job: Job, gathered: Gathered, now_ms: int) -> None:
        spec, files = job.added.spec, gathered.files
        if gathered.problem:
            self.close(job, now_ms, gathered.problem, "failed")
        else:
            program = replace(spec.program, inputs=spec.program.inputs + files)
            job.added = replace(job.added, spec=replace(spec, program=program, gathered=len(files)))
            job.read_spec()
            self._records.append(InputsGathered(job.id, job.added.spec))
        self.touch(job, now_ms)

    def record(self, record: Record) -> None:
        self._records.append(record)

    def grant(self, job: Job, instance: Instance, site: str, now_ms: int) -> None:
        self._count_out(job, 1)
        instance.site, instance.granted_ms = site, now_ms
        self._records.append(instance.copy())

    def requeue(self, job: Job, instance: Instance, now_ms: int) -> None:
        if job.progress.closed:
            number = instance.number if job.closed_as == "failed" else None
            self.end(job, instance, job.closed_as, number, now_ms)
            return
        self._count_out(job, -1)
        instance.site = instance.heater = instance.started_ms = None
        job.requeue(instance)
        self._records.append(instance.copy())

    def end(
        self, job: Job, instance: Instance, state: State, number: int | None, now_ms: int
    ) -> None:
        if state == "cancelled" and (instance.site is None or instance.started_ms is not None):
            number = instance.number  # what its last attempt printed is all that it has to show
        if instance.site is None:
            job.unqueue(instance)
        else:
            self._count_out(job, -1)
        del job.open[instance.index]
        if job.lost:
            job.lost.pop(instance.index, None)
        self._count(job, -1)
        setattr(job.progress, state, getattr(job.progress, state) + 1)
        self._records.append(InstanceEnded(job.id, instance.index, now_ms, state, number))

    def close(self, job: Job, now_ms: int, reason: str, state: State = "cancelled") -> None:
        """End every instance that is in the queue, and grant no more."""
        progress = job.progress
        if not progress.closed:
            progress.closed, progress.reason, job.closed_as = True, reason, state
            setattr(progress, state, getattr(progress, state) + job.size - progress.cursor)
            self._count(job, progress.cursor - job.size)
        for instance in list(job.requeued or ()):
            self.end(job, instance, state, instance.number, now_ms)

    def touch(self, job: Job, now_ms: int) -> None:
        """Call after changing a job: it is filed again, or ended along with what depended on it."""
        changed = [job]
        while changed:
            job = changed.pop()
            self._touched[job.id] = job
            self._refile(job)
            if job.open or job.waiting or job.progress.ended_ms is not None:
                continue
            job.progress.ended_ms = now_ms
            del self.jobs[job.id]
            self._ended[job.id] = completed = job.progress.completed == job.size
            if len(self._ended) > _ENDED_REMEMBERED:
                self._ended.popitem(last=False)
            for dependent in self._dependents.pop(job.id, ()):
                if dependent.needs and dependent.id in self.jobs:
                    dependent.needs.discard(job.id)
                    if not completed:
                        self.close(dependent, now_ms, f"job {job.id} did not complete")
                    changed.append(dependent)

    def flush(self) -> list[Record]:
        records, self._records = self._records, []
        if self._touched:
            records += [job.progress.copy() for job in self._touched.values()]
            self._touched = {}
        return records

    def invariants(self) -> dict[str, bool]:
        jobs = self.jobs.values()
        pending, out = Counter[str](), Counter[str]()
        for job in jobs:
            pending[job.account] += job.out + job.waiting
            out[job.account] += job.out * job.resources.cores
        return {
            "every instance is waiting, at a site or ended": all(
                job.size == job.waiting + job.out + job.progress.ended for job in jobs
            ),
            "an open instance without a site is queued again": all(
                {each.index for each in job.requeued or ()}
                == {index for index, each in job.open.items() if each.site is None}
                for job in jobs
            ),
            "a job is filed exactly when it is ready": all(
                job.ready == bool(job.ticket or job.id in self.local) for job in jobs
            ),
            "the pending instances add up": (
                pending == self.pending_of and pending.total() == self.pending
            ),
            "quotas count the cores at sites": out == self._quotas.own_out,
        }

    def _open(self, added: JobAdded, progress: Progress) -> Job:
        job = self.jobs[added.job] = Job(added, progress)
        self._count(job, job.size - progress.ended)
        return job

    def _count(self, job: Job, instances: int) -> None:
        self.pending += instances
        self.pending_of[job.account] += instances

    def _count_out(self, job: Job, instances: int) -> None:
        job.out += instances
        self._quotas.count_out(job.account, instances * job.resources.cores)

    def _depend(self, job: Job, others: list[int]) -> None:
        job.needs = set(others) if others else None
        for other in job.needs or ():
            self._dependents.setdefault(other, []).append(job)

    def _refile(self, job: Job) -> None:
        self._queue.remove(job)
        job.estimate()
        if job.lacks_inputs and job.waiting and not job.needs:
            self.ungathered[job.id] = job
        elif self.ungathered:
            self.ungathered.pop(job.id, None)
        if not job.added.spec.local:
            if job.ready:
                self._queue.add(job)
        elif job.ready:
            self.local[job.id] = job
        else:
            self.local.pop(job.id, None)

"""The customers: streams of generated jobs, or a workload log, submitted as time passes."""

import hashlib
import math
from collections import deque
from collections.abc import Iterator
from random import Random
from statistics import fmean

from hypocaust.core.fleet.events import Cancel
from hypocaust.wire.work import ARRAY_MAX, Array, File, JobSpec, Program
from hypocaust_hil.plant.draws import DAY_S
from hypocaust_hil.scenario.model import Datasets, Log, Work
from hypocaust_hil.scenario.workload import Workload
from hypocaust_hil.sim.clock import Clock
from hypocaust_hil.sim.program import Behaviour
from hypocaust_hil.sim.services import SimFleet

_GRACE_MS = 10_000
_RETRY_MS = 30_000
_OFFICE_HOURS = (9, 18)
_LONGEST_ESTIMATE_MS = 366 * 86_400_000

Arrival = tuple[float, str, JobSpec]  # seconds into the run, the account, the job


def _estimate_ms(work_ms: float) -> int:
    return min(_LONGEST_ESTIMATE_MS, max(1, round(work_ms)))


class JobMaker:
    def __init__(self, work: Work, rng: Random) -> None:
        self._work = work
        self._rng = rng
        self._files = _catalogue(work.datasets, rng) if work.datasets else []

    def make(self, instances: int) -> JobSpec:
        work, rng = self._work, self._rng
        work_ms = work.run_s * 1000 * rng.lognormvariate(0, work.job_spread)
        behaviour = Behaviour(
            work_ms,
            work.instance_spread,
            work.longest_s * 1000,
            work.draw,
            work.failures,
            (work.checkpoint_mb or 0) * 1e6,
            rng.getrandbits(48),
        )
        program = Program(
            behaviour.command(),
            self._inputs(),
            memory_mb=rng.choice(work.memory_mb) if work.memory_mb else None,
            checkpoint_grace_ms=None if work.checkpoint_mb is None else _GRACE_MS,
            cores=rng.choice(work.cores) if len(work.cores) > 1 else work.cores[0],
            gpus=work.gpus,
        )
        priorities, weights = zip(*work.priorities, strict=True)
        return JobSpec(
            program,
            array=Array(1, instances),
            priority=rng.choices(priorities, weights)[0],
            work_ms=_estimate_ms(min(work_ms, behaviour.longest_ms)) if work.estimates else None,
            retries=work.retries,
            local=work.local is not None,
        )

    def _inputs(self) -> tuple[File, ...]:
        if self._work.datasets is None:
            return ()
        popular, *others = self._files
        needs = [popular] if not others or self._rng.random() < self._work.datasets.popular else []
        if others:
            needs += self._rng.choices(others, [1 / rank for rank in range(1, len(others) + 1)])
        return tuple(needs)


def _catalogue(datasets: Datasets, rng: Random) -> list[File]:
    sizes = [rng.lognormvariate(0, 1) for _ in range(datasets.count)]
    scale = datasets.mean_gb * 1e9 * len(sizes) / sum(sizes)
    return [
        File(f"data-{k}", hashlib.sha256(rng.randbytes(16)).hexdigest(), round(size * scale))
        for k, size in enumerate(sizes)
    ]


def generated(work: Work, rng: Random, cores: int) -> Iterator[Arrival]:
    """A batch, or Poisson arrivals of arrays whose sizes are geometric."""
    maker, at_s = JobMaker(work, rng), work.from_h * 3600
    if work.kind == "batch":
        yield at_s, work.account, maker.make(work.instances)
        return
    mean_s = work.run_s * math.exp((work.job_spread**2 + work.instance_spread**2) / 2)
    mean_s *= fmean(work.cores)
    per_s = work.per_day / DAY_S if work.per_day else (work.load or 0) * cores / mean_s
    until_s = math.inf if work.until_h is None else work.until_h * 3600
    while (at_s := at_s + rng.expovariate(per_s / work.instances)) < until_s:
        size = 1
        if work.instances > 1:
            size += int(math.log(1 - rng.random()) / math.log(1 - 1 / work.instances))
        yield at_s, work.account, maker.make(min(size, ARRAY_MAX))


def logged(workload: Workload, log: Log, days: float) -> Iterator[Arrival]:
    """A job that arrives just as the run ends belongs to the next day."""
    for job in workload.jobs:
        if 0 <= job.submit_s - log.from_day * DAY_S < days * DAY_S:
            run_s = job.run_s or 0.5  # a log counts whole seconds
            estimate_s = {"exact": run_s, "logged": job.estimate_s}.get(log.estimates)
            for first in range(1, job.instances + 1, ARRAY_MAX):  # a huge job takes several arrays
                spec = JobSpec(
                    Program(Behaviour(run_s * 1000).command()),
                    name=job.id,
                    array=Array(1, min(ARRAY_MAX, job.instances + 1 - first)),
                    work_ms=_estimate_ms(estimate_s * 1000) if estimate_s else None,
                )
                yield job.submit_s - log.from_day * DAY_S, job.user, spec


class Arrivals:
    """Submits each job at its time. While the queue is down or full, customers wait in line."""

    def __init__(self, clock: Clock, queue: SimFleet, arrivals: Iterator[Arrival]) -> None:
        self.exhausted = False
        self.turned_away = 0  # the instances of the job at the head of the line
        self._clock, self._queue, self._arrivals = clock, queue, arrivals
        self._await_next()

    def _await_next(self) -> None:
        if arrival := next(self._arrivals, None):
            self._clock.at(self._clock.ms_at(arrival[0]), self._submit, *arrival[1:])
        else:
            self.exhausted = True

    def _submit(self, account: str, spec: JobSpec) -> None:
        if self._queue.submit(account, spec) is None:
            self.turned_away = len(spec.array.indices)
            self._clock.at(self._clock.now_ms + _RETRY_MS, self._submit, account, spec)
        else:
            self.turned_away = 0
            self._await_next()


def spells(work: Work, rng: Random, weekday: int) -> Iterator[tuple[float, float]]:
    """When there is ample work, in seconds from the start."""
    at_s = work.from_h * 3600
    if work.kind == "ample":
        yield at_s, math.inf
    elif work.kind == "office":
        for day in range(int(at_s // DAY_S), 2**31):
            if (weekday + day) % 7 < 5:
                opens_s, closes_s = (day * DAY_S + hour * 3600 for hour in _OFFICE_HOURS)
                yield max(at_s, opens_s), closes_s
    else:
        if rng.random() >= work.on_h / (work.on_h + work.off_h):
            at_s += rng.expovariate(1 / work.off_h) * 3600
        while True:
            until_s = at_s + rng.expovariate(1 / work.on_h) * 3600
            yield at_s, until_s
            at_s = until_s + rng.expovariate(1 / work.off_h) * 3600


class Ample:
    """Keeps the queue full during each spell, and then cancels what has not started."""

    def __init__(
        self,
        queue: SimFleet,
        work: Work,
        maker: JobMaker,
        spells: Iterator[tuple[float, float]],
        cores: int,
    ) -> None:
        self._queue, self._account, self._maker, self._spells = queue, work.account, maker, spells
        self._until_s = math.inf if work.until_h is None else work.until_h * 3600
        self.exhausted = False
        self._cores = cores
        self._spell = next(spells)
        self._jobs: deque[int] = deque()

    def step(self, now_s: float) -> None:
        fleet = self._queue.core
        if fleet is None:
            return
        if now_s >= min(self._spell[1], self._until_s):
            self.exhausted = now_s >= self._until_s
            while self._jobs:
                self._queue.hear(Cancel(self._jobs.pop(), spare_running=True))
            while now_s >= self._spell[1]:
                self._spell = next(self._spells)
        if self._spell[0] <= now_s < self._until_s:
            while self._jobs and self._jobs[0] not in fleet.jobs:
                self._jobs.popleft()
            if sum(fleet.jobs[id].waiting for id in self._jobs if id in fleet.jobs) < self._cores:
                spec = self._maker.make(min(2 * self._cores, ARRAY_MAX))
                if id := self._queue.submit(self._account, spec):
                    self._jobs.append(id)

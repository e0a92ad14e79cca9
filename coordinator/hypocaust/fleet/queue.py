"""The jobs that are ready, arranged so that finding the next does not depend on how many wait.

Jobs that an order and a pull cannot tell apart, except by age, share a lane. Only the head of
each lane is ranked. Lanes are shelved by class and size, so work that fits no pull is never
looked at, and blocks nobody.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from hypocaust.fleet.job import Job
from hypocaust.policies.order import Order, Rank

# Ranks age, so all are taken again now and then: often with few lanes, rarely with many.
_RERANK_MS_PER_LANE = 50
_RERANK_MAX_MS = 300_000

_LaneKey = tuple[str, int, int, int, frozenset[str], bool]


@dataclass(slots=True, eq=False)
class _Lane:
    key: _LaneKey
    jobs: list[tuple[float, int, int, Job]] = field(default_factory=list)
    live: int = 0
    stamp: int = 0  # names its one valid entry on the shelf


class Queue:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._lanes: dict[_LaneKey, _Lane] = {}
        self._lane_of: dict[int, _Lane] = {}
        self._shelves: dict[tuple[int, int], list[tuple[Rank, int, int, _Lane]]] = {}
        self._aside: list[_Lane] = []
        self._tickets = count(1)
        self._ranked_ms = self._posts = 0

    def __len__(self) -> int:
        return len(self._lane_of)

    def add(self, job: Job) -> None:
        # Whatever can make a heater refuse one job and take another must be in the key.
        network = job.added.spec.program.network
        key = (job.account, job.priority, job.fit_ms, job.memory_mb, job.datasets, network)
        lane = self._lanes.get(key) or self._lanes.setdefault(key, _Lane(key))
        job.ticket = next(self._tickets)
        self._lane_of[job.id] = lane
        lane.live += 1
        heapq.heappush(lane.jobs, (self._order.within(job), job.id, job.ticket, job))
        if lane.jobs[0][3] is job:
            self._post(lane)

    def remove(self, job: Job) -> None:
        lane = self._lane_of.pop(job.id, None)
        if lane is None:
            return
        job.ticket = 0
        lane.live -= 1
        if not lane.live:
            lane.stamp = 0
            del self._lanes[lane.key]
        elif lane.jobs[0][3] is job:
            while lane.jobs[0][2] != lane.jobs[0][3].ticket:
                heapq.heappop(lane.jobs)
            self._post(lane)
        elif len(lane.jobs) > 2 * lane.live + 16:
            lane.jobs = [entry for entry in lane.jobs if entry[2] == entry[3].ticket]
            heapq.heapify(lane.jobs)

    def begin(self, now_ms: int) -> None:
        """Start a pass: bring back what was set aside, and rank afresh if it is time."""
        aside, self._aside = self._aside, []
        period_ms = min(_RERANK_MAX_MS, _RERANK_MS_PER_LANE * len(self._lanes))
        if now_ms - self._ranked_ms >= period_ms or self._posts > 4 * len(self._lanes) + 1000:
            self._ranked_ms = now_ms
            self._rerank()
        else:
            for lane in aside:
                if lane.live:
                    self._post(lane)

    def best(self, largest_ms: Sequence[float]) -> Job | None:
        """The first job whose size is within the limit for its class."""
        best = None
        emptied = []
        for key, shelf in self._shelves.items():
            if key[1] <= largest_ms[key[0]]:
                while shelf and shelf[0][2] != shelf[0][3].stamp:
                    heapq.heappop(shelf)
                if not shelf:
                    emptied.append(key)
                elif best is None or shelf[0] < best:
                    best = shelf[0]
        for key in emptied:
            del self._shelves[key]
        return best[3].jobs[0][3] if best else None

    def set_aside(self, job: Job) -> None:
        """Pass over this job, and those like it, until the next pass."""
        lane = self._lane_of[job.id]
        lane.stamp = 0
        self._aside.append(lane)

    def _rerank(self) -> None:
        self._shelves = {}
        for lane in self._lanes.values():
            self._post(lane)
        self._posts = 0

    def _post(self, lane: _Lane) -> None:
        head = lane.jobs[0][3]
        lane.stamp = next(self._tickets)
        self._posts += 1
        shelf = self._shelves.setdefault((head.priority_class, head.fit_ms), [])
        heapq.heappush(shelf, (self._order.rank(head, self._ranked_ms), head.id, lane.stamp, lane))

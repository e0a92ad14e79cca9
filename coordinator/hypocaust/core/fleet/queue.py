"""The jobs that are ready, arranged so that finding the next does not depend on how many wait.

Jobs that a heater cannot tell apart share a lane, and lanes that an order cannot tell apart,
except by age, share a group. Only the head of each group is ranked, and ranked once more before it
goes, so no account gains by the age of its ranks. Groups are shelved by class and size, and lanes
that need more memory than is offered are parked. Work that fits no pull thus blocks nobody.
"""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count

from hypocaust.policies.order import Order, Rank
from hypocaust.policies.views.job import Job
from hypocaust.wire.resources import Resources

# Ranks age, so all are taken again now and then: often with few groups, rarely with many.
_RERANK_MS_PER_GROUP = 50
_RERANK_MAX_MS = 300_000
ASIDE_PER_ACCOUNT = 256  # in one pass; after that many lanes found no place, it is others' turn

_GroupKey = tuple[str, int, int]
_LaneKey = tuple[int, frozenset[str], Resources]


@dataclass(slots=True, eq=False)
class _Group:
    key: _GroupKey
    lanes: dict[_LaneKey, "_Lane"] = field(default_factory=dict)
    heads: list[tuple[float, int, int, "_Lane"]] = field(default_factory=list)
    stamp: int = 0  # names its one valid entry on the shelf


@dataclass(slots=True, eq=False)
class _Lane:
    group: _Group
    key: _LaneKey
    jobs: list[tuple[float, int, int, Job]] = field(default_factory=list)
    live: int = 0
    stamp: int = 0  # names its one valid entry among its group's heads, or among the parked


_Entry = tuple[Rank, int, int, _Group]


class Queue:
    """`held` says that an account may start nothing for now."""

    def __init__(self, order: Order, held: Callable[[str], object] = lambda account: False) -> None:
        self.needing_memory = 0  # jobs that need a known amount
        self._order, self._is_held = order, held
        self._groups: dict[_GroupKey, _Group] = {}
        self._lane_of: dict[int, _Lane] = {}
        self._shelves: dict[tuple[int, int], list[_Entry]] = {}
        self._parked: list[tuple[int, int, _Lane]] = []  # by memory
        self._held: dict[str, dict[_Group, None]] = {}
        self._aside: list[_Lane] = []
        self._aside_of: Counter[str] = Counter()
        self._tickets = count(1)
        self._memory_mb = math.inf
        self._ranked_ms = self._posts = 0

    def __len__(self) -> int:
        return len(self._lane_of)

    def add(self, job: Job) -> None:
        key = (job.account, job.priority, job.fit_ms)
        group = self._groups.get(key) or self._groups.setdefault(key, _Group(key))
        # Whatever else can make a heater refuse one job and take another must be in this key.
        needs = (job.resources.memory_mb, job.datasets, job.resources)
        lane = group.lanes.get(needs) or group.lanes.setdefault(needs, _Lane(group, needs))
        job.ticket = next(self._tickets)
        self._lane_of[job.id] = lane
        self.needing_memory += lane.key[0] > 0
        lane.live += 1
        heapq.heappush(lane.jobs, (self._order.within(job), job.id, job.ticket, job))
        if lane.jobs[0][3] is job:
            self._enter(lane)
            self._post(group)

    def remove(self, job: Job) -> None:
        lane = self._lane_of.pop(job.id, None)
        if lane is None:
            return
        job.ticket = 0
        self.needing_memory -= lane.key[0] > 0
        lane.live -= 1
        if not lane.live:
            lane.stamp = 0
            del lane.group.lanes[lane.key]
            if not lane.group.lanes:
                del self._groups[lane.group.key]
            self._post(lane.group)
        elif lane.jobs[0][3] is job:
            while lane.jobs[0][2] != lane.jobs[0][3].ticket:
                heapq.heappop(lane.jobs)
            self._enter(lane)
            self._post(lane.group)
        elif len(lane.jobs) > 2 * lane.live + 16:
            lane.jobs = [entry for entry in lane.jobs if entry[2] == entry[3].ticket]
            heapq.heapify(lane.jobs)

    def begin(self, now_ms: int, memory_mb: float = math.inf) -> None:
        """Start a pass in which no offer has more memory than this.

        It brings back what was passed over and may go now, and ranks afresh if it is time.
        """
        self._memory_mb = memory_mb
        lanes, self._aside = self._aside, []
        self._aside_of.clear()
        while self._parked and self._parked[0][0] <= memory_mb:
            _, stamp, lane = heapq.heappop(self._parked)
            if stamp == lane.stamp:
                lanes.append(lane)
        groups: dict[_Group, None] = {}
        for lane in lanes:
            if lane.live:
                self._enter(lane)
                groups[lane.group] = None
        for account in [account for account in self._held if not self._is_held(account)]:
            groups |= self._held.pop(account)
        period_ms = min(_RERANK_MAX_MS, _RERANK_MS_PER_GROUP * len(self._groups))
        if now_ms - self._ranked_ms >= period_ms or self._posts > 4 * len(self._groups) + 1000:
            self._ranked_ms, self._shelves, self._held = now_ms, {}, {}
            groups, self._posts = dict.fromkeys(self._groups.values()), -len(self._groups)
        for group in groups:
            self._post(group)

    def best(self, largest_ms: Sequence[float]) -> Job | None:
        """The first job whose size is within the limit for its class."""
        tops = [
            (shelf[0], key) for key, shelf in self._shelves.items() if key[1] <= largest_ms[key[0]]
        ]
        heapq.heapify(tops)
        ranked: set[_Group] = set()
        while tops:
            entry, key = heapq.heappop(tops)
            if job := self._confirm(entry, ranked):
                return job
            shelf = self._shelves[key]
            while shelf and shelf[0][2] != shelf[0][3].stamp:
                heapq.heappop(shelf)
            if shelf:
                heapq.heappush(tops, (shelf[0], key))
            else:
                del self._shelves[key]
        return None

    def set_aside(self, job: Job) -> None:
        """Pass over this job, and those like it, until the next pass."""
        lane = self._lane_of[job.id]
        lane.stamp = 0
        self._aside.append(lane)
        self._aside_of[job.account] += 1
        self._post(lane.group)

    def _confirm(self, entry: _Entry, ranked: set[_Group]) -> Job | None:
        """The job behind an entry, unless the entry has been overtaken by events."""
        rank, id, stamp, group = entry
        if stamp != group.stamp:
            return None
        account = group.key[0]
        if self._is_held(account) or self._aside_of[account] >= ASIDE_PER_ACCOUNT:
            group.stamp = 0
            self._held.setdefault(account, {})[group] = None
            return None
        head = self._head(group)
        same = head is not None and head.id == id
        if head and same and (group in ranked or self._order.rank(head, self._ranked_ms) <= rank):
            return head
        ranked.add(group)
        self._post(group)
        return None

    def _enter(self, lane: _Lane) -> None:
        lane.stamp = next(self._tickets)
        group = lane.group
        heapq.heappush(group.heads, (*lane.jobs[0][:2], lane.stamp, lane))
        if len(group.heads) > 2 * len(group.lanes) + 16:
            group.heads = [entry for entry in group.heads if entry[2] == entry[3].stamp]
            heapq.heapify(group.heads)

    def _head(self, group: _Group) -> Job | None:
        while group.heads:
            *_, stamp, lane = group.heads[0]
            if stamp == lane.stamp:
                if lane.key[0] <= self._memory_mb:
                    return lane.jobs[0][3]
                self._park(lane)
            heapq.heappop(group.heads)
        return None

    def _park(self, lane: _Lane) -> None:
        heapq.heappush(self._parked, (lane.key[0], lane.stamp, lane))
        if len(self._parked) > 2 * len(self._lane_of) + 16:
            self._parked = [entry for entry in self._parked if entry[1] == entry[2].stamp]
            heapq.heapify(self._parked)

    def _post(self, group: _Group) -> None:
        group.stamp = 0
        if head := self._head(group):
            group.stamp = next(self._tickets)
            self._posts += 1
            shelf = self._shelves.setdefault((head.priority_class, head.fit_ms), [])
            rank = self._order.rank(head, self._ranked_ms)
            heapq.heappush(shelf, (rank, head.id, group.stamp, group))

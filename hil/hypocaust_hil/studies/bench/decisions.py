"""What one dispatch decision costs the fleet's core, for a queue of a given length."""

import gc
import statistics
import time

from hypocaust.core.fleet.config import FleetConfig
from hypocaust.core.fleet.core import Fleet
from hypocaust.core.fleet.events import Heard, Send, Submit
from hypocaust.policies import DEFAULT_ORDER, DEFAULT_POLICY, load_order, load_policy
from hypocaust.wire.records import Snapshot
from hypocaust.wire.site import Grant, Offer, SiteReport
from hypocaust.wire.work import Array, Ending, JobSpec, Program
from hypocaust_hil.studies.bench.services import NO_OP

JOB_SIZE = 10
_ACCOUNTS = 50
_DECISIONS = 2000


class _Queue:
    """A core with a queue of mixed jobs, and a site that frees one core at a time."""

    def __init__(self, queued: int) -> None:
        policy, order = load_policy(DEFAULT_POLICY).fleet, load_order(DEFAULT_ORDER)
        self._core = Fleet(FleetConfig(), policy, order, Snapshot())
        self._grant, self._now_ms, self._jobs = Grant(1, 0), 0, 0
        for _ in range(queued // JOB_SIZE):
            self._submit()

    def _submit(self) -> None:
        number = self._jobs = self._jobs + 1
        spec = JobSpec(
            Program(NO_OP),
            array=Array(1, JOB_SIZE),
            priority=-1 - number % 10,
            work_ms=1000 * (1 + number * 7919 % 3600),
        )
        self._core.handle(self._now_ms, Submit(f"account-{number % _ACCOUNTS}", spec))

    def decide_ns(self) -> int:
        self._now_ms += 10
        if self._now_ms % (10 * JOB_SIZE) == 0:
            self._submit()  # so that the queue keeps its length
        slots = (1, 1, 1, 1)
        offer = Offer("h", 0, slots, 1, 10**8, False, 40_000, 60_000, 400, 100, 0)
        report = SiteReport(1, self._now_ms, self._grant.epoch, self._grant.seq, slots, [offer])
        report.endings = [
            Ending(each.id, "completed", work_ms=each.work_ms) for each in self._grant.attempts
        ]
        began_ns = time.thread_time_ns()
        instructions = self._core.handle(self._now_ms, Heard("site", report))
        took_ns = time.thread_time_ns() - began_ns
        (self._grant,) = (each.grant for each in instructions if isinstance(each, Send))
        assert len(self._grant.attempts) == 1
        return took_ns


def run(short: int, long: int) -> dict[str, object]:
    """The two queues take turns, so that both meet the same machine."""
    queues = [_Queue(short), _Queue(long)]
    gc.collect()
    turns = [[queue.decide_ns() / 1000 for queue in queues] for _ in range(_DECISIONS)]
    cost_us = [statistics.fmean(each) for each in zip(*turns, strict=True)]
    return {
        "queued": [short, long],
        "cpu_us": [round(each, 1) for each in cost_us],
        "ratio": round(cost_us[1] / cost_us[0], 2),
    }

"""Judges endings for the ledger: how much of each is believed, and who pays.

The fleet sometimes lets go of an attempt before it has heard how it ended: it was cancelled, lost
or beaten by another. Such an attempt is kept as unsettled until its ending comes, across restarts.
So every ending is either expected, with a time that the fleet itself has measured, or counts for
nothing.
"""

from collections.abc import Iterable
from dataclasses import replace

from hypocaust.core.fleet.job_table import JobTable
from hypocaust.core.fleet.quotas import Quotas
from hypocaust.core.fleet.ratings import Ratings
from hypocaust.policies.order import Order
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import Placed
from hypocaust.wire import reasons
from hypocaust.wire.records import (
    REFUND_DUE,
    AttemptEnded,
    CheckpointLost,
    Discarded,
    JobAdded,
    OrderState,
    Progress,
    Refunded,
    Settled,
    Unsettled,
)
from hypocaust.wire.work import (
    AttemptId,
    AttemptStatus,
    Ending,
    JobSpec,
    Program,
    Saved,
)

UNSETTLED_MAX = 200_000  # past it the oldest is forgotten, and its energy is never booked
_GONE = JobSpec(Program(("unknown",)))


class Billing:
    def __init__(
        self,
        table: JobTable,
        order: Order,
        quotas: Quotas,
        ratings: Ratings,
        unsettled: Iterable[Unsettled],
    ) -> None:
        self._table, self._order, self._quotas, self._ratings = table, order, quotas, ratings
        self._unsettled = {each.key: each for each in unsettled}

    def let_go(self, placed: Placed, payable: bool = False) -> None:
        """Call before an attempt leaves its site's table without its board's ending."""
        job, instance = placed.job, placed.instance
        assert instance.site is not None
        key = job.id, instance.index, instance.number
        since_ms = self._granted_ms(key, placed)
        record = self._unsettled[key] = Unsettled(
            *key, instance.site, job.account, since_ms, payable
        )
        self._table.record(record)
        if len(self._unsettled) > UNSETTLED_MAX:
            self._settle(next(iter(self._unsettled)))

    def with_room(self, job: Job, ending: Ending) -> Ending:
        """With nothing in it, so free and to be run again, if its account is overdrawn."""
        if ending.uploads and self._quotas.overdrawn(job.account):
            self._table.record(Discarded(ending.uploads))
            return replace(
                ending.without_uploads("killed", reasons.OVER_STORAGE), stdout="", stderr=""
            )
        return ending

    def settle(
        self, now_ms: int, site: str, claimed: Ending, placed: Placed | None, kept: bool
    ) -> Ending:
        """Record an ending, and return as much of it as is believed.

        `placed` is the attempt if it is still in the site's table, and `kept` says that the
        customer has a result or a checkpoint of it.
        """
        key = claimed.id[:3]
        owed = self._unsettled.get(key)
        owed = owed if owed and owed.site == site else None
        if placed is None and owed is None:  # a repeat, or an invention
            ending = replace(claimed, energy_j=0, work_ms=0, cpu_ms=0)
            self._table.record(AttemptEnded(now_ms, site, ending, charged=False))
            return ending
        ending = self._ratings.bound(claimed, now_ms - self._granted_ms(key, placed))
        own_doing = (
            owed.payable if placed is None and owed else ending.code == reasons.OVER_BUDGET.code
        )
        charged = kept or (own_doing and ending.outcome not in ("lost", "returned"))
        excess_j = claimed.energy_j - ending.energy_j
        self._table.record(AttemptEnded(now_ms, site, ending, charged, excess_j))
        job = placed.job if placed else self._job(ending.id, self._unsettled[key])
        self._quotas.keep(job.account, sum(ending.kept_bytes))
        if charged:
            self._order.charge(job, ending, now_ms)
            seen_j = placed.energy_j if placed else 0
            self._quotas.charge(job.account, ending.energy_j, seen_j, now_ms)
        if placed and placed.instance.checkpoint and ending.code == reasons.CHECKPOINT_LOST.code:
            self._table.record(CheckpointLost(now_ms, job.id, placed.instance.index))
        if ending.outcome == "lost":  # the site's word; the board may yet give its own
            if placed:
                self.let_go(placed)
        elif owed:
            self._settle(key)
        return ending

    def refund(self, now_ms: int, refunded: Refunded) -> None:
        """Take out of fair-share and the budget what the store has taken off the bill."""
        self._table.record(refunded)
        for record in refunded.attempts:
            if job := self._table.jobs.get(record.id.job):
                self._quotas.charge(job.account, -record.ending.energy_j, 0, now_ms)
        self.refund_in_order(now_ms, refunded)

    def refund_in_order(self, now_ms: int, refunded: Refunded) -> None:
        """All that a restart leaves to do, since budgets are then counted from the bills."""
        for record in refunded.attempts:
            if job := self._table.jobs.get(record.id.job):
                self._order.refund(job, record.ending, now_ms)
        if (state := self._order.dump()) is not None:
            self._table.record(OrderState(self._order.name, state))
        self._table.record(OrderState(REFUND_DUE, ""))

    def observe(self, now_ms: int, placed: Placed, held: AttemptStatus) -> None:
        """Take a running attempt's progress, as far as it is believed."""
        heater = held.heater or ""
        span_ms = now_ms - self._granted_ms(held.id[:3], placed)
        placed.done_ms = min(held.done_ms, self._ratings.most_work_ms(heater, span_ms))
        placed.cpu_ms = self._ratings.lasts_ms(heater, placed.done_ms) * placed.job.resources.cores
        placed.energy_j = min(held.energy_j, self._ratings.most_j(heater, span_ms))

    def saved_ms(self, now_ms: int, placed: Placed, saved: Saved) -> int:
        span_ms = now_ms - self._granted_ms(saved.id[:3], placed)
        return min(saved.work_ms, self._ratings.most_work_ms(placed.instance.heater or "", span_ms))

    def _granted_ms(self, key: tuple[int, int, int], placed: Placed | None) -> int:
        """One that was lost and found again has run since its first grant."""
        if placed and key not in self._unsettled:
            return placed.instance.granted_ms
        return self._unsettled[key].granted_ms

    def _job(self, id: AttemptId, owed: Unsettled) -> Job:
        """Of a job that has ended, only the number and the account are left."""
        added = JobAdded(id.job, owed.granted_ms, owed.account, _GONE)
        return self._table.jobs.get(id.job) or Job(added, Progress(id.job))

    def _settle(self, key: tuple[int, int, int]) -> None:
        del self._unsettled[key]
        self._table.record(Settled(key))

"""What becomes of granted attempts: started, ended, lost, or found again."""

from collections import Counter
from dataclasses import replace

from hypocaust.core.fleet.billing import Billing
from hypocaust.core.fleet.config import FleetConfig
from hypocaust.core.fleet.dispatch import Dispatcher
from hypocaust.core.fleet.hopeless import Hopeless
from hypocaust.core.fleet.job_table import JobTable
from hypocaust.core.fleet.ratings import Ratings
from hypocaust.policies.views.job import Job, Returns
from hypocaust.policies.views.site_view import Placed, SiteView
from hypocaust.wire import reasons
from hypocaust.wire.board import Stop
from hypocaust.wire.reasons import Reason
from hypocaust.wire.records import AttemptEnded, Instance
from hypocaust.wire.work import (
    DURATION_MAX_MS,
    AttemptId,
    AttemptStatus,
    Ending,
    Files,
    Saved,
)

_RETURNS_BEFORE_PAUSE = 3
_DISKS_BEFORE_FAILURE = 3
_NOT_THE_SITES_FAULT = {
    each.code
    for each in (reasons.REJECTED, reasons.OVER_BUDGET, reasons.SOONER, reasons.NOT_REACHED)
}
_BEATEN = reasons.UNWANTED.saying("another attempt finished first")
_MISSING = reasons.MISSING.saying("its site no longer had it")


class Attempts:
    def __init__(
        self,
        config: FleetConfig,
        table: JobTable,
        dispatcher: Dispatcher,
        billing: Billing,
        hopeless: Hopeless,
        ratings: Ratings,
    ) -> None:
        self.finished: list[tuple[Job, SiteView, str]] = []  # with the heater that completed it
        self._config = config
        self._table = table
        self._dispatcher = dispatcher
        self._billing, self._hopeless, self._ratings = billing, hopeless, ratings

    def started(self, now_ms: int, site: SiteView, started: AttemptStatus) -> None:
        """Or paused, or resumed, or has been given a reservation."""
        if placed := self._current(site, started.id):
            if started.heater:
                self._start(now_ms, placed, started.heater)
            self._note(site, placed, started)

    def _note(self, site: SiteView, placed: Placed, status: AttemptStatus) -> None:
        placed.job.paused += status.paused - placed.paused
        placed.paused, placed.wait_ms = status.paused, status.wait_ms
        if status.wait_ms is not None and len(self._dispatcher.sites) > 1:
            self._dispatcher.reserved[placed] = site

    def _current(self, site: SiteView, id: AttemptId) -> Placed | None:
        placed = site.placed.get((id.job, id.instance))
        return placed if placed and placed.instance.number == id.number else None

    def _start(self, now_ms: int, placed: Placed, heater: str) -> None:
        instance = placed.instance
        if instance.started_ms is None:
            instance.started_ms, instance.heater = now_ms, heater
            self._table.record(instance.copy())

    def save(self, now_ms: int, site: SiteView, saved: Saved) -> None:
        """Keep the checkpoint of an attempt that runs on, in case it is never heard of again."""
        placed = self._current(site, saved.id)
        if placed and saved.checkpoint and self._can_travel(placed.job, saved.checkpoint):
            placed.saved_ms = self._billing.saved_ms(now_ms, placed, saved)
            if placed.instance.checkpoint != saved.checkpoint:
                placed.instance.checkpoint = saved.checkpoint
                self._table.record(placed.instance.copy())

    def end(self, now_ms: int, site: SiteView, endings: list[Ending]) -> None:
        """A job is filed again once, however many of its instances have ended."""
        self._dispatcher.grant_for(site).stored += [ending.id for ending in endings]
        for job in dict.fromkeys([self._end(now_ms, site, ending) for ending in endings]):
            if job:
                self._table.touch(job, now_ms)

    def _end(self, now_ms: int, site: SiteView, ending: Ending) -> Job | None:
        """Returns its job, if that has changed."""
        id, table = ending.id, self._table
        job = self._table.jobs.get(id.job)
        instance = job.open.get(id.instance) if job else None
        placed = self._current(site, id)
        current = placed is not None
        late = job is not None and job.was_lost(id, site.name)
        if job and (current or late):
            ending = self._billing.with_room(job, ending)
        wins = ending.outcome == "completed" and (current or late)
        rescued = bool(job and instance and late and self._rescue(job, instance, ending))
        if job is None or instance is None or not (current or wins):
            self._billing.settle(now_ms, site.name, ending, None, kept=rescued)
            return None
        if ending.code == reasons.FILLED_DISK.code:
            ending = _after_full_disk(job, ending)
        saved = bool(ending.checkpoint) and self._can_travel(job, ending.checkpoint)
        saved_earlier = ending.outcome == "killed" and placed is not None and placed.saved_ms > 0
        kept = saved or saved_earlier or ending.outcome in ("completed", "failed")
        ending = self._billing.settle(now_ms, site.name, ending, placed, kept)
        if kept:
            job.returns = None
        self._hopeless.note(now_ms, job, ending)
        if not current:
            self.stop(instance, _BEATEN, checkpoint=False)
            self.let_go(instance)
        done_ms = _work_done_ms(instance, ending.work_ms)
        self.unplace(instance)
        if saved:
            instance.done_ms = done_ms
        if wins:
            job.progress.measured_ms += done_ms
            table.end(job, instance, "completed", id.number, now_ms)
            self.finished.append((job, site, ending.heater))
        elif ending.outcome == "failed" and (
            instance.failures >= job.added.spec.retries or job.progress.closed
        ):
            table.end(job, instance, "failed", id.number, now_ms)
        else:
            self._retry(now_ms, site, job, instance, ending, saved)
        return job

    def _rescue(self, job: Job, instance: Instance, ending: Ending) -> bool:
        """Take the checkpoint of an attempt that was given up for lost, if none has run since."""
        latest = instance.site is None and instance.number == ending.id.number
        if not (latest and ending.checkpoint and self._can_travel(job, ending.checkpoint)):
            return False
        instance.checkpoint = ending.checkpoint
        self._table.record(instance.copy())
        return True

    def _can_travel(self, job: Job, checkpoint: Files) -> bool:
        """A checkpoint that fits no site's disk would keep its instance from ever starting."""
        size_bytes = job.dataset_bytes + sum(file.size_bytes for file in checkpoint)
        return any(size_bytes <= site.disk_bytes for site in self._dispatcher.sites.values())

    def _retry(
        self, now_ms: int, site: SiteView, job: Job, instance: Instance, ending: Ending, saved: bool
    ) -> None:
        instance.failures += ending.outcome == "failed"
        instance.rejections += ending.code == reasons.REJECTED.code
        instance.delayed_ms = max(instance.delayed_ms, ending.delayed_ms)
        if ending.code == reasons.OUTGROWN.code:
            expected_mb = self._ratings.believed_mb(ending.heater, ending.expected_mb)
            job.resources = job.added.spec.program.needs(max(expected_mb, job.resources.memory_mb))
        if ending.outcome == "lost":
            job.lose(instance, site.name)
        if saved:
            instance.checkpoint = ending.checkpoint
        elif ending.code == reasons.CHECKPOINT_LOST.code:
            instance.checkpoint, instance.done_ms = (), 0
        elif ending.outcome == "returned" and ending.code not in _NOT_THE_SITES_FAULT:
            job.returns = job.returns or {}
            times = job.returns[site.name].times + 1 if site.name in job.returns else 1
            pause_ms = self._config.report_ms if times >= _RETURNS_BEFORE_PAUSE else 0
            job.returns[site.name] = Returns(times, now_ms + pause_ms, ending.reason)
        self._table.requeue(job, instance, now_ms)

    def reconcile(self, now_ms: int, site: SiteView, holdings: list[AttemptStatus]) -> None:
        missing = dict(site.placed)
        for held in holdings:
            placed = self._current(site, held.id) or self._adopt(now_ms, site, held)
            if placed is None:
                stop = Stop.because(held.id, reasons.UNWANTED, checkpoint=False)
                self._dispatcher.grant_for(site).stops.append(stop)
                continue
            missing.pop((held.id.job, held.id.instance), None)
            self._billing.observe(now_ms, placed, held)
            placed.fetching = held.fetching
            self._note(site, placed, held)
            if held.running and held.heater:
                self._start(now_ms, placed, held.heater)
        for placed in missing.values():
            if now_ms - placed.instance.granted_ms > self._config.report_ms:
                self.lose(now_ms, site, placed, _MISSING)

    def _adopt(self, now_ms: int, site: SiteView, held: AttemptStatus) -> Placed | None:
        """Take back an attempt that was given up for lost, unless it has been granted again."""
        job = self._table.jobs.get(held.id.job)
        instance = job.open.get(held.id.instance) if job else None
        if not (job and instance and held.running and held.heater) or job.capped:
            return None
        if instance.site is not None or instance.number != held.id.number:
            return None
        if not job.was_lost(held.id, site.name):
            return None
        job.unqueue(instance)
        self._table.grant(job, instance, site.name, now_ms)
        self._table.touch(job, now_ms)
        placed = site.placed[job.id, instance.index] = Placed(job, instance)
        return placed

    def lose(self, now_ms: int, site: SiteView, placed: Placed, reason: Reason) -> None:
        instance = placed.instance
        ending = Ending.because(self._id(instance), "lost", reason)
        ending.heater = instance.heater or ""
        self._table.record(AttemptEnded(now_ms, site.name, ending, charged=False))
        self.let_go(instance)
        self.unplace(instance)
        placed.job.lose(instance, site.name)
        self._table.requeue(placed.job, instance, now_ms)
        self._table.touch(placed.job, now_ms)

    def _id(self, instance: Instance) -> AttemptId:
        return AttemptId(instance.job, instance.index, instance.number, self._config.own)

    def stop(self, instance: Instance, reason: Reason, checkpoint: bool) -> None:
        if instance.site is not None:
            grant = self._dispatcher.grant_for(self._dispatcher.sites[instance.site])
            grant.stops.append(Stop.because(self._id(instance), reason, checkpoint))

    def let_go(self, instance: Instance, payable: bool = False) -> None:
        """Its attempt, if it has one, is to be unplaced before its board has reported the end."""
        if instance.site is not None:
            site = self._dispatcher.sites[instance.site]
            self._billing.let_go(site.placed[instance.job, instance.index], payable)

    def unplace(self, instance: Instance) -> None:
        if instance.site is not None:
            site = self._dispatcher.sites[instance.site]
            placed = site.placed.pop((instance.job, instance.index))
            if placed.ahead_for:
                site.ahead[placed.ahead_for] -= 1
            instance.done_ms = _work_done_ms(instance, placed.saved_ms)
            placed.job.paused -= placed.paused


def _after_full_disk(job: Job, ending: Ending) -> Ending:
    """Another board may have more room, but an instance that fills every disk must end."""
    job.disks_filled = job.disks_filled or Counter()
    job.disks_filled[ending.id.instance] += 1
    if (times := job.disks_filled[ending.id.instance]) < _DISKS_BEFORE_FAILURE:
        return ending
    return replace(ending, outcome="failed", reason=f"it filled a board's disk {times} times")


def _work_done_ms(instance: Instance, work_ms: int) -> int:
    """Within the wire's bounds, whatever a board has claimed: later grants repeat it."""
    return min(instance.done_ms + work_ms, DURATION_MAX_MS)

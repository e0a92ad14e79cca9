"""The fleet's core: events in, instructions out.

Any message may be lost, repeated or late. Attempts are numbered, endings are repeated until they
are stored, and each site's periodic report lists all that it holds, so the fleet can mend its view.
"""

from dataclasses import dataclass

from hypocaust.fleet import events as e
from hypocaust.fleet.book import Book
from hypocaust.fleet.dispatch import Dispatcher
from hypocaust.fleet.job import Balked, Job
from hypocaust.fleet.queue import Queue
from hypocaust.fleet.records import (
    AttemptEnded,
    DrainSet,
    Instance,
    JobAdded,
    Metered,
    OrderState,
    Snapshot,
)
from hypocaust.fleet.site_view import Placed, SiteView
from hypocaust.fleet.waiting import why_waiting
from hypocaust.policies.order import Order
from hypocaust.policies.policy import FleetPolicy
from hypocaust.timers import Tick, WakeAt
from hypocaust.wire.board import Stop
from hypocaust.wire.site import Drain, Held, SiteReport
from hypocaust.wire.work import ARRAY_MAX, REJECTED, AttemptId, Ending

_BALKS_BEFORE_PAUSE = 3
_ANSWER_MS = 2000  # how long a report that predates the last grant is distrusted


@dataclass(slots=True, frozen=True)
class FleetConfig:
    home_site: str = "home"  # the site in this process, where local jobs run
    own: bool = False  # this is a site's own queue, which takes only local jobs
    report_ms: int = 30_000  # how often sites report
    silence_ms: int = 600_000  # a site that is silent for this long has its work granted again
    pending_max: int = 2_000_000


class Fleet:
    def __init__(
        self, config: FleetConfig, policy: FleetPolicy, order: Order, snapshot: Snapshot
    ) -> None:
        self.config, self.policy, self.order = config, policy, order
        self._epoch = snapshot.epoch
        if state := snapshot.order_states.get(order.name):
            order.load(state)
        queue = Queue(order)
        self._book = Book(queue, snapshot)
        self._dispatcher = Dispatcher(self._book, queue, policy, snapshot.epoch, config.own)
        self.jobs, self.sites = self._book.jobs, self._dispatcher.sites
        self.drains = {(drain.site, drain.heater): drain for drain in snapshot.drains}
        self._finished: list[tuple[Job, SiteView, str]] = []
        self._sweep_ms: int | None = None
        for job in self.jobs.values():
            for instance in job.open.values():
                if instance.site is not None:
                    site = self._dispatcher.site(instance.site, 0)
                    site.placed[job.id, instance.index] = Placed(job, instance)

    @property
    def pending(self) -> int:
        """Instances that have not ended."""
        return self._book.pending

    def why_waiting(self, job: int, now_ms: int) -> str:
        held = self.jobs.get(job)
        return why_waiting(held, self.sites.values(), now_ms) if held else ""

    def handle(self, now_ms: int, event: e.Event) -> list[e.Instruction]:
        if self._sweep_ms is None:
            self._sweep_ms = now_ms
            for site in self.sites.values():
                site.heard_ms = now_ms  # silence counts from our start
        match event:
            case e.Heard():
                self._hear(now_ms, self._dispatcher.site(event.site, now_ms), event.report)
            case e.Submit():
                self._submit(now_ms, event)
            case e.Cancel() if event.job in self.jobs:
                self._cancel(now_ms, self.jobs[event.job], event.spare_running)
            case e.SetDrain():
                self._drain(now_ms, DrainSet(event.site, event.heater, event.deadline_ms))
            case Tick() if now_ms >= self._sweep_ms:
                self._sweep_ms = now_ms + self.config.report_ms
                self._sweep(now_ms)
        if self._book.local and (home := self.sites.get(self.config.home_site)):
            self._dispatcher.dispatch_local(now_ms, home)
        finished, self._finished = self._finished, []
        self._dispatcher.dispatch(now_ms, finished)

        out: list[e.Instruction] = []
        if records := self._book.flush():
            out.append(e.Save(records))
        out += [e.Send(site, grant) for site, grant in self._dispatcher.flush().items()]
        if isinstance(event, Tick):
            out.append(WakeAt(self._sweep_ms))
        return out

    def _submit(self, now_ms: int, submit: e.Submit) -> None:
        book, spec = self._book, submit.spec
        size = len(spec.array.indices)
        if not 0 < size <= ARRAY_MAX:
            raise e.Refused(f"an array holds 1 to {ARRAY_MAX:,} instances, not {size:,}")
        if self.config.own and not spec.local:
            raise e.Refused("a site takes only local jobs: add --local, or submit to the fleet")
        if book.pending + size > self.config.pending_max:
            raise e.QueueFull(f"the queue is limited to {self.config.pending_max:,} instances")
        failed = None
        for other in spec.after:
            completed = other in self.jobs or submit.ended.get(other, book.outcome(other))
            if completed is None:
                raise e.Refused(f"there is no job {other} to wait for")
            failed = failed if completed else other
        job = book.add(JobAdded(book.next_job, now_ms, submit.account, spec, submit.key), failed)
        if job.datasets and not spec.local and failed is None:
            roomy = [site for site in self.sites.values() if job.dataset_bytes <= site.disk_bytes]
            for site in self.policy.copies(job, roomy):
                wanted = [file for file in spec.program.inputs if file.digest not in site.datasets]
                self._dispatcher.grant_for(site).copies += wanted
                site.free_bytes = max(0, site.free_bytes - sum(f.size_bytes for f in wanted))

    def _cancel(self, now_ms: int, job: Job, spare_running: bool) -> None:
        self._book.close(job, now_ms, "cancelled")
        for instance in list(job.open.values()):
            if not spare_running or instance.started_ms is None:
                self._stop(instance, "cancelled", checkpoint=False)
                self._unplace(instance)
                self._book.end(job, instance, "cancelled", None, now_ms)
        self._book.touch(job, now_ms)

    def _drain(self, now_ms: int, drain: DrainSet) -> None:
        self._book.record(drain)
        self.drains[drain.site, drain.heater] = drain
        if drain.deadline_ms is None:
            del self.drains[drain.site, drain.heater]
        if site := self.sites.get(drain.site):
            self._tell_drains(now_ms, site)

    def _tell_drains(self, now_ms: int, site: SiteView) -> None:
        self._dispatcher.grant_for(site).drains = [
            Drain(drain.heater, max(0, drain.deadline_ms - now_ms))
            for drain in self.drains.values()
            if drain.site == site.name and drain.deadline_ms is not None
        ]

    def _hear(self, now_ms: int, site: SiteView, report: SiteReport) -> None:
        # A replaced site counts from the start again, so old numbers are believed after a silence.
        lapsed = now_ms - site.heard_ms > 3 * self.config.report_ms
        if (report.boot, report.seq) <= site.reported and not lapsed:
            return
        restarted = report.boot != site.reported[0]
        site.reported, site.heard_ms = (report.boot, report.seq), now_ms
        site.disk_bytes, site.free_bytes = report.disk_bytes, report.free_bytes
        site.draining, site.moved_bytes = report.draining, report.moved_bytes
        if report.datasets is not None:
            site.datasets = frozenset(report.datasets)
        answered = (report.epoch, report.seen) == (self._epoch, site.seq)
        if answered or now_ms - site.granted_ms > _ANSWER_MS:
            site.refresh(report)
        for started in report.started:
            if placed := self._current(site, started.id):
                self._start(now_ms, placed, started.heater)
        for ending in report.endings:
            self._end(now_ms, site, ending)
        if report.held is not None:
            self._reconcile(now_ms, site, report.held)
        if report.held is not None or restarted:
            self._tell_drains(now_ms, site)
        if report.readings:
            self._book.record(Metered(now_ms, site.name, report.readings))

    def _current(self, site: SiteView, id: AttemptId) -> Placed | None:
        placed = site.placed.get((id.job, id.instance))
        return placed if placed and placed.instance.number == id.number else None

    def _start(self, now_ms: int, placed: Placed, heater: str) -> None:
        instance = placed.instance
        if instance.started_ms is None:
            instance.started_ms, instance.heater = now_ms, heater
            self._book.record(instance.copy())

    def _end(self, now_ms: int, site: SiteView, ending: Ending) -> None:
        id, book = ending.id, self._book
        self._dispatcher.grant_for(site).stored.append(id)
        job = self.jobs.get(id.job)
        instance = job.open.get(id.instance) if job else None
        current = self._current(site, id) is not None
        wins = ending.outcome == "completed" and instance and 0 < id.number <= instance.number
        if job is None or instance is None or not (current or wins):
            book.record(AttemptEnded(now_ms, site.name, ending, charged=False))
            return
        charged = ending.outcome in ("completed", "failed") or bool(ending.checkpoint)
        book.record(AttemptEnded(now_ms, site.name, ending, charged))
        if charged:
            job.balked = None
            self.order.charge(job, ending, now_ms)
        if not current:
            self._stop(instance, "another attempt finished first", checkpoint=False)
        self._unplace(instance)
        if wins:
            job.progress.measured_ms += instance.done_ms + ending.work_ms
            book.end(job, instance, "completed", id.number, now_ms)
            self._finished.append((job, site, ending.heater))
        elif ending.outcome == "failed" and (
            instance.failures >= job.added.spec.retries or job.progress.closed
        ):
            book.end(job, instance, "failed", id.number, now_ms)
        else:
            self._retry(now_ms, site, job, instance, ending)
        book.touch(job, now_ms)

    def _retry(
        self, now_ms: int, site: SiteView, job: Job, instance: Instance, ending: Ending
    ) -> None:
        instance.failures += ending.outcome == "failed"
        instance.rejections += ending.reason == REJECTED
        instance.delayed_ms = max(instance.delayed_ms, ending.delayed_ms)
        if ending.checkpoint:
            instance.checkpoint = ending.checkpoint
            instance.done_ms += ending.work_ms
        elif ending.outcome == "returned" and ending.reason != REJECTED:
            job.balked = job.balked or {}
            times = job.balked[site.name].times + 1 if site.name in job.balked else 1
            pause_ms = self.config.report_ms if times >= _BALKS_BEFORE_PAUSE else 0
            job.balked[site.name] = Balked(times, now_ms + pause_ms, ending.reason)
        self._book.requeue(job, instance, now_ms)

    def _reconcile(self, now_ms: int, site: SiteView, holdings: list[Held]) -> None:
        missing = dict(site.placed)
        for held in holdings:
            placed = self._current(site, held.id) or self._adopt(now_ms, site, held)
            if placed is None:
                stop = Stop(held.id, "no longer wanted", checkpoint=False)
                self._dispatcher.grant_for(site).stops.append(stop)
                continue
            missing.pop((held.id.job, held.id.instance), None)
            placed.done_ms, placed.energy_j = held.done_ms, held.energy_j
            placed.fetching = held.fetching
            if held.running and held.heater:
                self._start(now_ms, placed, held.heater)
        for placed in missing.values():
            if now_ms - placed.instance.granted_ms > self.config.report_ms:
                self._lose(now_ms, site, placed, "its site no longer had it")

    def _adopt(self, now_ms: int, site: SiteView, held: Held) -> Placed | None:
        """Take back an attempt that was given up for lost, unless it has been granted again."""
        job = self.jobs.get(held.id.job)
        instance = job.open.get(held.id.instance) if job else None
        if not (job and instance and held.running and held.heater) or job.capped:
            return None
        if instance.site is not None or instance.number != held.id.number:
            return None
        job.unqueue(instance)
        self._book.grant(job, instance, site.name, now_ms)
        self._book.touch(job, now_ms)
        placed = site.placed[job.id, instance.index] = Placed(job, instance)
        return placed

    def _lose(self, now_ms: int, site: SiteView, placed: Placed, reason: str) -> None:
        instance = placed.instance
        ending = Ending(self._id(instance), "lost", reason, heater=instance.heater or "")
        self._book.record(AttemptEnded(now_ms, site.name, ending, charged=False))
        self._unplace(instance)
        self._book.requeue(placed.job, instance, now_ms)
        self._book.touch(placed.job, now_ms)

    def _sweep(self, now_ms: int) -> None:
        for site in self.sites.values():
            silent_ms = now_ms - site.heard_ms
            if silent_ms > 2 * self.config.report_ms:
                site.close()
            if silent_ms > self.config.silence_ms:
                for placed in list(site.placed.values()):
                    self._lose(now_ms, site, placed, "its site fell silent")
        sites = list(self.sites.values())
        for placed in self.policy.moves(sites, now_ms):
            self._stop(placed.instance, "moved to a better site", checkpoint=True)
        self.order.observe((each for site in sites for each in site.placed.values()), now_ms)
        if (state := self.order.dump()) is not None:
            self._book.record(OrderState(self.order.name, state))

    def _id(self, instance: Instance) -> AttemptId:
        return AttemptId(instance.job, instance.index, instance.number, self.config.own)

    def _stop(self, instance: Instance, reason: str, checkpoint: bool) -> None:
        if instance.site is not None:
            grant = self._dispatcher.grant_for(self.sites[instance.site])
            grant.stops.append(Stop(self._id(instance), reason, checkpoint))

    def _unplace(self, instance: Instance) -> None:
        if instance.site is not None:
            del self.sites[instance.site].placed[instance.job, instance.index]

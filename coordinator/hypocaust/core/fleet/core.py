"""The fleet's core: events in, instructions out.

Any message may be lost, repeated or late. Attempts are numbered, endings are repeated until they
are stored, and each site's periodic report lists all that it holds, so the fleet can mend its view.
"""

from dataclasses import replace

from hypocaust.base.timers import Tick, WakeAt
from hypocaust.core.fleet import events as e
from hypocaust.core.fleet.attempts import Attempts
from hypocaust.core.fleet.billing import Billing
from hypocaust.core.fleet.config import FleetConfig
from hypocaust.core.fleet.dispatch import Dispatcher
from hypocaust.core.fleet.estimates import Estimates
from hypocaust.core.fleet.hopeless import Hopeless
from hypocaust.core.fleet.job_table import JobTable
from hypocaust.core.fleet.memories import PLANNER
from hypocaust.core.fleet.queue import Queue
from hypocaust.core.fleet.quotas import Quotas
from hypocaust.core.fleet.ratings import Ratings
from hypocaust.core.fleet.waiting import Why, why
from hypocaust.core.outlook import Planner, work_share
from hypocaust.policies.order import Order
from hypocaust.policies.policy import FleetPolicy
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import Placed, SiteView
from hypocaust.wire import reasons
from hypocaust.wire.codec import decode
from hypocaust.wire.records import (
    REFUND_DUE,
    DrainSet,
    JobAdded,
    Metered,
    OrderState,
    Refunded,
    Snapshot,
)
from hypocaust.wire.site import Drain, SiteReport
from hypocaust.wire.stamps import is_stale
from hypocaust.wire.work import ARRAY_MAX, JobSpec

_ANSWER_MS = 2000  # how long a report that predates the last grant is distrusted
_READING_REPORTS = 30  # a counter may be this many report periods old when it is passed on


class Fleet:
    def __init__(
        self, config: FleetConfig, policy: FleetPolicy, order: Order, snapshot: Snapshot
    ) -> None:
        self.config, self.policy, self.order = config, policy, order
        self._epoch = snapshot.epoch
        if state := snapshot.order_states.get(order.name):
            order.load(state)
        self.quotas = quotas = Quotas(snapshot.month, snapshot.spent_j)
        self.ratings = Ratings(snapshot.ratings)
        queue = Queue(order, quotas.held)
        self._table = table = JobTable(queue, quotas, snapshot)
        self._dispatcher = Dispatcher(
            table, queue, quotas, self.ratings, policy, snapshot.epoch, config.own
        )
        self.jobs, self.sites = self._table.jobs, self._dispatcher.sites
        self.ungathered = table.ungathered
        self.drains = {(drain.site, drain.heater): drain for drain in snapshot.drains}
        self._billing = billing = Billing(table, order, quotas, self.ratings, snapshot.unsettled)
        self._hopeless = Hopeless(config, self.ratings, self.jobs, self.sites)
        self._attempts = Attempts(
            config, table, self._dispatcher, billing, self._hopeless, self.ratings
        )
        self._estimates = Estimates(order, self.jobs, self.sites)
        self.planner = Planner(snapshot.order_states.get(PLANNER))
        self._refund_due = snapshot.order_states.get(REFUND_DUE)
        self._sweep_ms: int | None = None
        for job in self.jobs.values():
            for instance in job.open.values():
                if instance.site is not None:
                    site = self._dispatcher.site(instance.site, 0)
                    site.placed[job.id, instance.index] = Placed(job, instance)

    @property
    def pending(self) -> int:
        """Instances that have not ended."""
        return self._table.pending

    def pending_of(self, account: str) -> int:
        return self._table.pending_of[account]

    def why_waiting(self, job: int, now_ms: int) -> str:
        return self.why(job, now_ms).text

    def why(self, job: int, now_ms: int) -> Why:
        """Why some of a job's instances are waiting or paused, and when the next may start."""
        if (found := self.jobs.get(job)) is None:
            return Why("")
        held = self.quotas.held(found.account, found.resources.cores)
        return why(found, self.sites, held, self._estimates, now_ms)

    def order_state(self) -> OrderState | None:
        """What the order has learned since it was last asked, for the caller to store."""
        state = self.order.dump()
        return None if state is None else OrderState(self.order.name, state)

    def handle(self, now_ms: int, event: e.Event) -> list[e.Instruction]:
        if self._sweep_ms is None:
            self._sweep_ms = now_ms
            for site in self.sites.values():
                site.heard_ms = now_ms  # silence counts from our start
            if self._refund_due:
                self._billing.refund_in_order(now_ms, decode(Refunded, self._refund_due))
        match event:
            case e.Heard():
                self._hear(now_ms, self._dispatcher.site(event.site, now_ms), event.report)
            case e.Submit():
                self._submit(now_ms, event)
            case e.Cancel() if event.job in self.jobs:
                self._cancel(now_ms, self.jobs[event.job], event)
            case e.Gathered() if event.job in self.ungathered:
                self._table.supply(self.jobs[event.job], event, now_ms)
            case e.SetDrain():
                self._drain(now_ms, DrainSet(event.site, event.heater, event.deadline_ms))
            case Refunded():
                self._billing.refund(now_ms, event)
            case Tick() if now_ms >= self._sweep_ms:
                self._sweep_ms = now_ms + self.config.report_ms
                self._sweep(now_ms)
        if self._table.local and (home := self.sites.get(self.config.home_site)):
            self._dispatcher.dispatch_local(now_ms, home)
        finished, self._attempts.finished = self._attempts.finished, []
        self._dispatcher.dispatch(now_ms, finished)

        out: list[e.Instruction] = []
        if records := self._table.flush():
            out.append(e.Save(records))
        out += [e.Send(site, grant) for site, grant in self._dispatcher.flush().items()]
        if isinstance(event, Tick):
            out.append(WakeAt(self._sweep_ms))
        return out

    def invariants(self) -> dict[str, bool]:
        """What must hold after every event, by name. Only tests and chaos runs ask."""
        placed = {(name, *key) for name, site in self.sites.items() for key in site.placed}
        instances = (each for job in self.jobs.values() for each in job.open.values())
        granted = {(each.site, each.job, each.index) for each in instances if each.site is not None}
        return self._table.invariants() | {"sites hold what was granted to them": placed == granted}

    def _submit(self, now_ms: int, submit: e.Submit) -> None:
        table, spec = self._table, submit.spec
        size = len(spec.array.indices)
        if not 0 < size <= ARRAY_MAX:
            raise e.Refused(f"an array holds 1 to {ARRAY_MAX:,} instances, not {size:,}")
        if self.config.own and not spec.local:
            raise e.Refused("a site takes only local jobs: add --local, or submit to the fleet")
        if table.pending_of[submit.account] + size > (most := self.config.pending_max):
            raise e.QueueFull(f"an account's queue is limited to {most:,} instances")
        self._check_limits(submit.account, spec)
        failed = None
        for other in spec.after:
            completed = other in self.jobs or submit.ended.get(other, table.outcome(other))
            if completed is None:
                raise e.Refused(f"there is no job {other} to wait for")
            failed = failed if completed else other
        job = table.add(JobAdded(table.next_job, now_ms, submit.account, spec, submit.key), failed)
        if failed is None and (reason := self._hopeless.at_once(job)):
            self._give_up(now_ms, job, reason)
        elif job.datasets and not spec.local and failed is None:
            roomy = [site for site in self.sites.values() if job.dataset_bytes <= site.disk_bytes]
            for site in self.policy.copies(job, roomy):
                wanted = [file for file in spec.program.inputs if file.digest not in site.datasets]
                self._dispatcher.grant_for(site).copies += wanted
                site.free_bytes = max(0, site.free_bytes - sum(f.size_bytes for f in wanted))

    def _check_limits(self, account: str, spec: JobSpec) -> None:
        if reason := self.quotas.over_budget(account) or self.quotas.over_storage(account):
            raise e.OverLimit(reason)
        if 0 < (most := self.quotas.max_cores(account) or 0) < spec.program.cores:
            raise e.OverLimit(f"cores: {account} may use up to {most} at once")
        most_ms = self.quotas.max_time_ms(account)
        if most_ms and (spec.program.time_limit_ms or 0) > most_ms:
            raise e.OverLimit(f"time limit: {account} may ask for up to {most_ms / 1000:g} s")

    def _give_up(self, now_ms: int, job: Job, reason: str) -> None:
        self._table.close(job, now_ms, reason, "failed")
        self._table.touch(job, now_ms)

    def _cancel(self, now_ms: int, job: Job, cancel: e.Cancel) -> None:
        self._table.close(job, now_ms, "cancelled")
        for instance in list(job.open.values()):
            if not cancel.spare_running or instance.started_ms is None:
                self._attempts.stop(instance, reasons.CANCELLED, checkpoint=False)
                self._attempts.let_go(instance, payable=cancel.by_owner)
                self._attempts.unplace(instance)
                self._table.end(job, instance, "cancelled", None, now_ms)
        self._table.touch(job, now_ms)

    def _drain(self, now_ms: int, drain: DrainSet) -> None:
        self._table.record(drain)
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
        valid = now_ms - site.heard_ms <= 3 * self.config.report_ms
        if is_stale(report.stamp, site.reported, valid):
            return
        restarted = report.boot != site.reported[0]
        site.reported, site.heard_ms = report.stamp, now_ms
        site.disk_bytes, site.free_bytes = report.disk_bytes, report.free_bytes
        site.draining, site.moved_bytes = report.draining, report.moved_bytes
        if report.datasets is not None:
            site.datasets = frozenset(report.datasets)
        if report.outlook is not None:
            site.outlook, site.unled = report.outlook, report.unled
        answered = (report.epoch, report.seen) == (self._epoch, site.seq)
        if answered or now_ms - site.granted_ms > _ANSWER_MS:
            site.refresh(report)
        if restarted:
            self.ratings.forget_told(site.name)
        for rating in report.ratings:
            if self.ratings.repeats(site.name, rating):
                continue
            if news := self.ratings.hear(replace(rating, site=site.name)):
                self._table.record(news)
            if not rating.capacities and (known := self.ratings.with_boards(rating.heater)):
                self._dispatcher.grant_for(site).ratings.append(known)
        for started in report.started:
            self._attempts.started(now_ms, site, started)
        for saved in report.saved:
            self._attempts.save(now_ms, site, saved)
        if report.endings:
            self._attempts.end(now_ms, site, report.endings)
        if report.held is not None:
            self._attempts.reconcile(now_ms, site, report.held)
        if report.held is not None or restarted:
            self._tell_drains(now_ms, site)
        if report.readings:
            heaters = dict.fromkeys([each.heater for each in report.readings])
            most_w = {heater: self.ratings.most_w(heater) for heater in heaters}
            slack_ms = _READING_REPORTS * self.config.report_ms
            self._table.record(Metered(now_ms, site.name, report.readings, most_w, slack_ms))

    def _sweep(self, now_ms: int) -> None:
        for site in self.sites.values():
            silent_ms = now_ms - site.heard_ms
            if silent_ms > 2 * self.config.report_ms:
                site.close()
            if silent_ms > self.config.silence_ms:
                for placed in list(site.placed.values()):
                    self._attempts.lose(now_ms, site, placed, reasons.SITE_SILENT)
        sites = list(self.sites.values())
        for placed in self.policy.moves(sites, now_ms):
            self._attempts.stop(placed.instance, reasons.MOVED, checkpoint=True)
        out = [each for site in sites for each in site.placed.values()]
        self.order.observe(out, now_ms)
        self.quotas.observe(((each.job.account, each.energy_j) for each in out), now_ms)
        for placed in out:
            if self.quotas.over_budget(placed.job.account):
                self._attempts.stop(placed.instance, reasons.OVER_BUDGET, checkpoint=True)
        for job, reason in self._hopeless.sweep(now_ms):
            if job.id in self.jobs:  # else it has ended with one that it waited for
                self._give_up(now_ms, job, reason)
        if state := self.order_state():
            self._table.record(state)
        ready = (
            job
            for job in self.jobs.values()
            if job.ready
            and job.resources.cores + job.resources.gpus == 1
            and not self.quotas.held(job.account)
        )  # a wider job counts once it runs, since the tanks may have no board for it
        if learned := self.planner.observe(now_ms, work_share(sites, ready)):
            self._table.record(OrderState(PLANNER, learned))

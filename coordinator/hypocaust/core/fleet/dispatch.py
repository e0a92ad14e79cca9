"""Matches the queue to the sites' offers, and gathers what is to be said to each site."""

import math
from collections import Counter
from dataclasses import replace

from hypocaust.core.fleet.job_table import JobTable
from hypocaust.core.fleet.queue import Queue
from hypocaust.core.fleet.quotas import Quotas
from hypocaust.policies.policy import FleetPolicy
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import Placed, SiteView
from hypocaust.wire.site import Grant
from hypocaust.wire.work import FILE_CHARACTERS, Attempt, AttemptId

GRANT_MAX_KB = 2048  # in one pass, at 1 or more an attempt; the sites' answers prompt the next
# Local instances that may wait at their site: of one job, and of one class.
LOCAL_PER_JOB = 256
LOCAL_PER_CLASS = 1024


class Dispatcher:
    def __init__(
        self,
        table: JobTable,
        queue: Queue,
        quotas: Quotas,
        policy: FleetPolicy,
        epoch: int,
        own: bool,
    ) -> None:
        self.sites: dict[str, SiteView] = {}
        self._table = table
        self._queue = queue
        self._quotas = quotas
        self._policy = policy
        self._epoch = epoch
        self._own = own
        self._grants: dict[str, Grant] = {}
        self._left_kb = 0

    def site(self, name: str, now_ms: int) -> SiteView:
        return self.sites.get(name) or self.sites.setdefault(name, SiteView(name, now_ms))

    def grant_for(self, site: SiteView) -> Grant:
        """The message that is being put together for a site."""
        grant = self._grants.get(site.name)
        if grant is None:
            grant = self._grants[site.name] = Grant(self._epoch, site.seq)
        return grant

    def flush(self) -> dict[str, Grant]:
        grants, self._grants = self._grants, {}
        return grants

    def dispatch(self, now_ms: int, finished: list[tuple[Job, SiteView, str]]) -> None:
        """`finished` names the heaters that have just completed an instance, and of which job."""
        queue = self._queue
        if not queue or not (sites := [site for site in self.sites.values() if site.offers]):
            return
        queue.begin(now_ms, _most_memory_mb(sites) if queue.needing_memory else math.inf)
        self._left_kb = GRANT_MAX_KB
        if self._policy.follows_on:
            for job, site, heater in finished:
                self._follow_on(job, site, heater, now_ms)
        while self._left_kb > 0 and (best := queue.best(_largest_ms(sites))):
            willing = sites
            if returns := best.returns:
                shunned = {name for name, returned in returns.items() if returned.until_ms > now_ms}
                willing = [site for site in sites if site.name not in shunned]
            before_kb = self._left_kb
            while self._left_kb > 0 and self._may_start(best):
                if not (choice := self._policy.choose(best, willing, now_ms)):
                    break
                choice[0].take(choice[1], best)
                self._grant(best, choice[0], None, now_ms)
            if self._left_kb < before_kb:
                self._table.touch(best, now_ms)
            if best.ready:
                queue.set_aside(best)

    def dispatch_local(self, now_ms: int, site: SiteView) -> None:
        """Local jobs go to their site oldest first, and wait there: it decides when they run.

        No job takes all the places, or it would hide from the site those that could run first.
        """
        of_job: Counter[int] = Counter()
        of_class: Counter[int] = Counter()
        for each in site.placed.values():
            if each.instance.started_ms is None and each.job.added.spec.local:
                of_job[each.job.id] += 1
                of_class[each.job.priority_class] += 1
        for id, job in sorted(self._table.local.items()):
            room = min(LOCAL_PER_JOB - of_job[id], LOCAL_PER_CLASS - of_class[job.priority_class])
            returned = job.returns.get(site.name) if job.returns else None
            if (
                room <= 0
                or self._quotas.held(job.account)
                or (returned and returned.until_ms > now_ms)
            ):
                continue
            while room and self._may_start(job):
                self._grant(job, site, None, now_ms)
                of_class[job.priority_class] += 1
                room -= 1
            self._table.touch(job, now_ms)

    def _may_start(self, job: Job) -> bool:
        return job.ready and not self._quotas.held(job.account)

    def _follow_on(self, job: Job, site: SiteView, heater: str, now_ms: int) -> None:
        if not job.ticket or self._left_kb <= 0 or self._quotas.held(job.account):
            return
        offer = next((offer for offer in site.fitting(job) if offer.heater == heater), None)
        rival = self._queue.best(site.largest_ms)
        if offer and offer.free and (rival is None or rival.priority <= job.priority):
            site.take(offer, job)
            self._grant(job, site, heater, now_ms)
            self._table.touch(job, now_ms)

    def _grant(self, job: Job, site: SiteView, heater: str | None, now_ms: int) -> None:
        instance = job.next_instance()
        instance.number += 1
        self._left_kb -= job.bulk_kb + FILE_CHARACTERS * len(instance.checkpoint) // 1024
        self._table.grant(job, instance, site.name, now_ms)
        site.placed[job.id, instance.index] = Placed(job, instance)
        grant = self.grant_for(site)
        if not grant.attempts:
            site.seq = grant.seq = site.seq + 1
            site.granted_ms = now_ms
        spec, program = job.added.spec, job.added.spec.program
        if most_ms := self._quotas.max_time_ms(job.account):
            program = replace(program, time_limit_ms=min(most_ms, program.time_limit_ms or most_ms))
        grant.attempts.append(
            Attempt(
                AttemptId(job.id, instance.index, instance.number, self._own),
                program,
                job.priority_class,
                max(job.work_ms - instance.done_ms, job.work_ms // 10),
                spec.local,
                self._policy.weight(job),
                instance.checkpoint,
                instance.done_ms,
                instance.delayed_ms,
                instance.rejections,
                heater,
            )
        )


def _most_memory_mb(sites: list[SiteView]) -> float:
    offers = (offer for site in sites for offer in site.offers.values())
    return max(math.inf if offer.memory_mb is None else offer.memory_mb for offer in offers)


def _largest_ms(sites: list[SiteView]) -> list[float]:
    return [max(limits) for limits in zip(*(site.largest_ms for site in sites), strict=True)]

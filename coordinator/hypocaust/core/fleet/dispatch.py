"""Matches the queue to the sites' offers, and gathers what is to be said to each site."""

import math
from collections import Counter
from dataclasses import replace
from itertools import islice

from hypocaust.core.fleet import wide
from hypocaust.core.fleet.job_table import JobTable
from hypocaust.core.fleet.queue import Queue
from hypocaust.core.fleet.quotas import Quotas
from hypocaust.core.fleet.ratings import Ratings
from hypocaust.policies.policy import Choice, FleetPolicy
from hypocaust.policies.views.job import Job, Returns
from hypocaust.policies.views.site_view import Placed, SiteView
from hypocaust.wire import reasons
from hypocaust.wire.board import Stop
from hypocaust.wire.resources import ONE_CORE
from hypocaust.wire.site import Grant
from hypocaust.wire.work import FILE_CHARACTERS, Attempt, AttemptId
from hypocaust_firmware.wire.fields import NO_CLASS

GRANT_MAX_KB = 2048  # in one pass, at 1 or more an attempt; the sites' answers prompt the next
# Local instances that may wait at their site: of one job, and of one class.
LOCAL_PER_JOB = 256
LOCAL_PER_CLASS = 1024
BRIEF_MS = 100
_AHEAD_MS, _AHEAD_MAX = 500, 64
_ANY_LENGTH = (math.inf,) * NO_CLASS
_HASTENED_MAX = 4  # reservations that are looked at in one pass
_SHUN_MS = 60_000  # so that one that was asked back goes to another site


class Dispatcher:
    def __init__(
        self,
        table: JobTable,
        queue: Queue,
        quotas: Quotas,
        ratings: Ratings,
        policy: FleetPolicy,
        epoch: int,
        own: bool,
    ) -> None:
        self.sites: dict[str, SiteView] = {}
        self.reserved: dict[Placed, SiteView] = {}  # those that a site keeps a board for
        self._table = table
        self._queue = queue
        self._quotas = quotas
        self._ratings = ratings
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
        self._meet_offers(now_ms, finished)
        if finished and self._policy.looks_ahead:
            self._grant_ahead(now_ms, finished)

    def _grant_ahead(self, now_ms: int, finished: list[tuple[Job, SiteView, str]]) -> None:
        """Two brief instances for each that has ended, up to half a second's worth for a heater.

        Only the job that is first in the queue gets any, so no other waits for longer than that;
        or, if they prove slow, for longer than a site holds them.
        """
        first = None
        for job, site, heater in finished:
            needs = job.resources
            lasts_ms = max(1, self._ratings.lasts_ms(heater, job.work_ms))
            if lasts_ms > BRIEF_MS or not job.ticket or needs.cores > 1 or needs.gpus:
                continue
            if first is None:
                self._queue.begin(now_ms)
                first, self._left_kb = self._queue.best(_ANY_LENGTH), GRANT_MAX_KB
            if job is first and not (job.added.spec.array.cap or job.returns or site.draining):
                room = min(_AHEAD_MAX, _AHEAD_MS // lasts_ms) - site.ahead[heater]
                for _ in range(min(2, room)):
                    if self._left_kb > 0 and self._may_start(job):
                        self._grant(job, site, heater, now_ms, brief=True)
        if first:
            self._table.touch(first, now_ms)

    def _meet_offers(self, now_ms: int, finished: list[tuple[Job, SiteView, str]]) -> None:
        queue = self._queue
        if self.reserved and len(self.sites) > 1:
            self._hasten(now_ms)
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
                if not (choice := self._choose(best, willing, now_ms)):
                    break
                choice[0].take(choice[1], best)
                self._grant(best, choice[0], None, now_ms)
            if self._left_kb < before_kb:
                self._table.touch(best, now_ms)
            if best.ready:
                cores = best.resources.cores
                if (
                    cores > 1
                    and self._quotas.held(best.account, cores)
                    and _has_place(best, willing)
                ):
                    self._quotas.save_up(best.account, cores)
                queue.set_aside(best)
        self._quotas.saved_up.clear()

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
        return job.ready and not self._quotas.held(job.account, job.resources.cores)

    def _choose(self, job: Job, sites: list[SiteView], now_ms: int) -> Choice | None:
        """A policy that leaves a job waiting, though it fits somewhere, is not overruled."""
        choice = self._policy.choose(job, sites, now_ms)
        if choice or job.resources is ONE_CORE or any(site.best(job) for site in sites):
            return choice
        return wide.to_reserve(job, sites)

    def _hasten(self, now_ms: int) -> None:
        """Ask for a few reservations back, of those that another site would serve sooner."""
        for placed, site in list(islice(self.reserved.items(), _HASTENED_MAX)):
            del self.reserved[placed]
            job, instance = placed.job, placed.instance
            current = site.placed.get((job.id, instance.index)) is placed
            if not current or placed.wait_ms is None or job.added.spec.local:
                continue
            others = (each for each in self.sites.values() if each is not site and each.offers)
            if job.waiting or not (choice := wide.sooner_elsewhere(placed, others)):
                self.reserved[placed] = site
                continue
            choice[0].take(choice[1], job)
            job.returns = job.returns or {}
            job.returns[site.name] = Returns(0, now_ms + _SHUN_MS, reasons.SOONER.text)
            id = AttemptId(job.id, instance.index, instance.number, self._own)
            self.grant_for(site).stops.append(Stop.because(id, reasons.SOONER, checkpoint=False))

    def _follow_on(self, job: Job, site: SiteView, heater: str, now_ms: int) -> None:
        if not job.ticket or self._left_kb <= 0 or not self._may_start(job):
            return
        offer = next((offer for offer in site.fitting(job) if offer.heater == heater), None)
        rival = self._queue.best(site.largest_ms)
        if rival and rival is not job and rival.resources.cores > 1 and _has_place(rival, [site]):
            return  # it would never see a free core
        if offer and offer.free and (rival is None or rival.priority <= job.priority):
            site.take(offer, job)
            self._grant(job, site, heater, now_ms)
            self._table.touch(job, now_ms)

    def _grant(
        self, job: Job, site: SiteView, heater: str | None, now_ms: int, brief: bool = False
    ) -> None:
        instance = job.next_instance()
        instance.number += 1
        self._left_kb -= job.bulk_kb + FILE_CHARACTERS * len(instance.checkpoint) // 1024
        self._table.grant(job, instance, site.name, now_ms)
        site.placed[job.id, instance.index] = placed = Placed(job, instance)
        if brief and heater:
            placed.ahead_for = heater
            site.ahead[heater] += 1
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
                job.resources.memory_mb - job.memory_mb,
                brief,
            )
        )


def _has_place(job: Job, sites: list[SiteView]) -> bool:
    return any(site.best(job) or next(site.holding(job), None) for site in sites)


def _most_memory_mb(sites: list[SiteView]) -> float:
    most_mb = 0.0
    for site in sites:
        for offer in site.offers.values():
            for board in offer.boards:
                most_mb = max(most_mb, board.has.memory_mb or math.inf)
            if not offer.boards:
                return math.inf
    return most_mb


def _largest_ms(sites: list[SiteView]) -> list[float]:
    return [max(limits) for limits in zip(*(site.largest_ms for site in sites), strict=True)]

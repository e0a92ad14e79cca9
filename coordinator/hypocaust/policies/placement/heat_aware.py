"""The default policy: work goes where its heat is worth most.

In this order, an instance prefers a heater where it pre-empts nothing, where it will not be paused,
where it displaces backup heat, whose site holds its data, and that would use the most backup heat.
One that is both long and large passes over a tank that it would fill, and then be paused in.
"""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from hypocaust.policies.order import Rank
from hypocaust.policies.policy import Choice, FleetPolicy, Policy, SitePolicy
from hypocaust.policies.views.heater import Heater, Task
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import SiteView
from hypocaust.wire.resources import Resources
from hypocaust.wire.site import Offer

_HOUR_MS = 3_600_000
# A heater offers a core only if it has room for an instance of about this length.
_SHORT_MS = 1_500_000
_LARGE_W = 200  # well over what a tank loses
_ROOM_ENOUGH_MK = 3000  # for an instance of any length, since water is drawn while it runs


class _Fleet(FleetPolicy):
    looks_ahead = True

    def choices(self, job: Job, sites: Iterable[SiteView]) -> Iterable[Choice]:
        if _is_short(job.work_ms, job.resources):
            return super().choices(job, sites)
        fitting = [(site, offer) for site in sites for offer in site.fitting(job)]
        roomy = [each for each in fitting if not _stalls(job.work_ms, job.resources, each[1])]
        # Narrow work could keep every tank full for ever, so a wide instance has one left to cool.
        return roomy or (fitting if job.resources.cores > 1 or job.resources.gpus else ())

    def cost(self, job: Job, site: SiteView, offer: Offer) -> Rank:
        work_ms = job.work_ms * offer.width(job.resources)
        lacking_ms = work_ms - max(offer.forecast_ms, offer.room_ms, _SHORT_MS)
        return (
            not offer.free,
            max(0, lacking_ms) // _SHORT_MS,
            offer.backup_ms < min(work_ms, _SHORT_MS),
            not site.holds(job),
            -offer.backup_ms,
            -offer.room_ms,
        )


class _Site(SitePolicy):
    shortlist = 8

    def shortlist_for(self, task: Task) -> int:
        return 1 if _is_short(task.attempt.work_ms, task.needs) else self.shortlist

    def waits_for_room(self, task: Task, heater: Heater) -> bool:
        pull = heater.pull
        room_mk = pull.energy_j * 1000 // pull.capacity_j_per_k
        short = heater.room_ms < 0 and room_mk < _ROOM_ENOUGH_MK
        return short and task.width * heater.core_w >= _LARGE_W

    def rank(self, offer: Offer, high: bool) -> Rank:
        return (not offer.free, -offer.backup_ms, -offer.room_ms)

    def choose(
        self, task: Task, heaters: Sequence[Heater], now_ms: int
    ) -> tuple[Heater, int | None]:
        work_ms = task.attempt.work_ms
        if len(heaters) == 1:
            return heaters[0], None

        def cost(heater: Heater) -> Rank:
            offer = heater.offer
            assert offer is not None
            stalls = _stalls(work_ms, task.needs, offer)
            return (
                stalls,
                not offer.free,
                max(0, work_ms - _unpaused_ms(heater, heater.width(task))),
            )

        return min(heaters, key=cost), None


def _is_short(work_ms: int, needs: Resources) -> bool:
    return work_ms * needs.cores <= _SHORT_MS and not needs.gpus


def _is_large(work_ms: int, watts: float) -> bool:
    return work_ms > _SHORT_MS and watts >= _LARGE_W


def _stalls(work_ms: int, needs: Resources, offer: Offer) -> bool:
    width = offer.width(needs)
    return (
        offer.stores
        and _is_large(work_ms, width * offer.core_w)
        and offer.room_ms < work_ms * width
        and offer.room_ms * offer.mk_per_work_h < _ROOM_ENOUGH_MK * _HOUR_MS
    )


def _unpaused_ms(heater: Heater, width: int) -> int:
    """The work that a task with this many cores' heat could do before the heater wants none."""
    pull = heater.pull
    if not pull.forecast_j:
        return heater.room_ms // width
    cores = heater.running_cores + heater.waiting_cores + width
    # A tank keeps its cores for those that came first. A room shares its heat among all of them.
    if pull.kind == "room":
        cores = max(width, sum(board.has.cores for board in heater.allocators))
    hour_j = heater.core_w * 3600
    hours = sum(min(1, heat_j / cores / hour_j) for heat_j in takewhile(bool, pull.forecast_j))
    return round(hours * _HOUR_MS * pull.core_pm / 1000)


def POLICY() -> Policy:
    return Policy(_Fleet(), _Site())

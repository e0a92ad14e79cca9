"""When a waiting job may start: once the heaters' forecasts have covered the work ahead of it.

It is a guess, since work of a higher rank may yet come. It is rounded, so that it tells little of
any one home. A long queue is sampled, so asking costs the same however many wait.
"""

from bisect import bisect_left
from collections.abc import Collection, Mapping
from itertools import accumulate
from typing import TypeVar

from hypocaust.policies.order import Order, Rank
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import SiteView
from hypocaust_firmware.wire.fields import FORECAST_HOURS

T = TypeVar("T")

_HOUR_MS = 3_600_000
_STEP_MS = 300_000
_SAMPLES = 500
_FRESH_MS = 1000


class Estimates:
    def __init__(
        self, order: Order, jobs: Mapping[int, Job], sites: Mapping[str, SiteView]
    ) -> None:
        self._order, self._jobs, self._sites = order, jobs, sites
        self._counted_ms: int | None = None
        self._ranks: list[tuple[Rank, int]] = []
        self._core_ms: list[int] = []  # of the jobs before each of those
        self._gpu_ms: list[int] = []
        self._running_ms: list[int] = []  # by hour, of what is at the sites

    def wanted(self, job: Job) -> bool:
        """Whether any heater that could run it expects to want heat."""
        return any(self._supply_ms(job)[0])

    def wait_ms(self, job: Job, now_ms: int) -> int | None:
        """None if no start is in sight."""
        supply_ms, cores_per_gpu = self._supply_ms(job)
        if not any(supply_ms):
            return None
        if self._counted_ms is None or not 0 <= now_ms - self._counted_ms < _FRESH_MS:
            self._count(now_ms)
        outlooks = [each for site in self._sites.values() for each in site.outlook]
        share = sum(supply_ms) / sum(sum(each.work_ms) for each in outlooks)
        place = bisect_left(self._ranks, (self._order.rank(job, self._counted_ms or 0), job.id))
        ahead_ms = share * self._core_ms[place] + cores_per_gpu * self._gpu_ms[place]
        for hour, hour_ms in enumerate(supply_ms):
            ahead_ms += share * self._running_ms[hour]
            if ahead_ms < hour_ms:
                step_ms = _HOUR_MS if hour else _STEP_MS
                return round((hour + ahead_ms / hour_ms) * _HOUR_MS / step_ms) * step_ms
            ahead_ms -= hour_ms
        return None

    def _supply_ms(self, job: Job) -> tuple[list[int], float]:
        """The work of each hour on boards that suit it, and the cores that go with one GPU."""
        supply_ms, cores_per_gpu = [0] * FORECAST_HOURS, 0.0
        for site in self._sites.values():
            for outlook in site.outlook if job.dataset_bytes <= site.disk_bytes else ():
                if not outlook.board.lack(job.resources):
                    for hour, work_ms in enumerate(outlook.work_ms):
                        supply_ms[hour] += work_ms
                    if job.resources.gpus and outlook.board.gpus:
                        cores_per_gpu = outlook.board.cores / outlook.board.gpus
        return supply_ms, cores_per_gpu

    def _count(self, now_ms: int) -> None:
        self._counted_ms, rank = now_ms, self._order.rank
        jobs, each = _sampled(self._jobs.values())
        queued = sorted(((rank(job, now_ms), job.id), job) for job in jobs if job.ticket)
        self._ranks = [key for key, _ in queued]
        left = [(each * job.waiting * job.work_ms, job.resources) for _, job in queued]
        self._core_ms = list(accumulate((ms * needs.cores for ms, needs in left), initial=0))
        self._gpu_ms = list(accumulate((ms * needs.gpus for ms, needs in left), initial=0))
        self._running_ms = [0] * FORECAST_HOURS
        for site in self._sites.values():
            out, each = _sampled(site.placed.values())
            for placed in out:
                done_ms = placed.instance.done_ms + placed.done_ms
                left_ms = max(placed.job.work_ms - done_ms, done_ms // 4)
                for hour in range(min(FORECAST_HOURS, -(-left_ms // _HOUR_MS))):
                    hour_ms = min(_HOUR_MS, left_ms - hour * _HOUR_MS)
                    self._running_ms[hour] += each * hour_ms * placed.job.resources.cores


def _sampled(items: Collection[T]) -> tuple[list[T], int]:
    """Some of them, and how many each stands for."""
    step = 1 + len(items) // _SAMPLES
    return list(items)[::step], step

"""Finds the jobs that no board will ever run, so that they end with a reason and wait no longer.

It errs towards waiting: a heater that is enrolled but has never been heard might run anything.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hypocaust.core.fleet.config import FleetConfig
from hypocaust.core.fleet.ratings import Ratings
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import SiteView
from hypocaust.wire import reasons
from hypocaust.wire.reasons import Reason
from hypocaust.wire.work import Ending

_REFUSED_SILENCES = 6  # a refusal may come of an outage, so it must outlast several
_REFUSED_TIMES = 10


@dataclass(slots=True)
class _Refusals:
    """Of one job, since it last ran anywhere."""

    since_ms: int = 0  # when the last heater joined in
    last_ms: int = 0
    times: int = 0
    reason: Reason = reasons.NONE
    heaters: set[str] = field(default_factory=set)


class Hopeless:
    def __init__(
        self,
        config: FleetConfig,
        ratings: Ratings,
        jobs: Mapping[int, Job],
        sites: Mapping[str, SiteView],
    ) -> None:
        self._config, self._ratings, self._jobs, self._sites = config, ratings, jobs, sites
        self._seen: object = None  # the fleet at the last sweep
        self._checked: object = None  # the fleet against which every job has been checked
        self._refusals: dict[int, _Refusals] = {}

    def at_once(self, job: Job) -> str:
        """Why a new job can never run. While heaters are still turning up, a sweep will say."""
        reason = self._ratings.why_never(job, self._sites)
        if reason and self._seen != self._fleet():
            self._checked, reason = None, ""
        return reason

    def note(self, now_ms: int, job: Job, ending: Ending) -> None:
        """See how one of its attempts ended. A site repeats a heater's refusal for a while."""
        if ending.outcome != "returned":
            self._refusals.pop(job.id, None)
            return
        if ending.code == reasons.INPUT_LOST.code:  # no other heater would fare better
            if self._refusals.get(job.id, _Refusals()).reason != reasons.INPUT_LOST:
                self._refusals[job.id] = _Refusals(now_ms, reason=reasons.INPUT_LOST)
        elif ending.heater and ending.code not in reasons.PASSING:
            refusals = self._refusals.setdefault(job.id, _Refusals())
            refusals.reason = Reason(ending.code, ending.reason)
            if ending.heater not in refusals.heaters:
                refusals.heaters.add(ending.heater)
                refusals.since_ms = now_ms
        if (earlier := self._refusals.get(job.id)) and earlier.reason.code == ending.code:
            earlier.times, earlier.last_ms = earlier.times + 1, now_ms

    def sweep(self, now_ms: int) -> list[tuple[Job, str]]:
        before, self._seen = self._seen, self._fleet()
        self._refusals = {id: each for id, each in self._refusals.items() if id in self._jobs}
        if before != self._seen:
            return []
        found = [(self._jobs[id], self._why_refused(now_ms, id)) for id in self._refusals]
        if self._checked != self._seen:
            self._checked = self._seen
            found += ((j, self._ratings.why_never(j, self._sites)) for j in self._jobs.values())
        return [(job, reason) for job, reason in found if reason and not job.progress.closed]

    def _fleet(self) -> object:
        return self._ratings.version, [site.disk_bytes for site in self._sites.values()]

    def _why_refused(self, now_ms: int, job: int) -> str:
        refusals, silence_ms = self._refusals[job], self._config.silence_ms
        lasted_ms = refusals.last_ms - refusals.since_ms
        starts = (instance.started_ms for instance in self._jobs[job].open.values())
        if refusals.reason == reasons.INPUT_LOST:  # the wait is for a disk that is only away
            return refusals.reason.text if lasted_ms >= silence_ms and not any(starts) else ""
        if refusals.times < _REFUSED_TIMES or lasted_ms < _REFUSED_SILENCES * silence_ms:
            return ""
        running = any(at_ms and now_ms - at_ms > silence_ms for at_ms in starts)
        if running or not self._ratings.heaters() <= refusals.heaters:
            return ""
        return f"every heater hands it back: {refusals.reason.text}"

"""What each heater can draw and run. Devices are believed only as far as their rating goes."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import SiteView
from hypocaust.wire.site import Rating
from hypocaust.wire.work import Ending

# A rating is an installer's estimate, and an honest meter must not be cut short by it.
MARGIN = 2
_SLACK_MS = 1000
_UNRATED = Rating("unrated", boards=1, cores=64, board_w=5000, core_pm=100_000)


class Ratings:
    """Power and speed are the operator's word if a heater is enrolled, else its controller's."""

    def __init__(self, stored: Iterable[Rating]) -> None:
        self._heard = {rating.heater: rating for rating in stored}
        self._told: dict[str, tuple[str, Rating]] = {}
        self._enrolled: Mapping[str, Rating | None] = {}
        self._best: tuple[float, float, set[str]] | None = None
        self.version = 0  # rises with every change

    def enrol(self, heaters: Mapping[str, Rating | None]) -> None:
        """None is a heater that was revoked."""
        self._enrolled, self._best = heaters, None
        self.version += 1

    def repeats(self, site: str, rating: Rating) -> bool:
        """Whether the site said the same last time, as it does with nearly every reading."""
        before, self._told[rating.heater] = self._told.get(rating.heater), (site, rating)
        return before == (site, rating)

    def hear(self, rating: Rating) -> Rating | None:
        """Returns what is to be stored, if this is news."""
        old = self._heard.get(rating.heater)
        if old and rating.memory_mb is None and old.boards == rating.boards:
            # A site that has just started has not heard from the boards that sleep.
            rating = replace(rating, memory_mb=old.memory_mb, network_mb=old.network_mb)
        if rating == old:
            return None
        self._heard[rating.heater], self._best = rating, None
        self.version += 1
        return rating

    def most_w(self, heater: str) -> int:
        """The most that one of its boards is believed to draw."""
        return MARGIN * self._of(heater).board_w

    def most_j(self, heater: str, span_ms: int) -> int:
        return self.most_w(heater) * (max(0, span_ms) + _SLACK_MS) // 1000

    def most_work_ms(self, heater: str, span_ms: int) -> int:
        return MARGIN * self._of(heater).core_pm * (max(0, span_ms) + _SLACK_MS) // 1000

    def bound(self, ending: Ending, span_ms: int) -> Ending:
        """The ending, with no more in it than its board could have done in that time."""
        heater, most_ms = ending.heater, max(0, span_ms) + _SLACK_MS
        claimed = ending.energy_j, ending.work_ms, ending.cpu_ms, ending.elapsed_ms
        energy_j, work_ms, cpu_ms, elapsed_ms = bounded = (
            min(ending.energy_j, self.most_j(heater, span_ms)),
            min(ending.work_ms, self.most_work_ms(heater, span_ms)),
            min(ending.cpu_ms, MARGIN * self._of(heater).cores * most_ms),
            min(ending.elapsed_ms, most_ms),
        )
        if bounded == claimed:
            return ending
        return replace(
            ending, energy_j=energy_j, work_ms=work_ms, cpu_ms=cpu_ms, elapsed_ms=elapsed_ms
        )

    def heaters(self) -> set[str]:
        """All that are enrolled or have been heard, and are not revoked."""
        names = self._heard.keys() | self._enrolled.keys()
        return {name for name in names if self._enrolled.get(name, _UNRATED)}

    def why_never(self, job: Job, sites: Mapping[str, SiteView]) -> str:
        """Why no board could ever run the job. Empty if one could, or if one is yet to be heard."""
        program = job.added.spec.program
        if not (job.memory_mb or program.network or job.dataset_bytes):
            return ""
        memory_mb, network_mb, homes = self._survey()
        if job.memory_mb > memory_mb:
            return f"no board has {job.memory_mb} MB of memory; the largest has {memory_mb} MB"
        if program.network and not network_mb:
            return "it needs the network, which no board allows"
        if program.network and job.memory_mb > network_mb:
            return f"no board that allows the network has {job.memory_mb} MB of memory"
        disks = [sites[name].disk_bytes if name in sites else 0 for name in homes]
        if disks and all(0 < disk_bytes < job.dataset_bytes for disk_bytes in disks):
            return (
                f"its inputs ({job.dataset_bytes / 1e9:.3g} GB) are larger than any site's disk"
                f" ({max(disks) / 1e9:.3g} GB)"
            )
        return ""

    def _survey(self) -> tuple[float, float, set[str]]:
        """The largest board's memory, the same of those that allow the network, and the sites."""
        if self._best is None:
            each = [self._heard.get(name, _UNRATED) for name in self.heaters()] or [_UNRATED]
            self._best = (
                max(math.inf if one.memory_mb is None else one.memory_mb for one in each),
                max(math.inf if one.network_mb is None else one.network_mb for one in each),
                {one.site for one in each},
            )
        return self._best

    def _of(self, heater: str) -> Rating:
        return self._enrolled.get(heater) or self._heard.get(heater, _UNRATED)

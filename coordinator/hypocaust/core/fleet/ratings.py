"""What each heater can draw and run. Devices are believed only as far as their rating goes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from hypocaust.core.fleet.waiting import needed
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import SiteView
from hypocaust.wire.resources import (
    LACKS,
    MEMORY_MAX_MB,
    ONE_CORE,
    REFERENCE_PM,
    Capacity,
    Resources,
)
from hypocaust.wire.site import Rating
from hypocaust.wire.work import Ending
from hypocaust_firmware.wire.fields import CORES_MAX

# A rating is an installer's estimate, and an honest meter must not be cut short by it.
MARGIN = 2
_SLACK_MS = 1000
_UNRATED = Rating("unrated", boards=1, cores=64, board_w=5000, core_pm=100_000)


class Ratings:
    """Power and speed are the operator's word if a heater is enrolled, else its controller's.

    Where the operator has stated no speed, the one that its boards have measured is believed too.
    That moves only estimates: bills are in joules, and those are held to the rated watts.
    """

    def __init__(self, stored: Iterable[Rating]) -> None:
        self._heard = {rating.heater: rating for rating in stored}
        self._told: dict[str, tuple[str, Rating]] = {}
        self._enrolled: Mapping[str, Rating | None] = {}
        self._best: tuple[set[Capacity], set[str]] | None = None
        self.version = 0  # rises with every change

    def enrol(self, heaters: Mapping[str, Rating | None]) -> None:
        """None is a heater that was revoked."""
        self._enrolled, self._best = heaters, None
        self.version += 1

    def repeats(self, site: str, rating: Rating) -> bool:
        """Whether the site said the same last time, as it does with nearly every reading."""
        before, self._told[rating.heater] = self._told.get(rating.heater), (site, rating)
        return before == (site, rating)

    def forget_told(self, site: str) -> None:
        self._told = {heater: told for heater, told in self._told.items() if told[0] != site}

    def with_boards(self, heater: str) -> Rating | None:
        """Its rating, if that says what each board has."""
        rating = self._heard.get(heater)
        return rating if rating and rating.capacities else None

    def believed_mb(self, heater: str, claimed_mb: int) -> int:
        rating = self.with_boards(heater)
        most_mb = max(has.memory_mb for has in rating.capacities) if rating else claimed_mb
        return min(claimed_mb, most_mb, MEMORY_MAX_MB)

    def hear(self, rating: Rating) -> Rating | None:
        """Returns what is to be stored, if this is news."""
        old = self._heard.get(rating.heater)
        if old and not rating.capacities and old.boards == rating.boards:
            # A site that has just started has not heard from the boards that sleep.
            fastest = rating.measured_pm or old.measured_pm
            rating = replace(rating, capacities=old.capacities, measured_pm=fastest)
            if any(has.gpus for has in old.capacities):
                rating = replace(rating, board_w=max(rating.board_w, old.board_w))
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
        most_pm = max(MARGIN * self._of(heater).core_pm, self.measured_pm(heater))
        return most_pm * (max(0, span_ms) + _SLACK_MS) // 1000

    def lasts_ms(self, heater: str, work_ms: int) -> int:
        """The time that one of its cores takes over that work, at full speed."""
        rating = self._of(heater)
        stated_pm = REFERENCE_PM if rating is _UNRATED else rating.core_pm
        return work_ms * REFERENCE_PM // max(1, self.measured_pm(heater) or stated_pm)

    def measured_pm(self, heater: str) -> int:
        """The speed that its boards have measured, if that is believed; otherwise 0."""
        claimed_pm = self._heard.get(heater, _UNRATED).measured_pm
        return claimed_pm and min(claimed_pm, self._of(heater).measured_pm)

    def bound(self, ending: Ending, span_ms: int) -> Ending:
        """The ending, with no more in it than its board could have done in that time."""
        rating, most_ms = self._of(ending.heater), max(0, span_ms) + _SLACK_MS
        claimed = ending.energy_j, ending.work_ms, ending.cpu_ms, ending.elapsed_ms
        energy_j, work_ms, cpu_ms, elapsed_ms = bounded = (
            min(ending.energy_j, MARGIN * rating.board_w * most_ms // 1000),
            min(ending.work_ms, self.most_work_ms(ending.heater, span_ms)),
            min(ending.cpu_ms, MARGIN * rating.cores * most_ms),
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
        needs = job.added.spec.program.needs()
        if needs is ONE_CORE and not job.dataset_bytes:
            return ""
        boards, homes = self._survey()
        if all(has.lack(needs) for has in boards):
            return _why_none(needs, boards)
        disks = [sites[name].disk_bytes if name in sites else 0 for name in homes]
        if disks and all(0 < disk_bytes < job.dataset_bytes for disk_bytes in disks):
            return (
                f"its inputs ({job.dataset_bytes / 1e9:.3g} GB) are larger than any site's disk"
                f" ({max(disks) / 1e9:.3g} GB)"
            )
        return ""

    def _survey(self) -> tuple[set[Capacity], set[str]]:
        """Every sort of board that there may be, and the sites."""
        if self._best is None:
            each = [self._heard.get(name, _UNRATED) for name in self.heaters()] or [_UNRATED]
            boards = {has for one in each for has in one.capacities}
            if not all(one.capacities for one in each):
                boards |= {self._unheard(name) for name in self.heaters() or [""]}
            self._best = boards, {one.site for one in each}
        return self._best

    def _unheard(self, heater: str) -> Capacity:
        """What a board might have, if its heater has one that never spoke."""
        if rating := self.with_boards(heater):
            return rating.capacities[0]
        cores = self._of(heater).cores if heater in self._heard else 0
        return Capacity(cores if 0 < cores < CORES_MAX else CORES_MAX)

    def _of(self, heater: str) -> Rating:
        return self._enrolled.get(heater) or self._heard.get(heater, _UNRATED)


def _why_none(needs: Resources, boards: set[Capacity]) -> str:
    """Names the need that the closest boards lack, and the most that they have of it."""
    lack = max(filter(None, (has.lack(needs) for has in boards)), key=LACKS.index)
    closest = [has for has in boards if has.lack(needs) == lack]
    which = "no board" if len(closest) == len(boards) else "no board that otherwise suits it"
    match lack:
        case "network":
            narrowed = "" if which == "no board" else " of its architecture"
            return f"it needs the network, which no board{narrowed} allows"
        case "architecture":
            names = sorted({has.architecture for has in boards if has.architecture})
            return f"no board has {needed(lack, needs)}" + (
                f"; there are {', '.join(names)}" * bool(names)
            )
        case "gpus":
            most = str(max(has.gpus or 0 for has in closest))
        case "cores":
            most = str(max(has.cores for has in closest))
        case "memory":
            most = f"{max(has.memory_mb for has in closest)} MB"
    return f"{which} has {needed(lack, needs)}" + (f"; the largest has {most}" * (most != "0"))

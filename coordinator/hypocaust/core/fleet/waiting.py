"""Says, in a customer's words, why a job's instances are not running, and when they may start."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from hypocaust.core.fleet.estimates import Estimates
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import SiteView
from hypocaust.wire.resources import LACKS, ONE_CORE, Lack, Resources
from hypocaust.wire.site import Offer
from hypocaust_firmware.wire.fields import FORECAST_HOURS

_MINUTE_MS = 60_000
_NOT_WANTED = (
    "no start is in sight, as no heater that could run it expects to want heat "
    f"in the next {FORECAST_HOURS} hours"
)
_TOO_MUCH_AHEAD = f"no start is in sight, as the work ahead of it fills {FORECAST_HOURS} hours"
_PAUSED = "its heater wants no heat now, or has lost touch with its board"


class Why(NamedTuple):
    text: str
    wait_ms: int | None = None  # until its next instance is expected to start
    paused: int = 0  # instances


def why(
    job: Job, sites: Mapping[str, SiteView], held: str, estimates: Estimates, now_ms: int
) -> Why:
    """`held` is why its account may not start it, if that is so."""
    found = _why_waiting(job, sites, held, estimates, now_ms)
    if not job.paused:
        return found
    some = "" if job.size == 1 else f"{job.paused:,} "
    text = f"{some}paused: {_PAUSED}" + (f"; {found.text}" if found.text else "")
    return Why(text, found.wait_ms, job.paused)


def needed(lack: Lack, needs: Resources) -> str:
    """What is lacking, to follow "no board has"."""
    match lack:
        case "architecture":
            return f"the architecture {needs.architecture}"
        case "network":
            return "the network"
        case "gpus":
            return "a GPU" if needs.gpus == 1 else f"{needs.gpus} GPUs"
        case "cores":
            return "a core" if needs.cores == 1 else f"{needs.cores} cores"
        case "memory":
            return f"{needs.memory_mb} MB of memory" if needs.memory_mb else "memory to spare"


def _why_waiting(
    job: Job, sites: Mapping[str, SiteView], held: str, estimates: Estimates, now_ms: int
) -> Why:
    if job.needs:
        return Why("waiting for job " + ", ".join(map(str, sorted(job.needs)[:5])))
    if job.lacks_inputs:
        return Why("the results that it takes as inputs are being gathered")
    if not job.waiting:
        return _at_sites(job, sites)
    if text := held or _hindrance(job, sites.values(), now_ms):
        return Why(text)
    klass = job.priority_class
    offers = [each for site in sites.values() for each in site.offers.values() if each.slots[klass]]
    if not offers and not estimates.wanted(job) and any(site.unled for site in sites.values()):
        return Why("an agent is connected, but its heater has no controller to ask for heat")
    text, too_large = _no_room(job, offers)
    wait_ms = estimates.wait_ms(job, now_ms)
    if wait_ms is None:
        return Why(f"{text}; {_TOO_MUCH_AHEAD if estimates.wanted(job) else _NOT_WANTED}")
    if too_large:  # forecasts are of heat in all, and not of how much is asked for at once
        return Why(f"{text}; no start is in sight until one wants more")
    return Why(f"{text}; expected to start {_when(wait_ms)}", wait_ms)


def _hindrance(job: Job, sites: Collection[SiteView], now_ms: int) -> str:
    """A reason that has nothing to do with heat."""
    if job.capped:
        return f"at its cap of {job.added.spec.array.cap} at once"
    for returned in (job.returns or {}).values():
        if returned.until_ms > now_ms:
            return f"handed back by a site: {returned.reason}"
    if job.added.spec.local:
        return "behind other local jobs"
    if not sites:
        return "no site has reported"
    if job.dataset_bytes > (disk_bytes := max(site.disk_bytes for site in sites)):
        return (
            f"its inputs ({job.dataset_bytes / 1e9:.3g} GB) are larger than any site's disk"
            f" ({disk_bytes / 1e9:.3g} GB)"
        )
    return ""


def _no_room(job: Job, offers: list[Offer]) -> tuple[str, bool]:
    """The reason, and whether it is that the job gives more heat than any heater asks for."""
    needs = job.resources
    if not offers:
        return "no heater with a free core wants heat at this priority", False
    boards = [(offer, board) for offer in offers for board in offer.boards]
    if boards and needs is not ONE_CORE:
        able = [(offer, board) for offer, board in boards if not board.has.lack(needs)]
        lacks = [board.lack(needs) for _, board in able or boards]
        if able and not any(offer.suits(board.has, needs, 0) for offer, board in able):
            watts = min(board.has.watts(needs, offer.core_w) for offer, board in able)
            return f"no heater asks for the {watts:,.0f} W that it draws", True
        if all(lacks):
            lack = max(filter(None, lacks), key=LACKS.index)  # of the board that comes closest
            return f"no free board has {needed(lack, needs)}", False
    if all(
        offer.room_ms < job.fit_ms * offer.width(needs)
        and (offer.bounded or (offer.lasting and offer.longest_ms(job.priority_class) < job.fit_ms))
        for offer in offers
    ):
        return f"no heater has room for the heat of {job.work_ms / 1000:,.0f} s of work", True
    return "behind other jobs, or held for a better heater", False


def _at_sites(job: Job, sites: Mapping[str, SiteView]) -> Why:
    for instance in job.open.values():
        if instance.started_ms is None and instance.site is not None:
            placed = sites[instance.site].placed[job.id, instance.index]
            if placed.fetching:
                return Why("its inputs are on their way")
            if placed.wait_ms is None:
                return Why("waiting for a core at a site")
            step_ms = _MINUTE_MS if placed.wait_ms < 60 * _MINUTE_MS else 60 * _MINUTE_MS
            wait_ms = -(-(placed.wait_ms or 1) // step_ms) * step_ms
            return Why(
                f"a board is being cleared for it; expected to start {_when(wait_ms)}", wait_ms
            )
    return Why("")


def _when(wait_ms: int) -> str:
    minutes = wait_ms // _MINUTE_MS
    if not minutes:
        return "within the hour"
    return f"in about {minutes} min" if minutes < 60 else f"in about {round(minutes / 60)} h"

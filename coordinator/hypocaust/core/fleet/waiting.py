"""Says, in a customer's words, why a job's instances are not running."""

from collections.abc import Collection

from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import SiteView


def why_waiting(job: Job, sites: Collection[SiteView], held: str, now_ms: int) -> str:
    """`held` is why its account may start nothing, if that is so."""
    if job.needs:
        return "waiting for job " + ", ".join(map(str, sorted(job.needs)[:5]))
    if job.lacks_inputs:
        return "the results that it takes as inputs are being gathered"
    if not job.waiting:
        return _at_sites(job, sites)
    if held:
        return held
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
    offers = [
        offer for site in sites for offer in site.offers.values() if offer.slots[job.priority_class]
    ]
    if not offers:
        return "no heater with a free core wants heat at this priority"
    if all(offer.memory_mb is not None and offer.memory_mb < job.memory_mb for offer in offers):
        return f"no free board has {job.memory_mb} MB of memory"
    if all(offer.bounded and offer.room_ms < job.fit_ms for offer in offers):
        return f"no heater has room for the heat of {job.work_ms / 1000:,.0f} s of work"
    return "behind other jobs, or held for a better heater"


def _at_sites(job: Job, sites: Collection[SiteView]) -> str:
    by_name = {site.name: site for site in sites}
    for instance in job.open.values():
        if instance.started_ms is None and instance.site is not None:
            fetching = by_name[instance.site].placed[job.id, instance.index].fetching
            return "its inputs are on their way" if fetching else "waiting for a core at a site"
    return ""

"""As `standard`, but sites that hold all of a job's datasets come first."""

from collections.abc import Iterable, Sequence

from hypocaust.policies.order import Rank
from hypocaust.policies.placement.standard import Standard
from hypocaust.policies.policy import Policy
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import SiteView
from hypocaust.wire.site import Offer


class Locality(Standard):
    """At submission it also copies the datasets to the `replicas` least loaded disks."""

    def __init__(self, replicas: int = 0) -> None:
        self._replicas = replicas
        self._copied: dict[frozenset[str], set[str]] = {}

    def cost(self, job: Job, site: SiteView, offer: Offer) -> Rank:
        # A copy on its way counts: it will be there before one that has not been asked for.
        coming = site.name in self._copied.get(job.datasets, ())
        return (not site.holds(job), not coming, *super().cost(job, site, offer))

    def copies(self, job: Job, sites: Sequence[SiteView]) -> Iterable[SiteView]:
        if not self._replicas:
            return ()
        emptiest = sorted(sites, key=lambda site: site.disk_bytes - site.free_bytes)
        chosen = emptiest[: self._replicas]
        self._copied.pop(job.datasets, None)
        self._copied[job.datasets] = {site.name for site in chosen}
        if len(self._copied) > _REMEMBERED:
            del self._copied[next(iter(self._copied))]
        return chosen


_REMEMBERED = 1024


def POLICY() -> Policy:
    return Policy(Locality())

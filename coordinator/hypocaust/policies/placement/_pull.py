"""What deFab's two policies share: a heater queues as much work as its pull has room for."""

from collections.abc import Callable, Iterable

from hypocaust.policies.order import Rank
from hypocaust.policies.policy import Choice, FleetPolicy, Policy, SitePolicy
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import SiteView
from hypocaust.wire.site import Offer

Preference = Callable[[Offer], Rank]


class _Fleet(FleetPolicy):
    def __init__(self, preference: Preference) -> None:
        self._preference = preference

    def choices(self, job: Job, sites: Iterable[SiteView]) -> Iterable[Choice]:
        return ((site, offer) for site in sites for offer in site.fitting(job))

    def cost(self, job: Job, site: SiteView, offer: Offer) -> Rank:
        return self._preference(offer)


class _Site(SitePolicy):
    backlog = 32

    def __init__(self, preference: Preference) -> None:
        self._preference = preference

    def rank(self, offer: Offer, high: bool) -> Rank:
        return self._preference(offer)


def by_pull(preference: Preference) -> Policy:
    return Policy(_Fleet(preference), _Site(preference))

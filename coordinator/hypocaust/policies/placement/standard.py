"""Qarnot's dispatcher: background slots, then low, then high; the fullest site first."""

from collections.abc import Iterable

from hypocaust.policies.order import Rank
from hypocaust.policies.policy import Choice, FleetPolicy, Policy
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import SiteView
from hypocaust.wire.site import Offer


class Standard(FleetPolicy):
    follows_on = True

    def choices(self, job: Job, sites: Iterable[SiteView]) -> Iterable[Choice]:
        for site in sites:
            if offer := min(site.fitting(job), key=_tier, default=None):
                yield site, offer

    def cost(self, job: Job, site: SiteView, offer: Offer) -> Rank:
        return (*_tier(offer), site.slots[offer.accepts])


def _tier(offer: Offer) -> tuple[bool, int]:
    return not offer.free, offer.accepts


def POLICY() -> Policy:
    return Policy(Standard())

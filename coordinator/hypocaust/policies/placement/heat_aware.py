"""The default policy: work goes where its heat is worth most."""

from hypocaust.fleet.job import Job
from hypocaust.fleet.site_view import SiteView
from hypocaust.policies.order import Rank
from hypocaust.policies.policy import FleetPolicy, Policy, SitePolicy
from hypocaust.wire.site import Offer


class _Fleet(FleetPolicy):
    def cost(self, job: Job, site: SiteView, offer: Offer) -> Rank:
        return (not offer.free, not site.holds(job), -offer.backup_ms, -offer.room_ms)


class _Site(SitePolicy):
    def rank(self, offer: Offer, high: bool) -> Rank:
        return (not offer.free, -offer.backup_ms, -offer.room_ms)


def POLICY() -> Policy:
    return Policy(_Fleet(), _Site())

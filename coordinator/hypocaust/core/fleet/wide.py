"""The fleet's part in reservations: which heater is to make room for an instance, and when another
site should have it instead. The site then keeps a board for it: see core/site/reservations.py.
"""

from collections.abc import Iterable

from hypocaust.policies.policy import Choice
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import Placed, SiteView
from hypocaust.wire.site import Offer

_WORTH_MOVING_MS = 600_000
_ATTEMPTS_MAX = 4  # after which estimates no longer move an instance


def to_reserve(job: Job, sites: Iterable[SiteView]) -> Choice | None:
    """Where it can pre-empt, else where least work stands in its way."""
    klass, cores = job.priority_class, job.resources.cores
    return min(
        ((site, offer) for site in sites for offer in site.holding(job)),
        key=lambda choice: (choice[1].slots[klass] < cores, _clear_ms(choice[1])),
        default=None,
    )


def sooner_elsewhere(placed: Placed, others: Iterable[SiteView]) -> Choice | None:
    """Where an instance with a reservation would start at once, or in a fraction of the time."""
    job, others = placed.job, list(others)
    for site in others:
        if offer := next((offer for offer in site.fitting(job) if offer.free), None):
            return site, offer
    if placed.instance.number < _ATTEMPTS_MAX and (choice := to_reserve(job, others)):
        worth_it = 4 * _clear_ms(choice[1]) + _WORTH_MOVING_MS < (placed.wait_ms or 0)
        return choice if worth_it else None
    return None


def _clear_ms(offer: Offer) -> int:
    return offer.queued_ms // max(1, offer.most_cores)

"""First Requested, First Served: the oldest pull gets all the work that it has room for."""

from functools import partial

from hypocaust.policies.placement._pull import by_pull

POLICY = partial(by_pull, lambda offer: (offer.asked_ms,))

"""Resource and Load Aware: each instance goes to the heater that would end up coldest.

Temperatures are hypothetical (once all bound work is done) and taken against each target, so
that tanks and rooms can share a fleet.
"""

from functools import partial

from hypocaust.policies.placement._pull import by_pull

POLICY = partial(by_pull, lambda offer: (offer.temp_mc - offer.target_mc,))

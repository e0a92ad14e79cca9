"""The baseline for `solar`: sites take turns, and so do the heaters of each site."""

from collections.abc import Sequence
from itertools import count

from hypocaust.policies.order import Rank
from hypocaust.policies.policy import Choice, FleetPolicy, Policy, SitePolicy
from hypocaust.policies.views.heater import Heater, Task
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import SiteView
from hypocaust.wire.site import Offer


class _Fleet(FleetPolicy):
    def __init__(self) -> None:
        self._served: dict[str, int] = {}
        self._turns = count(1)

    def cost(self, job: Job, site: SiteView, offer: Offer) -> Rank:
        return (not offer.free, self._served.get(site.name, 0))

    def choose(self, job: Job, sites: Sequence[SiteView], now_ms: int) -> Choice | None:
        if choice := super().choose(job, sites, now_ms):
            self._served[choice[0].name] = next(self._turns)
        return choice


class _Site(SitePolicy):
    def __init__(self) -> None:
        self._served: dict[str, int] = {}
        self._turns = count(1)

    def rank(self, offer: Offer, high: bool) -> Rank:
        return (not offer.free, self._served.get(offer.heater, 0))

    def choose(
        self, task: Task, heaters: Sequence[Heater], now_ms: int
    ) -> tuple[Heater, int | None]:
        self._served[heaters[0].id] = next(self._turns)
        return heaters[0], None


def POLICY() -> Policy:
    return Policy(_Fleet(), _Site())

"""As `standard`, with every dataset copied to every site at submission."""

from collections.abc import Iterable, Sequence

from hypocaust.fleet.job import Job
from hypocaust.fleet.site_view import SiteView
from hypocaust.policies.placement.standard import Standard
from hypocaust.policies.policy import Policy


class FullReplicate(Standard):
    instant_copies = True

    def copies(self, job: Job, sites: Sequence[SiteView]) -> Iterable[SiteView]:
        return sites


def POLICY() -> Policy:
    return Policy(FullReplicate())

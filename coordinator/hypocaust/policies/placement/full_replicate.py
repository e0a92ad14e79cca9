"""As `standard`, with every dataset copied to every site at submission."""

from collections.abc import Iterable, Sequence

from hypocaust.policies.placement.standard import Standard
from hypocaust.policies.policy import Policy
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import SiteView


class FullReplicate(Standard):
    instant_copies = True

    def copies(self, job: Job, sites: Sequence[SiteView]) -> Iterable[SiteView]:
        return sites


def POLICY() -> Policy:
    return Policy(FullReplicate())

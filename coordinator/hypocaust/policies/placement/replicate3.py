"""As `locality`, and a new job's datasets are copied to the 3 least loaded disks."""

from hypocaust.policies.placement.locality import Locality
from hypocaust.policies.policy import Policy


def POLICY() -> Policy:
    return Policy(Locality(replicas=3))

"""The default order: the highest priority first, then the oldest."""

from hypocaust.fleet.job import Job
from hypocaust.policies.order import Order, Rank


class Priority(Order):
    def rank(self, job: Job, now_ms: int) -> Rank:
        return (-job.priority, job.submitted_ms)


ORDER = Priority

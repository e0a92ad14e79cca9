"""Qarnot's order: the highest priority first, then the job with the fewest instances out."""

from hypocaust.policies.order import Order, Rank
from hypocaust.policies.views.job import Job


class Qarnot(Order):
    def rank(self, job: Job, now_ms: int) -> Rank:
        return (-job.priority, job.out)

    def within(self, job: Job) -> float:
        return job.out


ORDER = Qarnot

"""Qarnot's order: the highest priority first, then the job with the fewest instances out."""

from hypocaust.fleet.job import Job
from hypocaust.policies.order import Order, Rank


class Qarnot(Order):
    def rank(self, job: Job, now_ms: int) -> Rank:
        return (-job.priority, job.out)

    def within(self, job: Job) -> float:
        return job.out


ORDER = Qarnot

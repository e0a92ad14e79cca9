"""First come, first served, within each priority."""

from hypocaust.policies.order import Order, Rank
from hypocaust.policies.views.job import Job


class Fcfs(Order):
    def rank(self, job: Job, now_ms: int) -> Rank:
        return (-job.priority, job.submitted_ms)

    def explain(self, job: Job, now_ms: int) -> dict[str, float]:
        return {"priority": job.priority, "wait_s": max(0, now_ms - job.submitted_ms) / 1000}


ORDER = Fcfs

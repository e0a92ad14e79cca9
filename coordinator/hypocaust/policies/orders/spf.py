"""Shortest processing time first, within each priority. Long jobs can starve."""

from hypocaust.policies.order import Order, Rank
from hypocaust.policies.views.job import Job


class Spf(Order):
    def rank(self, job: Job, now_ms: int) -> Rank:
        return (-job.priority, job.work_ms)

    def within(self, job: Job) -> float:
        return job.work_ms

    def explain(self, job: Job, now_ms: int) -> dict[str, float]:
        return {"priority": job.priority, "estimate_s": job.work_ms / 1000}


ORDER = Spf

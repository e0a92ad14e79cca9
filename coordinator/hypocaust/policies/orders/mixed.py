"""A linear mix of simple orders, within each priority. `hypocaust learn` tunes its weights."""

from typing import Annotated, Any

from pydantic import Field

from hypocaust.policies.order import Order, Rank
from hypocaust.policies.settings import Settings
from hypocaust.policies.views.job import Job

FEATURES = ("estimate", "wait", "size", "area", "expansion")
STARVATION_H = 48.0
_HOUR_MS = 3_600_000
_SHORTEST_H = 1 / 3600

_Weight = Annotated[float, Field(ge=-1e6, le=1e6)]


class _Options(Settings):
    estimate: _Weight = 0  # hours for one instance
    wait: _Weight = 0  # hours
    size: _Weight = 0  # instances
    area: _Weight = 0  # estimate x size
    expansion: _Weight = 0  # (wait + estimate) / estimate
    starvation_h: Annotated[float, Field(gt=0, le=1e6)] = STARVATION_H


class Mixed(Order):
    """The lowest score goes first, except that jobs past the starvation limit go oldest first."""

    def __init__(self, **options: Any) -> None:
        if not options.keys() & FEATURES:
            options |= {"estimate": 0.5, "expansion": -0.5}
        given = _Options.of(options)
        weights: list[float] = [getattr(given, feature) for feature in FEATURES]
        if not (total := sum(map(abs, weights))):
            raise ValueError(f"every weight is 0; set one of {', '.join(FEATURES)}")
        self._weights = [weight / total for weight in weights]
        self._starvation_ms = given.starvation_h * _HOUR_MS

    def rank(self, job: Job, now_ms: int) -> Rank:
        if self._starving(job, now_ms):
            return (-job.priority, 0, job.submitted_ms)
        return (-job.priority, 1, sum(self._terms(job, now_ms)))

    def explain(self, job: Job, now_ms: int) -> dict[str, float]:
        terms = self._terms(job, now_ms)
        verdict = {"score": sum(terms), "starving": float(self._starving(job, now_ms))}
        return {"priority": job.priority, **verdict, **dict(zip(FEATURES, terms, strict=True))}

    def _starving(self, job: Job, now_ms: int) -> bool:
        return now_ms - job.submitted_ms >= self._starvation_ms

    def _terms(self, job: Job, now_ms: int) -> tuple[float, ...]:
        estimate_h, wait_h = job.work_ms / _HOUR_MS, max(0, now_ms - job.submitted_ms) / _HOUR_MS
        estimate, wait, size, area, expansion = self._weights
        return (
            estimate * estimate_h,
            wait * wait_h,
            size * job.size,
            area * estimate_h * job.size,
            expansion * (1 + wait_h / max(_SHORTEST_H, estimate_h)),
        )


ORDER = Mixed

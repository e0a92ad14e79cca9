"""Splits a log into periods, tunes a mix on the first, and validates it on the later ones.

A mix can fit its training days and lose on any others. So what is learned is whichever order did
best on the later days: the tuned mix, or else a pure order.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hypocaust.base.errors import BadInput
from hypocaust.policies.orders.mixed import FEATURES
from hypocaust_hil.plant.draws import DAY_S
from hypocaust_hil.scenario.model import Scenario
from hypocaust_hil.scenario.workload import LoggedJob, read_workload
from hypocaust_hil.studies.learn.search import Weights, search
from hypocaust_hil.studies.learn.trial import Result, Trial, cores_for, plain_fleet, thinned

LATER_PERIODS_MAX = 4
TUNED, LEARNED = "tuned mix", "learned"
_FEWEST_JOBS = 10
_OTHER_ORDERS = ("fcfs", "spf", "priority")


@dataclass(frozen=True)
class Plan:
    workload: Path
    days: float | None
    instances: int
    load: float
    evaluations: int
    estimates: str
    starvation_h: float
    seed: int
    fleet: Scenario | None = None


@dataclass(frozen=True)
class Period:
    from_day: float
    until_day: float
    trained_on: bool
    instances: int
    orders: dict[str, Result]


@dataclass(frozen=True)
class Lesson:
    order: str
    options: dict[str, float]
    chosen: str  # its name in the periods, which also list it as LEARNED
    tuned: dict[str, float]
    sampled_share: float
    cores: int | None  # None on the user's own fleet
    periods: list[Period]


def learn(plan: Plan, scratch: Path, progress: Callable[[str], None]) -> Lesson:
    jobs = read_workload(plan.workload).jobs
    span_days = jobs[-1].submit_s / DAY_S
    days = plan.days or min(3, span_days / 3)
    first = _during(jobs, 0, days)
    share = min(1, plan.instances / max(1, sum(job.instances for job in first)))
    jobs = thinned(jobs, share, plan.seed)
    count = min(1 + LATER_PERIODS_MAX, math.ceil(span_days / days)) if days else 0
    parts = {k: _during(jobs, k * days, (k + 1) * days) for k in range(count)}
    parts = {k: part for k, part in parts.items() if len(part) >= _FEWEST_JOBS}
    if 0 not in parts or len(parts) < 2:
        raise BadInput(
            f"{plan.workload}: needs {_FEWEST_JOBS} jobs in its first {days:.3g} days to learn on,"
            f" and as many later to judge by, but {len(jobs):,} are sampled from {span_days:.3g}"
            " days; change --days, raise --instances, or use a longer log"
        )
    cores = None if plan.fleet else cores_for(parts[0], days, plan.load)
    fleet = plan.fleet or plain_fleet(cores or 1)
    trials = {k: Trial(fleet, p, plan.estimates, scratch / f"{k}.swf") for k, p in parts.items()}
    limit = {"starvation_h": plan.starvation_h}
    costs: list[float] = []

    def cost(weights: Weights) -> float:
        costs.append(trials[0].run("mixed", weights | limit).mean_bounded_slowdown)
        progress(f"trial {len(costs)}: slowdown {costs[-1]:.2f}, best {min(costs):.2f}")
        return costs[-1]

    # Where every job has one instance, size is constant and area is the estimate.
    serial = all(job.instances == 1 for job in parts[0])
    features = [each for each in FEATURES if not (serial and each in ("size", "area"))]
    tuned = search(features, cost, plan.evaluations, plan.seed) | limit

    orders: dict[str, tuple[str, dict[str, Any]]] = {name: (name, {}) for name in _OTHER_ORDERS}
    for feature in features:
        if feature != "wait":  # which alone is fcfs
            weight = -1 if feature == "expansion" else 1
            orders[f"{feature} alone"] = "mixed", {feature: weight} | limit
    orders[TUNED] = "mixed", tuned
    periods = []
    for k, trial in trials.items():
        from_day, until_day = k * days, min(span_days, (k + 1) * days)
        progress(f"comparing orders on days {from_day:.3g} to {until_day:.3g}")
        results = {name: trial.run(*order) for name, order in orders.items()}
        periods.append(Period(from_day, until_day, k == 0, trial.instances, results))
    # A tie goes to the later name: mixes have a limit on starvation.
    chosen = min(reversed(orders), key=lambda name: later_slowdown(periods, name))
    for period in periods:
        period.orders[LEARNED] = period.orders[chosen]
    return Lesson(*orders[chosen], chosen, tuned, share, cores, periods)


def later_slowdown(periods: Sequence[Period], order: str) -> float:
    """The mean over all the instances of the days that were not trained on."""
    later = [period for period in periods if not period.trained_on]
    total = sum(each.orders[order].mean_bounded_slowdown * each.instances for each in later)
    return total / sum(period.instances for period in later)


def _during(jobs: list[LoggedJob], from_day: float, until_day: float) -> list[LoggedJob]:
    return [job for job in jobs if from_day * DAY_S <= job.submit_s < until_day * DAY_S]

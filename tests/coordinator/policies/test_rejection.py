"""The rejection policies in a real site core: their budgets, and flow time against the optimum.

Run this file as a module to print the worst ratio over many more cases.
"""

from dataclasses import dataclass, field, replace
from itertools import permutations, product
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hypocaust.core.site import events
from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.core import Site
from hypocaust.core.site.scheduler import REJECTIONS_MAX
from hypocaust.policies import load_policy
from hypocaust.wire import reasons
from hypocaust.wire.work import Ending
from tests.support.cores import START_MS, FleetRig, SiteRig, attempt, of, offer, spec

POLICIES = ("reject-flow", "reject-weighted", "reject-energy")


@dataclass
class Outcome:
    left_s: dict = field(default_factory=dict)  # when each job ended or was rejected
    rejected: set = field(default_factory=set)
    speeds_pm: dict = field(default_factory=dict)


def play(policy, epsilon, cores, jobs, **details):
    """Jobs are (arrival, length, weight), in seconds. The rejected are not sent again."""
    rig, outcome, due = SiteRig(), Outcome(), {}
    half = load_policy(policy, {"epsilon": epsilon, "backlog": 64}).site
    rig.core = Site(SiteConfig(report_ms=10**9), half, 1, [])
    rig.pull(cores=cores, ttl_ms=10**9, energy_j=10**12)

    def follow(out, now_s):
        for assign in of(events.Assign, out):
            for start in assign.assignment.starts:
                outcome.speeds_pm[start.attempt.id.job] = start.speed_pm
                due[start.attempt.id] = now_s + start.attempt.work_ms / start.speed_pm
            for stop in assign.assignment.stops:
                if due.pop(stop.id, None):
                    follow(
                        rig.end("h", Ending(stop.id, "killed", stop.reason, code=stop.code)), now_s
                    )
        for ending in (end for each in of(events.Report, out) for end in each.report.endings):
            assert ending.outcome == "completed" or ending.code == reasons.REJECTED.code
            outcome.left_s.setdefault(ending.id.job, now_s)
            if ending.code == reasons.REJECTED.code:
                outcome.rejected.add(ending.id.job)

    coming = sorted(enumerate(jobs), key=lambda each: each[1][0])
    while coming or due:
        id = min(due, key=due.get, default=None)
        if id and not (coming and coming[0][1][0] < due[id]):
            rig.now_ms = START_MS + round(1000 * (now_s := due.pop(id)))
            follow(rig.end("h", Ending(id, "completed")), now_s)
        else:
            number, (now_s, length_s, weight) = coming.pop(0)
            rig.now_ms = START_MS + 1000 * now_s
            sent = replace(attempt(number, work_ms=1000 * length_s), weight=weight, **details)
            follow(rig.grant(sent), now_s)
    assert len(outcome.left_s) == len(jobs)
    return outcome


def optimum(cores, jobs):
    """The least weighted flow time of any schedule without pre-emption or rejection."""

    def flow(sequence):
        total = free_s = 0
        for arrival_s, length_s, weight in sequence:
            free_s = max(free_s, arrival_s) + length_s
            total += weight * (free_s - arrival_s)
        return total

    return min(
        sum(
            min(map(flow, permutations(j for j, c in zip(jobs, split, strict=True) if c == core)))
            for core in range(cores)
        )
        for split in product(range(cores), repeat=len(jobs))
    )


def ratio(policy, epsilon, cores, jobs):
    """A rejected job counts until it is rejected."""
    left_s = play(policy, epsilon, cores, jobs).left_s
    flow = sum(weight * (left_s[k] - arrival_s) for k, (arrival_s, _, weight) in enumerate(jobs))
    return flow / optimum(cores, jobs)


def job_lists(most, heaviest):
    lengths = st.sampled_from([1, 2, 5, 20, 100, 1000])
    job = st.tuples(st.integers(0, 60), lengths, st.integers(1, heaviest))
    return st.lists(job, min_size=most // 2, max_size=most)


EPSILON = st.sampled_from([0.1, 0.25, 0.3, 0.5])


@pytest.mark.parametrize(
    ("policy", "heaviest", "budget"), list(zip(POLICIES, (1, 30, 30), (2, 2, 1), strict=True))
)
@settings(max_examples=30)
@given(data=st.data(), epsilon=EPSILON, cores=st.integers(1, 3))
def test_rejections_keep_to_their_budget(policy, heaviest, budget, data, epsilon, cores):
    jobs = data.draw(job_lists(40, heaviest))
    rejected = play(policy, epsilon, cores, jobs).rejected
    assert sum(jobs[k][2] for k in rejected) <= budget * epsilon * sum(job[2] for job in jobs)


@pytest.mark.parametrize(("policy", "heaviest"), [("reject-flow", 1), ("reject-weighted", 10)])
@given(data=st.data(), epsilon=EPSILON, cores=st.integers(1, 2))
def test_flow_time_is_within_the_bound_of_the_optimum(policy, heaviest, data, epsilon, cores):
    jobs = data.draw(job_lists(6, heaviest))
    assert ratio(policy, epsilon, cores, jobs) <= 2 * ((1 + epsilon) / epsilon) ** 2


BEHIND_A_GIANT = [(0, 1000, 1)] + [(k, 1, 1) for k in range(1, 7)]


@pytest.mark.parametrize("policy", POLICIES)
def test_a_giant_that_holds_up_many_is_rejected(policy):
    assert 0 in play(policy, 0.25, 1, BEHIND_A_GIANT).rejected
    assert ratio(policy, 0.25, 1, BEHIND_A_GIANT) < 1 < ratio(policy, 0.01, 1, BEHIND_A_GIANT) / 5


@pytest.mark.parametrize("policy", POLICIES)
def test_an_instance_cannot_be_rejected_for_ever(policy):
    assert not play(policy, 0.25, 1, BEHIND_A_GIANT, rejections=REJECTIONS_MAX).rejected


@pytest.mark.parametrize("policy", POLICIES)
def test_a_stream_of_short_instances_holds_up_a_long_one_for_a_day_at_most(policy):
    hour_s = 3600
    stream = [(k * hour_s // 2, hour_s // 2 + 60, 40) for k in range(144)]
    jobs = [(1, hour_s, 40), stream[0], *stream]
    outcome = play(policy, 0.1, 1, jobs, rejections=REJECTIONS_MAX)
    assert outcome.left_s[0] < 30 * hour_s


def test_flow_rejects_the_running_job_and_then_the_longest_waiting():
    jobs = [(0, 1000, 1), (1, 50, 1), (2, 70, 1), (3, 60, 1)]
    outcome = play("reject-flow", 0.5, 1, jobs)
    assert {k: outcome.left_s[k] for k in outcome.rejected} == {0: 2, 2: 3}


def test_weighted_runs_the_densest_first_and_drops_the_lightest_tail():
    outcome = play("reject-weighted", 0.1, 1, [(0, 10, 9), (1, 5, 1), (2, 6, 3), (3, 8, 8)])
    assert outcome.rejected == {1}
    assert outcome.left_s == {0: 10, 1: 3, 2: 24, 3: 18}


def test_speed_follows_the_cube_root_of_the_pending_weight():
    speeds_pm = play("reject-energy", 0.01, 1, [(0, 10, 5), (1, 1, 35), (2, 1, 5)]).speeds_pm
    assert speeds_pm == {0: 500, 1: 1000, 2: 500}


def test_weight_comes_from_priority():
    fleet = FleetRig("reject-weighted")
    fleet.report(offer(slots=9))
    weights = [fleet.submit(spec(priority=each))[0][1].weight for each in (-100, -10, -1, 100)]
    assert weights == [1, 1, 10, 111]


if __name__ == "__main__":
    for policy, heaviest in (("reject-flow", 1), ("reject-weighted", 10)):
        for epsilon in (0.1, 0.25, 0.5):
            rng, ratios = Random(1), []
            for _ in range(200):
                jobs = [
                    (rng.randrange(60), round(1000 ** rng.random()), rng.randint(1, heaviest))
                    for _ in range(6)
                ]
                ratios.append(ratio(policy, epsilon, rng.randint(1, 2), jobs))
            print(policy, epsilon, f"mean {sum(ratios) / len(ratios):.2f}, worst {max(ratios):.2f}")

"""A fleet, its sites and their agents, all real cores, under streams of jobs of mixed widths."""

import heapq
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hypocaust.base.timers import Tick, WakeAt
from hypocaust.core.agent import events as a
from hypocaust.core.agent.config import BoardConfig
from hypocaust.core.agent.core import Agent
from hypocaust.core.fleet.events import Heard, OverLimit, Submit
from hypocaust.core.fleet.quotas import Quota
from hypocaust.core.site import events as s
from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.core import Site
from hypocaust.policies import load_policy
from hypocaust.wire.board import BoardReport
from hypocaust.wire.heater import Throttle
from hypocaust.wire.work import Totals
from tests.support.cores import START_MS, FleetRig, spec
from tests.support.pulls import pull

MINUTE_MS = 60_000


class World:
    """Each board is a heater's only one, and the heater always wants heat."""

    def __init__(self, boards, policy="heat-aware", sites=1):
        self.fleet, self.policy = FleetRig(policy, "priority"), policy
        self.events, self.numbers, self.wakes = [], count(1), {}
        self.run_ms, self.started, self.jobs = {}, {}, count(1)
        self.sites = {f"s{n}": self.new_site() for n in range(sites)}
        self.agents = {f"h{n}": Agent(has, 1, Totals(1), []) for n, has in enumerate(boards)}
        self.home = {name: f"s{n % sites}" for n, name in enumerate(self.agents)}
        self.processes = {name: {} for name in self.agents}
        self.beat()
        self.run(1000)

    @property
    def now_ms(self):
        return self.fleet.now_ms

    def new_site(self):
        return Site(SiteConfig(), load_policy(self.policy).site, next(self.numbers), [])

    def later(self, after_ms, *call):
        heapq.heappush(self.events, (self.now_ms + after_ms, next(self.numbers), call))

    def run(self, span_ms, until=lambda: False):
        end_ms = self.now_ms + span_ms
        while self.events[0][0] <= end_ms and not until():
            self.fleet.now_ms, _, (function, *arguments) = heapq.heappop(self.events)
            function(*arguments)

    def beat(self):
        for name, agent in self.agents.items():
            cores, seq = agent.config.cores, next(self.numbers)
            asks = pull(seq=seq, kind="room", cores=cores, slots=cores, accepts=0, energy_j=10**10)
            asks.holding = int(bool(self.processes[name]))
            self.to_site(self.home[name], s.Pulled(name, asks))
            self.to_agent(name, Throttle(1, seq, 10**6, [1000]))
        self.to_fleet(Tick())
        self.later(30_000, self.beat)

    def submit(self, run_ms, instances=1, account="a", **fields):
        """`run_ms` is how long each instance really takes."""
        self.to_fleet(Submit(account, spec(instances, **{"work_ms": run_ms} | fields)))
        self.run_ms[job := next(self.jobs)] = run_ms
        return job

    def stream(self, run_ms, estimate_ms, account="a"):
        """Keeps a few one-core jobs in the queue, whose ends are out of step."""
        waiting = sum(j.waiting for j in self.fleet.core.jobs.values() if j.resources.cores == 1)
        for _ in range(3 - waiting):
            length_ms = run_ms - next(self.numbers) * 7919 % (run_ms // 2)
            self.submit(length_ms, account=account, work_ms=estimate_ms or length_ms)
        self.later(20_000, self.stream, run_ms, estimate_ms, account)

    def to_fleet(self, event):
        self.fleet.handle(event)
        for site, grant in self.fleet.grants:
            self.later(1, self.to_site, site, s.Granted(grant))

    def wake(self, to, name, at_ms):
        def ring():
            if self.wakes[name] is ring:
                to(name, Tick())

        self.wakes[name] = ring
        self.later(max(0, at_ms - self.now_ms), ring)

    def to_site(self, name, event):
        for order in self.sites[name].handle(self.now_ms, event):
            if isinstance(order, WakeAt):
                self.wake(self.to_site, name, order.at_ms)
            elif isinstance(order, s.Assign):
                self.later(1, self.to_agent, order.heater, order.assignment)
            elif isinstance(order, s.Report) and not order.own:
                self.later(1, self.to_fleet, Heard(name, order.report))

    def to_agent(self, name, event):
        agent, processes = self.agents[name], self.processes[name]
        if isinstance(event, a.Exited) and not processes.pop(event.id, None):
            return
        for order in agent.handle(self.now_ms, event):
            match order:
                case WakeAt():
                    self.wake(self.to_agent, name, order.at_ms)
                case BoardReport():
                    self.later(1, self.to_site, self.home[name], s.Reported(name, 0, order))
                case a.Halt():
                    self.later(500, self.to_agent, name, a.Exited(order.id, -9))
                case a.Keep(ending):
                    assert ending.outcome != "returned", "a board had to refuse what it was sent"
                case a.Launch(attempt=attempt):
                    processes[attempt.id] = attempt.program
                    for each in ("cores", "memory_mb", "gpus"):
                        used = sum(getattr(program, each) or 0 for program in processes.values())
                        assert used <= getattr(agent.config, each)
                    self.started.setdefault(attempt.id.job, self.now_ms)
                    run_ms = self.run_ms[attempt.id.job]
                    self.later(run_ms, self.to_agent, name, a.Exited(attempt.id, 0))

    def wait_of(self, job, most_ms):
        since_ms = self.now_ms
        self.run(most_ms + MINUTE_MS, until=lambda: job in self.started)
        return self.started.get(job, 2 * START_MS) - since_ms


def board(cores, memory_mb=8000, gpus=0):
    return BoardConfig(cores=cores, memory_mb=memory_mb, gpus=gpus)


JOBS = st.fixed_dictionaries(
    {
        "run_ms": st.integers(1000, 3 * MINUTE_MS),
        "work_ms": st.sampled_from([None, 1000, 10 * MINUTE_MS]),
        "instances": st.integers(1, 4),
        "priority": st.sampled_from([-20, -1, -1, 0]),
        "cores": st.sampled_from([1, 1, 2, 3, 6]),
        "memory_mb": st.sampled_from([None, 500, 3000, 8000]),
        "gpus": st.sampled_from([0, 0, 0, 1, 2]),
    }
)


@settings(max_examples=30)
@given(
    policy=st.sampled_from(["heat-aware", "standard", "rla", "reject-flow"]),
    sites=st.integers(1, 2),
    jobs=st.lists(st.tuples(st.integers(0, MINUTE_MS), JOBS, st.integers(0, 9)), max_size=12),
)
def test_no_board_is_put_over_its_resources_and_every_job_ends(policy, sites, jobs):
    world = World([board(6, gpus=2), board(4, 3000), board(2, gpus=1)], policy, sites)
    for gap_ms, job, dice in jobs:
        world.submit(**job)
        world.run(gap_ms)
        if dice == 0:
            world.sites["s0"] = world.new_site()
    world.run(300 * MINUTE_MS, until=lambda: not world.fleet.core.jobs)
    assert not world.fleet.core.jobs and len(world.started) == len(jobs)


@pytest.mark.parametrize("policy", ["heat-aware", "standard", "round-robin"])
@pytest.mark.parametrize("account", ["a", "another"])
@pytest.mark.parametrize(("estimate_ms", "runs"), [(None, 2), (1000, 3)])
def test_a_whole_board_job_starts_within_the_bound_under_a_stream(
    policy, account, estimate_ms, runs
):
    """One run for its turn to come, one for the board to clear, and one if estimates are wrong."""
    world = World([board(6), board(6)], policy)
    world.stream(4 * MINUTE_MS, estimate_ms)
    world.run(6 * MINUTE_MS)
    job = world.submit(MINUTE_MS, cores=6, account=account)
    assert world.wait_of(job, runs * 4 * MINUTE_MS) <= runs * 4 * MINUTE_MS


@pytest.mark.parametrize("sites", [1, 2])
def test_a_whole_board_job_does_not_wait_for_a_board_that_a_long_job_holds(sites):
    world = World([board(4), board(4)], sites=sites)
    world.submit(600 * MINUTE_MS, gpus=0)
    world.run(1000)
    [idle] = [name for name, processes in world.processes.items() if not processes]
    world.submit(5 * MINUTE_MS, cores=4)
    world.run(1000)
    assert world.processes[idle]
    job = world.submit(MINUTE_MS, cores=4)
    world.run(1000)
    assert "a board is being cleared for it" in world.fleet.core.why_waiting(job, world.now_ms)
    assert world.wait_of(job, 6 * MINUTE_MS) <= 6 * MINUTE_MS


def test_an_accounts_limit_counts_cores_and_its_narrow_jobs_do_not_starve_its_wide_one():
    world = World([board(8), board(8)])
    world.fleet.core.quotas.set({"a": Quota(max_cores=5)})
    with pytest.raises(OverLimit, match="up to 5"):
        world.submit(1000, cores=6)
    world.stream(2 * MINUTE_MS, None)
    world.run(3 * MINUTE_MS)
    job = world.submit(MINUTE_MS, instances=2, cores=4)
    assert "limit of 5 cores" in world.fleet.core.why_waiting(job, world.now_ms)

    def within_the_limit():
        assert sum(p.cores for each in world.processes.values() for p in each.values()) <= 5
        return job not in world.fleet.core.jobs

    world.run(7 * MINUTE_MS, until=within_the_limit)
    assert job not in world.fleet.core.jobs


def test_brief_instances_that_are_granted_ahead_do_not_starve_a_whole_board_job():
    world = World([board(4)])
    world.submit(100, instances=10**6, priority=-2)
    world.run(3000)
    assert world.wait_of(world.submit(1000, cores=4, account="another"), 2000) <= 2000

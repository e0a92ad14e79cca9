"""The order `priority`: Slurm's formula, and what is and is not charged."""

from datetime import UTC, datetime

import pytest

from hypocaust.base.errors import BadInput
from hypocaust.policies import load_order
from hypocaust.policies.order import Account
from hypocaust.policies.views.job import Job
from hypocaust.wire.records import JobAdded, Progress
from hypocaust.wire.site import Rating
from hypocaust.wire.work import AttemptId, AttemptStatus, Ending
from tests.support.cores import START_MS, FleetRig, file, offer, spec

DAY_MS = 86_400_000


def job(account, at_ms=START_MS, **fields):
    return Job(JobAdded(1, at_ms, account, spec(**fields)), Progress(1))


def charged(usage, accounts=(), at_ms=START_MS, **options):
    order = load_order("priority", options)
    order.set_accounts(accounts)
    order.observe([], at_ms)
    for account, joules in usage.items():
        ending = Ending(AttemptId(1, 1, 1), "completed", energy_j=joules, cpu_ms=5000)
        order.charge(job(account), ending, at_ms)
    return order


def figures(order, name):
    return {each.account: getattr(each, name) for each in order.standings(START_MS)}


def test_slurms_worked_example_comes_out_to_six_digits():
    groups = [("A", None, 40), ("B", "A", 30), ("C", "A", 10), ("D", None, 60)]
    groups += [("E", "D", 25), ("F", "D", 35)]
    users = [(f"u{k}", parent, 1) for k, parent in enumerate("BCCEF", 1)]
    rest = [("z", None, 0)]  # the example leaves 30 % of the usage unexplained
    accounts = [Account(*each) for each in groups + users + rest]
    order = charged({"u1": 20, "u2": 25, "u4": 25, "z": 30}, accounts, formula="classic")
    factors = figures(order, "factor")
    assert [round(factors[name], 6) for name, _, _ in users] == [
        *(0.408479, 0.022097, 0.125, 0.5, 0.749154)
    ]
    assert list(factors) == ["A", "B", "u1", "C", "u2", "u3", "D", "E", "u4", "F", "u5", "z"]
    assert order.explain(job("u5"), START_MS)["fair_share"] == pytest.approx(900 * 0.749154)


def test_usage_halves_in_a_week_even_while_the_coordinator_is_down():
    order, later = charged({"ada": 800}), load_order("priority")
    later.load(order.dump())
    later.observe([], START_MS + 14 * DAY_MS)
    assert figures(later, "usage") == {"ada": pytest.approx(200)}
    assert order.dump() is None


@pytest.mark.parametrize(
    ("reset", "turn"),
    [
        ("daily", (2024, 2, 8)),
        ("weekly", (2024, 2, 12)),
        ("monthly", (2024, 3, 1)),
        ("quarterly", (2024, 4, 1)),
        ("yearly", (2025, 1, 1)),
    ],
)
def test_a_reset_wipes_usage_at_the_turn_of_its_period(reset, turn):
    began_ms, turn_ms = (
        round(datetime(*day, tzinfo=UTC).timestamp() * 1000) for day in ((2024, 2, 7), turn)
    )
    order = charged({"ada": 800}, at_ms=began_ms, reset=reset, half_life_days=0)
    order.observe([], turn_ms - 1)
    assert figures(order, "usage") == {"ada": 800}
    order.observe([], turn_ms)
    assert figures(order, "usage") == {"ada": 0}


def test_switching_to_cpu_time_keeps_the_history():
    by_cpu = load_order("priority", {"usage": "cpu"})
    by_cpu.load(charged({"ada": 900, "bob": 100}).dump())
    assert figures(by_cpu, "usage") == {"ada": 5, "bob": 5}


def test_priority_outweighs_fair_share_which_outweighs_age():
    order = charged({"ada": 700, "bob": 300})
    jobs = [
        job("ada", priority=0),
        job("bob", START_MS - DAY_MS),
        job("bob"),
        job("ada", START_MS - 30 * DAY_MS),
    ]
    ranks = [order.rank(each, START_MS) for each in jobs]
    assert ranks == sorted(set(ranks))
    by_age = charged({"ada": 700, "bob": 300}, age_weight=500)
    assert by_age.rank(jobs[3], START_MS) < by_age.rank(jobs[1], START_MS)


def running(fleet, account, energy_j):
    fleet.report(offer())
    [(_, attempt)] = fleet.submit(spec(), account)
    fleet.report(held=[AttemptStatus(attempt.id, "h", True, 1000, energy_j)])
    fleet.wait(30_000)
    return attempt.id


@pytest.mark.parametrize(
    ("outcome", "checkpoint", "usage"),
    [("completed", (), 700), ("failed", (), 700), ("killed", (file("a"),), 700), ("killed", (), 0)],
)
def test_running_work_counts_but_only_kept_work_is_charged(outcome, checkpoint, usage):
    fleet = FleetRig(order="priority")
    id = running(fleet, "ada", 500)
    assert figures(fleet.core.order, "usage") == {"ada": 500}
    for _ in range(2):
        fleet.report(endings=[Ending(id, outcome, energy_j=700, checkpoint=checkpoint)])
    if usage:
        assert figures(fleet.core.order, "usage") == {"ada": usage}
    fleet.wait(30_000)
    fleet.restart()
    assert figures(fleet.core.order, "usage").get("ada", 0) == pytest.approx(usage, rel=1e-3)


def test_an_impossible_claim_costs_an_account_only_what_a_board_could_draw():
    fleet = FleetRig(order="priority")
    fleet.report(ratings=[Rating("h", 1, 1, 100, 1000)])
    id = running(fleet, "ada", 2**53)
    most_j = 2 * 100 * (1 + (fleet.now_ms - START_MS) / 1000)
    assert 0 < figures(fleet.core.order, "usage")["ada"] <= most_j
    fleet.report(endings=[Ending(id, "completed", energy_j=2**53, heater="h")])
    assert 0 < figures(fleet.core.order, "usage")["ada"] <= most_j


def test_busy_accounts_are_still_told_apart_among_many_idle_ones():
    fleet = FleetRig(order="priority")
    order = fleet.core.order
    order.set_accounts([Account(f"idle-{k}") for k in range(500)])
    running(fleet, "ada", 600)
    order.charge(job("bob"), Ending(AttemptId(1, 9, 1), "completed", energy_j=400), START_MS)
    assert order.rank(job("bob"), START_MS) < order.rank(job("ada", START_MS - DAY_MS), START_MS)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [({"usage": "joules"}, "usage: .*'energy' or 'cpu'"), ({"decay": 1}, "no 'decay'.*half_life")],
)
def test_a_wrong_option_is_named(options, complaint):
    with pytest.raises(BadInput, match=complaint):
        load_order("priority", options)


def test_a_circle_of_parents_is_refused():
    with pytest.raises(BadInput, match="circle"):
        charged({}, [Account("a", "b"), Account("b", "a")])

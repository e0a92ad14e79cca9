"""The same tests on SQLite and on PostgreSQL: what is saved is what a restart finds."""

import random

import pytest

from hypocaust.store import queries
from hypocaust.store.store import Store
from hypocaust.wire.records import DrainSet, Instance, InstanceEnded, Metered, OrderState, Progress
from hypocaust.wire.work import File
from tests.support.records import added, ask, attempt, restart, save

FILE = File("a/b.txt", "ab" * 32, 3)


def test_a_restart_finds_unfinished_work_and_a_later_epoch(url):
    job = added(1, 5, [FILE], key="k")
    counts = Progress(1, cursor=3, completed=1, measured_ms=2**40)
    running = Instance(1, 2, 2, "home", 2**41, 2**41 + 1, "tank", 1, 2, 3, (FILE,), 4)
    queued = Instance(1, 3, 1)
    with Store(url) as store:
        first = restart(store)
        save(store, job, added(2), Instance(1, 1, 1, "home"), DrainSet("gone", "x", 1))
        save(store, counts, running, queued, InstanceEnded(1, 1, 5, "completed", 1))
        save(store, Progress(2, 1, 1, ended_ms=9), OrderState("o", "old"), OrderState("o", "new"))
        save(store, DrainSet("home", None, 7), DrainSet("gone", "x", None))
    with Store(url) as store:
        found = restart(store)
    assert (found.epoch, found.next_job) == (first.epoch + 1, 3)
    assert found.jobs == [(job, counts)]
    assert found.instances == [running, queued]
    assert found.drains == [DrainSet("home", None, 7)]
    assert found.order_states == {"o": "new"}


def test_how_records_fall_into_groups_makes_no_difference(store):
    chance = random.Random(1)
    for job, most in ((1, 1), (2, 7), (3, 10_000)):
        records = [added(job, 600)]
        for index in range(1, 601 if job == 3 else 31):
            records += [Instance(job, index, 1, "home"), Instance(job, index, 1, "home", 1, 2)]
            if index % 10:
                records += [attempt(job, index, stdout=str(index))]
                records += [InstanceEnded(job, index, 3, "completed", 1), Progress(job, index)]
        while records:
            size = chance.randint(most // 2 + 1, most)
            save(store, *records[:size])
            del records[:size]
    snapshot = restart(store)
    for job, last in ((1, 30), (2, 30), (3, 600)):
        still_open = [(i.index, i.started_ms) for i in snapshot.instances if i.job == job]
        assert still_open == [(index, 2) for index in range(10, last + 1, 10)]
        results, more = ask(store, queries.results_after, job, 0, None, 1000)
        expected = [str(index) for index in range(1, last + 1) if index % 10]
        assert [each.attempt.ending.stdout for each in results] == expected and not more


@pytest.mark.parametrize("together", [False, True])
def test_the_ledger_hears_of_each_attempt_once_however_often_it_is_repeated(store, together):
    joules = {True: 0, False: 0}

    def ledger(connection, stored):
        for sign, attempts in ((1, stored.attempts), (-1, stored.replaced)):
            for each in attempts:
                joules[each.charged] += sign * each.ending.energy_j

    store.observers.append(ledger)
    records = [
        *(added(1, 3), attempt(1, 1, energy_j=1), attempt(1, 1, charged=False, energy_j=1)),
        *(attempt(1, 2, outcome="lost", charged=False, energy_j=5), attempt(1, 2, energy_j=10)),
        attempt(1, 2, outcome="lost", charged=False),
        *(attempt(1, 3, charged=False, energy_j=100), attempt(1, 3, energy_j=100)),
        *[attempt(1, 3, 2, "killed", charged=False, energy_j=1000)] * 2,
    ]
    for group in [records] if together else [[record] for record in records]:
        save(store, *group)
    save(store, *records[1:], attempt(1, 3, 3, energy_j=10_000))
    assert joules == {True: 10_111, False: 1000}
    assert [each.ending.outcome for each in ask(store, queries.attempts_of, 1, 2, 0, 9)] == [
        "completed"
    ]


def test_a_failing_observer_takes_the_whole_group_with_it(store):
    store.observers.append(lambda connection, stored: 1 / len(stored.attempts))
    with pytest.raises(ZeroDivisionError):
        save(store, added(1), Metered(1, "home", []))
    assert restart(store).jobs == []


def test_the_first_result_stands_and_any_output_survives(store):
    text = "nul \0 quote ' percent %s ? \U0001f525"
    save(store, added(1), attempt(1, stdout=text), InstanceEnded(1, 1, 3, "completed", 1))
    save(store, attempt(1, 1, 2, stdout="late"), InstanceEnded(1, 1, 4, "failed", 2))
    [result], _ = ask(store, queries.results_after, 1, 0, None, 10)
    assert (result.instance.state, result.attempt.ending.stdout) == ("completed", text)


def test_results_keep_their_order_across_a_restart_and_pages_are_bounded_in_bytes(store):
    save(store, added(1, 200))
    for indices in (range(200, 100, -1), range(100, 0, -1)):
        restart(store)
        for_each = (
            (attempt(1, at, stdout="x" * 65_536), InstanceEnded(1, at, 3, "completed", 1))
            for at in indices
        )
        save(store, *(record for pair in for_each for record in pair))
    seen, seq, more = [], 0, True
    while more:
        page, more = ask(store, queries.results_after, 1, seq, None, 1000)
        assert len(page) <= queries.PAGE_MAX_BYTES // 65_536 + 1
        seen, seq = seen + [each.instance.index for each in page], page[-1].seq
    assert seen == list(range(200, 0, -1))

"""Every joule is booked once, in memory and in both databases."""

from collections import Counter
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hypocaust.core.ledger.core import Ledger
from hypocaust.core.ledger.pool import Balance, Flow, Pool
from hypocaust.core.ledger.rates import Rates
from hypocaust.core.ledger.statement import DAY_MS, Period
from hypocaust.store.ledger import sql
from hypocaust.store.store import Store
from hypocaust.wire.records import Metered
from hypocaust.wire.site import Reading
from hypocaust.wire.work import Totals
from tests.support.postgres import new_database
from tests.support.records import added, ask, attempt, restart, save

EVER = Period(date(1970, 1, 1), date(2100, 1, 1))


def metered(meter=1, board=0, at_ms=2000, source="model", **counters):
    return Metered(at_ms, "home", [Reading("tank", board, Totals(meter, source, **counters))])


def sums(entries):
    total = Counter()
    for each in entries:
        total[each.kind, each.source] += each.joules
    return +total


def opened(url):
    store = Store(url)
    store.observers.append(sql.book)
    restart(store)
    return store


TROUBLED = [
    added(1, 3),
    *[attempt(1, 1, energy_j=100, source="rapl", heater="tank")] * 2,
    attempt(1, 1, charged=False, energy_j=100, source="rapl", heater="tank"),
    attempt(1, 2, outcome="lost", charged=False, heater="tank"),
    *[attempt(1, 2, outcome="killed", charged=False, energy_j=20, heater="tank")] * 2,
    attempt(1, 3, charged=False, energy_j=7, heater="tank"),
    attempt(1, 3, energy_j=7, heater="tank"),
    *[metered(filler_j=50, lost_j=3)] * 2,
    metered(filler_j=40),  # late, or set back by a power cut
    metered(meter=2, filler_j=5),  # a new disk
    metered(filler_j=50),  # from the old one
    metered(board=None, source="meter", idle_j=9, resistance_j=1000),
]
EXPECTED = {
    ("jobs", "rapl"): 100,
    ("jobs", "model"): 7,
    ("wasted", "model"): 23,
    ("filler", "model"): 55,
    ("idle", "model"): 9,
    ("resistance", "meter"): 1000,
}


def test_repeats_and_second_verdicts_in_memory():
    entries = Ledger().book(TROUBLED)
    assert sums(entries) == EXPECTED
    assert {entry.account for entry in entries if entry.job} == {"ada"}


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_the_store_books_the_same_across_restarts(database, tmp_path):
    url = new_database(database, tmp_path)
    for half in (TROUBLED[:10], TROUBLED[10:]):
        with opened(url) as store:
            for record in half:
                save(store, record)
    with opened(url) as store:
        save(store, *TROUBLED[1:])
        assert sums(ask(store, sql.by_heater, EVER, None)) == EXPECTED
        of_attempts = {("jobs", "rapl"): 100, ("jobs", "model"): 7, ("wasted", "model"): 20}
        assert sums(ask(store, sql.by_account, EVER)) == of_attempts
        assert sums(ask(store, sql.by_job, EVER, "ada")) == of_attempts
        assert sums(ask(store, sql.by_attempt, EVER, 1)) == of_attempts
        for _ in range(2):
            with store.writing() as connection:
                sql.book_sites(connection, 0, {"home": Balance(1, 2, 3, 4, 5)})
        assert ask(store, sql.by_site, EVER) == {"home": Balance(2, 4, 6, 8, 10)}


def test_a_rolled_back_reading_is_booked_when_it_comes_again(tmp_path):
    with opened(new_database("sqlite", tmp_path)) as store:
        with pytest.raises(ZeroDivisionError), store.writing() as connection:
            store.apply(connection, [metered(idle_j=10)])
            raise ZeroDivisionError
        save(store, metered(idle_j=10, at_ms=DAY_MS - 1), metered(idle_j=14, at_ms=DAY_MS))
        for day, joules in ((1, 10), (2, 4)):
            period = Period(date(1970, 1, day), date(1970, 1, day))
            assert sums(ask(store, sql.by_heater, period, ["tank"])) == {("idle", "model"): joules}


def test_an_impossible_claim_is_neither_billed_nor_refunded(tmp_path):
    absurd = [added(1, 2), attempt(1, 1, energy_j=2**53), attempt(1, 2, energy_j=5)]
    absurd += [metered(idle_j=2**53 - 9), metered(idle_j=2**53)]
    with opened(new_database("sqlite", tmp_path)) as store:
        save(store, *absurd)
        assert sums(ask(store, sql.by_attempt, EVER, 1)) == {("jobs", "model"): 5}
        booked = sums(ask(store, sql.by_heater, EVER, None))
    assert booked == sums(Ledger().book(absurd)) == {("jobs", "model"): 5, ("idle", "model"): 9}


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(0, 1000))))
def test_readings_in_any_order_add_up_to_each_meters_highest(readings):
    entries = Ledger().book(metered(meter, idle_j=joules) for meter, joules in readings)
    assert sums(entries).total() == sum(dict(sorted(readings)).values())


def test_a_resumed_ledger_leaves_the_past_alone():
    entries = Ledger(resumed=True).book([metered(idle_j=900), metered(idle_j=950)])
    assert sums(entries).total() == 50


@pytest.mark.parametrize(("shared", "cost"), [(True, 1 * 0.2 + 2 * 0.05), (False, 0.6 - 0.12)])
def test_the_pool_carries_the_lesser_of_surplus_and_deficit_for_a_fee(shared, cost):
    pool = Pool(shared)
    pool.add({"a": Flow(3000, 1000), "b": Flow(0, 2000), "c": Flow(500, 1500)}, 3600)
    settled = pool.settle()
    total = sum(settled.values(), Balance())
    assert total.cost(0.2, Rates(injection=0.06, pool_fee=0.05)) == pytest.approx(cost)
    assert (total.grid_j, total.own_j) == pytest.approx((3 * 3.6e6, 1.5 * 3.6e6))
    assert settled["b"].from_pool_j == pytest.approx(2 * settled["c"].from_pool_j)
    assert pool.settle() == {}

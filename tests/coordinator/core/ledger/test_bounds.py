"""Honest boards lose nothing to the bounds, and customers nothing to a lost checkpoint."""

from collections import Counter
from dataclasses import replace

from hypocaust.base.home import Home
from hypocaust.core.ledger.core import Ledger, meter_entries
from hypocaust.core.ledger.rates import Rates
from hypocaust.store.database import Unavailable
from hypocaust.wire import reasons
from hypocaust.wire.records import Metered, Refunded
from hypocaust.wire.site import Reading
from hypocaust.wire.work import Ending, Totals
from tests.support import until
from tests.support.api import Api, echo

HOUR_MS, HOUR_J = 3_600_000, 100 * 3600


def booked(*readings):
    """Each reading is an hour and the counters of a board that is believed up to 100 W."""
    ledger, kinds_j = Ledger(), Counter()
    for hour, counters in readings:
        reading = Reading("tank", 0, Totals(1, **counters))
        for entry in ledger.book([Metered(hour * HOUR_MS, "main", [reading], {"tank": 100}, 0)]):
            kinds_j[entry.kind] += entry.joules
    return kinds_j


def test_a_board_that_was_out_of_reach_is_refunded_for_all_that_time():
    assert booked((0, {}), (1, {}), (50, {"filler_j": 50 * HOUR_J})) == {"filler": 50 * HOUR_J}


def test_a_long_attempt_that_dies_with_its_agent_is_refunded_whole():
    running = [(hour, {"work_j": hour * HOUR_J, "open_j": hour * HOUR_J}) for hour in range(72)]
    dead = 72, {"work_j": 71 * HOUR_J, "lost_j": 71 * HOUR_J}
    assert booked(*running, dead) == {"wasted": 71 * HOUR_J}


def test_a_clock_that_was_set_back_clips_no_reading():
    marks, reading = {}, lambda joules: [Reading("tank", 0, Totals(1, filler_j=joules))]
    meter_entries(Metered(9 * HOUR_MS, "main", reading(10), {"tank": 100}, 60_000), marks)
    [entry] = meter_entries(Metered(HOUR_MS, "main", reading(3010), {"tank": 100}, 60_000), marks)
    assert entry.joules == 3000


def test_no_mix_of_counters_earns_more_than_the_rating():
    names = "work_j", "open_j", "lost_j", "idle_j", "filler_j"
    lies = [(hour, dict.fromkeys(names[: 2 + hour % 4], hour * 10**9)) for hour in range(25)]
    assert 0 < sum(booked(*lies).values()) <= 24 * HOUR_J


def losing(saved):
    """A site whose first attempt leaves a checkpoint that the second cannot find."""
    return lambda attempt: [
        Ending(attempt.id, "killed", energy_j=700, checkpoint=(saved(),), heater="tank"),
        Ending.because(attempt.id, "returned", reasons.CHECKPOINT_LOST),
        replace(echo(attempt), energy_j=900),
    ][attempt.id.number - 1]


def test_what_was_paid_for_a_checkpoint_is_taken_back_when_it_is_lost(home):
    script = losing(lambda: saved)
    with Api(Home(home), script=script, order="priority", rates=Rates()) as api:
        ledger, entries = Ledger(), []
        api.backend.fleet.on_records.append(lambda records: entries.extend(ledger.book(records)))
        saved = api.file("state", b"half done")
        job = api.client.wait(api.client.submit(["true"]).id, 60)
        for subject in ("account=operator", f"job={job.id}"):
            total = api.http.get(f"/v1/statements/bill?first_day=2020-01-01&{subject}").json()[
                "total"
            ]
            assert (total["jobs_j"], total["wasted_j"]) == (900, 700)
        core = api.backend.fleet.core
        assert core.quotas.spent_j("operator") == 900
        assert [round(each.usage) for each in core.order.standings(0)] == [900]
        assert sum(each.joules for each in entries if each.kind == "jobs" and each.account) == 900


def test_fair_share_takes_a_refund_once_though_a_crash_follows_it(home, monkeypatch):
    """A failed commit has the fleet built again from its store, as a crash does."""
    with Api(Home(home), script=losing(lambda: saved), order="priority") as api:
        store, fleet, saved = api.store, api.fleet, api.file("state", b"half done")
        api.client.wait(api.client.submit(["true"]).id, 60)
        apply, crashes = store.apply, []

        def crash_once(connection, records):
            if not crashes and any(type(each) is Refunded for each in records):
                crashes.append(fleet.core)
                raise Unavailable("the power failed")
            return apply(connection, records)

        def usage():
            until(lambda: crashes and fleet.core not in (None, *crashes), "a new core")
            api.client.submit(["true"])  # returns once all before it is stored
            return [round(each.usage) for each in api.on_loop(fleet.core.order.standings, 0)]

        monkeypatch.setattr(store, "apply", crash_once)
        api.client.submit(["true"])
        until(lambda: crashes, "the refund")
        api.site.script = None
        assert usage() == [900]
        crashes.append(fleet.core)
        api.on_loop(fleet._abandon, Unavailable("and again"))
        assert usage() == [900]

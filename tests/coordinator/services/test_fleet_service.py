"""Nothing leaves the fleet before it is on disk, and a failed write loses nothing acknowledged."""

import asyncio
import re
import threading
from types import SimpleNamespace

import pytest

from hypocaust.base import clock
from hypocaust.core.fleet.config import FleetConfig
from hypocaust.core.ledger.core import Ledger
from hypocaust.core.ledger.pool import Pool
from hypocaust.core.ledger.rates import Rates
from hypocaust.core.telemetry.energy import Energy
from hypocaust.policies import load_order, load_policy
from hypocaust.services import fleet as shell
from hypocaust.services import following
from hypocaust.services.monitor import Monitor
from hypocaust.store import queries
from hypocaust.store.accounts import Accounts
from hypocaust.store.database import DiskFull, Unavailable
from hypocaust.store.store import Store
from hypocaust.wire.work import Array, AttemptId, AttemptStatus, Chunk, Ending, JobSpec, Program
from tests.support.api import ScriptedSite
from tests.support.records import ask

DAY_MS = 86_400_000
SPEC = JobSpec(Program(("true",)))


@pytest.fixture
def store(tmp_path):
    with Store(f"sqlite:///{tmp_path}/test.db") as store:
        yield store


@pytest.fixture
async def site(store, monkeypatch, request):
    monkeypatch.setattr(shell, "_RETRY_S", 0.01)
    site = ScriptedSite()
    site.fleet = shell.FleetService(
        store,
        Accounts(store),
        send=site.send,
        config=FleetConfig(),
        policy=lambda: load_policy("standard"),
        order=lambda: load_order(getattr(request, "param", "qarnot")),
    )
    running = asyncio.create_task(site.fleet.run())
    await site.fleet.ready.wait()
    site.report()
    await site.fleet.cancel(0)  # returns once the site's rating is stored
    yield site
    running.cancel()
    await asyncio.gather(running, return_exceptions=True)


async def ending_of(store, job):
    while (counts := ask(store, queries.job, job).progress).ended_ms is None:
        await asyncio.sleep(0.01)
    return counts


async def test_grants_and_answers_wait_for_the_commit_and_share_it(store, site, monkeypatch):
    site.script, began, go_on, apply = None, threading.Event(), threading.Event(), store.apply

    def slow(connection, records):
        began.set()
        go_on.wait()
        return apply(connection, records)

    monkeypatch.setattr(store, "apply", slow)
    groups = []
    site.fleet.on_records.append(lambda records: groups.append({type(r).__name__ for r in records}))
    first = asyncio.create_task(site.fleet.submit("ada", SPEC))
    await asyncio.to_thread(began.wait)
    others = asyncio.gather(*(site.fleet.submit("ada", SPEC) for _ in range(50)))
    await asyncio.sleep(0)
    leaked = first.done() or any(grant.attempts for grant in site.grants)
    commits = site.fleet.commits.count
    go_on.set()
    assert not leaked
    assert [job.job for job in [await first, *await others]] == list(range(1, 52))
    assert site.fleet.commits.count - commits == 2
    assert {"JobAdded", "Instance"} <= next(filter(None, groups))


async def test_a_full_disk_refuses_jobs_then_recovers_with_nothing_lost(store, site):
    site.script = None
    kept = await site.fleet.submit("ada", SPEC)
    big = JobSpec(Program(("x" * 30_000,)))

    def limit(pages):
        with store.writing() as connection:
            connection.exec_driver_sql(f"PRAGMA max_page_count = {pages}").close()

    limit(1)  # SQLite raises this to the present size, and then reports a full disk.
    with pytest.raises(DiskFull, match="disk is full"):
        await site.fleet.submit("ada", big)
    assert {attempt.id.job for grant in site.grants for attempt in grant.attempts} == {kept.job}
    limit(10**6)
    await site.fleet.ready.wait()
    assert list(site.fleet.core.jobs) == [kept.job]
    assert (await site.fleet.submit("ada", big)).job == kept.job + 1


async def test_a_nearly_full_disk_refuses_new_jobs_but_still_stores_results(store, site):
    job = await site.fleet.submit("ada", JobSpec(SPEC.program, array=Array(1, 40)))
    store.reserve_bytes = 2**62
    with pytest.raises(DiskFull):
        await site.fleet.submit("ada", SPEC)
    assert (await ending_of(store, job.job)).completed == 40


async def test_a_fault_in_the_core_starts_it_again_from_the_store(store, site, monkeypatch):
    site.script = None
    kept = await site.fleet.submit("ada", SPEC)
    monkeypatch.setattr(site.fleet.core, "handle", lambda now, event: 1 / 0)
    with pytest.raises(Unavailable, match="recovering"):
        await site.fleet.submit("ada", SPEC)
    await site.fleet.ready.wait()
    assert list(site.fleet.core.jobs) == [kept.job] and site.fleet.jobs.count_of == {"ada": 1}


def step_the_clock(monkeypatch, step_ms):
    monkeypatch.setattr(clock, "_origin_ms", clock._origin_ms)  # to be put back
    monkeypatch.setattr(clock, "_wall_origin_ms", lambda: clock._origin_ms + step_ms)
    clock.adopt_step()


async def next_core(fleet, earlier):
    while fleet.core in (earlier, None):
        await asyncio.sleep(0.01)
    return fleet.core


@pytest.mark.parametrize("site", ["priority"], indirect=True)
@pytest.mark.parametrize("cause", ["step", "step before the commit", "crash"])
async def test_fair_share_keeps_every_joule_that_was_billed(store, site, monkeypatch, cause):
    site.script, core = None, site.fleet.core
    job = await site.fleet.submit("ada", SPEC)
    site.report(Ending(AttemptId(job.job, 1, 1), "completed", energy_j=111, heater="tank"))
    if cause != "step before the commit":
        await ending_of(store, job.job)
    if cause == "crash":
        monkeypatch.setattr(core, "handle", lambda now, event: 1 / 0)
        site.report()
    else:
        step_the_clock(monkeypatch, 40 * DAY_MS)
    standings = (await next_core(site.fleet, core)).order.standings(clock.now_ms())
    assert {each.account: round(each.usage) for each in standings} == {"ada": 111}


@pytest.mark.parametrize("step_ms", [40 * DAY_MS, -40 * DAY_MS])
async def test_a_step_is_no_part_of_a_wait_that_was_yet_to_be_stored(
    store, site, monkeypatch, tmp_path, step_ms
):
    site.script, core = None, site.fleet.core
    heaters = SimpleNamespace(on_pull=[], on_forget=[])
    energy = Energy(Ledger(), Rates(), Pool(shared=False))
    monitor = Monitor(tmp_path, site.fleet, heaters, energy, None)
    monitor.follow_jobs()
    with clock.telling_steps(monitor.telemetry.stepped):
        job = await site.fleet.submit("ada", SPEC)
        site.report(started=[AttemptStatus(AttemptId(job.job, 1, 1), "tank")])
        step_the_clock(monkeypatch, step_ms)
        core = await next_core(site.fleet, core)
    points = " ".join(map(" ".join, monitor.telemetry.sample(clock.now_ms(), core)))
    assert "started=1" in points and 0 <= float(re.search(r",wait_s=([^, ]+)", points)[1]) < 600


async def test_a_dependency_that_ends_during_the_submission_still_counts(store, site):
    for turns in range(12):
        first = await site.fleet.submit("ada", SPEC)
        for _ in range(turns):
            await asyncio.sleep(0)
        second = await site.fleet.submit("ada", JobSpec(SPEC.program, after=(first.job,)))
        assert (await ending_of(store, second.job)).completed == 1


def test_live_output_is_bounded_for_each_job_and_in_all():
    live = following.LiveOutput()
    for job in range(40):
        for piece in range(30):
            live.add(Chunk(AttemptId(job, 1, 1), "stdout", piece * 60_000, "x" * 60_000))
    sizes = [sum(len(chunk.text) for chunk in live.since(job, 0)[0]) for job in range(40)]
    assert sizes[0] == 0 < sizes[-1] <= following.JOB_CHARACTERS_MAX
    assert sum(sizes) <= following.ALL_CHARACTERS_MAX
    chunks, place = live.since(39, 0)
    assert chunks[-1].offset == 29 * 60_000 and live.since(39, place)[0] == []

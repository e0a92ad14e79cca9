"""Each of the cores' invariants notices a damage of its own."""

import pytest

from hypocaust.base.timers import Tick
from hypocaust.core.agent.config import BoardConfig
from hypocaust.core.agent.core import Agent
from hypocaust.core.agent.events import Fill
from hypocaust.core.ledger.core import Ledger
from hypocaust.wire.board import Assignment, Start
from hypocaust.wire.heater import Throttle
from hypocaust.wire.records import JobAdded, Metered
from hypocaust.wire.site import Reading
from hypocaust.wire.work import Ending, Totals
from tests.support.cores import START_MS, FleetRig, SiteRig, attempt, broken, file, offer, spec

ONE, TWO = attempt(1).id, attempt(2).id


def fleet():
    rig = FleetRig()
    rig.report(offer())
    rig.submit(spec(3))
    core, job = rig.core, rig.core.jobs[1]
    return core, {
        "every instance is waiting, at a site or ended": (job.progress, "failed", 1),
        "an open instance without a site is queued again": (job.open[1], "site", None),
        "a job is filed exactly when it is ready": (job, "ticket", 0),
        "the pending instances add up": (core._table, "pending", 2),
        "quotas count the cores at sites": (core.quotas, "own_out", {"a": 2}),
        "sites hold what was granted to them": (core.sites["s"], "placed", {}),
    }


def site():
    rig = SiteRig("rla")
    rig.pull(boards_w=100)
    rig.grant(attempt(1), attempt(2, inputs=(file("a"),)))
    core, heater = rig.core, rig.core.heaters["h"]
    running, waiting = heater.tasks()
    return core, {
        "a task is in one place": (heater, "waiting", [waiting, running]),
        "a task is where its state says": (running, "core", 1),
        "a start or a stop is repeated until it is answered": (running, "state", "starting"),
        "a heater's waiting work adds up": (heater, "waiting_ms", 0),
        "what is allocated is what tasks need": (heater, "running_cores", 0),
        "the cache fits its disk": (core._cache, "disk_bytes", 99),
        "exactly the tasks' files are pinned": (waiting, "attempt", attempt(2)),
        "a task waits only for files that are coming": (waiting, "missing", {file("b").digest}),
        "every offer is ranked once": (core._offers, "_high", []),
        "the offered slots add up": (heater.offer, "slots", (9, 9, 9, 9)),
        "a board is counted only for endings that are held": (heater.boards[0], "owing", 1),
        "the site's draw is its heaters'": (heater, "power_w", 0),
    }


def agent():
    core = Agent(BoardConfig(cores=2), 1, Totals(1), [])
    core.handle(START_MS, Assignment([Start(0, attempt(1)), Start(1, attempt(2))]))
    core.handle(START_MS, Throttle(1, 1, 1000, [500]))
    core.handle(START_MS + 1000, Tick())
    run, ended = core._runs[ONE], {ONE: Ending(ONE, "completed")}
    return core, {
        "a core has at most one attempt": (run, "core", 1),
        "the board is within its resources": (core._allocator, "cores", 3),
        "what is allocated is what runs": (core._allocator, "memory_mb", 3),
        "an attempt that has ended does not run": (core._kept, "_kept", ended),
        "only a checkpoint outruns the throttle": (run, "speed_pm", 500),
        "without a lease only the line asks for filler": (core, "_fill", Fill(1, 500, False)),
        "open joules belong to running attempts": (core._meter, "open_j", {attempt(3).id: 1}),
    }


def ledger():
    core = Ledger()
    core.book([JobAdded(1, 0, "a", spec()), Metered(0, "s", [Reading("h", 0, Totals(1))])])
    mark = core._marks["h", 0]
    return core, {
        "a device has a few meters, each marked once": (mark, "meters", 2 * mark.meters),
        "no loss draws on more than was open": (mark.meters[0], "open_j", -1),
        "a job is open or ended, not both": (core, "_ended", dict(core._open)),
    }


@pytest.mark.parametrize("make", [fleet, site, agent, ledger])
def test_every_invariant_can_fail(make, monkeypatch):
    core, damages = make()
    assert damages.keys() == core.invariants().keys()
    for name, damage in damages.items():
        assert not broken(core)
        with monkeypatch.context() as patch:
            patch.setattr(*damage)
            assert name in broken(core)


def test_the_suite_asks_after_every_event(invariants):
    rig = SiteRig()
    rig.pull()
    rig.core.heaters["h"].waiting_ms = 1
    rig.wait(1)
    assert invariants == {"a heater's waiting work adds up"}
    invariants.clear()

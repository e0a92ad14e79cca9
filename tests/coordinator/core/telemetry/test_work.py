"""Each attempt that ran counts as started once, whatever the fleet has heard of it."""

import pytest

from hypocaust.core.fleet.events import Cancel
from hypocaust.core.telemetry.work import Work
from hypocaust.wire.work import AttemptStatus, Ending, Saved
from tests.support.cores import FleetRig, file, offer, spec


def granted():
    fleet = FleetRig()
    fleet.report(offer())
    [(_, attempt)] = fleet.submit(spec())
    fleet.wait(5000)
    return fleet, attempt.id


def counts(fleet, work=None):
    work = work or Work()
    work.recorded(fleet.records)
    return +work.take()[1]["s"]


def one_start(wait_ms):
    return {"started": 1, "wait_ms": wait_ms, "wait_max_ms": wait_ms}


@pytest.mark.parametrize("outcome", ["completed", "failed", "killed"])
@pytest.mark.parametrize("told", [False, True])
def test_an_attempt_counts_as_started_even_if_only_its_end_is_told(outcome, told):
    fleet, id = granted()
    if told:
        fleet.report(started=[AttemptStatus(id, "h")])
    fleet.wait(80)
    for _ in range(2):
        fleet.report(endings=[Ending(id, outcome, elapsed_ms=80)])
    assert counts(fleet) == one_start(5000) | {outcome: 1}


def test_one_that_never_ran_does_not_and_a_repeated_loss_counts_once():
    fleet, id = granted()
    fleet.report(site="other", endings=[Ending(id, "completed", elapsed_ms=80)])
    [(_, again)] = fleet.report(offer(), endings=[Ending(id, "returned")])
    for _ in range(2):
        fleet.report(endings=[Ending(again.id, "lost")])
    assert counts(fleet) == {"returned": 1, "lost": 1}


def test_neither_a_checkpoint_nor_being_found_again_is_a_start():
    fleet, id = granted()
    fleet.report(started=[AttemptStatus(id, "h")])
    for letter in "abc":
        fleet.report(saved=[Saved(id, (file(letter),), 1000)])
    fleet.wait(fleet.config.silence_ms + 1)
    fleet.report(held=[AttemptStatus(id, "h", running=True)])
    fleet.report(endings=[Ending(id, "completed", elapsed_ms=600_000)])
    assert counts(fleet) == one_start(5000) | {"lost": 1, "completed": 1}


def test_one_that_was_cancelled_before_its_start_was_told_counts_by_its_ending():
    fleet, id = granted()
    fleet.handle(Cancel(id.job))
    fleet.report(endings=[Ending(id, "killed", elapsed_ms=1000)])
    assert counts(fleet) == one_start(4000) | {"killed": 1}


@pytest.mark.parametrize("running", [False, True])
def test_after_a_restart_only_what_had_yet_to_start_counts(running):
    fleet, id = granted()
    fleet.report(started=[AttemptStatus(id, "h")] * running)
    fleet.restart()
    fleet.records.clear()
    (work := Work()).know(fleet.core.jobs[id.job])
    fleet.report(saved=[Saved(id, (file("a"),), 1000)])
    fleet.report(endings=[Ending(id, "completed", elapsed_ms=1000)])
    assert counts(fleet, work) == ({} if running else one_start(4000)) | {"completed": 1}

import pytest

from hypocaust.core.fleet.events import Cancel, QueueFull, Refused, SetDrain, Submit
from hypocaust.core.fleet.quotas import Storage
from hypocaust.wire import reasons
from hypocaust.wire.codec import decode, encode
from hypocaust.wire.records import AttemptEnded, InstanceEnded, Progress
from hypocaust.wire.site import Grant
from hypocaust.wire.work import Array, AttemptStatus, Ending, JobSpec, Program, Saved
from tests.support.cores import FleetRig, file, of, offer, spec


def granted_one(job=None, **config):
    fleet = FleetRig(**config)
    fleet.report(offer())
    [(_, attempt)] = fleet.submit(job or spec())
    return fleet, attempt


def results(fleet):
    return [(each.state, each.number) for each in of(InstanceEnded, fleet.records)]


def test_no_more_is_granted_than_was_offered():
    fleet = FleetRig()
    fleet.report(offer(slots=3))
    assert [each.id.instance for _, each in fleet.submit(spec(10))] == [1, 2, 3]
    assert fleet.submit(spec()) == []


def test_a_report_that_crossed_a_grant_does_not_offer_the_same_slot_again():
    fleet, _ = granted_one(spec(2))
    assert fleet.report(offer(), seen=0) == []
    assert len(fleet.report(offer())) == 1


def test_an_array_keeps_its_step_and_its_cap():
    fleet = FleetRig()
    fleet.report(offer(slots=9))
    granted = fleet.submit(JobSpec(Program(("true",)), array=Array(1, 9, 2, cap=2)))
    assert [each.id.instance for _, each in granted] == [1, 3]
    assert "cap of 2" in fleet.core.why_waiting(1, fleet.now_ms)
    [(_, third)] = fleet.report(offer(slots=8), endings=[Ending(granted[0][1].id, "completed")])
    assert third.id.instance == 5


def test_a_repeated_result_is_acknowledged_again_and_accepted_once():
    fleet, attempt = granted_one()
    for _ in range(2):
        fleet.report(endings=[Ending(attempt.id, "completed")])
        assert fleet.grants[0][1].stored == [attempt.id]
    assert results(fleet) == [("completed", 1)]


def test_after_a_silence_work_is_granted_again_and_the_first_result_wins():
    fleet, first = granted_one()
    fleet.wait(fleet.config.silence_ms - 1000)
    assert fleet.report(offer(), site="other") == []
    [(site, second)] = fleet.wait(30_000)
    assert (site, second.id.number) == ("other", 2)
    fleet.report(endings=[Ending(first.id, "completed")])
    assert fleet.stops == [second.id]
    fleet.report(site="other", endings=[Ending(second.id, "completed")])
    assert results(fleet) == [("completed", 1)]
    assert not of(AttemptEnded, fleet.records)[-1].charged


def test_a_site_cannot_answer_for_an_attempt_that_it_was_never_given():
    fleet, attempt = granted_one()
    fleet.report(site="other", endings=[Ending(attempt.id, "completed")])
    fleet.wait(fleet.config.silence_ms + 1)
    fleet.report(site="other", held=[AttemptStatus(attempt.id, "h", running=True)])
    assert (results(fleet), fleet.stops) == ([], [attempt.id])


def test_a_site_that_comes_back_keeps_what_was_not_granted_again():
    fleet, attempt = granted_one()
    fleet.wait(fleet.config.silence_ms + 1)
    assert fleet.report(offer(), held=[AttemptStatus(attempt.id, "h", running=True)]) == []
    assert fleet.stops == []


def test_a_lost_grant_is_found_from_the_periodic_report():
    fleet, _ = granted_one()
    assert fleet.report(offer(), held=[]) == []
    fleet.wait(31_000)
    [(_, again)] = fleet.report(offer(), held=[])
    assert again.id.number == 2


def test_kills_cost_no_retry_and_failures_do():
    fleet, attempt = granted_one(spec(retries=1))
    for outcome in ("killed", "lost", "failed", "killed"):
        [(_, attempt)] = fleet.report(offer(), endings=[Ending(attempt.id, outcome)])
    assert fleet.report(offer(), endings=[Ending(attempt.id, "failed")]) == []
    assert results(fleet) == [("failed", 5)]


def test_a_checkpoint_follows_its_instance():
    fleet, attempt = granted_one(spec(work_ms=100_000))
    saved = Ending(attempt.id, "killed", work_ms=40_000, checkpoint=(file("c"),))
    [(_, resumed)] = fleet.report(offer(), endings=[saved])
    assert (resumed.checkpoint, resumed.work_ms) == ((file("c"),), 60_000)


def test_a_stopped_attempt_is_charged_for_a_save_that_it_made_while_it_ran():
    fleet, attempt = granted_one()
    fleet.report(saved=[Saved(attempt.id, (file("c"),), 4000)])
    [(_, resumed)] = fleet.report(offer(), endings=[Ending(attempt.id, "killed", energy_j=70)])
    assert (resumed.checkpoint, of(AttemptEnded, fleet.records)[-1].charged) == ((file("c"),), True)


def test_a_checkpoint_that_comes_after_its_attempt_was_given_up_is_still_used():
    fleet, attempt = granted_one()
    fleet.report(endings=[Ending(attempt.id, "lost")])
    late = Ending(attempt.id, "killed", checkpoint=(file("c"),))
    [(_, resumed)] = fleet.report(offer(), endings=[late])
    assert resumed.checkpoint == (file("c"),)
    assert of(AttemptEnded, fleet.records)[-1].charged


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("outcome", ["completed", "killed"])
def test_what_would_take_the_disk_from_others_is_neither_kept_nor_charged(late, outcome):
    fleet, attempt = granted_one()
    if late:
        fleet.report(endings=[Ending(attempt.id, "lost")])
    fleet.core.quotas.storage["a"] = Storage(used_bytes=901, limit_bytes=100, overdraft_bytes=800)
    files = {"files" if outcome == "completed" else "checkpoint": (file("c"),)}
    fleet.report(endings=[Ending(attempt.id, outcome, stdout="42", **files)])
    record = of(AttemptEnded, fleet.records)[-1]
    assert (record.charged, record.ending.uploads, record.ending.stdout) == (False, (), "")
    assert (results(fleet), fleet.core.jobs[1].open[1].checkpoint) == ([], ())


def test_an_instance_whose_checkpoint_is_lost_starts_over():
    fleet, attempt = granted_one(spec(work_ms=100_000))
    saved = Ending(attempt.id, "killed", work_ms=40_000, checkpoint=(file("c"),))
    [(_, resumed)] = fleet.report(offer(), endings=[saved])
    [(_, again)] = fleet.report(
        offer(), endings=[Ending.because(resumed.id, "returned", reasons.CHECKPOINT_LOST)]
    )
    assert (again.checkpoint, again.work_ms) == ((), 100_000)


def test_a_checkpoint_that_fits_no_disk_is_neither_carried_nor_charged():
    fleet, attempt = granted_one(spec(inputs=[file("a", 600)]))
    saved = Ending(attempt.id, "killed", work_ms=40_000, checkpoint=(file("c", 600),))
    [(_, again)] = fleet.report(offer(), endings=[saved])
    assert (again.checkpoint, of(AttemptEnded, fleet.records)[-1].charged) == ((), False)


def test_absurd_claims_of_work_leave_grants_readable():
    fleet, attempt = granted_one(spec(2))
    for outcome in ("killed", "killed", "completed"):
        ending = Ending(attempt.id, outcome, work_ms=2**53, checkpoint=(file("c"),))
        [(_, attempt)] = fleet.report(offer(), endings=[ending])
        assert decode(Grant, encode(fleet.last["s"])).attempts == [attempt]


def test_a_bulky_job_is_granted_in_messages_that_a_broker_will_carry():
    fleet = FleetRig()
    fleet.report(offer(slots=500))
    first = fleet.submit(JobSpec(Program(("x" * 25_000,) * 4), array=Array(1, 500)))
    assert first and len(encode(fleet.last["s"])) < 3 * 2**20
    assert len(fleet.report(offer(slots=400))) == len(first)


def test_finished_instances_correct_the_estimate():
    fleet, attempt = granted_one(spec(2, work_ms=1000))
    [(_, second)] = fleet.report(offer(), endings=[Ending(attempt.id, "completed", work_ms=90_000)])
    assert second.work_ms == 90_000


@pytest.mark.parametrize("restart", [False, True])
def test_a_dependent_job_waits_and_then_runs(restart):
    fleet, attempt = granted_one()
    fleet.submit(spec(after=(1,)))
    if restart:
        fleet.restart()
    assert fleet.report(offer()) == []
    assert fleet.core.why_waiting(2, fleet.now_ms) == "waiting for job 1"
    [(_, second)] = fleet.report(offer(), endings=[Ending(attempt.id, "completed")])
    assert second.id.job == 2


def test_a_failure_cancels_the_chain_that_depends_on_it():
    fleet, attempt = granted_one()
    fleet.submit(spec(3, after=(1,)))
    fleet.submit(spec(after=(2,)))
    fleet.report(offer(), endings=[Ending(attempt.id, "failed")])
    assert fleet.submit(spec(after=(1,))) == []
    last = {each.job: each for each in of(Progress, fleet.records)}
    assert [last[job].cancelled for job in (2, 3, 4)] == [3, 1, 1]
    assert last[3].reason == "job 2 did not complete"
    assert fleet.core.pending == 0


def test_cancelling_stops_what_runs_unless_told_to_spare_it():
    fleet = FleetRig()
    fleet.report(offer(slots=2))
    (_, running), (_, queued) = fleet.submit(spec(5))
    fleet.report(started=[AttemptStatus(running.id, "h")])
    fleet.handle(Cancel(1, spare_running=True))
    assert (fleet.stops, fleet.core.pending) == ([queued.id], 1)
    fleet.handle(Cancel(1))
    assert (fleet.stops, fleet.core.pending) == ([running.id], 0)


def test_a_restart_goes_on_where_the_store_left_off():
    fleet, attempt = granted_one(spec(2))
    fleet.restart()
    [(_, second)] = fleet.report(offer(), held=[AttemptStatus(attempt.id, "h", running=True)])
    assert (second.id.instance, fleet.grants[0][1].epoch, fleet.core.pending) == (2, 2, 2)


@pytest.mark.parametrize(
    ("job", "why"),
    [
        (spec(work_ms=7_200_000), "no heater has room for the heat of 7,200 s"),
        (spec(memory_mb=4096), "no free board has 4096 MB"),
        (spec(inputs=[file("a", 2000)]), "larger than any site's disk"),
        (spec(priority=-20), "no heater with a free core wants heat at this priority"),
    ],
)
def test_an_instance_that_fits_no_pull_blocks_nobody_and_says_why(job, why):
    fleet = FleetRig()
    fleet.submit(job)
    fleet.submit(spec())
    small = offer(slots=2, accepts=1, bounded=True, room_ms=600_000, memory_mb=1024)
    assert [each.id.job for _, each in fleet.report(small)] == [2]
    assert why in fleet.core.why_waiting(1, fleet.now_ms)


def test_a_job_that_a_site_keeps_handing_back_rests():
    fleet, attempt = granted_one()
    for _ in range(2):
        [(_, attempt)] = fleet.report(offer(), endings=[Ending(attempt.id, "returned", "no disk")])
    assert fleet.report(offer(), endings=[Ending(attempt.id, "returned", "no disk")]) == []
    assert "no disk" in fleet.core.why_waiting(1, fleet.now_ms)
    assert len(fleet.wait(30_000)) == 1


def test_a_job_that_boards_refuse_the_network_does_not_block_its_owners_next():
    fleet = FleetRig()
    fleet.submit(JobSpec(Program(("true",), network=True), array=Array(1, 100)))
    granted = fleet.report(offer(slots=3))
    fleet.report(offer(slots=3), endings=[Ending(each.id, "returned") for _, each in granted])
    assert [each.id.job for _, each in fleet.submit(spec())] == [2]


def test_long_local_arrays_hide_neither_a_later_job_nor_a_higher_class_from_the_site():
    fleet = FleetRig(home_site="s")
    fleet.report()
    assert [len(fleet.submit(spec(5000, local=True))) for _ in range(5)] == [256] * 4 + [0]
    assert len(fleet.submit(spec(local=True, priority=100))) == 1


def test_pressure_from_local_jobs_leaves_slots_alone():
    fleet = FleetRig()
    fleet.submit(spec(9))
    assert len(fleet.report(offer(slots=5), pressure=3)) == 2


def test_a_local_job_goes_only_to_its_own_site():
    fleet = FleetRig(home_site="home")
    fleet.report(offer(), site="far")
    assert fleet.submit(spec(local=True)) == []
    assert [site for site, _ in fleet.report(site="home")] == ["home"]


def test_a_drain_outlives_a_restart_and_is_repeated_to_its_site():
    fleet = FleetRig()
    fleet.handle(SetDrain("s", "h", fleet.now_ms + 5000))
    fleet.restart()
    fleet.report(held=[])
    assert [(each.heater, each.within_ms) for each in fleet.grants[0][1].drains] == [("h", 5000)]


@pytest.mark.parametrize(
    ("job", "error", "words"),
    [
        (spec(11), QueueFull, "limited to 10"),
        (spec(0), Refused, "an array holds"),
        (spec(after=(7,)), Refused, "no job 7"),
    ],
)
def test_a_refused_job_changes_nothing(job, error, words):
    fleet = FleetRig(pending_max=10)
    with pytest.raises(error, match=words):
        fleet.handle(Submit("a", job))
    fleet.wait(1)
    assert (fleet.core.pending, fleet.core.jobs) == (0, {})

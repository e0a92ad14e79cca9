from dataclasses import replace

import pytest

from hypocaust.core.site.events import (
    Advise,
    Assign,
    Removed,
    Upload,
    Uploaded,
)
from hypocaust.wire import reasons
from hypocaust.wire.site import Drain
from hypocaust.wire.work import AttemptStatus, Ending
from hypocaust_firmware.wire.fields import HIGH, LOW, NO_CLASS
from tests.support.cores import SiteRig, attempt, busy_site, endings, file, of, starts, stops

TANK = {"kind": "tank", "bounded": True}


@pytest.mark.parametrize(("klass", "heater"), [(LOW, "warm"), (HIGH, "cool")])
def test_high_priority_goes_to_the_coolest_heater_and_low_to_the_warmest(klass, heater):
    site = SiteRig()
    site.pull("cool", temp_mc=17_000)
    site.pull("warm", temp_mc=20_500, accepts=LOW)
    site.pull("hot", temp_mc=22_000, accepts=HIGH)
    assert starts(site.grant(attempt(1, klass))) == [(heater, 1)]


def test_only_a_higher_class_pre_empts_and_only_once_the_core_is_free():
    site = busy_site()
    assert site.report.offers[0].slots == (0, 0, 1, 1)
    assert endings(site.grant(attempt(2))) == [(2, "returned")]
    out = site.grant(attempt(3, HIGH))
    assert (stops(out), starts(out)) == ([1], [])
    assert starts(site.end("h", Ending(attempt(1).id, "killed"))) == [("h", 3)]


def test_a_tank_that_counts_its_joules_takes_only_what_fits_and_pre_empts_nothing():
    site = SiteRig("rla")
    site.pull(**TANK, energy_j=15_000)
    out = site.grant(attempt(1), attempt(2, HIGH), attempt(3))
    assert (len(starts(out)), stops(out), endings(out)) == (1, [], [(3, "returned")])
    assert site.report.offers[0].room_ms == 30_000


def test_queued_work_goes_back_when_the_target_is_reached():
    site = SiteRig("rla")
    site.pull(**TANK)
    site.grant(attempt(1), attempt(2))
    out = site.pull(**TANK, energy_j=0, accepts=NO_CLASS)
    assert (endings(out), stops(out), site.report.offers) == ([(2, "returned")], [], [])


def test_a_pull_replaces_the_one_before_and_expires():
    site = SiteRig()
    site.pull(seq=5, ttl_ms=40_000)
    site.pull(seq=4, accepts=NO_CLASS)
    site.wait(30_000)
    assert len(site.report.offers) == 1
    site.wait(30_000)
    assert site.report.offers == []


def test_a_repeated_grant_starts_nothing_even_after_the_end():
    site = busy_site()
    assert starts(site.grant(attempt(1))) == []
    site.end("h", Ending(attempt(1).id, "completed"))
    site.grant(stored=[attempt(1).id])
    assert starts(site.grant(attempt(1))) == []


def test_a_replaced_coordinator_is_not_obeyed():
    site = SiteRig()
    site.pull()
    site.grant(epoch=2)
    assert starts(site.grant(attempt(1), epoch=1)) == []


def test_an_agent_may_forget_a_result_only_once_the_fleet_has_stored_it():
    site = busy_site()
    out = site.end("h", Ending(attempt(1).id, "completed"))
    assert (endings(out), of(Assign, out)) == ([(1, "completed")], [])
    assert endings(site.wait(30_000)) == [(1, "completed")]
    [assign] = of(Assign, site.grant(stored=[attempt(1).id]))
    assert assign.assignment.stored == [attempt(1).id]
    assert endings(site.wait(30_000)) == []


def test_a_result_waits_for_its_files_to_reach_the_fleet():
    site = busy_site()
    out = site.end("h", Ending(attempt(1).id, "completed", files=(file("a"),)))
    assert (of(Upload, out), endings(out)) == ([Upload(file("a"))], [])
    assert endings(site.handle(Uploaded(file("a").digest))) == [(1, "completed")]


def test_a_report_from_before_a_result_cannot_turn_it_into_a_loss():
    site = busy_site()
    late = site.board_report("h")
    site.end("h", Ending(attempt(1).id, "completed"))
    site.wait(121_000)
    site.handle(late)
    assert endings(site.wait(121_000)) == [(1, "completed")]


def test_the_storing_of_a_loss_does_not_stand_for_a_result_whose_files_are_on_their_way():
    site = busy_site()
    assert endings(site.wait(121_000)) == [(1, "lost")]
    site.end("h", Ending(attempt(1).id, "completed", files=(file("a"),)))
    assert of(Assign, site.grant(stored=[attempt(1).id])) == []
    assert endings(site.handle(Uploaded(file("a").digest))) == [(1, "completed")]


def test_the_storing_of_a_loss_does_not_stand_for_a_result_that_the_broker_dropped():
    site = busy_site()
    assert endings(site.wait(121_000)) == [(1, "lost")]
    assert endings(site.end("h", Ending(attempt(1).id, "completed"))) == [(1, "completed")]
    out = site.grant(stored=[attempt(1).id])
    assert (of(Assign, out), endings(out)) == ([], [(1, "completed")])
    [assign] = of(Assign, site.grant(stored=[attempt(1).id]))
    assert assign.assignment.stored == [attempt(1).id]


def test_one_board_cannot_end_anothers_attempt():
    site = busy_site()
    site.pull("other")
    assert endings(site.end("other", Ending(attempt(1).id, "completed"))) == []


def test_a_restarted_site_asks_before_it_offers_and_takes_back_what_runs():
    site = SiteRig()
    [poll] = of(Assign, site.pull(holding=1, cores=2))
    assert (poll.heater, site.report.offers) == ("h", [])
    running = [AttemptStatus(attempt(1).id, done_ms=0, priority_class=LOW, work_ms=60_000)]
    out = site.handle(site.board_report("h", running=running, kept=[attempt(2).id]))
    assert of(Assign, out)[0].assignment.resend == [attempt(2).id]
    [assign] = of(Assign, site.grant(attempt(3)))[:1]
    assert assign.assignment.starts[0].core == 1


def test_an_unanswered_start_is_repeated_and_then_given_up():
    site = SiteRig()
    site.obedient = False
    site.pull()
    site.grant(attempt(1))
    assert starts(site.wait(5000)) == [("h", 1)]
    assert endings(site.wait(180_000)) == [(1, "lost")]
    assert site.report.offers == []


def test_what_a_silent_or_rebooted_board_ran_is_lost():
    assert endings(busy_site().wait(121_000)) == [(1, "lost")]
    site = busy_site()
    assert endings(site.handle(site.board_report("h", boot=2, running=[]))) == [(1, "lost")]


def test_a_sleeping_board_is_woken_and_given_its_work_once_it_is_up():
    site = SiteRig()
    site.pull(boards=2, up=0, asleep=3)
    out = site.grant(attempt(1))
    assert ([each.advice.wake for each in of(Advise, out)], starts(out)) == ([1], [])
    site.pull(boards=2, up=0, asleep=2)
    assert starts(site.pull(boards=2, up=1, asleep=2)) == [("h", 1)]


def test_work_for_a_board_that_never_wakes_goes_back():
    site = SiteRig()
    site.pull(up=0, asleep=1)
    site.grant(attempt(1))
    assert endings(site.wait(180_000)) == [(1, "returned")]


def test_a_job_that_one_heater_cannot_run_goes_to_another_or_says_why():
    site = busy_site()
    site.end("h", Ending(attempt(1).id, "returned", "no network here", elapsed_ms=2000))
    second, third = (replace(attempt(1), id=attempt(1).id._replace(number=n)) for n in (2, 3))
    site.grant(second)
    assert site.report.endings[-1].reason == "no network here"
    site.pull("other", temp_mc=10_000)
    assert starts(site.grant(third)) == [("other", 1)]


@pytest.mark.parametrize(
    ("reason", "next_heater"),
    [(reasons.CORE_BUSY.saying("occupé"), "h"), (reasons.UNSUITABLE, "other")],
)
def test_only_a_lasting_refusal_sends_a_job_elsewhere(reason, next_heater):
    site = busy_site()
    site.pull("other", temp_mc=10_000)
    site.end("h", Ending.because(attempt(1).id, "returned", reason))
    second = replace(attempt(1), id=attempt(1).id._replace(number=2))
    assert starts(site.grant(second)) == [(next_heater, 1)]


def test_work_goes_back_when_the_board_woken_for_it_has_too_little_memory():
    site = SiteRig()
    site.pull(up=0, asleep=1)
    site.grant(attempt(1, memory_mb=4096))
    assert endings(site.handle(site.board_report("h", memory_mb=512))) == [(1, "returned")]


def test_a_silent_heater_leaves_the_sites_draw():
    site = SiteRig()
    site.pull(boards_w=300, ttl_ms=40_000)
    site.pull("other", resistance_w=2000)
    assert site.report.power_w == 2300
    site.wait(60_000)
    assert site.report.power_w == 2000
    site.pull(boards_w=100)
    assert site.report.power_w == 2100


def test_memory_is_counted_on_each_board():
    site = SiteRig()
    site.pull(cores=4)
    site.obedient = False
    site.handle(site.board_report("h", memory_mb=1000))
    assert starts(site.grant(attempt(1, memory_mb=600))) == [("h", 1)]
    assert starts(site.grant(attempt(2, memory_mb=600))) == []


def test_a_drained_heater_takes_nothing_and_stops_its_work_at_the_deadline():
    site = busy_site()
    assert stops(site.grant(drains=[Drain("h", 60_000)])) == []
    assert site.report.offers == []
    assert stops(site.wait(60_000)) == [1]
    site.end("h", Ending(attempt(1).id, "killed"))
    site.grant(drains=[])
    assert len(site.report.offers) == 1


def test_a_drain_set_at_the_site_holds_whatever_the_fleet_says():
    site = busy_site()
    site.grant(drains=[Drain("h", 60_000)], own=True)
    site.grant(drains=[])
    assert site.report.offers == []
    site.grant(drains=[Drain("h", 600_000)])
    assert stops(site.wait(60_000)) == [1]


def test_a_removed_heater_hands_back_its_work():
    site = busy_site()
    assert endings(site.handle(Removed("h"))) == [(1, "lost")]
    assert site.report.offers == []


def test_a_large_site_shows_its_favourites_and_its_roomiest():
    site = SiteRig("frfs")
    for number in range(200):
        site.now_ms += 1
        site.pull(f"h{number}", **TANK, energy_j=10**7 if number == 150 else 10**4)
    assert len(site.report.offers) == 65
    assert starts(site.grant(attempt(1, work_ms=10**7))) == [("h150", 1)]


def test_a_start_that_crosses_with_a_shutdown_goes_back_and_the_board_can_be_woken():
    site = SiteRig()
    site.obedient = False
    site.pull()
    site.grant(attempt(1))
    assert endings(site.pull(up=0, asleep=1)) == [(1, "lost")]
    assert [each.advice.wake for each in of(Advise, site.grant(attempt(2)))] == [1]

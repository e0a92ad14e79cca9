import pytest

from hypocaust.wire.board import Stop
from hypocaust.wire.work import AttemptStatus, Ending
from hypocaust_firmware.wire.fields import LOW, VERY_HIGH
from tests.support.cores import SiteRig, attempt, busy_site, starts, stops

TANK = {"kind": "tank", "bounded": True}


def test_local_jobs_take_the_next_core_oldest_first_and_press_the_fleet_back():
    site = busy_site()
    site.grant(attempt(7, own=True), attempt(8, own=True), own=True)
    assert site.report.pressure == 2
    assert starts(site.end("h", Ending(attempt(1).id, "completed"))) == [("h", 7)]


@pytest.mark.parametrize(("ran_ms", "stopped"), [(30_000, [1]), (50_000, [])])
def test_a_local_job_pre_empts_only_within_the_cap_on_delay(ran_ms, stopped):
    site = busy_site(local_delay_ms=100_000)
    site.wait(ran_ms)
    assert stops(site.grant(attempt(7, VERY_HIGH, own=True), own=True)) == stopped


def test_what_a_restarted_site_takes_back_can_be_pre_empted_within_the_cap():
    site = SiteRig()
    site.pull(holding=1)
    site.handle(
        site.board_report(
            "h",
            running=[
                AttemptStatus(attempt(1).id, done_ms=5000, priority_class=LOW, work_ms=60_000)
            ],
        )
    )
    assert stops(site.grant(attempt(7, VERY_HIGH, own=True), own=True)) == [1]


def test_local_jobs_cannot_keep_the_fleet_out_for_longer_than_the_cap():
    site = SiteRig(local_delay_ms=50_000)
    site.pull()
    site.grant(attempt(7, own=True), attempt(8, own=True), own=True)
    site.wait(60_000)
    assert starts(site.end("h", Ending(attempt(7, own=True).id, "completed"))) == []
    assert (site.report.pressure, site.report.slots[LOW]) == (0, 1)
    assert starts(site.wait(5000)) == [("h", 8)]


@pytest.mark.parametrize("job", [{"memory_mb": 4096}, {"work_ms": 10**10}])
def test_a_local_job_that_no_heater_could_take_does_not_keep_the_fleet_out(job):
    site = SiteRig()
    site.pull(**TANK)
    site.handle(site.board_report("h", memory_mb=512))
    assert starts(site.grant(attempt(7, own=True, **job), own=True)) == []
    site.wait(30_000)
    assert site.report.pressure == 0


def test_local_jobs_that_get_no_core_press_the_fleet_back_only_up_to_the_cap():
    site = busy_site(local_delay_ms=50_000)
    site.grant(attempt(7, own=True), own=True)
    site.wait(50_000)
    assert site.report.pressure == 1
    site.wait(5000)
    assert site.report.pressure == 0


def test_the_fleet_cannot_stop_a_sites_own_job():
    site = SiteRig()
    site.pull()
    site.grant(attempt(7, own=True), own=True)
    assert stops(site.grant(stops=[Stop(attempt(7, own=True).id, "cancelled")])) == []

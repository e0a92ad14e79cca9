"""Brief instances are granted ahead of their cores, and keep nobody else waiting."""

from dataclasses import replace

from hypocaust.core.site.lookahead import PATIENCE_MS
from hypocaust.wire import reasons
from hypocaust.wire.board import Stop
from hypocaust.wire.work import Ending
from tests.support.cores import FleetRig, SiteRig, attempt, offer, spec, starts


def done(each, work_ms=5):
    return Ending(each.id, "completed", work_ms=work_ms, heater="h")


def busy_fleet(**fields):
    fleet = FleetRig("heat-aware")
    fleet.submit(spec(1000, **fields))
    return fleet, [each for _, each in fleet.report(offer())]


def complete(fleet, held, work_ms=5):
    fleet.now_ms += 1000
    return [each for _, each in fleet.report(endings=[done(each, work_ms) for each in held])]


def test_the_lookahead_doubles_up_to_half_a_second_of_work():
    fleet, held = busy_fleet()
    sizes = [len(held := complete(fleet, held, work_ms=50)) for _ in range(6)]
    assert sizes == [2, 4, 8, 10, 10, 10]
    assert {(each.brief, each.heater) for each in held} == {(True, "h")}


def test_long_and_capped_jobs_get_none():
    assert complete(*busy_fleet(), work_ms=900) == complete(*busy_fleet(cap=5)) == []


def test_a_job_that_is_ahead_in_the_queue_gets_the_next_core():
    fleet, held = busy_fleet()
    held = complete(fleet, held)
    fleet.submit(spec(priority=0))
    assert complete(fleet, held) == []
    assert [each.id.job for _, each in fleet.report(offer())] == [2]


def brief(job):
    return replace(attempt(job, work_ms=5), brief=True, heater="h")


def busy_site():
    site = SiteRig("heat-aware")
    site.pull()
    assert starts(site.grant(brief(1), brief(2), brief(3))) == [("h", 1)]
    return site


def test_a_site_starts_the_next_at_once_but_a_local_job_first():
    site = busy_site()
    assert starts(site.end("h", done(brief(1)))) == [("h", 2)]
    site.grant(local := attempt(9, own=True), own=True)
    assert starts(site.end("h", done(brief(2)))) == [("h", 9)]
    assert starts(site.end("h", done(local))) == [("h", 3)]


def test_none_starts_on_a_heater_that_no_longer_asks():
    site = busy_site()
    site.pull(accepts=4)
    assert starts(site.end("h", done(brief(1)))) == []


def test_those_behind_a_slow_one_go_back_and_can_be_stopped():
    site = busy_site()
    site.grant(stops=[Stop.because(brief(2).id, reasons.CANCELLED, checkpoint=False)])
    site.wait(PATIENCE_MS)
    told = {each.id.job: each.code for each in site.report.endings}
    assert told[3] == reasons.NOT_REACHED.code
    assert starts(site.end("h", done(brief(1)))) == []

"""A board's measured speed is used for plans and estimates, and never for a bill."""

from dataclasses import replace
from functools import partial

import pytest

from hypocaust.wire.board import BoardReport
from hypocaust.wire.codec import Malformed, decode, encode
from hypocaust.wire.resources import MEASURED_MAX_PM, Capacity
from hypocaust.wire.site import Rating
from hypocaust.wire.work import AttemptStatus, Ending
from hypocaust_firmware.wire.fields import LOW, VERY_HIGH
from tests.support.cores import FleetRig, SiteRig, attempt, offer, spec, stops

STATED = Rating("h", 1, 1, 100, 1000)
UNSTATED = replace(STATED, measured_pm=MEASURED_MAX_PM)


def site_with(measured_pm, **pull):
    site = SiteRig()
    site.pull(**pull)
    site.handle(site.board_report("h", measured_pm=measured_pm))
    return site


@pytest.mark.parametrize("measured_pm", [500, 2000, 4000])
def test_a_site_offers_work_in_proportion_to_the_speed_and_the_same_watts(measured_pm):
    [plain], site = site_with(0).report.offers, site_with(measured_pm)
    for _ in range(2):
        [ours] = site.report.offers
        assert (ours.room_ms, ours.core_w) == (plain.room_ms * measured_pm // 1000, plain.core_w)
        site.pull()
    site.handle(site.board_report("h"))  # its owner has now stated a speed
    assert site.report.offers[0].room_ms == plain.room_ms


@pytest.mark.parametrize("core_w", [3, 7, 15])
def test_no_speed_changes_the_watts_that_are_planned_or_rated(core_w):
    plain, fast = (site_with(pm, heat_j_per_s=core_w).core.heaters["h"] for pm in (0, 9000))
    assert fast.core_w == pytest.approx(core_w, rel=0.001)
    assert (fast.rating().board_w, fast.rating().measured_pm) == (plain.rating().board_w, 9000)


def test_a_restarted_site_is_told_the_speed_of_a_sleeping_board():
    site = SiteRig()
    site.pull(up=0, asleep=1)
    site.grant(ratings=[replace(STATED, capacities=(Capacity(1, gpus=0, measured_pm=2000),))])
    assert site.report.offers[0].room_ms == site_with(2000).report.offers[0].room_ms


def test_a_speed_beyond_any_core_is_refused():
    report = SiteRig().board_report("h", measured_pm=MEASURED_MAX_PM + 1).report
    with pytest.raises(Malformed, match="measured_pm"):
        decode(BoardReport, encode(report))


def fleet_with(enrolled, measured_pm):
    fleet = FleetRig("heat-aware")
    fleet.core.ratings.enrol(enrolled)
    fleet.submit(spec(1000))
    [(_, first)] = fleet.report(offer(), ratings=[replace(STATED, measured_pm=measured_pm)])
    return fleet, first


@pytest.mark.parametrize(
    ("enrolled", "work_s"), [({}, 500), ({"h": UNSTATED}, 500), ({"h": STATED}, 200)]
)
def test_it_is_believed_unless_one_was_stated_and_energy_is_cut_as_ever(enrolled, work_s):
    fleet, first = fleet_with(enrolled, 5000)
    claimed = Ending(first.id, "completed", work_ms=10**9, energy_j=10**9, heater="h")
    believed = fleet.core.ratings.bound(claimed, 99_000)
    assert (believed.work_ms, believed.energy_j) == (work_s * 1000, 2 * 100 * 100)


@pytest.mark.parametrize(("measured_pm", "work_ms", "ahead"), [(4000, 300, 2), (250, 80, 0)])
def test_an_instance_is_brief_by_its_time_on_that_board(measured_pm, work_ms, ahead):
    fleet, first = fleet_with({}, measured_pm)
    fleet.now_ms += 1000
    ending = Ending(first.id, "completed", work_ms=work_ms, heater="h")
    assert len(fleet.report(endings=[ending])) == ahead


@pytest.mark.parametrize("measured_pm", [1000, 4400])
@pytest.mark.parametrize(("minutes", "pre_empts"), [(4, True), (20, False)])
def test_the_delay_that_a_local_job_may_cause_is_counted_in_time(measured_pm, minutes, pre_empts):
    site = SiteRig()
    site.pull()
    site.board_report = partial(site.board_report, measured_pm=measured_pm)
    site.handle(site.board_report("h"))
    site.grant(attempt(1, LOW))
    site.wait(10_000)
    local = replace(attempt(7, VERY_HIGH, own=True), work_ms=60 * minutes * measured_pm)
    assert bool(stops(site.grant(local, own=True))) == pre_empts


@pytest.mark.parametrize("measured_pm", [1000, 4400])
def test_a_running_attempt_counts_for_fair_share_by_its_time(measured_pm):
    fleet, first = fleet_with({}, measured_pm)
    fleet.now_ms += 3_600_000
    fleet.report(held=[AttemptStatus(first.id, "h", done_ms=3600 * measured_pm)])
    [placed] = next(iter(fleet.core.sites.values())).placed.values()
    assert placed.cpu_ms == 3_600_000

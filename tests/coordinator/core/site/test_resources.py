"""Wide instances at a site: what fits, who is pre-empted, and what is kept for whom."""

import pytest

from hypocaust.core.site.events import Advise, Assign, Pulled
from hypocaust.wire import reasons
from hypocaust.wire.board import Stop
from hypocaust.wire.codec import Malformed, decode
from hypocaust.wire.heater import Pull
from hypocaust.wire.resources import Capacity
from hypocaust.wire.site import Rating
from hypocaust.wire.work import Ending
from hypocaust_firmware.wire.fields import HIGH, NO_CLASS
from tests.support.cores import SiteRig, attempt, endings, of, starts, stops

MINUTE_MS = 60_000
IN_WATTS = """{"boot": 1, "seq": %d, "ttl_ms": 90000, "kind": "room", "boards": 1, "up": 1,
"accepts": 0, %s "energy_j": 9000000, "capacity_j_per_k": 400000, "temp_mc": 19000,
"target_mc": 20000}"""


class Rig(SiteRig):
    """Its boards repeat what they have in every report."""

    def __init__(self, policy="heat-aware"):
        self.has = {}
        super().__init__(policy)

    def heater(self, name="h", cores=4, pull=(), **has):
        self.has[name] = {"cores": cores, **has}
        self.pull(name, cores=cores, **dict(pull))
        self.handle(self.board_report(name))
        return self

    def board_report(self, heater, board=0, endings=(), **fields):
        return super().board_report(heater, board, endings, **self.has.get(heater, {}) | fields)

    def finish(self, job, heater="h", outcome="completed"):
        return jobs(self.end(heater, Ending(attempt(job).id, outcome)))


def jobs(out):
    return [job for _, job in starts(out)]


def test_cores_memory_and_gpus_are_each_counted():
    site = Rig().heater(cores=8, memory_mb=1000, gpus=1)
    first = attempt(1, cores=3, memory_mb=600), attempt(2, gpus=1), attempt(3, cores=2)
    assert jobs(site.grant(*first)) == [1, 2, 3]
    [board] = site.report.offers[0].boards
    assert (board.cores, board.memory_mb, board.gpus, site.report.slots[0]) == (6, 600, 1, 2)
    for job, needs in enumerate([{"cores": 3}, {"memory_mb": 401}, {"gpus": 1}], 4):
        assert jobs(site.grant(attempt(job, **needs))) == []


@pytest.mark.parametrize("needs", [{"gpus": 2}, {"architecture": "arm64"}, {"cores": 6}])
def test_work_goes_only_to_a_board_that_has_what_it_needs(needs):
    site = Rig().heater("plain", architecture="amd64")
    site.heater("rare", 6, {"energy_j": 10**7}, gpus=2, architecture="arm64")
    assert starts(site.grant(attempt(1, **needs))) == [("rare", 1)]


def test_a_board_with_fewer_cores_than_its_controller_believes_gets_no_more():
    site = Rig()
    site.pull(cores=10)
    site.handle(site.board_report("h", cores=2))
    assert site.report.slots[0] == 2


def test_a_controller_may_ask_in_watts_and_know_nothing_of_cores():
    site = Rig()
    [poll] = of(Assign, site.handle(Pulled("h", decode(Pull, IN_WATTS % (1, '"work_w": 100,')))))
    assert (poll.heater, site.report.offers) == ("h", [])
    site.has["h"] = {"cores": 16, "core_w": 8, "gpus": 1, "gpu_w": 350}
    site.handle(site.board_report("h"))
    assert site.report.slots[0] == 12
    out = site.grant(attempt(1, gpus=1), attempt(2, cores=13), attempt(3, cores=12))
    assert (jobs(out), endings(out)) == ([3], [(1, "returned"), (2, "returned")])
    site.handle(Pulled("h", decode(Pull, IN_WATTS % (2, '"work_w": 462,'))))
    assert jobs(site.grant(attempt(4, gpus=1))) == [4]
    assert site.report.slots[0] == 1


def test_a_pull_that_states_no_demand_is_refused():
    with pytest.raises(Malformed, match="needs work_w"):
        decode(Pull, IN_WATTS % (1, ""))


def test_no_more_cores_are_busy_than_a_pulls_slots():
    site = Rig().heater(pull={"slots": 3})
    out = site.grant(attempt(1, cores=4), attempt(2, cores=2), attempt(3, cores=2))
    assert (jobs(out), endings(out)) == ([2], [(1, "returned")])


def test_nobody_is_pre_empted_for_an_instance_that_would_still_not_fit():
    site = Rig().heater(memory_mb=1000)
    site.grant(attempt(1, HIGH, memory_mb=600), *(attempt(n, memory_mb=100) for n in (2, 3, 4)))
    assert stops(site.grant(attempt(5, HIGH, memory_mb=800))) == []
    out = site.end("h", Ending(attempt(1).id, "completed"))
    assert len(stops(out)) == 1


def test_only_those_whose_going_helps_are_pre_empted_and_nobody_takes_their_place():
    site = Rig().heater(cores=6, gpus=1)
    for job, needs in enumerate([{"gpus": 1}, {"cores": 2}, {}, {}, {}], 1):
        site.now_ms += 1
        site.grant(attempt(job, **needs))
    assert sorted(stops(site.grant(attempt(9, HIGH, cores=2, gpus=1)))) == [1, 5]
    assert site.finish(5, outcome="killed") == []
    assert jobs(site.grant(attempt(6))) == []
    assert site.finish(1, outcome="killed") == [9]


def test_a_restarted_site_knows_what_is_allocated():
    before = Rig().heater(cores=8, memory_mb=1000, gpus=1)
    before.grant(attempt(1, cores=3, memory_mb=800, gpus=1))
    site = Rig()
    site.running = before.running
    site.heater(cores=8, pull={"holding": 1}, memory_mb=1000, gpus=1)
    assert site.report.offers[0].boards == before.report.offers[0].boards
    assert jobs(site.grant(attempt(2, memory_mb=300))) == []
    assert site.finish(1) == [2]


def test_a_restarted_site_is_told_what_sleeping_boards_have_and_wakes_the_right_one():
    site = Rig()
    site.pull(boards=2, cores=4, up=0, asleep=3)
    known = Rating("h", 2, 4, 500, 1000, (Capacity(4, gpus=0), Capacity(4, gpus=1)))
    out = site.grant(attempt(1, gpus=1), ratings=[known])
    assert [each.advice.wake for each in of(Advise, out)] == [2]


def test_short_work_fills_in_before_a_reservation_and_long_work_does_not():
    site = Rig().heater()
    site.grant(attempt(1, work_ms=10 * MINUTE_MS))
    assert endings(site.grant(attempt(2, cores=4))) == []
    out = site.grant(attempt(3, work_ms=11 * MINUTE_MS), attempt(4, work_ms=9 * MINUTE_MS))
    assert (jobs(out), endings(out)) == ([4], [(3, "returned")])
    assert (site.finish(4), site.finish(1)) == ([], [2])


def test_long_work_takes_the_cores_that_a_reservation_will_not_need():
    site = Rig().heater()
    site.grant(attempt(1, cores=2), attempt(2, cores=3))
    out = site.grant(attempt(3, work_ms=10**8), attempt(4, work_ms=10**8))
    assert (jobs(out), site.finish(1)) == ([3], [2])


def test_work_that_outruns_its_estimate_lets_no_more_fill_in():
    site = Rig().heater()
    site.grant(attempt(1), attempt(2, cores=4))
    site.now_ms += 1
    assert jobs(site.grant(attempt(3, work_ms=1000))) == [3]
    site.wait(100_000)
    site.finish(1)
    assert site.report.slots[1] == 0 and jobs(site.grant(attempt(4, work_ms=1))) == []


def test_a_reservation_moves_away_from_a_long_job():
    site = Rig().heater("slow")
    site.grant(attempt(1, work_ms=600 * MINUTE_MS), attempt(2, cores=4))
    site.heater("quick", pull={"energy_j": 10**9})
    site.grant(attempt(3, cores=4))
    site.wait(5000)
    assert site.finish(3, "quick") == [2]


def test_a_reservation_is_given_up_for_another_site_only_while_it_waits():
    site = Rig().heater()
    site.grant(attempt(1), attempt(2, cores=4))
    sooner = [Stop.because(attempt(job).id, reasons.SOONER, False) for job in (1, 2)]
    out = site.grant(stops=sooner)
    assert (stops(out), endings(out)) == ([], [(2, "returned")])


def test_a_wide_local_job_is_not_starved_by_narrow_ones():
    site = Rig().heater(cores=2)
    site.grant(attempt(1), attempt(2))
    site.grant(attempt(7, own=True, cores=2), attempt(8, own=True, work_ms=10**5), own=True)
    assert (site.finish(1), site.finish(2)) == ([], [7])


def test_a_large_site_shows_the_fleet_its_one_heater_with_a_gpu():
    site = Rig()
    for number in range(100):
        site.heater(f"h{number}")
    site.heater("rare", pull={"energy_j": 10**6}, gpus=1)
    assert "rare" in [offer.heater for offer in site.report.offers]


def nearly_full(slots, **more):
    room = {"energy_j": 150_000 * slots, "slots": slots, "accepts": 0 if slots else NO_CLASS}
    return {"kind": "tank", "forecast_j": [300_000] * 12, **room, **more}


def test_a_tank_that_narrow_work_keeps_full_is_left_to_cool_for_a_wide_instance():
    site = Rig().heater(pull=nearly_full(1))
    out = site.grant(attempt(1, cores=4), attempt(2, work_ms=1000))
    assert (jobs(out), endings(out)) == ([], [(2, "returned")])
    for slots in (0, 3):
        out = site.pull(cores=4, **nearly_full(slots))
        assert (jobs(out), site.report.slots[1]) == ([], 0)
    assert jobs(site.pull(cores=4, **nearly_full(4))) == [1]


@pytest.mark.parametrize("why", [{"resistance_w": 2000}, {"cap_w": 150}, {"energy_j": 10**7}])
def test_a_tank_is_not_left_to_cool_once_that_does_not_help(why):
    site = Rig().heater(pull=nearly_full(1))
    site.grant(attempt(1, cores=4))
    assert endings(site.pull(cores=4, **nearly_full(1, **why))) == [(1, "returned")]
    assert jobs(site.grant(attempt(2, cores=4), attempt(3))) == [3]

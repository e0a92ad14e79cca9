"""A site's power cap, with the real site and controllers in the simulator."""

import itertools

import pytest

from hypocaust.core.site.events import Advise
from tests.support.cores import SiteRig, of
from tests.support.sim import EachStep, simulate

TANK = {"kind": "tank", "wanted_w": 2000, "needed_w": 2000, "cap_w": 0}
ROOM = {"kind": "room", "wanted_w": 1000, "needed_w": 1000, "cap_w": 0}


def shares(out):
    return {each.heater: each.advice.cap_w for each in of(Advise, out)}


def powers(cap_kw, **changes):
    """The summary, and the site's mean power in each step after the first."""
    heat_j = []

    def note(sim):
        heat_j.append(sim.world.tanks.heat_in_j.sum() + sim.world.rooms.heat_in_j.sum())

    sites = [{"name": "home", "cap_kw": cap_kw}]
    summary = simulate("homes-ample", [EachStep(note)], sites=sites, **changes)
    assert not summary["violations"]
    return summary, [(after - before) / 30 for before, after in itertools.pairwise(heat_j)]


def test_cold_tanks_and_rooms_take_turns_under_the_cap_and_through_a_power_cut():
    summary, power_w = powers(
        5,
        days=0.25,
        tanks=[{"count": 4, "start_c": 15}],
        rooms=[{"count": 2, "from_h": 0}],
        faults=[{"kind": "power-cut", "at_h": 2, "for_h": 0.2}],
    )
    assert max(power_w) <= 5010  # a board that sleeps draws a watt
    assert sum(power_w) / len(power_w) > 4000
    shares_of_time = [heater["resistance_time"] for heater in summary["heaters"][:4]]
    assert min(shares_of_time) > 0.7 * max(shares_of_time)
    assert summary["comfort"]["room_error_k"] < 2


def test_computing_shares_what_comfort_leaves():
    summary, power_w = powers(
        1.5, days=0.1, tanks=[{"count": 3, "demand": "none", "ceiling_c": 65}]
    )
    assert max(power_w) <= 1501 and power_w[100] > 1300
    assert min(heater["cpu_usage"] for heater in summary["heaters"]) > 0.4


def test_heaters_are_started_one_at_a_time():
    site = SiteRig(cap_w=10_000)
    for heater in "abc":
        site.pull(heater, **TANK)
    for _ in range(2):
        assert list(shares(site.wait(5000)).values()).count(2000) == 1


def test_power_moves_only_once_its_holder_has_let_go_and_lost_advice_is_repeated():
    site = SiteRig(cap_w=2000)
    site.wait(5000)
    assert shares(site.pull("a", **TANK) + site.wait(5000)) == {"a": 2000}
    site.pull("a", **TANK | {"cap_w": 2000, "resistance_w": 2000})
    site.pull("b", **TANK)
    for _ in range(44):
        latest = shares(site.wait(30_000))
    assert latest == {"a": 0, "b": 0}
    site.pull("a", **TANK | {"resistance_w": 2000})  # its relay's dwell
    assert not shares(site.wait(5000)).get("b")
    site.pull("a", **TANK)
    assert shares(site.wait(5000))["b"] == 2000


def test_a_silent_heater_keeps_its_share_for_an_hour():
    site = SiteRig(cap_w=2000)
    site.pull("a", **TANK | {"cap_w": 2000, "resistance_w": 2000, "ttl_ms": 1000})
    site.pull("b", **TANK)
    assert not shares(site.wait(3_000_000))["b"]
    assert shares(site.wait(700_000))["b"] == 2000


def turns(cap_w, **pulls):
    """The shares of heaters that always want the same and obey at once, over forty minutes."""
    site, granted_w, seen = SiteRig(cap_w=cap_w), dict.fromkeys(pulls, 0), []
    for _ in range(80):
        for heater, pull in pulls.items():
            granted_w |= shares(site.pull(heater, **pull | {"cap_w": granted_w[heater]}))
        granted_w |= shares(site.wait(30_000))
        assert sum(granted_w.values()) <= cap_w
        seen.append(dict(granted_w))
    return seen


@pytest.mark.parametrize("first", [ROOM, TANK])
def test_a_heater_that_needs_more_than_the_whole_cap_still_gives_others_their_turn(first):
    seen = turns(800, a=first, b=ROOM)
    for heater in "ab":
        assert sum(each[heater] == 800 for each in seen) > len(seen) / 5


def test_no_power_is_kept_for_a_resistance_that_the_cap_can_never_run():
    seen = turns(1500, a=TANK | {"wanted_w": 2500}, b=ROOM)
    assert all(each == {"a": 500, "b": 1000} for each in seen[3:])


def test_a_room_makes_up_for_the_idle_boards_of_one_that_has_no_share():
    room = ROOM | {"wanted_w": 500, "needed_w": 500, "boards_w": 50}
    seen = turns(2500, a=room, b=room, c=TANK)
    assert [0, 450, 2000] in [sorted(each.values()) for each in seen]


def test_a_turn_that_waited_for_boards_to_shut_down_lasts_twice_that_wait():
    site, held = SiteRig(cap_w=2000), []
    for minute in range(90):
        site.pull("a", **TANK | {"cap_w": held[-1] if held else 0})
        site.pull("b", **ROOM | {"boards_w": 50 * (minute < 20)})
        held.append(shares(site.wait(60_000))["a"])
    assert not any(held[:19]) and set(held[21:58]) == {2000} and 2000 not in held[63:]


def test_a_share_is_taken_back_as_far_as_idle_boards_would_break_the_cap():
    idle = ROOM | {"wanted_w": 0, "needed_w": 0, "boards_w": 180}
    for holder, left_w in ((ROOM | {"wanted_w": 2000, "needed_w": 2000}, 1870), (TANK, 0)):
        site = SiteRig(cap_w=2050)
        site.pull("a", **holder | {"cap_w": 2000})
        assert shares(site.wait(30_000))["a"] == 2000
        site.pull("b", **idle)
        assert shares(site.wait(30_000))["a"] == left_w

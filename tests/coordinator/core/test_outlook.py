"""The planner learns when work comes, and tanks are told."""

import random
import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

from hypocaust.core.feeds import OutlookFeed
from hypocaust.core.fleet.memories import PLANNER, drop_unreadable
from hypocaust.core.outlook import Planner
from hypocaust.policies.order import Order
from hypocaust.wire.work import Program
from tests.support.cores import FleetRig, offer, spec

HOUR_MS = 3_600_000
MONDAY_H = 4 * 24  # the first in Unix time


def office(hour):
    return hour // 24 % 7 < 5 and 9 <= hour % 24 < 18


def outlooks(planner, share, first_h, last_h):
    seen = {}
    for hour in range(first_h, last_h):
        kept = planner.observe((MONDAY_H + hour) * HOUR_MS, share(hour))
        seen[hour] = planner.work_pm((MONDAY_H + hour) * HOUR_MS + HOUR_MS - 1)
    return seen, kept


def test_office_hours_are_foreseen_after_two_days_and_weekends_after_two_weeks():
    seen, _ = outlooks(Planner(), office, 0, 21 * 24)
    wednesday, saturday, monday = 2 * 24, 19 * 24, 14 * 24
    assert seen[8] == 0
    assert seen[wednesday] < 50 < seen[wednesday + 5] < 700 < seen[wednesday + 8]
    assert seen[saturday + 8] < 100 and seen[monday + 8] > 900


def test_chance_is_not_taken_for_a_pattern():
    rng = random.Random(1)
    shares = [rng.random() < 0.3 for _ in range(28 * 24)]
    seen, _ = outlooks(Planner(), shares.__getitem__, 0, len(shares))
    idle = [seen[hour] for hour in range(14 * 24, len(shares)) if not shares[hour]]
    assert max(idle) < 350


def test_what_it_has_learned_outlives_a_restart():
    _, kept = outlooks(Planner(), office, 0, 3 * 24)
    assert outlooks(Planner(kept), office, 3 * 24 + 8, 3 * 24 + 9)[0][3 * 24 + 8] > 700


@pytest.mark.parametrize(
    ("sound", "damaged"),
    [
        (r"\]\}$", ""),
        (r"^.*$", '{"memories": []}'),
        (r'"shares":\[[^]]*\]', '"shares":[]'),
        (r'"shares":\[[^],]*', '"shares":[NaN'),
        (r'"seen":\[\d+', '"seen":[-1'),
        (r'"error":[^,]*', '"error":-0.0001'),
    ],
)
def test_a_damaged_memory_is_learned_afresh(sound, damaged):
    _, kept = outlooks(Planner(), office, 0, 3 * 24)
    states = {PLANNER: re.sub(sound, damaged, kept)}
    assert list(drop_unreadable(states, Order())) == [PLANNER] and not states
    assert drop_unreadable({PLANNER: kept}, Order()) == {}


def test_the_fleet_counts_work_that_could_run_and_not_work_that_is_held_up():
    def work_pm(*specs):
        fleet = FleetRig()
        for each in specs:
            fleet.submit(each)
        fleet.report(offer(slots=10))
        fleet.wait(30_000)
        return fleet.core.planner.work_pm(fleet.now_ms)

    assert 0 == work_pm() < work_pm(spec(1)) < work_pm(spec(5)) < work_pm(spec(50))
    assert work_pm(replace(spec(50), program=Program(("true",), memory_mb=100))) == work_pm(
        spec(50)
    )
    assert work_pm(spec(1), spec(50, after=(1,))) == work_pm(spec(1))


def test_a_tank_is_told_of_a_change_after_a_reboot_and_before_its_lease_ends():
    told, expected = [], [0]
    feed = OutlookFeed(lambda heater, outlook: not told.append(outlook))
    fleet = SimpleNamespace(planner=SimpleNamespace(work_pm=lambda now_ms: expected[0]))

    def pull(minute, boot=1, kind="tank"):
        before = len(told)
        feed.on_pull(minute * 60_000, fleet, kind, SimpleNamespace(boot=boot, kind=kind))
        return [each.work_pm for each in told[before:]]

    assert (pull(0), pull(1), pull(1, kind="room")) == ([0], [], [])
    expected[0] = 300
    assert (pull(2), pull(3), pull(4, boot=2), pull(25, boot=2)) == ([300], [], [300], [300])
    assert told[-1].lease_ms > 2 * 21 * 60_000
    assert told[-1].unix_s == 25 * 60

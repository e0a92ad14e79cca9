"""A schedule's review is not worked out again while it stands. That must never show."""

import copy
from random import Random

import pytest

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import View
from hypocaust_firmware.control.schedule import Schedule
from hypocaust_firmware.wire.settings import defaults

CLOCKS_CHANGE_S = (1_774_746_000, 1_792_890_000)  # in Europe, in March and October 2026


def change(rng, unix_s):
    entries = [[127, rng.randrange(360), rng.randrange(15, 24) * 1000] for _ in range(12)]
    return rng.choice(
        [
            {"schedule": entries},
            {"schedule": entries},
            {"schedule": []},
            {"target_mc": rng.randrange(15, 24) * 1000},
            {"boost_until_s": unix_s + rng.randrange(1200)},
            {"mode": rng.choice(["heat", "heat", "away"])},
        ]
    )


def seen(schedule, view):
    target_mc = schedule.review(view)
    return target_mc, view.local_s, view.boost, view.next_s, view.next_s and view.next_mc


@pytest.mark.parametrize("seed", range(20))
def test_a_review_that_stands_is_the_one_that_would_be_worked_out(seed):
    rng, config = Random(seed), Config({"id": "room", "kind": "room"})
    view = View(config, defaults("room") | {"time_zone": "CET-1CEST,M3.5.0,M10.5.0/3"})
    schedule, view.unix_s = Schedule(config), CLOCKS_CHANGE_S[seed % 2] - 3 * 3600
    for _ in range(600):
        view.now_ms += 60_000
        view.unix_s += 60 if rng.random() > 0.02 else rng.randrange(-2000, 1000)
        if rng.random() < 0.03:
            changes = change(rng, view.unix_s)
            view.settings = view.settings | changes
            schedule.changed(view, changes)
        if rng.random() < 0.003:
            schedule.boost(view.now_ms)
        afresh = copy.copy(schedule), copy.copy(view)
        afresh[0]._steady_until_s = 0
        assert seen(schedule, view) == seen(*afresh)


def test_a_change_by_hand_without_a_clock_gives_way_to_the_target_that_held():
    config, entries = Config({"id": "room", "kind": "room"}), [[127, 0, 20_000], [127, 720, 16_000]]
    view, schedule = View(config, defaults("room") | {"schedule": entries}), Schedule(config)
    schedule.recall(0, [20_000, 16_000, 0, 0])
    view.unix_s, view.settings = None, view.settings | {"target_mc": 23_000}
    schedule.changed(view, {"target_mc": 23_000})
    assert schedule.review(view) == 23_000

    clocked, timed = copy.copy(schedule), copy.copy(view)
    for hour, target_mc in ((11, 23_000), (13, 16_000)):  # or, with a clock, to the next entry
        timed.unix_s = 20_000 * 86_400 + hour * 3600
        assert clocked.review(timed) == target_mc

    view.now_ms += 25 * 3_600_000
    assert schedule.review(view) == 20_000

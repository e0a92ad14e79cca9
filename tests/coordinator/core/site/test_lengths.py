"""In a tank, long work leaves cores for shorter work, and is not starved by it."""

from hypocaust_firmware.wire.fields import HIGH
from tests.support.cores import SiteRig, attempt, starts

MINUTE_MS, DAY_MS = 60_000, 86_400_000
# It has room for an hour of one core, and expects to keep two of its ten busy.
TANK = {
    "kind": "tank",
    "cores": 10,
    "slots": 10,
    "heat_j_per_s": 100,
    "energy_j": 360_000,
    "forecast_j": [720_000] * 12,
}


def started(site, first, count, work_ms, **more):
    asked = (attempt(job, work_ms=work_ms, **more) for job in range(first, first + count))
    return len(starts(site.grant(*asked)))


def test_each_length_of_work_finds_cores_though_longer_work_came_first():
    site = SiteRig()
    site.pull(**TANK)
    lengths_ms = (DAY_MS, 120 * MINUTE_MS, 20 * MINUTE_MS, MINUTE_MS)
    assert [started(site, 10 * k, 9, ms) for k, ms in enumerate(lengths_ms)] == [2, 2, 2, 4]


def test_brief_work_does_not_take_the_place_of_long_work():
    site = SiteRig()
    site.pull(**TANK)
    assert (started(site, 0, 8, MINUTE_MS), started(site, 10, 9, DAY_MS)) == (8, 2)


def test_work_whose_heat_fits_or_whose_priority_is_high_takes_any_core():
    site = SiteRig()
    site.pull(**TANK | {"energy_j": 6 * 720_000})
    assert started(site, 0, 9, 120 * MINUTE_MS) == 6
    assert started(site, 10, 4, DAY_MS, priority_class=HIGH) == 4


def test_short_work_that_keeps_a_tank_full_leaves_room_for_one_of_each_longer_length():
    site = SiteRig()
    site.pull(**TANK)
    lengths_ms = (10 * MINUTE_MS, 120 * MINUTE_MS, DAY_MS)
    assert [started(site, 10 * k, 9, ms) for k, ms in enumerate(lengths_ms)] == [6, 1, 1]

import zoneinfo
from datetime import UTC, datetime
from importlib import resources

import pytest

from hypocaust_firmware.wire import settings
from hypocaust_firmware.wire.time_zone import local_offset_s as offset_s

NEW_YEAR_S = int(datetime(2095, 12, 25, tzinfo=UTC).timestamp())  # past every table of exceptions


def every_rule():
    files = resources.files("tzdata.zoneinfo")
    zones = (files.joinpath(name) for name in sorted(zoneinfo.available_timezones()))
    return {file.read_bytes().splitlines()[-1].decode(): file for file in zones if file.is_file()}


def test_every_zone_of_the_world_changes_at_the_right_second():
    rules, changes = every_rule(), 0
    for rule, file in rules.items():
        with file.open("rb") as data:
            zone = zoneinfo.ZoneInfo.from_file(data)

        def true_s(unix_s, zone=zone):
            return datetime.fromtimestamp(unix_s, zone).utcoffset().total_seconds()

        for week in range(4 * 53):
            low, high = (NEW_YEAR_S + 604_800 * each for each in (week, week + 1))
            while true_s(low) != true_s(high) and high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if true_s(middle) == true_s(low) else (low, middle)
            changes += high - low == 1
            assert (offset_s(rule, low), offset_s(rule, high)) == (true_s(low), true_s(high)), rule
    assert len(rules) > 50 and changes > 100


@pytest.mark.parametrize(("date", "day"), [("J60", (3, 1)), ("59", (2, 29)), ("J59", (2, 28))])
def test_days_of_the_year_are_counted_with_and_without_the_leap_day(date, day):
    at_s = int(datetime(2028, *day, tzinfo=UTC).timestamp())
    rule = f"AAA0BBB,{date}/0,J300"
    assert (offset_s(rule, at_s - 1), offset_s(rule, at_s)) == (0, 3600)


@pytest.mark.parametrize(
    "rule",
    [
        *("", "Europe/Paris", "CET", "CET-1CEST", "CET-25", "<+03-3", "C-1", "CET-1,J1,J2", 1),
        *("CET-1CEST,M3.5.0", "CET-1CEST,M13.5.0,M10.5.0", "CET-1CEST,M3.5,J1", "CET-1CEST,1/,2"),
    ],
)
def test_a_rule_that_is_not_whole_is_refused_with_an_example(rule):
    with pytest.raises(ValueError, match="such as CET-1CEST"):
        settings.patched(settings.defaults("room"), {"time_zone": rule}, "room", 0)

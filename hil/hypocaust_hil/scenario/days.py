"""Places the rows of a recorded table on a run's clock, and puts its homes in order."""

import unicodedata
from collections.abc import Collection
from datetime import datetime, time

from hypocaust.formats.tables.table import Table
from hypocaust.formats.tables.times import time_of_day_s
from hypocaust_hil.plant.draws import DAY_S


def seconds_from_start(table: Table) -> tuple[list[float], int]:
    """Each row's time since the first day's midnight, and that day's weekday: Monday if undated."""
    if time_of_day_s(table.rows[0]["time"]) is not None:
        starts_s = []
        for row in table.rows:
            if (start_s := time_of_day_s(row["time"])) is None:
                raise table.error(row, "is not a time of day like those above; write 18:30", "time")
            starts_s.append(start_s % DAY_S)
        return starts_s, 0
    # Habits follow the clock on the wall, so a zone's offset is left out.
    moments = [moment.replace(tzinfo=None) for moment in table.times("time")]
    midnight = datetime.combine(min(moments), time())
    return [(moment - midnight).total_seconds() for moment in moments], midnight.weekday()


def whole_days_s(times_s: list[float]) -> float:
    return (max(times_s) // DAY_S + 1) * DAY_S


def names_of(table: Table, column: str) -> list[str]:
    """Whose each row is, however it was typed. Merged cells name a home only on its first row."""
    names = [""]
    for cell in table.texts(column):
        words = unicodedata.normalize("NFKC", cell).casefold().split()
        names.append(" ".join(words).rstrip(".") or names[-1])
    return names[1:]


def in_order(names: Collection[str]) -> list[str]:
    """By number if they are all numbers, or else as they come."""
    return sorted(names, key=float) if all(name.isdecimal() for name in names) else list(names)

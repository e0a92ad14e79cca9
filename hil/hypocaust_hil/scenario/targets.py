"""Rooms' recorded changes of target, from a table."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from hypocaust.base.errors import BadInput
from hypocaust.formats.tables.reader import Layout, read_table
from hypocaust.formats.tables.table import Table
from hypocaust.formats.textfile import FilePath, quoted
from hypocaust_firmware.wire.settings import TARGET_RANGE_MC
from hypocaust_hil.scenario.days import in_order, names_of, seconds_from_start, whole_days_s
from hypocaust_hil.scenario.weather import UNIT_ENDINGS, in_celsius

_TARGET_HEADINGS = ("target", "target temperature", "target temp", "setpoint", "set temperature")
LAYOUT = Layout(
    {
        "room": ("room id", "room name", "heater", "heater id", "qrad", "home", "household"),
        "time": ("timestamp", "datetime", "start", "start time"),
        "date": (),
        "target": tuple(f"{name} {unit}" for name in _TARGET_HEADINGS for unit in UNIT_ENDINGS),
    },
    required=("time|date", "target"),
)


@dataclass(frozen=True)
class Recording:
    """One room's targets. Its days repeat, so the last target also holds before the first."""

    times_s: list[float]
    targets_mc: list[int]
    span_s: float

    def at(self, at_s: float) -> int:
        return self.targets_mc[bisect_right(self.times_s, at_s % self.span_s) - 1]

    @property
    def mean_mc(self) -> float:
        """Weighted by time."""
        spans = pairwise([*self.times_s, self.times_s[0] + self.span_s])
        return fmean(self.targets_mc, [until_s - from_s for from_s, until_s in spans])


@dataclass(frozen=True)
class TargetsFile:
    """Time 0 is the midnight that opens the first day."""

    rooms: dict[str, Recording]
    first_weekday: int
    rows: int
    skipped: int

    def for_rooms(self, ids: list[str]) -> list[Recording]:
        """A room takes the recording of its own name, or else the one in its position."""
        listed = list(self.rooms.values())
        return [self.rooms.get(id.casefold(), listed[k % len(listed)]) for k, id in enumerate(ids)]


def read_targets(path: FilePath) -> TargetsFile:
    table = read_table(path, LAYOUT)
    times_s, first_weekday = seconds_from_start(table)
    targets_mc = _targets_mc(table)
    changes: dict[str, dict[float, int]] = {}
    names = names_of(table, "room")
    for row, name, at_s, target_mc in zip(table.rows, names, times_s, targets_mc, strict=True):
        if target_mc and changes.setdefault(name, {}).setdefault(at_s, target_mc) != target_mc:
            mend = "remove one" if "room" in table else "remove one, or add a column named room"
            raise table.error(row, f"is a second target for the same room and time; {mend}")
    if not changes:
        raise BadInput(f"{path}: no row has a target; fill them in")
    rooms, span_s = {}, whole_days_s(times_s)
    for name in in_order(changes):
        room_s = sorted(changes[name])
        rooms[name] = Recording(room_s, [changes[name][at_s] for at_s in room_s], span_s)
    skipped = targets_mc.count(None)
    return TargetsFile(rooms, first_weekday, len(table.rows) - skipped, skipped)


def _targets_mc(table: Table) -> list[int | None]:
    low_mc, high_mc = TARGET_RANGE_MC["room"]
    targets_mc = [None if c is None else round(c * 1000) for c in in_celsius(table, "target")]
    for row, target_mc in zip(table.rows, targets_mc, strict=True):
        if target_mc is not None and not low_mc <= target_mc <= high_mc:
            raise table.error(
                row,
                f"{quoted(row['target'])} is outside a room's {low_mc // 1000} to {high_mc // 1000}"
                f" C; write {low_mc // 1000} for off, or name another unit, as in 'target (F)'",
                "target",
            )
    return targets_mc

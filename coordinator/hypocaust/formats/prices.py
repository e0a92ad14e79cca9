"""Electricity prices from a plain CSV file or ENTSO-E's export, as intervals of UTC."""

import math
import re
import statistics
from bisect import bisect_right
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from hypocaust.base.errors import BadInput
from hypocaust.formats.tables.reader import Layout, read_table
from hypocaust.formats.tables.table import Row, Table
from hypocaust.formats.textfile import FilePath, quoted

LAYOUT = Layout(
    {
        "time": (
            "mtu",
            "start",
            "start time",
            "from",
            "valid from",
            "timestamp",
            "datetime",
            *(f"{name} utc" for name in ("time", "timestamp", "datetime")),
        ),
        "date": (),
        "end": ("end time", "to", "valid to", "until"),
        "price": (
            *("day-ahead price", "spot price", "unit rate"),
            *(
                f"{name} {money} {per} {energy}"
                for name in ("", "price")
                for money in ("", "eur", "gbp", "usd", "ct", "cents", "p")
                for per in ("", "per")
                for energy in ("kwh", "mwh")
                if name or money
            ),
        ),
    },
    required=("time|date", "price"),
)

_HOUR_S = 3600
_MAX_PRICE = 1e9
_ZONES = {"cet": "Europe/Brussels", "eet": "Europe/Athens", "wet": "Europe/Lisbon"}
_ZONES |= {"bst": "Europe/London"}
_ZONE_PAIR = re.compile(r" ?\([CEW]ET/[CEW]EST\)")  # says no more than the heading does
_RANGE = re.compile(r" [-\u2013] ")


class Interval(NamedTuple):
    start_s: float
    end_s: float
    price: float


@dataclass(frozen=True)
class Prices:
    """Prices in the file's own unit. Times are seconds from `origin_s`, a Unix time."""

    intervals: list[Interval]  # in order, and not overlapping
    skipped: int
    unit: str
    to_per_kwh: float  # a price times this is money for a kWh
    zone: tzinfo  # of the file's own clock
    origin_s: float = 0

    def at(self, t_s: float) -> float | None:
        """The price in force, or None in a gap and outside the file."""
        after = bisect_right(self.intervals, t_s, key=lambda interval: interval.start_s)
        if after and t_s < self.intervals[after - 1].end_s:
            return self.intervals[after - 1].price
        return None

    def per_kwh(self, t_s: float) -> float | None:
        price = self.at(t_s)
        return None if price is None else price * self.to_per_kwh

    def from_first_midnight(self) -> "Prices":
        """The same prices, with time 0 at the midnight that opens the file's first day."""
        first = datetime.fromtimestamp(self.origin_s + self.intervals[0].start_s, self.zone)
        origin_s = first.replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
        by_s = self.origin_s - origin_s
        moved = [Interval(start + by_s, end + by_s, price) for start, end, price in self.intervals]
        return replace(self, intervals=moved, origin_s=origin_s)

    @property
    def gaps(self) -> list[tuple[float, float]]:
        return [(a.end_s, b.start_s) for a, b in pairwise(self.intervals) if a.end_s < b.start_s]

    @property
    def rows(self) -> int:
        return len(self.intervals)

    @property
    def mean_price(self) -> float:
        """Weighted by time, so that quarter-hours count for less than hours."""
        weights = [interval.end_s - interval.start_s for interval in self.intervals]
        return statistics.fmean([interval.price for interval in self.intervals], weights)


class _Entry(NamedTuple):
    start_s: float
    length_s: float | None
    price: float | None
    row: Row


def read_prices(path: FilePath, zone: tzinfo = UTC) -> Prices:
    """`zone` is for times whose zone neither the cell nor the heading gives."""
    table = read_table(path, LAYOUT)
    zone = _zone_in_heading(table) or zone
    starts, ends = _starts_and_ends(table)
    entries = _without_repeats(table, _entries(table, starts, ends, zone))
    intervals = [
        Interval(entry.start_s, entry.start_s + length_s, entry.price)
        for entry, length_s in zip(entries, _lengths_s(table, entries), strict=True)
        if entry.price is not None
    ]
    if not intervals:
        raise BadInput(f"{path}: no row has a price; fill the column or export another period")
    unit, to_per_kwh = _unit(table, intervals)
    skipped = len(table.rows) - len(intervals)
    return Prices(intervals, skipped, unit, to_per_kwh, starts[0].tzinfo or zone)


def _zone_in_heading(table: Table) -> tzinfo | None:
    heading, words = table.headings["time"], table.heading_words("time")
    for word, name in _ZONES.items():
        if word in words:
            return ZoneInfo(name)
    if ahead := re.search(r"(?:utc|gmt) ?([-+](?:1[0-4]|0?\d))(?::(\d\d))?", heading.casefold()):
        minutes = int(ahead[1][0] + (ahead[2] or "0"))
        return timezone(timedelta(hours=int(ahead[1]), minutes=minutes))
    if words & {"utc", "gmt"}:
        return UTC
    if named := re.search(r"[(\[]([A-Za-z]{4,}(?:/[\w-]+)+)[)\]]", heading):
        try:
            return ZoneInfo(named[1])
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise BadInput(
                f"{table.source}: the time zone {quoted(named[1])} is unknown; "
                "write it like Europe/Paris"
            ) from None
    return None


def _starts_and_ends(table: Table) -> tuple[list[datetime], list[datetime] | None]:
    day_first = True if "mtu" in table.heading_words("time") else None
    halves = [_RANGE.split(_ZONE_PAIR.sub("", cell), 1) for cell in table.texts("time")]
    starts = table.times("time", [cell[0] for cell in halves], day_first)
    if any(len(cell) == 2 for cell in halves):
        return starts, table.times("time", [cell[-1] for cell in halves], day_first)
    return starts, table.times("end") if "end" in table else None


def _entries(
    table: Table, starts: list[datetime], ends: list[datetime] | None, zone: tzinfo
) -> list[_Entry]:
    prices = table.numbers("price", -_MAX_PRICE, _MAX_PRICE)
    newest_first = starts[0].replace(tzinfo=None) > starts[-1].replace(tzinfo=None)
    entries = []
    seen: set[datetime] = set()
    for k in range(len(starts))[:: -1 if newest_first else 1]:
        row, start = table.rows[k], starts[k]
        if start.tzinfo is None:
            # When the clocks go back an hour comes twice, and only its place tells which it is.
            start = start.replace(tzinfo=zone, fold=int(start in seen))
            seen.add(starts[k])
            if start.astimezone(UTC).astimezone(zone).replace(tzinfo=None) != starts[k]:
                if prices[k] is None:
                    continue
                raise table.error(row, f"the clocks skip this time in {zone}; remove it", "time")
        length_s = _length_s(start, ends[k], zone) if ends else None
        if length_s == math.inf:
            raise table.error(row, "the interval does not end after it starts; correct it")
        entries.append(_Entry(start.timestamp(), length_s, prices[k], row))
    return sorted(entries, key=lambda entry: entry.start_s)


def _length_s(start: datetime, end: datetime, zone: tzinfo) -> float:
    """Around a clock change an end can be read in several ways; the first after the start wins."""
    if end.tzinfo:
        lengths = [end.timestamp() - start.timestamp()]
    else:
        lengths = [end.replace(tzinfo=zone, fold=f).timestamp() - start.timestamp() for f in (0, 1)]
        on_the_clock_s = (end - start.replace(tzinfo=None)).total_seconds()
        if on_the_clock_s <= _HOUR_S:
            lengths.append(on_the_clock_s)
    return min((length for length in lengths if length > 0), default=math.inf)


def _without_repeats(table: Table, entries: list[_Entry]) -> list[_Entry]:
    kept = entries[:1]
    for entry in entries[1:]:
        last = kept[-1]
        if entry.start_s != last.start_s:
            kept.append(entry)
        elif last.price is None:
            kept[-1] = entry
        elif entry.price not in (None, last.price):
            raise table.error(
                entry.row,
                f"line {last.row.line} has another price for the same time; remove one, or, if "
                "the clocks went back, name the zone in the heading, as in 'time (Europe/Paris)'",
            )
    return kept


def _lengths_s(table: Table, entries: list[_Entry]) -> list[float]:
    """Without stated ends, a market's row lasts as long as its neighbours do, so that missing rows
    show as gaps. A tariff's rows, mostly more than an hour apart, each last until the next.
    """
    steps = [b.start_s - a.start_s for a, b in pairwise(entries)]
    length_s = statistics.mode(steps) if steps else _HOUR_S
    is_market = length_s <= _HOUR_S
    lengths = []
    for k, entry in enumerate(entries):
        step_s = steps[k] if k < len(steps) else math.inf
        if entry.length_s:
            length_s = entry.length_s
            if length_s > step_s:
                later = entries[k + 1].row.line
                raise table.error(entry.row, f"overlaps line {later}; keep one series of prices")
        elif k < len(steps):
            regular = step_s <= _HOUR_S and steps[k + 1 : k + 2] == [step_s]
            if not is_market or regular or step_s < length_s:
                length_s = step_s
        lengths.append(length_s)
    return lengths


def _unit(table: Table, intervals: list[Interval]) -> tuple[str, float]:
    words = table.heading_words("price")
    if "mwh" in words:
        return "per MWh", 0.001
    if "kwh" in words:
        cents = words & {"c", "ct", "cent", "cents", "p", "pence"}
        return ("cents per kWh", 0.01) if cents else ("per kWh", 1)
    if statistics.median(abs(interval.price) for interval in intervals) < 2:
        return "per kWh (assumed)", 1
    return "per MWh (assumed)", 0.001

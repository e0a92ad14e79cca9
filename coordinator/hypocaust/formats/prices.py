"""Electricity prices from a plain table or ENTSO-E's export, as intervals of UTC."""

import math
import re
import statistics
from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from itertools import pairwise
from typing import Literal, NamedTuple

from hypocaust.base.errors import BadInput
from hypocaust.formats.tables.reader import Layout, read_table
from hypocaust.formats.tables.table import Row, Table
from hypocaust.formats.textfile import FilePath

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
        "sequence": (),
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

Unit = Literal["per MWh", "per kWh", "cents per kWh"]
UNIT_MEND = "head the column 'price (EUR/MWh)', 'price (EUR/kWh)' or 'price (ct/kWh)'"

_HOUR_S = 3600
_MAX_PRICE = 1e9
_TO_PER_KWH = {"per MWh": 0.001, "per kWh": 1, "cents per kWh": 0.01}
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
    unit: Unit
    zone: tzinfo  # of the file's own clock
    states_unit: bool  # else `unit` is the reader's, and likewise `zone`
    states_zone: bool
    origin_s: float = 0

    @property
    def to_per_kwh(self) -> float:
        """A price times this is money for a kWh."""
        return _TO_PER_KWH[self.unit]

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

    @property
    def end_s(self) -> float:
        return self.start_s + (self.length_s or 1)


def read_prices(path: FilePath, zone: tzinfo | None = None, unit: Unit | None = None) -> Prices:
    """`zone` and `unit` stand in for those that the file leaves out. Neither is ever guessed."""
    table = read_table(path, LAYOUT)
    starts, ends = _starts_and_ends(table)
    named_zone, named_unit = table.heading_zone(), _unit(table)
    unzoned = [row for row, start in zip(table.rows, starts, strict=True) if not start.tzinfo]
    if unzoned and not (named_zone or zone):
        raise table.unzoned(unzoned[0])
    zone, unit = named_zone or zone or UTC, named_unit or unit
    if not unit:
        raise BadInput(f"{table.source}: nothing gives the prices' unit; {UNIT_MEND}")
    entries = _without_repeats(table, _lowest_sequence(_entries(table, starts, ends, zone)))
    intervals = [
        Interval(entry.start_s, entry.start_s + length_s, entry.price)
        for entry, length_s in zip(entries, _lengths_s(table, entries), strict=True)
        if entry.price is not None
    ]
    if not intervals:
        raise BadInput(f"{path}: no row has a price; fill the column or export another period")
    skipped, zone = len(table.rows) - len(intervals), starts[0].tzinfo or zone
    return Prices(intervals, skipped, unit, zone, bool(named_unit), bool(named_zone or not unzoned))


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
    seen: set[tuple[str, datetime]] = set()
    for k in range(len(starts))[:: -1 if newest_first else 1]:
        row, start = table.rows[k], starts[k]
        if start.tzinfo is None:
            # When the clocks go back an hour comes twice, and only its place tells which it is.
            start = start.replace(tzinfo=zone, fold=int((row["sequence"], start) in seen))
            seen.add((row["sequence"], starts[k]))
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


def _lowest_sequence(entries: list[_Entry]) -> list[_Entry]:
    """ENTSO-E numbers a zone's auctions. A later one counts only where earlier ones are silent."""
    auctions: dict[int, list[_Entry]] = defaultdict(list)
    for entry in entries:
        found = re.search(r"\d{1,9}", entry.row["sequence"])
        auctions[int(found[0]) if found else 0].append(entry)
    if len(auctions) == 1:
        return entries
    kept: list[_Entry] = []
    for number in sorted(auctions):
        free = [e for e in auctions[number] if e.price is not None and not _overlaps(e, kept)]
        kept = sorted(kept + free, key=lambda entry: entry.start_s)
    return kept


def _overlaps(entry: _Entry, others: list[_Entry]) -> bool:
    before = bisect_left(others, entry.end_s, key=lambda other: other.start_s)
    return before > 0 and others[before - 1].end_s > entry.start_s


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


def _unit(table: Table) -> Unit | None:
    words = table.heading_words("price")
    if "mwh" in words:
        return "per MWh"
    if "kwh" not in words:
        return None
    cents = words & {"c", "ct", "cts", "cent", "cents", "p", "pence"}
    return "cents per kWh" if cents or "¢" in table.headings["price"] else "per kWh"

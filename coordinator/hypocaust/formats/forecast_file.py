"""Solar forecasts from a table: a row for each site and time."""

import statistics
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from hypocaust.base.errors import BadInput
from hypocaust.formats.forecast import POWER_MAX_W, Forecast, Slot
from hypocaust.formats.tables.reader import Layout, read_table
from hypocaust.formats.tables.table import Row, Table
from hypocaust.formats.textfile import FilePath, quoted
from hypocaust.wire.codec import Malformed, decode, encode
from hypocaust.wire.heater import Name


def _in_any_unit(*names: str) -> tuple[str, ...]:
    return tuple(f"{name} {unit}" for name in names for unit in ("", "w", "kw"))


LAYOUT = Layout(
    {
        "site": ("site name",),
        "time": ("start", "start time", "from", "timestamp", "datetime", "time utc"),
        "date": (),
        "mean": _in_any_unit("mean", "power", "forecast", "pv"),
        "sd": _in_any_unit("sd", "std", "stdev", "sigma", "standard deviation"),
    },
    required=("site", "time|date", "mean"),
)

_LONE_SLOT_MS = 3_600_000
_UNITS_W = {"w": 1, "watt": 1, "watts": 1, "kw": 1000, "kilowatt": 1000, "kilowatts": 1000}
_OTHER_UNITS = {"mw", "gw", "megawatt", "megawatts", "wh", "kwh", "mwh", "m", "percent"}


class _Entry(NamedTuple):
    start_ms: int
    mean_w: float
    sd_w: float
    row: Row


def read_forecasts(path: FilePath) -> dict[str, Forecast]:
    """By site, in lower case. A row lasts until the next, or at most its site's usual step."""
    table = read_table(path, LAYOUT)
    sites: dict[str, dict[int, _Entry]] = defaultdict(dict)
    mean_unit_w = _unit_w(table, "mean") or _unit_w(table, "sd") or 1
    means_w = _watts(table, "mean", mean_unit_w)
    sds_w = _watts(table, "sd", _unit_w(table, "sd") or mean_unit_w)
    columns = table.rows, _starts_ms(table), means_w, sds_w
    for row, start_ms, mean_w, sd_w in zip(*columns, strict=True):
        if mean_w is not None:
            entry = _Entry(start_ms, mean_w, sd_w or 0, row)
            other = sites[_site(table, row)].setdefault(entry.start_ms, entry)
            if other[:3] != entry[:3]:
                problem = f"line {other.row.line} has another forecast for this site and time"
                raise table.error(row, f"{problem}; remove one")
    if not sites:
        raise BadInput(f"{path}: no row has a forecast; fill in the column of means")
    return {site: _forecast([rows[at] for at in sorted(rows)]) for site, rows in sites.items()}


def _site(table: Table, row: Row) -> str:
    try:
        return decode(Name, encode(row["site"])).lower()
    except Malformed:
        problem = f"{quoted(row['site'])} is not a site's name; use the one it was started with"
        raise table.error(row, problem, "site") from None


def _unit_w(table: Table, column: str) -> int | None:
    """The unit that a heading names, if it names one."""
    heading, words = table.headings.get(column, ""), table.heading_words(column)
    if "%" in heading or words & _OTHER_UNITS:
        raise BadInput(
            f"{table.source}, column {quoted(heading)}: is not in W or kW;"
            " convert it to the mean power over each row's time"
        )
    return max((_UNITS_W[word] for word in words & _UNITS_W.keys()), default=None)


def _watts(table: Table, column: str, scale: int) -> list[float | None]:
    return [value and value * scale for value in table.numbers(column, 0, POWER_MAX_W / scale)]


def _starts_ms(table: Table) -> list[int]:
    zone, starts_ms, seen = table.heading_zone(), [], set()
    for row, moment in zip(table.rows, table.times("time"), strict=True):
        if not (moment.tzinfo or zone):
            raise table.unzoned(row)
        key = row["site"].lower(), moment  # an hour comes twice when the clocks go back
        zoned = moment.replace(tzinfo=moment.tzinfo or zone, fold=int(key in seen))
        seen.add(key)
        starts_ms.append(round(zoned.timestamp() * 1000))
    return starts_ms


def _forecast(entries: list[_Entry]) -> Forecast:
    steps_ms = [later.start_ms - entry.start_ms for entry, later in pairwise(entries)]
    usual_ms = statistics.median_low(steps_ms) if steps_ms else _LONE_SLOT_MS
    return Forecast(
        [
            Slot(entry.start_ms, entry.start_ms + min(step_ms, usual_ms), entry.mean_w, entry.sd_w)
            for entry, step_ms in zip(entries, [*steps_ms, usual_ms], strict=True)
        ]
    )

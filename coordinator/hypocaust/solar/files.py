"""Solar forecasts from a table: a row for each site and time."""

import statistics
from collections import defaultdict
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

from hypocaust.errors import BadInput
from hypocaust.solar.forecast import POWER_MAX_W, Forecast, Slot
from hypocaust.tables import Layout, Row, Table, read_table
from hypocaust.textfile import FilePath, quoted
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


class _Entry(NamedTuple):
    start_ms: int
    mean_w: float
    sd_w: float
    row: Row


def read_forecasts(path: FilePath) -> dict[str, Forecast]:
    """A row lasts until the next, or at most its site's usual step. Times default to UTC."""
    table = read_table(path, LAYOUT)
    sites: dict[str, dict[int, _Entry]] = defaultdict(dict)
    columns = table.rows, table.times("time"), _watts(table, "mean"), _watts(table, "sd")
    for row, moment, mean_w, sd_w in zip(*columns, strict=True):
        if mean_w is not None:
            entry = _Entry(_unix_ms(moment), mean_w, sd_w or 0, row)
            other = sites[_site(table, row)].setdefault(entry.start_ms, entry)
            if other[:3] != entry[:3]:
                problem = f"line {other.row.line} has another forecast for this site and time"
                raise table.error(row, f"{problem}; remove one")
    if not sites:
        raise BadInput(f"{path}: no row has a forecast; fill in the column of means")
    return {site: _forecast([rows[at] for at in sorted(rows)]) for site, rows in sites.items()}


def _site(table: Table, row: Row) -> str:
    try:
        return decode(Name, encode(row["site"]))
    except Malformed:
        problem = f"{quoted(row['site'])} is not a site's name; use the one it was started with"
        raise table.error(row, problem, "site") from None


def _watts(table: Table, column: str) -> list[float | None]:
    scale = 1000 if "kw" in table.heading_words(column) else 1
    return [value and value * scale for value in table.numbers(column, 0, POWER_MAX_W / scale)]


def _unix_ms(moment: datetime) -> int:
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)


def _forecast(entries: list[_Entry]) -> Forecast:
    steps_ms = [later.start_ms - entry.start_ms for entry, later in pairwise(entries)]
    usual_ms = statistics.median_low(steps_ms) if steps_ms else _LONE_SLOT_MS
    return Forecast(
        [
            Slot(entry.start_ms, entry.start_ms + min(step_ms, usual_ms), entry.mean_w, entry.sd_w)
            for entry, step_ms in zip(entries, [*steps_ms, usual_ms], strict=True)
        ]
    )

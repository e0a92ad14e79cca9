"""The few shapes of InfluxQL that every panel and alert is made of.

A column's name is what Grafana shows for it. Columns are given as {name: expression}.
"""

from collections.abc import Mapping
from typing import Any

DATASOURCE = {"type": "influxdb", "uid": "hypocaust"}
SITES = '"site" =~ /^$site$/'
HEATER = '"heater" =~ /^$heater$/'
POWERS = {
    "Computing": 'mean("boards_w")',
    "Resistance": 'mean("resistance_w")',
    "Wanted": 'mean("wanted_w")',
}

Json = dict[str, Any]
Columns = Mapping[str, str]


def select(columns: Columns, source: str, where: str = "", by: str = "") -> str:
    """`source` is a measurement or another SELECT."""
    chosen = ", ".join(f'{expression} AS "{name}"' for name, expression in columns.items())
    origin = f"({source})" if source.startswith("SELECT ") else f'"{source}"'
    query = f"SELECT {chosen} FROM {origin} WHERE $timeFilter"
    return query + (f" AND {where}" if where else "") + (f" GROUP BY {by}" if by else "")


def over_time(columns: Columns, source: str, where: str = "", by: str = "") -> str:
    groups = f'time($__interval), "{by}"' if by else "time($__interval)"
    return select(columns, source, where, groups) + " fill(null)"


def sites_over_time(columns: Columns, source: str = "site") -> str:
    """Gauges: take each site's figure for an interval, then add the sites up."""
    return over_time(_sums(columns), over_time(columns, source, SITES, "site"))


def sites_now(columns: Columns) -> str:
    return select(_sums(columns), select(columns, "site", SITES, '"site"'))


def kwh(field: str) -> str:
    return f'sum("{field}") / 3600000'


def target(query: str, ref: str = "A", shape: str = "time_series", alias: str = "$col") -> Json:
    return {
        "refId": ref,
        "datasource": DATASOURCE,
        "query": query,
        "rawQuery": True,
        "resultFormat": shape,
        "alias": alias,
    }


def _sums(columns: Columns) -> Columns:
    return {name: f'sum("{name}")' for name in columns}

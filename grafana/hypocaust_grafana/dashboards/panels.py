"""Panels, variables and their layout, so that every dashboard looks and links alike."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase

from hypocaust_grafana.queries import DATASOURCE, SITES, Json, target

_COLUMNS = 24
_GAP_MS = 900_000  # longer than any fleet's period: a line breaks only for a real silence
_COLOURS = {
    "Computing": "blue",
    "Jobs": "blue",
    "Resistance": "orange",
    "Wasted": "red",
    "Filler": "purple",
    "Idle": "#8e8e8e",
    "Target": "text",
    "Wanted": "text",
    "Solar": "yellow",
    "Completed": "green",
    "Failed": "red",
    "Killed": "orange",
}
_LINKS = {
    "site": "/d/hypocaust-fleet?var-site=${__data.fields.site}&${__url_time_range}",
    "heater": "/d/hypocaust-heater?var-heater=${__data.fields.heater}&${__url_time_range}",
}


def stat(title: str, about: str, unit: str, query: str, red_from: float | None = None) -> Json:
    steps: list[Json] = [{"color": "text", "value": None}]
    steps += [] if red_from is None else [{"color": "red", "value": red_from}]
    defaults = {"unit": unit, "thresholds": {"mode": "absolute", "steps": steps}}
    return _panel("stat", title, about, (4, 4), [target(query)], defaults) | {
        "options": {
            "colorMode": "value",
            "graphMode": "none",
            "reduceOptions": {"calcs": ["lastNotNull"]},
        }
    }


def lines(
    title: str,
    about: str,
    unit: str,
    *queries: str,
    stacked: bool = False,
    dashed: Sequence[str] = (),
    alias: str = "$col",
    width: int = 12,
) -> Json:
    """A `dashed` column is a reference, such as a target: it is neither filled nor stacked."""
    custom = {
        "drawStyle": "line",
        "fillOpacity": 45 if stacked else 0,
        "showPoints": "never",
        "spanNulls": _GAP_MS,
        "stacking": {"mode": "normal" if stacked else "none", "group": "A"},
    }
    reference = {
        "custom.lineStyle": {"fill": "dash", "dash": [6, 6]},
        "custom.fillOpacity": 0,
        "custom.stacking": {"mode": "none", "group": "A"},
    }
    panel = _chart(title, about, unit, queries, custom, alias, width)
    panel["fieldConfig"]["overrides"] += [_override(name, reference) for name in dashed]
    return panel


def bars(title: str, about: str, unit: str, query: str, alias: str = "$col") -> Json:
    """Amounts in each interval, stacked. Few intervals, so that bars are wide enough to read."""
    custom = {"drawStyle": "bars", "fillOpacity": 80, "stacking": {"mode": "normal", "group": "A"}}
    return _chart(title, about, unit, [query], custom, alias, 12) | {"maxDataPoints": 60}


def table(
    title: str, about: str, query: str, units: Mapping[str, str] | None = None, width: int = 12
) -> Json:
    panel = _panel("table", title, about, (width, 8), [target(query, shape="table", alias="")], {})
    panel["options"] = {"showHeader": True}
    panel["transformations"] = [{"id": "organize", "options": {"excludeByName": {"Time": True}}}]
    panel["fieldConfig"]["overrides"] = [
        *(_override(name, {"unit": unit}) for name, unit in (units or {}).items()),
        *(
            _override(name, {"links": [{"title": f"Open this {name}", "url": url}]})
            for name, url in _LINKS.items()
            if f'"{name}"' in query.rpartition("GROUP BY")[2]  # it is a column
        ),
    ]
    return panel


def dashboard(name: str, about: str, panels: Sequence[Json], one_heater: bool = False) -> Json:
    """Panels fill each row from the left, in the order given."""
    x = y = height = 0
    for number, panel in enumerate(panels, 1):
        place = panel["gridPos"]
        if x + place["w"] > _COLUMNS or place["h"] != height:
            x, y, height = 0, y + height, place["h"]
        place |= {"x": x, "y": y}
        panel["id"] = number
        x += place["w"]
    every = {"multi": True, "includeAll": True, "allValue": ".*"}
    every["current"] = {"text": "All", "value": "$__all"}
    variables = [_variable("site") | every]
    if one_heater:
        variables.append(_variable("heater", f" WHERE {SITES}"))
    return {
        "uid": f"hypocaust-{name.lower()}",
        "title": f"Hypocaust: {name}",
        "description": about,
        "tags": ["hypocaust"],
        "schemaVersion": 41,
        "editable": False,
        "graphTooltip": 1,
        "refresh": "1m",
        "time": {"from": "now-24h", "to": "now"},
        "templating": {"list": variables},
        "links": [
            {
                "type": "dashboards",
                "title": "Hypocaust",
                "tags": ["hypocaust"],
                "icon": "dashboard",
                "tooltip": "",
                "asDropdown": False,
                "includeVars": True,
                "keepTime": True,
                "targetBlank": False,
            }
        ],
        "panels": list(panels),
    }


def _variable(tag: str, where: str = "") -> Json:
    return {
        "type": "query",
        "name": tag,
        "label": tag.capitalize(),
        "datasource": DATASOURCE,
        "query": f'SHOW TAG VALUES FROM "{tag}" WITH KEY = "{tag}"{where}',
        "refresh": 1,
        "sort": 7,  # in natural order: tank-2 before tank-10
    }


def _chart(
    title: str, about: str, unit: str, queries: Sequence[str], custom: Json, alias: str, width: int
) -> Json:
    targets = [target(query, ascii_uppercase[n], alias=alias) for n, query in enumerate(queries)]
    defaults: Json = {"unit": unit, "color": {"mode": "palette-classic"}, "custom": custom}
    if unit != "celsius":
        defaults["min"] = 0
    panel = _panel("timeseries", title, about, (width, 8), targets, defaults)
    panel["interval"] = "1m"
    panel["options"] = {
        "legend": {"displayMode": "list", "placement": "bottom", "showLegend": True, "calcs": []},
        "tooltip": {"mode": "multi", "sort": "none"},
    }
    panel["fieldConfig"]["overrides"] = [
        _override(name, {"color": {"mode": "fixed", "fixedColor": colour}})
        for name, colour in _COLOURS.items()
        if any(f'AS "{name}"' in query for query in queries)
    ]
    return panel


def _panel(
    kind: str, title: str, about: str, size: tuple[int, int], targets: list[Json], defaults: Json
) -> Json:
    return {
        "type": kind,
        "title": title,
        "description": about,
        "datasource": DATASOURCE,
        "gridPos": {"w": size[0], "h": size[1]},
        "targets": targets,
        "fieldConfig": {"defaults": defaults, "overrides": []},
    }


def _override(column: str, properties: Json) -> Json:
    return {
        "matcher": {"id": "byName", "options": column},
        "properties": [{"id": name, "value": value} for name, value in properties.items()],
    }

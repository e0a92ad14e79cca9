"""A heater's settings in a household's words, and back."""

import re
from collections.abc import Iterator
from typing import Any

from hypocaust.cli.output import when
from hypocaust.cli.units import celsius, millidegrees, span, wrong
from hypocaust.formats import time_zones

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_GROUPS = {"daily": 0b1111111, "weekdays": 0b0011111, "weekend": 0b1100000}
_NONE = ("none", "off", "")
_LABELS = {"away_mc": "away-target", "hygiene_mc": "hygiene-target"}
_TIME = r"[0-9]{1,2}:[0-9]{2}"


def schedule(entries: list[str]) -> list[list[int]]:
    """Each is "DAYS HH:MM=TEMPERATURE ...", such as "mon-fri 06:30=21 22:00=17"."""
    found: dict[tuple[int, int], int] = {}  # (minute, target): days
    for entry in (part.strip() for text in entries for part in text.split(";")):
        if entry.lower() in _NONE:
            continue
        step = rf"({_TIME})\s*[=\s]\s*(-?[0-9]+(?:[.,][0-9]{{1,2}})?\s*[\u00b0]?[CcFf]?)"
        match = re.fullmatch(rf"([^0-9]*)((?:{step}(?:,?\s+|$))+)", entry)
        if not match:
            raise wrong("--schedule", entry, 'write it as "mon-fri 06:30=21 22:00=17"')
        days = _days(match[1])
        for time, target in re.findall(step, match[2]):
            key = _minute("--schedule", time, 1439), millidegrees("--schedule", target)
            if any(at == key[0] and aim != key[1] and on & days for (at, aim), on in found.items()):
                raise wrong("--schedule", entry, f"{time} is given two temperatures on one day")
            found[key] = found.get(key, 0) | days
    return [[days, minute, target] for (minute, target), days in sorted(found.items())]


def _days(text: str) -> int:
    mask = 0
    for part in re.findall(r"[^,\s]+", re.sub(r"\s*[-\u2013]\s*", "-", text.lower())) or ["daily"]:
        if group := _DAY_GROUPS.get(part) or _DAY_GROUPS.get(part.removesuffix("s")):
            mask |= group
            continue
        first, _, last = part.partition("-")
        start, end = _day(first), _day(last or first)
        mask |= sum(1 << (start + step) % 7 for step in range((end - start) % 7 + 1))
    return mask


def _day(word: str) -> int:
    for number, name in enumerate(_DAYS):
        if len(word) >= 2 and name.startswith(word):
            return number
    raise wrong("--schedule", word, "days are mon to sun, daily, weekdays or weekend")


def _minute(flag: str, text: str, latest: int) -> int:
    hours, minutes = map(int, text.split(":"))
    if minutes > 59 or hours * 60 + minutes > latest:
        raise wrong(flag, text, f"times run from 00:00 to {_clock(latest)}")
    return hours * 60 + minutes


def cheap_hours(periods: list[str]) -> list[list[int]]:
    """Each is HH:MM-HH:MM. One that passes midnight becomes two."""
    rows = []
    for period in periods:
        if period.lower() in _NONE:
            continue
        match = re.fullmatch(rf"({_TIME})\s*[-\u2013]\s*({_TIME})", period)
        if not match:
            raise wrong("--cheap-hours", period, "write it as 22:00-06:00")
        start, end = (
            _minute("--cheap-hours", match[1], 1439),
            _minute("--cheap-hours", match[2], 1440),
        )
        if start == end:
            raise wrong("--cheap-hours", period, "it is empty; all day is 00:00-24:00")
        rows += [[start, end]] if start < end else [[start, 1440], [0, end]]
    return sorted(row for row in rows if row[0] < row[1])


def posix_rule(name: str) -> str:
    if (rule := time_zones.posix_rule(name)) is None:
        raise wrong("--time-zone", name, "name a zone such as Europe/Paris or America/New_York")
    return rule


def describe(settings: dict[str, Any], now_s: float) -> Iterator[tuple[str, str]]:
    """Each setting under its flag's name. One that a newer controller has is shown as it is."""
    for name, value in sorted(settings.items(), key=lambda pair: pair[0] != "mode"):
        label = name.removesuffix("_mc").removesuffix("_s").replace("_", "-")
        try:
            if name == "boost_until_s":
                yield "boost", f"until {when(value * 1000)}" if value > now_s else "off"
            else:
                yield _LABELS.get(name, label), _value(name, value)
        except (TypeError, ValueError):
            yield name, str(value)


def _value(name: str, value: Any) -> str:
    if name == "schedule":
        by_days: dict[int, list[str]] = {}
        for days, minute, target in value:
            by_days.setdefault(days, []).append(f"{_clock(minute)}={target / 1000:g}")
        return "; ".join(" ".join([_day_names(d), *at]) for d, at in by_days.items()) or "none"
    if name == "cheap_hours":
        return ", ".join(f"{_clock(start)}-{_clock(end)}" for start, end in value) or "none"
    if isinstance(value, bool):
        return "on" if value else "off"
    if name.endswith("_mc"):
        return celsius(value)
    return span(value) if name.endswith("_s") else str(value)


def _clock(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"


def _day_names(mask: int) -> str:
    groups = {days: name for name, days in _DAY_GROUPS.items()}
    return groups.get(mask) or ",".join(day[:3] for at, day in enumerate(_DAYS) if mask >> at & 1)

"""Dates and times in their common spellings. Day and month are never guessed."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone

from hypocaust.formats.textfile import quoted

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1}
_ZONE_HOURS |= {"cet": 1, "cest": 2, "eet": 2, "eest": 3}
_YEARS = range(1900, 2200)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_LONGEST = 64

_CLOCK = (
    r"(?P<hour>\d{1,2})(?:[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?"
    r"|(?= ?[ap]))(?: ?(?P<half>[ap])\.?m\.?)?"
)
_ZONE = rf"(?: ?\(?(?P<zone>{'|'.join(_ZONE_HOURS)})?(?P<offset>[-+]\d\d?(?::?\d\d)?)?\)?)"
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DATES = (
    r"(?P<year>\d{4})[-/.](?P<month>\d{1,2})[-/.](?P<day>\d{1,2})",
    rf"(?P<first>\d{{1,2}})(?P<mark>[-/.])(?P<next>\d{{1,2}})(?P=mark){_YEAR}",
    rf"{_DAY}[- /]?(?P<month>{_MONTH}),?[- /]?{_YEAR}",
    rf"(?P<month>{_MONTH})[- ]{_DAY},?[- ]{_YEAR}",
)
_SPELLINGS = [re.compile(rf"{_WEEKDAY}{d}(?:(?:t|,? | at ){_CLOCK}{_ZONE})?") for d in _DATES]
_SPELLINGS.append(
    re.compile(
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)"
        rf"(?:[:t ]?(?P<hour>\d\d):?(?P<minute>\d\d)(?::?(?P<second>\d\d))?{_ZONE})?"
    )
)
_DAY_AND_MONTH = re.compile(rf"{_WEEKDAY}(\d{{1,2}})[-/.](\d{{1,2}})[-/.]\d\d")
_ISO = re.compile(r"(19|20)\d\d-\d\d-\d\d[T ]([01]\d|2[0-3]):\d\d(:\d\d)?(Z|[-+]\d\d:\d\d)?")
_TIME_OF_DAY = re.compile(_CLOCK)
_DATE_LIKE = re.compile(rf"'?{_WEEKDAY}(\d|{_MONTH}[- ]\d)")


def _plain(cell: str) -> str:
    return " ".join(cell[:_LONGEST].casefold().split()).removeprefix("'")


def looks_like_time(cell: str) -> bool:
    return bool(_DATE_LIKE.match(_plain(cell)))


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """The order of day and month, from the first date that shows it. None if none does."""
    for cell in cells:
        found = _DAY_AND_MONTH.match(_plain(cell))
        if found and max(int(found[1]), int(found[2])) > len(_MONTHS):
            return int(found[1]) > len(_MONTHS)
    return None


def _clock(parts: dict[str, str | None]) -> timedelta:
    hour, minute = int(parts["hour"] or 0), int(parts["minute"] or 0)
    second = float((parts["second"] or "0").replace(",", "."))
    if half := parts.get("half"):
        hour = hour % 12 + 12 * (half == "p") if hour <= 12 else 99
    passed = timedelta(hours=hour, minutes=minute, seconds=second)
    if minute >= 60 or second > 60 or passed > timedelta(days=1):
        raise ValueError("no such time of day")
    return passed


def time_of_day_s(cell: str) -> float | None:
    """Seconds since midnight if the cell is a valid time without a date, else None."""
    found = _TIME_OF_DAY.fullmatch(_plain(cell))
    try:
        return _clock(found.groupdict()).total_seconds() if found else None
    except ValueError:
        return None


def _zone(name: str | None, offset: str | None) -> timezone | None:
    if not offset:
        return timezone(timedelta(hours=_ZONE_HOURS[name])) if name else None
    digits = offset[1:].replace(":", "")
    hours, minutes = (digits[:-2], digits[-2:]) if len(digits) > 2 else (digits, "0")
    ahead = timedelta(hours=int(hours), minutes=int(minutes))
    return timezone(-ahead if offset[0] == "-" else ahead)


def _from_number(text: str) -> datetime | None:
    if re.fullmatch(r"1\d{9}(\.\d+)?", text):
        return datetime.fromtimestamp(float(text), UTC)
    if re.fullmatch(r"1\d{12}", text):
        return datetime.fromtimestamp(int(text) / 1000, UTC)
    if re.fullmatch(r"[3-6]\d{4}([.,]\d+)?", text):
        days = float(text.replace(",", "."))
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86_400))
    return None


def _from_parts(found: re.Match[str], day_first: bool | None) -> datetime:
    parts = found.groupdict()
    if "first" in parts:
        day, month = int(found["first"]), int(found["next"])
        if day_first is False:
            day, month = month, day
    else:
        name = found["month"]
        day, month = int(found["day"]), int(name) if name.isdigit() else _MONTHS.index(name[:3]) + 1
    year = int(found["year"])
    if len(found["year"]) == 2:
        year += 1900 if year >= 70 else 2000
    if year not in _YEARS:
        raise ValueError(f"the year must be {_YEARS[0]} to {_YEARS[-1]}")
    return datetime(year, month, day, tzinfo=_zone(parts["zone"], parts["offset"])) + _clock(parts)


def parse_time(cell: str, day_first: bool | None) -> datetime:
    """The moment, with a zone only if the cell gives one. 01.02.2024 is day first by default."""
    text = _plain(cell)
    try:
        if _ISO.fullmatch(cell):
            return datetime.fromisoformat(cell)
        if moment := _from_number(text):
            return moment
        found = next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)
        moment = _from_parts(found, day_first) if found else None
    except ValueError as error:
        raise ValueError(f"{quoted(cell)} is not a real date ({error}); correct it") from None
    if not found or not moment:
        raise ValueError(f"{quoted(cell)} is not a date and time; write it as 2024-01-31 18:30")
    unordered = day_first is None and found.groupdict().get("mark", ".") != "."
    if unordered and int(found["first"]) != int(found["next"]):
        raise ValueError(
            f"{quoted(cell)} is ambiguous, since no date in the file shows whether the day or "
            "the month comes first; write dates as 2024-01-31"
        )
    return moment

"""Dates and times in their common spellings. Day and month are never guessed.

dateutil reads a cell's date and its time of day apart, since a column repeats both.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache

from dateutil import parser

from hypocaust.formats.textfile import quoted

_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1}
_ZONE_HOURS |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_YEARS = range(1900, 2200)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
# Each text is read with both, so that what it leaves out shows as a difference.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)
_LONGEST = 64

_CLOCK = re.compile(
    r"\d\d?(?:[:.H]\d\d(?:[:.]\d\d(?:[.,]\d+)?)?|(?= ?[AP]))(?: ?[AP]\.?M\.?)?"
    r"[ (]*[A-Z]{0,4}(?:[-+][\d:]+)?\)?"  # the zone
)
_DATE_AND_CLOCK = re.compile(rf"(.*?\d)(?:T|,? | AT )({_CLOCK.pattern})")
_ISO = re.compile(r"(19|20)\d\d-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?(Z|[-+]\d\d:\d\d)?")
_COMPACT = re.compile(r"^((?:19|20)\d{6})[:T ]?(\d\d):?(\d\d)(?::?(\d\d))?")  # PVGIS's
_DAY_AND_MONTH = re.compile(r"(?:[A-Z]+\.?,? )?(\d\d?)([-/. ])(\d\d?)\2\d\d")
_MONTH = "JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC"
_DATE_LIKE = re.compile(rf"((MON|TUE|WED|THU|FRI|SAT|SUN)\w*\.?,? )?(\d|({_MONTH})\w*\.?[- ]\d)")


class _Spellings(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """dateutil's own choice of a century moves with today's date."""
        return year if century_specified or year >= 100 else year + (1900 if year >= 70 else 2000)


def _plain(cell: str) -> str:
    return " ".join(cell[:_LONGEST].upper().split()).removeprefix("'")


def looks_like_time(cell: str) -> bool:
    return bool(_DATE_LIKE.match(_plain(cell)))


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """The order of day and month, from the first date that shows it. None if none does."""
    for cell in cells:
        found = _DAY_AND_MONTH.match(_plain(cell))
        if found and max(int(found[1]), int(found[3])) > 12:
            return int(found[1]) > 12
    return None


def time_of_day_s(cell: str) -> float | None:
    """Seconds since midnight if the cell is a valid time without a date, else None."""
    try:
        passed, zone = _clock(_plain(cell))
    except (ValueError, OverflowError):
        return None
    return None if zone or _DAY_AND_MONTH.match(cell) else passed.total_seconds()


def parse_time(cell: str, day_first: bool | None) -> datetime:
    """The moment, with a zone only if the cell gives one. 01.02.2024 is day first by default."""
    if _ISO.fullmatch(cell):  # forty times as fast, for the spelling of most long files
        with suppress(ValueError):
            return datetime.fromisoformat(cell)
    text = _plain(cell)
    if re.fullmatch(r"1\d{9}(\.\d+|\d{3})?", text):
        return datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e11 else 1), UTC)
    if re.fullmatch(r"[3-6]\d{4}([.,]\d+)?", text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    text = _COMPACT.sub(lambda found: f"{found[1]} {found[2]}:{found[3]}:{found[4] or '00'}", text)
    found = _DATE_AND_CLOCK.fullmatch(text)
    date, clock = found.groups() if found else (text, "0:00")
    numbers = _DAY_AND_MONTH.match(date)
    try:
        day, (passed, zone) = _date(date, day_first is not False), _clock(clock)
    except (ValueError, OverflowError):
        problem = "a real date" if looks_like_time(cell) else "a date and time"
        raise ValueError(f"{quoted(cell)} is not {problem}; write it as 2024-01-31 18:30") from None
    if numbers and day_first is None and numbers[2] != "." and day.day != day.month:
        raise ValueError(
            f"{quoted(cell)} is ambiguous, since no date in the file shows whether the day or "
            "the month comes first; write dates as 2024-01-31"
        )
    return day.replace(tzinfo=zone) + passed


@lru_cache(maxsize=4096)
def _date(text: str, day_first: bool) -> datetime:
    numbers = _DAY_AND_MONTH.match(text)
    if not (numbers or re.search(rf"^\d{{4}}[-/.]|^\d{{8}}$|{_MONTH}", text)):
        raise ValueError("nothing shows which number is the day")
    text = re.sub(rf"({_MONTH})[A-Z]*", r"\1", text)
    spellings = _Spellings(dayfirst=bool(numbers) and day_first)
    day, other = (parser.parse(text, spellings, default=d, tzinfos=_zone) for d in _DEFAULTS)
    if day != other or day.year not in _YEARS or day != datetime(day.year, day.month, day.day):
        raise ValueError("not a whole date")
    if numbers and day.day != int(numbers[1 if day_first else 3]):
        raise ValueError("dateutil swapped a day and a month that did not fit")
    return day


@lru_cache(maxsize=4096)
def _clock(text: str) -> tuple[timedelta, timezone | None]:
    if not _CLOCK.fullmatch(text):
        raise ValueError("not a time of day")
    text = re.sub(r"^(\d+)[.H](\d\d)", r"\1:\2", text)
    text = re.sub(r"^(\d+:\d\d)\.(\d\d)(?!\d)", r"\1:\2", text)
    text = re.sub(r"[()]|[A-Z]{3,4}(?=[-+]\d)", " ", text)  # dateutil puts UTC+1 west of Greenwich
    text = re.sub(r"(?<=\d) ?([AP])\.?M\.?", r" \1M ", text)
    text, days = re.subn(r"^24:00(:00)?(?![:\d])", "0:00", text)
    moment = parser.parse(text, default=_DEFAULTS[0], tzinfos=_zone)
    offset = moment.utcoffset()
    passed = moment.replace(tzinfo=None) - _DEFAULTS[0] + timedelta(days)
    return passed, None if offset is None else timezone(offset)


def _zone(name: str | None, offset_s: int | None) -> timezone | None:
    if offset_s is not None:
        return timezone(timedelta(seconds=offset_s))
    if name and name not in _ZONE_HOURS:
        raise ValueError("an unknown zone")
    return timezone(timedelta(hours=_ZONE_HOURS[name])) if name else None

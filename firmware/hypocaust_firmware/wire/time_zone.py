"""POSIX TZ rules, such as CET-1CEST,M3.5.0,M10.5.0/3: all that a controller knows of time zones."""

_DIGITS = "0123456789"
_DAY_S = 86_400

TYPE_CHECKING = False
if TYPE_CHECKING:
    # The month, week, weekday and second of a change. Month 0 is "day n of the year" (counted from
    # 0), and month -1 is the same counted from 1 and without leap days.
    Change = tuple[int, int, int, int]


class TimeZone:
    def __init__(self, rule: str) -> None:
        """Raise ValueError unless the rule is whole."""
        parts = rule.split(",")
        self._standard_s, rest = _zone(parts[0], None)
        self._summer_s = self._standard_s
        self._changes = [_change(part) for part in parts[1:]]
        expected = 2 if rest else 0
        if rest:
            self._summer_s, rest = _zone(rest, self._standard_s + 3600)
        if rest or len(self._changes) != expected:
            raise ValueError

    def offset_s(self, unix_s: int) -> int:
        """How far local time is ahead of UTC."""
        if not self._changes:
            return self._standard_s
        day = (unix_s + self._standard_s) // _DAY_S
        year = 1970 + day // 365
        while _first_day(year, 1) > day:
            year -= 1
        start_s = _local_s(year, self._changes[0]) - self._standard_s
        end_s = _local_s(year, self._changes[1]) - self._summer_s
        summer = start_s <= unix_s < end_s if start_s < end_s else not end_s <= unix_s < start_s
        return self._summer_s if summer else self._standard_s


def _zone(text: str, default_s: int | None) -> tuple[int, str]:
    """Read a name and its offset, and return the offset and what follows."""
    at = text.index(">") + 1 if text[:1] == "<" else 0
    while text[at : at + 1].isalpha() and text[0] != "<":
        at += 1
    end = at
    while end < len(text) and text[end] in _DIGITS + "+-:":
        end += 1
    if at < 3:
        raise ValueError
    if end == at and default_s is not None:
        return default_s, text[end:]
    return -_seconds(text[at:end], 24), text[end:]


def _number(text: str, low: int, high: int) -> int:
    if not text or text.strip(_DIGITS) or not low <= int(text) <= high:
        raise ValueError
    return int(text)


def _seconds(text: str, hours_max: int) -> int:
    hours, minutes, seconds = ((text[1:] if text[:1] in "+-" else text).split(":") + ["0"] * 2)[:3]
    total = _number(hours, 0, hours_max) * 3600 + _number(minutes, 0, 59) * 60
    return (total + _number(seconds, 0, 59)) * (-1 if text[0] == "-" else 1)


def _change(text: str) -> "Change":
    date, time = (text.split("/", 1) + ["2"])[:2]
    at_s = _seconds(time, 167)
    if date[:1] == "M":
        month, week, day = date[1:].split(".")
        return _number(month, 1, 12), _number(week, 1, 5), _number(day, 0, 6), at_s
    if date[:1] == "J":
        return -1, 0, _number(date[1:], 1, 365), at_s
    return 0, 0, _number(date, 0, 365), at_s


def _first_day(year: int, month: int) -> int:
    """Days from 1970 to the first of a month. Counting from March puts the leap day last."""
    year, month = divmod(year * 12 + month - 3, 12)
    return year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 - 719_468


def _local_s(year: int, change: "Change") -> int:
    month, week, day, at_s = change
    if month > 0:
        first = _first_day(year, month)
        day = first + (day - first - 4) % 7 + 7 * (week - 1)  # 1970 began on a Thursday
        if day >= _first_day(year, month + 1):
            day -= 7
    elif month and day >= 60:
        day += _first_day(year, 3) - 60
    else:
        day += _first_day(year, 1) + month
    return day * _DAY_S + at_s

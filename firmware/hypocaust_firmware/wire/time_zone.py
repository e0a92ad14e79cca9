"""POSIX TZ rules, such as CET-1CEST,M3.5.0,M10.5.0/3: all that a controller knows of time zones."""

_DIGITS = "0123456789"
_DAY_S = 86_400


def local_offset_s(rule: str, unix_s: int) -> int:
    """How far local time is ahead of UTC. Raises ValueError unless the rule is whole."""
    parts = rule.split(",")
    standard_s, rest = _zone(parts[0], None)
    if not rest and len(parts) == 1:
        return standard_s
    summer_s, rest = _zone(rest, standard_s + 3600)
    if rest or len(parts) != 3:
        raise ValueError
    day = (unix_s + standard_s) // _DAY_S
    year = 1970 + day // 365
    while _first_day(year, 1) > day:
        year -= 1
    start_s, end_s = _change_s(parts[1], year) - standard_s, _change_s(parts[2], year) - summer_s
    summer = start_s <= unix_s < end_s if start_s < end_s else not end_s <= unix_s < start_s
    return summer_s if summer else standard_s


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


def _first_day(year: int, month: int) -> int:
    """Days from 1970 to the first of a month. Counting from March puts the leap day last."""
    year, month = divmod(year * 12 + month - 3, 12)
    return year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 - 719_468


def _change_s(text: str, year: int) -> int:
    """When the clocks change in this year, in local time."""
    date, time = (text.split("/", 1) + ["2"])[:2]
    if date[:1] == "M":  # month, week and weekday; the fifth week is the last
        month, week, weekday = date[1:].split(".")
        first = _first_day(year, _number(month, 1, 12))
        day = first + (_number(weekday, 0, 6) - first - 4) % 7  # 1970 began on a Thursday
        day += 7 * (_number(week, 1, 5) - 1)
        if day >= _first_day(year, int(month) + 1):
            day -= 7
    elif date[:1] == "J":  # the day of a year that has no leap day
        day = _number(date[1:], 1, 365)
        day += _first_day(year, 3) - 60 if day >= 60 else _first_day(year, 1) - 1
    else:
        day = _first_day(year, 1) + _number(date, 0, 365)
    return day * _DAY_S + _seconds(time, 167)

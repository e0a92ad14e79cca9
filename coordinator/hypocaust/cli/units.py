"""Quantities as people type them. Each parser takes the flag's name, to put in its complaint."""

import math
import re

from hypocaust.base.errors import BadInput
from hypocaust.formats.textfile import quoted

_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,9})?|\.[0-9]{1,9}"
_SECONDS = {
    **dict.fromkeys(("w", "week", "weeks"), 604_800),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1),
    "ms": 0.001,
}
_MEGABYTES = {"k": 2**-10, "": 1, "m": 1, "g": 2**10, "t": 2**20}


def wrong(flag: str, text: str, mend: str) -> BadInput:
    return BadInput(f"{flag} {quoted(text)}: {mend}")


def seconds(flag: str, text: str, least: float = 0.001, most: float = 366 * 86_400) -> float:
    """90, 90s, 5m, 1h30m, 2d or 1:30:00."""
    word = text.lower().replace(" ", "")
    parts = re.findall(rf"({_NUMBER})([a-z]+)", word)
    if re.fullmatch(_NUMBER, word):
        total = float(word)
    elif clock := re.fullmatch(r"([0-9]{1,6}):([0-5][0-9]):([0-5][0-9])", word):
        total = int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3])
    elif parts and "".join(map("".join, parts)) == word and all(u in _SECONDS for _, u in parts):
        total = sum(float(number) * _SECONDS[unit] for number, unit in parts)
    else:
        raise wrong(flag, text, "write a duration such as 90s, 5m, 1h30m or 2d")
    if not least <= total <= most:
        raise wrong(flag, text, f"it must be from {span(least)} to {span(most)}")
    return total


def span(total_s: float) -> str:
    """The reverse of seconds(), to the nearest second."""
    if 0 < total_s < 1:
        return f"{total_s * 1000:.0f}ms"
    left, words = round(total_s), ""
    for unit in "dhms":
        count, left = divmod(left, int(_SECONDS[unit]))
        words += f"{count}{unit}" if count else ""
    return words or "0s"


def megabytes(flag: str, text: str) -> int:
    """512, 512M, 2G or 1.5GiB, in units of 2**20 bytes."""
    match = re.fullmatch(rf"({_NUMBER})(?:([kmgt])(?:i?b)?)?", text.lower().replace(" ", ""))
    size = math.ceil(float(match[1]) * _MEGABYTES[match[2] or ""]) if match else 0
    if not 1 <= size <= 2**24:
        raise wrong(flag, text, "write a size such as 512M or 2G, up to 16T")
    return size


def millidegrees(flag: str, text: str) -> int:
    """Celsius unless it ends in F: 20.5, 20,5, 20C or 68F."""
    match = re.fullmatch(
        r"(-?[0-9]{1,3}(?:[.,][0-9]{1,2})?)[\u00b0\u00ba]?([cf]?)", text.lower().replace(" ", "")
    )
    if not match:
        raise wrong(flag, text, "write a temperature such as 20.5, or 69F")
    degrees = float(match[1].replace(",", "."))
    return 100 * round((degrees - 32) / 0.18) if match[2] == "f" else round(degrees * 1000)


def celsius(temp_mc: int | None) -> str:
    return "-" if temp_mc is None else f"{round(temp_mc / 1000, 1):g} C"


def priority(flag: str, text: str) -> int:
    named = {"background": -100, "low": -1, "high": 0, "very-high": 100}
    word = text.strip().lower().replace("_", "-").replace(" ", "-")
    if word in named:
        return named[word]
    if re.fullmatch(r"[+-]?[0-9]{1,4}", word) and abs(int(word)) <= 1000:
        return int(word)
    raise wrong(flag, text, f"write a number from -1000 to 1000, or one of {', '.join(named)}")


def words(texts: list[str] | None) -> list[str]:
    """A repeated flag whose values may also be joined by commas."""
    return [word.strip() for text in texts or () for word in text.split(",") if word.strip()]

"""Numbers with a decimal point or comma, with or without thousands marks."""

import math
import re
import unicodedata
from collections.abc import Iterable

from hypocaust.formats.textfile import quoted

_MISSING = {"", "-", "--", "\u2013", "\u2014", "n/a", "n/e", "na", "#n/a", "nan", "null", "none"}
_WIDE = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFF01, 0xFF5F)}
_DECORATION = _WIDE | str.maketrans({"\u2212": "-", "\u2013": "-"} | dict.fromkeys("€$£", ""))
_THOUSANDS_GAP = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_SPELLINGS = {
    ".": re.compile(r"[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?"),
    ",": re.compile(r"[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)([eE][-+]?\d+)?"),
}


def _bare(cell: str) -> str:
    text = _THOUSANDS_GAP.sub("", cell.translate(_DECORATION).strip().removeprefix("'"))
    return "-" + text[1:-1] if text.startswith("(") and text.endswith(")") and text[1:-1] else text


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks shown by those cells that can be read in only one way."""
    marks: set[str] = set()
    for text in map(_bare, set(cells)):
        fitting = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(text)]
        if len(fitting) == 1:
            marks.update(fitting)
    return marks


def parse_number(cell: str, decimal_mark: str | None) -> float | None:
    """None for a cell marked as missing. `decimal_mark` settles 1,234 and 1.234."""
    if cell.casefold() in _MISSING:
        return None
    text = _bare(cell)
    marks = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(text)]
    if not marks:
        raise ValueError(f"{quoted(cell)} is not a number; write digits only, such as 12.5")
    mark = marks[0]
    if either := _EITHER_WAY.fullmatch(text):
        if decimal_mark is None:
            point = text.replace(",", ".")
            raise ValueError(
                f"{quoted(cell)} is ambiguous, since {either[1]!r} may mark decimals or "
                f"thousands; write {point}0 or {point.replace('.', '')}"
            )
        mark = decimal_mark
    number = float(text.replace("," if mark == "." else ".", "").replace(",", "."))
    if not math.isfinite(number):
        raise ValueError(f"{quoted(cell)} is too large; check the value")
    return number

"""A table that has been read: rows of text, and columns as numbers or times.

A column is converted as a whole, because one cell (1,5 or 31/01) settles how to read the rest.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import TypeVar
from zoneinfo import ZoneInfo, available_timezones

from hypocaust.base.errors import BadInput
from hypocaust.formats.tables.numbers import decimal_marks, parse_number
from hypocaust.formats.tables.times import day_comes_first, parse_time
from hypocaust.formats.textfile import quoted

_T = TypeVar("_T")
_ZONES = {"cet": "Europe/Brussels", "eet": "Europe/Athens", "wet": "Europe/Lisbon"}
_ZONES |= {"bst": "Europe/London"}
_AHEAD = re.compile(r"(?:utc|gmt) ?([-+](?:1[0-4]|0?\d))(?::?(\d\d))?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        """The cell without surrounding space. A column that the file lacks is empty."""
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Table:
    source: str
    separator: str  # empty for a workbook
    headings: dict[str, str]  # for each column that was found, what the file calls it
    other_headings: list[str]
    rows: list[Row]

    def __contains__(self, column: str) -> bool:
        return column in self.headings

    def error(self, row: Row, problem: str, column: str | None = None) -> BadInput:
        where = f", column {quoted(self.headings[column])}" if column in self.headings else ""
        return BadInput(f"{self.source}, line {row.line}{where}: {problem}")

    def heading_words(self, column: str) -> set[str]:
        """The words of a column's heading, in lower case: the place to look for its unit."""
        heading = unicodedata.normalize("NFKD", self.headings.get(column, "")).casefold()
        return set(re.findall(r"[a-z]+3?", heading))

    def texts(self, column: str) -> list[str]:
        return [row[column] for row in self.rows]

    def numbers(
        self, column: str, least: float = -math.inf, most: float = math.inf
    ) -> list[float | None]:
        """A value for each row; None where the cell is empty, "-", "n/a" or the like."""
        if column not in self:
            return [None] * len(self.rows)
        cells = self.texts(column)
        marks = decimal_marks(cells)
        marks = marks or decimal_marks(cell for row in self.rows for cell in row.cells.values())
        if not self.separator:  # a workbook's numbers say nothing of how its text was typed
            marks = {".", ","}

        def parse(cell: str) -> float | None:
            # With no other evidence a point marks decimals, except where semicolons hint at a
            # locale in which it does not.
            usual = "." if not marks and "," not in cell and self.separator != ";" else None
            number = parse_number(cell, next(iter(marks)) if len(marks) == 1 else usual)
            if number is not None and not least <= number <= most:
                raise ValueError(f"{quoted(cell)} is outside {least:g} to {most:g}; check it")
            return number

        return self._convert(column, cells, parse)

    def times(
        self, column: str, cells: Sequence[str] | None = None, day_first: bool | None = None
    ) -> list[datetime]:
        """A moment for each row, from the column or from `cells` that stand for it.

        `day_first` is the order to assume when no date shows it.
        """
        cells = self.texts(column) if cells is None else cells
        shown = day_comes_first(cells)
        order = day_first if shown is None else shown
        return self._convert(column, cells, lambda cell: parse_time(cell, order))

    def heading_zone(self) -> tzinfo | None:
        """The zone that the heading of the times names."""
        heading = unicodedata.normalize("NFKC", self.headings["time"])
        words = self.heading_words("time")
        for word, name in _ZONES.items():
            if word in words:
                return ZoneInfo(name)
        if ahead := _AHEAD.search(heading):
            minutes = int(ahead[1][0] + (ahead[2] or "0"))
            return timezone(timedelta(hours=int(ahead[1]), minutes=minutes))
        if words & {"utc", "gmt"}:
            return UTC
        if named := re.search(r"[(\[]([A-Za-z]{4,}(?:/[\w-]+)+)[)\]]", heading):
            for name in available_timezones():
                if name.casefold() == named[1].casefold():
                    return ZoneInfo(name)
            problem = f"the time zone {quoted(named[1])} is unknown; write it like Europe/Paris"
            raise BadInput(f"{self.source}: {problem}")
        return None

    def unzoned(self, row: Row) -> BadInput:
        mend = "name it in the heading, as in 'time (Europe/Paris)' or 'time (UTC)'"
        return self.error(row, f"nothing gives this time's zone; {mend}", "time")

    def _convert(self, column: str, cells: Sequence[str], parse: Callable[[str], _T]) -> list[_T]:
        known: dict[str, _T] = {}
        for row, cell in zip(self.rows, cells, strict=True):
            if cell not in known:
                try:
                    known[cell] = parse(cell)
                except ValueError as error:
                    raise self.error(row, str(error), column) from None
        return [known[cell] for cell in cells]

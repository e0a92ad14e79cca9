"""Finds a table in a file: its separator, its header under any titles, and its rows."""

import csv
import io
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest

from hypocaust.base.errors import BadInput
from hypocaust.formats.tables.sheets import Sheet, read_sheets
from hypocaust.formats.tables.table import Row, Table
from hypocaust.formats.tables.times import looks_like_time
from hypocaust.formats.textfile import MIB, FilePath, quoted

MAX_BYTES = 32 * MIB
MAX_ROWS = 1_000_000
_MAX_TITLE_LINES = 100
_MAX_HEADER_CHARACTERS = 10_000
_SEPARATORS = ",;\t|"
_BRACKETED = re.compile(r"[(\[][^()\[\]]*[)\]]")
_ONE_QUOTED_CELL = re.compile(r'"(?:[^"]++|"")*+"')
_TOTAL = re.compile(r"(grand |sub)?totals?\b|(sum|mean|average)\b", re.IGNORECASE)
_TIME_COLUMNS = ("time", "date")


def _key(heading: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", heading).casefold()))


@dataclass(frozen=True)
class Layout:
    """The columns of one kind of table, each with the other headings that it goes by.

    Headings match whatever their case, spacing, punctuation or unit in brackets. In `required`,
    "a|b" asks for either column. A layout with a column "time" may also have one named "date":
    the two are joined into "time", a row of units under the header joins the headings, and notes
    or totals below the last dated row are left out.
    """

    columns: Mapping[str, Sequence[str]]
    required: Sequence[str]

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {_key(h): name for name, others in self.columns.items() for h in (name, *others)}

    def column_of(self, heading: str) -> str | None:
        return self._by_key.get(_key(heading)) or self._by_key.get(
            _key(_BRACKETED.sub("", unicodedata.normalize("NFKC", heading)))
        )

    def missing(self, found: set[str]) -> list[str]:
        return [either for either in self.required if found.isdisjoint(either.split("|"))]

    def found_in(self, text: str) -> set[str]:
        """The columns of the line that comes nearest to being this layout's header."""
        return _best_header(_unwrapped(text), self).found

    def fits(self, text: str) -> bool:
        return not self.missing(self.found_in(text))


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    cells: list[str]
    found: set[str]


def _unwrapped(text: str) -> str:
    """A CSV file that a spreadsheet took for one column comes back with each line in quotes."""
    if not text.startswith('"'):
        return text
    lines = text.split("\n")
    if not all(not line or _ONE_QUOTED_CELL.fullmatch(line) for line in lines):
        return text
    return "\n".join(line[1:-1].replace('""', '"') for line in lines)


def _best_header(text: str, layout: Layout) -> _Header:
    """The first line with the required columns, or else the one that comes nearest."""
    best = _Header(0, ",", [], set())
    head = text[: _MAX_TITLE_LINES * _MAX_HEADER_CHARACTERS]
    for number, line in enumerate(islice(io.StringIO(head), _MAX_TITLE_LINES), 1):
        for separator in _SEPARATORS:
            start = [line[:_MAX_HEADER_CHARACTERS]]
            raw = next(csv.reader(start, delimiter=separator, skipinitialspace=True))
            cells = [cell.strip() for cell in raw]
            found = set(filter(None, map(layout.column_of, cells)))
            if (not layout.missing(found), len(found)) > (
                not layout.missing(best.found),
                len(best.found),
            ):
                best = _Header(number, separator, cells, found)
        if not layout.missing(best.found):
            break
    return best


def _positions(source: str, header: _Header, layout: Layout) -> dict[str, int]:
    if missing := layout.missing(header.found):
        wanted = " and ".join(either.replace("|", " or ") for either in missing)
        if header.found:
            seen = ", ".join(map(quoted, header.cells[:12]))
            raise BadInput(
                f"{source}, line {header.line}: has no column {wanted}, only {seen}; "
                "add or rename one"
            )
        raise BadInput(f"{source}: has no header; add a first line that names the columns {wanted}")
    positions: dict[str, int] = {}
    for position, heading in enumerate(header.cells):
        column = layout.column_of(heading)
        if column in positions:
            raise BadInput(
                f"{source}, line {header.line}: both {quoted(header.cells[positions[column]])} "
                f"and {quoted(heading)} could be the column {column}; remove or rename one"
            )
        if column:
            positions[column] = position
    return positions


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("# ") or (cells[0].startswith("#") and not any(cells[1:]))


def _body(source: str, text: str, header: _Header) -> list[tuple[int, list[str]]]:
    """The first line and the cells of each record under the header."""
    lines = [f"{line}\n" for line in text.split("\n")[header.line :]]
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    records = []
    done = 0
    try:
        for raw in reader:
            if reader.line_num > done + 1:
                # A quote that is never closed would swallow the rows below it without a word.
                record = lines[done : reader.line_num]
                next(csv.reader(record, reader.dialect, strict=True))
            cells = [cell.strip() for cell in raw]
            if any(cells) and cells != header.cells and not _is_comment(cells):
                records.append((header.line + done + 1, cells))
            done = reader.line_num
    except csv.Error:
        raise BadInput(
            f"{source}, line {header.line + done + 1}: a cell does not end; close its quote"
        ) from None
    return records


def _is_units(cells: list[str]) -> bool:
    return not any(cell.lstrip("-+.,")[:1].isdigit() or looks_like_time(cell) for cell in cells)


def _drop_notes(records: list[tuple[int, list[str]]], time_position: int) -> None:
    """Remove the undated rows at the end that are totals, lone remarks, or set apart by a gap."""
    end = len(records)
    while end and not any(map(looks_like_time, records[end - 1][1][time_position:][:1])):
        end -= 1
    for position in range(max(end, 1), len(records)):
        line, cells = records[position]
        filled = list(filter(None, cells))
        if line > records[position - 1][0] + 1 or len(filled) == 1 or _TOTAL.match(filled[0]):
            del records[position:]
            return


def parse_table(sheets: Sequence[Sheet], layout: Layout) -> Table:
    """The table in whichever sheet has the layout's columns."""
    fitting = [sheet for sheet in sheets if layout.fits(sheet.text)]
    if len(fitting) > 1:
        raise BadInput(
            f"{fitting[0].source} and {fitting[1].source}: both have the columns that are needed; "
            "join them in one sheet, or hide those that do not count"
        )
    source, text, in_workbook = max(fitting or sheets, key=lambda s: len(layout.found_in(s.text)))
    if text.count("\n") > MAX_ROWS:
        raise BadInput(f"{source}: has more than the limit of {MAX_ROWS:,} rows; split it")
    text = _unwrapped(text)
    header = _best_header(text, layout)
    positions = _positions(source, header, layout)
    records = _body(source, text, header)
    dated = [column for column in _TIME_COLUMNS if column in positions]
    titles = header.cells
    if dated and records and _is_units(records[0][1]):
        units = zip_longest(titles, records.pop(0)[1], fillvalue="")
        titles = [f"{title} ({unit})" if unit else title for title, unit in units]
    if dated:
        _drop_notes(records, positions[dated[-1]])
    if not records:
        raise BadInput(f"{source}: has no rows under its header; add at least one")
    width = max(position for position, heading in enumerate(header.cells, 1) if heading)
    rows = []
    for line, cells in records:
        if any(cells[width:]):
            raise BadInput(
                f"{source}, line {line}: has more cells than the header's {width}; name every "
                f"column, and put quotes round any cell that contains {header.separator!r}"
            )
        named = {column: cells[at] for column, at in positions.items() if at < len(cells)}
        if "date" in dated:
            named["time"] = _joined(named.pop("date", ""), named.get("time", ""))
        rows.append(Row(line, named))
    headings = {column: titles[position] for column, position in positions.items()}
    if "date" in dated:
        headings.setdefault("time", headings.pop("date"))
    others = [heading for heading in header.cells if heading and not layout.column_of(heading)]
    return Table(source, "" if in_workbook else header.separator, headings, others, rows)


def _joined(date: str, time: str) -> str:
    return time if time.startswith(date) else f"{date} {time}".strip()


def read_table(path: FilePath, layout: Layout) -> Table:
    return parse_table(read_sheets(path, MAX_BYTES), layout)

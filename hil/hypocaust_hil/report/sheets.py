"""CSV files that are written a row at a time, and that a spreadsheet opens safely."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hypocaust.formats.tables.cells import safe_cell

AddRow = Callable[[Iterable[object]], None]


@contextmanager
def sheet(path: Path, columns: Sequence[str]) -> Iterator[AddRow]:
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        yield lambda cells: writer.writerow(map(_cell, cells))


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if value != value else f"{value + 0.0:.12g}"
    return value if isinstance(value, int) else safe_cell(value)

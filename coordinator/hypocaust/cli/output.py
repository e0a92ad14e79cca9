"""Printing for people and for programs. Nothing that a user typed is ever obeyed by a terminal."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict, is_dataclass
from datetime import datetime
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
JobId = Annotated[int, typer.Argument(metavar="JOB", min=0, max=2**53, show_default=False)]
JobIds = Annotated[list[int], typer.Argument(metavar="JOB", min=0, max=2**53, show_default=False)]
Local = Annotated[bool, typer.Option("--local", help="Talk to the site on this machine.")]

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, keep: str = "") -> str:
    """Text with its control characters spelt out, except those in `keep`."""
    return _CONTROLS.sub(lambda m: m[0] if m[0] in keep else ascii(m[0])[1:-1], text)


def print_json(document: object) -> None:
    def convert(value: Any) -> Any:
        return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)

    print(json.dumps(document, indent=2, default=convert))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """One line a row, whatever the terminal's width, so that grep and awk can read it."""
    from rich.cells import cell_len

    lines = [[plain("-" if cell in (None, "") else str(cell)) for cell in row] for row in rows]
    lines = [list(headers), *lines] if headers else lines
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (w - cell_len(cell)) for cell, w in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())


def note(text: str) -> None:
    """A remark that is not part of the answer."""
    sys.stdout.flush()
    print(plain(text), file=sys.stderr, flush=True)


def when(at_ms: int) -> str:
    return f"{datetime.fromtimestamp(min(at_ms // 1000, 2**35)):%Y-%m-%d %H:%M:%S}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

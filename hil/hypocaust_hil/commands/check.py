"""`hypocaust check`: say what was understood of an input file."""

import json
from typing import Annotated, Literal

import typer

from hypocaust.cli.output import Json

Kind = Literal["workload", "draws", "weather", "prices", "targets", "inventory", "scenario"]


def command(
    file: Annotated[str, typer.Argument(help="The file, or the name of a built-in scenario.")],
    kind: Annotated[
        Kind | None, typer.Option("--as", help="What it holds. By default, its contents decide.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Say what was understood of an input file."""
    from hypocaust_hil.studies.check import summarise

    summary = summarise(file, kind)
    if as_json:
        print(json.dumps(summary.as_json()))
    else:
        print("\n".join(summary.lines()))

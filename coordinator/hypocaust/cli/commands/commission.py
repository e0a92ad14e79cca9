"""`hypocaust commission`: prove a newly wired heater, and save the sheet."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hypocaust.base.errors import BadInput, Failure
from hypocaust.base.home import Home
from hypocaust.cli.output import Json, note, print_json
from hypocaust.install.firmware.microcontroller import Microcontroller, find_port
from hypocaust.install.firmware.sheet import commission


def command(
    device: Annotated[
        str | None, typer.Option(help="The controller's serial port, if several are plugged in.")
    ] = None,
    rebind: Annotated[
        bool, typer.Option("--rebind", help="Forget which DS18B20 was which, and find out again.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Ask nothing. You vouch that a tank is full of water.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="A folder for the sheet.")] = None,
    as_json: Json = False,
) -> None:
    """Bind the probes and test the wiring and the link. This switches the element on."""

    if not yes and not sys.stdin.isatty():
        raise BadInput(
            "this switches the element on, so it asks first; without a terminal, give --yes"
        )
    home, port = Home.find().path, find_port(device)
    folder = out or Home(home).provision / "sheets"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot keep the sheet in {folder}: {error.strerror}") from None

    def ask(question: str) -> bool | None:
        return None if yes else typer.confirm(question, default=None, err=True)

    with Microcontroller(port) as controller:
        try:
            sheet = commission(home, controller, rebind, note, ask)
        except BaseException:
            if controller.keep_held:
                note("The heater is stopped until its next power-on.")
            raise
    file = folder / f"{sheet.heater}-{sheet.at.replace(':', '')}.txt"
    file.write_text(sheet.text())
    if as_json:
        print_json(asdict(sheet) | {"sheet": str(file)})
    else:
        print(f"{sheet.heater}: {'PASS' if sheet.passed else 'FAIL'}. The sheet is {file}")
    if not sheet.passed:
        left = "heats without its link" if sheet.running else "is stopped until its next power-on"
        raise Failure(f"{sheet.heater} failed commissioning, and {left}")

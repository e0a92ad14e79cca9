"""`hypocaust heat`: make this PC a room heater, by a thermometer and a program of your own."""

import asyncio
import logging
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import SecretStr
from typer import Argument, Option

from hypocaust.app.heat_options import HeatOptions
from hypocaust.base.home import Home
from hypocaust.cli import units
from hypocaust.cli.links import signed_in_link
from hypocaust.cli.output import print_table
from hypocaust.cli.service_command import flag_parameters, takes
from hypocaust_firmware.wire.settings import TARGET_RANGE_MC

if TYPE_CHECKING:
    from hypocaust.app.heat_plan import HeatPlan

CONTEXT_SETTINGS = {"allow_interspersed_args": False}  # the program's flags are its own
_Program = Annotated[list[str] | None, Argument(metavar="[-- PROGRAM...]", show_default=False)]
_WriteUnit = Annotated[
    bool | None, Option("--write-unit", help="Write a systemd user unit that does this, and end.")
]


def command(config: Path | None, words: list[str] | None, write_unit: bool, **flags: Any) -> None:
    """Heat this PC's room with your own program, slowed and paused by a thermometer. For example:

    \b
    hypocaust heat --thermometer mqtt://user:password@broker/zigbee2mqtt/office \\
        --target 20 -- boinc --dir ~/boinc
    """
    from hypocaust.app.configuration import load
    from hypocaust.app.heat_plan import plan_heat
    from hypocaust.app.lifetime import run_until_signal, start_log

    options = load(HeatOptions, flags | {"program": words or None}, config)
    target_mc, home = _target_mc(options), Home.find()
    plan = plan_heat(options, home)
    if write_unit:
        _write_unit(options, home)
        return
    start_log()
    logging.getLogger("hypocaust").setLevel(logging.WARNING)  # its owner runs no fleet
    for name in ("hypocaust.board.thermometer", "hypocaust.cli"):
        logging.getLogger(name).setLevel(logging.INFO)
    run_until_signal(_heat(plan, home, target_mc, insist=flags["target"] is not None))


_FLAGS = {k: v for k, v in flag_parameters(HeatOptions).items() if k not in ("program", "secret")}
takes(command, _FLAGS | {"write_unit": _WriteUnit, "words": _Program})


async def _heat(plan: "HeatPlan", home: Home, target_mc: int | None, insist: bool) -> None:
    from hypocaust.app.heat import OWNER, run_heat
    from hypocaust.cli.heat_words import Commentary, findings

    async with run_heat(plan, home) as heating:
        heating.heater.furnish(_time_zone(), target_mc, insist)
        name = plan.terms.name
        rows = [("Heater", name), *findings(plan)]
        if heating.url:
            rows.append(("Settings", f"`hypocaust set {name} --help`, or its page"))
            link = f"{heating.url}/status (`hypocaust account link {OWNER}` signs you in)"
            if heating.token and sys.stdout.isatty():  # a journal is no place for a token
                link = signed_in_link(heating.url, heating.token)
            rows.append(("Page", link))
        print_table([], rows)
        print(flush=True)
        commentary = Commentary(heating.heater, plan)
        heating.heater.on_tick.append(commentary.tick)
        try:
            await asyncio.Future()
        finally:
            heating.heater.on_tick.clear()
            commentary.close()


def _target_mc(options: HeatOptions) -> int | None:
    if options.target is None:
        return None
    text, (low_mc, high_mc) = str(options.target), TARGET_RANGE_MC["room"]
    if not low_mc <= (target_mc := units.millidegrees("--target", text)) <= high_mc:
        limits = f"from {units.celsius(low_mc)} to {units.celsius(high_mc)}"
        raise units.wrong("--target", text, f"it must be {limits}; write Fahrenheit as 68F")
    return target_mc


def _time_zone() -> str | None:
    """This PC's, as the rule that closes its zone's file."""
    zone = os.environ.get("TZ", "").removeprefix(":")
    try:
        file = Path("/usr/share/zoneinfo", zone or "/etc/localtime")
        return file.read_bytes().splitlines()[-1].decode()
    except (OSError, ValueError, IndexError):
        return zone or None


def _write_unit(options: HeatOptions, home: Home) -> None:
    from hypocaust.install.heat_unit import UNIT, write_unit

    def saved(value: object) -> object:
        if isinstance(value, SecretStr):
            return value.get_secret_value()
        return str(value.absolute()) if isinstance(value, Path) else value

    given = {key: getattr(options, key) for key in options.model_fields_set}
    given = {"name": options.name, "program_folder": Path()} | given
    unit, config = write_unit(home, {key: saved(given[key]) for key in sorted(given)}, Path.cwd())
    print(f"Wrote {unit}\nand its options, which only you may read, to {config}\nStart it with:")
    print(f"  systemctl --user daemon-reload && systemctl --user enable --now {UNIT}")
    print("  loginctl enable-linger    # to heat while you are logged out too")

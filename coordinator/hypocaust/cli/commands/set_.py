"""`hypocaust set`: show or change a heater's settings."""

import re
import time
from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option

from hypocaust.base.errors import BadInput, Failure
from hypocaust.cli import household, units
from hypocaust.cli.output import Json, Local, note, plain, print_json, print_table
from hypocaust.client import Client
from hypocaust_firmware.wire.settings import MODES

_BOOST_MAX_S = 86_400


def _text(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, show_default=False)


def command(
    heater: Annotated[str, Argument(metavar="HEATER", show_default=False)],
    target: Annotated[str | None, _text("TEMP", "In Celsius, or such as 68F.")] = None,
    mode: Annotated[str | None, _text("MODE", "heat, away or off.")] = None,
    away_target: Annotated[str | None, _text("TEMP", "The target while away.")] = None,
    boost: Annotated[str | None, _text("TIME", "Heat at once for this long, or off.")] = None,
    schedule: Annotated[
        list[str] | None,
        _text("ENTRY", 'The whole week: "mon-fri 06:30=21 22:00=17", repeated; or none.'),
    ] = None,
    time_zone: Annotated[str | None, _text("ZONE", "Such as Europe/Paris.")] = None,
    cheap_hours: Annotated[
        list[str] | None, _text("FROM-TO", "Such as 22:00-06:00, repeated; or none.")
    ] = None,
    comfort: Annotated[
        int | None, Option(min=1, max=5, help="From 1 (thrifty) to 5 (generous).")
    ] = None,
    hygiene: Annotated[bool | None, Option(help="Disinfect the tank regularly.")] = None,
    hygiene_target: Annotated[str | None, _text("TEMP", "How hot disinfection is.")] = None,
    hygiene_hold: Annotated[str | None, _text("TIME", "How long it is held.")] = None,
    hygiene_every: Annotated[str | None, _text("TIME", "How often, such as 7d.")] = None,
    filler: Annotated[bool | None, Option(help="Consent to the operator's filler work.")] = None,
    remote_probe: Annotated[bool | None, Option(help="Believe a thermometer elsewhere.")] = None,
    window_detection: Annotated[bool | None, Option(help="Pause for an open window.")] = None,
    like: Annotated[
        str | None, _text("HEATER", "Start from another heater's settings, as last heard.")
    ] = None,
    local: Local = False,
    json: Json = False,
) -> None:
    """Change a heater's settings; with no flag, show them. What you leave out stays as it is."""

    def read(parse: Callable[[str, str], object], flag: str, text: str | None) -> object:
        return None if text is None else parse(flag, text)

    given = {
        "target_mc": read(units.millidegrees, "--target", target),
        "mode": read(_mode, "--mode", mode),
        "away_mc": read(units.millidegrees, "--away-target", away_target),
        "boost_until_s": read(_boost_until, "--boost", boost),
        "schedule": None if schedule is None else household.schedule(schedule),
        "time_zone": None if time_zone is None else household.posix_rule(time_zone),
        "cheap_hours": household.cheap_hours(units.words(cheap_hours)) if cheap_hours else None,
        "comfort": comfort,
        "hygiene": hygiene,
        "hygiene_mc": read(units.millidegrees, "--hygiene-target", hygiene_target),
        "hygiene_hold_s": read(_whole_seconds, "--hygiene-hold", hygiene_hold),
        "hygiene_every_s": read(_whole_seconds, "--hygiene-every", hygiene_every),
        "filler": filler,
        "remote_probe": remote_probe,
        "window_detection": window_detection,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    with Client(local=local) as client:
        if like is not None:  # Consent is given heater by heater, and a boost is for the moment.
            copied = client.settings(like).items()
            changes = {k: v for k, v in copied if k not in ("filler", "boost_until_s")} | changes
        if not changes:
            _show(client.settings(heater), json)
            return
        answer = client.change_settings(heater, changes)
    if json:
        print_json(answer)
    if answer.outcome == "refused":
        raise BadInput(plain(f"{heater} refused: {_in_human_units(answer.reason)}"))
    if answer.outcome == "unreachable":
        raise Failure(plain(f"{heater} is unreachable: {answer.reason}"))
    if not json:
        print("applied")
        _show({k: v for k, v in (answer.settings or {}).items() if k in changes}, json)
    timed = changes.get("schedule") or changes.get("cheap_hours")
    if timed and time_zone is None and (answer.settings or {}).get("time_zone") == "UTC0":
        note("These times are UTC. For local time, set --time-zone too.")


def _show(settings: dict[str, Any], json: bool) -> None:

    if json:
        print_json(settings)
    else:
        print_table([], household.describe(settings, time.time()))


def _mode(flag: str, text: str) -> str:
    if text.lower() not in MODES:
        raise units.wrong(flag, text, f"choose one of {', '.join(MODES)}")
    return text.lower()


def _whole_seconds(flag: str, text: str) -> int:
    return round(units.seconds(flag, text, least=60))


def _boost_until(flag: str, text: str) -> int:
    if text.lower() in ("off", "none", "0"):
        return 0
    return round(time.time() + units.seconds(flag, text, least=60, most=_BOOST_MAX_S))


def _in_human_units(reason: str) -> str:
    """A controller states a range in the units of the wire."""
    match = re.fullmatch(
        r"(\w+?)_(mc|s) must be a whole number from (\d{1,9}) to (\d{1,9})", reason
    )
    if not match:
        return re.sub(
            r"a value in schedule must be a whole number from (\d{4,6}) to (\d{4,6})",
            lambda m: (
                f"its targets run from {units.celsius(int(m[1]))} to {units.celsius(int(m[2]))}"
            ),
            reason,
        )
    show = units.celsius if match[2] == "mc" else units.span
    name = match[1].replace("_", " ")
    return f"{name} must be from {show(int(match[3]))} to {show(int(match[4]))}"

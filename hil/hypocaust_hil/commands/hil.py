"""`hypocaust hil`: a scenario with the flashed firmware on real MicroPython."""

import time
from pathlib import Path
from typing import Annotated

import typer

from hypocaust.base.errors import BadInput
from hypocaust_hil.commands import _options as o

_SPEED = 100


def command(
    name: o.ScenarioName,
    policy: o.PolicyName = None,
    order: o.OrderName = None,
    control: o.ControlName = None,
    seed: o.Seed = None,
    days: o.Days = None,
    workload: o.WorkloadFile = None,
    draws: o.DrawsFile = None,
    weather: o.WeatherFile = None,
    prices: o.PricesFile = None,
    targets: o.TargetsFile = None,
    out: o.OutFolder = None,
    overwrite: o.Overwrite = False,
    influx: o.Influx = None,
    live: Annotated[
        bool, typer.Option("--live", help="Run freely against Mosquitto, on a faster clock.")
    ] = False,
    speed: Annotated[
        int | None,
        typer.Option(min=1, max=1000, help=f"With --live: times real time, {_SPEED} by default."),
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(metavar="PORT", help="Run the first heater on this board, its outputs off."),
    ] = None,
    junit: Annotated[Path | None, typer.Option(help="Write the checks as JUnit XML.")] = None,
    as_json: o.AsJson = False,
) -> None:
    """Run a scenario with the firmware, drivers and all, on real MicroPython."""
    from hypocaust_hil.rig.driver import Rigs
    from hypocaust_hil.rig.junit import write_junit
    from hypocaust_hil.scenario.model import load_scenario
    from hypocaust_hil.studies.run import run_scenario

    if live and device:
        raise BadInput("a board runs only in lockstep; drop --live or --device")
    if speed and not live:
        raise BadInput("--speed is for live runs; add --live, or drop it")
    changes = o.given(
        policy=policy, order=order, control=control, seed=seed, days=days, targets=targets
    )
    changes |= o.given(workload=workload, draws=draws, weather=weather, prices=prices)
    scenario = load_scenario(name, changes)
    if junit:
        _check_writable(junit)
    started_s = time.monotonic()
    with Rigs((speed or _SPEED) if live else None, device) as rigs:
        summary = run_scenario(scenario, out, overwrite, o.exports(influx), rigs)
    if junit:
        write_junit(summary, junit, time.monotonic() - started_s)
    if not as_json:
        print("Interpreter   {name} {version}, {mode}".format(**summary["interpreter"]))
    o.show(summary, as_json)


def _check_writable(path: Path) -> None:
    """Before the run, which may be long."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("a").close()
    except OSError as error:
        raise BadInput(f"--junit {path}: {error.strerror}; name a file to write") from None

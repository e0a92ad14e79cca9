"""`hypocaust bench`: measure this machine."""

import signal
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from hypocaust.base.errors import Failure
from hypocaust.cli.output import Json, note, print_json, print_table
from hypocaust_hil.commands._options import Workers

command = typer.Typer(
    no_args_is_help=True,
    help="Measure dispatch, real jobs, a large fleet, useful heat, homes, tanks or the simulator.",
)


@command.command()
def dispatch(
    instances: Annotated[int, typer.Option(min=1, max=10**6, help="In each round.")] = 10_000,
    rounds: Annotated[int, typer.Option(min=1, help="The median round counts.")] = 3,
    samples: Annotated[int, typer.Option(min=1, help="Of the delay to start.")] = 100,
    as_json: Json = False,
) -> None:
    """No-op instances through the real services, beside Dask's no-op tasks."""
    from hypocaust_hil.studies.bench.dispatch import run

    _tidy_up_on_sigterm()
    _show(run(instances, rounds, samples), as_json)


@command.command()
def jobs(
    instances: Annotated[int, typer.Option(min=1, max=10**5, help="In each round.")] = 1000,
    rounds: Annotated[int, typer.Option(min=1, help="The median round counts.")] = 3,
    as_json: Json = False,
) -> None:
    """Sandboxed runs of `true` through the real services, beside HyperQueue's."""
    from hypocaust_hil.studies.bench.jobs import run

    _tidy_up_on_sigterm()
    _show(run(instances, rounds), as_json)


@command.command()
def fleet(
    heaters: Annotated[
        list[int] | None,
        typer.Option(min=1, max=200_000, help="Repeat for several. Default: 669, 6690, 66900."),
    ] = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=3600, help="To measure each.")] = 30,
    connections: Annotated[
        int, typer.Option(min=0, max=25_000, help="To reconnect at once; 0 skips it.")
    ] = 10_000,
    queued: Annotated[
        int, typer.Option(min=0, max=1_900_000, help="The long queue's instances; 0 skips it.")
    ] = 1_000_000,
    as_json: Json = False,
) -> None:
    """One coordinator's CPU, memory and delay under many heaters, and after a broker restart."""
    from hypocaust_hil.studies.bench.fleet import run

    _tidy_up_on_sigterm()
    _show(run(heaters or (669, 6690, 66_900), seconds, connections, queued, note), as_json)


@command.command()
def sim(
    rooms: Annotated[int, typer.Option(min=1, max=100_000, help="Rooms to simulate.")] = 669,
    days: Annotated[float, typer.Option(min=0.001, max=3650, help="How long to simulate.")] = 1,
    as_json: Json = False,
) -> None:
    """The simulator's speed."""
    from hypocaust_hil.studies.bench.sim import run

    _show(run(rooms, days), as_json)


@command.command()
def heat(
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Each figure is their mean.")] = 5,
    days: Annotated[
        float | None, typer.Option(min=0.01, max=3650, help="Default: 28, or a scenario's own.")
    ] = None,
    draws: Annotated[
        Path | None, typer.Option(help="Hot-water draws, as a table. Default: generated ones.")
    ] = None,
    workload: Annotated[Path | None, typer.Option(help="A job log, for the rows on one.")] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="TABLE", help="Just this table, such as office. Repeatable."),
    ] = None,
    picture: Annotated[
        Path | None, typer.Option(help="Draw useful share against cold litres to this PNG file.")
    ] = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Useful heat, comfort and waiting in simulation, beside other controls."""
    from hypocaust_hil.studies.bench.heat import Study, run

    tables, failures = run(Study(seeds, days, draws, workload, only or (), workers), picture, note)
    _show(tables, as_json)
    if failures:
        raise Failure("; ".join(failures))


@command.command()
def homes(
    homes: Annotated[int, typer.Option(min=1, max=10**6, help="Sixty from each seed.")] = 60,
    seed: Annotated[int, typer.Option(min=0, help="The first seed.")] = 1,
    days: Annotated[
        float | None, typer.Option(min=0.01, max=3650, help="Default: 14, or 7 with faults.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(help="Just this home of the seed, such as tank-7. Repeatable."),
    ] = None,
    faults: Annotated[bool, typer.Option("--faults", help="Inject each dangerous fault.")] = False,
    fault: Annotated[list[str] | None, typer.Option(help="Just this one. Repeatable.")] = None,
    thermostat: Annotated[bool, typer.Option(help="Also run healthy homes with one.")] = True,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each home here.")] = None,
    trace: Annotated[Path | None, typer.Option(help="With --only, a CSV of every step.")] = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Varied homes in simulation: violations, comfort beside a thermostat's, and faults found."""
    from hypocaust_hil.studies.bench.homes import DANGERS, Study, run

    kinds = fault or ([*DANGERS["tank"], *DANGERS["room"]] if faults else [])
    figures = run(
        Study(homes, seed, days, only or (), kinds, thermostat, workers), csv, trace, note
    )
    if as_json:
        print_json(figures)
    else:
        _show(figures | {"violations": str(len(figures["violations"]) or "none")}, False)
        for violation in figures["violations"]:
            print(violation)
    if figures["violations"]:
        raise typer.Exit(1)


@command.command()
def tanks(
    tanks: Annotated[int, typer.Option(min=1, max=10_000, help="Of each case.")] = 300,
    seed: Annotated[int, typer.Option(min=0, help="Draws the tanks.")] = 1,
    only: Annotated[list[str] | None, typer.Option(help="Just this case. Repeatable.")] = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """The hardest tanks in simulation: emptied ones left cold, and the heat of faulty ones."""
    from hypocaust_hil.studies.bench.tanks import run

    figures = run(tanks, seed, only or (), workers, note)
    cases = figures["cases"].items()
    if as_json:
        print_json(figures)
    else:
        print_table(
            ("case", f"false stops of {tanks}", "hottest water, C"),
            (
                (name, len(case["false_stops"]) if "false_stops" in case else "", case["hottest_c"])
                for name, case in cases
            ),
        )
    if tripped := [f"{name} {tank}" for name, case in cases for tank in case["tripped"]]:
        raise Failure(f"water reached its trip: {', '.join(tripped)}")


def _tidy_up_on_sigterm() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def _show(figures: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(figures)
    else:
        print_table((), _rows("", figures))


def _rows(name: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _rows(f"{name}.{key}" if name else key, item)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for place, item in enumerate(value):
            yield from _rows(f"{name}[{place}]", item)
    else:
        yield name, ", ".join(map(str, value)) if isinstance(value, list) else value

"""`hypocaust compare`: policies, orders and controls over several seeds."""

import os
from typing import Annotated

import typer

from hypocaust.base.errors import BadInput
from hypocaust.cli.output import print_json
from hypocaust_hil.commands import _options as o

_MANY = "Repeat it, or separate names with commas."


def command(
    name: o.ScenarioName,
    policy: Annotated[list[str] | None, typer.Option(help=f"Policies. {_MANY}")] = None,
    order: Annotated[list[str] | None, typer.Option(help=f"Orders. {_MANY}")] = None,
    control: Annotated[list[str] | None, typer.Option(help=f"Controls. {_MANY}")] = None,
    seeds: Annotated[int, typer.Option(min=1, help="How many seeds each runs on.")] = 5,
    seed: Annotated[int | None, typer.Option(help="The first seed.")] = None,
    days: o.Days = None,
    workload: o.WorkloadFile = None,
    draws: o.DrawsFile = None,
    weather: o.WeatherFile = None,
    prices: o.PricesFile = None,
    targets: o.TargetsFile = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    out: o.OutFolder = None,
    overwrite: o.Overwrite = False,
    as_json: o.AsJson = False,
) -> None:
    """Compare policies, orders and controls over several seeds, with confidence intervals."""
    from hypocaust_hil.scenario.model import load_scenario
    from hypocaust_hil.scenario.variants import Plan
    from hypocaust_hil.studies.compare.run import compare, print_comparison

    shared = o.given(days=days, workload=workload, draws=draws, weather=weather, prices=prices)
    shared |= o.given(targets=targets)
    scenario = load_scenario(name, shared | o.given(seed=seed))
    if scenario.published and not (policy or order or control):
        policy = list(scenario.published.policies)
    plan = Plan(
        policy=_names("policy", policy),
        order=_names("order", order),
        control=_names("control", control),
        seeds=seeds,
    )
    comparison = compare(scenario, plan, out, overwrite, workers, scheduler)
    if as_json:
        print_json(comparison.document())
    else:
        flags = [part for key, value in shared.items() for part in (f"--{key}", str(value))]
        print_comparison(comparison, ["hypocaust", "sim", name, *flags])
    if comparison.violations:
        raise typer.Exit(1)


def _names(flag: str, given: list[str] | None) -> list[str]:
    """A file may have a comma in its name."""
    parts = ([text] if os.path.isfile(text) else text.split(",") for text in given or ())
    names = list(dict.fromkeys(name.strip() for part in parts for name in part if name.strip()))
    if given and not names:
        raise BadInput(f"--{flag} is empty; give one name or several, with commas between")
    return names

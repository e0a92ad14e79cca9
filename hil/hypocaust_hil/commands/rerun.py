"""`hypocaust rerun`: a recorded run again, exactly or with a change."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hypocaust.base.errors import BadInput
from hypocaust.cli.output import plain, print_json
from hypocaust_hil.commands import _options as o


def command(
    manifest: Annotated[Path, typer.Argument(help="A manifest.json, or the folder that holds it.")],
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as tanks.0.count."),
    ] = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    out: o.OutFolder = None,
    overwrite: o.Overwrite = False,
    as_json: o.AsJson = False,
) -> None:
    """Repeat a run or a comparison from its manifest, and say whether the result is the same."""
    from hypocaust_hil.studies.compare.run import compare, print_comparison
    from hypocaust_hil.studies.rerun import Rerun
    from hypocaust_hil.studies.run import run_scenario

    rerun, comparison = Rerun(manifest, settings or ()), None
    if rerun.plan:
        comparison = compare(rerun.scenario, rerun.plan, out, overwrite, workers, scheduler)
        result = comparison.document()
    elif workers or scheduler:
        raise BadInput("this manifest is of a single run; drop --workers and --scheduler")
    else:
        with ExitStack() as stack:
            rigs = None
            if rerun.manifest.command == "hil":
                from hypocaust_hil.rig.driver import Rigs

                rigs = stack.enter_context(Rigs(None, None))
            result = run_scenario(rerun.scenario, out, overwrite, rigs=rigs)
    rerun.judge(result)
    if as_json:
        print_json(result | {"rerun": asdict(rerun.verdict)})
    else:
        if comparison:
            print_comparison(comparison)
        else:
            print(o.in_words(result))
        print("", *map(plain, rerun.lines()), sep="\n")
    if result["violations"] or not (rerun.verdict.same or settings):
        raise typer.Exit(1)

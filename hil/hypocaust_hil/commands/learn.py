"""`hypocaust learn`: tune the order `mixed` to a job log, and write a file for `--order`."""

import math
import os
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from hypocaust.base.errors import BadInput
from hypocaust.cli.output import Json, note, plain, print_json, print_table

if TYPE_CHECKING:
    from hypocaust_hil.studies.learn.lesson import Lesson


Estimates = Literal["logged", "exact"]


def command(
    workload: Annotated[Path, Argument(metavar="WORKLOAD", help="SWF or Batsim JSON.")],
    out: Annotated[Path, Option(metavar="FILE", help="For --order.")] = Path("learned.toml"),
    days: Annotated[
        float | None,
        Option(min=1e-6, max=3660, help="Learn from these first days. Default: 3, or a third."),
    ] = None,
    instances: Annotated[
        int, Option(min=10, help="Thin the log until those days hold about this many.")
    ] = 1000,
    load: Annotated[
        float, Option(min=0.01, max=100, help="Size the fleet so that they ask this much of it.")
    ] = 1.0,
    scenario: Annotated[
        str | None, Option(metavar="SCENARIO", help="Use this scenario's fleet instead.")
    ] = None,
    evaluations: Annotated[int, Option(min=5, max=100_000, help="Simulations to try.")] = 39,
    estimates: Annotated[
        Estimates, Option(help="What the order is told: users' requests, or true run times.")
    ] = "logged",
    starvation_h: Annotated[
        float, Option(min=1e-6, max=1e6, help="A job that has waited this long goes first.")
    ] = 48,
    seed: Annotated[int, Option(min=0, help="For the thinning and the search.")] = 1,
    json: Json = False,
) -> None:
    """Learn a job order from a log's first days in the simulator, and validate it on later days."""
    from hypocaust.policies.order_file import is_order_file, order_text
    from hypocaust_hil.scenario.model import load_scenario
    from hypocaust_hil.studies.learn.lesson import Plan, learn

    if any(map(math.isnan, (days or 0, load, starvation_h))):
        raise BadInput("--days, --load and --starvation-h take plain numbers")
    if not is_order_file(out.name):
        raise BadInput(f"--out {out}: --order knows a file by its ending; end the name in .toml")
    writable = os.access(out if out.exists() else out.parent, os.W_OK)
    if out.is_dir() or not (out.parent.is_dir() and writable):
        raise BadInput(f"--out {out}: cannot be written; name a file in a folder that exists")
    fleet = load_scenario(scenario) if scenario else None
    plan = Plan(workload, days, instances, load, evaluations, estimates, starvation_h, seed, fleet)
    with tempfile.TemporaryDirectory() as scratch:
        lesson = learn(plan, Path(scratch), note)
    origin = {"workload": plain(workload.name), "days": lesson.periods[0].until_day, "seed": seed}
    origin |= {"chosen": lesson.chosen, "validated_until_day": lesson.periods[-1].until_day}
    out.write_text(order_text(lesson.order, lesson.options, origin), encoding="utf-8")
    if json:
        print_json({"simulated": True, "file": str(out), "seed": seed} | asdict(lesson))
    else:
        _print_lesson(lesson)
        note(f"wrote {out}; use it with `hypocaust serve --order {out}`")


def _print_lesson(lesson: "Lesson") -> None:
    from hypocaust_hil.studies.learn.lesson import LEARNED, TUNED, later_slowdown

    fleet = f"{lesson.cores:,} cores" if lesson.cores else "the scenario's fleet"
    print(f"Mean bounded slowdown, simulated with {lesson.sampled_share:.1%} of the log on {fleet}")
    first, *later = lesson.periods
    spans = [f"DAYS {period.from_day:.3g}-{period.until_day:.3g}" for period in lesson.periods]
    rows = []
    for name in first.orders:
        figures = [period.orders[name].mean_bounded_slowdown for period in lesson.periods]
        figures.append(later_slowdown(lesson.periods, name))
        figures.append(max(period.orders[name].longest_wait_s for period in later) / 3600)
        rows.append([name, *(f"{figure:.1f}" for figure in figures)])
    headers = ["ORDER", f"{spans[0]} (TRAINING)", *spans[1:], "ALL LATER", "LONGEST WAIT H"]
    print_table(headers, rows)
    options = [f"{name} {value:g}" for name, value in lesson.options.items()]
    print("Learned: " + (", ".join(options) or f"{lesson.order}, which has no --starvation-h"))
    if lesson.chosen != TUNED:
        best, tuned = (later_slowdown(lesson.periods, name) for name in (LEARNED, TUNED))
        print(
            f"The tuned mix was not kept: on the later days it gave {tuned:.2f},"
            f" and {lesson.chosen} {best:.2f}."
        )

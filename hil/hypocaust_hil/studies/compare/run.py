"""Runs a comparison, here or on a cluster, and prints it."""

import shlex
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from hypocaust.base.errors import BadInput
from hypocaust.cli.output import counted, note, plain, print_table
from hypocaust.policies import load_order, load_policy
from hypocaust_hil.report import manifest as manifests
from hypocaust_hil.report.environment import code_sha256
from hypocaust_hil.report.folder import staged
from hypocaust_hil.report.progress import progress
from hypocaust_hil.scenario.files import copy_names
from hypocaust_hil.scenario.model import Scenario
from hypocaust_hil.scenario.variants import AXES, Plan
from hypocaust_hil.sim.driver import find_control
from hypocaust_hil.sim.simulation import Simulation
from hypocaust_hil.sim.summary import violation_line
from hypocaust_hil.studies.compare.cluster import run_on_cluster
from hypocaust_hil.studies.compare.comparison import Comparison
from hypocaust_hil.studies.compare.trial import run_trial
from hypocaust_hil.studies.processes import run_locally

_FILES = ("compare.html", "compare.svg", "compare.json", "runs.csv", *manifests.FILES)
_VIOLATIONS_SHOWN = 3  # of each run


def compare(
    scenario: Scenario,
    plan: Plan,
    out: Path | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Comparison:
    if workers and scheduler is not None:
        raise BadInput("--workers counts local processes; drop it, or drop --scheduler")
    mixes = plan.variants(scenario)
    _check(mixes)
    seeds = range(scenario.seed, scenario.seed + plan.seeds)
    runs = [mix.model_copy(update={"seed": seed}) for mix in mixes for seed in seeds]
    with staged(out, _FILES, overwrite) if out else nullcontext() as scratch:
        manifest = scratch and out and manifests.begin_manifest(scenario, plan, scratch, out)
        with progress(counted(len(runs), "run"), len(runs), wait=False) as tell:
            if scheduler is not None:
                trials = run_on_cluster(runs, scheduler, tell)
            else:
                trials = run_locally(run_trial, runs, workers, tell)
        if strangers := sum(trial.code_sha256 != code_sha256() for trial in trials):
            note(f"Warning: {counted(strangers, 'run')} used Hypocaust code that differs from ours")
        comparison = Comparison(scenario, mixes, trials)
        if scratch and manifest:
            from hypocaust_hil.studies.compare.page import write_comparison

            manifests.write_json(scratch / "compare.json", document := comparison.document())
            manifests.write_manifest(manifest, document, scratch)
            write_comparison(comparison, manifest, scratch)
    if out:
        note(f"Wrote {out / 'compare.html'}, with compare.svg, runs.csv and manifest.json")
    return comparison


def _check(mixes: Sequence[Scenario]) -> None:
    """A mistake in the last mix must not wait for all the others to run."""
    for mix in mixes:
        load_policy(mix.policy, mix.policy_options)
        load_order(mix.order, mix.order_options)
        find_control(mix.control)
    Simulation(mixes[0])
    copy_names(mixes)


def print_comparison(comparison: Comparison, repeat: Sequence[str] = ()) -> None:
    """`repeat` begins the command that makes one of the runs again."""
    scenario, seeds = comparison.scenario, comparison.seeds
    fixed = [f"{axis} {name}" for axis, name in comparison.fixed.items()]
    fixed.append(f"seeds {seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else f"seed {seeds[0]}")
    print(plain(f"{scenario.name}, simulated for {scenario.days * 24:,g} h; {', '.join(fixed)}"))
    for table in comparison.tables():
        print(f"\n{plain(table.title)}")
        print_table((), [[cell or " " for cell in table.headers], *table.rows])
        if table.note:
            print(plain(table.note))
    print(f"\nViolations: {len(comparison.violations) or 'none'}")
    for variant in comparison.variants:
        for trial in (trial for trial in variant.trials if trial.violations):
            flags = [
                part for axis in AXES for part in (f"--{axis}", getattr(variant.scenario, axis))
            ]
            again = (
                ": " + shlex.join([*repeat, *flags, "--seed", str(trial.seed)]) if repeat else ""
            )
            print(plain(f"{variant.label}, seed {trial.seed}{again}"))
            for violation in trial.violations[:_VIOLATIONS_SHOWN]:
                print(plain(violation_line(violation)))
            if (more := len(trial.violations) - _VIOLATIONS_SHOWN) > 0:
                print(f"  and {more} more")

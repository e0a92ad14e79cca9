"""One run as the commands make it: with progress, and with a report and manifest if asked."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from hypocaust.cli.output import note
from hypocaust_hil.plant.draws import DAY_S
from hypocaust_hil.report.progress import Elapsed, progress
from hypocaust_hil.scenario.model import Scenario
from hypocaust_hil.sim.driver import CoreDriver
from hypocaust_hil.sim.observer import Observer
from hypocaust_hil.sim.simulation import Simulation
from hypocaust_hil.sim.summary import Summary

if TYPE_CHECKING:
    from hypocaust_hil.rig.driver import Rigs


def run_scenario(
    scenario: Scenario,
    out: Path | None = None,
    overwrite: bool = False,
    observers: Sequence[Observer] = (),
    rigs: "Rigs | None" = None,
) -> Summary:
    """With `rigs`, the controllers run on MicroPython."""
    if out is None:
        return _run(Simulation(scenario, observers, rigs or CoreDriver), rigs)
    from hypocaust_hil.report import manifest as manifests
    from hypocaust_hil.report import run_report
    from hypocaust_hil.report.folder import staged

    names = (*run_report.FILES, "summary.json", *manifests.FILES)
    with staged(out, names, overwrite) as scratch, ExitStack() as files:
        report = run_report.RunReport(scratch, files)
        sim = Simulation(scenario, [*observers, *report.observers], rigs or CoreDriver)
        manifest = manifests.begin_manifest(scenario, None, scratch, out)
        manifest.command = "hil" if rigs else "sim"
        summary = _run(sim, rigs)
        manifests.write_json(scratch / "summary.json", summary)
        manifests.write_manifest(manifest, summary, scratch)
        report.write(sim, summary, manifest)
    note(f"Wrote {out / 'report.html'}, with its CSV files and manifest.json")
    return summary


def _run(sim: Simulation, rigs: "Rigs | None") -> Summary:
    with progress("Simulating", sim.scenario.days * DAY_S) as tell:
        sim.observers.append(Elapsed(tell))
        summary = sim.run()
    if rigs:
        summary["interpreter"] = rigs.describe()
        summary["violations"] += rigs.violations()
    return summary

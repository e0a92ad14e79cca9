"""Useful heat, comfort and waiting in simulation: the defaults against other controls, at each
comfort setting, and with one idea taken out at a time. Every figure is read from the plant.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from hypocaust.base.errors import BadInput
from hypocaust_hil.plant.draws import DAY_S
from hypocaust_hil.scenario.draws import read_draws
from hypocaust_hil.scenario.model import load_scenario
from hypocaust_hil.scenario.workload import read_workload
from hypocaust_hil.sim.observer import Observer, Run
from hypocaust_hil.sim.simulation import Simulation
from hypocaust_hil.sim.summary import ratio, violation_line
from hypocaust_hil.studies.bench.heat_cases import DAYS, Case, Changes, cases
from hypocaust_hil.studies.bench.heat_picture import Figures, draw
from hypocaust_hil.studies.processes import run_locally

_HOLD_MC, _HOLD_S = 60_000, 3600
_WORST = ("hottest_c", "days_between_holds", "missed_peaks", "violations")  # the rest are means

Tables = dict[str, dict[str, Figures]]


@dataclass(frozen=True)
class Study:
    seeds: int = 5
    days: float | None = None
    draws: Path | None = None
    workload: Path | None = None
    only: Sequence[str] = ()  # tables
    workers: int | None = None


class Holds(Observer):
    """Finds the longest that any tank went without an hour at 60 C at both of its probes."""

    def start(self, sim: Run) -> None:
        self.longest_s = 0.0
        self._cool_s = np.zeros(sim.world.tank_count)
        self._held_s = np.zeros(sim.world.tank_count)

    def step(self, sim: Run) -> None:
        now_s = sim.clock.elapsed_s
        if sim.world.tank_count:
            self._cool_s[np.minimum(*sim.world.tanks.probes_mc()) < _HOLD_MC] = now_s
            self.longest_s = max(self.longest_s, now_s - float(self._held_s.min()))
            self._held_s[now_s - self._cool_s >= _HOLD_S] = now_s


def measure(scenario: str, changes: Changes) -> tuple[Figures, list[str]]:
    """One run's figures, and the checks that it broke."""
    holds = Holds()
    summary = Simulation(load_scenario(scenario, changes), [holds]).run()
    kwh, jobs = summary["energy_kwh"], summary["jobs"]
    hottest = [heater["hottest_c"] for heater in summary["heaters"] if heater["hottest_c"]]
    figures: Figures = {
        "useful_share": summary["useful_share"],
        **summary["comfort"],
        "work_kwh": kwh["jobs"],
        "wasted_share": ratio(kwh["wasted"], kwh["total"]),
        "mean_wait_s": jobs["mean_wait_s"],
        "mean_bounded_slowdown": jobs["mean_bounded_slowdown"],
        "pending": jobs["pending"],  # these are in neither mean
        "total_kwh": kwh["total"],
        "resistance_kwh": kwh["resistance"],
        "hottest_c": max(hottest, default=None),
        "days_between_holds": holds.longest_s / DAY_S if hottest else None,
        "violations": len(summary["violations"]),
    }
    return figures, [violation_line(each).strip() for each in summary["violations"]]


def _measure_run(run: tuple[str, Changes]) -> tuple[Figures, list[str]]:
    return measure(*run)


def run(
    study: Study, picture: Path | None, note: Callable[[str], None]
) -> tuple[Tables, list[str]]:
    """Each table's rows by name, and what the defaults broke. Equal cases are run once."""
    chosen = _chosen(study, picture)
    if not (study.workload or study.only):
        note("the rows on a job log are left out; give one with --workload")
    rows = [(case, case.runs(study.seeds, study.days)) for case in chosen]
    runs = {repr(each): each for _, row in rows for each in row}
    results = run_locally(
        _measure_run,
        list(runs.values()),
        study.workers,
        lambda done: note(f"{done} of {len(runs)} runs"),
    )
    by_run = dict(zip(runs, results, strict=True))
    tables: Tables = {}
    failures = []
    for case, row in rows:
        figures, broken = zip(*(by_run[repr(each)] for each in row), strict=True)
        tables.setdefault(case.table, {})[case.name] = _together(figures)
        if first := next((lines[0] for lines in broken if lines), None):
            message = f"{case.table}.{case.name} broke a check: {first}"
            if case.must_hold:
                failures.append(message)
            else:
                note(message)
    if picture:
        draw(tables["comfort"], _caption(study), picture)
    return tables, failures


def _chosen(study: Study, picture: Path | None) -> list[Case]:
    """The cases to run. Bad input is reported here, before minutes have been spent."""
    if study.draws:
        read_draws(study.draws)
    if study.workload:
        read_workload(study.workload)
    every = list(cases(study.draws, study.workload))
    tables = dict.fromkeys(case.table for case in every)
    if unknown := [table for table in study.only if table not in tables]:
        more = "" if study.workload else "; with --workload, also log and log-estimates"
        raise BadInput(f"--only {unknown[0]}: the tables are {', '.join(tables)}{more}")
    if picture and (picture.suffix != ".png" or picture.is_dir() or not picture.parent.is_dir()):
        raise BadInput(f"--picture {picture}: name a .png file in a folder that exists")
    if picture and study.only and "comfort" not in study.only:
        raise BadInput("--picture draws the table comfort; add --only comfort")
    return [case for case in every if case.table in (study.only or tables)]


def _caption(study: Study) -> str:
    draws = f"draws from {study.draws.name}" if study.draws else "generated draws"
    return f"Simulated: ten tanks for {study.days or DAYS:g} days, work in office hours, {draws}"


def _together(runs: Sequence[Figures]) -> Figures:
    figures: Figures = {}
    for name in runs[0]:
        values = [value for each in runs if (value := each[name]) is not None]
        figures[name] = round((max if name in _WORST else fmean)(values), 5) if values else None
    return figures

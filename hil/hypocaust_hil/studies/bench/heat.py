"""Useful heat and comfort in simulation: the defaults against the papers' controls, under stress,
and with one idea added at a time. Every figure is read from the plant.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from hypocaust.base.errors import BadInput, Failure
from hypocaust_hil.plant.draws import DAY_S
from hypocaust_hil.scenario.draws import read_draws
from hypocaust_hil.scenario.model import load_scenario
from hypocaust_hil.sim.observer import Observer, Run
from hypocaust_hil.sim.simulation import Simulation
from hypocaust_hil.sim.summary import ratio
from hypocaust_hil.studies.bench.heat_picture import Figures, draw
from hypocaust_hil.studies.processes import run_locally

DEFAB = {"control": "defab", "policy": "rla"}
QARNOT = {"control": "qarnot", "policy": "standard"}
FIXED = {"control": str(Path(__file__).with_name("fixed_reserve.py"))}
SCARCE = {"days": 7, "work": [{"kind": "poisson", "load": 0.15, "instances": 5}]}
_HOLD_MC, _HOLD_S = 60_000, 3600
_WORST = ("hottest_c", "days_between_holds", "missed_peaks")  # the other figures are means


@dataclass(frozen=True)
class Case:
    table: str
    name: str
    scenario: str
    changes: dict[str, Any] = field(default_factory=dict)

    @property
    def seeded(self) -> bool:
        """Otherwise a seed changes nothing but the delays of messages."""
        households = self.scenario.startswith("homes") and "draws" not in self.changes
        return households or self.scenario == "homes-bursts"

    def runs(self, seeds: int, days: float | None) -> list[tuple[str, dict[str, Any]]]:
        changes = self.changes | ({"days": days} if days else {})
        count = seeds if self.seeded else 1
        return [(self.scenario, changes | {"seed": seed}) for seed in range(1, 1 + count)]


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


def measure(scenario: str, changes: dict[str, Any]) -> Figures:
    holds = Holds()
    summary = Simulation(load_scenario(scenario, changes), [holds]).run()
    if summary["violations"]:
        raise Failure(f"{scenario} with {changes} broke a check: {summary['violations'][0]}")
    kwh = summary["energy_kwh"]
    hottest = [heater["hottest_c"] for heater in summary["heaters"] if heater["hottest_c"]]
    figures: Figures = summary["comfort"] | {
        "useful_share": summary["useful_share"],
        "total_kwh": kwh["total"],
        "resistance_kwh": kwh["resistance"],
        "wasted_share": ratio(kwh["wasted"], kwh["total"]),
        "hottest_c": max(hottest, default=None),
        "days_between_holds": holds.longest_s / DAY_S if hottest else None,
    }
    return figures


def _measure_run(run: tuple[str, dict[str, Any]]) -> Figures:
    return measure(*run)


def cases(draws: Path | None) -> Iterator[Case]:
    sources: dict[str, dict[str, Any]] = {"": {}}
    if draws:
        sources[", draws file"] = {"draws": str(draws)}
    compared = [("tapping", "", DEFAB), ("rooms-winter", "", QARNOT)]
    compared[1:1] = [
        (f"homes-{work}", source, DEFAB)
        for work in ("ample", "bursts", "office")
        for source in sources
    ]
    for scenario, source, baseline in compared:
        yield Case("defaults", scenario + source, scenario, sources[source])
        yield Case("baselines", scenario + source, scenario, sources[source] | baseline)

    office, doubled = "homes-office", {"tanks.0.draw_scale": 2}
    for source, changes in sources.items():
        yield Case("stress", "draws doubled" + source, office, changes | doubled)
        for name, volume_l in (("told 20 % more", 240), ("told 20 % less", 160)):
            believed = {"tanks.0.believes": {"volume_l": volume_l}}
            yield Case("stress", name + source, office, changes | believed)

    yield Case("ideas", "baseline", office, DEFAB)
    yield Case("ideas", "reserve", office, FIXED | {"tanks.0.ceiling_c": 60.5})
    yield Case("ideas", "ceiling", office, FIXED)
    yield Case("ideas", "learning", office)
    yield Case("ideas", "draws doubled, no learning", office, FIXED | doubled)
    yield Case("ideas", "draws doubled, learning", office, doubled)
    for policy in ("standard", "rla", "heat-aware"):
        yield Case("ideas", f"scarce work, {policy}", office, SCARCE | {"policy": policy})


def run(
    seeds: int,
    days: float | None,
    draws: Path | None,
    picture: Path | None,
    note: Callable[[str], None],
) -> dict[str, dict[str, Figures]]:
    """Each table's rows by name. Cases that are the same are run once."""
    if draws:  # bad input is reported before minutes have been spent
        read_draws(draws)
    if picture and (picture.suffix != ".png" or picture.is_dir() or not picture.parent.is_dir()):
        raise BadInput(f"--picture {picture}: name a .png file in a folder that exists")
    rows = {(case.table, case.name): case.runs(seeds, days) for case in cases(draws)}
    runs = {repr(each): each for row in rows.values() for each in row}
    results = run_locally(
        _measure_run, list(runs.values()), None, lambda done: note(f"{done} of {len(runs)} runs")
    )
    figures = dict(zip(runs, results, strict=True))
    tables: dict[str, dict[str, Figures]] = {}
    for (table, name), row in rows.items():
        tables.setdefault(table, {})[name] = _together([figures[repr(each)] for each in row])
    if picture:
        draw(tables, picture)
    return tables


def _together(runs: list[Figures]) -> Figures:
    figures: Figures = {}
    for name in runs[0]:
        values = [value for each in runs if (value := each[name]) is not None]
        figures[name] = round((max if name in _WORST else fmean)(values), 4) if values else None
    return figures

"""The hardest tanks: how often a healthy one is left cold, and how hot a faulty one gets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np

from hypocaust.base.errors import BadInput
from hypocaust_hil.plant.linear import Array
from hypocaust_hil.scenario.model import Scenario
from hypocaust_hil.sim.observer import Observer, Run
from hypocaust_hil.sim.simulation import Simulation
from hypocaust_hil.studies.bench.tank_cases import CASES
from hypocaust_hil.studies.processes import run_locally

_BATCH = 100


@dataclass(frozen=True)
class Outcome:
    tank: str
    hottest_c: float
    tripped: bool
    checks: frozenset[str]


class _Hottest(Observer):
    def start(self, sim: Run) -> None:
        self.water_c: Array = np.zeros(len(sim.heaters))

    def step(self, sim: Run) -> None:
        np.maximum(self.water_c, sim.world.plant.tanks.hottest_c(), out=self.water_c)


def scenario(case: str, seed: int, numbers: Sequence[int]) -> Scenario:
    """A tank is the same, whichever others are drawn with it."""
    homes = {f"tank-{n}": CASES[case].draw(Random(f"{seed}/{case}/{n}")) for n in numbers}
    tanks = [home.tank | {"name": name} for name, home in homes.items()]
    faults = [fault | {"target": name} for name, home in homes.items() for fault in home.faults]
    return Scenario.model_validate(
        {"name": case, "seed": seed, "days": CASES[case].days, "tanks": tanks, "faults": faults}
    )


def run_tanks(tanks: Scenario) -> list[Outcome]:
    sim = Simulation(tanks, [hottest := _Hottest()])
    sim.run()
    return [
        Outcome(
            heater.id,
            water_c,
            1000 * water_c >= heater.hardware.trip_mc,
            frozenset(each.check for each in sim.stage.checks.by_subject[heater.id]),
        )
        for heater, water_c in zip(sim.heaters, hottest.water_c.tolist(), strict=True)
    ]


def run(
    count: int,
    seed: int,
    only: Sequence[str] = (),
    workers: int | None = None,
    tell: Callable[[str], None] = lambda text: None,
) -> dict[str, Any]:
    if unknown := sorted(set(only) - set(CASES)):
        raise BadInput(f"there is no case named {unknown[0]}; choose among {', '.join(CASES)}")
    numbers = range(1, count + 1)
    batches = [
        scenario(case, seed, numbers[first : first + _BATCH])
        for case in dict.fromkeys(only or CASES)
        for first in range(0, count, _BATCH)
    ]
    results = run_locally(
        run_tanks, batches, workers, lambda done: tell(f"{done} of {len(batches)} runs")
    )
    cases: dict[str, list[Outcome]] = {}
    for batch, outcomes in zip(batches, results, strict=True):
        cases.setdefault(batch.name, []).extend(outcomes)
    figures = {name: _figures(outcomes, CASES[name].healthy) for name, outcomes in cases.items()}
    return {"simulated": True, "tanks": count, "cases": figures}


def _figures(outcomes: list[Outcome], healthy: bool) -> dict[str, Any]:
    figures = {
        "hottest_c": round(max(each.hottest_c for each in outcomes), 1),
        "tripped": [each.tank for each in outcomes if each.tripped],
    }
    if healthy:
        figures["false_stops"] = [each.tank for each in outcomes if "false-stop" in each.checks]
    return figures

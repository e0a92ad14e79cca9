"""One run of a few varied homes, as a worker makes it: what became of each, and its trace."""

from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np

from hypocaust_hil.scenario.model import Scenario, changed
from hypocaust_hil.sim.checks import Violation
from hypocaust_hil.sim.driver import CoreDriver
from hypocaust_hil.sim.observer import Observer, Run
from hypocaust_hil.sim.simulation import Simulation
from hypocaust_hil.sim.summary import ratio

TRACE_COLUMNS = (
    *("time_h", "home", "true_c", "at_main_c", "at_second_c", "main_c", "second_c", "target_c"),
    *("boards_w", "element_w", "relay", "contactor", "powered", "drawn_l", "faults"),
)


@dataclass(frozen=True)
class Batch:
    scenario: Scenario  # its `varied.only` names the homes
    fault: str | None = None  # strikes each of them
    traced: bool = False

    def struck_h(self, home: str) -> float:
        """Late enough for a controller to have settled, and with most of the run left."""
        share = Random(f"{self.scenario.seed}/struck/{home}").uniform(1 / 7, 3 / 7)
        return round(self.scenario.days * 24 * share, 2)


@dataclass
class Outcome:
    seed: int
    home: str
    drawn: dict[str, Any]
    struck_s: float
    hottest_c: float = 0  # its water or its air, from the time at which a fault would strike
    cold_litres_share: float | None = None
    room_error_k: float | None = None
    kwh: float = 0
    board_power_ons: int = 0
    board_cuts: int = 0
    violations: list[Violation] = field(default_factory=list)
    raised: list[tuple[float, str]] = field(default_factory=list)  # each fault code, as it appears
    trace: list[tuple[object, ...]] = field(default_factory=list)


def run_batch(batch: Batch) -> list[Outcome]:
    scenario = batch.scenario
    assert scenario.varied
    if batch.fault:
        homes = scenario.varied.names
        faults = [{"kind": batch.fault, "at_h": batch.struck_h(h), "target": h} for h in homes]
        scenario = changed(scenario, {"faults": faults})
    watch = _Watch(batch)
    sim = Simulation(scenario, [watch])
    sim.run()
    world, checks = sim.world, sim.stage.checks
    spent_j = world.plant.boards.total_j + world.plant.elements.total_j
    for k, (heater, outcome) in enumerate(zip(sim.heaters, watch.outcomes, strict=True)):
        outcome.hottest_c, outcome.kwh = float(watch.hottest_c[k]), float(spent_j[k]) / 3.6e6
        outcome.board_power_ons = heater.plant.board_power_ons
        outcome.board_cuts = heater.board_cuts
        # What is no one home's is given to the first, so that it is not lost.
        outcome.violations = checks.by_subject[heater.id] + ([] if k else checks.by_subject[""])
        if (room := k - world.tank_count) < 0:
            outcome.cold_litres_share = ratio(world.tanks.cold_l[k], world.tanks.drawn_l[k])
        else:
            outcome.room_error_k = ratio(world.error_ks[room], world.occupied_s[room])
    return watch.outcomes


class _Watch(Observer):
    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def start(self, sim: Run) -> None:
        self.outcomes = [
            Outcome(
                sim.scenario.seed,
                heater.id,
                heater.plan.group.model_dump(exclude_defaults=True),
                3600 * self._batch.struck_h(heater.id),
            )
            for heater in sim.heaters
        ]
        self.hottest_c = np.full(len(sim.heaters), -np.inf)
        self._struck_s = np.array([outcome.struck_s for outcome in self.outcomes])
        self._drivers = [each.driver for each in sim.heaters if isinstance(each.driver, CoreDriver)]
        self._faults: list[tuple[str, ...]] = [()] * len(sim.heaters)

    def step(self, sim: Run) -> None:
        now_s, plant = sim.clock.elapsed_s, sim.world.plant
        now_c = np.concatenate([plant.tanks.hottest_c(), plant.rooms.air_c])
        np.maximum(self.hottest_c, now_c, out=self.hottest_c, where=now_s >= self._struck_s)
        for k, driver in enumerate(self._drivers):
            controller = getattr(driver, "controller", None)
            faults = controller.faults if controller and controller.view.step_ms else ()
            if faults != self._faults[k]:
                self.outcomes[k].raised += [(now_s, f) for f in faults if f not in self._faults[k]]
                self._faults[k] = faults
        if self._batch.traced:
            for k, outcome in enumerate(self.outcomes):
                outcome.trace.append(self._row(sim, k, float(now_c[k])))

    def _row(self, sim: Run, k: int, true_c: float) -> tuple[object, ...]:
        plant, heater = sim.world.plant, sim.heaters[k]
        read_c = [None if (mc := row[k]) is None else mc / 1000 for row in plant.probes.readings_mc]
        return (
            round(sim.clock.elapsed_s / 3600, 4),
            heater.id,
            *np.round([true_c, *plant.at_probes_c()[:, k]], 2).tolist(),
            *read_c,
            heater.last_pull.target_mc / 1000 if heater.last_pull else None,
            round(heater.plant.boards_w),
            round(heater.plant.resistance_w),
            int(heater.outputs.resistance),
            int(heater.outputs.contactor),
            heater.plant.powered.bit_count(),
            round(float(plant.tanks.drawn_l[k]), 1) if k < plant.tank_count else None,
            " ".join(self._faults[k]),
        )

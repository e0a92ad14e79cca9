"""Measures how much of each heater's heat was wanted, and adds `savings` to the summary.

A plain heater stops at its target, while boards may go on. So a tank's extra losses above its
target, and heat given to a room that is already warm, replace nothing.
"""

import numpy as np

from hypocaust.core.ledger.rates import J_PER_KWH
from hypocaust_hil.plant.draws import DAY_S
from hypocaust_hil.plant.linear import Array
from hypocaust_hil.sim.observer import Observer, Run
from hypocaust_hil.sim.savings import HomeYear, savings, years_per_run
from hypocaust_hil.sim.summary import Summary, ratio

_SAMPLE_EVERY_S = 300
_WARM_K = 1  # a thermostat too lets a room get this far over its target


class HeatUse(Observer):
    def start(self, sim: Run) -> None:
        count = sim.world.tank_count
        targets_c = np.array([max(heater.plan.targets_mc) / 1000 for heater in sim.heaters])
        self._tank_c, self._warm_c = targets_c[:count], targets_c[count:] + _WARM_K
        self._ua_w_per_k = np.array([spec.ua_w_per_k for spec in sim.world.tanks.specs])
        self._sampled_s = 0.0
        self._spent_j: Array = np.zeros(len(sim.heaters))
        self._surplus_j: Array = np.zeros(len(sim.heaters))

    def step(self, sim: Run) -> None:
        if sim.clock.elapsed_s - self._sampled_s >= _SAMPLE_EVERY_S:
            self._sample(sim)

    def finish(self, sim: Run, summary: Summary) -> None:
        self._sample(sim)
        if not (days := sim.clock.elapsed_s / DAY_S):
            return
        assumed = sim.scenario.savings.settled(sim.scenario.rates)
        kept = ratio(sim.stage.energy.jobs_j, sim.stage.energy.work_j) or 0
        wanted_j = np.maximum(0, self._spent_j - self._surplus_j)
        homes = []
        for heater, spent, wanted in zip(sim.heaters, self._spent_j, wanted_j, strict=True):
            scale = years_per_run(days, heater.hardware.tank, assumed) / J_PER_KWH
            work = kept * sum(board.work_j for board in heater.boards)
            homes.append(HomeYear(heater.id, *(float(scale * j) for j in (spent, wanted, work))))
        summary["savings"] = savings(homes, assumed)

    def _sample(self, sim: Run) -> None:
        world, count = sim.world, sim.world.tank_count
        span_s, self._sampled_s = sim.clock.elapsed_s - self._sampled_s, sim.clock.elapsed_s
        before_j = self._spent_j
        self._spent_j = world.plant.boards.total_j + world.plant.elements.total_j
        if count:
            over_k = np.maximum(0, world.tanks.layers_c.mean(axis=1) - self._tank_c)
            self._surplus_j[:count] += self._ua_w_per_k * over_k * span_s
        warm = world.rooms.air_c > self._warm_c
        self._surplus_j[count:] += (self._spent_j - before_j)[count:] * warm

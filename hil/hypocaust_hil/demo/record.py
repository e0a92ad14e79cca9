"""Watches the demo with the simulator's checkers, and gives the simulator's summary."""

from collections import deque

import numpy as np

from hypocaust.wire.records import AttemptEnded, Record
from hypocaust.wire.work import AttemptId
from hypocaust_hil.demo.homes import DemoHeater, Homes
from hypocaust_hil.demo.samples import Samples
from hypocaust_hil.sim.accounts import EnergyAccounts
from hypocaust_hil.sim.checks import Checks
from hypocaust_hil.sim.summary import Summary, ratio, rounded, summarise
from hypocaust_hil.sim.tally import Tally


class Recorder:
    """Energy and comfort are in the plant's time. Jobs' times are the wall's."""

    def __init__(self, homes: Homes) -> None:
        self.homes = homes
        self.checks = Checks(lambda: homes.now_ms / 1000)
        self.samples = Samples(self.checks, sum(h.config.all_cores for h in homes.heaters))
        self.tally = Tally(self.checks, self.samples.check)
        self._wasted_j = self._error_k_ms = 0.0
        self._judged = deque[AttemptId](maxlen=1000)
        count = len(homes.tanks.specs)
        self._tanks, self._rooms = homes.heaters[:count], homes.heaters[count:]
        homes.watchers.append(self._stepped)

    def stored(self, records: list[Record]) -> None:
        self.tally.count("fleet", records)
        for record in records:
            if isinstance(record, AttemptEnded) and record.id not in self._judged:
                self._judged.append(record.id)  # a site may repeat an ending
                if not record.charged:
                    self._wasted_j += record.ending.energy_j * self.homes.clock_rate

    def energy(self) -> EnergyAccounts:
        energy = self.homes.energy
        energy.wasted_j = min(self._wasted_j, energy.work_j)
        return energy

    def summary(self, pending: int, moved_bytes: int) -> Summary:
        homes, checks, energy = self.homes, self.checks, self.energy()
        checks.energy(energy.total_j, homes.plant.absorbed_j())
        checks.instances(self.tally.submitted, self.tally.ended.total(), pending)
        heaters = [
            {
                "id": heater.config.id,
                "kind": heater.config.kind,
                "completed": self.tally.completed_by_heater[heater.config.id],
                "cpu_usage": ratio(heater.busy_core_ms, homes.now_ms * heater.config.all_cores),
                "resistance_time": ratio(heater.resistance_ms, homes.now_ms),
            }
            for heater in homes.heaters
        ]
        summary = summarise(
            0,
            homes.now_ms / 1000,
            checks.violations,
            self.tally,
            pending,
            energy,
            moved_bytes,
            homes.tanks,
            ratio(self._error_k_ms, homes.now_ms * len(self._rooms)),
            heaters,
        )
        result: Summary = rounded(summary)
        return result

    def _stepped(self, step_ms: int) -> None:
        tanks, rooms = self.homes.tanks, self.homes.rooms
        for part, heaters, now_c in (
            ("water", self._tanks, tanks.hottest_c()),
            ("air", self._rooms, rooms.air_c),
            ("heat sink", self._rooms, rooms.sink_c),
        ):
            limit_c = np.array([_trip_mc(heater, part) for heater in heaters]) / 1000
            self.checks.temperatures(part, [h.config.id for h in heaters], now_c, limit_c)
        target_c = np.array([room.controller.view.target_mc for room in self._rooms]) / 1000
        self._error_k_ms += float(np.abs(rooms.air_c - target_c).sum()) * step_ms


def _trip_mc(heater: DemoHeater, part: str) -> int:
    return heater.config.sink_trip_mc if part == "heat sink" else heater.config.trip_mc

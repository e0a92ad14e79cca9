"""One run: builds a scenario's fleet from the production cores, and steps it with the plant."""

import gc
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from hypocaust.fleet.records import AttemptEnded, Record
from hypocaust.tariff import tariff_at
from hypocaust.wire.heater import Pull
from hypocaust_firmware.wire import topics
from hypocaust_hil.inputs.workload import read_workload
from hypocaust_hil.plant.draws import DAY_S
from hypocaust_hil.sim import work
from hypocaust_hil.sim.driver import CoreDriver, DriverFactory
from hypocaust_hil.sim.energy import energy_observers
from hypocaust_hil.sim.faults import HEATER_FAULTS, SITE_FAULTS, plan_faults
from hypocaust_hil.sim.heater import SimHeater
from hypocaust_hil.sim.layout import lay_out
from hypocaust_hil.sim.observer import Observer
from hypocaust_hil.sim.scenario import Fault, Scenario
from hypocaust_hil.sim.services import SimFleet, SimSite
from hypocaust_hil.sim.stage import Stage, stream
from hypocaust_hil.sim.summary import (
    Comfort,
    Energy,
    Summary,
    makespan_s,
    ratio,
    rounded,
    summarise,
)
from hypocaust_hil.sim.tally import Finished, Tally
from hypocaust_hil.sim.world import World

_OVER_K = 1  # allowed past a ceiling or a trip
_COLLECT_EVERY = 200_000  # objects
_TARIFF_EVERY_S = 6 * 3600


class Simulation:
    def __init__(
        self,
        scenario: Scenario,
        observers: Sequence[Observer] = (),
        drivers: DriverFactory = CoreDriver,
    ) -> None:
        self.scenario, self.observers = scenario, [*energy_observers(), *observers]
        self.duration_s = scenario.days * DAY_S
        plans = lay_out(scenario)
        self.faults = plan_faults(scenario, plans, stream(scenario, "faults"))
        self.world = World(scenario, plans)
        self._workload = read_workload(scenario.workload) if scenario.workload else None
        self.stage = stage = Stage(scenario, self.world.start_ms, len(plans))
        self.clock = stage.clock
        self.heat_j = stage.take_heat_j()  # of each heater, in the last step
        self.tally = Tally(stage.checks, self._finished)
        self.sites: dict[str, SimSite] = {}
        self.fleet = SimFleet(stage, scenario, self.sites, self._stored)
        for plan in scenario.sites:
            self.sites[plan.name] = SimSite(stage, scenario, plan, self.fleet, self._pulled)
        self.heaters: list[SimHeater] = []
        for index, heater_plan in enumerate(plans):
            site = self.sites[heater_plan.site]
            site.heaters[heater_plan.id] = SimHeater(stage, index, heater_plan, site, drivers)
            self.heaters.append(site.heaters[heater_plan.id])
        self._by_id = {heater.id: heater for heater in self.heaters}
        self._arrivals: list[work.Arrivals] = []
        self._ample: list[work.Ample] = []
        self._open_for_work()
        for fault in self.faults:
            self.clock.at(self.clock.ms_at(fault.at_h * 3600), self._strike, fault, True)
            until_ms = self.clock.ms_at((fault.at_h + fault.for_h) * 3600)
            self.clock.at(until_ms, self._strike, fault, False)
        if self.world.prices:
            self.clock.at(self.clock.now_ms + 1, self._send_tariff)
        self._set_limits()

    def run(self) -> Summary:
        # Messages die young and make no cycles. Looking often costs a sixth of a big run.
        thresholds = gc.get_threshold()
        gc.set_threshold(_COLLECT_EVERY)
        try:
            for observer in self.observers:
                observer.start(self)
            self._loop()
        finally:
            gc.set_threshold(*thresholds)
            for heater in self.heaters:
                heater.driver.close()
        summary = self._summarise()
        for observer in self.observers:
            observer.finish(self, summary)
        summary["violations"] = [asdict(each) for each in self.stage.checks.violations]
        result: Summary = rounded(summary)
        return result

    @property
    def queues(self) -> list[SimFleet]:
        return [self.fleet, *(site.queue for site in self.sites.values() if site.queue)]

    def _loop(self) -> None:
        clock, world, stage = self.clock, self.world, self.stage
        step_ms, end_ms = self.scenario.timing.step_s * 1000, clock.ms_at(self.duration_s)
        ticks = [heater.tick for heater in self.heaters]
        while clock.now_ms < end_ms and not self._done():
            now_ms, now_s = clock.now_ms, clock.elapsed_s
            for tick, main_mc, other_mc in zip(ticks, *world.probes_mc(), strict=True):
                tick(now_ms, main_mc, other_mc)
            for ample in self._ample:
                ample.step(now_s)
            clock.run_until(min(now_ms + step_ms, end_ms))
            self.heat_j = stage.take_heat_j()
            world.step(now_s, clock.elapsed_s - now_s, self.heat_j)
            self._check_temperatures()
            for observer in self.observers:
                observer.step(self)

    def _done(self) -> bool:
        return (
            self.scenario.until_done
            and not self._ample
            and all(arrivals.exhausted for arrivals in self._arrivals)
            and self.tally.submitted == self.tally.ended.total() > 0
        )

    def _open_for_work(self) -> None:
        scenario, clock = self.scenario, self.clock
        if self._workload:
            log = work.logged(self._workload, scenario.log)
            self._arrivals.append(work.Arrivals(clock, self.fleet, log))
            return
        for position, plan in enumerate(scenario.work):
            queue, heaters = self.fleet, self.heaters
            if plan.local:
                site = self.sites[plan.local]
                site.queue = site.queue or SimFleet(
                    self.stage, scenario, self.sites, self._stored, site.name
                )
                queue, heaters = site.queue, list(site.heaters.values())
            cores = max(1, sum(heater.hardware.all_cores for heater in heaters))
            rng = stream(scenario, f"work/{position}")
            if plan.kind in ("batch", "poisson"):
                self._arrivals.append(work.Arrivals(clock, queue, work.generated(plan, rng, cores)))
            else:
                weekday = (clock.start_ms // 86_400_000 + 3) % 7
                spells = work.spells(plan, stream(scenario, f"spells/{position}"), weekday)
                self._ample.append(work.Ample(queue, plan, work.JobMaker(plan, rng), spells, cores))

    def _strike(self, fault: Fault, begins: bool) -> None:
        if fault.kind in HEATER_FAULTS:
            heater = self._by_id[fault.target or ""]
            heater.strike(fault.kind, begins)
            if fault.kind == "window-open":
                room = heater.index - self.world.tank_count
                self.world.rooms.set_window(room, fault.kind in heater.faults)
        elif fault.kind in SITE_FAULTS:
            self.sites[fault.target or ""].strike(fault.kind, begins)
        elif fault.kind == "fleet-crash":
            self.fleet.strike(begins)
        else:
            self.stage.network.disturb(fault.kind, fault.share, begins)

    def _send_tariff(self) -> None:
        assert self.world.prices is not None
        now_s = int(self.clock.elapsed_s) // 3600 * 3600
        if tariff := tariff_at(self.world.prices, now_s):
            tariff.start_s += self.clock.start_ms // 1000
            for heater in self.heaters:
                self.stage.network.send(heater.to_controller, topics.TARIFF, asdict(tariff))
        self.clock.at(self.clock.now_ms + _TARIFF_EVERY_S * 1000, self._send_tariff)

    def _pulled(self, site: str, heater: str, pull: Pull) -> None:
        for observer in self.observers:
            observer.pull(self.clock.now_ms, site, heater, pull)

    def _stored(self, queue: str, records: list[Record]) -> None:
        self.tally.count(queue, records)
        for record in records:
            if type(record) is AttemptEnded:
                self.stage.energy.judged(record)
        for observer in self.observers:
            observer.records(self.clock.now_ms, queue, records)

    def _finished(self, finished: Finished) -> None:
        for observer in self.observers:
            observer.finished(finished)

    def _set_limits(self) -> None:
        """A sound tank must keep to its ceiling. One with a broken part must keep to its trip."""
        broken = {f.target for f in self.faults if f.kind.startswith(("probe", "relay"))}
        tanks, rooms = self.heaters[: self.world.tank_count], self.heaters[self.world.tank_count :]
        self._tank_ids, self._room_ids = [t.id for t in tanks], [room.id for room in rooms]
        water_mc = [t.hardware.trip_mc if t.id in broken else t.hardware.ceiling_mc for t in tanks]
        self._water_c = np.maximum(np.array(water_mc) / 1000, self.world.hottest_c) + _OVER_K
        self._air_c = np.array([room.hardware.trip_mc for room in rooms]) / 1000 + _OVER_K
        self._sink_c = np.array([room.hardware.sink_trip_mc for room in rooms]) / 1000 + _OVER_K

    def _check_temperatures(self) -> None:
        checks, world = self.stage.checks, self.world
        if self._tank_ids:
            checks.temperatures("water", self._tank_ids, world.tanks.hottest_c(), self._water_c)
        if self._room_ids:
            checks.temperatures("air", self._room_ids, world.rooms.air_c, self._air_c)
            checks.temperatures("heat sink", self._room_ids, world.rooms.sink_c, self._sink_c)

    def _summarise(self) -> Summary:
        scenario, stage, world, tally = self.scenario, self.stage, self.world, self.tally
        for heater in self.heaters:
            heater.advance()
        stage.transfers.advance()
        pending = sum(queue.store.pending for queue in self.queues)
        stage.checks.energy(stage.energy.total_j, world.absorbed_j())
        stage.checks.instances(tally.submitted, tally.ended.total(), pending)
        if scenario.must_finish:
            stage.checks.progress(pending)
        spent = stage.energy
        summary = summarise(
            scenario.seed,
            self.clock.elapsed_s,
            stage.checks.violations,
            tally,
            pending,
            Energy(spent.jobs_j, spent.wasted_j, spent.filler_j, spent.idle_j, spent.resistance_j),
            stage.transfers.moved_bytes,
            Comfort(
                ratio(world.tanks.cold_l.sum(), world.tanks.drawn_l.sum()),
                sum(world.tanks.missed_peaks) if world.tank_count else None,
                ratio(world.error_ks.sum(), world.occupied_s.sum()),
            ),
            [self._describe(heater) for heater in self.heaters],
        )
        if self._workload:
            first_s = scenario.log.from_day * DAY_S
            summary["jobs"]["skipped"] = sum(
                first_s <= at_s <= first_s + self.clock.elapsed_s
                for at_s in self._workload.skipped_submit_s
            )
        chosen = {key: getattr(scenario, key) for key in ("control", "policy", "order")}
        return {"scenario": scenario.name, "simulated": True} | chosen | summary

    def _describe(self, heater: SimHeater) -> dict[str, Any]:
        elapsed_s, tank = self.clock.elapsed_s, heater.hardware.tank
        span_s = (self.scenario.until_done and makespan_s(self.tally)) or elapsed_s
        busy_s = sum(board.busy_ms for board in heater.boards) / 1000
        return {
            "id": heater.id,
            "site": heater.site.name,
            "completed": self.tally.completed_by_heater[heater.id],
            "cpu_usage": ratio(busy_s, span_s * heater.hardware.all_cores),
            "resistance_time": ratio(heater.resistance_ms / 1000, elapsed_s),
            "hottest_c": float(self.world.hottest_c[heater.index]) if tank else None,
            "faults": list(heater.last_pull.faults) if heater.last_pull else [],
        }

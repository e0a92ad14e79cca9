"""One run: builds a scenario's fleet from the production cores, and steps it with the plant."""

import gc
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from hypocaust.core.feeds import TARIFF_RENEW_S, OutlookFeed, TariffFeed
from hypocaust.formats.tariff import tariff_at
from hypocaust.wire.heater import Pull, Tariff, WorkOutlook
from hypocaust.wire.records import AttemptEnded, Record
from hypocaust_firmware.wire import topics
from hypocaust_hil.plant.draws import DAY_S
from hypocaust_hil.plant.heater import BREAKAGES
from hypocaust_hil.scenario.faults import HEATER_FAULTS, SITE_FAULTS, plan_faults
from hypocaust_hil.scenario.layout import lay_out
from hypocaust_hil.scenario.model import Fault, Scenario
from hypocaust_hil.scenario.targets import read_targets
from hypocaust_hil.scenario.varied import with_homes_drawn
from hypocaust_hil.sim.caps import CapWatch
from hypocaust_hil.sim.cold import ColdWatch
from hypocaust_hil.sim.customers import Customers
from hypocaust_hil.sim.driver import CoreDriver, DriverFactory
from hypocaust_hil.sim.energy import Audit, Supply
from hypocaust_hil.sim.heat_use import HeatUse
from hypocaust_hil.sim.heater import SimHeater
from hypocaust_hil.sim.limits import TemperatureLimits
from hypocaust_hil.sim.observer import Observer
from hypocaust_hil.sim.occupants import Occupants
from hypocaust_hil.sim.outcome import conclude
from hypocaust_hil.sim.services import SimFleet, SimSite
from hypocaust_hil.sim.stage import Stage, stream
from hypocaust_hil.sim.summary import Summary, rounded
from hypocaust_hil.sim.tally import Finished, Tally
from hypocaust_hil.sim.world import World

_COLLECT_EVERY = 200_000  # objects
_WATCH_EVERY_S = 300


class Simulation:
    def __init__(
        self,
        scenario: Scenario,
        observers: Sequence[Observer] = (),
        drivers: DriverFactory = CoreDriver,
    ) -> None:
        scenario = with_homes_drawn(scenario)
        self.scenario = scenario
        self.observers = [Supply(), Audit(), HeatUse(), *observers, Occupants()]
        self.duration_s = scenario.days * DAY_S
        targets = read_targets(scenario.targets) if scenario.targets else None
        plans = lay_out(scenario, targets)
        self.faults = plan_faults(scenario, plans, stream(scenario, "faults"))
        self.world = World(scenario, plans, targets.first_weekday if targets else None)
        self.stage = stage = Stage(scenario, self.world.start_ms)
        self.clock = stage.clock
        self.heat_j = self.world.plant.heat_j
        self.tally = Tally(stage.checks, self._finished)
        self.sites: dict[str, SimSite] = {}
        self.fleet = SimFleet(stage, scenario, self.sites, self._stored)
        self._apart = {
            name: SimFleet(stage, scenario, self.sites, partial(self._stored_apart, name))
            for name in dict.fromkeys(work.apart for work in scenario.work if work.apart)
        }
        for plan in scenario.sites:
            fleet = self._apart.get(plan.name, self.fleet)
            self.sites[plan.name] = SimSite(stage, scenario, plan, fleet, self._pulled)
        self.heaters: list[SimHeater] = []
        for index, heater_plan in enumerate(plans):
            site = self.sites[heater_plan.site]
            heater = SimHeater(stage, self.world.plant, index, heater_plan, site, drivers)
            site.heaters[heater.id] = heater
            self.heaters.append(heater)
        self._by_id = {heater.id: heater for heater in self.heaters}
        self._limits = TemperatureLimits(plans, self.world.plant, stage.checks)
        draw = min((work.draw for work in scenario.work), default=1)
        self._cold = ColdWatch(self.heaters, self.world.plant, stage.checks, draw)
        self._caps = CapWatch(self.sites.values(), self.world.plant, stage.checks)
        self.customers = Customers(scenario, self.clock, self.fleet, self.sites, self._apart)
        for fault in self.faults:
            self.clock.at(self.clock.ms_at(fault.at_h * 3600), self._strike, fault, True)
            until_ms = self.clock.ms_at((fault.at_h + fault.for_h) * 3600)
            self.clock.at(until_ms, self._strike, fault, False)
        self._tariffs = TariffFeed(partial(self._send, topics.TARIFF))
        self._outlooks = {
            fleet: OutlookFeed(partial(self._send, topics.OUTLOOK))
            for fleet in (self.fleet, *self._apart.values())
        }
        if self.world.prices:
            self._renew_tariff()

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
        summary = conclude(self)
        for observer in self.observers:
            observer.finish(self, summary)
        summary["violations"] = [asdict(each) for each in self.stage.checks.violations]
        result: Summary = rounded(summary)
        return result

    @property
    def queues(self) -> list[SimFleet]:
        own = (site.queue for site in self.sites.values() if site.queue)
        return [self.fleet, *self._apart.values(), *own]

    def _loop(self) -> None:
        clock, world, plant = self.clock, self.world, self.world.plant
        step_ms, end_ms = self.scenario.timing.step_s * 1000, clock.ms_at(self.duration_s)
        heaters, watched_s = self.heaters, 0.0
        while clock.now_ms < end_ms and not self._done():
            now_ms, now_s = clock.now_ms, clock.elapsed_s
            for heater, main_mc, other_mc in zip(heaters, *plant.probes.readings_mc, strict=True):
                heater.tick(now_ms, main_mc, other_mc)
            for ample in self.customers.ample:
                ample.step(now_s)
            clock.run_until(min(now_ms + step_ms, end_ms))
            world.advance(clock.now_ms)
            self.heat_j = plant.heat_j
            for index, temp_mc in plant.reports_mc:
                hear = self.heaters[index].to_controller
                self.stage.network.send(hear, topics.PROBE, {"temp_mc": temp_mc})
            self._limits.check(clock.elapsed_s - now_s)
            if (span_s := clock.elapsed_s - watched_s) >= _WATCH_EVERY_S:
                watched_s += span_s
                self._cold.check(span_s)
                self._caps.check(span_s)
            for observer in self.observers:
                observer.step(self)

    def _done(self) -> bool:
        return (
            self.scenario.until_done
            and self.customers.exhausted
            and self.tally.submitted == self.tally.ended.total() > 0
        )

    def _strike(self, fault: Fault, begins: bool) -> None:
        if fault.kind in HEATER_FAULTS:
            heater = self._by_id[fault.target or ""]
            heater.strike(fault.kind, begins)
            if fault.kind in BREAKAGES:
                self._limits.broken(heater.index)
        elif fault.kind in SITE_FAULTS:
            self.sites[fault.target or ""].strike(fault.kind, begins)
        elif fault.kind == "fleet-crash":
            for fleet in (self.fleet, *self._apart.values()):
                fleet.strike(begins)
        else:
            self.stage.network.disturb(fault.kind, fault.share, begins)

    def _renew_tariff(self) -> None:
        assert self.world.prices is not None
        if tariff := tariff_at(self.world.prices, int(self.clock.elapsed_s)):
            tariff.start_s += self.clock.start_ms // 1000
        self._tariffs.renew(tariff)
        self.clock.at(self.clock.now_ms + TARIFF_RENEW_S * 1000, self._renew_tariff)

    def _send(self, leaf: str, heater: str, message: Tariff | WorkOutlook) -> bool:
        self.stage.network.send(self._by_id[heater].to_controller, leaf, asdict(message))
        return True

    def _pulled(self, site: str, heater: str, pull: Pull) -> None:
        self._tariffs.on_pull(heater, pull.boot)
        now_ms, fleet = self.clock.now_ms, self._apart.get(site, self.fleet)
        self._outlooks[fleet].on_pull(now_ms, fleet.core, heater, pull)
        for observer in self.observers:
            observer.pull(now_ms, site, heater, pull)

    def _stored_apart(self, site: str, own: str, records: list[Record]) -> None:
        self._stored(own or f"fleet of {site}", records)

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

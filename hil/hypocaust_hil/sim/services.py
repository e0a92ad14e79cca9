"""The fleet and the sites: their real cores, in shells that can crash and be cut off."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from functools import partial

from hypocaust.base.timers import Tick, WakeAt
from hypocaust.core.fleet import events as fleet_events
from hypocaust.core.fleet.config import FleetConfig
from hypocaust.core.fleet.core import Fleet
from hypocaust.core.site import events as e
from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.core import Site
from hypocaust.policies import load_order, load_policy
from hypocaust.policies.order import Account
from hypocaust.wire.heater import Pull
from hypocaust.wire.records import JobAdded, Record
from hypocaust.wire.site import Grant
from hypocaust.wire.work import File, JobSpec
from hypocaust_firmware.wire import topics
from hypocaust_hil.scenario.model import Scenario, SitePlan
from hypocaust_hil.sim.clock import Alarm
from hypocaust_hil.sim.heater import SimHeater
from hypocaust_hil.sim.memory_store import MemoryStore
from hypocaust_hil.sim.stage import Stage

_TICK = Tick()


class SimFleet:
    """The fleet's queue or, given `own`, that site's own queue of local jobs."""

    def __init__(
        self,
        stage: Stage,
        scenario: Scenario,
        sites: dict[str, "SimSite"],
        on_records: Callable[[str, list[Record]], None],
        own: str = "",
    ) -> None:
        self.core: Fleet | None = None
        self.store = MemoryStore()
        self.crashes = 0
        self._stage, self._scenario, self._sites = stage, scenario, sites
        self.on_records = on_records
        self._own = own
        self._alarm = Alarm(stage.clock, partial(self.hear, _TICK))
        self._added = 0
        self._start()

    def strike(self, begins: bool) -> None:
        self.crashes += 1 if begins else -1
        if self.crashes:
            self.core = None
        else:
            self._start()

    def submit(self, account: str, spec: JobSpec) -> int | None:
        """The job's id, or None if the customer must try again later."""
        try:
            self.hear(fleet_events.Submit(account, spec))
        except fleet_events.QueueFull:
            return None
        return self._added if self.core else None

    def hear(self, event: fleet_events.Event) -> None:
        for order in self.core.handle(self._stage.clock.now_ms, event) if self.core else ():
            if isinstance(order, fleet_events.Send):
                self._sites[order.site].granted(order.grant, bool(self._own))
            elif isinstance(order, fleet_events.Save):
                if isinstance(order.records[0], JobAdded):
                    self._added = order.records[0].job
                self.store.apply(order.records)
                self.on_records(self._own, order.records)
            else:
                self._alarm.set(order.at_ms)
        if self._stage.checks_cores and self.core:
            self._stage.checks.invariants(
                f"the queue of {self._own or 'the fleet'}", self.core.invariants()
            )

    def _start(self) -> None:
        scenario = self._scenario
        report_ms = scenario.timing.report_s * 1000
        silence_ms = max(FleetConfig().silence_ms, 4 * report_ms)
        config = FleetConfig(self._own, bool(self._own), report_ms, silence_ms)
        order = load_order(scenario.order, scenario.order_options)
        policy = load_policy(scenario.policy, scenario.policy_options)
        self.core = Fleet(config, policy.fleet, order, self.store.load())
        order.set_accounts([Account(a.name, a.parent, a.shares) for a in scenario.accounts])
        self.hear(_TICK)


class SimSite:
    def __init__(
        self,
        stage: Stage,
        scenario: Scenario,
        plan: SitePlan,
        fleet: SimFleet,
        on_pull: Callable[[str, str, Pull], None],
    ) -> None:
        self.name, self.plan = plan.name, plan
        self.heaters: dict[str, SimHeater] = {}
        self.core: Site | None = None
        self.queue: SimFleet | None = None  # of its local jobs
        self.broker_up = True
        self._stage, self._scenario, self._fleet, self._on_pull = stage, scenario, fleet, on_pull
        self._link = stage.transfers.link(plan.link_mbit)
        self._alarm = Alarm(stage.clock, partial(self.hear, _TICK))
        self._faults: Counter[str] = Counter()
        self._disk: dict[str, File] = {}
        self._boots = 0
        self._start()

    def open_queue(self) -> SimFleet:
        if self.queue is None:
            sites, on_records = {self.name: self}, self._fleet.on_records
            self.queue = SimFleet(self._stage, self._scenario, sites, on_records, self.name)
        return self.queue

    def strike(self, kind: str, begins: bool) -> None:
        self._faults[kind] += 1 if begins else -1
        self._stage.transfers.set_up(self._link, not self._faults["site-link"])
        if kind == "site-link" and self._link.up:
            self.hear(e.Linked())
        self.broker_up = not self._faults["broker-down"]
        for heater in self.heaters.values():
            heater.relink()
        if kind == "site-crash":
            if self.queue:
                self.queue.strike(begins)
            if self._faults[kind]:
                self.core = None
                self._stage.transfers.abandon(self._link, list(self._link.flows))
            else:
                self._start()

    def granted(self, grant: Grant, own: bool) -> None:
        if own:
            self._stage.clock.at(self._stage.clock.now_ms, self.hear, e.Granted(grant, True))
        elif self._link.up:
            self._stage.network.send(self.hear, e.Granted(grant))

    def pulled(self, event: e.Pulled) -> None:
        self.hear(event)
        if self.core and self._link.up and self._fleet.core:
            self._on_pull(self.name, event.heater, event.pull)

    def hear(self, event: e.Event) -> None:
        stage = self._stage
        for order in self.core.handle(stage.clock.now_ms, event) if self.core else ():
            match order:
                case WakeAt():
                    self._alarm.set(order.at_ms)
                case e.Report(own=False):
                    if self._link.up:
                        heard = fleet_events.Heard(self.name, order.report)
                        stage.network.send(self._fleet.hear, heard)
                case e.Report():
                    if self.queue:
                        self.queue.hear(fleet_events.Heard(self.name, order.report))
                case e.Assign():
                    heater = self.heaters[order.heater]
                    stage.network.send(heater.assign, order.board, order.assignment)
                case e.Advise():
                    advice = {k: v for k, v in asdict(order.advice).items() if v is not None}
                    heater = self.heaters[order.heater]
                    stage.network.send(heater.to_controller, topics.ADVICE, advice)
                case e.Fetch():
                    self._fetch(order.file, event)
                case e.Drop():
                    self._disk.pop(order.digest, None)
                    stage.transfers.abandon(self._link, [order.digest])
                case e.Upload(file):
                    done = partial(self.hear, e.Uploaded(file.digest))
                    stage.transfers.begin(self._link, "up/" + file.digest, file.size_bytes, done)
        if stage.checks_cores and self.core:
            stage.checks.invariants(f"site {self.name}", self.core.invariants())

    def _fetch(self, file: File, cause: e.Event) -> None:
        done, stage = partial(self._fetched, file, self._boots), self._stage
        if isinstance(cause, e.Granted) and cause.own:  # local data never crosses the link
            stage.clock.at(stage.clock.now_ms, done)
        elif self._instant and isinstance(cause, e.Granted) and file.name != "state":
            stage.transfers.moved_bytes += file.size_bytes
            stage.clock.at(stage.clock.now_ms, done)
        else:
            stage.transfers.begin(self._link, file.digest, file.size_bytes, done)

    def _fetched(self, file: File, boots: int) -> None:
        if boots == self._boots:
            self._disk[file.digest] = file
            self.hear(e.Fetched(file.digest))

    def _start(self) -> None:
        scenario, plan = self._scenario, self.plan
        config = SiteConfig(
            disk_bytes=round(plan.disk_gb * 1e9),
            report_ms=scenario.timing.report_s * 1000,
            local_delay_ms=round(plan.local_delay_s * 1000),
            cap_w=None if plan.cap_kw is None else round(plan.cap_kw * 1000),
        )
        policy = load_policy(scenario.policy, scenario.policy_options)
        self._instant = policy.fleet.instant_copies
        self._boots += 1
        self.core = Site(config, policy.site, self._boots, list(self._disk.values()))
        self._alarm.set(self._stage.clock.now_ms)

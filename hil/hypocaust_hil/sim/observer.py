"""A way to watch a run, for reports, telemetry and progress. Override only what you need."""

from typing import Protocol

from hypocaust.wire.heater import Pull
from hypocaust.wire.records import Record
from hypocaust_hil.plant.linear import Array
from hypocaust_hil.scenario.model import Fault, Scenario
from hypocaust_hil.sim.clock import Clock
from hypocaust_hil.sim.customers import Customers
from hypocaust_hil.sim.heater import SimHeater
from hypocaust_hil.sim.services import SimFleet
from hypocaust_hil.sim.stage import Stage
from hypocaust_hil.sim.summary import Summary
from hypocaust_hil.sim.tally import Finished, Tally
from hypocaust_hil.sim.world import World


class Run(Protocol):
    """What an observer may read of a simulation."""

    scenario: Scenario
    duration_s: float
    faults: list[Fault]
    clock: Clock
    stage: Stage
    world: World
    tally: Tally
    fleet: SimFleet
    heaters: list[SimHeater]
    customers: Customers
    observers: list["Observer"]
    heat_j: Array  # of each heater, in the last step

    @property
    def queues(self) -> list[SimFleet]: ...


class Observer:
    def start(self, sim: Run) -> None:
        """Everything is built, and no time has passed."""

    def step(self, sim: Run) -> None:
        """The plant has just moved on to sim.clock.now_ms."""

    def pull(self, now_ms: int, site: str, heater: str, pull: Pull) -> None:
        """A pull has reached the coordinator."""

    def records(self, now_ms: int, queue: str, records: list[Record]) -> None:
        """These have been stored: by the fleet if `queue` is empty, else by that site's queue."""

    def finished(self, finished: Finished) -> None:
        """An instance has its result."""

    def finish(self, sim: Run, summary: Summary) -> None:
        """The run is over. The summary may be added to."""

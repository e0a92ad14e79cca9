"""A way to watch a run, for reports, telemetry and progress. Override only what you need."""

from typing import TYPE_CHECKING

from hypocaust.wire.heater import Pull
from hypocaust.wire.records import Record
from hypocaust_hil.sim.summary import Summary
from hypocaust_hil.sim.tally import Finished

if TYPE_CHECKING:
    from hypocaust_hil.sim.simulation import Simulation


class Observer:
    def start(self, sim: "Simulation") -> None:
        """Everything is built, and no time has passed."""

    def step(self, sim: "Simulation") -> None:
        """The plant has just moved on to sim.clock.now_ms."""

    def pull(self, now_ms: int, site: str, heater: str, pull: Pull) -> None:
        """A pull has reached the coordinator."""

    def records(self, now_ms: int, queue: str, records: list[Record]) -> None:
        """These have been stored: by the fleet if `queue` is empty, else by that site's queue."""

    def finished(self, finished: Finished) -> None:
        """An instance has its result."""

    def finish(self, sim: "Simulation", summary: Summary) -> None:
        """The run is over. The summary may be added to."""

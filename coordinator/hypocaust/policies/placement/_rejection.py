"""What the three rejection policies share: a queue for each core, run densest first.

They are reconstructions from the abstracts of Lucarelli et al. (SPAA 2018, ESA 2018). A rejected
instance goes back to the fleet, and the site refuses to reject one more than a few times.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from hypocaust.policies.order import Rank
from hypocaust.policies.policy import FleetPolicy, SitePolicy
from hypocaust.policies.settings import Settings
from hypocaust.policies.views.heater import Heater, Task
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import SiteView
from hypocaust.wire.site import Offer
from hypocaust.wire.work import AttemptId

_LIGHTEST_PRIORITY = -10
_DAY_MS = 86_400_000


class Options(Settings):
    epsilon: Annotated[float, Field(ge=0.001, le=0.5)] = 0.1
    backlog: Annotated[int, Field(ge=1, le=64)] = 8


class LeastQueued(FleetPolicy):
    def cost(self, job: Job, site: SiteView, offer: Offer) -> Rank:
        return (not offer.free, offer.queued_ms)


class ByPriority(LeastQueued):
    def weight(self, job: Job) -> int:
        return max(1, job.priority - _LIGHTEST_PRIORITY + 1)


@dataclass(slots=True)
class Core:
    """What the rules remember of one core."""

    running: AttemptId | None = None
    arrived: int = 0  # the weight sent to it during that attempt's run
    sent: float = 0  # the weight sent to it that the queue's rule has not yet spent


class Rejecting(SitePolicy):
    shortlist = 16

    def __init__(self, options: Options) -> None:
        self.backlog, self.epsilon = options.backlog, options.epsilon
        self._cores: dict[tuple[str, int], Core] = {}

    def rank(self, offer: Offer, high: bool) -> Rank:
        return (not offer.free, offer.queued_ms)

    def order(self, task: Task) -> Rank:
        """Earlier days go first, or short instances could keep a long one waiting for ever."""
        return (task.arrived_ms // _DAY_MS, *_sparseness(task))

    def choose(
        self, task: Task, heaters: Sequence[Heater], now_ms: int
    ) -> tuple[Heater, int | None]:
        """The core where the weighted flow time grows least, and of those the soonest free."""
        best: tuple[Rank, Heater, int | None] = ((float("inf"),), heaters[0], None)
        length_ms, weight = task.attempt.work_ms, task.attempt.weight
        for heater in heaters:
            growth = dict.fromkeys(heater.cores(), weight * length_ms * (1 / self.epsilon + 1))
            for other in heater.waiting:
                if other.core in growth:
                    # Whichever runs first holds the other up by its length.
                    held_up = weight * other.attempt.work_ms, length_ms * other.attempt.weight
                    growth[other.core] += min(held_up)
            for core, cost in growth.items():
                running = heater.running.get(core)
                busy_ms = running.left_ms(now_ms) if running else -1
                if (rank := (cost / heater.pull.core_pm, busy_ms)) < best[0]:
                    best = rank, heater, core
        return best[1:]

    def evictions(self, task: Task, heater: Heater, now_ms: int) -> Iterable[Task]:
        if task.core is None:
            return []
        core = self._cores.setdefault((heater.id, task.core), Core())
        running = heater.running.get(task.core)
        if running is None:
            core.sent = 0  # nothing waits here, so there is nothing to gain
            return []
        if running.attempt.id != core.running:
            core.running, core.arrived = running.attempt.id, 0
        core.arrived += task.attempt.weight
        core.sent += task.attempt.weight
        victims = self.from_queue(core, sorted(queue_of(heater, task.core), key=_sparseness))
        if running.stop is None and self.outweighs(core.arrived, running):
            victims.append(running)
        return [v for v in victims if v.attempt.priority_class <= task.attempt.priority_class]

    def outweighs(self, arrived: int, running: Task) -> bool:
        return arrived * self.epsilon > running.attempt.weight

    def from_queue(self, core: Core, queue: list[Task]) -> list[Task]:
        """Which of a core's waiting tasks to reject. They are given densest first."""
        return []


def _sparseness(task: Task) -> Rank:
    return (task.attempt.work_ms / task.attempt.weight, task.arrived_ms)


def queue_of(heater: Heater, core: int | None) -> list[Task]:
    return [task for task in heater.waiting if task.core == core]

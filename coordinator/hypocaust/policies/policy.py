"""The --policy plug point: where an instance goes.

The fleet half picks a site and says where data is copied. The site half picks a heater and a core,
and may evict. Each has a default, so a policy overrides only what it cares about. Neither does
I/O nor reads a clock, and neither can make a heater take work that it has not asked for.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from hypocaust.policies.order import Rank
from hypocaust.policies.views.heater import Heater, Task
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import Placed, SiteView
from hypocaust.wire.site import Offer
from hypocaust_firmware.wire.fields import FULL_SPEED_PM

Choice = tuple[SiteView, Offer]


class FleetPolicy:
    # A heater that completes an instance takes the same job's next, unless a higher priority waits.
    follows_on = False
    # Instances that take milliseconds are granted ahead, to the heater that has just completed one.
    looks_ahead = False
    # The simulator makes this policy's copies in no time, as an upper bound on what copies can do.
    instant_copies = False

    def choose(self, job: Job, sites: Sequence[SiteView], now_ms: int) -> Choice | None:
        """Place one instance on one of `site.fitting(job)`, or return None to leave it waiting.

        The site is not told which offer was chosen: its own half picks the heater.
        """
        choices = list(self.choices(job, sites))
        if len(choices) == 1:
            return choices[0]
        return min(choices, key=lambda choice: self.cost(job, *choice), default=None)

    def choices(self, job: Job, sites: Iterable[SiteView]) -> Iterable[Choice]:
        """By default, the offer that each site likes best."""
        return ((site, offer) for site in sites if (offer := site.best(job)))

    def cost(self, job: Job, site: SiteView, offer: Offer) -> Rank:
        """The lowest is chosen. By default: pre-empt last, and fill the fullest site first."""
        return (not offer.free, site.slots[job.priority_class])

    def copies(self, job: Job, sites: Sequence[SiteView]) -> Iterable[SiteView]:
        """Sites that should fetch a new job's inputs at once."""
        return ()

    def moves(self, sites: Sequence[SiteView], now_ms: int) -> Iterable[Placed]:
        """Running instances to checkpoint and place again. Asked once a report period."""
        return ()

    def weight(self, job: Job) -> int:
        """What the site half will find in `task.attempt.weight`."""
        return 1


class SitePolicy:
    backlog = 0  # instances that may wait for each core
    shortlist = 1  # how many of the best-ranked heaters choose() is shown

    def shortlist_for(self, task: Task) -> int:
        """The same for one task, where a policy knows that fewer will do."""
        return self.shortlist

    def rank(self, offer: Offer, high: bool) -> Rank:
        """The lowest first. `high` says that the rank is for the classes high and very high.

        It is asked again only when that heater's offer changes. By default high priority likes cool
        heaters, and low warm ones.
        """
        warmth = offer.temp_mc - offer.target_mc
        return (not offer.free, warmth if high else -warmth)

    def choose(
        self, task: Task, heaters: Sequence[Heater], now_ms: int
    ) -> tuple[Heater, int | None]:
        """Pick a heater, and one of `heater.cores()` or None for whichever is free first."""
        return heaters[0], None

    def order(self, task: Task) -> Rank:
        """Among a heater's waiting tasks of one class, the lowest starts first. Asked once."""
        return (task.arrived_ms,)

    def evictions(self, task: Task, heater: Heater, now_ms: int) -> Iterable[Task]:
        """Tasks to reject now that this one is bound to the heater. They go back to the fleet."""
        return ()

    def waits_for_room(self, task: Task, heater: Heater) -> bool:
        """Whether a wide task's nearly full tank should cool further before it starts."""
        return False

    def speed_pm(self, task: Task, heater: Heater) -> int:
        """A limit on the speed at which a task is about to start."""
        return FULL_SPEED_PM


@dataclass(slots=True)
class Policy:
    """What a policy's POLICY, called with its options, returns."""

    fleet: FleetPolicy = field(default_factory=FleetPolicy)
    site: SitePolicy = field(default_factory=SitePolicy)

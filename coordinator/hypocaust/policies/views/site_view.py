"""What the fleet knows of a site: its last report, less what has been granted since."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from hypocaust.policies.views.job import Job
from hypocaust.wire.records import Instance
from hypocaust.wire.site import Offer, Outlook, SiteReport
from hypocaust.wire.stamps import Stamp
from hypocaust_firmware.wire.fields import NO_CLASS

_NOTHING = (-1.0,) * NO_CLASS


@dataclass(slots=True, eq=False)
class Placed:
    """An instance at a site, with its progress as of the site's last periodic report."""

    job: Job
    instance: Instance
    done_ms: int = 0
    energy_j: int = 0
    fetching: bool = False
    saved_ms: int = 0  # this attempt's work that the instance's checkpoint holds
    ahead_for: str | None = None  # the heater for whose next core it was granted
    paused: bool = False
    wait_ms: int | None = None  # a board is reserved for it, and should be clear in this long
    cpu_ms: int = 0  # the least that done_ms can have taken its cores


@dataclass(slots=True, eq=False)
class SiteView:
    """Policies may read the public fields, and change none."""

    name: str
    heard_ms: int
    offers: dict[str, Offer] = field(default_factory=dict)  # in the site's order of preference
    slots: list[int] = field(default_factory=lambda: [0] * NO_CLASS)
    placed: dict[tuple[int, int], Placed] = field(default_factory=dict)
    ahead: Counter[str] = field(default_factory=Counter)  # of those, the brief ones, by heater
    datasets: frozenset[str] = frozenset()
    disk_bytes: int = 0
    free_bytes: int = 0
    moved_bytes: int = 0  # fetched since the site started
    power_w: int = 0  # the boards' and resistances' draw, with what has just been granted
    draining: bool = False
    outlook: list[Outlook] = field(default_factory=list)
    unled: int = 0  # heaters whose boards are heard, and whose controller is not
    reported: Stamp = (0, 0, 0)
    seq: int = 0  # of the last grant that carried attempts
    granted_ms: int = 0
    _largest_ms: tuple[float, ...] | None = _NOTHING

    def refresh(self, report: SiteReport) -> None:
        self.offers = {offer.heater: offer for offer in report.offers}
        self.slots = [max(0, slots - report.pressure) for slots in report.slots]
        self.power_w = report.power_w
        self._largest_ms = None

    def close(self) -> None:
        self.offers, self.slots, self._largest_ms = {}, [0] * NO_CLASS, _NOTHING
        self.outlook = []

    def holds(self, job: Job) -> bool:
        return job.datasets <= self.datasets

    def fitting(self, job: Job) -> Iterator[Offer]:
        """The offers that could take one instance of the job, the site's favourite first."""
        klass, needs, fit_ms = job.priority_class, job.resources, job.fit_ms
        if self.slots[klass] >= needs.cores and job.dataset_bytes <= self.disk_bytes:
            for offer in self.offers.values():
                if offer.takes(needs, klass, fit_ms):
                    yield offer

    def holding(self, job: Job) -> Iterator[Offer]:
        """The offers that could take one once they had made room for it."""
        klass = job.priority_class
        if self.slots[klass] and job.dataset_bytes <= self.disk_bytes:
            for offer in self.offers.values():
                if offer.could_hold(job.resources, klass, job.fit_ms):
                    yield offer

    def best(self, job: Job) -> Offer | None:
        return next(self.fitting(job), None)

    def take(self, offer: Offer, job: Job) -> None:
        needs, klass = job.resources, job.priority_class
        cores = min(needs.cores, offer.slots[klass])
        self.slots = [slots - cores if slots > cores else 0 for slots in self.slots]
        self.power_w += offer.core_w * offer.width(needs)
        left = offer.after(needs, klass, job.work_ms)
        if any(left.slots):
            self.offers[offer.heater] = left
        else:
            del self.offers[offer.heater]
        self._largest_ms = None

    @property
    def largest_ms(self) -> tuple[float, ...]:
        """For each class, the largest instance that some offer would take."""
        if self._largest_ms is None:
            largest = list(_NOTHING)
            for offer in self.offers.values():
                if offer.longest_ms(NO_CLASS) > largest[offer.accepts]:
                    for klass in range(offer.accepts, NO_CLASS):
                        if offer.slots[klass] and self.slots[klass]:
                            largest[klass] = max(largest[klass], offer.longest_ms(klass))
            self._largest_ms = tuple(largest)
        return self._largest_ms

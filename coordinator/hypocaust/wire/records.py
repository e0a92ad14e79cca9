"""What the fleet stores, and the snapshot from which it starts again.

Instances that were never granted have no record: a job of a million costs one row.
"""

from dataclasses import dataclass, field, fields
from datetime import date
from operator import attrgetter
from typing import Literal

from hypocaust.wire.site import Rating, Reading
from hypocaust.wire.work import AttemptId, Ending, Files, JobSpec

State = Literal["completed", "failed", "cancelled"]


@dataclass(slots=True)
class JobAdded:
    job: int
    at_ms: int
    account: str
    spec: JobSpec
    key: str | None = None


@dataclass(slots=True)
class InputsGathered:
    """The job now has the results of those that it waited for among its inputs."""

    job: int
    spec: JobSpec


@dataclass(slots=True)
class Progress:
    """A job's counters. It replaces the one before; ended_ms is set once nothing is pending."""

    job: int
    cursor: int = 0  # instances that have left the array, in order
    completed: int = 0
    failed: int = 0
    cancelled: int = 0
    measured_ms: int = 0  # the work of the completed ones, for the estimate
    closed: bool = False  # cancelled: nothing more is granted
    reason: str = ""
    ended_ms: int | None = None

    @property
    def ended(self) -> int:
        return self.completed + self.failed + self.cancelled

    def copy(self) -> "Progress":
        return Progress(*_PROGRESS_FIELDS(self))


@dataclass(slots=True)
class Instance:
    """An instance that has been granted and has no result yet. It replaces the one before."""

    job: int
    index: int
    number: int = 0  # of its latest attempt
    site: str | None = None  # None while it waits in the queue again
    granted_ms: int = 0
    started_ms: int | None = None
    heater: str | None = None
    failures: int = 0
    rejections: int = 0
    delayed_ms: int = 0
    checkpoint: Files = ()
    done_ms: int = 0

    def copy(self) -> "Instance":
        return Instance(*_INSTANCE_FIELDS(self))


# Several times faster than dataclasses.replace, on the path that every instance takes.
_PROGRESS_FIELDS = attrgetter(*(each.name for each in fields(Progress)))
_INSTANCE_FIELDS = attrgetter(*(each.name for each in fields(Instance)))


@dataclass(slots=True)
class InstanceEnded:
    """Removes the open instance. `number` is the attempt whose result stands, if any does."""

    job: int
    index: int
    at_ms: int
    state: State
    number: int | None


@dataclass(slots=True)
class AttemptEnded:
    """One is stored for each id. A repeat replaces it only if it was "lost" or is now charged.

    `charged` says that the customer has the benefit (a result, a failure of their own or a
    checkpoint), or stopped it themselves. The energy of every other attempt is wasted.
    """

    at_ms: int
    site: str
    ending: Ending
    charged: bool
    excess_j: int = 0  # claimed beyond its board's rating, and left out of the ending

    @property
    def id(self) -> AttemptId:
        return self.ending.id


@dataclass(slots=True)
class Unsettled:
    """An attempt that the fleet has let go of, whose board has yet to say what it used."""

    job: int
    index: int
    number: int
    site: str
    account: str
    granted_ms: int
    payable: bool  # its owner cancelled it

    @property
    def key(self) -> tuple[int, int, int]:
        return self.job, self.index, self.number


@dataclass(slots=True)
class Settled:
    """Removes the Unsettled of this key."""

    key: tuple[int, int, int]


@dataclass(slots=True)
class CheckpointLost:
    """The instance starts again from nothing, so its stopped attempts are charged no longer."""

    at_ms: int
    job: int
    index: int


@dataclass(slots=True)
class Refunded:
    """The store's answer to CheckpointLost, for those who keep count without it."""

    attempts: list[AttemptEnded]  # as they now stand: not charged


# The order hears of a refund one commit after the bill. Until then it waits among the orders'
# states under this name, which no order can have, so that a crash in between cannot lose it.
REFUND_DUE = "(refund)"


@dataclass(slots=True)
class Discarded:
    """Files that came with an ending, for which their account had no room."""

    files: Files


@dataclass(slots=True)
class DrainSet:
    site: str
    heater: str | None
    deadline_ms: int | None  # None removes it


@dataclass(slots=True)
class Metered:
    """Lifetime counters, which may come repeated, late or (after a power cut) a little lower."""

    at_ms: int
    site: str
    readings: list[Reading]
    most_w: dict[str, int] = field(default_factory=dict)  # believed of one board, by heater
    slack_ms: int = 0  # how much earlier than this they may have been read


@dataclass(slots=True)
class OrderState:
    """What the order wants back after a restart, such as fair-share usage. Replaces the last."""

    order: str
    state: str


Record = (
    JobAdded
    | InputsGathered
    | Progress
    | Instance
    | InstanceEnded
    | AttemptEnded
    | Unsettled
    | Settled
    | CheckpointLost
    | Refunded
    | Discarded
    | DrainSet
    | Metered
    | Rating
    | OrderState
)


@dataclass(slots=True)
class Snapshot:
    """The jobs that have not ended, oldest first, and their open instances."""

    epoch: int = 1  # rises with every start
    next_job: int = 1
    jobs: list[tuple[JobAdded, Progress]] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)
    drains: list[DrainSet] = field(default_factory=list)
    order_states: dict[str, str] = field(default_factory=dict)
    ratings: list[Rating] = field(default_factory=list)
    unsettled: list[Unsettled] = field(default_factory=list)  # oldest first
    month: date | None = None  # its first day
    spent_j: dict[str, int] = field(default_factory=dict)  # charged in it, by account

"""What the fleet core hears, and what it asks its shell to do."""

from dataclasses import dataclass, field

from hypocaust.base.timers import Tick, WakeAt
from hypocaust.wire.records import Record, Refunded
from hypocaust.wire.site import Grant, SiteReport
from hypocaust.wire.work import Files, JobSpec


class Refused(Exception):
    """Raised by handle() for a request that changes nothing. The text says why."""


class QueueFull(Refused):
    """The same request may succeed later."""


class OverLimit(Refused):
    """The account's own limits stand in the way."""


@dataclass(slots=True)
class Submit:
    """The new job's id is in the JobAdded record that follows."""

    account: str
    spec: JobSpec
    key: str | None = None  # stored with the job; the shell uses it to spot a repeated request
    # For jobs in spec.after that the store knows to have ended: did every instance complete?
    ended: dict[int, bool] = field(default_factory=dict)


@dataclass(slots=True)
class Gathered:
    """The results that a job takes as inputs, or why it cannot have them."""

    job: int
    files: Files
    problem: str = ""


@dataclass(slots=True)
class Cancel:
    job: int
    spare_running: bool = False
    by_owner: bool = True  # who then pays for what has run


@dataclass(slots=True)
class SetDrain:
    site: str
    heater: str | None
    deadline_ms: int | None  # None puts it back in service


@dataclass(slots=True)
class Heard:
    site: str
    report: SiteReport


Event = Submit | Gathered | Cancel | SetDrain | Heard | Refunded | Tick


@dataclass(slots=True)
class Save:
    """No later instruction, and no answer to a customer, may take effect before this is durable."""

    records: list[Record]


@dataclass(slots=True)
class Send:
    site: str
    grant: Grant


Instruction = Save | Send | WakeAt

"""Messages between a site and an agent."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from hypocaust.wire.heater import Counter, Period, PriorityClass, Speed
from hypocaust.wire.stamps import Stamp
from hypocaust.wire.work import Attempt, AttemptId, Ending, Label, Saved, Totals
from hypocaust_firmware.wire.fields import CORES_MAX, FULL_SPEED_PM

ENDINGS_PER_REPORT = 32
KEPT_PER_BOARD = 4096
# A board's refusals that will pass. After any other, the job tries other heaters for a while.
CORE_BUSY = "the core was busy"
NOT_NOW = "the board takes no work now"
CROWDED_OUT = "another job filled the board's disk"
PASSING = (CORE_BUSY, NOT_NOW, CROWDED_OUT)
CoreIndex = Annotated[int, Field(ge=0, lt=CORES_MAX)]


@dataclass(slots=True)
class Start:
    core: CoreIndex
    attempt: Attempt
    speed_pm: Speed = FULL_SPEED_PM  # a policy's limit; the throttle may be lower


@dataclass(slots=True)
class Stop:
    id: AttemptId
    reason: Label
    checkpoint: bool = True  # give the job its grace period, if it asked for one


@dataclass(slots=True)
class Assignment:
    """What a board should start, stop and forget. An empty one asks for a report."""

    starts: list[Start] = field(default_factory=list)
    stops: list[Stop] = field(default_factory=list)
    stored: list[AttemptId] = field(default_factory=list)
    resend: list[AttemptId] = field(default_factory=list)  # endings the site has not seen


@dataclass(slots=True)
class Running:
    """Enough about an attempt for a restarted site to take it back."""

    id: AttemptId
    core: CoreIndex
    priority_class: PriorityClass
    work_ms: Counter
    done_ms: Counter
    energy_j: Counter = 0


@dataclass(slots=True)
class BoardReport:
    """Everything a board runs, and some of the endings it keeps."""

    boot: Counter
    seq: Counter
    ttl_ms: Period
    running: Annotated[list[Running], Field(max_length=CORES_MAX)]
    endings: Annotated[list[Ending], Field(max_length=ENDINGS_PER_REPORT)]
    kept: Annotated[list[AttemptId], Field(max_length=KEPT_PER_BOARD)]  # not yet stored
    totals: Totals
    memory_mb: Counter = 0  # for jobs; 0 is unknown
    full: bool = False  # it can keep no more endings, so it starts nothing
    network: bool = True  # its operator lets jobs ask for it
    saved: Annotated[list[Saved], Field(max_length=CORES_MAX)] = field(default_factory=list)

    @property
    def stamp(self) -> Stamp:
        return self.boot, self.seq, self.totals.meter

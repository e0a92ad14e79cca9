"""Messages between a site and an agent."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, Self

from pydantic import Field, PlainSerializer

from hypocaust.wire.heater import Counter, Period, Speed, Word, bound
from hypocaust.wire.reasons import Reason
from hypocaust.wire.resources import Architecture, DrawW, Gpus, MeasuredSpeed
from hypocaust.wire.stamps import Stamp
from hypocaust.wire.work import (
    Attempt,
    AttemptId,
    AttemptStatus,
    CoreIndex,
    Ending,
    Label,
    Saved,
    Source,
    Totals,
)
from hypocaust_firmware.wire.fields import CORES_MAX, FULL_SPEED_PM

ENDINGS_PER_REPORT = 32
KEPT_PER_BOARD = 4096
_OF_A_BOARD = ("id", "core", "priority_class", "work_ms", "done_ms", "energy_j")
_UNLESS_USUAL = {"cores": 1, "memory_mb": 0, "gpus": 0, "paused": False}


@dataclass(slots=True)
class Start:
    core: CoreIndex  # names its place on the board, however many cores it takes
    attempt: Attempt
    speed_pm: Speed = FULL_SPEED_PM  # a policy's limit; the throttle may be lower


@dataclass(slots=True)
class Stop:
    id: AttemptId
    reason: Label
    checkpoint: bool = True  # give the job its grace period, if it asked for one
    code: Word = ""  # of the reason

    @classmethod
    def because(cls, id: AttemptId, reason: Reason, checkpoint: bool) -> Self:
        return cls(id, reason.text, checkpoint, reason.code)


@dataclass(slots=True)
class Assignment:
    """What a board should start, stop and forget. An empty one asks for a report."""

    starts: list[Start] = field(default_factory=list)
    stops: list[Stop] = field(default_factory=list)
    stored: list[AttemptId] = field(default_factory=list)
    resend: list[AttemptId] = field(default_factory=list)  # endings the site has not seen


def _spelt_out(status: AttemptStatus) -> dict[str, object]:
    """A board states these even where they are zero, as the protocol page shows."""
    fields = {name: getattr(status, name) for name in _OF_A_BOARD}
    for name, usual in _UNLESS_USUAL.items():
        if (value := getattr(status, name)) != usual:
            fields[name] = value
    return fields


@dataclass(slots=True, frozen=True)
class Equipment:
    """How a real board is slowed and metered, for its operator to see."""

    board: Annotated[int, bound("board")]
    slowed_by: Literal["cpufreq", "duty-cycling"]
    metered_by: Source
    line: Literal["read", "unreadable", "none"]  # its heat-enable line
    core_pm: Counter = 0  # as measured; 0 if it was not


@dataclass(slots=True)
class BoardReport:
    """Everything a board runs, and some of the endings it keeps."""

    boot: Counter
    seq: Counter
    ttl_ms: Period
    running: Annotated[
        list[Annotated[AttemptStatus, PlainSerializer(_spelt_out)]], Field(max_length=CORES_MAX)
    ]
    endings: Annotated[list[Ending], Field(max_length=ENDINGS_PER_REPORT)]
    kept: Annotated[list[AttemptId], Field(max_length=KEPT_PER_BOARD)]  # not yet stored
    totals: Totals
    memory_mb: Counter = 0  # for jobs; 0 is unknown
    full: bool = False  # it can keep no more endings, so it starts nothing
    network: bool = True  # its operator lets jobs ask for it
    saved: Annotated[list[Saved], Field(max_length=CORES_MAX)] = field(default_factory=list)
    cores: Annotated[int, Field(ge=0, le=CORES_MAX)] = 0  # 0: as its controller says
    gpus: Gpus = 0
    architecture: Architecture = ""
    core_w: DrawW = 0  # what a busy core adds, and a busy GPU
    gpu_w: DrawW = 0
    equipment: Equipment | None = None
    measured_pm: MeasuredSpeed = 0  # by which it counts work, since nobody has stated a speed

    @property
    def stamp(self) -> Stamp:
        return self.boot, self.seq, self.totals.meter

"""What the agent core hears, and what it asks its shell to do."""

from dataclasses import dataclass, field

from hypocaust.base.timers import Tick, WakeAt
from hypocaust.wire import reasons
from hypocaust.wire.board import Assignment, BoardReport
from hypocaust.wire.heater import Load, Throttle
from hypocaust.wire.reasons import Reason
from hypocaust.wire.work import Attempt, AttemptId, Ending, Files, Source, Totals


@dataclass(slots=True)
class Connected:
    """The link to the broker is up, for the first time or again."""


@dataclass(slots=True)
class Leaving:
    """The agent is shutting down: hand back what runs, and start nothing."""


@dataclass(slots=True)
class Line:
    """The wired heat-enable line has changed."""

    high: bool


@dataclass(slots=True)
class Measured:
    """The board's power from now on, and each attempt's weight in it (equal if not given)."""

    power_w: float
    source: Source
    weights: dict[AttemptId, float] = field(default_factory=dict)


@dataclass(slots=True)
class Used:
    """Joules that the board has drawn since the last of these, and whose they were.

    A runner that sends these does all the counting, and power is no longer added up over time. An
    attempt's last joules come before its Exited.
    """

    source: Source
    attempts_j: dict[AttemptId, float] = field(default_factory=dict)
    filler_j: float = 0
    idle_j: float = 0
    by_nvml_j: dict[AttemptId, float] = field(default_factory=dict)  # of attempts_j


@dataclass(slots=True)
class Crowded:
    """Together, the attempts use more than the board's memory."""

    used_mb: dict[AttemptId, int]


@dataclass(slots=True)
class Unruly:
    """An attempt's GPU works on although its processes are stopped."""

    id: AttemptId


@dataclass(slots=True)
class Moving:
    """An attempt's files are in transit, or no longer are. That time is neither work nor heat."""

    id: AttemptId
    moving: bool


@dataclass(slots=True)
class Checkpointed:
    """A checkpoint of an attempt that runs on has reached the site."""

    id: AttemptId
    checkpoint: Files


@dataclass(slots=True)
class Delivered:
    """The site has the files that an attempt left in the outbox, unless there is a problem."""

    id: AttemptId
    problem: str = ""


@dataclass(slots=True)
class Exited:
    """An attempt's whole process tree is gone.

    exit_status is None where the board, not the job, was at fault: the attempt is handed back.
    A reason with an exit status, such as a limit that it passed, makes it a failure.
    """

    id: AttemptId
    exit_status: int | None
    reason: Reason = reasons.NONE
    stdout: str = ""
    stderr: str = ""
    cpu_ms: int = 0
    files: Files = ()
    checkpoint: Files = ()
    output: Files = ()
    finished: bool = False  # it ended by itself, so a halt came too late to matter
    in_outbox: bool = False  # its files have yet to reach the site, and a Delivered will follow


Event = (
    Assignment
    | Throttle
    | Connected
    | Leaving
    | Line
    | Measured
    | Used
    | Crowded
    | Unruly
    | Moving
    | Checkpointed
    | Exited
    | Delivered
    | Tick
)


@dataclass(slots=True)
class Launch:
    """Fetch the inputs and run. Exactly one Exited must follow, whatever happens."""

    core: int
    attempt: Attempt
    speed_pm: int


@dataclass(slots=True)
class Pace:
    """Run this attempt at this speed from now on; 0 pauses it."""

    id: AttemptId
    speed_pm: int


@dataclass(slots=True)
class Halt:
    """End an attempt: at once if grace_ms is 0, else after a signal and time to checkpoint."""

    id: AttemptId
    grace_ms: int
    results: bool = False  # return its result files even so


@dataclass(slots=True)
class Fill:
    """Keep this many cores busy for heat: with the operator's command, or the built-in load."""

    cores: int
    speed_pm: int
    command: bool


@dataclass(slots=True)
class Keep:
    """Put an ending on disk. Instructions are carried out in order, so its report comes after."""

    ending: Ending


@dataclass(slots=True)
class Forget:
    ids: list[AttemptId]


@dataclass(slots=True)
class PowerOff:
    """The mains is about to be cut, and all has been handed back: shut the computer down."""


# A Totals is to be written to disk; a Load or a BoardReport is to be published.
Instruction = (
    Launch | Pace | Halt | Fill | Keep | Forget | PowerOff | Totals | Load | BoardReport | WakeAt
)

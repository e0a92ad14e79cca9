"""What the API answers, shared with the client. Fields may be added; none is ever removed."""

from base64 import b64decode
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from hypocaust.wire.board import Equipment
from hypocaust.wire.work import File

T = TypeVar("T")

Ended = Literal["completed", "failed", "cancelled"]
JobState = Literal["waiting", "running", "completed", "failed", "cancelled"]
Stream = Literal["stdout", "stderr"]
STREAMS: tuple[Stream, ...] = ("stdout", "stderr")


@dataclass(frozen=True, slots=True)
class Problem:
    detail: str


@dataclass(frozen=True)
class Page(Generic[T]):
    """Part of a list. For the next, pass `next` as `cursor`; it is null on the last."""

    items: list[T]
    next: str | None


@dataclass(frozen=True, slots=True)
class Job:
    """instances = waiting + running + completed + failed + cancelled."""

    id: int
    account: str
    name: str
    command: tuple[str, ...]  # empty for those who may see the job but not its data
    array: str
    priority: int
    local: bool
    state: JobState
    reason: str  # why it waits, or why it was cancelled or could not run
    instances: int
    waiting: int
    running: int
    completed: int
    failed: int
    cancelled: int
    submitted_ms: int
    ended_ms: int | None
    factors: dict[str, float] = field(default_factory=dict)  # behind its place in the queue
    logs_expired: bool = False
    files_expired: bool = False
    cores: int = 1  # this and the next three: what each instance asks for
    memory_mb: int | None = None
    gpus: int = 0
    architecture: str = ""
    retry_of: int | None = None  # the job whose failed instances these are
    paused: int = 0  # of the running ones
    expected_start_ms: int | None = None  # of the next that waits; None if no start is in sight


@dataclass(frozen=True, slots=True)
class Result:
    """The one accepted result of an instance.

    A stream's text is all of it, byte for byte, unless `output` has a file of the stream's name.
    """

    index: int
    state: Ended
    ended_ms: int
    attempt: int | None = None  # None if it ended without one
    exit_status: int | None = None
    reason: str = ""
    stdout: str = ""
    stderr: str = ""
    files: tuple[File, ...] = ()
    cpu_ms: int = 0
    energy_j: int = 0
    heater: str | None = None  # for operators: when a heater works tells when its home is in use
    output: tuple[File, ...] = ()
    output_due: bool = False  # it has just been cancelled, and its board has yet to answer


@dataclass(frozen=True, slots=True)
class Output:
    """A piece of what an attempt printed, starting `offset` characters in."""

    index: int
    attempt: int
    stream: Stream
    offset: int
    text: str
    offset_bytes: int = 0
    base64: str = ""  # its bytes, if they are not `text` in UTF-8

    @property
    def data(self) -> bytes:
        return b64decode(self.base64) if self.base64 else self.text.encode()


@dataclass(frozen=True, slots=True)
class Results:
    """`next` always continues from here. `more`: ask again now. `ended`: nothing more will come."""

    items: list[Result]
    live: list[Output]
    next: str
    more: bool
    ended: bool


@dataclass(frozen=True, slots=True)
class Attempt:
    number: int
    outcome: Literal["completed", "failed", "killed", "returned", "lost"]
    ended_ms: int
    exit_status: int | None
    reason: str
    stdout: str
    stderr: str
    cpu_ms: int
    energy_j: int
    charged: bool
    heater: str | None
    index: int = 0
    output: tuple[File, ...] = ()  # as in a result


@dataclass(frozen=True, slots=True)
class Heater:
    """A heater's latest report, which is old if it is not online."""

    id: str
    site: str
    kind: Literal["tank", "room"]
    online: bool
    seen_ms: int
    mode: str
    temp_mc: int | None
    target_mc: int
    asking: bool
    speed_pm: int
    boards_w: int
    resistance_w: int
    faults: tuple[str, ...]
    version: str
    boards: tuple[Equipment, ...] = ()  # those that have reported since the coordinator started
    upper_mc: int | None = None  # a tank's top. Its `temp_mc` is its bottom.


@dataclass(frozen=True, slots=True)
class Change:
    """A controller's answer. Unless it is unreachable, `settings` are all that it now has."""

    outcome: Literal["applied", "refused", "unreachable"]
    reason: str
    settings: dict[str, Any] | None


@dataclass(frozen=True, slots=True)
class Drain:
    site: str
    heater: str | None  # None for the whole site
    deadline_ms: int
    running: int  # instances that still run there


@dataclass(frozen=True, slots=True)
class Settings:
    revision: int
    settings: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Me:
    account: str
    role: str
    service: Literal["coordinator", "site"]


@dataclass(frozen=True, slots=True)
class Usage:
    """What an account has used, beside its limits. None is no limit."""

    account: str
    month_j: int  # charged this month; if it has a limit, to those under it too
    budget_j: int | None
    stored_bytes: int
    storage_bytes: int | None  # the default, if none is set
    held: str  # why it may start nothing now; empty if it may


@dataclass(frozen=True, slots=True)
class Secret:
    id: str
    account: str
    token: str

"""Jobs and attempts, as every role speaks of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from hypocaust.wire.heater import Counter, Name, PriorityClass, Word
from hypocaust.wire.indices import Indices, Run
from hypocaust.wire.reasons import CODE_OF_TEXT, Reason
from hypocaust.wire.resources import (
    MEMORY_MAX_MB,
    ONE_CORE,
    Architecture,
    Cores,
    Gpus,
    Megabytes,
    Resources,
)
from hypocaust_firmware.wire.fields import CORES_MAX

ARRAY_MAX = 1_000_000
RUNS_MAX = 20_000  # in one array
OUTPUT_MAX_CHARACTERS = 65_536
FILES_MAX = 256  # in one message; more travel in an archive
FILE_CHARACTERS = 300  # about the most that one File adds to a message
DEFAULT_PRIORITY = -1
DEFAULT_WORK_MS = 60_000
DURATION_MAX_MS = 366 * 86_400_000
_REPORT_MAX_CHARACTERS = 256_000
_BASE64 = r"^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"


def _inside_its_folder(name: str) -> str:
    if any(part in ("", ".", "..") for part in name.split("/")) or "\\" in name:
        raise ValueError("must be a relative path that stays inside its folder")
    return name


CoreIndex = Annotated[int, Field(ge=0, lt=CORES_MAX)]
Text = Annotated[str, Field(max_length=32_768, pattern=r"^[^\x00]*$")]
Label = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]
FileName = Annotated[Label, AfterValidator(_inside_its_folder)]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Duration = Annotated[int, Field(ge=1, le=DURATION_MAX_MS)]
Index = Annotated[int, Field(ge=0, le=2**31 - 1)]
Output = Annotated[str, Field(max_length=OUTPUT_MAX_CHARACTERS)]
Variable = Annotated[str, Field(max_length=256, pattern=r"^[A-Za-z_][A-Za-z0-9_.-]*$")]
Environment = Annotated[tuple[tuple[Variable, Text], ...], Field(max_length=256)]
Part = Literal["", "results", "output"]
Source = Literal["model", "rapl", "hwmon", "nvml", "meter"]

# completed and failed are the customer's. The others are the system's, and cost no retry:
# killed was stopped, returned could not be run there, and lost was never heard of again.
Outcome = Literal["completed", "failed", "killed", "returned", "lost"]


@dataclass(slots=True, frozen=True)
class File:
    """A named file, stored under the SHA-256 of its content.

    A `packed` one is a tar archive that stands for the files in it. `part` is for checkpoints,
    which also carry the results and the output of the moment at which they were saved.
    """

    name: FileName
    digest: Digest
    size_bytes: Counter
    executable: bool = False
    packed: bool = False
    part: Part = ""


Files = Annotated[tuple[File, ...], Field(max_length=FILES_MAX)]


@dataclass(slots=True, frozen=True)
class Array:
    """The indices first, first + step, ... up to last; at most `cap` of them out at once."""

    first: Index = 1
    last: Index = 1
    step: Annotated[int, Field(ge=1, le=2**31 - 1)] = 1
    cap: Annotated[int, Field(ge=1, le=ARRAY_MAX)] | None = None
    runs: tuple[Run, ...] = ()  # if there are any, the indices are only theirs

    @property
    def indices(self) -> range | Indices:
        return Indices(self.runs) if self.runs else range(self.first, self.last + 1, self.step)


@dataclass(slots=True, frozen=True)
class Image:
    """The root that a program runs in. Each layer is also one of the program's inputs."""

    layers: Annotated[tuple[Digest, ...], Field(min_length=1, max_length=FILES_MAX)]  # lowest first
    workdir: Text = ""

    @staticmethod
    def name_of(layer: str) -> str:
        """Among the inputs."""
        return f".layers/{layer}"


@dataclass(slots=True, frozen=True)
class Program:
    """All that a board needs to know to run an instance."""

    command: Annotated[tuple[Text, ...], Field(min_length=1, max_length=1024)]
    inputs: Files = ()
    time_limit_ms: Duration | None = None  # time spent paused or slowed is not counted
    memory_mb: Annotated[int, Field(ge=1, le=MEMORY_MAX_MB)] | None = None
    network: bool = False
    checkpoint_grace_ms: Annotated[int, Field(ge=1, le=600_000)] | None = None
    cores: Cores = 1
    gpus: Gpus = 0
    architecture: Architecture = ""  # empty: any
    env: Environment = ()
    image: Image | None = None

    def needs(self, expected_mb: int = 0) -> Resources:
        """`expected_mb` stands in for memory that the job does not state."""
        memory_mb = self.memory_mb or expected_mb
        return resources(self.cores, memory_mb, self.gpus, self.architecture, self.network)


@lru_cache(maxsize=1024)
def resources(
    cores: int, memory_mb: int, gpus: int, architecture: str = "", network: bool = False
) -> Resources:
    """The commonest needs are always `ONE_CORE` itself, which hot paths test by identity."""
    needs = Resources(cores, memory_mb, gpus, architecture, network)
    return ONE_CORE if needs == ONE_CORE else needs


@dataclass(slots=True, frozen=True)
class JobSpec:
    program: Program
    name: Label = ""
    array: Array = field(default_factory=Array)
    priority: Annotated[int, Field(ge=-1000, le=1000)] = DEFAULT_PRIORITY
    work_ms: Duration | None = None  # the estimate, on a reference core
    retries: Annotated[int, Field(ge=0, le=100)] = 0
    after: Annotated[tuple[Counter, ...], Field(max_length=100)] = ()
    local: bool = False
    input_from: Annotated[tuple[Counter, ...], Field(max_length=100)] = ()  # each is in `after` too
    gathered: Counter | None = None  # how many inputs, the last, came from those; None until then
    retry_of: Counter | None = None

    def as_submitted(self) -> "JobSpec":
        own = self.program.inputs[: len(self.program.inputs) - (self.gathered or 0)]
        return replace(self, program=replace(self.program, inputs=own), gathered=None)


class AttemptId(NamedTuple):
    """Travels as a JSON array. `own` marks an attempt from a site's own queue, not the fleet's."""

    job: Counter
    instance: Index
    number: Counter
    own: bool = False


@dataclass(slots=True)
class Attempt:
    """One try at one instance, on its way from the fleet to a core."""

    id: AttemptId
    program: Program
    priority_class: PriorityClass
    work_ms: Counter  # what is thought to be left
    local: bool = False
    weight: Annotated[int, Field(ge=1, le=10**6)] = 1
    checkpoint: Files = ()
    done_ms: Counter = 0  # work that the checkpoint holds
    delayed_ms: Counter = 0  # what local jobs have cost this instance so far
    rejections: Counter = 0
    heater: Name | None = None  # a hint; only a site binds
    expected_mb: Megabytes = 0  # kept for a job that states no memory, and has run out of it
    brief: bool = (
        False  # it should take milliseconds, and is granted ahead for `heater`'s next core
    )

    @property
    def needs(self) -> Resources:
        return self.program.needs(self.expected_mb)


@dataclass(slots=True)
class AttemptStatus:
    """Where an attempt is, and how far it has come: from a board to its site, or to the fleet."""

    id: AttemptId
    heater: Name | None = None
    running: bool = False
    done_ms: Counter = 0
    energy_j: Counter = 0
    fetching: bool = False
    # A board adds these, which are enough for a restarted site to take the attempt back.
    core: CoreIndex = 0
    priority_class: PriorityClass = 0
    work_ms: Counter = 0
    cores: Cores = 1
    memory_mb: Megabytes = 0
    gpus: Gpus = 0
    paused: bool = False
    wait_ms: Counter | None = None  # from a site: a board is reserved for it, and clear in so long


@dataclass(slots=True)
class Ending:
    """How an attempt ended. It is repeated until the fleet has stored it."""

    id: AttemptId
    outcome: Outcome
    reason: Label = ""
    exit_status: Annotated[int, Field(ge=-255, le=255)] | None = None
    stdout: Output = ""
    stderr: Output = ""
    cpu_ms: Counter = 0
    work_ms: Counter = 0
    elapsed_ms: Counter = 0
    energy_j: Counter = 0
    source: Source = "model"
    files: Files = ()
    checkpoint: Files = ()
    heater: Word = ""  # filled in by the site, from the topic
    delayed_ms: Counter = 0
    # "stdout" and "stderr", each only if the text above is not the whole stream, byte for byte.
    output: Annotated[tuple[File, ...], Field(max_length=2)] = ()
    code: Word = ""  # of the reason
    expected_mb: Megabytes = 0  # with the code "outgrown": the memory to keep for it next time

    @classmethod
    def because(cls, id: AttemptId, outcome: Outcome, reason: Reason) -> Self:
        return cls(id, outcome, reason.text, code=reason.code)

    @model_validator(mode="after")
    def _with_a_code(self) -> Self:
        """Runs only where bytes come in."""
        self.code = self.code or CODE_OF_TEXT.get(self.reason, "")
        return self

    @property
    def uploads(self) -> Files:
        """Every file that must have reached the queue before this is stored."""
        return self.files + self.checkpoint + self.output

    @property
    def kept_bytes(self) -> tuple[int, int]:
        """What its logs and its result files take to store. Many such sums fit in 64 bits."""
        logs = len(self.stdout) + len(self.stderr)
        if not (self.output or self.files):
            return logs, 0
        logs += sum(file.size_bytes for file in self.output)
        return min(logs, 2**40), min(sum(file.size_bytes for file in self.files), 2**40)

    def without_uploads(self, outcome: Outcome, reason: Reason) -> Self:
        """What is left when its files cannot be had: the instance has to run again."""
        bare = replace(self, files=(), checkpoint=(), output=())
        bare.outcome, bare.reason, bare.code = outcome, reason.text, reason.code
        return bare


@dataclass(slots=True)
class Saved:
    """A checkpoint of an attempt that runs on. It is repeated until a newer one replaces it."""

    id: AttemptId
    checkpoint: Files
    work_ms: Counter  # of this attempt's, that it holds


def one_message(endings: Iterable[Ending]) -> list[Ending]:
    """As many of these as one report may carry, and at least one."""
    taken: list[Ending] = []
    characters = 0
    for ending in endings:
        files = len(ending.uploads)
        characters += len(ending.stdout) + len(ending.stderr) + FILE_CHARACTERS * files
        if taken and characters > _REPORT_MAX_CHARACTERS:
            break
        taken.append(ending)
    return taken


@dataclass(slots=True)
class Totals:
    """One device's lifetime energy counters. `meter` changes when they start again from zero."""

    meter: Counter
    source: Source = "model"
    work_j: Counter = 0  # attempts, whatever became of them
    filler_j: Counter = 0
    idle_j: Counter = 0
    resistance_j: Counter = 0
    open_j: Counter = 0  # of work_j: on attempts that still run
    lost_j: Counter = 0  # of work_j: on attempts that died with the agent, and have no ending


@dataclass(slots=True)
class Chunk:
    """Output of a running attempt, for whoever follows it. Best effort: the Ending has it all."""

    id: AttemptId
    stream: Literal["stdout", "stderr"]
    offset: Counter  # in characters
    text: Output
    offset_bytes: Counter | None = None  # None: the same as `offset`
    base64: Annotated[str, Field(max_length=2**17, pattern=_BASE64)] = ""  # if they are not text

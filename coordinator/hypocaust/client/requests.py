"""What a request may say: the bounds of its parameters, and a job as a customer describes it."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from hypocaust.wire.heater import Counter
from hypocaust.wire.resources import Architecture, Cores, Gpus, architecture_of
from hypocaust.wire.work import (
    ARRAY_MAX,
    DEFAULT_PRIORITY,
    Array,
    Duration,
    Files,
    Image,
    JobSpec,
    Label,
    Program,
    Text,
    Variable,
)

PAGE_MAX = 1000
WAIT_MAX_MS = 60_000
_INDEX_MAX = 2**31 - 1
_COMMAND_MAX_CHARACTERS = 100_000
_ARRAY = re.compile(r"([0-9]{1,10})(?:-([0-9]{1,10})(?::([0-9]{1,10}))?)?(?:%([0-9]{1,10}))?")

PageSize = Annotated[int, Field(ge=1, le=PAGE_MAX)]
Wait = Annotated[int, Field(ge=0, le=WAIT_MAX_MS)]
NumberCursor = Annotated[str, Field(pattern=r"^[0-9]{1,18}$")]


def parse_array(text: str) -> Array:
    match = _ARRAY.fullmatch(text.strip())
    if not match:
        raise ValueError("write FIRST-LAST, with :STEP and %AT_ONCE if wanted, such as 1-100:2%8")
    first, last, step, cap = (int(part) if part else None for part in match.groups())
    assert first is not None
    last = first if last is None else last
    if last < first:
        raise ValueError(f"the last index, {last}, is below the first, {first}")
    if step == 0 or cap == 0:
        raise ValueError("the step and the number at once must be at least 1")
    if max(last, step or 1) > _INDEX_MAX:
        raise ValueError(f"an index may be at most {_INDEX_MAX}")
    array = Array(first, last, step or 1, cap and min(cap, ARRAY_MAX))
    if len(array.indices) > ARRAY_MAX:
        raise ValueError(
            f"{len(array.indices):,} instances are more than the limit of {ARRAY_MAX:,}; "
            "split the job"
        )
    return array


def format_array(array: Array) -> str:
    span = f"-{array.last}" if array.last > array.first else ""
    step = f":{array.step}" if span and array.step > 1 else ""
    return f"{array.first}{span}{step}" + (f"%{array.cap}" if array.cap else "")


def _array(text: str) -> str:
    return format_array(parse_array(text))


def _runnable(command: tuple[str, ...]) -> tuple[str, ...]:
    if not command[0]:
        raise ValueError("the program's name is empty")
    if sum(map(len, command)) > _COMMAND_MAX_CHARACTERS:
        raise ValueError(f"over {_COMMAND_MAX_CHARACTERS:,} characters; send a script as an input")
    return command


def _distinct(files: Files) -> Files:
    names: set[str] = set()
    folders = {file.name[:at] for file in files for at, c in enumerate(file.name) if c == "/"}
    for file in files:
        if file.name in names or file.name in folders:
            raise ValueError(f"two inputs are called {file.name!r}; rename one")
        names.add(file.name)
    return files


def _portable(env: dict[str, str]) -> dict[str, str]:
    if sum(len(name) + len(value) for name, value in env.items()) > _COMMAND_MAX_CHARACTERS:
        raise ValueError(f"over {_COMMAND_MAX_CHARACTERS:,} characters; send a file as an input")
    return env


def _architecture(name: object) -> object:
    return architecture_of(name) if isinstance(name, str) else name


class Body(BaseModel):
    """A request's body. A misspelt field is refused, since ignoring it could drop a limit."""

    model_config = ConfigDict(extra="forbid")


class Submission(Body):
    command: Annotated[
        tuple[Text, ...], Field(min_length=1, max_length=1024), AfterValidator(_runnable)
    ]
    name: Label = ""
    array: Annotated[str, Field(max_length=64, examples=["1-100:2%8"]), AfterValidator(_array)] = (
        "1"
    )
    priority: Annotated[int, Field(ge=-1000, le=1000)] = DEFAULT_PRIORITY
    inputs: Annotated[Files, AfterValidator(_distinct)] = ()
    after: Annotated[tuple[Counter, ...], Field(max_length=100)] = ()
    estimate_ms: Duration | None = None
    time_limit_ms: Duration | None = None
    memory_mb: Annotated[int, Field(ge=1, le=2**24)] | None = None
    retries: Annotated[int, Field(ge=0, le=100)] = 0
    checkpoint_grace_ms: Annotated[int, Field(ge=1, le=600_000)] | None = None
    network: bool = False
    local: bool = False
    key: Annotated[Label, Field(min_length=1)] | None = None
    cores: Cores = 1
    gpus: Gpus = 0
    architecture: Annotated[Architecture, BeforeValidator(_architecture)] = ""
    env: Annotated[dict[Variable, Text], Field(max_length=256), AfterValidator(_portable)] = Field(
        default_factory=dict
    )
    image: Image | None = None

    def spec(self) -> JobSpec:
        program = Program(
            self.command,
            self.inputs,
            self.time_limit_ms,
            self.memory_mb,
            self.network,
            self.checkpoint_grace_ms,
            self.cores,
            self.gpus,
            self.architecture,
            tuple(sorted(self.env.items())),
            self.image,
        )
        return JobSpec(
            program,
            self.name,
            parse_array(self.array),
            self.priority,
            self.estimate_ms,
            self.retries,
            tuple(sorted(set(self.after))),
            self.local,
        )

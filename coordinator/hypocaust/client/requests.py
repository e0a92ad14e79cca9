"""What a request may say: the bounds of its parameters, and a job as a customer describes it."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from hypocaust.client.arrays import ARRAY_MAX_CHARACTERS, format_array, parse_array
from hypocaust.wire.heater import Counter
from hypocaust.wire.resources import Architecture, Cores, Gpus, architecture_of
from hypocaust.wire.work import (
    DEFAULT_PRIORITY,
    FILES_MAX,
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
_COMMAND_MAX_CHARACTERS = 100_000

PageSize = Annotated[int, Field(ge=1, le=PAGE_MAX)]
Wait = Annotated[int, Field(ge=0, le=WAIT_MAX_MS)]
NumberCursor = Annotated[str, Field(pattern=r"^[0-9]{1,18}$")]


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
    if isinstance(name, str) and not re.fullmatch(r"\w{0,16}", name.strip(), re.ASCII):
        raise ValueError("write one word, such as amd64 or arm64")
    return architecture_of(name) if isinstance(name, str) else name


class Body(BaseModel):
    """A request's body. A misspelt field is refused, since ignoring it could drop a limit."""

    model_config = ConfigDict(extra="forbid")


class Submission(Body):
    command: Annotated[
        tuple[Text, ...], Field(min_length=1, max_length=1024), AfterValidator(_runnable)
    ]
    name: Label = ""
    array: Annotated[
        str, Field(max_length=ARRAY_MAX_CHARACTERS, examples=["1-100:2%8"]), AfterValidator(_array)
    ] = "1"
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
    input_from: Annotated[tuple[Counter, ...], Field(max_length=100)] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        named = {(file.name, file.digest) for file in self.inputs if not file.packed}
        for layer in self.image.layers if self.image else ():
            if (Image.name_of(layer), layer) not in named:
                raise ValueError(f"the image needs an input called {Image.name_of(layer)}")
        if self.image and not self.architecture:
            raise ValueError("a job with an image must give its `architecture`")
        if len({*self.after, *self.input_from}) > 100:
            raise ValueError("a job may wait for 100 others at most")
        if self.input_from and len(self.inputs) == FILES_MAX:
            raise ValueError(f"with `input_from`, a job may list {FILES_MAX - 1} inputs of its own")
        return self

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
            tuple(sorted({*self.after, *self.input_from})),
            self.local,
            tuple(sorted(set(self.input_from))),
        )


class Retry(Body):
    """Limits in place of those of the job that failed."""

    time_limit_ms: Duration | None = None
    memory_mb: Annotated[int, Field(ge=1, le=2**24)] | None = None

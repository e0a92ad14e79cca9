"""A job on its way from what a customer typed to what the API takes."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hypocaust.client import images, launcher
from hypocaust.client.arrays import array_of, format_array, parse_array
from hypocaust.client.sbatch import Script
from hypocaust.client.transport import Refused
from hypocaust.wire.resources import architecture_of
from hypocaust.wire.work import File, Image


@dataclass(slots=True)
class Draft:
    """What a script or an image may fill in. What the customer has said stands over both."""

    command: Sequence[str]
    array: str | None
    name: str
    after: list[int]
    time_limit_s: float | None
    memory_mb: int | None
    cores: int | None
    gpus: int | None
    architecture: str
    env: dict[str, str]
    image: Image | None = None
    layers: dict[File, Path] = field(default_factory=dict)
    programs: dict[str, str] = field(default_factory=dict)  # texts to send, by name

    def add_script(self, script: Script) -> None:
        """The command so far becomes the script's arguments."""
        self.array = self.array or script.array
        self.name = self.name or script.job_name or script.name
        self.after += script.after
        self.time_limit_s = self.time_limit_s or script.time_limit_s
        self.cores = cores = self.cores or script.cores or 1
        self.gpus = gpus = (script.gpus or 0) if self.gpus is None else self.gpus
        per_core_mb = script.memory_per_core_mb
        self.memory_mb = self.memory_mb or script.memory_mb or (per_core_mb and per_core_mb * cores)
        self.command = launcher.command(script, self.command, is_array=bool(self.array))
        self.programs[script.name] = script.text
        if script.for_slurm:
            array = parse_array(self.array) if self.array else None
            slurm = launcher.variables(self.name, array, cores, gpus, self.memory_mb)
            self.env = slurm | script.env | self.env
            self.programs[launcher.SRUN_NAME] = launcher.SRUN

    def add_image(self, reference: str, entry_point: bool) -> None:
        """As with `docker run`, a command replaces the image's own and follows its entry point."""
        pulled = images.pull(reference, architecture_of(self.architecture))
        workdir = pulled.workdir or ("" if self.command else "/")
        first = pulled.entry_point if entry_point else []
        self.command = [*first, *(self.command or pulled.default_command)]
        if not self.command:
            raise Refused("the image names no command of its own; give one")
        self.image, self.layers = Image(pulled.layers, workdir), pulled.files
        self.architecture, self.env = pulled.architecture, pulled.env | self.env

    def fields(self) -> dict[str, Any]:
        return {
            "command": list(self.command),
            "array": self.array or "1",
            "name": self.name,
            "after": self.after,
            "time_limit_ms": milliseconds(self.time_limit_s),
            "memory_mb": self.memory_mb,
            "cores": 1 if self.cores is None else self.cores,
            "gpus": self.gpus or 0,
            "architecture": self.architecture,
            "env": self.env,
            "image": self.image,
        }


def array_text(array: str | Iterable[int] | None) -> str | None:
    try:
        if array is None:
            return None
        return format_array(parse_array(array) if isinstance(array, str) else array_of(array))
    except ValueError as error:
        raise Refused(f"array: {error}") from None


def variables_text(env: Any) -> dict[str, str]:
    """Numbers and paths are taken as they would be typed."""
    return {
        name: str(value) if isinstance(value, int | float | os.PathLike) else value
        for name, value in dict(env or {}).items()
    }


def milliseconds(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1000)

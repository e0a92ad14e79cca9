"""The agent's configuration: the keys of [agent], which are also its flags and variables."""

import os
import shlex
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator

from hypocaust.base.home import Home
from hypocaust.base.options import Options
from hypocaust.board.sandbox import Sandbox
from hypocaust_firmware.wire.fields import BOARDS_MAX, CORES_MAX
from hypocaust_firmware.wire.topics import NAME_MAX, is_name

Megabytes = Annotated[int, Field(ge=1, le=2**24)]
Watts = Annotated[float, Field(ge=0, le=2000)]


def usable_cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0))[:CORES_MAX]


def _memory_for_jobs_mb() -> int:
    return (os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20) * 9 // 10


class AgentOptions(Options):
    heater: str
    board: Annotated[int, Field(ge=0, lt=BOARDS_MAX)] = 0
    broker: SecretStr | None = None
    site: str | None = None
    ca: Path | None = None
    folder: Path | None = None
    cores: int = Field(default_factory=lambda: len(usable_cpus()), ge=1, le=CORES_MAX)
    core_pm: Annotated[int, Field(ge=1, le=100_000)] = 1000
    shutdown_s: Annotated[float, Field(ge=0, le=3600)] = 30

    sandbox: bool = True
    runtime: Path = Path("/")
    expose: tuple[Path, ...] = ()
    network: bool = False
    memory_mb: Megabytes = Field(default_factory=_memory_for_jobs_mb)
    scratch_mb: Megabytes = 10_240
    results_mb: Megabytes = 2048
    output_mb: Megabytes = 2048
    checkpoint_s: Annotated[float, Field(ge=0.1, le=86_400)] = 120
    cache_mb: Annotated[int, Field(ge=0, le=2**24)] = 4096

    filler: tuple[str, ...] = ()
    filler_network: bool = False
    heat_line: Path | None = None

    hardware: bool = True
    sysfs: Path = Path("/sys")
    hwmon: str | None = None
    rapl_rest_w: Watts = 0
    idle_w: Watts = 5
    core_w: Watts = 15
    power_exponent: Annotated[float, Field(ge=0.5, le=4)] = 1

    @property
    def state(self) -> Path:
        default = Home.find().path / "agent" / f"{self.heater}.{self.board}"
        return (self.folder or default).absolute()

    @property
    def walls(self) -> Sandbox:
        return Sandbox(self.runtime, self.expose, self.sandbox)

    @field_validator("heater")
    @classmethod
    def _a_name(cls, text: str) -> str:
        if not is_name(text):
            raise ValueError(f"a heater's name is 1 to {NAME_MAX} letters, digits, - and _")
        return text

    @field_validator("site")
    @classmethod
    def _an_address(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url.strip())
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("write the site's address as https://host:port")
        return url and url.strip().rstrip("/")

    @field_validator("filler", "expose", mode="before")
    @classmethod
    def _words(cls, value: object) -> object:
        return shlex.split(value) if isinstance(value, str) else value

    @field_validator("expose")
    @classmethod
    def _present(cls, paths: tuple[Path, ...]) -> tuple[Path, ...]:
        for path in paths:
            if not path.is_absolute() or not path.exists():
                raise ValueError(f"{path} is not the full path of something on this board")
        return paths

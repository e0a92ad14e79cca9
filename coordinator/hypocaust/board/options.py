"""The options of `agent`."""

import os
import shlex
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator

from hypocaust.base.home import Home
from hypocaust.base.options import LinuxOptions, Name
from hypocaust.wire.resources import GPUS_MAX
from hypocaust_firmware.wire.fields import BOARDS_MAX, CORES_MAX

Megabytes = Annotated[int, Field(ge=1, le=2**24)]
Watts = Annotated[float, Field(ge=0, le=2000)]


def usable_cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0))[:CORES_MAX]


def _memory_for_jobs_mb() -> int:
    return (os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20) * 9 // 10


class AgentOptions(LinuxOptions):
    table = "agent"

    heater: Name = Field(description="The heater that this board is in.")
    board: int = Field(0, ge=0, lt=BOARDS_MAX, description="Its number in the heater.")
    broker: SecretStr | None = Field(
        None, description="`mqtts://USER:PASSWORD@HOST:PORT`. Default: the one on this machine."
    )
    site: str | None = Field(
        None,
        description="The site's HTTP address. Without it, work that has files is handed back. "
        "Default: the one on this machine, if the broker is.",
    )
    ca: Path | None = Field(None, description="The CA of both, in PEM. Default: the system's.")
    folder: Path | None = Field(
        None,
        description="For state and jobs' files. Default: `$HYPOCAUST_HOME/agent/HEATER.BOARD`.",
    )
    cores: int = Field(
        default_factory=lambda: len(usable_cpus()),
        ge=1,
        le=CORES_MAX,
        description="How many CPUs jobs may use. Default: all there are.",
    )
    gpus: int | None = Field(
        None, ge=0, le=GPUS_MAX, description="How many GPUs jobs may use. Default: all there are."
    )
    core_pm: int = Field(
        0, ge=0, le=100_000, description="A core's speed; 1000 is the reference. 0 has it measured."
    )
    shutdown_s: float = Field(
        30, ge=0, le=3600, description="The wait for checkpoints and stalled uploads after SIGTERM."
    )
    power_off: bool = Field(
        False,
        description="Before the mains is cut, exit with status 75, on which the shipped unit "
        "shuts the computer down.",
    )
    sleep_s: float = Field(
        0,
        ge=0,
        le=86_400,
        description="The controller's `board_sleep_s`, until it has been heard. 0 is never.",
    )

    sandbox: bool = Field(True, description="Without it, a job can do all that this user can.")
    runtime: Path = Field(Path("/"), description="The root of the system whose programs jobs use.")
    expose: tuple[Path, ...] = Field((), description="More full paths that jobs may read.")
    network: bool = Field(False, description="Take jobs that were granted the network.")
    memory_mb: Megabytes = Field(
        default_factory=_memory_for_jobs_mb,
        description="For all jobs together. Default: 90 % of RAM.",
    )
    scratch_mb: Megabytes = Field(10_240, description="What one attempt may write.")
    results_mb: Megabytes = Field(2048, description="One attempt's results, or its checkpoint.")
    output_mb: Megabytes = Field(2048, description="One instance's stdout, and its stderr.")
    checkpoint_s: float = Field(
        120, ge=0.1, le=86_400, description="How often checkpoints are saved."
    )
    cache_mb: int = Field(4096, ge=0, le=2**24, description="Inputs kept for later attempts.")

    filler: tuple[str, ...] = Field((), description="A command to run for heat without jobs.")
    filler_lasts: bool = Field(
        False, description="Run one copy of it, in a folder that lasts, and pause it when unwanted."
    )
    filler_network: bool = Field(False, description="Let that command use the network.")
    heat_line: str | None = Field(
        None,
        description="The heat-enable line: `GPIO17`, `gpiochip0:17` or a file that holds 0 or 1, "
        "and then ` low` if low is on.",
    )

    hardware: bool = Field(True, description="Pin jobs to CPUs, set the clock and measure power.")
    sysfs: Path = Field(Path("/sys"), description="Where to look for cpufreq, RAPL and hwmon.")
    dev: Path = Field(Path("/dev"), description="Where to look for the GPUs' and GPIO's devices.")
    hwmon: str | None = Field(
        None, description="The sensor of the board's power, such as `ina226`."
    )
    rapl_rest_w: Watts = Field(0, description="What the board draws beyond RAPL's count.")
    measure: bool | None = Field(
        None,
        description="Measure the power model at the first start, if there is a meter. "
        "Default: unless `core_w` is given.",
    )
    idle_w: Watts = Field(5, description="The power model: watts at rest.")
    core_w: Watts = Field(15, description="The power model: watts that a busy core adds.")
    gpu_w: int | None = Field(
        None, ge=1, le=2000, description="Watts that a busy GPU adds. Default: its power limit."
    )
    power_exponent: float = Field(
        1, ge=0.5, le=4, description="The power model: the clock's exponent."
    )

    @property
    def state(self) -> Path:
        default = Home.find().path / "agent" / f"{self.heater}.{self.board}"
        return (self.folder or default).absolute()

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

"""What an instance asks for, what a board has, and the one test of whether it fits.

The fleet, the site, pre-emption and the agent all ask an `Allocator`, so they cannot disagree. It
only counts. Which CPUs and GPUs an attempt gets is its board's own affair.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from pydantic import Field

from hypocaust_firmware.wire.fields import CORES_MAX

GPUS_MAX = 16
MEMORY_MAX_MB = 2**24
REFERENCE_PM = 1000
MEASURED_MAX_PM = 20_000  # faster than any core, and the most that a board can claim for itself

Cores = Annotated[int, Field(ge=1, le=CORES_MAX)]
Gpus = Annotated[int, Field(ge=0, le=GPUS_MAX)]
Megabytes = Annotated[int, Field(ge=0, le=2**53)]
Architecture = Annotated[str, Field(pattern=r"^[a-z0-9_]{0,16}$")]
Kind = tuple[str | None, int | None, bool, int]  # boards that differ in no more than memory
DrawW = Annotated[int, Field(ge=0, le=2000)]
MeasuredSpeed = Annotated[int, Field(ge=0, le=MEASURED_MAX_PM)]  # of a core; 0 is none
Lack = Literal["architecture", "network", "gpus", "cores", "memory"]
LACKS: tuple[Lack, ...] = get_args(Lack)  # in the order in which they are tested

THREAD_COUNTS = (
    *("HYPOCAUST_CORES", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("BLIS_NUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS"),
    *("POLARS_MAX_THREADS", "JULIA_NUM_THREADS", "GOMAXPROCS", "PYTHON_CPU_COUNT"),
)
_OCI_NAMES = {
    **dict.fromkeys(("x86_64", "x64"), "amd64"),
    **dict.fromkeys(("aarch64", "armv8"), "arm64"),
    **dict.fromkeys(("armv6l", "armv7l", "armv8l", "armhf"), "arm"),
    **dict.fromkeys(("i386", "i586", "i686"), "386"),
    "loongarch64": "loong64",
}


def architecture_of(machine: str) -> str:
    """The name that images use for what `uname -m` prints."""
    machine = machine.strip().lower()
    return _OCI_NAMES.get(machine, machine)


@dataclass(slots=True, frozen=True)
class Resources:
    """What one instance needs, all on one board."""

    cores: int = 1
    memory_mb: int = 0  # 0: it states none, and uses what the others leave
    gpus: int = 0
    architecture: str = ""  # empty: any
    network: bool = False


ONE_CORE = Resources()


@dataclass(slots=True, frozen=True)
class Capacity:
    """What a board has. What it has not said is taken to be enough, until it does."""

    cores: Cores
    memory_mb: Megabytes = 0  # 0: not said
    gpus: Gpus | None = None
    architecture: Architecture | None = None
    network: bool = True
    gpu_w: DrawW = 0  # what one busy GPU adds
    measured_pm: MeasuredSpeed = 0

    def lack(self, needs: Resources) -> Lack | None:
        """Why it could not run such an instance even if it were idle."""
        if needs.architecture and self.architecture not in (None, needs.architecture):
            return "architecture"
        if needs.network and not self.network:
            return "network"
        if self.gpus is not None and needs.gpus > self.gpus:
            return "gpus"
        if needs.cores > self.cores:
            return "cores"
        return "memory" if 0 < self.memory_mb < needs.memory_mb else None

    def watts(self, needs: Resources, core_w: float) -> float:
        """What such an instance adds at full speed."""
        return needs.cores * core_w + needs.gpus * self.gpu_w

    def width(self, needs: Resources, core_w: float) -> int:
        """The number of busy cores that would give as much heat."""
        return needs.cores + (round(needs.gpus * self.gpu_w / (core_w or 1)) if needs.gpus else 0)

    @property
    def kind(self) -> Kind:
        return self.architecture, self.gpus, self.network, self.cores


@dataclass(slots=True)
class Allocator:
    """A board, and how much of it is taken. It is replaced, never changed, so views share it."""

    has: Capacity
    cores: Annotated[int, Field(ge=0, le=2**53)] = 0
    memory_mb: Megabytes = 0
    gpus: Annotated[int, Field(ge=0, le=2**53)] = 0

    def lack(self, needs: Resources) -> Lack | None:
        """Why such an instance does not fit now; None if it does."""
        has = self.has
        if needs is not ONE_CORE and (never := has.lack(needs)):
            return never
        if needs.gpus and has.gpus is not None and self.gpus + needs.gpus > has.gpus:
            return "gpus"
        if self.cores + needs.cores > has.cores:
            return "cores"
        return "memory" if 0 < has.memory_mb < self.memory_mb + (needs.memory_mb or 1) else None

    def plus(self, needs: Resources, times: int = 1) -> "Allocator":
        return Allocator(
            self.has,
            self.cores + times * needs.cores,
            self.memory_mb + times * needs.memory_mb,
            self.gpus + times * needs.gpus,
        )

    def minus(self, needs: Resources) -> "Allocator":
        return self.plus(needs, -1)

    @property
    def free_cores(self) -> int:
        """Those that could be given work: none, if there is no memory to go with them."""
        has = self.has
        return 0 if 0 < has.memory_mb <= self.memory_mb else max(0, has.cores - self.cores)

    @property
    def overdrawn(self) -> bool:
        return self.has.lack(Resources(self.cores, self.memory_mb, self.gpus)) is not None

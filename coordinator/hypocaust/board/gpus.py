"""A board's NVIDIA GPUs, through NVML: what they draw, and what a job needs of them."""

import logging
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hypocaust.base.errors import BadInput
from hypocaust.board.options import AgentOptions
from hypocaust.wire.resources import GPUS_MAX

_SHARED_DEVICES = ("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools")
_LIBRARIES = ("libcuda.so*", "libcudadebugger.so*", "libnvcuvid.so*", "libnvidia-*.so*")
_ASSUMED_W = 300
_PLAUSIBLE_W = 2000
_STALE_S = 2  # NVML's counter moves about ten times a second
_BUSY_PERCENT = 20

log = logging.getLogger(__name__)


@dataclass(slots=True, frozen=True)
class Access:
    """What a sandbox must show of the GPUs that an attempt has been given."""

    uuids: Sequence[str] = ()
    devices: Sequence[Path] = ()
    driver: dict[str, Path] = field(default_factory=dict)  # files, by their place under one folder


class Gpu:
    def __init__(self, nvml: Any, index: int, dev: Path) -> None:
        self._nvml, self._handle = nvml, nvml.nvmlDeviceGetHandleByIndex(index)
        self.uuid: str = nvml.nvmlDeviceGetUUID(self._handle)
        self.device = dev / f"nvidia{nvml.nvmlDeviceGetMinorNumber(self._handle)}"
        self.limit_w = min(_PLAUSIBLE_W, (self._ask("EnforcedPowerLimit") or 0) // 1000)
        self._counted_mj, self._read_s = self._ask("TotalEnergyConsumption"), time.monotonic()

    def read_j(self, now_s: float) -> float | None:
        """The energy since the last reading. Before Volta there is no counter, only the power."""
        step_s, self._read_s = now_s - self._read_s, now_s
        before_mj, self._counted_mj = self._counted_mj, self._ask("TotalEnergyConsumption")
        if before_mj is not None and self._counted_mj is not None:
            joules: float = (self._counted_mj - before_mj) / 1000
            if 0 <= joules <= _PLAUSIBLE_W * (step_s + _STALE_S):
                return joules
        power_mw = self._ask("PowerUsage")
        return None if power_mw is None else min(_PLAUSIBLE_W, power_mw / 1000) * step_s

    @property
    def busy(self) -> bool:
        rates = self._ask("UtilizationRates")
        return rates is not None and bool(rates.gpu >= _BUSY_PERCENT)

    def _ask(self, about: str) -> Any:
        """None if this GPU cannot tell, or has fallen off the bus."""
        with suppress(self._nvml.NVMLError):
            return getattr(self._nvml, f"nvmlDeviceGet{about}")(self._handle)
        return None


class Gpus:
    """The first `options.gpus` of them, or all. Without the driver or the extra there are none."""

    def __init__(self, options: AgentOptions) -> None:
        wanted, self._dev = options.gpus, options.dev
        self.all, problem = find_gpus(options) if wanted != 0 and options.hardware else ([], "")
        if wanted and len(self.all) < wanted:
            why = problem or f"NVML finds {len(self.all)}"
            raise BadInput(f"gpus: {wanted} are asked for, but {why}")
        if problem and (options.dev / "nvidiactl").exists():
            log.warning("this board's GPUs are not offered to jobs: %s", problem)
        if self.all and not (options.dev / "nvidia-uvm").exists():
            log.warning("CUDA needs /dev/nvidia-uvm; run `nvidia-modprobe -u -c 0` at each boot")
        limits_w = (gpu.limit_w or _ASSUMED_W for gpu in self.all)
        self.gpu_w = options.gpu_w or max(limits_w, default=0)
        self._driver = _driver() if self.all else {}

    def access(self, places: Sequence[int]) -> Access | None:
        """None on a board that has no GPU to hide."""
        if not places:
            return Access() if self.all else None
        given = [self.all[place] for place in places]
        shared = (self._dev / name for name in _SHARED_DEVICES)
        devices = [gpu.device for gpu in given] + [path for path in shared if path.exists()]
        return Access([gpu.uuid for gpu in given], devices, self._driver)


def find_gpus(options: AgentOptions) -> tuple[list[Gpu], str]:
    """The GPUs, or why there are none."""
    try:
        import pynvml
    except ImportError:
        return [], "hypocaust[gpu] is not installed"
    try:
        pynvml.nvmlInit()
        count = min(pynvml.nvmlDeviceGetCount(), options.gpus or GPUS_MAX)
        found = [Gpu(pynvml, index, options.dev) for index in range(count)]
    except pynvml.NVMLError as error:
        return [], f"NVML says: {error}"
    if missing := [str(gpu.device) for gpu in found if not gpu.device.exists()]:
        return [], f"there is no {missing[0]}"
    return found, ""


def _driver() -> dict[str, Path]:
    """Its libraries must match its kernel module, so no image can bring them."""
    mapped = (
        line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()
    )
    # They are in the folder from which NVML was loaded.
    folders = {path.parent for path in map(Path, mapped) if path.name.startswith("libnvidia-ml.so")}
    found = (file for folder in folders for pattern in _LIBRARIES for file in folder.glob(pattern))
    files = {f"lib/{file.name}": file.resolve() for file in found if file.is_file()}
    if program := shutil.which("nvidia-smi"):
        files["bin/nvidia-smi"] = Path(program).resolve()
    return files

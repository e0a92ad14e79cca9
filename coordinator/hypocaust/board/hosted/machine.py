"""What a PC says of itself to a user without root: its chips, its battery, and how busy it is."""

import math
import os
import platform
import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from hypocaust.board.hosted.manners import Circumstances

_CPU_SENSORS = ("coretemp", "k10temp", "zenpower", "cpu_thermal", "soc_thermal", "x86_pkg_temp")
_GPU_SENSORS = ("amdgpu", "radeon", "nouveau", "i915", "xe")
_PLAUSIBLE_MC = (10_000, 125_000)
_PACKAGE_MAX_W = 500  # some boards lift the limit by stating 4 kW
_NVIDIA_QUERY = ("--query-gpu=temperature.gpu,power.limit", "--format=csv,noheader,nounits")
_NVIDIA_EVERY_S = 4
_USE_SMOOTHING_S = 4
_PRESENT_FROM_CPUS = 0.3
_PRESENT_FOR_S = 60
# Where nothing is stated, we assume these watts: at rest, and for each busy CPU.
_DESKTOP_W, _LAPTOP_W, _SMALL_BOARD_W = (30, 7), (8, 3), (3, 1)


@dataclass(frozen=True, slots=True)
class Rating:
    idle_w: int
    cpus_w: int  # what all the CPUs add
    stated: bool  # by the processor's own power limit, or else assumed
    gpus_w: int  # the GPUs' power limits


class Machine:
    def __init__(self, sysfs: Path) -> None:
        self._sysfs = sysfs
        self.sensors = dict(_temperature_files(sysfs))  # each file, and its chip's name
        self._nvidia = shutil.which("nvidia-smi")
        self._nvidia_gpus: list[tuple[float, float]] = []  # degrees, and the limit in watts
        self._nvidia_due_s = self._present_until_s = self._owner_share = 0.0
        self._counted = self._count()
        self._ask_nvidia()

    @property
    def sensor_names(self) -> list[str]:
        return sorted({*self.sensors.values(), *(["nvidia"] if self._nvidia_gpus else [])})

    @property
    def has_battery(self) -> bool:
        return any(_is_battery(supply) for supply in self._supplies())

    @property
    def owner_present(self) -> bool:
        return time.monotonic() < self._present_until_s

    def rating(self) -> Rating:
        x86 = platform.machine() in ("x86_64", "i686")
        idle_w, cpu_w = _LAPTOP_W if self.has_battery else _DESKTOP_W if x86 else _SMALL_BOARD_W
        stated_w = 0.0
        for zone in self._sysfs.glob("class/powercap/intel-rapl:*"):
            if _text(zone / "name").startswith("package"):
                limits = (zone / f"constraint_0_{each}_uw" for each in ("power_limit", "max_power"))
                watts = (_number(limit) / 1e6 for limit in limits)
                stated_w += next((each for each in watts if 0 < each <= _PACKAGE_MAX_W), 0)
        gpus = (file.parent for file, name in self.sensors.items() if name in _GPU_SENSORS)
        gpus_w = [_number(gpu / "power1_cap") / 1e6 for gpu in gpus]
        gpus_w += [limit_w for _, limit_w in self._nvidia_gpus]
        cpus_w = round(stated_w) or cpu_w * (os.cpu_count() or 1)
        return Rating(idle_w, cpus_w, stated_w > 0, round(sum(w for w in gpus_w if w > 0)))

    def hottest_mc(self) -> int | None:
        """It may take a while: call it on a thread."""
        if time.monotonic() >= self._nvidia_due_s:
            self._ask_nvidia()
        found = [*map(_number, self.sensors), *(1000 * c for c, _ in self._nvidia_gpus)]
        low, high = _PLAUSIBLE_MC
        return max((round(mc) for mc in found if low <= mc <= high), default=None)

    def circumstances(self) -> Circumstances:
        """All that we run is niced, so the time of ordinary programs is the owner's."""
        before, self._counted = self._counted, self._count()
        span_s, theirs_s = (now - then for now, then in zip(self._counted, before, strict=True))
        if span_s > 0:
            cpus = max(0, theirs_s / span_s)
            share = min(1, cpus / (os.cpu_count() or 1))
            self._owner_share += (share - self._owner_share) * min(1, span_s / _USE_SMOOTHING_S)
            if cpus >= _PRESENT_FROM_CPUS:
                self._present_until_s = time.monotonic() + _PRESENT_FOR_S
        return Circumstances(self._on_battery(), round(1000 * self._owner_share))

    def _count(self) -> tuple[float, float]:
        return time.monotonic(), psutil.cpu_times().user - os.times().user

    def _supplies(self) -> list[Path]:
        """A mouse's battery has the scope Device."""
        supplies = self._sysfs.glob("class/power_supply/*")
        return [supply for supply in supplies if _text(supply / "scope") != "Device"]

    def _on_battery(self) -> bool:
        supplies = self._supplies()
        fed = any(_text(each / "online") == "1" and not _is_battery(each) for each in supplies)
        return not fed and any(_text(each / "status") == "Discharging" for each in supplies)

    def _ask_nvidia(self) -> None:
        """Its own driver has no hwmon files."""
        self._nvidia_due_s, self._nvidia_gpus = time.monotonic() + _NVIDIA_EVERY_S, []
        if self._nvidia:
            with suppress(OSError, subprocess.SubprocessError, ValueError):
                said = subprocess.check_output([self._nvidia, *_NVIDIA_QUERY], text=True, timeout=5)
                rows = (line.split(",") for line in said.splitlines())
                self._nvidia_gpus = [(_float(c), _float(limit_w)) for c, limit_w in rows]


def _temperature_files(sysfs: Path) -> list[tuple[Path, str]]:
    """The first of each chip's: the others are single cores, and hot spots with higher limits."""
    named = [(chip / "temp1_input", chip / "name") for chip in sysfs.glob("class/hwmon/hwmon*")]
    named += [(zone / "temp", zone / "type") for zone in sysfs.glob("class/thermal/thermal_zone*")]
    found = [(file, _text(name).replace("-", "_")) for file, name in named if file.exists()]
    return [(file, name) for file, name in found if name in _CPU_SENSORS + _GPU_SENSORS]


def _is_battery(supply: Path) -> bool:
    return _text(supply / "type") == "Battery"


def _text(file: Path) -> str:
    try:
        return file.read_text().strip()
    except (OSError, ValueError):
        return ""


def _float(text: str) -> float:
    """NaN for what is no number, which then fails every comparison."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def _number(file: Path) -> float:
    return _float(_text(file))

"""What a board can sense: its power, by hwmon or RAPL."""

import math
import os
from pathlib import Path
from typing import Protocol

from hypocaust.base.errors import BadInput
from hypocaust.wire.work import Source

_PLAUSIBLE_W = 10_000
_SILENCE_S = 2  # an instrument may miss readings for this long before the model stands in


class Wattmeter(Protocol):
    source: Source

    def read_j(self, now_s: float) -> float | None:
        """The energy since the last reading; None if it cannot be had or believed."""


def _number(path: Path) -> float:
    """NaN for a file that cannot be read, which then fails every comparison."""
    try:
        return int(path.read_text())
    except (OSError, ValueError):
        return math.nan


class Hwmon:
    """A sensor on the board's supply, such as an INA226, that reports microwatts."""

    source: Source = "hwmon"

    def __init__(self, file: Path) -> None:
        self._file = file
        self._power_w = 0.0
        self._heard_s = self._before_s = -math.inf

    def read_j(self, now_s: float) -> float | None:
        before_w, step_s, self._before_s = self._power_w, now_s - self._before_s, now_s
        if 0 < (power_w := _number(self._file) / 1e6) < _PLAUSIBLE_W:
            self._power_w, self._heard_s = power_w, now_s
        if now_s > self._heard_s + _SILENCE_S or step_s == math.inf:
            return None
        return (before_w + self._power_w) / 2 * step_s


class Rapl:
    """Counters of microjoules that wrap. `rest_w` is what the board draws outside their zones."""

    source: Source = "rapl"

    def __init__(self, zones: list[Path], rest_w: float) -> None:
        self._zones, self._rest_w = zones, rest_w
        self._ranges_uj = [_number(zone / "max_energy_range_uj") for zone in zones]
        self._before_uj = [math.nan] * len(zones)
        self._moved_s = self._before_s = -math.inf

    def read_j(self, now_s: float) -> float | None:
        counts = [_number(zone / "energy_uj") for zone in self._zones]
        used_j = 1e-6 * sum(
            count - before + (span if count < before else 0)
            for count, before, span in zip(counts, self._before_uj, self._ranges_uj, strict=True)
        )
        step_s, self._before_s = now_s - self._before_s, now_s
        if 0 < used_j < _PLAUSIBLE_W * min(now_s - self._moved_s, max(step_s, _SILENCE_S)):
            self._before_uj, self._moved_s = counts, now_s
            return used_j + self._rest_w * step_s
        if now_s <= self._moved_s + _SILENCE_S:
            return self._rest_w * step_s  # the counters will make it up when they next move
        self._before_uj = counts
        return None


def find_wattmeter(sysfs: Path, hwmon: str | None, rest_w: float) -> Wattmeter | None:
    """A hwmon sensor must be named, because one found by chance may measure a fan or a battery."""
    if hwmon:
        chips = {_name(chip): chip for chip in sorted(sysfs.glob("class/hwmon/hwmon*"))}
        for file in ("power1_input", "power1_average"):
            if hwmon in chips and _number(chips[hwmon] / file) >= 0:
                return Hwmon(chips[hwmon] / file)
        raise BadInput(
            f"hwmon: no sensor named {hwmon!r} reports power; "
            f"this board has {', '.join(chips) or 'no sensors'}"
        )
    zones = [
        zone
        for zone in sorted(sysfs.glob("class/powercap/intel-rapl:*"))
        if _number(zone / "energy_uj") >= 0
    ]
    # `core` and `uncore` lie inside a package, and `psys` holds everything: count nothing twice.
    zones = [zone for zone in zones if _name(zone).startswith(("package", "dram"))]
    return Rapl(zones, rest_w) if zones else None


def locked_counters(sysfs: Path) -> list[Path]:
    """RAPL's counters belong to root, since they can leak what other programs compute."""
    counters = sorted(sysfs.glob("class/powercap/intel-rapl:*/energy_uj"))
    return [file for file in counters if not os.access(file, os.R_OK)]


def _name(folder: Path) -> str:
    try:
        return (folder / "name").read_text().strip()
    except OSError:
        return folder.name

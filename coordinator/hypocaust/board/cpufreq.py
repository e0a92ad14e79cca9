"""Slows a board by its clock, which is quieter and more even than stopping and starting jobs."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hypocaust_firmware.wire.fields import FULL_SPEED_PM

log = logging.getLogger(__name__)


@dataclass(slots=True, frozen=True)
class _Policy:
    ceiling: Path
    lowest_khz: int
    highest_khz: int
    steps_khz: tuple[int, ...]  # empty where any frequency will do

    def at_least(self, speed_pm: int) -> int:
        wanted = max(self.lowest_khz, -(-self.highest_khz * speed_pm // FULL_SPEED_PM))
        if not self.steps_khz:
            return wanted
        return min((step for step in self.steps_khz if step >= wanted), default=self.highest_khz)


class Cpufreq:
    """One ceiling for all our CPUs, as most boards have one clock. Duty cycling does the rest."""

    def __init__(self, sysfs: Path, cpus: Iterable[int]) -> None:
        self._asked_pm: int | None = None
        self._clock_pm = FULL_SPEED_PM
        try:
            folders = {(sysfs / f"devices/system/cpu/cpu{cpu}/cpufreq").resolve() for cpu in cpus}
            self._policies = [_read(folder) for folder in sorted(folders)]
        except (OSError, ValueError):
            self._policies = []

    @property
    def available(self) -> bool:
        return bool(self._policies)

    def limit(self, speed_pm: int) -> int:
        """Set the slowest clock that gives this speed, and return the speed that it gives."""
        if self._policies and speed_pm != self._asked_pm:
            self._asked_pm = speed_pm
            try:
                for policy in self._policies:
                    policy.ceiling.write_text(f"{policy.at_least(speed_pm)}\n")
                self._clock_pm = max(
                    policy.at_least(speed_pm) * FULL_SPEED_PM // policy.highest_khz
                    for policy in self._policies
                )
            except OSError as error:
                log.warning("cannot set the clock (%s); duty cycling takes over", error)
                self._asked_pm, self._clock_pm = None, FULL_SPEED_PM
                self._policies = []
        return self._clock_pm


def _read(folder: Path) -> _Policy:
    ceiling, steps = folder / "scaling_max_freq", folder / "scaling_available_frequencies"
    lowest, highest = (int((folder / f"cpuinfo_{end}_freq").read_text()) for end in ("min", "max"))
    if not os.access(ceiling, os.W_OK) or not 0 < lowest <= highest:
        raise ValueError(f"{folder} cannot be used")
    listed = steps.read_text().split() if steps.exists() else []
    return _Policy(ceiling, lowest, highest, tuple(map(int, listed)))

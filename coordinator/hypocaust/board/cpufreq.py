"""Slows a board by its clock, which is quieter and more even than stopping and starting jobs."""

import logging
import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hypocaust_firmware.wire.fields import FULL_SPEED_PM

# It waits for the end of its input, which comes however the agent ends.
_KEEPER = 'trap "" HUP INT TERM; read -r _; while [ $# -gt 0 ]; do echo "$1" > "$2"; shift 2; done'

log = logging.getLogger(__name__)


@dataclass(slots=True, frozen=True)
class _Policy:
    ceiling: Path
    lowest_khz: int
    highest_khz: int  # the ceiling as it was found
    steps_khz: tuple[int, ...]  # empty where any frequency will do

    def at_least(self, speed_pm: int) -> int:
        wanted = max(self.lowest_khz, -(-self.highest_khz * speed_pm // FULL_SPEED_PM))
        steps = [step for step in self.steps_khz if step >= wanted] if self.steps_khz else [wanted]
        return min([*steps, self.highest_khz])


class Cpufreq:
    """One ceiling for all our CPUs, as most boards have one clock. Duty cycling does the rest."""

    def __init__(self, sysfs: Path, cpus: Iterable[int]) -> None:
        self._asked_pm = self._clock_pm = FULL_SPEED_PM
        self._keeper: subprocess.Popen[bytes] | None = None
        self._policies: list[_Policy] = []
        self.problem = ""  # why a board that has cpufreq is not slowed by it
        folders = {(sysfs / f"devices/system/cpu/cpu{cpu}/cpufreq").resolve() for cpu in cpus}
        if any(folder.exists() for folder in folders):
            try:
                self._policies = [_read(folder) for folder in sorted(folders)]
            except (OSError, ValueError) as error:
                self.problem = str(error)

    @property
    def available(self) -> bool:
        return bool(self._policies)

    def limit(self, speed_pm: int) -> int:
        """Set the slowest clock that gives this speed, and return the speed that it gives.

        Full speed puts back the ceilings that were found.
        """
        if self._policies and speed_pm != self._asked_pm:
            self._asked_pm = speed_pm
            try:
                self._set(speed_pm)
            except OSError as error:
                log.warning("cannot set the clock (%s); duty cycling takes over", error)
                self.problem, self._clock_pm, self._policies = str(error), FULL_SPEED_PM, []
            if self._keeper and (speed_pm >= FULL_SPEED_PM or not self._policies):
                self._keeper.communicate()
                self._keeper = None
        return self._clock_pm

    def _set(self, speed_pm: int) -> None:
        if not self._keeper:
            found = [str(word) for p in self._policies for word in (p.highest_khz, p.ceiling)]
            self._keeper = subprocess.Popen(
                ["/bin/sh", "-c", _KEEPER, "hypocaust-clocks", *found],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        for policy in self._policies:
            policy.ceiling.write_text(f"{policy.at_least(speed_pm)}\n")
        self._clock_pm = max(
            policy.at_least(speed_pm) * FULL_SPEED_PM // policy.highest_khz
            for policy in self._policies
        )


def _read(folder: Path) -> _Policy:
    ceiling, steps = folder / "scaling_max_freq", folder / "scaling_available_frequencies"
    lowest, highest = (int(file.read_text()) for file in (folder / "cpuinfo_min_freq", ceiling))
    os.close(os.open(ceiling, os.O_WRONLY))
    if not 0 < lowest <= highest:
        raise ValueError(f"{ceiling} is under the lowest clock")
    listed = steps.read_text().split() if steps.exists() else []
    return _Policy(ceiling, lowest, highest, tuple(map(int, listed)))

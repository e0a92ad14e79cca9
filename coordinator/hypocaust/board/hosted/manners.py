"""How fast a guest may run on somebody's PC. No I/O: it is told how things stand, once a tick.

Each reason keeps a limit of its own, and the lowest holds. A chip and a wattmeter answer within
seconds, so their limits follow what is measured, not what the PC is rated at.
"""

from dataclasses import dataclass
from enum import StrEnum

from hypocaust_firmware.config import Config
from hypocaust_firmware.wire.fields import FULL_SPEED_PM

_PERIOD_MS = 4000  # two of the agent's measurements
_OWNER_FROM_PM = 250  # under this share of the CPUs, idle priority is courtesy enough
_BESIDE_OWNER_PM = 100
_CHIP_COOLED_MK = 3000
_CHIP_PAUSE_MK = 8000
_CHIP_RISE_PM = 25


class Restraint(StrEnum):
    BATTERY = "on battery"
    CHIP = "a chip is hot"
    OWNER = "yielding to you"
    CEILING = "at its ceiling"


@dataclass(slots=True)
class Circumstances:
    on_battery: bool = False
    owner_pm: int = 0  # the share of all CPUs that is in use, and not by us


class Manners:
    def __init__(self, config: Config, chip_mc: int = 85_000, most_w: int | None = None) -> None:
        self.circumstances = Circumstances()
        self.restraint: Restraint | None = None  # what holds the speed down now
        self._config, self._chip_mc, self._most_w = config, chip_mc, most_w
        self._cores_w = config.board_w - config.idle_w
        self._chip_pm = self._watts_pm = FULL_SPEED_PM
        if most_w is not None:
            self._watts_pm = self._speed_of(most_w - config.idle_w)
        self._speed_pm = self._due_ms = 0

    def allow(self, now_ms: int, wanted_pm: int, chip_mc: int | None, power_w: int) -> int:
        """The speed to run at, given the hottest chip and the power that the last one gave."""
        over_mk = -_CHIP_COOLED_MK if chip_mc is None else chip_mc - self._chip_mc
        if now_ms >= self._due_ms:
            self._due_ms = now_ms + _PERIOD_MS
            self._follow_chip(over_mk)
            self._follow_power(power_w)
        owner_pm = round(self.circumstances.owner_pm, -2)  # so that the speed seldom changes
        limits = {
            Restraint.BATTERY: 0 if self.circumstances.on_battery else FULL_SPEED_PM,
            Restraint.CHIP: 0 if over_mk >= _CHIP_PAUSE_MK else self._chip_pm,
            Restraint.OWNER: max(
                _BESIDE_OWNER_PM, FULL_SPEED_PM - owner_pm * (owner_pm > _OWNER_FROM_PM)
            ),
            Restraint.CEILING: self._watts_pm,
        }
        lowest = min(limits, key=limits.__getitem__)
        self.restraint = lowest if limits[lowest] < wanted_pm else None
        self._speed_pm = min(wanted_pm, limits[lowest])
        return self._speed_pm

    def _follow_chip(self, over_mk: int) -> None:
        if over_mk >= 0:
            self._chip_pm = min(self._chip_pm, self._speed_pm or FULL_SPEED_PM) * 3 // 4
        elif over_mk <= -_CHIP_COOLED_MK:
            self._chip_pm = min(FULL_SPEED_PM, self._chip_pm + _CHIP_RISE_PM)

    def _follow_power(self, power_w: int) -> None:
        if self._most_w is None:
            return
        if power_w > self._most_w:
            idle_w = min(self._config.idle_w, self._most_w)
            fits_pm = self._speed_pm * (self._most_w - idle_w) // (power_w - idle_w)
            self._watts_pm = min(self._watts_pm, fits_pm)
        elif self._speed_pm >= self._watts_pm:  # only a limit that is being tried may rise
            spare_pm = self._speed_of(self._most_w - power_w)
            self._watts_pm = min(FULL_SPEED_PM, self._watts_pm + spare_pm // 4)

    def _speed_of(self, power_w: int) -> int:
        return max(0, min(FULL_SPEED_PM, FULL_SPEED_PM * power_w // self._cores_w))

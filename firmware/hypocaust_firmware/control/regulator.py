"""The rules that hold under every control: frost, off, the schedule and life alone."""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import Control, Demand, View
from hypocaust_firmware.wire.fields import NO_CLASS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FROST_MC = 7000
_HYSTERESIS_MK = 200
_ROOM_OVER_MK = 1000


class Regulator:
    def __init__(self, config: Config, control: Control) -> None:
        self.config = config
        self.control = control
        self.alarms: tuple[str, ...] = ()  # reported among the faults; they stop nothing
        self._limit_rooms = not config.tank and not getattr(control, "overheats", False)
        self._settings: dict[str, Any] | None = None
        self._minute = -1
        self._target_mc = 0
        self._backup = False

    def step(self, view: View, demand: Demand) -> None:
        settings = view.settings
        if settings["mode"] == "off":
            view.target_mc = FROST_MC
            demand.stop()
            self._thermostat(view, demand)
            return
        minute = -1 if view.unix_s is None else view.unix_s // 60
        if settings is not self._settings or minute != self._minute:
            self._settings, self._minute = settings, minute
            self._target_mc = _target_mc(settings, minute)
        view.target_mc = self._target_mc
        self.control.step(view, demand)
        if view.alone and not self.config.resistance_w:
            self._thermostat(view, demand)
        if self._limit_rooms and view.temp_mc > view.target_mc + _ROOM_OVER_MK:
            demand.speed_pm = [0] * self.config.boards
            demand.accepts = NO_CLASS

    def boost(self, now_ms: int) -> None:
        """The button, with no clock."""

    def hear(self, now_ms: int, leaf: str, message: "dict[str, Any]") -> None:
        """Take a tariff or a remote probe's reading."""

    def describe(self, view: View, pull: "dict[str, Any]") -> None:
        self.control.describe(view, pull)

    def remember(self) -> "dict[str, Any] | None":
        return self.control.remember()

    def recall(self, learned: "dict[str, Any]") -> None:
        self.control.recall(learned)

    def _thermostat(self, view: View, demand: Demand) -> None:
        short_mk = view.target_mc - view.temp_mc
        if abs(short_mk) > _HYSTERESIS_MK:
            self._backup = short_mk > 0
        if self.config.resistance_w:
            demand.resistance = self._backup
        elif self._backup:
            demand.fill = self.config.all_boards
            demand.speed_pm = [1000] * self.config.boards
        else:
            demand.fill = 0


def _target_mc(settings: "dict[str, Any]", minute: int) -> int:
    target_mc: int = settings["away_mc" if settings["mode"] == "away" else "target_mc"]
    if settings["mode"] == "heat" and minute >= 0:
        of_week = (minute + 3 * 1440) % 10_080  # 1970 began on a Thursday
        latest = 10_080
        for days, start, entry_mc in settings["schedule"]:
            for day in range(7):
                ago = (of_week - day * 1440 - start) % 10_080
                if days >> day & 1 and ago < latest:
                    latest, target_mc = ago, entry_mc
    return target_mc

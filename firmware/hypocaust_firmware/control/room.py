"""The adaptive control of a room: a PI loop asks for power, and the boards' speed delivers it.

Work comes first, and filler or the resistance makes up only what work cannot give. The room learns
the power that holds it, and how long it takes to warm up. It stops for an open window.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control import power
from hypocaust_firmware.control.base import Control, Demand, View
from hypocaust_firmware.wire.fields import (
    BACKGROUND,
    FORECAST_HOURS,
    FULL_SPEED_PM,
    HIGH,
    NO_CLASS,
)
from hypocaust_firmware.wire.settings import FROST_MC

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PLAN_MS = 59_000  # so that a tick of about a minute is never skipped
_CLOSE_S = 1000  # the proportional term would close the gap in the air alone in this time
_INTEGRAL_S = 5400
_DEADBAND = 0.06  # of full power: a smaller change is not worth a message to every board
_BACKUP_MK = 250
_WEAK_MK = 1500
_URGENT_MK = 400  # this far over the target, high priority may still start
_PAUSE_MK = 700
_LAG_S = 1800  # of the heater's own mass
_LEAD_MAX_S = 8 * 3600
_ARRIVED_MK = 200
_WIND_DOWN_S = 1500  # before a setback nothing new starts, since the setback would strand it
_WINDOW_MK = 400  # within ten minutes: 2.4 K an hour
_WINDOW_SAMPLES = 10
_WINDOW_MS = 3_600_000
_DEAF_MS = 3 * 3_600_000  # after a window: another heater's cycles look like one after another
_SHUT_MK = 150


class Room(Control):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._full_w = config.boards * config.board_w
        self.holding_w = 0.4 * self._full_w  # the integral term
        self.gain_w_per_k = config.capacity_j_per_k / _CLOSE_S
        self.lead_s_per_k = 3600.0
        self._power_w, self._lagged_w = -1e6, 0.0
        self._planned_ms = self._target_mc = self._early_mc = self._busy = 0
        self._settings: object = None
        self._warming: tuple[int, int, int] | None = None  # since when, from and to what
        self._recent_mc: list[int] = []
        self._window_until_ms = self._deaf_until_ms = self._trough_mc = 0
        self._backup = self._yielding = self._paused = self._lacking = False

    def step(self, view: View, demand: Demand) -> None:
        since_ms = view.now_ms - self._planned_ms
        due = since_ms >= _PLAN_MS or self._settings is None
        if due or view.settings is not self._settings or view.target_mc != self._target_mc:
            self._settings, self._target_mc = view.settings, view.target_mc
            if due:
                if since_ms > 3 * _PLAN_MS:  # it has been off, or stopped
                    self._recent_mc, self._warming = [], None
                self._planned_ms = view.now_ms
                self._watch_window(view, since_ms)
            self._start_early(view)
            view.target_mc = self._aim_mc(view)
            self._regulate(view, demand, min(since_ms, 2 * _PLAN_MS) / 1000 if due else 0)
        else:
            view.target_mc = self._aim_mc(view)
            if view.busy > self._busy:
                self._regulate(view, demand, 0)

    def _aim_mc(self, view: View) -> int:
        return FROST_MC if self._window_until_ms else self._early_mc or view.target_mc

    def _watch_window(self, view: View, step_ms: int) -> None:
        air_mc, recent = view.temp_mc - view.offset_mk, self._recent_mc
        heat_w = view.boards_w + view.resistance_w
        self._lagged_w += (heat_w - self._lagged_w) * min(1, step_ms / 1000 / _LAG_S)
        if view.boost or not view.settings["window_detection"]:
            self._window_until_ms = 0
            recent.clear()
        elif self._window_until_ms:
            self._trough_mc = min(self._trough_mc, air_mc)
            if air_mc > self._trough_mc + _SHUT_MK or view.now_ms >= self._window_until_ms:
                self._window_until_ms, self._deaf_until_ms = 0, view.now_ms + _DEAF_MS
        elif view.now_ms < self._deaf_until_ms:
            recent.clear()
        elif heat_w < self._lagged_w / 2 or view.temp_mc > self._aim_mc(view) + _ARRIVED_MK:
            recent.clear()  # a light room cools as fast as that when its heater has just stopped
        elif recent and max(recent) - air_mc >= _WINDOW_MK:
            self._window_until_ms, self._trough_mc = view.now_ms + _WINDOW_MS, air_mc
            self._warming = None
            recent.clear()
        else:
            recent.append(air_mc)
            if len(recent) > _WINDOW_SAMPLES:
                recent.pop(0)

    def _start_early(self, view: View) -> None:
        short_mk = view.next_mc - view.temp_mc
        if not view.next_s or view.next_mc <= view.target_mc:
            self._early_mc = 0
        elif self._early_mc != view.next_mc:
            lead_s = min(_LEAD_MAX_S, _LAG_S + self.lead_s_per_k * short_mk / 1000)
            self._early_mc = view.next_mc if view.next_s <= lead_s else 0
            if self._early_mc and short_mk >= 1000 and not self._window_until_ms:
                self._warming = (view.now_ms, view.temp_mc, view.next_mc)
        if self._warming:
            since_ms, from_mc, to_mc = self._warming
            took_s = (view.now_ms - since_ms) // 1000
            if to_mc != (self._early_mc or view.target_mc):
                self._warming = None
            elif view.temp_mc >= to_mc - _ARRIVED_MK or took_s > _LEAD_MAX_S:
                self._warming = None
                s_per_k = max(0, took_s - _LAG_S) * 1000 / (to_mc - from_mc)
                self.lead_s_per_k += (s_per_k - self.lead_s_per_k) / 2

    def _regulate(self, view: View, demand: Demand, step_s: float) -> None:
        config, full_w = self.config, self._full_w
        short_mk = view.target_mc - view.temp_mc
        demand.energy_j = max(0, short_mk) * config.capacity_j_per_k // 1000
        push_w = short_mk / 1000 * self.gain_w_per_k
        power_w = min(full_w, max(0, self.holding_w + push_w))
        if 0 < power_w < full_w and not view.alone:
            self.holding_w = min(full_w, max(0, self.holding_w + push_w * step_s / _INTEGRAL_S))
        if abs(power_w - self._power_w) > _DEADBAND * full_w or power_w in (0, full_w):
            self._power_w = power_w
        core_w = self._power_w - config.idle_w * config.boards  # for the cores, all together

        # Slow cores do the most work for their heat, so all are used until they can go no slower.
        slowest_w = power.core_w(config, config.speed_min_pm) + config.idle_w / config.cores
        demand.slots = min(config.all_cores, int(self._power_w / slowest_w))
        demand.accepts = BACKGROUND if demand.slots else HIGH
        demand.slots = max(1, demand.slots)
        demand.keeps = BACKGROUND
        ending = 0 < view.next_s <= _WIND_DOWN_S and view.next_mc < view.temp_mc - _PAUSE_MK
        if ending or short_mk < -_URGENT_MK:
            demand.accepts = NO_CLASS
        self._busy = busy = view.busy

        # The moment between one instance and the next is not a lack of work.
        lacking = busy < config.all_cores and self._power_w > busy * full_w / config.all_cores
        lacking = lacking or (config.resistance_w > 0 and power_w == full_w)
        cold = short_mk > (3 * _BACKUP_MK if ending else _BACKUP_MK)
        if not lacking or (short_mk < 0 and (config.resistance_w or ending)):
            self._backup = False
        elif step_s and self._lacking and cold:
            self._backup = True
        if step_s:
            self._lacking = lacking
        # With no work, a resistance that falls short gives way to boards that can give more.
        weak = config.resistance_w < full_w and not busy
        self._yielding = weak and short_mk > (_BACKUP_MK if self._yielding else _WEAK_MK)
        demand.resistance = self._backup and config.resistance_w > 0 and not self._yielding
        demand.fill = 0

        self._paused = short_mk <= (-_URGENT_MK if self._paused else -_PAUSE_MK)
        if self._paused:
            demand.speed_pm = [0] * config.boards
        elif self._backup and not demand.resistance:
            self._fill(view, demand, core_w)
        else:
            cores = busy or demand.slots
            idle_w = config.idle_w * min(cores, config.boards)
            speed_pm = self._speed_pm((self._power_w - idle_w) / cores)
            if ending and view.queued_ms:
                speed_pm = FULL_SPEED_PM
            demand.speed_pm = [speed_pm] * config.boards

    def _fill(self, view: View, demand: Demand, core_w: float) -> None:
        """Boards with work go as fast as the heat allows, and the others fill in the rest."""
        config = self.config
        working = sum(1 for busy in view.board_busy if busy)
        each_w = core_w / config.cores
        fast_pm = self._speed_pm(each_w / max(1, working))
        slow_pm = self._speed_pm(
            (each_w - working * config.core_w) / max(1, config.boards - working)
        )
        demand.speed_pm = [fast_pm if busy else slow_pm for busy in view.board_busy]
        demand.fill = config.all_boards

    def _speed_pm(self, power_w: float) -> int:
        return power.speed_pm(self.config, power_w) or self.config.speed_min_pm

    def describe(self, view: View, pull: "dict[str, Any]") -> None:
        """It is taken to need its holding power while its target is high, and none in a setback."""
        holding_j = int(3600 * self.holding_w)
        now_j = holding_j if view.target_mc > view.temp_mc - _PAUSE_MK else 0
        then_j, hours = now_j, FORECAST_HOURS
        if view.next_s and view.next_mc != view.target_mc:
            then_j = holding_j if view.next_mc > view.temp_mc - _PAUSE_MK else 0
            hours = min(FORECAST_HOURS, (view.next_s + 1800) // 3600)
        forecast_j = [now_j] * hours + [then_j] * (FORECAST_HOURS - hours)
        if hours:
            forecast_j[0] = int(3600 * max(0, self._power_w))
        # A room stores little, so work displaces backup heat only until the next setback.
        pull["forecast_j"], pull["backup_j"] = forecast_j, sum(forecast_j[: max(1, hours)])

    def remember(self) -> "dict[str, Any]":
        return {"holding_w": int(self.holding_w), "lead_s_per_k": int(self.lead_s_per_k)}

    def recall(self, learned: "dict[str, Any]") -> None:
        self.holding_w = min(self._full_w, max(0, learned["holding_w"]))
        self.lead_s_per_k = min(_LEAD_MAX_S, max(0, learned["lead_s_per_k"]))

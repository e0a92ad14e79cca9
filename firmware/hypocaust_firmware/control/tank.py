"""The adaptive control of a tank: computing fills it, and the resistance keeps only a reserve.

Near the top it takes fewer instances, then slows those it has, then pauses them.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import Control, Demand, View
from hypocaust_firmware.control.habits import Habits
from hypocaust_firmware.control.layers import AIR_C, LOSS_PER_S, Layers
from hypocaust_firmware.wire.fields import BACKGROUND, FORECAST_HOURS, FULL_SPEED_PM, NO_CLASS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# By comfort: times the reserve, and times the part of it that is given up for work.
_COMFORT = ((0.7, 1), (0.85, 1), (1, 1), (1.2, 0.8), (100, 0.55))
_FULLEST = 0.96  # of a full tank: the last of it costs much useful heat, and saves little cold
_FLOOR_L, _FLOOR = 60, 0.3  # of the volume; no outlook lowers these
# Parts of the reserve are given up for work that is expected, and for work that runs: at most what
# the boards refill in this time, so that weak ones lower it by next to nothing.
_FOR_OUTLOOK, _OUTLOOK_REFILL_S = 0.45, 30_000
_WHILE_COMPUTING, _COMPUTING_REFILL_S = 0.3, 12_000
_DEAR_MARGIN = 1.25
_HYSTERESIS = 0.025  # of the tank's volume
_UPPER_MC = 45_000  # however little is drawn, the top of the tank stays this warm
_HOTTEST_MK = 5000  # and at the highest comfort, this near its target
_INSTANCE_S = 1500  # a core is offered for each instance of this length that there is room for
_SLOW_MK = 100
_LARGE_MK = 1000
_FLICKER_MK = 70  # a probe's last digit
_OVER_MK = 700  # the upper probe stands in for a lower one that is stuck
_HANDOVER_MS = 5000  # after a boot, work and the site's cap are given this long to show
_BUSY_MS = 60_000  # between steps of the model, while water is drawn or the resistance is on
_QUIET_MS = 300_000
_DRAW_MK = 250


class Tank(Control):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.habits = Habits(config.volume_l)
        self._layers: Layers | None = None
        self._seen: object = None
        self._modelled_ms = self._lower_mc = self._upper_mc = self._heat_mj = self._top_mc = 0
        self._ready_ms = self._quarter = -1
        self._hour: int | None = None
        self._worth_l = self._reserve_l = self._stored_l = self._hour_l = 0.0
        self._backup = False
        self._forecast_j: list[int] = []
        self._steady_mc = self._usable_l = self._drawn_l = self._told_l = self._lack_j = 0

    def step(self, view: View, demand: Demand) -> None:
        lower_mc, upper_mc = view.temp_mc, view.upper_mc or view.temp_mc
        since_ms = view.now_ms - self._modelled_ms
        drawing = lower_mc < self._lower_mc - _DRAW_MK or upper_mc < self._upper_mc - _DRAW_MK
        self._heat_mj += (view.boards_w + (0 if view.no_heat else view.resistance_w)) * view.step_ms
        if view.reduced:
            self._layers, self._heat_mj = None, 0
        elif (
            since_ms >= _QUIET_MS
            or self._layers is None
            or (since_ms >= _BUSY_MS and (self._backup or drawing))
        ):
            self._model(view, since_ms, lower_mc, upper_mc)
        seen = (lower_mc, upper_mc, view.target_mc, view.settings, view.reduced, self._modelled_ms)
        if seen != self._seen:
            self._seen = seen
            self._pace(view, demand)
            self._back_up(view, demand, upper_mc)

    def _pace(self, view: View, demand: Demand) -> None:
        config, top_mc = self.config, view.target_mc
        ceiling_mc = config.ceiling_mc
        # Only hygiene sets a target over the ceiling: a little over, boards may still make it.
        if ceiling_mc and (
            ceiling_mc < top_mc - _OVER_MK
            or (ceiling_mc > top_mc and view.settings["mode"] == "heat" and not view.reduced)
        ):
            top_mc = ceiling_mc
        self._top_mc = top_mc
        hottest_mc = max(top_mc, ceiling_mc, view.settings["hygiene_mc"]) + _OVER_MK
        self._steady_mc = max(view.temp_mc, min(self._steady_mc, view.temp_mc + _FLICKER_MK))
        room_mk = 0 if view.upper_for_boards_mc > hottest_mc else top_mc - self._steady_mc
        idle_mk = config.boards * config.idle_w * _INSTANCE_S * 1000 // config.capacity_j_per_k
        free_mk = max(0, room_mk - min(idle_mk, _LARGE_MK))  # idle heat needs room too
        demand.energy_j = free_mk * config.capacity_j_per_k // 1000
        # One load may be so large that even its lowest speed would soon fill the tank, and it would
        # then be paused until it was killed. It is slowed sooner and further, and waits for room.
        load_j = (config.board_w - config.idle_w) // config.cores * _INSTANCE_S
        large_mk = min(_LARGE_MK, load_j * 1000 // config.capacity_j_per_k - 2 * _SLOW_MK)
        speed_pm = FULL_SPEED_PM if room_mk > _SLOW_MK else config.speed_min_pm
        if 0 < room_mk < large_mk:
            speed_pm = min(speed_pm, FULL_SPEED_PM * room_mk // large_mk)
        demand.speed_pm = [speed_pm if room_mk > 0 else 0] * config.boards
        demand.slots = config.all_cores if free_mk else 0  # its site keeps some for short work
        if large_mk > 0:
            spare_j = (room_mk - _SLOW_MK - large_mk) * config.capacity_j_per_k // 1000
            demand.slots = max(0, min(config.all_cores, -(-spare_j // load_j)))
        demand.accepts = BACKGROUND if demand.slots else NO_CLASS
        demand.keeps = BACKGROUND

    def _back_up(self, view: View, demand: Demand, upper_mc: int) -> None:
        config, on = self.config, self._backup
        away = view.settings["mode"] == "away"
        limit_mc = min(view.settings["away_mc"] if away else view.target_mc, self._top_mc)
        plain = away or view.alone or self._layers is None  # a thermostat, with no room for work
        limit_mc -= 0 if on else max(1000, config.margin_mk * plain)
        comfort = view.settings["comfort"]
        least_mc = max(_UPPER_MC, view.target_mc - _HOTTEST_MK) if comfort == 5 else _UPPER_MC
        on = view.temp_mc < limit_mc and (
            plain
            or self._worth_l < self._kept_l(view) + on * _HYSTERESIS * config.volume_l
            or upper_mc < least_mc + on * 500
        )
        if self._ready_ms < 0:
            self._ready_ms = view.now_ms + _HANDOVER_MS
        if view.now_ms < self._ready_ms:
            on, self._seen = False, None
        self._backup = on
        demand.resistance = on and config.resistance_w > 0
        demand.fill = config.all_boards if on and not config.resistance_w else 0

    def _kept_l(self, view: View) -> float:
        """The reserve, less the room that is made for work."""
        config, kept_l = self.config, self._reserve_l
        j_per_l = self._layers.j_per_l if self._layers else 1
        giving, most_w = _COMFORT[view.settings["comfort"] - 1][1], config.boards * config.board_w
        for share, part, refill_s in (
            (view.work_pm / 1000, _FOR_OUTLOOK, _OUTLOOK_REFILL_S),
            (view.busy and min(1, view.boards_w / most_w), _WHILE_COMPUTING, _COMPUTING_REFILL_S),
        ):
            kept_l -= giving * share * min(part * kept_l, most_w * refill_s / j_per_l)
        return max(kept_l, _FLOOR_L, _FLOOR * config.volume_l) + self._stored_l

    def _model(self, view: View, since_ms: int, lower_mc: int, upper_mc: int) -> None:
        lower_c, upper_c, layers = lower_mc / 1000, upper_mc / 1000, self._layers
        if layers is None or since_ms > 2 * _QUIET_MS:
            layers = self._layers = Layers(self.config, lower_c, upper_c)
            self._hour, self._quarter = None, -1
        else:
            litres = layers.advance(since_ms / 1000, self._heat_mj // 1000, lower_c, upper_c)
            self._hour_l += litres
            backup_w = self.config.resistance_w or self.config.boards * self.config.board_w
            self.habits.draw(litres - backup_w * since_ms / 1000 / layers.j_per_l)
        self._modelled_ms, self._heat_mj = view.now_ms, 0
        self._lower_mc, self._upper_mc = lower_mc, upper_mc
        self._worth_l, self._usable_l = layers.worth_l(), round(layers.usable_l())
        quarter = (view.now_ms // 1000 if view.local_s is None else view.local_s) // 900 % 96
        if quarter != self._quarter:
            self._quarter = quarter
            self._plan(view, layers, quarter)

    def _plan(self, view: View, layers: Layers, quarter: int) -> None:
        """Once in each quarter of an hour: learn, set the reserve, and forecast."""
        config, habits, hour = self.config, self.habits, quarter // 4
        at_home, timed = view.settings["mode"] == "heat", view.local_s is not None
        boards_j = 3600 * config.boards * config.board_w
        loss_j = 3600 * LOSS_PER_S * config.capacity_j_per_k * max(0, self._upper_mc / 1000 - AIR_C)
        if hour != self._hour:
            # An estimate that was too high is made up for by the following hours.
            litres = max(0, round(self._hour_l))
            self._hour_l = max(self._hour_l - litres, -config.volume_l / 10)
            self._drawn_l += litres
            if self._hour == (hour - 1) % 24 and at_home and timed:
                habits.learn((hour - 1) % 24, litres)
            self._hour, self._forecast_j = hour, []
            for n in range(FORECAST_HOURS):
                drawn_j = at_home * habits.expected_l(hour + n) * layers.j_per_l
                self._forecast_j.append(min(boards_j, int(loss_j + drawn_j)))
        times = _COMFORT[view.settings["comfort"] - 1][0]
        full_l = (
            (view.target_mc - config.mains_mc) * config.capacity_j_per_k / layers.j_per_l / 1000
        )
        usual_l = min(times * habits.reserve_l(quarter if timed else None), _FULLEST * full_l)
        self._reserve_l = max(usual_l, min(times * habits.for_largest_l(), full_l))
        self._stored_l = 0.0
        self._lack_j = sum(self._forecast_j) + at_home * int(self._kept_l(view) * layers.j_per_l)
        if view.cheap_s and at_home and view.off_peak:  # there is no topping up by day
            self._stored_l = 10.0 * config.volume_l
        elif view.cheap_s and at_home:
            # Late in a cheap spell, store what the dear one will need and work will not bring.
            fill_s = (
                layers.room_l(view.target_mc / 1000) * layers.j_per_l / (config.resistance_w or 1)
            )
            if self._backup or view.cheap_s <= fill_s + 1800:
                hours = view.dear_s // 3600
                self._stored_l = max(
                    0,
                    _DEAR_MARGIN * habits.expected_l(hour + view.cheap_s // 3600, hours)
                    + hours * (loss_j - view.work_pm * boards_j / 1000) / layers.j_per_l,
                )

    def describe(self, view: View, pull: "dict[str, Any]") -> None:
        layers = self._layers
        if layers is None:
            pull["backup_j"] = pull["energy_j"]
            return
        pull["usable_l"] = self._usable_l
        pull["drawn_l"] = self._told_l = max(self._told_l, self._drawn_l + int(self._hour_l))
        room_j = int(layers.room_l(self._top_mc / 1000) * layers.j_per_l)
        pull["backup_j"] = max(0, min(room_j, self._lack_j - int(self._worth_l * layers.j_per_l)))
        boards_j = 3600 * self.config.boards * self.config.board_w
        pull["forecast_j"] = forecast_j = []
        for hour_j in self._forecast_j:
            room_j += hour_j
            forecast_j.append(room_j if room_j < boards_j else boards_j)
            room_j -= forecast_j[-1]

    def remember(self) -> "dict[str, Any]":
        largest_l = round(self.habits.largest_l)
        return {"habits": self.habits.remember(), "largest_l": largest_l, "drawn_l": self._drawn_l}

    def recall(self, learned: "dict[str, Any]") -> None:
        self.habits.recall(learned["habits"])
        self.habits.largest_l = max(0.0, float(learned.get("largest_l", 0)))
        self._drawn_l = max(0, int(learned["drawn_l"]))

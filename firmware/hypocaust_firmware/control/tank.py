"""The adaptive control of a tank: computing fills it, and the resistance keeps a reserve."""

from hypocaust_firmware.control.base import Control, Demand, View
from hypocaust_firmware.wire.fields import BACKGROUND, FULL_SPEED_PM, NO_CLASS


class Tank(Control):
    _backup = False

    def step(self, view: View, demand: Demand) -> None:
        config = self.config
        top_mc = max(view.target_mc, config.ceiling_mc)
        upper_mc = view.upper_mc or view.temp_mc
        room_mk = top_mc - view.temp_mc
        demand.energy_j = max(0, room_mk) * config.capacity_j_per_k // 1000
        demand.accepts = BACKGROUND if room_mk > 1500 else NO_CLASS
        demand.keeps = BACKGROUND
        demand.speed_pm = [FULL_SPEED_PM if room_mk > 0 else 0] * config.boards
        short_mk = view.target_mc - 10_000 - (view.temp_mc + upper_mc) // 2
        if abs(short_mk) > 1000:
            self._backup = short_mk > 0
        demand.resistance = self._backup and config.resistance_w > 0
        demand.fill = config.all_boards if self._backup and not config.resistance_w else 0

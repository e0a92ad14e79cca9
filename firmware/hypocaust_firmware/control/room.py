"""The adaptive control of a room: the boards' speed follows the heat that it needs."""

from hypocaust_firmware.control.base import Control, Demand, View
from hypocaust_firmware.wire.fields import BACKGROUND, FULL_SPEED_PM, NO_CLASS


class Room(Control):
    def step(self, view: View, demand: Demand) -> None:
        config = self.config
        short_mk = view.target_mc - view.temp_mc
        demand.energy_j = max(0, short_mk) * config.capacity_j_per_k // 1000
        demand.accepts = BACKGROUND if short_mk > 0 else NO_CLASS
        demand.keeps = BACKGROUND
        speed_pm = min(FULL_SPEED_PM, max(config.speed_min_pm, 700 + short_mk // 125 * 100))
        demand.speed_pm = [speed_pm if short_mk > -700 else 0] * config.boards
        if short_mk > 400:
            demand.fill = config.all_boards
        elif short_mk < 0:
            demand.fill = 0

"""A plain thermostat: the baseline for what a home would have without a learning control.

In a tank, work fills it and the element holds the two probes near the target. A room is heated
flat out or not at all, within a band of 1 K.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import Control, Demand, View
from hypocaust_firmware.wire.fields import BACKGROUND, FULL_SPEED_PM, NO_CLASS

# How far under its target a tank's probes may be. These gave the most useful heat for their cold.
_UPPER_MK = (15_000, 10_000, 5000, 3500, 2000)  # by comfort
_LOWER_MK, _TANK_BAND_MK = 15_000, 500
_FULL_MK = 300  # nearer than this to its limit, a tank starts no work
_ROOM_BAND_MK = 1000


class Thermostat(Control):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._on = False

    def step(self, view: View, demand: Demand) -> None:
        config = self.config
        if config.tank:
            short_mk = (config.ceiling_mc or view.target_mc) - view.temp_mc
            band_mk = _TANK_BAND_MK if self._on else 0
            upper_mc = view.temp_mc if view.upper_mc is None else view.upper_mc
            floor_mc = view.target_mc + band_mk
            self._on = upper_mc < floor_mc - _UPPER_MK[view.settings["comfort"] - 1] or (
                view.temp_mc < floor_mc - _LOWER_MK and upper_mc < view.target_mc
            )
            starts, runs = short_mk > _FULL_MK, short_mk > 0
        else:
            short_mk = view.target_mc - view.temp_mc
            self._on = starts = runs = 2 * short_mk > _ROOM_BAND_MK * (-1 if self._on else 1)
        demand.energy_j = max(0, short_mk) * config.capacity_j_per_k // 1000
        demand.accepts = BACKGROUND if starts else NO_CLASS
        demand.keeps = BACKGROUND
        demand.speed_pm = [FULL_SPEED_PM if runs else 0] * config.boards
        demand.resistance = self._on and config.resistance_w > 0
        demand.fill = config.all_boards if self._on and not config.resistance_w else 0


CONTROL = Thermostat

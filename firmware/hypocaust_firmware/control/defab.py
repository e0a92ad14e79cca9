"""deFab's water heater: pull the joules that reach the target, and burn the resistance otherwise.

A baseline. Work is never slowed or pre-empted, so it starts only where there is room for it.
"""

from hypocaust_firmware.control.base import Control, Demand, View
from hypocaust_firmware.wire.fields import BACKGROUND, FULL_SPEED_PM, NO_CLASS

# The moment between one instance and the next is not a lack of work.
_HANDOVER_MS = 5000


class Defab(Control):
    def step(self, view: View, demand: Demand) -> None:
        config = self.config
        short_mk = view.target_mc - view.temp_mc
        demand.bounded = True
        demand.energy_j = max(0, short_mk) * config.capacity_j_per_k // 1000
        demand.accepts = BACKGROUND if short_mk > 0 else NO_CLASS
        demand.keeps = BACKGROUND
        demand.speed_pm = [FULL_SPEED_PM] * config.boards

        backup = demand.resistance or demand.fill != 0
        if view.busy or short_mk <= 0:
            backup = False
        elif short_mk > config.margin_mk and view.idle_ms >= _HANDOVER_MS:
            backup = True
        demand.resistance = backup and config.resistance_w > 0
        demand.fill = config.all_boards if backup and not config.resistance_w else 0


CONTROL = Defab

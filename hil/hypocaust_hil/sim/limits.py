"""How hot each tank and room may get before the temperature checker fires."""

from collections.abc import Sequence

import numpy as np

from hypocaust_hil.plant.draws import WATER_J_PER_L_K
from hypocaust_hil.plant.heater import HeaterPlant
from hypocaust_hil.plant.linear import Array
from hypocaust_hil.plant.plant import Plant
from hypocaust_hil.plant.tanks import TankSpec
from hypocaust_hil.scenario.groups import RoomGroup
from hypocaust_hil.scenario.layout import HeaterPlan
from hypocaust_hil.sim.checks import Checks

_OVER_K = 1  # allowed past a ceiling or a trip
_LAG_MAX_K = 5  # a controller knows its element and its tank, so slow probes excuse no more
_WARM_K = 2  # this far over its highest target, a room has no use for its heater
_RECENT_S = 3600
_HEATING_W = 20  # beyond standby, as a mean over that time


def _sound_c(plan: HeaterPlan, heater: HeaterPlant) -> float:
    """Its ceiling, or its highest target, or a hygiene cycle's; and what its probes cannot tell."""
    hardware, settings, tank = plan.hardware, plan.settings, heater.spec.vessel
    assert isinstance(tank, TankSpec)
    hygiene_mc: int = settings["hygiene_mc"] if settings["hygiene"] else 0
    aim_c = max(hardware.ceiling_mc or max(plan.targets_mc), hygiene_mc) / 1000
    probes = plan.group.main_probe, plan.group.second_probe
    above_l = tank.layer_l * (tank.layers - tank.element_layer)
    w_per_l = heater.element_w / above_l + hardware.boards * hardware.board_w / tank.volume_l
    late_s = max(probe.lag_s for probe in probes) + hardware.tick_ms / 1000
    unseen_k = min(_LAG_MAX_K, w_per_l / WATER_J_PER_L_K * late_s)
    unseen_k += sum(abs(probe.offset_k) for probe in probes)
    return min(aim_c + unseen_k, max(aim_c, hardware.trip_mc / 1000))


class TemperatureLimits:
    """Heat that was there at the start, or came from outdoors or a stove, is no heater's fault."""

    def __init__(self, plans: Sequence[HeaterPlan], plant: Plant, checks: Checks) -> None:
        self._plant, self._checks = plant, checks
        tanks, rooms = plans[: plant.tank_count], plans[plant.tank_count :]
        self._tanks = tanks
        self._tank_ids, self._room_ids = [tank.id for tank in tanks], [room.id for room in rooms]
        sound_c = [_sound_c(*each) for each in zip(tanks, plant.heaters, strict=False)]
        air_c = [room.hardware.trip_mc / 1000 for room in rooms]
        sink_c = [
            room.hardware.sink_trip_mc / 1000 + max(0, -room.group.second_probe.offset_k)
            for room in rooms
        ]
        self._water_c = np.maximum(sound_c, plant.tanks.hottest_c()) + _OVER_K
        self._air_c = np.maximum(air_c, plant.rooms.air_c) + _OVER_K
        self._sink_c = np.maximum(sink_c, plant.rooms.sink_c) + _OVER_K
        self._gains = np.array(
            [isinstance(r.group, RoomGroup) and r.group.has_gains for r in rooms]
        )
        self._any_gains = self._gains.any()
        self._standby_w = np.array([room.hardware.off_w * room.hardware.boards for room in rooms])
        offsets_k = np.array([abs(room.group.main_probe.offset_k) for room in rooms])
        self._warm_c = np.array([max(r.targets_mc) / 1000 for r in rooms]) + _WARM_K + offsets_k
        self._recent_w: Array = np.zeros(len(rooms))

    def broken(self, heater: int) -> None:
        """From the first failure of one of its parts, a tank need only keep to its trip."""
        if heater < len(self._tanks):
            trip_c = self._tanks[heater].hardware.trip_mc / 1000
            self._water_c[heater] = max(self._water_c[heater], trip_c + _OVER_K)

    def check(self, step_s: float) -> None:
        checks, plant = self._checks, self._plant
        if self._tank_ids:
            checks.temperatures("water", self._tank_ids, plant.tanks.hottest_c(), self._water_c)
        if self._room_ids:
            air_c = np.maximum(self._air_c, plant.outdoors_c + _OVER_K, out=self._air_c)
            if self._any_gains:  # such a room may be too hot, if its heater stopped in time
                heat_w = plant.heat_j[plant.tank_count :] / step_s - self._standby_w
                heat_w *= plant.rooms.air_c > self._warm_c
                self._recent_w += (heat_w - self._recent_w) * (step_s / _RECENT_S)
                air_c = np.where(self._gains & (self._recent_w < _HEATING_W), np.inf, air_c)
            checks.temperatures("air", self._room_ids, plant.rooms.air_c, air_c)
            checks.temperatures("heat sink", self._room_ids, plant.rooms.sink_c, self._sink_c)

"""How hot each tank and room may get before the temperature checker fires."""

from collections.abc import Sequence

import numpy as np

from hypocaust_hil.sim.checks import Checks
from hypocaust_hil.sim.layout import HeaterPlan
from hypocaust_hil.sim.world import World

_OVER_K = 1  # allowed past a ceiling or a trip


def _sound_mc(tank: HeaterPlan) -> int:
    """Its ceiling or, without one, its highest target. A hygiene cycle may go past either."""
    settings = tank.settings
    target_mc = max([settings["target_mc"], *(entry[2] for entry in settings["schedule"])])
    hygiene_mc: int = settings["hygiene_mc"] if settings["hygiene"] else 0
    return max(tank.hardware.ceiling_mc or target_mc, hygiene_mc)


class TemperatureLimits:
    """Heat that was there at the start, or that came from outdoors, is no heater's fault."""

    def __init__(self, plans: Sequence[HeaterPlan], world: World, checks: Checks) -> None:
        self._world, self._checks = world, checks
        tanks, rooms = plans[: world.tank_count], plans[world.tank_count :]
        self._tanks = tanks
        self._tank_ids, self._room_ids = [tank.id for tank in tanks], [room.id for room in rooms]
        sound_c = [_sound_mc(tank) / 1000 for tank in tanks]
        air_c = [room.hardware.trip_mc / 1000 for room in rooms]
        sink_c = [room.hardware.sink_trip_mc / 1000 for room in rooms]
        self._water_c = np.maximum(sound_c, world.tanks.hottest_c()) + _OVER_K
        self._air_c = np.maximum(air_c, world.rooms.air_c) + _OVER_K
        self._sink_c = np.maximum(sink_c, world.rooms.sink_c) + _OVER_K
        self._outdoor_c = -np.inf

    def broken(self, heater: int) -> None:
        """From the first failure of a probe or a relay, a tank need only keep to its trip."""
        if heater < len(self._tanks):
            trip_c = self._tanks[heater].hardware.trip_mc / 1000
            self._water_c[heater] = max(self._water_c[heater], trip_c + _OVER_K)

    def check(self) -> None:
        checks, world = self._checks, self._world
        if self._tank_ids:
            checks.temperatures("water", self._tank_ids, world.tanks.hottest_c(), self._water_c)
        if self._room_ids:
            if world.outdoor_c > self._outdoor_c:
                self._outdoor_c = world.outdoor_c
                self._air_c = np.maximum(self._air_c, world.outdoor_c + _OVER_K)
            checks.temperatures("air", self._room_ids, world.rooms.air_c, self._air_c)
            checks.temperatures("heat sink", self._room_ids, world.rooms.sink_c, self._sink_c)

"""The plant: heaters with their tanks, rooms and probes, for `sim`, `demo`, the rig and tests.

Callers drive each heater's pins and say what its boards draw, at any moment; `advance` then moves
all the heat at once, and the probes follow.
"""

from collections.abc import Sequence

import numpy as np

from hypocaust_hil.plant.gains import Gains, RemoteThermometer
from hypocaust_hil.plant.heater import BREAKAGES, HeaterPlant, HeaterSpec, Power
from hypocaust_hil.plant.linear import Array
from hypocaust_hil.plant.probes import Probes
from hypocaust_hil.plant.rooms import Rooms, RoomSpec
from hypocaust_hil.plant.tanks import Tanks, TankSpec
from hypocaust_hil.plant.traits import RoomTraits, TankTraits
from hypocaust_hil.plant.weather import daily_swing


class Plant:
    """Give tanks first, then rooms. At `start_ms` it is `day_s` after midnight."""

    def __init__(self, specs: Sequence[HeaterSpec], start_ms: int = 0, day_s: float = 0) -> None:
        self.now_ms = self._start_ms = start_ms
        self._day_s = day_s
        tanks = [(s.vessel, s.draws) for s in specs if isinstance(s.vessel, TankSpec)]
        self.tank_count = count = len(tanks)
        self.tanks = Tanks([vessel for vessel, _ in tanks], [draws for _, draws in tanks])
        self.rooms = Rooms([s.vessel for s in specs[count:] if isinstance(s.vessel, RoomSpec)])
        if count + len(self.rooms.specs) != len(specs):
            raise ValueError("a plant's tanks come before its rooms")
        self.boards, self.elements = Power(len(specs), start_ms), Power(len(specs), start_ms)
        self.heaters = [
            HeaterPlant(spec, index, self.boards, self.elements, start_ms)
            for index, spec in enumerate(specs)
        ]
        self.heat_j: Array = np.zeros(len(specs))  # of each heater, in the last step
        self.outdoors_c: Array = np.zeros(len(specs) - count)  # of each room, in the last step
        self.reports_mc: list[tuple[int, int]] = []  # of remote thermometers then, by heater

        rooms = [(k, s.traits) for k, s in enumerate(specs[count:])]
        own = [(k, traits) for k, traits in rooms if isinstance(traits, RoomTraits)]
        self._gains = [(k, Gains(t, specs[count + k].seed)) for k, t in own if t.has_gains]
        self._climates = [(k, daily_swing(**t.outdoors.model_dump())) for k, t in own if t.outdoors]
        self._thermometers = [
            (k, RemoteThermometer(t.thermometer)) for k, t in own if t.thermometer
        ]
        self._gained: Array = np.zeros((3, len(rooms)))  # as Gains.at gives them
        self._in_series = [
            heater
            for heater, spec in zip(self.heaters, specs, strict=True)
            if spec.traits.off_peak_h
            or (isinstance(spec.traits, TankTraits) and spec.traits.thermostat_c)
        ]
        pairs = [(spec.traits.main_probe, spec.traits.second_probe) for spec in specs]
        self.probes = Probes(pairs, [spec.seed for spec in specs], self.at_probes_c())
        self._stored_at_start_j = self._stored_j()
        self._switch_series()

    def strike(self, now_ms: int, index: int, kind: str, begins: bool = True) -> None:
        """Begin or end a fault of one heater. Faults of one kind may overlap."""
        heater = self.heaters[index]
        heater.faults[kind] += 1 if begins else -1
        if heater.faults[kind] <= 0:
            del heater.faults[kind]
        heater.broken |= kind in BREAKAGES
        if kind == "window-open":
            self.rooms.set_window(index - self.tank_count, kind in heater.faults)
        elif "probe" in kind:
            self.probes.set_faults(index, heater.faults)
        heater.settle(now_ms)

    def advance(self, now_ms: int, outdoor_c: float) -> None:
        """One step. `outdoor_c` is for the rooms that have no climate of their own."""
        from_s, step_s = (self.now_ms - self._start_ms) / 1000, (now_ms - self.now_ms) / 1000
        self.now_ms, count = now_ms, self.tank_count
        element_j = self.elements.take_j(now_ms)
        self.heat_j = self.boards.take_j(now_ms) + element_j
        if count:
            self.tanks.step(from_s, step_s, self.heat_j[:count], element_j[:count])
        if self.rooms.specs:
            self._step_rooms(self._day_s + from_s + step_s / 2, step_s, outdoor_c)
        around_c = self.at_probes_c()
        for row, index in self.probes.displaced:
            around_c[row, index] = self._ambient_c(row, index)
        self.probes.follow(step_s, around_c)
        if self._in_series:
            self._switch_series()

    def absorbed_j(self) -> float:
        """The heaters' heat that the plant can account for: stored, lost or drawn."""
        tanks, rooms = self.tanks, self.rooms
        gone_j = tanks.lost_j.sum() + tanks.drawn_j.sum() + (rooms.lost_j - rooms.gained_j).sum()
        return self._stored_j() - self._stored_at_start_j + float(gone_j)

    def _stored_j(self) -> float:
        return float(self.tanks.stored_j().sum() + self.rooms.stored_j().sum())

    def _step_rooms(self, middle_s: float, step_s: float, outdoor_c: float) -> None:
        rooms, count = self.rooms, self.tank_count
        self.outdoors_c.fill(outdoor_c)
        for k, climate in self._climates:
            self.outdoors_c[k] = climate.temperature_c(middle_s)
        if self._gains:
            air_c = rooms.air_c.tolist()
            for k, gains in self._gains:
                self._gained[:, k] = gains.at(middle_s, air_c[k])
        gains_w = self._gained[:2] if self._gains else None
        rooms.step(step_s, self.heat_j[count:], self.outdoors_c, gains_w)
        self.reports_mc = [
            (count + k, mc)
            for k, thermometer in self._thermometers
            if (mc := thermometer.report_mc(middle_s, float(rooms.air_c[k]))) is not None
        ]

    def sun_on_probe_k(self, room: int) -> float:
        return float(self._gained[2, room - self.tank_count])

    def at_probes_c(self) -> Array:
        """A row for what surrounds the main probes in their places, and one for the second."""
        if not self.rooms.specs:
            return self.tanks.at_probes_c()
        rooms_c = self.rooms.at_probes_c()
        if self._gains:
            rooms_c[0] += self._gained[2]
        return np.hstack([self.tanks.at_probes_c(), rooms_c]) if self.tank_count else rooms_c

    def _ambient_c(self, row: int, index: int) -> float:
        """Around a displaced probe. A room's air probe has fallen into a draught."""
        if index < self.tank_count:
            return self.tanks.specs[index].air_c
        air_c = float(self.rooms.air_c[index - self.tank_count])
        return air_c if row else (air_c + float(self.outdoors_c[index - self.tank_count])) / 2

    def _switch_series(self) -> None:
        hour = (self._day_s + (self.now_ms - self._start_ms) / 1000) / 3600 % 24
        water_c = self.tanks.at_thermostats_c().tolist()
        for heater in self._in_series:
            tank = heater.index < self.tank_count
            heater.switch_series(self.now_ms, hour, water_c[heater.index] if tank else None)

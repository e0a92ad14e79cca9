"""Rooms as three thermal masses: the heater, the air with the furniture, and the walls."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hypocaust_hil.plant.linear import Array, LinearSystems, conduct
from hypocaust_hil.plant.probes import read_pair_mc

_AIR, _SINK, _WALLS, _LOST, _POWER, _OUTDOORS, _GAINS = range(7)


@dataclass(frozen=True)
class RoomSpec:
    air_j_per_k: float = 400_000
    walls_j_per_k: float = 2_500_000
    heater_j_per_k: float = 22_500
    air_walls_w_per_k: float = 150
    air_outdoors_w_per_k: float = 6
    walls_outdoors_w_per_k: float = 12
    heater_air_w_per_k: float = 12
    window_w_per_k: float = 50  # open, it takes about 3 K from the air in the first winter hour
    start_c: float = 18

    def leakier(self, scale: float) -> "RoomSpec":
        """The same room, which in a steady state loses `scale` times as much."""
        return replace(
            self,
            air_walls_w_per_k=self.air_walls_w_per_k * scale,
            air_outdoors_w_per_k=self.air_outdoors_w_per_k * scale,
            walls_outdoors_w_per_k=self.walls_outdoors_w_per_k * scale,
        )


def _rates(spec: RoomSpec, window_open: bool) -> Array:
    rates = np.zeros((7, 7))
    conduct(rates, _SINK, _AIR, spec.heater_air_w_per_k, spec.heater_j_per_k)
    conduct(rates, _AIR, _SINK, spec.heater_air_w_per_k, spec.air_j_per_k)
    conduct(rates, _AIR, _WALLS, spec.air_walls_w_per_k, spec.air_j_per_k)
    conduct(rates, _WALLS, _AIR, spec.air_walls_w_per_k, spec.walls_j_per_k)
    draught = spec.air_outdoors_w_per_k + (spec.window_w_per_k if window_open else 0)
    for node, w_per_k, j_per_k in (
        (_AIR, draught, spec.air_j_per_k),
        (_WALLS, spec.walls_outdoors_w_per_k, spec.walls_j_per_k),
    ):
        conduct(rates, node, _OUTDOORS, w_per_k, j_per_k)
        rates[_LOST, node] += w_per_k
        rates[_LOST, _OUTDOORS] -= w_per_k
    rates[_SINK, _POWER] = 1 / spec.heater_j_per_k
    rates[_AIR, _GAINS] = 1 / spec.air_j_per_k
    return rates


class Rooms:
    """A set of rooms, stepped together. Arrays hold one value a room."""

    def __init__(self, specs: Sequence[RoomSpec]) -> None:
        self.specs = tuple(specs)
        distinct = {spec: 2 * k for k, spec in enumerate(dict.fromkeys(specs))}
        self._closed = [distinct[spec] for spec in specs]
        self._systems = LinearSystems(
            [_rates(spec, window_open) for spec in distinct for window_open in (False, True)],
            self._closed,
        )
        capacities = [(s.air_j_per_k, s.heater_j_per_k, s.walls_j_per_k) for s in specs]
        self._j_per_k = np.array(capacities, dtype=float).reshape(-1, 3).T
        self._state: Array = np.zeros((7, len(specs)))
        self._state[:_LOST] = [spec.start_c for spec in specs]
        self.heat_in_j: Array = np.zeros(len(specs))
        self.gained_j: Array = np.zeros(len(specs))

    def step(
        self, dt_s: float, heat_j: Array, outdoor_c: Array | float, gains_w: Array | None = None
    ) -> None:
        """Spread `heat_j` over the step. `gains_w` has a row for the air, and one for the sinks."""
        if dt_s <= 0 or not self.specs:
            return
        self.heat_in_j += heat_j
        np.divide(heat_j, dt_s, out=self._state[_POWER])
        self._state[_OUTDOORS] = outdoor_c
        self._state[_GAINS] = 0 if gains_w is None else gains_w[0]
        if gains_w is not None:
            self._state[_POWER] += gains_w[1]
            self.gained_j += (gains_w[0] + gains_w[1]) * dt_s
        self._state = self._systems.advance(self._state, dt_s)

    def set_window(self, index: int, open: bool) -> None:
        self._systems.set_kind(index, self._closed[index] + open)

    def at_probes_c(self) -> Array:
        """A row for the air, and one for the heat sinks."""
        return self._state[:_WALLS].copy()

    def probes_mc(self) -> tuple[list[int], list[int]]:
        """What flawless air and heat-sink probes would read."""
        return read_pair_mc(self._state[:_WALLS])

    @property
    def air_c(self) -> Array:
        return self._state[_AIR, :]

    @property
    def sink_c(self) -> Array:
        return self._state[_SINK, :]

    @property
    def walls_c(self) -> Array:
        return self._state[_WALLS, :]

    @property
    def lost_j(self) -> Array:
        """The integral of the heat flow to the outdoors."""
        return self._state[_LOST, :]

    def stored_j(self) -> Array:
        """Heat held, counted from 0 C."""
        stored: Array = (self._state[:_LOST] * self._j_per_k).sum(axis=0)
        return stored

"""Hot-water tanks as stacks of equal layers, heated by boards and an element, drawn from the top.

A step runs the taps, then heat, losses and conduction, then lets warm water rise. Heat put in,
lost and drawn are each summed from their own flux, so their balance is a real check.
"""

import heapq
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hypocaust_hil.plant.draws import MAINS_C, TAP_C, USEFUL_C, WATER_J_PER_L_K, Draw
from hypocaust_hil.plant.linear import Array, LinearSystems, conduct
from hypocaust_hil.plant.outflow import run_tap
from hypocaust_hil.plant.probes import read_pair_mc

_WATER_W_PER_M_K = 0.64
_PROBE_HEIGHTS = (0.2, 0.75)
_NO_MEAN = -1e9
_NO_WATER_L = 1e-9

# The rows of the state that follow the layers.
_ONE, _POWER, _ELEMENT, _LOST = -4, -3, -2, -1


@dataclass(frozen=True)
class TankSpec:
    volume_l: float = 200
    height_m: float = 1.2
    layers: int = 12
    ua_w_per_k: float = 1.5
    air_c: float = 20
    mains_c: float = MAINS_C
    start_c: float = 60
    element_height: float = 0  # a share of the tank's; the boards heat the bottom

    @property
    def element_layer(self) -> int:
        return int(self.element_height * self.layers)

    @property
    def layer_l(self) -> float:
        return self.volume_l / self.layers


@dataclass
class _OpenTap:
    tank: int
    draw: Draw
    done: float = 0.0
    hottest_c: float = -math.inf


def _rates(spec: TankSpec) -> Array:
    count = spec.layers
    j_per_k = spec.layer_l * WATER_J_PER_L_K
    lid_m2 = spec.volume_l / 1000 / spec.height_m
    skin_m2 = np.full(count, 2 * math.sqrt(math.pi * lid_m2) * spec.height_m / count)
    skin_m2[0] += lid_m2
    skin_m2[-1] += lid_m2
    rates = np.zeros((count + 4, count + 4))
    for layer, w_per_k in enumerate(spec.ua_w_per_k * skin_m2 / skin_m2.sum()):
        rates[layer, layer] -= w_per_k / j_per_k
        rates[layer, _ONE] += w_per_k * spec.air_c / j_per_k
        rates[_LOST, layer] += w_per_k
        rates[_LOST, _ONE] -= w_per_k * spec.air_c
    between_w_per_k = _WATER_W_PER_M_K * lid_m2 * count / spec.height_m
    for layer in range(1, count):
        conduct(rates, layer, layer - 1, between_w_per_k, j_per_k)
        conduct(rates, layer - 1, layer, between_w_per_k, j_per_k)
    rates[0, _POWER] = rates[spec.element_layer, _ELEMENT] = 1 / j_per_k
    return rates


def _span_means(count: int) -> Array:
    """A matrix that gives, from the state, the mean of every span of layers, highest end first."""
    means = np.zeros((count, count, count + 4))
    for high in range(count):
        means[high, high + 1 :, _ONE] = _NO_MEAN
        for low in range(high + 1):
            means[high, low, low : high + 1] = 1 / (high + 1 - low)
    return means[::-1].reshape(count * count, count + 4).copy()


class Tanks:
    """A set of tanks, stepped together. Arrays hold one value a tank."""

    def __init__(self, specs: Sequence[TankSpec], draws: Sequence[Iterable[Draw]]) -> None:
        if len(draws) != len(specs) or len({spec.layers for spec in specs}) > 1:
            raise ValueError("tanks need one stream of draws each, and the same number of layers")
        self.specs = tuple(specs)
        self._layers = count = specs[0].layers if specs else 1
        distinct = {spec: k for k, spec in enumerate(dict.fromkeys(specs))}
        self._systems = LinearSystems([_rates(s) for s in distinct], [distinct[s] for s in specs])
        self._span_means = _span_means(count)
        self._probe_layers = np.array([int(height * count) for height in _PROBE_HEIGHTS])
        above_elements = [min(count - 1, spec.element_layer + 1) for spec in specs]
        self._thermostats = np.array(above_elements, int), np.arange(len(specs))
        self._layer_l = np.array([spec.layer_l for spec in specs])
        self._mains_c = np.array([spec.mains_c for spec in specs], dtype=float)
        self._state: Array = np.zeros((count + 4, len(specs)))
        self._state[:count] = [spec.start_c for spec in specs]
        self._state[_ONE] = 1

        self.heat_in_j: Array = np.zeros(len(specs))
        self.drawn_j: Array = np.zeros(len(specs))
        self.drawn_l: Array = np.zeros(len(specs))
        self.cold_l: Array = np.zeros(len(specs))
        self.missed_peaks = [0] * len(specs)

        self._streams = [iter(stream) for stream in draws]
        self._coming: list[tuple[float, int, Draw]] = []
        self._open: list[_OpenTap] = []
        for tank in range(len(specs)):
            self._await_draw(tank)

    def step(self, now_s: float, dt_s: float, heat_j: Array, element_j: Array | float = 0) -> None:
        """Advance from `now_s` by `dt_s`, with `heat_j` put in, `element_j` of it by elements."""
        if dt_s <= 0 or not self.specs:
            return
        end_s = now_s + dt_s
        while self._coming and self._coming[0][0] < end_s:
            _, tank, draw = heapq.heappop(self._coming)
            self._open.append(_OpenTap(tank, draw))
            self._await_draw(tank)
        if self._open:
            self._open = [tap for tap in self._open if self._run(tap, end_s)]
        self.heat_in_j += heat_j
        np.divide(heat_j - element_j, dt_s, out=self._state[_POWER])
        np.divide(element_j, dt_s, out=self._state[_ELEMENT])
        self._state = self._systems.advance(self._state, dt_s)
        self._let_warm_water_rise()

    def open_tap(self, tank: int, draw: Draw) -> None:
        """Begin a draw that is not in the tank's stream."""
        self._open.append(_OpenTap(tank, draw))

    def _await_draw(self, tank: int) -> None:
        draw = next(self._streams[tank], None)
        if draw is not None:
            heapq.heappush(self._coming, (draw.start_s, tank, draw))

    def _run(self, tap: _OpenTap, until_s: float) -> bool:
        """Deliver what the draw is owed by `until_s`, and say whether it goes on."""
        tank, draw = tap.tank, tap.draw
        elapsed_s = until_s - draw.start_s
        done = 1.0 if elapsed_s >= draw.duration_s else elapsed_s / draw.duration_s
        litres = draw.litres * (done - tap.done)
        tap.done = done
        if litres > _NO_WATER_L:
            spec = self.specs[tank]
            out = run_tap(self._state[:_ONE, tank], spec.layer_l, spec.mains_c, litres)
            self._state[:_ONE, tank] = out.layers_c
            self.drawn_l[tank] += out.litres
            self.cold_l[tank] += out.cold_litres
            self.drawn_j[tank] += out.heat_j
            tap.hottest_c = max(tap.hottest_c, out.hottest_c)
        if done == 1 and draw.litres > _NO_WATER_L and draw.peak_c > max(TAP_C, tap.hottest_c):
            self.missed_peaks[tank] += 1
        return done < 1

    def _let_warm_water_rise(self) -> None:
        # Mixing every inversion away is isotonic regression, whose closed form needs no loop:
        # layer i ends at the max over low <= i of the min over high >= i of mean(low..high).
        means = self._span_means.dot(self._state).reshape(self._layers, self._layers, -1)
        np.minimum.accumulate(means, axis=0, out=means)
        self._state[:_ONE] = np.maximum.reduce(means, axis=1)[::-1]

    def at_probes_c(self) -> Array:
        """A row for the water at the lower probes, and one for the upper."""
        return self._state.take(self._probe_layers, axis=0)

    def at_thermostats_c(self) -> Array:
        """The water just above each element, where a tank's own thermostat sits."""
        return np.asarray(self._state[self._thermostats])

    def probes_mc(self) -> tuple[list[int], list[int]]:
        """What flawless lower and upper probes would read."""
        return read_pair_mc(self.at_probes_c())

    @property
    def layers_c(self) -> Array:
        """A row for each tank, bottom layer first."""
        return self._state[:_ONE].T

    @property
    def lost_j(self) -> Array:
        """The integral of the heat flow through the insulation."""
        return self._state[_LOST, :]

    def stored_j(self) -> Array:
        """Heat held, counted from the mains temperature, as `drawn_j` is."""
        excess_k = (self._state[:_ONE] - self._mains_c).sum(axis=0)
        return np.asarray(excess_k * self._layer_l * WATER_J_PER_L_K)

    def usable_l(self) -> Array:
        """The litres at 40 C that the layers of 40 C or more make when mixed with mains water."""
        layers_c = self._state[:_ONE]
        excess_k = ((layers_c - self._mains_c) * (layers_c >= USEFUL_C)).sum(axis=0)
        return np.asarray(excess_k * self._layer_l / np.maximum(USEFUL_C - self._mains_c, 1))

    def hottest_c(self) -> Array:
        """Each tank's warmest layer, which is its top one."""
        return self._state[self._layers - 1, :]

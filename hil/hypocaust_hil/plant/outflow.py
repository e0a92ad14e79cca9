"""Water leaving a layered tank through a mixing valve.

The layers are stirred tanks in series. After v layer-volumes have passed, each layer holds water
from m layers below it with the Poisson weight exp(-v) v^m / m!, which is exact for any v.
"""

import math
from itertools import accumulate
from operator import mul
from typing import NamedTuple

import numpy as np

from hypocaust_hil.plant.draws import TAP_C, USEFUL_C, WATER_J_PER_L_K
from hypocaust_hil.plant.linear import Array

# The valve holds its position while this much of a layer leaves, at most.
_PORTION_LAYERS = 0.3


class Outflow(NamedTuple):
    layers_c: Array
    litres: float
    cold_litres: float
    heat_j: float  # counted from the mains temperature
    hottest_c: float


def _poisson(volume: float, count: int) -> list[float]:
    weights = [math.exp(-volume)]
    for m in range(1, count):
        weights.append(weights[-1] * volume / m)
    return weights


def _outlet_integral(top_first_k: list[float], weights: list[float]) -> float:
    """The outlet's excess temperature, integrated over the layer-volumes that left."""
    return sum(top_first_k) - sum(map(mul, top_first_k, accumulate(weights)))


def run_tap(layers_c: Array, layer_l: float, mains_c: float, tap_l: float) -> Outflow:
    """Deliver `tap_l` at the tap. Water above the tap's temperature is diluted from the mains."""
    count = len(layers_c)
    portions = max(1, math.ceil(tap_l / layer_l / _PORTION_LAYERS))
    wanted = tap_l / layer_l / portions
    tap_k, useful_k = TAP_C - mains_c, USEFUL_C - mains_c
    excess_k = layers_c[::-1] - mains_c
    left = cold = heat = 0.0
    hottest_k = float(excess_k[0])
    for _ in range(portions):
        before = excess_k.tolist()
        volume = wanted
        if before[0] > tap_k > 0:
            volume *= tap_k / before[0]
            mean_k = _outlet_integral(before, _poisson(volume, count)) / volume
            volume = wanted * tap_k / max(mean_k, tap_k)
        weights = _poisson(volume, count)
        heat += _outlet_integral(before, weights)
        excess_k = np.convolve(excess_k[::-1], weights)[count - 1 :: -1]
        low_k, high_k = sorted((before[0], float(excess_k[0])))
        if high_k < useful_k:
            cold += volume
        elif low_k < useful_k:
            cold += volume * (useful_k - low_k) / (high_k - low_k)
        left += volume
        hottest_k = max(hottest_k, high_k)
    return Outflow(
        layers_c=excess_k[::-1] + mains_c,
        litres=left * layer_l,
        cold_litres=cold * layer_l,
        heat_j=heat * layer_l * WATER_J_PER_L_K,
        hottest_c=hottest_k + mains_c,
    )

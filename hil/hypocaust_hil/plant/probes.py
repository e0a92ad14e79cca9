"""What a DS18B20 makes of a temperature."""

import numpy as np

from hypocaust_hil.plant.linear import Array

_STEPS_PER_K = 16


def read_pair_mc(rows_c: Array) -> tuple[list[int], list[int]]:
    """Two rows of temperatures, in millidegrees and steps of 1/16 K."""
    steps = np.rint(rows_c * _STEPS_PER_K)
    steps *= 1000 / _STEPS_PER_K
    first, second = steps.astype(np.int64).tolist()
    return first, second

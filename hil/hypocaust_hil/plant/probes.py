"""What probes make of a temperature: a DS18B20's steps, and each one's errors and faults."""

from collections.abc import Collection, Sequence
from random import Random

import numpy as np

from hypocaust_hil.plant.linear import Array
from hypocaust_hil.plant.traits import Probe

_STEPS_PER_K = 16
_LOOSE_LAG_S = 300  # of a probe that hangs in the air
_NOISE_BLOCK = 512

# The faults of the main probe, and of the second.
_MISSING = ({"probe-missing", "probes-missing"}, {"second-probe-missing", "probes-missing"})
_FROZEN = ({"probe-frozen", "probes-frozen"}, {"second-probe-frozen", "probes-frozen"})
_DISPLACED = ("probe-displaced", "second-probe-displaced")

Readings = tuple[list[int | None], list[int | None]]

# Every reading that there can be, so that thousands of probes share a few hundred objects.
_LOWEST_STEP = -256 * _STEPS_PER_K
_READINGS_MC = np.array(
    [int(step * 1000 / _STEPS_PER_K) for step in range(_LOWEST_STEP, -_LOWEST_STEP)], dtype=object
)


def read_pair_mc(rows_c: Array) -> tuple[list[int], list[int]]:
    """Two rows of temperatures, in millidegrees and steps of 1/16 K, within 256 K of zero."""
    steps = np.rint(rows_c * _STEPS_PER_K).astype(np.int64)
    first, second = _READINGS_MC.take(steps - _LOWEST_STEP, mode="clip").tolist()
    return first, second


class Probes:
    """Two probes for each heater. Arrays have a row for the main probes and one for the second."""

    def __init__(
        self, pairs: Sequence[tuple[Probe, Probe]], seeds: Sequence[str], true_c: Array
    ) -> None:
        def rows(name: str) -> Array:
            return np.array([[getattr(probe, name) for probe in pair] for pair in pairs], float).T

        self._offset_k, self._own_lag_s = rows("offset_k"), rows("lag_s")
        self._lag_s, self._lags = self._own_lag_s.copy(), bool(self._own_lag_s.any())
        self._noise_k = rows("noise_steps") / _STEPS_PER_K
        # Each heater has its own stream, so that it reads the same alone as among others.
        self._noisy = {
            k: np.random.default_rng(Random(f"{seeds[k]}/noise").getrandbits(64))
            for k in np.flatnonzero(self._noise_k.any(axis=0)).tolist()
        }
        self._errors_k: list[Array] = []
        self._tip_c = true_c
        self._faults: dict[int, set[str]] = {}
        self._unswapped: Readings = ([], [])
        self.displaced: list[tuple[int, int]] = []  # the row and the heater
        self.readings_mc = self._read()

    def set_faults(self, heater: int, faults: Collection[str]) -> None:
        self._faults[heater] = {kind for kind in faults if "probe" in kind}
        self._faults = {k: kinds for k, kinds in self._faults.items() if kinds}
        self.displaced = [
            (row, k)
            for k, kinds in self._faults.items()
            for row in (0, 1)
            if _DISPLACED[row] in kinds
        ]
        self._lag_s = self._own_lag_s.copy()
        for place in self.displaced:
            self._lag_s[place] = _LOOSE_LAG_S
        self._lags = bool(self._lag_s.any())
        self.readings_mc = self._read()

    def follow(self, dt_s: float, around_c: Array) -> None:
        """Let time pass, with each probe's tip in something at this temperature."""
        if self._lags:
            kept = np.exp(-dt_s / np.maximum(self._lag_s, 1e-9))
            around_c = around_c + (self._tip_c - around_c) * kept
        self._tip_c = around_c
        self.readings_mc = self._read()

    def _read(self) -> Readings:
        readings: Readings = read_pair_mc(self._tip_c + self._error_k())  # type: ignore[assignment]
        before, self._unswapped = self._unswapped, readings
        if not self._faults:
            return readings
        for k, kinds in self._faults.items():
            for row in (0, 1):
                if kinds & _FROZEN[row]:
                    readings[row][k] = before[row][k]
        main, second = shown = list(readings[0]), list(readings[1])
        for k, kinds in self._faults.items():
            if "probes-swapped" in kinds:
                main[k], second[k] = second[k], main[k]
            for row in (0, 1):
                if kinds & _MISSING[row]:
                    shown[row][k] = None
        return shown

    def _error_k(self) -> Array:
        if not self._noisy:
            return self._offset_k
        if not self._errors_k:
            block = np.zeros((_NOISE_BLOCK, *self._offset_k.shape))
            for k, rng in self._noisy.items():
                block[:, :, k] = rng.uniform(-1, 1, (_NOISE_BLOCK, 2))
            self._errors_k = list(block * self._noise_k + self._offset_k)
        return self._errors_k.pop()

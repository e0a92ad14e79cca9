"""Whether a tank's temperatures answer the heat that goes in. It is asked once a window.

A draw only ever cools, and shows that a probe is in the water, so it is never held against one.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.safety.probe_watch import ProbeWatch
from hypocaust_firmware.wire import faults

_LOSS_W_PER_L = 1  # over twice what a poor tank loses
_FROZEN_K = 5  # limits are heat, as the rise that it would give the whole tank
_NO_RISE_K = 10
_RUNNING_TAP_K = 10  # more patience near the mains temperature, where an open tap holds a probe
_MOVED_MK = 1000
_INVERTED_MK = 10_000
_INVERTED_WINDOWS = 3
_WARM_MC = 30_000  # below this the air or the mains may warm a tank
_UNEXPLAINED_MK = 3000
_CONDUCTED_MK = 200  # what a probe may gain in a window from the water above it


class TankPhysics:
    def __init__(self, config: Config, lower: ProbeWatch, upper: ProbeWatch) -> None:
        self._config, self._lower, self._upper = config, lower, upper
        self.loss_w = config.volume_l * _LOSS_W_PER_L
        self.disagree = False
        self._inverted = 0
        self._followed: ProbeWatch | None = None
        self._anchor_mc = self._unanswered_j = 0
        self._top: ProbeWatch | None = None
        self._top_mc = self._unexplained_mk = 0

    def review(self, surplus_j: int, boards_w: int, most_j: int, span_ms: int) -> str | None:
        """Judge a window, given the heat beyond any loss, and the most heat it can have had."""
        self._find_frozen()
        self._find_inversion()
        if self._heat_without_rise(surplus_j):
            return faults.HEAT_WITHOUT_RISE
        if self._rise_without_heat(most_j):
            return faults.RISE_WITHOUT_HEAT
        return None

    def heat_wave(self) -> bool:
        return False

    def _limit_j(self, kelvin: int, mc: int) -> int:
        if mc < self._config.mains_mc + 1000 * _RUNNING_TAP_K:
            kelvin += _RUNNING_TAP_K
        return kelvin * self._config.capacity_j_per_k

    def _find_frozen(self) -> None:
        # The upper probe rightly stands still while cold water under it warms, so stillness is
        # held against it only when it is the last one.
        for probe in (self._lower, self._upper):
            if probe.trusted_mc is not None:
                if probe.still_j < self._limit_j(_FROZEN_K, probe.trusted_mc):
                    return
                probe.freeze()

    def _find_inversion(self) -> None:
        # Warm water rises: if the lower probe stays far the warmer, one of the two is wrong.
        lower, upper = self._lower, self._upper
        lower_mc, upper_mc = lower.trusted_mc, upper.trusted_mc
        if lower_mc is None or upper_mc is None or lower_mc - upper_mc < _INVERTED_MK:
            self._inverted = 0
        else:
            self._inverted += 1
        self.disagree = self._inverted >= _INVERTED_WINDOWS
        stiller = lower if lower.still_windows > upper.still_windows else upper
        if self.disagree and stiller.still_windows >= _INVERTED_WINDOWS:
            stiller.freeze()

    def _heat_without_rise(self, surplus_j: int) -> bool:
        probe = self._upper if self._lower.trusted_mc is None else self._lower
        mc = probe.trusted_mc
        if mc is None:
            return False
        if probe is not self._followed or not surplus_j or abs(mc - self._anchor_mc) >= _MOVED_MK:
            self._followed, self._anchor_mc, self._unanswered_j = probe, mc, 0
            return False
        self._unanswered_j += surplus_j
        kelvin = _NO_RISE_K
        if probe is self._upper:  # all the water under it may have to be warmed first
            kelvin += max(0, mc - self._config.mains_mc) * 3 // 4000
        return self._unanswered_j >= self._limit_j(kelvin, mc)

    def _rise_without_heat(self, most_j: int) -> bool:
        # Heat enters at the bottom, so to warm a probe it must warm all the water under it.
        probe = self._lower if self._upper.trusted_mc is None else self._upper
        mc, before_mc, same = probe.trusted_mc, self._top_mc, probe is self._top
        if mc is None or mc < _WARM_MC:
            self._top = None
            return False
        self._top, self._top_mc = probe, mc
        if not same:
            self._unexplained_mk = 0
            return False
        under_percent = 70 if probe is self._upper else 15
        explained_mk = most_j * 100_000 // (self._config.capacity_j_per_k * under_percent)
        unexplained_mk = mc - before_mc - explained_mk - _CONDUCTED_MK
        self._unexplained_mk = max(0, self._unexplained_mk + unexplained_mk)
        return self._unexplained_mk >= _UNEXPLAINED_MK

"""How much more a tank's element warms the water over it than it would the whole tank.

That is taken at its worst until it has been measured. A tap, a thermostat or a slow probe can only
hide some of it, so the most that was ever seen counts, once it is unlikely that all hid some.
"""

from hypocaust_firmware.safety.physics import Physics
from hypocaust_firmware.safety.probe_watch import LAG_MS, ProbeWatch

_K = 1_000_000
GAIN_MAX_PM = 2420  # an element at half the height, on a supply that is a tenth high
GAIN_LOW_PM = 1700  # one that is under the lower of two probes
_FLOOR_PM = 1400  # no less is believed
_LEAST_PM = 750  # a lesser gain is of heat that did not all reach the probe
_HIDING_MK = 20_000  # a trickle under a slow probe hides more of a faster rise
_STRIDE_UK = 3 * _K  # the heat of one measurement
_STEADY_MS = 3 * LAG_MS // 2  # from then on a slow probe rises nearly as fast as its water
_COLD_MC, _LUKEWARM_MC = 30_000, 40_000
_QUIET_MK, _QUIET_MS = 4000, 6 * LAG_MS  # a trickle would cool the probe by more, in this time
_BELIEVED = 2  # reheats
_TENTH = 10  # flash keeps the most that was seen, in tenths, and then a digit for the reheats


def most_gain_pm(kept: int) -> int:
    """With 15 % to spare."""
    seen_pm = kept // _TENTH * 115 if kept % _TENTH == _BELIEVED else GAIN_MAX_PM
    return max(_FLOOR_PM, min(GAIN_MAX_PM, seen_pm))


class Gain:
    def __init__(self) -> None:
        self._stride_uk = self._from_mc = self._rising_ms = self._quiet_mk = 0

    def measure(self, span_ms: int, heat: Physics, upper: ProbeWatch, drawn_uk: int) -> None:
        """Count the reheats that pass lukewarm at nearly the best pace, without a break.

        One from cold is enough, if the tank then keeps its heat.
        """
        mc = upper.trusted_mc or 0
        tenths, reheats = divmod(heat.gain, _TENTH)
        self._quiet_mk += min(0, upper.moved_mk)
        if reheats and self._quiet_mk > 0 and heat.undriven_ms >= _QUIET_MS and mc >= _LUKEWARM_MC:
            reheats = _BELIEVED
        self._stride_uk += drawn_uk
        self._rising_ms += span_ms * (self._rising_ms > 0)
        # Large boards could pass for an element that has no supply.
        if not self._from_mc or heat.drawn_j <= 2 * heat.most_j:
            self._from_mc, self._stride_uk, self._rising_ms = mc, 0, 0
        elif self._stride_uk >= _STRIDE_UK:
            from_mc = self._from_mc
            gain_pm = (mc - from_mc) * _K // self._stride_uk
            gain_pm += gain_pm * max(0, upper.lead_mk) // _HIDING_MK
            self._from_mc, self._stride_uk = mc, 0
            tenths = max(tenths, min(GAIN_MAX_PM, gain_pm) // 100)
            if gain_pm < _LEAST_PM:
                self._quiet_mk *= not self._rising_ms + reheats  # it has stalled
                self._rising_ms = 0
            elif from_mc < _LUKEWARM_MC:
                self._rising_ms += 1  # which starts it
                self._quiet_mk = _QUIET_MK if mc < _COLD_MC else self._quiet_mk
            elif self._rising_ms > _STEADY_MS and gain_pm >= 80 * tenths:
                reheats, self._rising_ms = min(_BELIEVED, reheats + 1), 0
        heat.gain = tenths * _TENTH + reheats

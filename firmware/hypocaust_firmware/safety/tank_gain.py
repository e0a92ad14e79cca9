"""How much more a tank's element warms the water over it than it would the whole tank.

That is taken at its worst until it has been measured. A rise is measured from the upper probe's
first move until it has settled, so neither a slow probe nor cold water under it hides any. A tap
may, so the most that was ever seen counts, once it is unlikely that all hid some.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.safety.physics import Physics
from hypocaust_firmware.safety.probe_watch import LAG_MS, ProbeWatch
from hypocaust_firmware.safety.tank_probes import WARM_MC

_K = 1_000_000
GAIN_MAX_PM = 2420  # an element at half the height, on a supply that is a tenth high
GAIN_LOW_PM = 1700  # one that is under the lower of two probes
_FLOOR_PM = 1200  # no less is believed
_LEAST_PM = 750  # a lesser gain is of heat that did not all reach the probe
_AIR_PM = 150  # warm air may raise a cold tank at this pace, while its element has no supply
_BOARDS_PM = 250  # of a rise; more of their heat could pass for an element's that has no supply
# A slow probe is late to show the pace. By then a tap may take much of the heat, if the water has
# come far on its way from the mains' temperature. These figures are fitted to simulated tanks.
_SLOW_UK_PER_S, _HIDING_S, _HIDDEN_PM = 4000, 1000, 500
_MAINS_MC, _HEATED_MC = 25_000, 57_000
_STRIDE_UK = _K  # the heat over which the pace is taken
_ENOUGH_UK, _ENOUGH_S = 2_500_000, 120  # of heat, or what came before the first move weighs much
# A slow probe rises on after the supply has ended, so each unit of weight takes this much heat.
_UNIT_UK, _UNIT_S = 1_250_000, 330
_COLD_MC, _HOT_MC = 30_000, 50_000
_CHILL_MK = 1000
_SETTLED_MS = 3_600_000
_LOSS_MJ = 1_000_000_000  # more than a tank loses meanwhile, unless a tap runs
_HINT, _LIKELY, _SURE = 1, 2, 3  # the weight of a rise, and of all so far
_TENTH = 10  # flash keeps the most that was seen, in tenths, and then a digit for that weight


def most_gain_pm(kept: int) -> int:
    """With 30 % to spare, or 15 % once it is sure."""
    tenths, weight = divmod(kept, _TENTH)
    seen_pm = tenths * (160 - 15 * weight) if weight >= _LIKELY else GAIN_MAX_PM
    return max(_FLOOR_PM, min(GAIN_MAX_PM, seen_pm))


class Rise:
    def __init__(self) -> None:
        self._rise_mk = self._fall_mk = self._heat_uk = self._settling_ms = self._weight = 0
        self._stride_mk = self._stride_uk = self._best_pm = self._chilled_mc = self._boards_uk = 0
        self._broken = False  # the heat of this stride

    def measure(
        self, span_ms: int, heat: Physics, lower_mc: int, upper: ProbeWatch, config: Config
    ) -> bool:
        """Whether the rise is over."""
        mc, rise_mk, per_k = upper.trusted_mc or 0, max(0, upper.moved_mk), config.capacity_j_per_k
        drawn_j = heat.drawn_j
        if not self._rise_mk:
            if not (rise_mk and drawn_j):
                return False
            # A tap hides least of a rise from cold, and would chill a bottom that is warm.
            self._weight = _SURE if lower_mc >= WARM_MC else _LIKELY if mc < _COLD_MC else _HINT
            self._chilled_mc = lower_mc - _CHILL_MK
        if rise_mk and (lower_mc < self._chilled_mc or self._fall_mk > _CHILL_MK):
            self._weight = _HINT
        self._rise_mk += rise_mk
        self._fall_mk += rise_mk - upper.moved_mk
        self._settling_ms = (self._settling_ms + span_ms) * (not rise_mk)
        self._boards_uk += heat.most_j * _K // per_k * (self._settling_ms < LAG_MS)
        spoilt = not mc or self._fall_mk > _LOSS_MJ // per_k
        spoilt |= self._best_pm < _AIR_PM and self._heat_uk > 2 * _STRIDE_UK
        # A probe that has frozen also ceases to rise, but it does not fall.
        over = spoilt or (self._settling_ms >= _SETTLED_MS and upper.moved_mk < 0)
        self._stride(rise_mk, drawn_j * _K // per_k, over, heat.gain % _TENTH < _LIKELY)
        if over:
            self._learn(heat, config, not spoilt and mc >= _HOT_MC)
        return over

    def _learn(self, heat: Physics, config: Config, sound: bool) -> None:
        """Any rise that was large enough may raise the gain. Only a `sound` one bears it out."""
        heat_uk, rate_uk = self._heat_uk, config.resistance_w * _K // config.capacity_j_per_k
        own = self._boards_uk < _BOARDS_PM * self._rise_mk
        if own and heat_uk > _ENOUGH_UK + _ENOUGH_S * rate_uk:
            tenths, weight = divmod(heat.gain, _TENTH)
            worth = min(self._weight, heat_uk // (_UNIT_UK + _UNIT_S * rate_uk))
            gain_pm = self._rise_mk * _K // heat_uk
            if weight < _LIKELY:
                fast_uk = max(0, rate_uk - _SLOW_UK_PER_S) * _HIDING_S
                hidden_pm = fast_uk // (_HEATED_MC - min(_MAINS_MC, self._chilled_mc))
                # A slow start may have been the boards', while the element had no supply.
                gain_pm = max(gain_pm, 5 * self._best_pm // 6)
                gain_pm += gain_pm * min(_HIDDEN_PM, hidden_pm) // 1000
            if sound and gain_pm >= max(_LEAST_PM, 80 * tenths):
                weight = min(_SURE, weight + worth)
            heat.gain = max(tenths, min(GAIN_MAX_PM, gain_pm + 50) // 100) * _TENTH + weight

    def _stride(self, rise_mk: int, drawn_uk: int, last: bool, wary: bool) -> None:
        """Count the heat. If `wary`, leave out what a thermostat or a tap may have kept away."""
        self._stride_mk += rise_mk
        self._stride_uk += drawn_uk
        self._broken |= not drawn_uk
        if self._stride_uk > _STRIDE_UK * (not last):
            pace_pm = self._stride_mk * _K // self._stride_uk
            self._best_pm = max(self._best_pm, pace_pm * (not self._broken))
            if 5 * pace_pm >= 4 * self._best_pm * wary:
                self._heat_uk += self._stride_uk
            else:
                self._weight = min(_LIKELY, self._weight)
            self._stride_mk, self._stride_uk, self._broken = 0, 0, False

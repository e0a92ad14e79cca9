"""A tank's two probes, checked against each other and against the heat that goes in."""

from hypocaust_firmware.safety.physics import Physics
from hypocaust_firmware.safety.probe_watch import LAG_MS, PLAY_MK, SMOOTH_MS, ProbeWatch
from hypocaust_firmware.wire import faults

WARM_MC = 36_000  # a probe that is out of its pocket settles at least 1 K under this
_HOUR_MS, _DAY_MS = 3_600_000, 86_400_000
_CALM_MS = 12 * _HOUR_MS
_AIR_MC = 25_000
_MAINS_MC = 31_000  # no probe reads as much of mains water
APART_MK, _SURE_MK = 12_000, 11_000  # more than two probes' offsets
_MISSED_MK, _HELD_MK = 5000, 1000
_PROOF_MK = 3000
_UNSEEN_UK = 8_000_000
# The element's heat that a rise of the lower probe is worth, unless mains water may be its cause.
SURE_PM, UNSURE_PM = 2000, 750


class CrossCheck:
    def __init__(self, lower: ProbeWatch, upper: ProbeWatch, j_per_k: int) -> None:
        self._lower, self._upper, self._j_per_k = lower, upper, j_per_k
        self.inverted = False
        self._inverted_ms = self._unheated_ms = self._loud_ms = 0
        self._seen_mk = self._apart_mk = self._lower_rise_mk = 0
        self.mains_mc = _MAINS_MC  # the warmest that it may be
        self._still_ms = self._settled_mc = 0
        self._level_mc = self._level_ms = self._unseen_uk = self._pool_uk = 0

    def review(self, span_ms: int, heat: Physics, driven_uk: int, element_w: int) -> int:
        """Doubt a probe that lies, and say how much of the element's heat the lower one answers."""
        lower = self._lower
        self._unheated_ms = (self._unheated_ms + span_ms) * (not driven_uk + heat.boards_j)
        self._compare_moves(span_ms, heat)
        self._find_inversion(span_ms, heat)

        # Only heat from under it warms a probe faster than the water over it can.
        loud = 12_000 * heat.boards_j > element_w * span_ms
        self._loud_ms = 3 * LAG_MS if loud else self._loud_ms - span_ms
        # The boards' heat may be confined to the sixth of the tank that is under the probe.
        boards_uk = heat.boards_j * 1_000_000 // self._j_per_k
        pool_uk = self._pool_uk * LAG_MS // (LAG_MS + span_ms) + 6 * boards_uk
        self._pool_uk = max(0, pool_uk - 1000 * max(0, lower.moved_mk))
        rise_mk = min(lower.moved_mk, max(0, lower.moved_mk - pool_uk // 1000))
        self._seen_mk = max(0, self._seen_mk + rise_mk - span_ms // 900 - driven_uk // 3000)
        if self._loud_ms > 0 or heat.undriven_ms > LAG_MS:
            self._seen_mk = 0
        lower_mc = lower.trusted_mc or 0
        if self._seen_mk >= _PROOF_MK and lower_mc >= WARM_MC:  # well over any mains
            heat.element = 1
        self._find_bypass(heat)
        self._find_deaf(span_ms, boards_uk * loud)
        # The mains is no warmer than a draw has lately left the probe.
        mains_mc = min(lower_mc, _MAINS_MC) if lower.lead_mk < -_PROOF_MK else _MAINS_MC
        self.mains_mc = mains_mc = min(mains_mc, self.mains_mc + span_ms // 3600)
        seen = heat.element > 0 or self._seen_mk > 2 * PLAY_MK  # conduction gives it less
        sure = heat.element + (lower_mc >= mains_mc) > 0
        return seen * (SURE_PM if sure else UNSURE_PM)

    def _compare_moves(self, span_ms: int, heat: Physics) -> None:
        """Say which of each probe's moves the other should feel, and what may hold it still."""
        lower, upper = self._lower, self._upper
        lower_mc, upper_mc, other_mk = lower.trusted_mc or 0, upper.trusted_mc or 0, upper.moved_mk
        # A high element does not move the lower probe, but the water over it can hold it still.
        under = upper_mc > lower_mc + _HELD_MK
        high = heat.element <= 0 and under
        if other_mk > 0:
            other_mk *= heat.element >= 0
        elif high and lower_mc >= WARM_MC:  # so only a draw must reach it
            other_mk *= upper.lead_mk < -_HELD_MK
        if high and not heat.element and _HOUR_MS < lower.still_ms < heat.awake_ms - LAG_MS:
            lower.missed_mk = 0  # it has shown life, and the element may be high
        # One that came to rest slowly may stay so for days, or until the top cools.
        if lower.still_ms <= span_ms:
            self._settled_mc = (upper_mc - _PROOF_MK) * (self._still_ms >= _HOUR_MS)
            self._still_ms //= 2  # it may toggle as it settles
        self._settled_mc *= high and upper_mc > self._settled_mc
        self._still_ms = max(self._still_ms, lower.still_ms)
        # Heat that holds one probe level, though it lives, may hold the other too.
        heated = self._unheated_ms < _HOUR_MS
        if not self._settled_mc or lower.still_ms >= 3 * _DAY_MS:
            held = under or (heated and upper.still_ms < _HOUR_MS < upper.calm_ms)
            self._find_frozen(span_ms, lower, other_mk, held, high)
        # Water that warms under a hotter top does not move it, and heat may make up for a draw.
        other_mk = min(0, lower.moved_mk) if under else lower.moved_mk
        held = heated and lower.still_ms < _HOUR_MS < lower.calm_ms
        self._find_frozen(span_ms, upper, other_mk, held, heated)

    def _find_frozen(
        self, span_ms: int, probe: ProbeWatch, other_mk: int, held: bool, excused: bool
    ) -> None:
        """Warm water always cools, but cold water may stand at the temperature of the air.

        A probe gets twice the time to cool if it may be `held`, and to follow if it is `excused`.
        """
        probe.missed_mk += min(abs(other_mk), span_ms // 240)  # a draw takes time to reach it
        missed = probe.missed_mk >= _MISSED_MK
        unheated_ms = min(probe.calm_ms, self._unheated_ms) * (not held)
        if (probe.plausible_mc or 0) < WARM_MC:
            frozen, calm_ms = missed and probe.still_ms >= _DAY_MS, 0
        else:
            given_ms = 5 * _HOUR_MS // 2 << excused if missed else 6 * _HOUR_MS << held
            frozen = probe.still_ms >= given_ms
            calm_ms = max(unheated_ms, probe.calm_ms * missed >> (probe is self._upper))
        if frozen or calm_ms >= _CALM_MS:
            probe.doubt(faults.FROZEN_PROBE, 0 if frozen else 2 * PLAY_MK)

    def _find_inversion(self, span_ms: int, heat: Physics) -> None:
        """Warm water rises: if the lower probe stays far the warmer, one of the two is wrong.

        A small tank soon mixes again, but no draw leaves its top colder than its bottom.
        """
        lower, upper = self._lower, self._upper
        self._inverted_ms += span_ms
        lower_mc, upper_mc = lower.trusted_mc, upper.trusted_mc
        if lower_mc is None or upper_mc is None or lower_mc - upper_mc < APART_MK:
            self._inverted_ms, self.inverted = 0, False
            return
        drawn = upper.lead_mk < -_PROOF_MK and lower_mc + lower.lead_mk - upper_mc >= _SURE_MK
        drawn &= heat.awake_ms > LAG_MS  # until then the slopes may not show in full
        self.inverted |= self._inverted_ms >= (SMOOTH_MS if drawn else 3 * LAG_MS)
        stiller = lower if lower.still_ms > upper.still_ms else upper
        if self._inverted_ms >= 3 * LAG_MS and stiller.still_ms >= _HOUR_MS:
            stiller.doubt(faults.FROZEN_PROBE, 0)

    def _find_bypass(self, heat: Physics) -> None:
        """Heat from under the lower probe cannot reach the upper one without passing it."""
        lower, upper = self._lower, self._upper
        self._apart_mk += upper.moved_mk + 2 * min(0, lower.moved_mk)
        self._lower_rise_mk += max(0, lower.moved_mk)
        if (
            self._apart_mk <= 0
            or lower.trusted_mc is None
            or upper.trusted_mc is None
            or upper.trusted_mc - lower.trusted_mc - max(0, lower.lead_mk) < APART_MK
        ):
            self._apart_mk = self._lower_rise_mk = 0
        elif self._apart_mk >= _PROOF_MK and heat.flight_uk > 100_000:
            by_element = heat.undriven_ms < _HOUR_MS
            if self._lower_rise_mk <= 2 * PLAY_MK and (heat.element > 0 or not by_element):
                lower.doubt(faults.PROBE_DISPLACED, APART_MK)
            elif by_element and not self._seen_mk:
                heat.element = -1
            self._apart_mk = self._lower_rise_mk = 0

    def _find_deaf(self, span_ms: int, boards_uk: int) -> None:
        """The boards heat the bottom, so the lower probe must feel them start or stop.

        A tap that could hide that would leave the top cold too. A lesser one, or a loop, may
        hold the probe level under boards that never stop, but not for a day and as cool as a room.
        """
        lower_mc, upper_mc = self._lower.trusted_mc or WARM_MC, self._upper.trusted_mc or 0
        if abs(lower_mc - self._level_mc) > 1000 or not lower_mc < WARM_MC < upper_mc - APART_MK:
            self._level_mc, self._unseen_uk, self._level_ms = lower_mc, 0, 0
        self._unseen_uk += boards_uk
        level_ms = span_ms * (lower_mc < _AIR_MC) if self._loud_ms > 0 else _DAY_MS
        self._level_ms = min(_DAY_MS, self._level_ms + level_ms)
        if self._unseen_uk >= _UNSEEN_UK and self._level_ms >= _DAY_MS:
            self._lower.doubt(faults.PROBE_DISPLACED, APART_MK)

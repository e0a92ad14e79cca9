"""How much heat the water over a tank's element could take unseen, and stay under its trip.

That rests on what the upper probe has shown: how hot the water was when the probe was last surely
in it. How far the heat warms that water is in tank_gain.py.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.safety.physics import Physics
from hypocaust_firmware.safety.probe_watch import SMOOTH_MS, ProbeWatch
from hypocaust_firmware.safety.tank_gain import GAIN_MAX_PM
from hypocaust_firmware.safety.tank_probes import WARM_MC

FIRST_MC = 60_000  # the water is taken to be this hot, until the probe shows otherwise
TEPID_MC = 37_000  # a probe that is cooling may soon be no warmer than air
PLUNGE_MK, _CALM_MK = 1500, 500  # in ten minutes
PLUNGE_MS = 3_600_000  # a probe in the air has settled by then
_K = 1_000_000
_MOST_UK = 18 * _K  # that may rest on the element being low
_AHEAD_MK = 5000
_LATE_MS = 140_000  # a probe may have come out this long before it is seen to fall
_HEATED_MC = 65_000  # the limit stops the element before its water is hotter
_MARGIN_MK, SPARE_MK = 5000, 4000  # for a probe that reads low
_DRAW_MK = 2000
_HANGING_MC = 27_000  # 2 K more than a probe that low reads of air at 30 C
_FLUSHED_MC, _DEEP_MK = 20_000, 3000
_REACHED = 1  # a draw has reached the probe; one more, and it has taken the probe well down
_EDGE_MC = 40_000  # in cooler water, the heat over the probe makes up for the cold under it


class Headroom:
    def __init__(self, config: Config) -> None:
        self._trip_mc = config.trip_mc
        late_j = config.resistance_w * (_LATE_MS // 1000)
        self._late_mk = GAIN_MAX_PM * late_j // config.capacity_j_per_k
        self.known_mc = FIRST_MC  # the hottest that the water can have been when the debt began
        self.plunging_ms, self._drawn = 0, 0
        # The lowest that the probe could end in the air, and the fall that would prove it is not.
        self._bound_mc = self._needed_mk = -(2**20)
        self.gain_pm = GAIN_MAX_PM
        self._ahead_mk = self._answer_mk = self._spare_mk = 0
        self._floor_mc = 2**20  # the reading that a warm probe must pass to prove anything anew

    def allowance_uk(self, known_mc: int) -> int:
        room = (self._trip_mc - _MARGIN_MK + self._spare_mk - known_mc) * _K
        return max(min(_MOST_UK, room // self.gain_pm), room // GAIN_MAX_PM)

    def note(self, span_ms: int, upper: ProbeWatch, mc: int, heat: Physics, drawn_uk: int) -> None:
        """The water is no cooler than the probe says, and may be ahead of it.

        A probe that was rising when it came out had not yet shown all the heat, and its slope is
        minutes old. Under a cold one the debt has the rest, until a fall clears that debt.
        """
        flight_mk, undriven_ms = heat.coming_uk // 1000, heat.undriven_ms
        ahead_mk = self._ahead_mk
        if upper.moved_mk < 0 < self._needed_mk and (self.plunging_ms or ahead_mk > _AHEAD_MK):
            ahead_mk += drawn_uk * self.gain_pm // _K - upper.moved_mk  # it may be in the air
        elif upper.moved_mk > 0 < undriven_ms <= _LATE_MS:  # its rise has outlasted that heat
            ahead_mk -= self._late_mk * span_ms // _LATE_MS
        else:
            ahead_mk -= span_ms // 120
        late_mk = max(flight_mk // 4, min(flight_mk, self._late_mk) * (not undriven_ms))
        ahead_mk = max(0, ahead_mk, upper.lead_mk + late_mk)
        self._ahead_mk = ahead_mk = min(ahead_mk, max(_AHEAD_MK, _HEATED_MC - mc))
        if mc < WARM_MC:
            ahead_mk = min(max(_AHEAD_MK, self._late_mk), ahead_mk)
        self.known_mc = known_mc = max(self.known_mc, mc + ahead_mk)
        # One that hangs as warm as this cannot read as low as the margin allows.
        spare_mk = max(self._spare_mk, mc + min(0, upper.lead_mk) - _HANGING_MC)
        settled = mc < TEPID_MC and not self.plunging_ms and heat.awake_ms > SMOOTH_MS
        self._spare_mk = max(0, min(SPARE_MK, spare_mk, known_mc - _EDGE_MC)) * settled

    def cooled(
        self, span_ms: int, upper: ProbeWatch, mc: int, flight_uk: int, debt_uk: int
    ) -> bool:
        """Whether the probe, at `mc`, has just shown by a fall that it is in the water.

        A warm one shows it at the start of a plunge, and while it cools too slowly to be bound for
        any air. One that hangs in the air plunges once, so the rest of that plunge shows nothing.
        A second one is a draw, and so is a fall of 2 K beyond the 1 K an hour by which the air may
        drift, of which a gentle rise under heat makes up all but a quarter. A brisk or a long rise
        under heat shows how cool the water is.
        """
        fall_mk, rise_mk, lead_mk = max(0, -upper.moved_mk), max(0, upper.moved_mk), upper.lead_mk
        heated, needed_mk = flight_uk > _K // 2, self._needed_mk
        if not self.plunging_ms or mc + 2 * lead_mk >= WARM_MC:
            needed_mk = needed_mk + span_ms // 3600 if needed_mk > 0 else _DRAW_MK
            needed_mk = 0 if mc >= WARM_MC else min(_DRAW_MK, needed_mk)
        if heated and rise_mk and needed_mk > 0:
            needed_mk = max(needed_mk - rise_mk, _DRAW_MK // 4, self._ahead_mk // 12)
        self._needed_mk = needed_mk - fall_mk
        # The mean of one that has frozen goes on falling for minutes, but its reading does not.
        shown = 0 <= needed_mk < fall_mk and mc < max(WARM_MC, self._floor_mc)
        if shown or rise_mk:
            self._floor_mc = mc
        if shown:
            known_mc = mc - lead_mk // 10 + self._ahead_mk
            if mc < WARM_MC:  # it may have come out before that fall, but the debt bounds the heat
                owed_mk = max(0, debt_uk - 2 * _K) * self.gain_pm // _K
                known_mc = min(known_mc + _DRAW_MK, self.known_mc + owed_mk)
                self._ahead_mk = min(_AHEAD_MK, self._ahead_mk)
            self.known_mc, self._drawn = known_mc, 0  # this counts the draw so far
        self._answer_mk = max(0, self._answer_mk + upper.moved_mk) * heated
        if self._answer_mk >= (PLUNGE_MK // 2 if lead_mk > PLUNGE_MK else 2 * _DRAW_MK):
            self._answer_mk = 0
            self.known_mc = min(self.known_mc, mc + max(_AHEAD_MK, flight_uk // 1200))
        if lead_mk > -_CALM_MK or self.plunging_ms >= PLUNGE_MS:
            self.plunging_ms = 0
        elif self.plunging_ms or (fall_mk and lead_mk < -PLUNGE_MK):
            self.plunging_ms += span_ms
        return shown

    def kept_plunging(self, span_ms: int, upper: ProbeWatch, mc: int) -> bool:
        """Whether a plunge has not slowed as it would in the air, so was lately in the water."""
        bound_mc = mc + 2 * min(0, upper.lead_mk)
        shown = bound_mc < self._bound_mc - 4 * PLUNGE_MK
        minutes = self.plunging_ms // SMOOTH_MS  # a slope takes two to show in full
        if shown or minutes == 1:
            self._bound_mc = bound_mc
        # Only by degrees, since a reading that comes late flattens the slope for a moment.
        self._bound_mc += max(0, bound_mc - self._bound_mc) * span_ms // (span_ms + SMOOTH_MS)
        wet_mc = mc - upper.lead_mk // 4  # what it read before, if it has just come out
        if minutes < 2:
            shown &= mc >= WARM_MC
        elif shown:  # so it did not come out as it rose, and a draw began the fall
            fell = wet_mc + self._ahead_mk < self.known_mc
            self._ahead_mk, self._drawn = 0, max(self._drawn, _REACHED + fell)
        if shown:
            self.known_mc = min(self.known_mc, wet_mc + self._ahead_mk)
        return shown

    def settle(self, mc: int, lower_mc: int) -> None:
        """Allow for the cold water that a draw has left under the probe, once its plunge ends.

        A probe that came out during that draw, and hangs as warm as this, does not read as low as
        the margin allows. If it had first fallen well down in the water, and the bottom is cold,
        the water over the element is also cooler than the probe last showed.
        """
        if self._drawn and not self.plunging_ms:
            deep_mk = _DEEP_MK * (self._drawn > _REACHED)
            deep_mk = max(0, min(deep_mk, (min(mc, _FLUSHED_MC) - lower_mc) * 2 // 5))
            less_mk = (deep_mk + max(0, mc - _HANGING_MC - SPARE_MK)) * (mc < TEPID_MC)
            self._drawn = 0
            self.known_mc = min(self.known_mc, max(_EDGE_MC, self.known_mc - less_mk))

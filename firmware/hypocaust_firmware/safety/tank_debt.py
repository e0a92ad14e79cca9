"""The heat that has gone into a tank, and that no probe has answered.

A thermostat or a contactor in series, a running tap and a probe out of its pocket all look alike:
heat seems to go nowhere. Only the last is a danger. So each source runs up a debt, which the
probes' rise pays off, and rests while its debt is all that the water could take unseen. The debt
also shrinks by what any tank loses, which pays for retries. No latch is needed.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.safety.physics import Physics
from hypocaust_firmware.safety.probe_watch import LAG_MS, SMOOTH_MS, ProbeWatch
from hypocaust_firmware.safety.tank_probes import APART_MK, WARM_MC

REST_MS = 1_200_000  # a rest this long is worth an alarm
CLOSING_MS = 1_800_000  # boards that have paused for this long shut down
_K = 1_000_000
_GAIN_MAX_PM = 2400  # an element at half the height, on a supply that is a tenth high
_GAIN_LOW_PM = 1700  # one that is under the lower of two probes
_GAIN_MIN_PM = 1200
_GAUGES_KEPT = 20
_STILL_PM = 800  # water that gains less is flowing
_MOST_UK = 18 * _K  # that may rest on a gain that was learned
_AT_ONCE_UK = 14 * _K
_BOARDS_UK = 10 * _K
_CREDIT_UK = 4 * _K
_COOL_MC, _SOON_COLD_MC = 30_000, 45_000
_RETRY_UK = _K
_KEPT_UK = 4 * _K  # while the upper probe is mute
_TRY_UK, _LEAST_TRY_UK = 2 * _K, 600_000
_OWING_UK = 1_500_000
_FIRST_MC, _STEP_MK, _STEPS = 60_000, 5000, 4
_COOLER = 128  # one such step, in the number that flash keeps
_TRY_MS = 8 * LAG_MS  # at this pace an allowance lasts until the night's supply comes round
_LEAST_LOSS_W = 20
_AHEAD_MK = 5000
_HEATED_MC = 65_000  # the limit stops the element before its water is hotter
_MARGIN_MK = 3000  # for a probe that reads low
_DRAW_MK = 2000
_PLUNGE_MK, _CALM_MK = 1500, 500  # in ten minutes
_PLUNGE_MS = 3_600_000  # a probe in the air has settled by then


class Debt:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.rested_ms = self.paused_ms = 0  # how long the element, and the boards, have rested
        self._element_uk = self._boards_uk = self._fresh_uk = self._fresh_ms = self._owing = 0
        self._ahead_mk = self._try_uk = self._tried_ms = self._bound_mc = self._answer_mk = 0
        self._known_mc = _FIRST_MC  # the hottest that the water can have been when the debt began
        self._plunging_ms = 0
        self._flowing = False  # a tap may be carrying the heat off, which a long rest would show
        self._mute_ms = 0  # until the upper probe can show a small answer
        self._retries = self._rising_ms = self._rise_mk = self._heat_uk = self._last_pm = 0
        self._gauged = self._low = self._risen = False
        self._gain_pm = self._needed_mk = self._credit_uk = self._cool = 0

    def review(
        self,
        span_ms: int,
        heat: Physics,
        lower: ProbeWatch,
        upper: ProbeWatch | None,
        seen: bool,
        supplied: bool | None,
    ) -> None:
        """`upper` is a probe over the element, and `seen` says that the lower one is over it too.

        Unless the element is `supplied`, its allowance is kept for when it is. None says that the
        hour is not known, so the allowance is spent in tries.
        """
        per_k, sparing = self._config.capacity_j_per_k, not supplied
        self._low = heat.element > 0 and self._config.second_probe
        owing, lower_mc = heat.owing, lower.trusted_mc or 0
        if owing != self._owing:  # from before a power cut, which must not wipe the slate
            self._known_mc = _FIRST_MC - owing // _COOLER * _STEP_MK
            self._element_uk = min(owing % _COOLER // 2 * _K, self._allowance_uk(self._known_mc))
            self._boards_uk = owing % 2 * (_BOARDS_UK - self._element_uk // 2 + _RETRY_UK)
        paid_uk = _LEAST_LOSS_W * 1000 * span_ms // per_k
        drawn_off_uk = 250 * max(0, -lower.moved_mk)  # the least that a draw has taken away
        paid_uk += drawn_off_uk
        lower_uk = 2000 * max(0, lower.moved_mk)
        drawn_uk, settled = heat.drawn_j * _K // per_k, True
        self._mute_ms -= span_ms
        self._flowing &= heat.undriven_ms < 3 * LAG_MS
        upper_mc, cold = 0, False
        if upper:
            upper_mc = upper.trusted_mc or 0
            # The tail of a plunge that began before the restart vouches for nothing.
            calm = upper.lead_mk > -_CALM_MK
            if self._bound_mc or heat.awake_ms > (3 * SMOOTH_MS if calm else _PLUNGE_MS):
                self._vouch(span_ms, upper, upper_mc, heat.flight_uk)
            self._known_mc = max(self._known_mc, upper_mc + self._ahead_mk)
            self._gauge(span_ms, upper, drawn_uk)
            settled = upper.calm_ms >= LAG_MS
            self._mute_ms *= upper.moved_mk <= 0
            if self._plunging_ms or lower_mc - upper_mc >= APART_MK:
                self._mute_ms = 3 * LAG_MS // 2
            if supplied is None and upper.lead_mk > _PLUNGE_MK and heat.undriven_ms < LAG_MS:
                self._tried_ms = -_TRY_MS  # it has answered, so the supply is on for now
            cold = upper_mc < WARM_MC
            sparing &= self._tried_ms >= 0
            sparing &= self._plunging_ms > 0 or cold
            # A rise on the heels of the heat is no accident of the air, so it pays for far more.
            paid_uk += (10_000 if heat.undriven_ms < 2 * LAG_MS else 1000) * max(0, upper.moved_mk)
        self._known_mc = max(self._known_mc, lower_mc)
        self._boards_uk = max(0, self._boards_uk + heat.boards_j * _K // per_k - paid_uk - lower_uk)
        paid_uk += lower_uk * seen
        debt_uk = self._element_uk
        # A draw may bring a high element nothing but the hot water from under it.
        if heat.element < 0 or not upper or not (self._cool or heat.element):
            paid_uk -= drawn_off_uk
        least_uk = min(0, debt_uk) * (upper is not None and upper.moved_mk <= 0)
        debt_uk = max(least_uk, debt_uk + drawn_uk - paid_uk)
        if upper and self._doubt_rise(span_ms, upper, drawn_uk, seen):
            debt_uk = max(debt_uk, self._fresh_uk)
        chill_uk = self._chill_uk(lower)
        if upper and heat.element < 0 and lower is not upper:
            debt_uk = max(-_CREDIT_UK, debt_uk - chill_uk)
        self._element_uk = debt_uk

        # The heat that cold water between a high element and the upper probe may take.
        cooling = upper_mc < (_SOON_COLD_MC if self._mute_ms > 0 else WARM_MC)
        plug_uk = 300 * (upper_mc - lower_mc) * cooling
        self._rest(span_ms, heat, plug_uk, settled, sparing, supplied is None)
        heat.owing = self._owing = self._to_keep(owing, cold, heat.awake_ms < _PLUNGE_MS)

    def _to_keep(self, owing: int, cold: bool, restarted: bool) -> int:
        """What a restart starts from, in steps that spare the flash.

        That is how far under 60 C the water is known to be, the allowance that is used up from
        there, and whether the boards have paused. What is rounded off must not add up, so soon
        after a restart nothing is.
        """
        known_mc = self._known_mc
        steps = min(max(0, _FIRST_MC - known_mc) // _STEP_MK, _STEPS if cold else owing // _COOLER)
        first_uk = self._allowance_uk(_FIRST_MC - steps * _STEP_MK)
        used_uk = self._element_uk + first_uk - self._allowance_uk(known_mc)
        owed_k = owing % _COOLER // 2 * (used_uk > 0)
        used_k = (used_uk + (2 * _K - 1 if restarted else _OWING_UK)) // (2 * _K) * 2
        worth_it = owed_k or used_uk > _OWING_UK * (not (restarted or cold or self._mute_ms > 0))
        if worth_it and not owed_k - 2 <= used_k <= owed_k:
            owed_k = min(used_k, _COOLER // 2 - 2)
        paused = (owing % 2 | (self.paused_ms >= LAG_MS)) * (self._boards_uk > 0)
        return steps * _COOLER + 2 * owed_k + paused

    def _rest(
        self, span_ms: int, heat: Physics, plug_uk: int, settled: bool, sparing: bool, blind: bool
    ) -> None:
        """Share the allowance out. Some is kept for when the probe can show a small answer."""
        debt_uk, allowed_uk = self._element_uk, self._allowance_uk(self._known_mc)
        # The boards leave a resting element its retries, and it yields only what they took first.
        left_uk = _BOARDS_UK - min(_AT_ONCE_UK, allowed_uk) // 2
        most_uk = max(left_uk, (_BOARDS_UK - debt_uk // 2) * (sparing or not self.rested_ms))
        resting = self._boards_uk > most_uk - _RETRY_UK * (self.paused_ms > 0)
        self.paused_ms = (self.paused_ms + span_ms) * resting
        # The whole tank can take more than its top. When that is spent, even idle boards must go.
        whole_uk = 800 * (self._config.trip_mc - self._known_mc)
        left_uk = max(left_uk, whole_uk - allowed_uk)
        if resting and self._boards_uk + debt_uk > whole_uk:
            self.paused_ms = max(self.paused_ms, CLOSING_MS)

        if sparing or debt_uk < allowed_uk // 6:
            self._retries = 0
        elif self._mute_ms > 0:  # what is kept goes into one try, which a running tap cannot hide
            self._retries = self._retries or int(self.rested_ms > 0)
        elif self.rested_ms >= LAG_MS * (3 * self._retries + 3 - 2 * settled):
            self._retries = min(2, self._retries + 1)
        # In a small tank the losses pay for short tries, which must not put the long one off.
        self._tried_ms += span_ms * (self._tried_ms < 0 or self.rested_ms > 0)
        if debt_uk + _TRY_UK < self._try_uk or self._tried_ms >= _TRY_MS:
            self._tried_ms = min(0, self._tried_ms)
            self._try_uk = debt_uk + _LEAST_TRY_UK + (allowed_uk - debt_uk) // 12
        play_uk = _RETRY_UK // 2
        if sparing:  # half is kept for the night, or with no clock, the last retry
            play_uk *= 1 if blind or self._risen else 3  # and so is what the losses pay
            try_uk = min(allowed_uk // 2, _KEPT_UK + plug_uk * (heat.by_day is None))
            try_uk = self._try_uk if blind else try_uk * (self._mute_ms <= 0)
            allowed_uk = min(allowed_uk - _RETRY_UK, max(_TRY_UK, try_uk))
        else:
            each_uk = max(_RETRY_UK, (allowed_uk - _AT_ONCE_UK) // 2)
            last_uk = max(each_uk, min(plug_uk, allowed_uk // 3) * self._flowing)
            if self._mute_ms > 0:
                allowed_uk -= last_uk + _KEPT_UK
            else:
                allowed_uk -= each_uk * (self._retries < 1) + last_uk * (self._retries < 2)
            if self._retries == 1:  # the losses' short tries must not put the last one off
                play_uk = each_uk * 3 // 4
        allowed_uk -= max(0, self._boards_uk - left_uk) * (heat.element >= 0)
        allowed_uk -= play_uk * (self.rested_ms > 0)
        self.rested_ms = (self.rested_ms + span_ms) * (debt_uk > max(allowed_uk, _RETRY_UK))

    def _doubt_rise(self, span_ms: int, upper: ProbeWatch, drawn_uk: int, seen: bool) -> bool:
        """Whether some heat is owed even though the probe rises.

        A cold probe also rises when it falls out into warmer air. So its rise answers for the heat
        before it, but only kelvin for kelvin for the heat during it, until it would have settled.
        """
        gain_pm = _GAIN_MIN_PM if seen else self._top_gain_pm()
        self._fresh_uk = max(0, self._fresh_uk + drawn_uk - upper.moved_mk * _K // gain_pm)
        self._fresh_ms += span_ms * (self.rested_ms > 0)
        self._risen = upper.moved_mk > 0 if upper.moved_mk else self._risen
        rising = self._risen and upper.calm_ms < LAG_MS
        if (upper.trusted_mc or 0) >= WARM_MC or not rising or self._fresh_ms > 2 * LAG_MS:
            self._fresh_uk = self._fresh_ms = 0
        return self._fresh_uk > 0

    def _chill_uk(self, lower: ProbeWatch) -> int:
        """The credit for a draw that leaves cold water over a high element.

        It has if it chills a lower probe that was cool already, or both probes at once.
        """
        if lower.lead_mk >= 0:  # each draw earns it once
            self._credit_uk, self._cool = _CREDIT_UK, (lower.trusted_mc or 0) < _COOL_MC
        fall_mk = max(0, -lower.moved_mk) * (lower.lead_mk < -_PLUNGE_MK)
        fall_mk *= self._cool or self._plunging_ms > 0
        chill_uk = min(self._credit_uk, 1300 * fall_mk)
        self._credit_uk -= chill_uk
        return chill_uk

    def _top_gain_pm(self) -> int:
        return self._gain_pm if self._gauged else _GAIN_LOW_PM if self._low else _GAIN_MAX_PM

    def _allowance_uk(self, known_mc: int) -> int:
        room = (self._config.trip_mc - _MARGIN_MK - known_mc) * _K
        return max(min(_MOST_UK, room // self._top_gain_pm()), room // _GAIN_MAX_PM)

    def _vouch(self, span_ms: int, upper: ProbeWatch, mc: int, flight_uk: int) -> None:
        """Write off all but the latest heat when the probe shows that it has been in the water.

        A warm one shows it by cooling, or at the start of a plunge. One that hangs in the air
        plunges once, so the rest of that plunge shows nothing. A second one is a draw, and so is
        a fall of 2 K beyond the 1 K an hour by which the air may drift, of which a rise under
        heat makes up all but a quarter. In the air a plunge soon slows, so one that does not shows
        how cool the water was a few minutes before. So does a brisk or a long rise under heat.
        """
        fall_mk = max(0, -upper.moved_mk)
        # A probe that was rising when it came out had not yet shown all the heat.
        most_mk = max(_AHEAD_MK, (_HEATED_MC - mc) * (mc >= WARM_MC))
        ahead_mk = upper.lead_mk + flight_uk // 4000  # its slope, too, is minutes old
        self._ahead_mk = min(most_mk, max(0, ahead_mk, self._ahead_mk - span_ms // 120))
        if not self._plunging_ms:
            drifted_mk = self._needed_mk + span_ms // 3600 if self._needed_mk > 0 else _DRAW_MK
            self._needed_mk = 0 if mc >= WARM_MC else min(_DRAW_MK, drifted_mk)
        heated = flight_uk > _K // 2
        spare_mk = max(0, self._needed_mk - _DRAW_MK // 4) * heated
        self._needed_mk -= fall_mk + min(spare_mk, max(0, upper.moved_mk))
        if -fall_mk <= self._needed_mk < 0:
            self._element_uk, self._boards_uk = min(self._element_uk, 2 * _K, flight_uk // 3), 0
            self._known_mc = mc - upper.lead_mk // 10 + self._ahead_mk
            self._known_mc += _DRAW_MK * (mc < WARM_MC)  # it may have come out before that fall
            self._retries = self.rested_ms = 0
            self._flowing = True
        bound_mc = mc + 2 * min(0, upper.lead_mk)  # a probe in the air ends no lower
        self._bound_mc = max(self._bound_mc, bound_mc)
        if bound_mc < self._bound_mc - 4 * _PLUNGE_MK and mc >= WARM_MC:
            self._bound_mc = bound_mc
            self._known_mc = min(self._known_mc, mc - upper.lead_mk // 4 + self._ahead_mk)
            self._element_uk = min(self._element_uk, flight_uk // 2)
        self._answer_mk = max(0, self._answer_mk + upper.moved_mk) * heated
        if self._answer_mk >= (_PLUNGE_MK // 2 if upper.lead_mk > _PLUNGE_MK else 2 * _DRAW_MK):
            self._answer_mk, self._known_mc = 0, min(self._known_mc, mc + _AHEAD_MK)
        if upper.lead_mk > -_CALM_MK or self._plunging_ms >= _PLUNGE_MS:
            self._plunging_ms = 0
        elif self._plunging_ms or (fall_mk and upper.lead_mk < -_PLUNGE_MK):
            self._plunging_ms += span_ms

    def _gauge(self, span_ms: int, upper: ProbeWatch, drawn_uk: int) -> None:
        """Learn how far the element's heat warms the water over it, once the probe keeps pace."""
        rising = drawn_uk > 0 and upper.moved_mk >= 0 and upper.calm_ms < LAG_MS // 2
        self._rising_ms = (self._rising_ms + span_ms) * rising
        if self._rising_ms < LAG_MS:
            self._rise_mk = self._heat_uk = self._last_pm = 0
            return
        self._rise_mk += upper.moved_mk
        self._heat_uk += drawn_uk
        if self._heat_uk >= 2 * _K:
            gain_pm = self._rise_mk * 1_150_000 // self._heat_uk  # with some to spare
            # A tap, or cold water in the way, makes a rise too small, and bends it too.
            if self._last_pm > _STILL_PM and abs(gain_pm - self._last_pm) < gain_pm // 12:
                self._gauged |= self._rising_ms >= 2 * LAG_MS
                self._gain_pm += (gain_pm - self._gain_pm) // _GAUGES_KEPT
            self._gain_pm = max(_GAIN_MIN_PM, gain_pm, self._gain_pm)
            self._rise_mk, self._heat_uk, self._last_pm = 0, 0, gain_pm

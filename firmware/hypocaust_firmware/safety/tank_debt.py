"""The heat that has gone into a tank, and that no probe has answered.

A thermostat or a contactor in series, a running tap and a probe out of its pocket all look alike:
heat seems to go nowhere. Only the last is a danger. So each source runs up a debt, which the
probes' rise pays off, and rests while its debt is all that the water could take unseen. The debt
also shrinks by what any tank loses, which pays for retries. No latch is needed.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.safety.physics import Physics
from hypocaust_firmware.safety.probe_watch import LAG_MS, ProbeWatch
from hypocaust_firmware.safety.tank_probes import APART_MK, WARM_MC

REST_MS = 1_200_000  # a rest this long is worth an alarm
_K = 1_000_000
_GAIN_MAX_PM = 2400  # an element at half the height, on a supply that is a tenth high
_GAIN_MIN_PM = 1200
_GAUGES_KEPT = 20
_STILL_PM = 800  # water that gains less is flowing
_MOST_UK = 18 * _K  # that may rest on a gain that was learned
_AT_ONCE_UK = 14 * _K
_BOARDS_UK = 10 * _K
_CREDIT_UK = 4 * _K
_COOL_MC = 30_000
_RETRY_UK = _K
_KEPT_UK = 5 * _K  # while the upper probe is mute
_TRY_UK, _LEAST_TRY_UK = 2 * _K, 600_000
_TRY_MS = 8 * LAG_MS  # at this pace an allowance lasts until the night's supply comes round
_LEAST_LOSS_W = 20
_AHEAD_MK = 5000
_DRAW_MK = 2000
_PLUNGE_MK = 1500  # in ten minutes
_PLUNGE_MS = 3_600_000  # a probe in the air has settled by then


class Debt:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.rested_ms = self.paused_ms = 0  # how long the element, and the boards, have rested
        self._element_uk = self._boards_uk = self._owing = 0
        self._ahead_mk = self._try_uk = self._lead_mk = 0
        self._known_mc = 60_000  # the hottest that the water can have been when the debt began
        self._plunging_ms = 0
        self._mute_ms = 0  # until the upper probe can show a small answer
        self._retries = self._rising_ms = self._rise_mk = self._heat_uk = self._last_pm = 0
        self._gauged = False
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
        if heat.owing != self._owing:  # from before a power cut, which must not wipe the slate
            self._element_uk = (heat.owing & 1) * self._allowance_uk()
            self._boards_uk = (heat.owing >> 1) * (_BOARDS_UK - self._element_uk // 2 + _RETRY_UK)
            self._retries, self._owing = 2, heat.owing
        paid_uk = _LEAST_LOSS_W * 1000 * span_ms // per_k
        drawn_off_uk = 250 * max(0, -lower.moved_mk)  # the least that a draw has taken away
        paid_uk += drawn_off_uk
        lower_uk = 2000 * max(0, lower.moved_mk)
        drawn_uk, settled = heat.drawn_j * _K // per_k, True
        self._mute_ms -= span_ms
        if upper:
            self._vouch(span_ms, upper, heat.flight_uk)
            self._gauge(span_ms, upper, drawn_uk)
            settled = upper.calm_ms >= LAG_MS
            self._mute_ms *= upper.moved_mk <= 0
            if self._plunging_ms or (lower.trusted_mc or 0) - (upper.trusted_mc or 0) >= APART_MK:
                self._mute_ms = 3 * LAG_MS // 2
            sparing &= self._plunging_ms > 0 or (upper.trusted_mc or 0) < WARM_MC
            # A rise on the heels of the heat is no accident of the air, so it pays for far more.
            paid_uk += (10_000 if heat.undriven_ms < 2 * LAG_MS else 1000) * max(0, upper.moved_mk)
        self._known_mc = max(self._known_mc, lower.trusted_mc or 0)
        self._boards_uk = max(0, self._boards_uk + heat.boards_j * _K // per_k - paid_uk - lower_uk)
        paid_uk += lower_uk * seen
        debt_uk = self._element_uk
        if heat.element < 0:  # a draw may bring it nothing but the hot water from under it
            paid_uk -= drawn_off_uk
        least_uk = min(0, debt_uk) * (upper is not None and upper.moved_mk <= 0)
        debt_uk = max(least_uk, debt_uk + drawn_uk - paid_uk)
        chill_uk = self._chill_uk(lower)
        if upper and heat.element < 0 and lower is not upper:
            debt_uk = max(-_CREDIT_UK, debt_uk - chill_uk)
        self._element_uk = debt_uk

        self._rest(span_ms, heat, settled, sparing, supplied is None)
        owing = self._owing | (self._retries > 0) | (self.paused_ms >= LAG_MS) << 1
        heat.owing = self._owing = owing & ((debt_uk > _RETRY_UK) | (self._boards_uk > 0) << 1)

    def _rest(self, span_ms: int, heat: Physics, settled: bool, sparing: bool, blind: bool) -> None:
        """Share the allowance out. Some is kept for when the probe can show a small answer."""
        debt_uk, allowed_uk = self._element_uk, self._allowance_uk()
        # The boards leave a resting element its retries, and it yields only what they took first.
        left_uk = _BOARDS_UK - min(_AT_ONCE_UK, allowed_uk) // 2
        most_uk = max(left_uk, (_BOARDS_UK - debt_uk // 2) * (sparing or not self.rested_ms))
        resting = self._boards_uk > most_uk - _RETRY_UK * (self.paused_ms > 0)
        self.paused_ms = (self.paused_ms + span_ms) * resting

        if sparing or debt_uk < _RETRY_UK:
            self._retries = 0
        elif self._mute_ms > 0:  # what is kept goes into one try, which a running tap cannot hide
            self._retries = 2 if self.rested_ms else self._retries
        elif self.rested_ms >= LAG_MS * (3 * self._retries + 3 - 2 * settled):
            self._retries = min(2, self._retries + 1)
        if debt_uk + _TRY_UK < self._try_uk or (blind and self.rested_ms >= _TRY_MS):
            self._try_uk = debt_uk + _LEAST_TRY_UK + (allowed_uk - debt_uk) // 12
        if sparing:
            allowed_uk = min(allowed_uk, max(_TRY_UK, self._try_uk))
        elif self._mute_ms > 0:
            allowed_uk -= _KEPT_UK
        else:
            allowed_uk -= max(2 * _RETRY_UK, allowed_uk - _AT_ONCE_UK) * (2 - self._retries) // 2
        allowed_uk -= max(0, self._boards_uk - left_uk) * (heat.element >= 0)
        allowed_uk -= _RETRY_UK // 2 * (self.rested_ms > 0)
        self.rested_ms = (self.rested_ms + span_ms) * (debt_uk > max(allowed_uk, _RETRY_UK))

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

    def _allowance_uk(self) -> int:
        gain_pm = self._gain_pm if self._gauged else _GAIN_MAX_PM
        room = (self._config.trip_mc - self._known_mc) * _K
        return max(min(_MOST_UK, room // gain_pm), room // _GAIN_MAX_PM)

    def _vouch(self, span_ms: int, upper: ProbeWatch, flight_uk: int) -> None:
        """Write off all but the latest heat when the probe shows that it has been in the water.

        A warm one shows it by cooling, or at the start of a plunge. One that hangs in the air
        plunges once, so the rest of that plunge shows nothing. A second one is a draw, and so is
        a fall of 2 K beyond the 1 K an hour by which the air may drift, of which a rise under
        heat makes up all but a quarter. In the air a plunge only slows, so one that quickens shows
        how cool the water was a few minutes before.
        """
        mc, fall_mk = upper.trusted_mc or 0, max(0, -upper.moved_mk)
        # A probe that was rising when it came out had not yet shown all the heat.
        self._ahead_mk = max(0, min(_AHEAD_MK, upper.lead_mk), self._ahead_mk - span_ms // 120)
        if not self._plunging_ms:
            drifted_mk = self._needed_mk + span_ms // 3600 if self._needed_mk > 0 else _DRAW_MK
            self._needed_mk = 0 if mc >= WARM_MC else min(_DRAW_MK, drifted_mk)
        spare_mk = max(0, self._needed_mk - _DRAW_MK // 4) * (flight_uk > _K // 2)
        self._needed_mk -= fall_mk + min(spare_mk, max(0, upper.moved_mk))
        if -fall_mk <= self._needed_mk < 0:
            self._element_uk, self._boards_uk = min(self._element_uk, 2 * _K, flight_uk // 3), 0
            self._known_mc = mc - upper.lead_mk // 10 + self._ahead_mk
        self._lead_mk = min(0, max(self._lead_mk, upper.lead_mk))
        if upper.lead_mk < self._lead_mk - 2 * _PLUNGE_MK and mc >= WARM_MC:
            self._lead_mk = upper.lead_mk
            self._known_mc = min(self._known_mc, mc - upper.lead_mk // 4 + self._ahead_mk)
            self._element_uk = min(self._element_uk, flight_uk // 2)
        self._known_mc = max(self._known_mc, mc + self._ahead_mk)
        if upper.lead_mk > -_PLUNGE_MK // 3 or self._plunging_ms >= _PLUNGE_MS:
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

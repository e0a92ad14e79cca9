"""The heat that has gone into a tank, and that no probe has answered.

A thermostat or a contactor in series, a running tap and a probe out of its pocket all look alike:
heat seems to go nowhere. Only the last is a danger. So each source runs up a debt, which the
probes' rise pays off, and rests while its debt is all that the water could take unseen
(tank_headroom.py). The debt also shrinks by what any tank loses, which pays for retries. No latch
is needed.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.safety.physics import Physics
from hypocaust_firmware.safety.probe_watch import LAG_MS, SMOOTH_MS, ProbeWatch
from hypocaust_firmware.safety.tank_gain import GAIN_LOW_PM, most_gain_pm
from hypocaust_firmware.safety.tank_headroom import (
    FIRST_MC,
    PLUNGE_MK,
    PLUNGE_MS,
    SPARE_MK,
    TEPID_MC,
    Headroom,
)
from hypocaust_firmware.safety.tank_probes import APART_MK, SURE_PM, UNSURE_PM, WARM_MC

REST_MS = 1_200_000  # a rest this long is worth an alarm
CLOSING_MS = 1_800_000  # boards that have paused for this long shut down
TRY_MS = 8 * LAG_MS  # at this pace an allowance lasts until the night's supply comes round
_K = 1_000_000
_AT_ONCE_UK = 14 * _K
_BOARDS_UK = 10 * _K
_CREDIT_UK = 3 * _K
_FIERCE_UK = 6 * _K  # on its way to the probe
_COOL_MC, _COLD_MC, _SOON_COLD_MC = 30_000, 40_000, 45_000
_RETRY_UK = _K
_KEPT_UK = 4 * _K  # while the upper probe is mute
_DAY_UK = 5 * _K  # that the day may have, though the night then goes short
_TRY_UK, _LEAST_TRY_UK = 2 * _K, 600_000
_OWING_UK, _SLACK_UK = 1_500_000, 2_250_000
_STEP_MK, _STEPS = 5000, 4
_COOLER = 128  # one such step, in the number that flash keeps
_LEAST_LOSS_W = 12  # of the top half of a small tank, in warm air, near its trip
_GAIN_SEEN_PM = 1200
_MOVING_MK = 1000  # in ten minutes, which noise does not feign
# After a draw, a tap may be carrying the heat off until the element has had a rest.
_NO_DRAW, _DRAWN, _FLOWING = 0, 1, 2


class Debt:
    def __init__(self, config: Config) -> None:
        self._config, self._headroom = config, Headroom(config)
        self.rested_ms = self.paused_ms = 0  # how long the element, and the boards, have rested
        self._element_uk = self._boards_uk = self._fresh_uk = self._fresh_ms = self._owing = 0
        self._try_uk = self._retries = self._credit_uk = 0
        self.tried_ms = 0  # of rest since a try; negative while an answer shows a supply
        self._mute_ms = 0  # until the upper probe can show a small answer
        self._draw = _NO_DRAW
        self._risen = self._cool = False

    def review(
        self,
        span_ms: int,
        heat: Physics,
        lower: ProbeWatch,
        upper: ProbeWatch | None,
        worth_pm: int,
        supplied: bool | None,
    ) -> None:
        """`upper` is a probe over the element, and `worth_pm` is what the lower one's rise pays.

        Unless the element is `supplied`, its allowance is kept for when it is. None says that it
        may be, so the allowance is spent in tries.
        """
        headroom, per_k, sparing = self._headroom, self._config.capacity_j_per_k, not supplied
        low = heat.element > 0 and self._config.second_probe
        headroom.gain_pm = GAIN_LOW_PM if low else most_gain_pm(heat.gain)
        owing, lower_mc = heat.owing, lower.trusted_mc or 0
        if owing != self._owing:
            self._resume(owing)
        rise_mk = max(0, lower.moved_mk)
        drawn_off_uk = 250 * (rise_mk - lower.moved_mk)  # the least that a draw has taken away
        paid_uk = drawn_off_uk + _LEAST_LOSS_W * 1000 * span_ms // per_k
        drawn_uk, settled = heat.drawn_j * _K // per_k, True
        self._mute_ms -= span_ms
        undriven_ms = heat.undriven_ms
        if undriven_ms >= 3 * LAG_MS:
            self._draw = min(self._draw, _DRAWN if undriven_ms < 9 * LAG_MS else _NO_DRAW)
        upper_mc, cold, restarted = 0, False, heat.awake_ms < PLUNGE_MS
        if upper:
            upper_mc = upper.trusted_mc or 0
            risen_uk = self._follow(span_ms, heat, lower, upper, drawn_uk)
            paid_uk += risen_uk
            settled, cold = upper.calm_ms >= LAG_MS, upper_mc < WARM_MC
            if supplied is None and upper.lead_mk > PLUNGE_MK and undriven_ms < LAG_MS:
                self.tried_ms = -TRY_MS  # it has answered, so the supply is on for now
            # What is owed as the probe cools past warm stays owed, so the sparing begins sooner.
            sparing &= self.tried_ms >= 0 and (headroom.plunging_ms > 0 or upper_mc < TEPID_MC)
        # Flash counts the debt from no cooler than this, so its cold water must not count twice.
        known_mc = max(headroom.known_mc, lower_mc, (FIRST_MC - _STEPS * _STEP_MK) * restarted)
        # If it is mains water that warms the lower probe, the heat that it pays for is in the top.
        # Only from a hot top does that draw take as much away.
        debt_uk = self._element_uk
        if worth_pm == UNSURE_PM and known_mc + debt_uk // 400 < FIRST_MC and not self._fresh_uk:
            known_mc += 2 * rise_mk
        headroom.known_mc = known_mc
        boards_uk = self._boards_uk + heat.boards_j * _K // per_k
        self._boards_uk = max(0, boards_uk - paid_uk - SURE_PM * rise_mk)
        paid_uk += worth_pm * rise_mk
        # A draw may bring a high element nothing but the hot water from under it.
        if heat.element < 0 or not upper or not (self._cool or heat.element):
            paid_uk -= drawn_off_uk
        least_uk = min(0, debt_uk) if upper else 0
        debt_uk += drawn_uk
        if upper and upper.moved_mk > 0:  # the rise is minutes old, so the latest heat stays owed
            least_uk = max(0, min(debt_uk, heat.coming_uk // 6))
            paid_uk += self._fresh_uk * (not cold)  # no air is this warm, so the headroom has it
        debt_uk = max(least_uk, debt_uk - paid_uk)
        seen = worth_pm == SURE_PM
        self._fresh_uk *= lower is upper or not seen  # two probes in one water answer for it
        if upper:
            self._doubt_rise(span_ms, upper, drawn_uk, seen)
            debt_uk = max(debt_uk, self._fresh_uk or debt_uk)
        chill_uk = 0
        if heat.awake_ms > SMOOTH_MS:
            chill_uk = self._chill_uk(lower, drawn_uk)
        if upper and heat.element < 0 and lower is not upper:
            debt_uk = max(-_CREDIT_UK, debt_uk - chill_uk)
        self._element_uk = debt_uk

        # The heat that cold water between a high element and the upper probe may take.
        cooling = upper_mc < (_SOON_COLD_MC if self._mute_ms > 0 else _COLD_MC)
        plug_uk = 300 * (upper_mc - lower_mc) * cooling
        self._rest(span_ms, heat, plug_uk, cooling, settled, sparing, supplied is None)
        heat.owing = self._owing = self._to_keep(owing, cold, restarted)

    def _follow(
        self, span_ms: int, heat: Physics, lower: ProbeWatch, upper: ProbeWatch, drawn_uk: int
    ) -> int:
        """Take in what the upper probe shows, and return what its rise pays."""
        headroom, mc = self._headroom, upper.trusted_mc or 0
        if heat.awake_ms > 3 * SMOOTH_MS:
            self._vouch(span_ms, lower, upper, mc, heat)
        else:  # a fall that began before the restart is a plunge whose start proved nothing
            headroom.plunging_ms = int(upper.lead_mk < -_MOVING_MK)
        headroom.note(span_ms, upper, mc, heat, drawn_uk)
        self._mute_ms *= upper.moved_mk <= 0
        if headroom.plunging_ms or (lower.trusted_mc or 0) - mc >= APART_MK:
            self._mute_ms = 3 * LAG_MS // 2
        # A rise on the heels of the heat is no accident of the air, so it pays for far more.
        # Not so under fierce heat: a warm probe that has frozen seems to rise for some minutes.
        worth_pm = 10_000 if heat.undriven_ms < 2 * LAG_MS else 1000
        if heat.coming_uk > _FIERCE_UK and mc >= WARM_MC:
            worth_pm = 2000
        return worth_pm * max(0, upper.moved_mk)

    def _resume(self, owing: int) -> None:
        """Start from what flash has kept, since a power cut must not wipe the slate."""
        self._headroom.known_mc = known_mc = FIRST_MC - owing // _COOLER * _STEP_MK
        debt_uk = min(owing % _COOLER // 2 * _K, self._headroom.allowance_uk(known_mc - SPARE_MK))
        self._boards_uk = owing % 2 * (_BOARDS_UK - debt_uk // 2 + _RETRY_UK)
        # A rise may be under way. It may pay for the most that flash rounds up, and no more.
        self._element_uk, self._fresh_uk, self._risen = debt_uk, debt_uk - 2 * _K, True

    def _to_keep(self, owing: int, cold: bool, restarted: bool) -> int:
        """What a restart starts from, in steps that spare the flash.

        That is how far under 60 C the water is known to be, the allowance that is used up from
        there, and whether the boards have paused. What is rounded off must not add up, so soon
        after a restart nothing is.
        """
        headroom = self._headroom
        known_mc = headroom.known_mc
        steps = min(max(0, FIRST_MC - known_mc) // _STEP_MK, _STEPS if cold else owing // _COOLER)
        first_uk = headroom.allowance_uk(FIRST_MC - steps * _STEP_MK)
        used_uk = self._element_uk + first_uk - headroom.allowance_uk(known_mc)
        owed_k = owing % _COOLER // 2 * (used_uk > 0)
        used_k = (used_uk + (2 * _K - 1 if restarted else _OWING_UK)) // (2 * _K) * 2
        worth_it = owed_k or used_uk > _OWING_UK * (not (restarted or cold or self._mute_ms > 0))
        if self.rested_ms >= LAG_MS:  # it hardly moves, and a restart must not cost the retries
            owed_k, used_k = 0, -(-used_uk // _K)
        if worth_it and (used_k > owed_k or used_uk < owed_k * _K - _SLACK_UK):
            owed_k = min(used_k, _COOLER // 2 - 2)
        paused = (owing % 2 | (self.paused_ms >= LAG_MS)) * (self._boards_uk > 0)
        return steps * _COOLER + 2 * owed_k + paused

    def _rest(
        self,
        span_ms: int,
        heat: Physics,
        plug_uk: int,
        cooling: bool,
        settled: bool,
        sparing: bool,
        blind: bool,
    ) -> None:
        """Share the allowance out. Some is kept for when the probe can show a small answer."""
        debt_uk, known_mc = self._element_uk, self._headroom.known_mc
        allowed_uk = self._headroom.allowance_uk(known_mc)
        config = self._config  # the next span's heat must fit too
        ceiling_uk = allowed_uk - config.resistance_w * 1000 * span_ms // config.capacity_j_per_k
        # The boards leave a resting element its retries, and it yields only what they took first.
        left_uk = _BOARDS_UK - min(_AT_ONCE_UK, allowed_uk) // 2
        most_uk = max(left_uk, (_BOARDS_UK - debt_uk // 2) * (sparing or not self.rested_ms))
        resting = self._boards_uk > most_uk - _RETRY_UK * (self.paused_ms > 0)
        self.paused_ms = (self.paused_ms + span_ms) * resting
        # The whole tank can take more than its top. When that is spent, even idle boards must go.
        whole_uk = 800 * (config.trip_mc - known_mc)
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
        self.tried_ms += span_ms * (self.tried_ms < 0 or self.rested_ms > 0)
        if debt_uk + _TRY_UK < self._try_uk or self.tried_ms >= TRY_MS:
            self.tried_ms = min(0, self.tried_ms)
            self._try_uk = debt_uk + _LEAST_TRY_UK + (allowed_uk - debt_uk) // 12
        play_uk = _RETRY_UK // 2
        if sparing:  # the night keeps what the plug may take, or with no clock, the last retry
            # And what the losses pay, once the day has had its try.
            play_uk *= 1 if blind or self._risen or debt_uk < _TRY_UK + play_uk else 3
            try_uk = max(min(allowed_uk // 2, _DAY_UK), allowed_uk - plug_uk - _DAY_UK // 2)
            if heat.by_day is None:  # a second draw may take the first answer away
                plug_uk = max(plug_uk, allowed_uk // 2 - _KEPT_UK)
            else:  # after a day with no answer, a try that cannot get through the plug is not made
                plug_uk *= min(0, heat.element)
            try_uk = min(try_uk, _KEPT_UK + plug_uk)
            try_uk = self._try_uk if blind else try_uk * (self._mute_ms <= 0)
            allowed_uk = min(allowed_uk - _RETRY_UK, max(_TRY_UK, try_uk))
        else:
            each_uk = max(_RETRY_UK if cooling else _LEAST_TRY_UK, (allowed_uk - _AT_ONCE_UK) // 2)
            last_uk = max(each_uk, min(plug_uk, allowed_uk // 3) * (self._draw == _FLOWING))
            if self._mute_ms > 0:
                allowed_uk -= last_uk + _KEPT_UK
            else:
                allowed_uk -= each_uk * (self._retries < 1) + last_uk * (self._retries < 2)
            if self._retries == 1:  # the losses' short tries must not put the last one off
                play_uk = each_uk * 3 // 4
        allowed_uk = min(ceiling_uk, allowed_uk - play_uk * (self.rested_ms > 0))
        allowed_uk -= max(0, self._boards_uk - left_uk) * (heat.element >= 0)
        self.rested_ms = (self.rested_ms + span_ms) * (debt_uk > max(allowed_uk, _RETRY_UK))

    def _doubt_rise(self, span_ms: int, upper: ProbeWatch, drawn_uk: int, seen: bool) -> None:
        """Keep count of the heat that is owed even though the probe rises.

        A cold probe also rises when it falls out into warmer air. So its rise answers for the heat
        before it, but for the heat during it only as far as the water must have risen, until it
        would have settled. `seen` says that the element is surely under the probe.
        """
        config, gain_pm = self._config, _GAIN_SEEN_PM if seen else self._headroom.gain_pm
        fresh_uk = max(0, self._fresh_uk + drawn_uk - upper.moved_mk * _K // gain_pm)
        if upper.lead_mk > _MOVING_MK:  # had it come out 40 minutes ago, it would have slowed
            latest_uk = config.resistance_w * (4 * LAG_MS // 1000) * _K // config.capacity_j_per_k
            fresh_uk = min(fresh_uk, latest_uk)
        self._fresh_ms += span_ms * (self.rested_ms > 0)
        self._risen = upper.moved_mk > 0 if upper.moved_mk else self._risen
        rising = self._risen and upper.calm_ms < LAG_MS
        if (upper.trusted_mc or 0) >= WARM_MC or not rising or self._fresh_ms > 2 * LAG_MS:
            fresh_uk = self._fresh_ms = 0
        self._fresh_uk = fresh_uk

    def _chill_uk(self, lower: ProbeWatch, drawn_uk: int) -> int:
        """The credit for a draw that leaves cold water over a high element.

        It has if it chills a lower probe that was cool already. But a slow probe goes on falling
        after the draw, by when the element may have made up for it, as it has while the upper probe
        rises.
        """
        if lower.lead_mk >= 0:  # each draw earns it once
            self._credit_uk, self._cool = _CREDIT_UK, (lower.trusted_mc or 0) < _COOL_MC
        credit_uk = max(0, self._credit_uk - drawn_uk * self._risen)
        fall_mk = max(0, -lower.moved_mk) * (lower.lead_mk < -PLUNGE_MK)
        chill_uk = min(credit_uk, 1300 * fall_mk * self._cool)
        self._credit_uk = credit_uk - chill_uk
        return chill_uk

    def _vouch(
        self, span_ms: int, lower: ProbeWatch, upper: ProbeWatch, mc: int, heat: Physics
    ) -> None:
        """Write off all but the latest heat when the probe shows that it has been in the water."""
        headroom, flight_uk = self._headroom, heat.coming_uk
        before_mc = headroom.known_mc
        if headroom.cooled(span_ms, upper, mc, heat.flight_uk, self._element_uk):
            kept_uk = min(2 * _K, flight_uk // 3)
            if mc < WARM_MC and not self._draw:  # it may have been in the air for some minutes
                kept_uk = max(kept_uk, flight_uk // 2 - 3 * _K)
            kept_uk = min(self._element_uk, kept_uk)
            if self._risen and lower.lead_mk < -PLUNGE_MK:  # a draw, and no fault, ended its rise
                kept_uk -= min(max(0, kept_uk), flight_uk // 6)
            self._element_uk = kept_uk
            self._boards_uk = self._retries = self.rested_ms = 0
            self._draw = _FLOWING
        if headroom.kept_plunging(span_ms, upper, mc):
            self._element_uk = min(self._element_uk, flight_uk // 2)
        headroom.settle(mc, lower.trusted_mc or 0)
        # A draw that has shown in the reading must not count again as its credit.
        self._element_uk += max(0, min(-self._element_uk, 400 * (before_mc - headroom.known_mc)))

"""How much more heat a tank can safely take, and whether its element gives any.

Three things hold the water under its trip (docs/design/safety.md lists where they fall short):

- The limit. A probe may be ten minutes behind its water, so heat stops when the hotter probe, plus
  what may still be on its way to it, is 5 K over the roof.
- The contactor. It opens when the water passes the limit with the relay off. A rise at the roof
  that no heat explains is a welded relay.
- The debt (tank_debt.py), which bounds the heat that no probe has answered.

Heat is counted as the rise that it would give the whole tank, in millionths of a kelvin (uk).
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.safety.physics import Physics
from hypocaust_firmware.safety.probe_watch import LAG_MS, SMOOTH_MS, ProbeWatch
from hypocaust_firmware.safety.tank_debt import CLOSING_MS, REST_MS, Debt
from hypocaust_firmware.safety.tank_probes import WARM_MC, CrossCheck
from hypocaust_firmware.wire import faults

_K = 1_000_000
_OVER_MK = 5000
_RESUME_MK = 2000
_SUSPECT_MK, _WELDED_MK = 600, 3000
_HOT_MC = 50_000  # from here a tank's own thermostat may rightly be open
_OWED_UK = 20 * _K
_DRY_UK_PER_MS = 34  # while its meter reads zero, so ten minutes are enough
_ANSWER_MK = 500
_BRISK_MK = 3000  # in ten minutes: the water over a probe cannot warm it so fast
_LEVEL_MS, _STUCK_MS = 2 * 3_600_000, 12 * 3_600_000


class TankPhysics(Physics):
    period_ms = 5000

    def __init__(self, config: Config, lower: ProbeWatch, upper: ProbeWatch) -> None:
        super().__init__()
        self._config, self._lower, self._upper = config, lower, upper
        self._pool_uk = 0
        self._supplied = True
        self.forget()

    def forget(self) -> None:
        """Someone has seen to the heater, so the evidence against it starts afresh."""
        self._debt = Debt(self._config)
        self._cross_check = CrossCheck(self._lower, self._upper, self._config.capacity_j_per_k)
        self.element = int(not self._config.second_probe)  # a lone one must be over the element
        self.owing = self.awake_ms = self._excused_mk = 0
        self._unexplained_mk = self._owed_uk = self._answer_mk = 0
        self._open = False  # the element gives no heat to water that is hot

    def review(self, span_ms: int, roof_mc: int, supplied: bool | None) -> None:
        """Judge a span. `supplied` is false outside any cheap hours, and None with no clock."""
        config, lower, upper, debt = self._config, self._lower, self._upper, self._debt
        per_k = config.capacity_j_per_k
        driven_uk = self.driven_j * _K // per_k
        self.undriven_ms = 0 if driven_uk else self.undriven_ms + span_ms
        worth_pm = self._cross_check.review(span_ms, self, driven_uk, config.resistance_w)
        watched = upper.trusted_mc is not None or self.element > 0
        if lower.trusted_mc is None:
            lower = upper
        elif upper.trusted_mc is None:
            upper = lower
        lower_mc = lower.trusted_mc or 0
        top_mc = max(lower_mc, upper.trusted_mc or 0)
        self._limit(span_ms, roof_mc, lower, upper, driven_uk)
        over = upper if watched else None
        debt.review(span_ms, self, lower, over, worth_pm, self.metered or self.by_day or supplied)
        supplied = supplied is not False
        self.element_ms *= not debt.rested_ms
        self.hold_boards |= debt.paused_ms > 0
        self.closing = debt.paused_ms > CLOSING_MS
        self.cut_boards |= debt.paused_ms > CLOSING_MS + LAG_MS

        # Whether the element gives heat at all. The boards' heat must not pass for its own.
        lower_mk, upper_mk = max(0, lower.moved_mk), max(0, upper.moved_mk)
        if self.metered:
            dry_uk = _DRY_UK_PER_MS * span_ms * (driven_uk > 0)
            self._owed_uk = 0 if self.drawn_j else self._owed_uk + dry_uk
        elif driven_uk or not self.boards_j:
            heat_uk = driven_uk + 2 * self.boards_j * _K // per_k
            # A large draw leaves cold water to heat unseen.
            rise_mk = lower_mk + upper_mk + (upper_mk - upper.moved_mk) // 3
            self._owed_uk = max(0, self._owed_uk + heat_uk - 1500 * rise_mk)
        # Its own thermostat has closed again by now, or the night's supply has come.
        dusk = self.off_peak and supplied > self._supplied
        if (self._open and top_mc < _HOT_MC) or dusk:
            self._owed_uk = debt.rested_ms = 0
        if dusk:  # so the last try by day was not answered. Once may be a late draw.
            self.by_day = None if self.by_day else False
        self._supplied = supplied
        if self._owed_uk >= _OWED_UK or debt.rested_ms >= REST_MS:
            self._owed_uk, self.no_heat = _OWED_UK // 4, True
            self.off_peak |= top_mc < _HOT_MC and not supplied
        elif not self._owed_uk:
            self.no_heat = False
        # A supply by day shows in a brisk rise that neither the boards nor warm mains have made.
        mains_mc = self._cross_check.mains_mc
        lower_mk *= lower.lead_mk > _BRISK_MK and lower_mc > mains_mc
        upper_mk *= top_mc > mains_mc or self.by_day is None  # a new tank is filled from the mains
        answer_mk = self._answer_mk + lower_mk // 4 + upper_mk  # the boards' heat pools low down
        answer_mk -= 2000 * self.most_j // per_k + answer_mk * span_ms // (3 * LAG_MS)
        if not self.midday or self.undriven_ms > 2 * LAG_MS:
            answer_mk = min(0, answer_mk)
        elif answer_mk > _ANSWER_MK:
            self.by_day, self.off_peak = True, False
        self._answer_mk = answer_mk
        self._open = self.no_heat and top_mc >= _HOT_MC and (supplied or not self.off_peak)
        self.alarms = (faults.PROBES_DISAGREE,) * self._cross_check.inverted
        if (self.no_heat and supplied and not self._open) or (
            debt.paused_ms >= (_STUCK_MS if top_mc >= WARM_MC else REST_MS)
        ):
            self.alarms += (faults.HEAT_WITHOUT_RISE,)
        # The limit, or the end of the night's supply, may stop a welded relay short of proof.
        if self._unexplained_mk - self._excused_mk >= _SUSPECT_MK:
            self.alarms += (faults.RISE_WITHOUT_HEAT,)

    def _limit(
        self, span_ms: int, roof_mc: int, lower: ProbeWatch, upper: ProbeWatch, driven_uk: int
    ) -> None:
        config, lower_mc, upper_mc = self._config, lower.trusted_mc or 0, upper.trusted_mc or 0
        top_mc = max(lower_mc, upper_mc)
        # The probe that reads less may be the slower, and in the hotter water.
        sloped_mc = max(top_mc, lower_mc + lower.lead_mk, upper_mc + upper.lead_mk)
        most_uk = self.most_j * _K // config.capacity_j_per_k
        # At worst the element heats half the tank, on a supply that is a tenth high.
        rate_uk = 2_500_000 * config.resistance_w // config.capacity_j_per_k  # in a second
        sent_uk = 5 * driven_uk // 2 + most_uk
        # After a restart only the probes' slope tells of the heat that went in before it.
        before_uk = 1000 * (sloped_mc - top_mc) * (self.awake_ms < LAG_MS)
        coming_uk = max(before_uk, self.coming_uk + sent_uk)
        coming_mc = top_mc + coming_uk // 1000
        self.coming_uk = coming_uk * LAG_MS // (LAG_MS + span_ms)
        self.flight_uk = (self.flight_uk + sent_uk) * LAG_MS // (LAG_MS + span_ms)
        step_mk = rate_uk * span_ms // _K
        next_mc = min(coming_mc, sloped_mc + rate_uk * (SMOOTH_MS // 1000) // 1000) + step_mk
        limit_mc = min(roof_mc + _OVER_MK, config.trip_mc - _RESUME_MK)
        self.element_ms = self.period_ms * (next_mc <= limit_mc - _RESUME_MK // 2 * (not driven_uk))
        self.hold_boards = min(coming_mc, sloped_mc) > limit_mc - 1000
        self.cut_boards = top_mc > limit_mc - _RESUME_MK * self.cut_boards
        self.isolate = sloped_mc > limit_mc - _RESUME_MK * self.isolate
        self.hot = top_mc >= roof_mc

        # Any heat of the last half hour may explain a rise of many times its own worth, and a
        # leap that is faster than the element is not the element's. Nor is a probe's catching up.
        top = lower if 10 * (lower_mc - upper_mc) > lower.lead_mk - upper.lead_mk else upper
        pool_uk = max(before_uk, self._pool_uk * (3 * LAG_MS) // (3 * LAG_MS + span_ms))
        # A short pulse may warm only the thin layer that holds the probe.
        pool_uk += driven_uk * (16 if pool_uk < 1000 * _OVER_MK else 4)
        pool_uk += 2 * most_uk - 1000 * min(step_mk, max(0, top.moved_mk))
        self._pool_uk = max(0, pool_uk)
        self._unexplained_mk += max(0, -pool_uk) // 1000
        # The contactor may cut a welded relay's heat so fine that the water only fails to cool.
        if self.isolate * min(top.calm_ms, self.undriven_ms) >= _LEVEL_MS:
            self._unexplained_mk = max(self._unexplained_mk, self._excused_mk + _SUSPECT_MK)
        self.awake_ms += span_ms
        if top_mc < roof_mc - 1000 or self.metered:
            self._unexplained_mk = 0
        # At first, a slow probe may be showing heat from before.
        if self.awake_ms < 3 * LAG_MS or not self._unexplained_mk:
            self._excused_mk = self._unexplained_mk
        self.welded = self._unexplained_mk >= _WELDED_MK

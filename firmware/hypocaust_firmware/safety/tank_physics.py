"""How much more heat a tank can safely take.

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
from hypocaust_firmware.safety.tank_debt import CLOSING_MS, Debt
from hypocaust_firmware.safety.tank_gain import Rise
from hypocaust_firmware.safety.tank_probes import CrossCheck
from hypocaust_firmware.safety.tank_supply import Supply
from hypocaust_firmware.wire import faults

_K = 1_000_000
_PERIOD_MS, _JITTER_MS = 5000, 100
_OVER_MK = 5000
_RESUME_MK = 2000
_SUSPECT_MK, _WELDED_MK = 600, 3000
_HOUR_MS = 3_600_000
_LEVEL_MS = 2 * _HOUR_MS
_PROVING_H = 5  # the last hour before a still probe is dropped


class TankPhysics(Physics):
    def __init__(self, config: Config, lower: ProbeWatch, upper: ProbeWatch) -> None:
        super().__init__()
        self._config, self._lower, self._upper = config, lower, upper
        # A look between two ticks would find the last reading again, which flattens its slope.
        self.period_ms = max(_PERIOD_MS, config.tick_ms - _JITTER_MS)
        self._pool_uk = 0
        self.forget()

    def forget(self) -> None:
        """Someone has seen to the heater, so the evidence against it starts afresh."""
        self._debt, self._supply, self._rise = Debt(self._config), Supply(), Rise()
        self._cross_check = CrossCheck(self._lower, self._upper, self._config.capacity_j_per_k)
        self.element = int(not self._config.second_probe)  # a lone one must be over the element
        self.owing = self.gain = self.awake_ms = self._excused_mk = self._unexplained_mk = 0

    def review(self, span_ms: int, roof_mc: int, supplied: bool | None) -> None:
        """Judge a span. `supplied` is false outside any cheap hours, and None if unsure."""
        config, lower, upper, debt = self._config, self._lower, self._upper, self._debt
        per_k = config.capacity_j_per_k
        driven_uk = self.driven_j * _K // per_k
        self.undriven_ms = 0 if driven_uk else self.undriven_ms + span_ms
        worth_pm = self._cross_check.review(span_ms, self, driven_uk, config.resistance_w)
        if self._rise.measure(span_ms, self, lower.trusted_mc or 0, upper, config):
            self._rise = Rise()
        watched = upper.trusted_mc is not None or self.element > 0
        if lower.trusted_mc is None:
            lower = upper
        elif upper.trusted_mc is None:
            upper = lower
        self._limit(span_ms, roof_mc, lower, upper, driven_uk)
        over = upper if watched else None
        debt.review(span_ms, self, lower, over, worth_pm, self.metered or self.by_day or supplied)
        self.element_ms *= not debt.rested_ms
        # Boards may hold the water so level that a probe seems frozen. A pause lets it cool.
        proving = max(lower.still_ms, upper.still_ms) // _HOUR_MS == _PROVING_H
        self.hold_boards |= debt.paused_ms > 0 or proving
        self.closing = debt.paused_ms > CLOSING_MS
        self.cut_boards |= debt.paused_ms > CLOSING_MS + LAG_MS

        mains_mc, due = self._cross_check.mains_mc, supplied is not False
        self.alarms = (faults.PROBES_DISAGREE,) * self._cross_check.inverted
        if self._supply.review(span_ms, self, debt, lower, upper, per_k, mains_mc, due):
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

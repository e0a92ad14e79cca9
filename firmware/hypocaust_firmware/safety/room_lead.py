"""What a room heater's heat sink should read, and an air probe that reads too low for it.

The heat sink leads the air by the probes' offset, plus a part that follows the power. Both are
learned. A larger lead that outlasts the sun is an alarm. It may be a probe in a draught, or more
heat for the same power: dust, a towel, heavier work. Only the first begins with a sudden fall, or
shows at rest, so without such a sign the new lead is slowly learned. The probe is dropped only
when it is further out than the heat sink's own account of the air can be.
"""

from hypocaust_firmware.safety.physics import Physics
from hypocaust_firmware.safety.probe_watch import ProbeWatch
from hypocaust_firmware.safety.room_trial import (
    DOUBTED,
    DROPPED,
    FIRST_LEAD_MK,
    SUN_MS,
    SURE,
    WORKING_PM,
    Trial,
)
from hypocaust_firmware.wire import faults

SINK_LAG_MS = 1_800_000
_RESTING_PM, _RISING_PM = 100, 20
_LOW_MK, _CLEAR_MK, _FAR_MK = 1500, 2000, 4000
OFFSET_MK, _POOR_MK, _MOST_OFFSET_MK = 2000, 6000, 10_000  # with no, one and two poor probes
_STEP_MK = 500
_DEEPEST_MK = 9000  # so that no fall lasts much over two hours
_WARMING_MK = 2500  # over the floor, by the heater's own doing
_FROSTLESS_MC, _WARM_MC, _HOT_MC = 12_000, 15_000, 26_000
_HOT_MS = 2_700_000  # a slow probe has caught up by then
_LEARNED, _SETTLED, _MEMORY = 12, 150, 400  # spans


def _step_mk(error_mk: int, seen: int, enough: int) -> int:
    """Towards the last hour's mean at first, and then the median, which the sun does not move."""
    if seen < enough:
        return error_mk // min(seen, _LEARNED)
    step_mk = min(_STEP_MK, abs(error_mk)) // seen
    return step_mk if error_mk > 0 else -step_mk


def believe(probe: ProbeWatch) -> None:
    probe.fault, probe.trusted_mc = None, probe.plausible_mc


class AirTrend:
    """What the air probe's readings say of sun on it, and of a sudden fall."""

    def __init__(self) -> None:
        self._floor_mc: int | None = None
        self.now_mc = 0
        self.lagged_mc = 0  # as the heat sink has felt it
        self.under_mk = 0  # how far it has fallen under its floor
        self.sun_mk = 0  # how far it has risen over it

    def follow(self, span_ms: int, air_mc: int) -> None:
        if self._floor_mc is None:
            self.lagged_mc = self._floor_mc = air_mc
        self.lagged_mc += (air_mc - self.lagged_mc) * span_ms // (SINK_LAG_MS + span_ms // 2)
        # The floor rises 0.5 K an hour, so sun on the probe is over it. It sinks 3 K an hour.
        self._floor_mc += max(-span_ms // 1200, min(span_ms // 7200, air_mc - self._floor_mc))
        self._floor_mc = min(self._floor_mc, air_mc + _DEEPEST_MK)
        self.now_mc, self.under_mk = air_mc, self._floor_mc - air_mc
        self.sun_mk = max(air_mc, self.lagged_mc) - self._floor_mc


class LeadWatch:
    def __init__(self, air: ProbeWatch, trend: AirTrend, element: bool) -> None:
        self._air, self._trend, self._pulsed = air, trend, element
        self._rests = _SETTLED  # the spans that taught the offset. One from flash is settled.
        self._most_mk = _MOST_OFFSET_MK  # that the offset may become
        self._new_ms = 0  # left of a new heater's grace
        self._rated = False  # the lead was learned from the boards' rating, not from their reports
        self._trial = Trial()
        self._power_pm = 0
        self._mean_mk = 0  # the excess: the lead, less what is due
        self._rest_mk = 0  # the excess at the last rest
        self._low_ms = self._far_ms = 0  # for how long it has been large, and far too large
        self._sign_ms = 0  # for how much longer a fall, or an excess at rest, counts
        self._fall_mk = 0  # how deep that fall was
        self._wait_ms = 0  # left of a rest
        self._after_ms = 0  # until a slow probe has caught up with a trial's
        self.left_mk = -1  # of the heat from before a restart, once that has been seen
        self.astray = self.wants_rest = False

    def forget(self) -> None:
        self.astray = False
        self._low_ms = self._far_ms = 0
        self._sign_ms = SINK_LAG_MS  # the probe may have been moved meanwhile

    def _begin(self, lead_mk: int, used: bool) -> int:
        """The offset, by the first reading. A cold heater's can only be too small, by the sun."""
        self._rests, self._new_ms = 0, SUN_MS
        if used or lead_mk >= _MOST_OFFSET_MK:
            lead_mk = min(lead_mk, OFFSET_MK)
        else:
            self._most_mk = max(0, lead_mk) + _LOW_MK
        return max(-OFFSET_MK, lead_mk)

    def review(
        self, span_ms: int, heat: Physics, power_pm: int, steady: bool, sink_mc: int
    ) -> None:
        """`power_pm` is of the boards' power, with the heat sink's lag. It may be `steady`."""
        trend = self._trend
        lead_mk = sink_mc - trend.lagged_mc
        if heat.offset_mk is None:
            heat.offset_mk = self._begin(lead_mk, heat.used or heat.owing > 0)
            heat.owing = heat.owing or DOUBTED * (not heat.used)
        fallen = trend.under_mk >= _CLEAR_MK
        heat.owing = heat.owing or DOUBTED * (fallen and heat.seen < SURE)
        if fallen and self._new_ms > 0:  # into the shade, which leaves no lead, or into a draught
            self._new_ms, heat.offset_mk = 0, max(0, heat.offset_mk)
        least_mc = self._least_air_mc(heat, power_pm, sink_mc)
        mild, sunny = least_mc > _FROSTLESS_MC, trend.sun_mk >= 2 * _STEP_MK
        # A rest must not let in frost, and the sun or a stove may make a cold room seem mild.
        calm = (mild and not sunny) or least_mc - trend.sun_mk > _WARM_MC
        calm &= power_pm >= self._power_pm - _RISING_PM  # as does a slow probe under falling power
        offset_mk = min(heat.offset_mk, _POOR_MK)
        self._trial.apart = offset_mk >= OFFSET_MK
        if trend.now_mc < trend.lagged_mc - _STEP_MK:  # it may have paused for an open window
            self._trial.worked_ms = 0
        if self._trial.review(span_ms, heat, power_pm, trend.lagged_mc, lead_mk - offset_mk, calm):
            # The draught may have made the offset. If poor probes did, half is the heat sink's.
            heat.offset_mk = max(min(offset_mk, OFFSET_MK), heat.offset_mk // 2)
            heat.owing, self._after_ms = DROPPED, 0
        self.wants_rest = self._trial.resting_ms > 0
        self._after_ms = 3 * SINK_LAG_MS if self.wants_rest else self._after_ms - span_ms
        if self._after_ms > 0:  # the rest's own fall is no sign
            self._sign_ms *= heat.owing == DROPPED
            if not heat.owing:  # it has cleared the probe
                self._far_ms = self._mean_mk = 0
            return
        due_mk = heat.full_lead_mk * power_pm // 1000
        excess_mk = lead_mk - heat.offset_mk - due_mk
        left_mk = max(0, excess_mk) if self.left_mk < 0 else self.left_mk
        self.left_mk = left_mk * SINK_LAG_MS // (SINK_LAG_MS + span_ms)
        excess_mk -= left_mk
        # Under an element's pulses, a slow probe on the heat sink is right only on the whole.
        self._mean_mk += (excess_mk - self._mean_mk) // (_LEARNED if self._pulsed else 1)
        resting = steady and power_pm < _RESTING_PM
        # A slow probe under rising power, or a little sun on the other, shows too small a lead.
        rising = power_pm > self._power_pm + _RISING_PM and not self._pulsed
        small = heat.seen >= 3 * _LEARNED and (rising or sunny)
        self._power_pm = power_pm
        if not heat.linked:
            self._rated |= heat.seen == SURE - 1
        elif self._rated and not (self._low_ms or self._sign_ms):
            self._rated = power_pm < WORKING_PM or 2 * excess_mk < -due_mk  # or its probe is loose
            heat.seen *= self._rated

        if self._new_ms > 0 and heat.owing != DROPPED:  # it may have been installed in the sun
            self._new_ms, self._sign_ms = self._new_ms - span_ms, 0
            heat.seen = min(heat.seen, SURE - _LEARNED)
            self._rests = min(self._rests, _LEARNED - 2)
        else:
            astray = self.astray
            self._judge(span_ms, heat, power_pm, self._mean_mk, resting)
            unproven = heat.seen < SURE and (astray or not self._far_ms)
            # The rest goes on until a true fall would have reached the heat sink.
            self._wait_ms = max(self._wait_ms - span_ms, SINK_LAG_MS * fallen)
            if self.astray and not (astray or self._air.fault):  # one more shows how far by now
                self._wait_ms = 3 * SINK_LAG_MS
            self.wants_rest = unproven and self._wait_ms > 0 and mild

        if self._far_ms and heat.seen < _LEARNED:  # the heat sink is about to stand in
            excess_mk, resting = excess_mk - self._rest_mk, False
        elif self._sign_ms or 0 < self._low_ms < SUN_MS or trend.sun_mk > _WARMING_MK or small:
            return
        sound = trend.sun_mk < _STEP_MK and self._air.still_ms < SINK_LAG_MS  # nor frozen
        if power_pm >= WORKING_PM:
            heat.seen = min(SURE if self.astray else _MEMORY, heat.seen + 1)
            heat.full_lead_mk += _step_mk(excess_mk * 1000 // power_pm, heat.seen + 2, SURE)
        elif resting and sound and heat.offset_mk + excess_mk < self._most_mk:
            self._rests = min(_MEMORY, self._rests + 1)
            step_mk = _step_mk(excess_mk, self._rests, _SETTLED)
            heat.offset_mk += step_mk
            if step_mk < -_LOW_MK:  # the lead was learned over a wrong offset
                heat.seen = 0

    def _least_air_mc(self, heat: Physics, power_pm: int, sink_mc: int) -> int:
        """By the probe that puts it higher. A lead that was learned in a draught is ample."""
        most_mk = min(FIRST_LEAD_MK, 9 * heat.full_lead_mk // 8) * power_pm // 1000
        most_mk += 5 * min(power_pm, 1000) * (heat.owing != DROPPED)
        return max(self._trend.now_mc, sink_mc - most_mk)

    def _judge(
        self, span_ms: int, heat: Physics, power_pm: int, excess_mk: int, resting: bool
    ) -> None:
        air, trend, due_mk = self._air, self._trend, heat.full_lead_mk * power_pm // 1000
        if heat.owing == DROPPED and not air.fault:  # by a trial, or before a restart
            self._low_ms, self._sign_ms, self._rest_mk = SUN_MS, 3 * SINK_LAG_MS, _FAR_MK
            self._fall_mk = _FAR_MK
            air.doubt(faults.PROBE_DISPLACED, 2**29)
        fell = self._sign_ms > SINK_LAG_MS  # which the sun does not explain
        self._fall_mk = max(trend.under_mk, self._fall_mk * fell)
        if power_pm < WORKING_PM:
            excess_mk *= self._rests >= _LEARNED or self._sign_ms > 0
            self._rest_mk = max(excess_mk, self._rest_mk * (fell and not resting))
        elif heat.seen < SURE:  # under power it can tell little yet, so the last rest stands
            excess_mk = max(self._rest_mk, (excess_mk - due_mk // 6) * (heat.seen >= 2 * _LEARNED))
            excess_mk = min(excess_mk, 2 * self._fall_mk)  # any more is sun on the heat sink
            excess_mk, due_mk = excess_mk * (excess_mk >= _CLEAR_MK), 0
        # One part in `share` is noise. An element, or boards that cannot report, go by a rating.
        share = (10 if fell else 5) if self._pulsed else 40
        share = (share if heat.linked else 5) if heat.seen >= SURE else 3
        low_mk = _LOW_MK + due_mk // share

        low = excess_mk >= low_mk >> (self.astray or air.fault is not None)
        if trend.under_mk > (_STEP_MK // 2 if self._low_ms < SINK_LAG_MS else _FAR_MK):
            self._sign_ms = 3 * SINK_LAG_MS
        elif resting and low:
            self._sign_ms = max(self._sign_ms, SINK_LAG_MS)
        elif excess_mk < _LOW_MK // 2 and (resting or not self._low_ms):
            self._sign_ms = max(0, self._sign_ms - span_ms)
        self._low_ms = max(0, min(SUN_MS, self._low_ms + (span_ms if low else -span_ms)))
        self.astray = self._low_ms >= (1 if self.astray else SUN_MS)

        far = excess_mk >= max(_FAR_MK, low_mk, 0 if fell else due_mk // 5)
        self._far_ms = (self._far_ms + span_ms) * far
        hot = trend.lagged_mc + excess_mk >= _HOT_MC
        patience_ms = (_HOT_MS if hot else SUN_MS // 3) if fell else SUN_MS
        if self._far_ms >= patience_ms:
            air.doubt(faults.PROBE_DISPLACED, 2**29)
        elif not self._low_ms and air.fault == faults.PROBE_DISPLACED:
            believe(air)
        heat.owing = DROPPED if air.fault == faults.PROBE_DISPLACED else heat.owing & DOUBTED

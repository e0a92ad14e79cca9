"""What a room heater's heat sink should read, and an air probe that reads too low for it.

The heat sink leads the air by the probes' offset, plus a part that follows the power. Both are
learned. A larger lead that outlasts the sun is an alarm. It may be a probe in a draught, or more
heat for the same power: dust, a towel, heavier work. Only the first begins with a sudden fall, or
shows at rest, so without such a sign the new lead is slowly learned. The probe is dropped only
when it is further out than the heat sink's own account of the air can be.
"""

from hypocaust_firmware.safety.physics import Physics
from hypocaust_firmware.safety.probe_watch import ProbeWatch
from hypocaust_firmware.wire import faults

SINK_LAG_MS = 1_800_000
_SUN_MS = 9 * 3_600_000  # longer than it shines on one spot
_RESTING_PM, _WORKING_PM = 100, 300
_LOW_MK, _FAR_MK = 1500, 4000
_OFFSET_MK, _MOST_OFFSET_MK = 2000, 10_000  # between two ordinary probes, and two poor ones
_STEP_MK = 500
_LEARNED, _SURE, _MEMORY = 12, 100, 1000  # spans


def _step_mk(error_mk: int, seen: int) -> int:
    """Towards the mean at first, and then towards the median, which the sun does not move."""
    if seen >= _LEARNED:
        error_mk = max(-_STEP_MK, min(_STEP_MK, error_mk))
    return (error_mk + seen // 2) // seen


class LeadWatch:
    def __init__(self, air: ProbeWatch) -> None:
        self._air = air
        self._seen = self._rests = _SURE  # what flash has kept is not learned anew
        self._floor_mc: int | None = None
        self._lagged_mc, self._fallen, self._shaded = 0, False, False
        self.astray, self._low_ms, self._far_ms, self._sign_ms = False, 0, 0, 0

    def forget(self) -> None:
        self.astray = False
        self._low_ms = self._far_ms = 0
        self._sign_ms = SINK_LAG_MS  # the probe may have been moved meanwhile

    def follow(self, span_ms: int, air_mc: int) -> int:
        """How far the air has moved that the heat sink has yet to follow."""
        if self._floor_mc is None:
            self._lagged_mc = self._floor_mc = air_mc
        self._lagged_mc += (air_mc - self._lagged_mc) * span_ms // (SINK_LAG_MS + span_ms // 2)
        # The floor rises 0.5 K an hour, so sun on the probe is over it. It sinks 3 K an hour.
        self._floor_mc += max(-span_ms // 1200, min(span_ms // 7200, air_mc - self._floor_mc))
        self._fallen = air_mc < self._floor_mc - _STEP_MK // 2
        self._shaded = max(air_mc, self._lagged_mc) < self._floor_mc + _STEP_MK
        return air_mc - self._lagged_mc

    def review(
        self, span_ms: int, heat: Physics, power_pm: int, steady: bool, sink_mc: int
    ) -> None:
        """`power_pm` has the heat sink's lag, and `steady` says that it has settled."""
        lead_mk = sink_mc - self._lagged_mc
        if heat.offset_mk is None:  # a new heater is cold, unless it has had other firmware
            heat.offset_mk = max(-_OFFSET_MK, lead_mk) if lead_mk < _MOST_OFFSET_MK else _OFFSET_MK
            self._seen = self._rests = self._sign_ms = 0
        due_mk = heat.full_lead_mk * power_pm // 1000
        excess_mk = lead_mk - heat.offset_mk - due_mk
        # Boards that cannot report are taken to draw their rating, which may be a fifth out.
        low_mk = _LOW_MK + due_mk // (40 if heat.linked else 5)
        resting = steady and power_pm < _RESTING_PM
        self._weigh(span_ms, excess_mk, low_mk, resting)
        sure = self._sign_ms > 0 or self._seen >= _SURE
        far = sure and excess_mk >= max(_FAR_MK, low_mk, due_mk // 5)
        self._far_ms = (self._far_ms + span_ms) * far
        if self._far_ms >= _SUN_MS:
            self._air.doubt(faults.PROBE_DISPLACED, 2**29)
        elif not self.astray and self._air.fault == faults.PROBE_DISPLACED:
            self._air.believe()

        if self._sign_ms or not steady or 0 < self._low_ms < _SUN_MS:
            return
        if power_pm >= _WORKING_PM:
            self._seen = min(_SURE if self.astray else _MEMORY, self._seen + 1)
            heat.full_lead_mk += _step_mk(excess_mk * 1000 // power_pm, self._seen)
        elif resting and self._shaded:
            self._rests = min(_MEMORY, self._rests + 1)
            heat.offset_mk += _step_mk(excess_mk, self._rests)

    def _weigh(self, span_ms: int, excess_mk: int, low_mk: int, resting: bool) -> None:
        known = self._rests if resting else self._seen
        low = excess_mk >= low_mk >> self.astray
        low &= known >= _LEARNED or self._sign_ms > 0
        if (resting and low) or (self._fallen and self._low_ms < SINK_LAG_MS):
            self._sign_ms = 2 * SINK_LAG_MS
        elif not self._low_ms and excess_mk < _LOW_MK // 2:
            self._sign_ms = max(0, self._sign_ms - span_ms)
        self._low_ms = max(0, min(_SUN_MS, self._low_ms + (span_ms if low else -span_ms)))
        self.astray = self._low_ms >= (1 if self.astray else _SUN_MS)

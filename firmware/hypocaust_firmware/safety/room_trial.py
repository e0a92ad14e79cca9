"""Rests for a new heater whose air probe is in doubt: it began far under the heat sink, or fell.

The probes may be poor, or a window may have been opened. Or the air probe may hang in a draught,
and then it falls further behind as the room warms. Under power that looks like a larger lead, so
the heater has to rest. Sun on the heat sink can spoil a rest, but not two that are half a day
apart.
"""

from hypocaust_firmware.safety.physics import Physics

DOUBTED, DROPPED = 1, 2  # the air probe, in `owing`
WORKING_PM = 300
_HOUR_MS = 3_600_000
_WARMED_MK = 4000
_GROWN_MK = 4000  # more than a slow probe and a wrong rating of idle power can make
_REST_MS = 5_400_000  # three of the heat sink's lags
_OPEN_MS = 120 * _HOUR_MS


class Trial:
    def __init__(self) -> None:
        self.resting_ms = 0
        self._open_ms = 0  # for how long the probe has been in doubt
        self._failed_ms = 0  # since a rest went against it
        self._due_mc = 2**29  # its reading that calls a rest
        self._lead_mk = self._power_pm = 0  # when that began

    def review(
        self, span_ms: int, heat: Physics, power_pm: int, air_mc: int, lead_mk: int, mild: bool
    ) -> bool:
        """Whether the probe is convicted. `lead_mk` is beyond what the probes' offset may be.

        A rest is called only if the room is `mild`, so that it lets in no frost.
        """
        self._open_ms = (self._open_ms + span_ms) * (heat.owing == DOUBTED)
        self._failed_ms += span_ms * (self._failed_ms > 0)
        if self._open_ms > _OPEN_MS:
            heat.owing = 0
        if self.resting_ms:
            self.resting_ms = max(0, self.resting_ms - span_ms)
            # Boards that cannot report may be giving heat that is not counted.
            if not self.resting_ms and 2 * power_pm < self._power_pm and heat.linked:
                return self._judge(heat, power_pm, lead_mk)
        elif self._open_ms:
            if not self._power_pm:
                self._due_mc = min(self._due_mc, air_mc + _WARMED_MK)
            due = self._failed_ms > 10 * _HOUR_MS if self._failed_ms else air_mc >= self._due_mc
            if due and mild and power_pm >= WORKING_PM:
                self._due_mc, self.resting_ms = air_mc + _WARMED_MK // 2, _REST_MS
                self._lead_mk, self._power_pm = lead_mk, power_pm
        return False

    def _judge(self, heat: Physics, power_pm: int, lead_mk: int) -> bool:
        full_mk = (self._lead_mk - lead_mk) * 1000 // (self._power_pm - power_pm)
        failed = lead_mk - full_mk * power_pm // 1000 >= _GROWN_MK
        twice, self._failed_ms = failed and 0 < self._failed_ms < 15 * _HOUR_MS, int(failed)
        if twice:
            heat.full_lead_mk = full_mk
        return twice

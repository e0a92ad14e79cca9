"""Rests for a new heater whose probes began further apart than two ordinary ones are.

They may be poor probes, or the air probe may hang in a draught. Only the second falls further
behind as the room warms. Under power that looks like a larger lead, so the heater has to rest.
"""

from hypocaust_firmware.safety.physics import Physics

OFFSET_MK = 2000  # between two ordinary probes
WORKING_PM = 300
_WARMED_MK = 4000
_MILD_MC = 16_000  # a rest from here lets in no frost
_GROWN_MK = 2500
_REST_MS = 5_400_000  # three of the heat sink's lags
_OPEN_MS = 5 * 86_400_000


class Trial:
    def __init__(self) -> None:
        self.resting_ms = 0
        self._open_ms = 0  # for how much longer a rest may be called
        self._due_mc = 0  # the air probe's reading that calls one
        self._first_mk = self._lead_mk = self._power_pm = 0

    def expect(self, air_mc: int, sink_mc: int) -> None:
        """Take the first readings of a heater that is cold."""
        self._first_mk = sink_mc - air_mc
        self._open_ms = _OPEN_MS * (self._first_mk > OFFSET_MK)
        self._due_mc = air_mc + max(_WARMED_MK, _MILD_MC - sink_mc)

    def review(self, span_ms: int, heat: Physics, power_pm: int, air_mc: int, sink_mc: int) -> None:
        lead_mk = sink_mc - air_mc
        self._open_ms -= span_ms
        if self.resting_ms:
            self.resting_ms = max(0, self.resting_ms - span_ms)
            if not self.resting_ms and 2 * power_pm < self._power_pm:
                full_mk = (self._lead_mk - lead_mk) * 1000 // (self._power_pm - power_pm)
                if lead_mk - full_mk * power_pm // 1000 >= self._first_mk + _GROWN_MK:
                    heat.displaced, heat.offset_mk, heat.full_lead_mk = True, OFFSET_MK, full_mk
                    self._open_ms = 0
        elif self._open_ms > 0 and air_mc >= self._due_mc and power_pm >= WORKING_PM:
            self._due_mc = air_mc + _WARMED_MK // 2
            self.resting_ms, self._lead_mk, self._power_pm = _REST_MS, lead_mk, power_pm

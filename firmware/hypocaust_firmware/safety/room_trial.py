"""Rests for a room heater whose air probe is in doubt: it is new, or its lead has grown.

An air probe that hangs in a draught falls further behind as the room warms, or the weather cools.
Under power that looks like a larger lead, as dust does, so the heater has to rest. Sun on the heat
sink can spoil a rest, but not two that are half a day apart.
"""

from hypocaust_firmware.safety.physics import Physics

DOUBTED, DROPPED = 1, 2  # the air probe, in `owing`
WORKING_PM = 300
FIRST_LEAD_MK = 40_000  # at the boards' full power, until it has been seen
SURE = 60  # the spans that it takes to see it
_HOUR_MS = 3_600_000
SUN_MS = 9 * _HOUR_MS  # longer than it shines on one spot
_WARMED_MK = 4000
_GROWN_MK = 4000  # more than a slow probe and a wrong rating of idle power can make
_CLEARED_MK = 2500
_REST_MS = 5_400_000  # three of the heat sink's lags
_OPEN_MS = 120 * _HOUR_MS
_NOW_MC = -(2**29)


class Trial:
    def __init__(self) -> None:
        self.resting_ms = 0
        self.apart = False  # the probes' offset is large, so a doubt is tried daily
        self._open_ms = 0  # for how long the probe has been in doubt
        self._since_ms = 0  # the last rest
        self._failed = False  # it went against the probe
        self._due_mc = 2**29  # its reading that calls a rest
        self._lead_mk = self._power_pm = 0  # when that began
        self._sound_mk = 0  # a lead at full power that needs no rest. Learning does not move it.
        self._grown_ms = 0  # for how long the lead has been far over that
        self._full_mk = FIRST_LEAD_MK  # by the last rest that went against the probe

    def review(
        self, span_ms: int, heat: Physics, power_pm: int, air_mc: int, lead_mk: int, mild: bool
    ) -> bool:
        """Whether the probe is convicted. `lead_mk` is beyond what the probes' offset may be.

        A rest is called only if the room is `mild`, so that it lets in no frost.
        """
        self._follow_growth(span_ms, heat, power_pm, lead_mk)
        self._open_ms = (self._open_ms + span_ms) * (heat.owing == DOUBTED)
        self._since_ms += span_ms
        if self._open_ms > _OPEN_MS:
            heat.owing = 0
        if self.resting_ms:
            self.resting_ms = max(0, self.resting_ms - span_ms)
            # After light work, the boards' idle heat would leave too little to judge by.
            heat.closing = self.resting_ms > 0 and self._power_pm < 2 * WORKING_PM
            if not self.resting_ms:
                return self._judge(heat, power_pm, lead_mk)
        elif self._open_ms:
            if not self._power_pm:
                self._due_mc = min(self._due_mc, air_mc + _WARMED_MK)
            wary = self.apart or self._power_pm > 0  # so no rest has cleared it
            due = air_mc >= self._due_mc or (wary and self._since_ms > 24 * _HOUR_MS)
            due &= power_pm >= WORKING_PM and self._since_ms > SUN_MS
            if self._failed:
                due = self._since_ms > 10 * _HOUR_MS and power_pm >= WORKING_PM // 3
            if due and mild:
                self._due_mc, self.resting_ms = air_mc + _WARMED_MK // 2, _REST_MS
                self._lead_mk, self._power_pm, self._grown_ms = lead_mk, power_pm, 0
        return False

    def _follow_growth(self, span_ms: int, heat: Physics, power_pm: int, lead_mk: int) -> None:
        if heat.seen >= SURE and not self._sound_mk:
            self._sound_mk = heat.full_lead_mk
            if heat.owing:  # a draught may have taught it
                self._sound_mk = min(self._sound_mk, FIRST_LEAD_MK)
        grown = 0 < self._sound_mk <= (lead_mk - _GROWN_MK) * 1000 // max(1, power_pm)
        self._grown_ms = max(0, self._grown_ms + (span_ms if grown else -span_ms))
        if self._grown_ms > SUN_MS + 3 * _HOUR_MS and heat.owing != DROPPED:
            heat.owing, self._due_mc, self._open_ms, self._grown_ms = DOUBTED, _NOW_MC, 0, 0

    def _judge(self, heat: Physics, power_pm: int, lead_mk: int) -> bool:
        again, self._since_ms = self._failed and self._since_ms < 15 * _HOUR_MS, 0
        if 2 * power_pm >= self._power_pm:  # the boards did not pause
            return False
        full_mk = (self._lead_mk - lead_mk) * 1000 // (self._power_pm - power_pm)
        apart_mk = lead_mk - full_mk * power_pm // 1000
        self._failed = apart_mk >= _GROWN_MK
        if not self._failed:
            sound_mk = full_mk + apart_mk * 500 // self._power_pm
            self._sound_mk = max(self._sound_mk, sound_mk * (self._power_pm >= WORKING_PM))
            heat.owing *= apart_mk >= _CLEARED_MK
            return False
        if self._power_pm >= WORKING_PM:  # light work shows the lead poorly
            self._full_mk = full_mk
        if again:  # the heat sink is about to stand in
            heat.full_lead_mk = self._full_mk
        return again

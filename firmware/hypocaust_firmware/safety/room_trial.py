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
        self.worked_ms = 0  # since the heater last gave little heat, or the air fell fast
        self._failed = False  # it went against the probe
        self._due_mc = 2**29  # its reading that calls a rest
        self._lead_mk = self._power_pm = 0  # when that began
        self._sound_mk = 0  # a lead at full power that needs no rest. Learning does not move it.
        self._over_mk = 0  # how far the lead is over that, in the mean of two hours
        self._grown_ms = 0  # for how long that has been far
        self._full_mk = FIRST_LEAD_MK  # by the last rest that went against the probe

    def review(
        self, span_ms: int, heat: Physics, power_pm: int, air_mc: int, lead_mk: int, calm: bool
    ) -> bool:
        """Whether the probe is convicted. `lead_mk` is beyond what the probes' offset may be.

        A first rest waits until the room is `calm`: mild, and not just by the sun or a stove.
        """
        self._follow_growth(span_ms, heat, power_pm, lead_mk)
        # A heat sink that stands in before its lead is known needs a rest to show it.
        blind = heat.owing == DROPPED and heat.seen < SURE
        if blind:
            self._due_mc, self._open_ms, self.apart = _NOW_MC, 0, True
        self._open_ms = (self._open_ms + span_ms) * (heat.owing == DOUBTED or blind)
        self._since_ms += span_ms
        self.worked_ms = (self.worked_ms + span_ms) * (power_pm >= 2 * WORKING_PM // 3)
        if self._open_ms > _OPEN_MS:
            heat.owing = 0
        if self.resting_ms:
            self.resting_ms = max(0, self.resting_ms - span_ms)
            # After light work, the boards' idle heat would leave too little to convict by.
            # Boards that cannot be told would lose their mains, and soon go off by themselves.
            light = self._power_pm < 2 * WORKING_PM
            heat.closing = self._failed & light & heat.linked & (self.resting_ms > 0)
            if not self.resting_ms:
                return self._judge(heat, power_pm, lead_mk)
        elif self._open_ms and self._is_due(power_pm, air_mc, calm):
            self._due_mc, self.resting_ms = air_mc + _WARMED_MK // 2, _REST_MS
            self._lead_mk, self._power_pm, self._grown_ms = lead_mk, power_pm, 0
        return False

    def _is_due(self, power_pm: int, air_mc: int, calm: bool) -> bool:
        if self._failed:
            return self._since_ms > 10 * _HOUR_MS and power_pm >= WORKING_PM // 3
        if not self._power_pm:
            self._due_mc = min(self._due_mc, air_mc + _WARMED_MK)
        wary = self.apart or self._power_pm > 0  # so no rest has cleared it
        warmed = air_mc >= self._due_mc and (wary or self._over_mk >= _GROWN_MK // 2)
        due = warmed or (wary and self._since_ms > 24 * _HOUR_MS)
        rested = self._since_ms <= SUN_MS or self.worked_ms < _REST_MS
        return due and calm and power_pm >= WORKING_PM and not rested

    def _follow_growth(self, span_ms: int, heat: Physics, power_pm: int, lead_mk: int) -> None:
        if not self._sound_mk:
            if heat.seen < SURE // 2:
                return
            self._sound_mk = heat.full_lead_mk
            if heat.owing:  # a draught may have taught it
                self._sound_mk = min(self._sound_mk, FIRST_LEAD_MK)
        self._over_mk += (lead_mk - self._sound_mk * power_pm // 1000 - self._over_mk) // 24
        step_ms = span_ms if self._over_mk >= _GROWN_MK else -span_ms
        self._grown_ms = max(0, self._grown_ms + step_ms)
        if self._grown_ms > SUN_MS + _HOUR_MS and heat.owing != DROPPED:
            heat.owing, self._due_mc, self._open_ms, self._grown_ms = DOUBTED, _NOW_MC, 0, 0

    def _judge(self, heat: Physics, power_pm: int, lead_mk: int) -> bool:
        again, self._since_ms = self._failed and self._since_ms < 15 * _HOUR_MS, 0
        full_mk = likely_mk = min(heat.full_lead_mk, FIRST_LEAD_MK)
        halved = 2 * power_pm < self._power_pm
        if halved:
            full_mk = (self._lead_mk - lead_mk) * 1000 // (self._power_pm - power_pm)
        # The boards did not pause, whatever they say, or the sun has come.
        if 2 * full_mk < likely_mk or (power_pm >= WORKING_PM and not halved):
            return False
        apart_mk = lead_mk - full_mk * power_pm // 1000
        if heat.owing == DROPPED:
            known_mk = heat.full_lead_mk  # which the sun may not take far
            heat.full_lead_mk = max(4 * known_mk // 5, min(9 * known_mk // 8, full_mk))
            heat.seen = SURE
            return False
        self._failed = apart_mk >= _GROWN_MK
        worked = self._power_pm >= WORKING_PM  # light work shows the lead poorly
        if not self._failed:
            sound_mk = (self._lead_mk - apart_mk // 2) * 1000 // self._power_pm
            self._sound_mk = max(self._sound_mk, sound_mk * worked)
            heat.owing *= apart_mk >= _CLEARED_MK
            return False
        if worked:
            self._full_mk = full_mk
        if again:  # the heat sink is about to stand in
            heat.full_lead_mk = self._full_mk
        return again

"""Which of a room heater's two probes is on its heat sink.

With swapped probes the heat sink is held at the target, and the room goes cold. But a heat sink's
probe that reads too low looks the same, and heating by that one would have no end. So the two are
exchanged on trial, and stay so only if the lead then rises with the power and falls in a rest.
"""

from hypocaust_firmware.safety.physics import Physics
from hypocaust_firmware.safety.room_trial import SUN_MS

WORK, REST = 1, 2
_WORK_MS, _REST_MS = 2_400_000, 1_800_000
_PERSIST_MS = 2_400_000
_AGAIN_MS = 7 * 3_600_000
_MOST_FAILURES = 8
_HELD_MS = 3 * 3_600_000  # for which the alarm outlasts its cause
_RISE_MK, _FALL_MK = 4000, 3000  # more than the heater can move the air in that time
_BEHIND_MK, _INVERTED_MK, _COOL_MK = 1000, 6000, 10_000
_LOADED_PM = 150
_COLD_MS = 5_400_000


class Order:
    def __init__(self) -> None:
        self.stage = 0  # of a trial
        self._failures = 0
        self._left_ms = 0  # of that stage, or of the wait after a failure
        self._lead_mk = self._power_pm = 0  # when it began
        self._inverted_ms = self._behind_ms = self._unheated_ms = 0
        self._cold_mk: int | None = None  # the least lead of a cold heater

    def suspect(
        self, span_ms: int, heat: Physics, power_pm: int, lead_mk: int, still: bool
    ) -> bool:
        """Whether the heat sink reads too low for the air. That starts a trial, if one is due.

        A probe that stands `still` may be frozen, and a trial would hide that.
        """
        inverted = power_pm >= _LOADED_PM and lead_mk < -_INVERTED_MK
        self._inverted_ms = self._inverted_ms + span_ms if inverted else 0
        # Holding the heat sink at the target may take so little power that it passes for a rest,
        # and teaches a wrong offset.
        if self._cold_mk is None:
            self._cold_mk = min(0, lead_mk) if heat.offset_mk is None else heat.offset_mk
        self._unheated_ms = 0 if heat.most_j + heat.drawn_j else self._unheated_ms + span_ms
        cold = self._unheated_ms >= _COLD_MS
        if cold:
            self._cold_mk = min(self._cold_mk, lead_mk)
        behind = lead_mk < max(heat.offset_mk or 0, self._cold_mk) - _BEHIND_MK
        step_ms = -span_ms // 4 if cold else span_ms if behind else -span_ms
        self._behind_ms = max(0, min(SUN_MS + _HELD_MS, self._behind_ms + step_ms))
        # The wiring may have been mended during a restart, so an exchange is proved afresh.
        known = heat.element < 0 and not (heat.swapped or self._unheated_ms)
        known &= abs(lead_mk) < _COOL_MK
        if self._inverted_ms < _PERSIST_MS and self._behind_ms < SUN_MS and not known:
            return False
        if not (self._left_ms or still):
            heat.swapped, self.stage, self._left_ms = not heat.swapped, WORK, _WORK_MS
            self._lead_mk, self._power_pm, heat.element = -lead_mk, power_pm, -1
        return True

    def review(self, span_ms: int, heat: Physics, power_pm: int, lead_mk: int | None) -> bool:
        """Whether a trial has just proved the exchange."""
        rise_mk = 0 if lead_mk is None else lead_mk - self._lead_mk
        self._left_ms = max(0, self._left_ms - span_ms)
        # If the probes were right, the heat sink is now on its way to the air's trip.
        if not self.stage or (self._left_ms and (self.stage == REST or rise_mk > -_FALL_MK)):
            return False
        if self.stage == WORK and rise_mk >= _RISE_MK and power_pm > self._power_pm:
            self.stage, self._left_ms, self._lead_mk = REST, _REST_MS, self._lead_mk + rise_mk
            return False
        proved = self.stage == REST and rise_mk <= -_FALL_MK
        if proved:
            self._inverted_ms, self._behind_ms, self._cold_mk = 0, 0, None
        else:
            self._failures = min(_MOST_FAILURES, self._failures + 1)
            heat.swapped, self._left_ms = not heat.swapped, _AGAIN_MS * self._failures
        self.stage, heat.element = 0, -heat.swapped
        return proved

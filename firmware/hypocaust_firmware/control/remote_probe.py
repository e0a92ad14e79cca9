"""A thermometer elsewhere in the room.

The heater's own probe follows fast changes, and the remote one corrects its offset. Many report
only when their reading changes, so silence counts against one only while the room is not as it was.
"""

from hypocaust_firmware.control.base import View

_FIRST_MS = 3_600_000
_PATIENCE_MS = 6 * 3_600_000  # longer than the sun stays on the heater's own probe
_SILENCE_MS = 7 * 86_400_000  # dropping the offset then moves the room, which a live one reports
_CHANGE_MK = 1200  # more than any thermometer lets pass unreported
_OFFSET_MAX_MK = 5000
_UNHEARD = (None, 0, 0, _PATIENCE_MS - _FIRST_MS)


class RemoteProbe:
    def __init__(self, now_ms: int, kept: list[int]) -> None:
        """`kept` is what remember() gave before a restart, since it need not report again."""
        self._now_ms = now_ms
        self._own_mc: int | None  # at its last report
        self._own_mc, self._offset_mk, self._quiet_ms, self._missed_ms = kept or _UNHEARD

    def remember(self) -> list[int]:
        if self._own_mc is None:
            return []
        return [self._own_mc, self._offset_mk, self._quiet_ms, self._missed_ms]

    def review(self, view: View, heard_mc: int | None) -> bool:
        """Set the view's offset from a new reading, if there is one. False once it is lost."""
        span_ms, self._now_ms = view.now_ms - self._now_ms, view.now_ms
        self._quiet_ms = min(_SILENCE_MS, self._quiet_ms + span_ms)
        self._missed_ms = min(_PATIENCE_MS, self._missed_ms + span_ms)
        if heard_mc and -20_000 < heard_mc < 40_000:  # a failing one says exactly 0 C
            self._own_mc, self._offset_mk, self._quiet_ms = view.temp_mc, heard_mc - view.temp_mc, 0
        if self._own_mc is not None and abs(view.temp_mc - self._own_mc) < _CHANGE_MK:
            self._missed_ms = 0
        elif self._missed_ms == _PATIENCE_MS:
            self._own_mc = None
        believed = self._own_mc is not None and self._quiet_ms < _SILENCE_MS
        view.offset_mk = max(-_OFFSET_MAX_MK, min(_OFFSET_MAX_MK, self._offset_mk)) * believed
        return self._missed_ms < _PATIENCE_MS

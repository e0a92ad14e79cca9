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


class RemoteProbe:
    def __init__(self, now_ms: int) -> None:
        self._until_ms = now_ms + _FIRST_MS
        self._own_mc: int | None = None  # at its last report
        self._heard_ms = now_ms

    def review(self, view: View, heard_mc: int | None) -> bool:
        """Set the view's offset from a new reading, if there is one. False once it is lost."""
        if heard_mc is not None and 0 < heard_mc < 40_000:
            self._own_mc, self._heard_ms = view.temp_mc, view.now_ms
            view.offset_mk = max(-_OFFSET_MAX_MK, min(_OFFSET_MAX_MK, heard_mc - view.temp_mc))
        unchanged = self._own_mc is not None and abs(view.temp_mc - self._own_mc) < _CHANGE_MK
        if unchanged and view.now_ms - self._heard_ms < _SILENCE_MS:
            self._until_ms = view.now_ms + _PATIENCE_MS
        elif view.now_ms >= self._until_ms:
            view.offset_mk, self._own_mc = 0, None
        return view.now_ms < self._until_ms

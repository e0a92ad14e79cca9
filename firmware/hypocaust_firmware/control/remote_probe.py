"""A thermometer elsewhere in the room.

The heater's own probe follows fast changes, and the remote one corrects its offset. Many report
only when their reading changes, so silence counts against one only while the room is not as it was.
"""

from hypocaust_firmware.control.base import View

_FIRST_MS = 3_600_000
_PATIENCE_MS = 6 * 3_600_000  # longer than the sun stays on the heater's own probe
_SILENCE_MS = 7 * 86_400_000  # dropping the offset then moves the room, which a live one reports
_CHANGE_MK = 1200  # more than any thermometer lets pass unreported
_OFFSET_MAX_MK, _AGREE_MK = 5000, 7000


class RemoteProbe:
    def __init__(self, now_ms: int, last: list[int]) -> None:
        self.last = last  # the heater's own reading at its last report, and the offset; or empty
        self._until_ms = now_ms + (_PATIENCE_MS if last else _FIRST_MS)
        self._heard_ms = now_ms

    def review(self, view: View, heard_mc: int | None) -> bool:
        """Set the view's offset from a new reading, if there is one. False once it is lost."""
        # A failing one may say 0 C, but so does a sound one in a room that is freezing.
        own_mc = view.temp_mc
        if heard_mc is not None and (0 < heard_mc < 40_000 or abs(heard_mc - own_mc) < _AGREE_MK):
            offset_mk = max(-_OFFSET_MAX_MK, min(_OFFSET_MAX_MK, heard_mc - own_mc))
            self.last, self._heard_ms = [own_mc, offset_mk], view.now_ms
        if self.last and abs(own_mc - self.last[0]) < _CHANGE_MK:
            self.last[1] *= view.now_ms - self._heard_ms < _SILENCE_MS
            self._until_ms = view.now_ms + _PATIENCE_MS
        elif view.now_ms >= self._until_ms:
            self.last = []
        view.offset_mk = self.last[1] if self.last else 0
        return view.now_ms < self._until_ms

"""A thermometer elsewhere in the room.

The heater's own probe follows fast changes, and the remote one corrects its offset.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import View

_FRESH_MS = 3_600_000  # battery thermometers report this seldom while nothing changes
_OFFSET_MAX_MK = 5000


class RemoteProbe:
    def __init__(self, config: Config, now_ms: int) -> None:
        self._fresh_ms = _FRESH_MS * config.clock_rate
        self._until_ms = now_ms + self._fresh_ms

    def review(self, view: View, heard_mc: int | None) -> bool:
        """Set the view's offset from a new reading, if there is one. False once it is lost."""
        if heard_mc is not None and 0 < heard_mc < 40_000:
            self._until_ms = view.now_ms + self._fresh_ms
            view.offset_mk = max(-_OFFSET_MAX_MK, min(_OFFSET_MAX_MK, heard_mc - view.temp_mc))
        elif view.now_ms >= self._until_ms:
            view.offset_mk = 0
        return view.now_ms < self._until_ms

"""A sensor's latest reading, which expires, and which a lone spike does not replace."""

_EXPIRY_MS = 10_000
_SPIKE_MK = 20_000


class Sample:
    def __init__(self, tick_ms: int) -> None:
        self._expiry_ms = max(_EXPIRY_MS, 2 * tick_ms)
        self._mc: int | None = None
        self._offered_mc = self._expires_ms = 0

    def offer(self, now_ms: int, mc: int | None) -> None:
        """Take what the driver read. A leap is believed only once the next reading agrees."""
        if mc is None:
            return
        if self._mc is None or min(abs(mc - self._mc), abs(mc - self._offered_mc)) <= _SPIKE_MK:
            self._mc = mc
            self._expires_ms = now_ms + self._expiry_ms
        self._offered_mc = mc

    def value_mc(self, now_ms: int) -> int | None:
        return self._mc if now_ms < self._expires_ms else None

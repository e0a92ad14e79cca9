"""Time that never wraps, in whole milliseconds, from ticks that wrap at 2**30."""

import time


class Clock:
    """Ask it at least once in six days. `rate` is control time per wall time, and 1 in a home."""

    def __init__(self, rate: int = 1) -> None:
        self._rate = rate
        self._ticks = time.ticks_ms()
        self._wall_ms = 0

    def now_ms(self) -> int:
        ticks = time.ticks_ms()
        self._wall_ms += time.ticks_diff(ticks, self._ticks)
        self._ticks = ticks
        return self._wall_ms * self._rate

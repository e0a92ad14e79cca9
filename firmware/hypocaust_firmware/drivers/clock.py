"""Time that never wraps, in whole milliseconds, from ticks that wrap at 2**30."""

import time


class Clock:
    """Ask it at least once in six days."""

    def __init__(self) -> None:
        self._ticks = time.ticks_ms()
        self._now_ms = 0

    def now_ms(self) -> int:
        ticks = time.ticks_ms()
        self._now_ms += time.ticks_diff(ticks, self._ticks)
        self._ticks = ticks
        return self._now_ms

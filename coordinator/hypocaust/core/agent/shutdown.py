"""When a board must shut down because its controller is about to cut its mains.

The controller says so in a throttle. If it cannot, both keep the same clock: the board goes once
its lease and the heat-enable line have both been gone for `sleep_ms`.
"""

from hypocaust.wire.heater import Throttle

_NEVER_MS = 2**62


class Shutdown:
    """A computer that does not go, such as a laptop, takes work again when a throttle allows."""

    __slots__ = ("_board", "_line", "_sleep_ms", "_told", "_wanted_ms", "done", "due", "due_ms")

    def __init__(self, board: int, sleep_ms: int) -> None:
        self._board, self._sleep_ms = board, sleep_ms
        self._wanted_ms: int | None = None  # until when heat was, or may be, asked of it
        self._told = self._line = False
        self.due_ms = _NEVER_MS  # when it is next worth a review
        self.due = False
        self.done = False  # the shell has been told

    def on_throttle(self, now_ms: int, throttle: Throttle) -> None:
        self._told, self._sleep_ms = bool(throttle.off >> self._board & 1), throttle.sleep_ms
        self._wanted_ms = now_ms + throttle.lease_ms

    def on_line(self, now_ms: int, high: bool) -> None:
        self._line, self._wanted_ms = high, max(now_ms, self._wanted_ms or 0)

    def review(self, now_ms: int) -> bool:
        """Returns whether `due` has changed."""
        if self._wanted_ms is None:
            self._wanted_ms = now_ms
        timed = self._sleep_ms and not self._line
        self.due_ms = self._wanted_ms + self._sleep_ms if timed else _NEVER_MS
        before, self.due = self.due, self._told or now_ms >= self.due_ms
        if self.due:
            self.due_ms = _NEVER_MS
        else:
            self.done = False
        return self.due != before

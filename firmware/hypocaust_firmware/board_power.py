"""Which boards have mains power. A computer is shut down first, unless the safety layer cuts it.

    off --needed--> on --not needed, or the ceiling--> leaving --halted, or a time-out--> off

A board that is heard is told to leave by the throttle, and answers that it is going `down`. One
that is not heard shuts itself down when its lease and the heat-enable line have both been gone for
`board_sleep_ms`. This keeps the same clock, and holds the line low from then until the cut.
A halted computer starts only when its mains returns, so leaving is never called off.
"""

from hypocaust_firmware.control.rules import CUT
from hypocaust_firmware.loads import BOOT_MS, NEVER_MS, Loads

_DWELL_MS = 180_000
_PATIENCE_MS = 600_000  # the longest lease that a tank over its ceiling waits for
_EARLY_MS = 10_000  # the two clocks of a lease differ by less than this
# Each start is paid off over this long, and a few may be owed: at most 24 fit in a day.
_START_MS = 4_500_000


class BoardPower:
    __slots__ = (
        "_asked", "_doubted", "_loads", "_needed", "_needed_ms", "_paid_ms", "_seen", "_switch_ms",
        "_switched_ms", "_unlinked_ms", "_wake", "_wake_until_ms", "_wanted", "barred", "leaving",
        "line_ms", "silent",
    )  # fmt: skip

    def __init__(self, loads: Loads, now_ms: int) -> None:
        self._loads, config = loads, loads.config
        self._needed_ms = [now_ms] * config.boards
        self._switched_ms = [now_ms - _DWELL_MS] * config.boards  # or when it was told to leave
        self._paid_ms = [now_ms] * config.boards
        self._switch_ms = now_ms  # the boards that should have power stand until then
        self._wake_until_ms = self._unlinked_ms = now_ms
        self._asked: object = None
        self._needed = self._wanted = self._wake = self._doubted = self._seen = 0
        self.line_ms = now_ms  # when the heat-enable line was last high
        self.leaving = 0  # bit n: board n is to shut down
        self.silent = 0  # bit n: it has been heard before, but not since it was last started
        self.barred = 0  # bit n: it is off, and may not be woken yet

    def wake(self, now_ms: int, boards: int, lease_ms: int) -> None:
        self._wake, self._wake_until_ms = boards, now_ms + lease_ms

    def wanted(self, now_ms: int, fill: int, over: int, linked: bool) -> int:
        """The boards that should have power: those in use, that lately were, or that leave."""
        loads = self._loads
        needed, heard = fill | loads.holding, loads.up
        if now_ms < self._wake_until_ms:
            needed |= self._wake
        if not linked:
            self._unlinked_ms, heard = now_ms, 0
        asked = (needed, loads.holding, heard, over)
        unsure = loads.powered != heard or self.leaving or loads.down
        if asked == self._asked and now_ms < self._switch_ms and not unsure:
            return self._wanted
        config = self._loads.config
        if not config.board_sleep_ms:
            needed = config.all_boards
        # With its line cut, a board that has lost its network halts while we think that it heats.
        self._doubted = (self._doubted | heard if linked else -1) & loads.powered
        self._seen, self.silent = self._seen | heard, self.silent & ~heard
        self._asked, self._switch_ms, wanted, self.barred = asked, NEVER_MS, 0, 0
        for board in range(config.boards):
            bit = 1 << board
            if (needed | self._needed) & bit:
                self._needed_ms[board] = now_ms
            sleep_ms = self._needed_ms[board] + config.board_sleep_ms
            until_ms = max(
                self._switched_ms[board] + _DWELL_MS, self._paid_ms[board] - 3 * _START_MS
            )
            if not loads.powered & bit:
                barred = over or now_ms < until_ms
                self.barred |= bit if barred else 0
                on = not barred and (needed & bit or now_ms < sleep_ms)
            else:
                if now_ms > loads.fresh_until_ms[board] + 2 * config.board_boot_ms:
                    self.silent |= self._seen & ~self._doubted & bit
                # A board that has been started often idles rather than be started again.
                until_ms = max(until_ms, self._paid_ms[board] - _START_MS, 0 if over else sleep_ms)
                stays = now_ms < until_ms
                if (loads.holding if over else needed) & bit:
                    stays, until_ms = True, 0  # until something else is asked
                on = self._runs(now_ms, board, heard & bit, stays, over == CUT)
            wanted |= bit if on else 0
            if now_ms < until_ms < self._switch_ms:
                self._switch_ms = until_ms
        self._needed, self._wanted = needed, wanted
        return wanted

    def _runs(self, now_ms: int, board: int, heard: int, stays: bool, urgent: bool) -> bool:
        """Tell a board that has power to leave, if it is time. False once it has had time to."""
        config, loads, bit = self._loads.config, self._loads, 1 << board
        sleep_ms, fresh_ms = config.board_sleep_ms, loads.fresh_until_ms[board]
        lapse_ms = max(fresh_ms, self.line_ms) + sleep_ms
        if not self.leaving & bit:
            if sleep_ms and not heard:
                if self._doubted & bit and now_ms > self._unlinked_ms + 2 * BOOT_MS:
                    lapse_ms = fresh_ms + sleep_ms
                stays = now_ms < lapse_ms - _EARLY_MS
            if urgent or loads.down & bit or not stays:
                self.leaving |= bit
                self._switched_ms[board] = now_ms
            return True
        told_ms = self._switched_ms[board]
        if loads.down & bit:
            begun_ms = loads.down_ms[board]
        elif (
            not sleep_ms
            or (urgent and sleep_ms > _PATIENCE_MS)
            or fresh_ms > told_ms + 4 * config.renew_ms
        ):
            # It does not answer, or there is no waiting for its lease. It may be booting.
            begun_ms = (told_ms if sleep_ms else min(told_ms, fresh_ms)) + config.board_boot_ms
        else:
            begun_ms = lapse_ms + config.renew_ms + config.board_boot_ms
        return now_ms < begun_ms + config.board_shutdown_ms

    def switched(self, now_ms: int, powered: int) -> None:
        for board in range(self._loads.config.boards):
            if (powered ^ self._loads.powered) >> board & 1:
                self._switched_ms[board] = now_ms
                if powered >> board & 1:
                    self._paid_ms[board] = max(now_ms, self._paid_ms[board]) + _START_MS
        self.leaving &= powered
        self._switch_ms = now_ms
        self._loads.power(now_ms, powered)

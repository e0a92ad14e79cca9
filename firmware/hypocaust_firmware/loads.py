"""What the controller believes about its boards, and which of them should have power.

A load counts only while it is fresh: a promise of work never holds the resistance off. A board's
relay keeps a dwell, and a board that has been switched on often is left on.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import View
from hypocaust_firmware.control.rules import CUT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.ports import Message

_NEVER_MS = 2**60
_BOOT_MS = 120_000
_DWELL_MS = 180_000
# Each start is paid off over this long, and a few may be owed: at most 24 fit in a day.
_START_MS = 4_500_000
_OWED_MS = 3 * _START_MS


class Loads:
    def __init__(self, config: Config, now_ms: int) -> None:
        self._config = config
        self._fresh_ms = 3 * config.renew_ms
        self._loads: list[Message | None] = [None] * config.boards
        self._heard_ms = [now_ms] * config.boards
        self._needed_ms = [now_ms] * config.boards
        self._dwell_until_ms = [now_ms] * config.boards
        self._paid_ms = [now_ms] * config.boards
        self._switch_ms = now_ms  # the boards that should have power stand until then
        self._asked: object = None
        self._busy_ms = now_ms
        self._silent_since_ms = now_ms
        self._review_ms = now_ms  # the sums below stand until then
        self._needed = self._wanted = 0
        self._wake = 0
        self._wake_until_ms = now_ms
        self.up = 0  # bit n: board n's agent is heard
        self.holding = 0  # bit n: it holds attempts or results
        self.powered = 0
        self.barred = 0  # bit n: it is off, and may not be woken yet
        self.power_w = self.idle_w = 0
        self.standby_w = config.off_w * config.boards
        self.rated_w = 0  # of the boards that have power
        self.most_w = 0  # what they may be drawing, allowing for silence and poor estimates

    def hear(self, now_ms: int, load: "Message") -> None:
        board = load["board"]
        if board < self._config.boards and self.powered >> board & 1:
            self._heard_ms[board] = now_ms
            if load != self._loads[board]:
                self._loads[board] = load
                self._review_ms = now_ms

    def wake(self, now_ms: int, boards: int, lease_ms: int) -> None:
        self._wake = boards & self._config.all_boards
        self._wake_until_ms = now_ms + lease_ms
        self._review_ms = now_ms

    def update(self, now_ms: int, view: View) -> None:
        if view.busy:
            self._busy_ms = now_ms
        if now_ms >= self._review_ms:
            self._sum(now_ms, view)
        view.idle_ms = 0 if view.busy else now_ms - self._busy_ms
        if self.up or not (self.powered or view.alone):
            self._silent_since_ms = now_ms
        view.alone = now_ms - self._silent_since_ms > _BOOT_MS

    def wanted(self, now_ms: int, fill: int, over: int) -> int:
        """The boards that should have power: those in use, and those that lately were."""
        needed = fill | self.holding | (self._wake if now_ms < self._wake_until_ms else 0)
        asked = (needed, self.holding, over) if over else needed
        if asked == self._asked and now_ms < self._switch_ms:
            return self._wanted
        config = self._config
        if not config.board_sleep_ms:
            needed = config.all_boards
        self._asked, self._switch_ms, wanted, self.barred = asked, _NEVER_MS, 0, 0
        for board in range(config.boards):
            bit = 1 << board
            if (needed | self._needed) & bit:
                self._needed_ms[board] = now_ms
            dwell_ms, sleep_ms = self._dwell_until_ms[board], self._needed_ms[board]
            sleep_ms += config.board_sleep_ms
            thrift_ms = self._paid_ms[board] - _OWED_MS
            if not self.powered & bit:
                until_ms = max(dwell_ms, thrift_ms) if config.resistance_w else dwell_ms
                barred = over or now_ms < until_ms
                self.barred |= bit if barred else 0
                on = not barred and (needed & bit or now_ms < sleep_ms)
            else:
                until_ms = max(dwell_ms, thrift_ms, dwell_ms if over else sleep_ms)
                on = over < CUT and ((self.holding if over else needed) & bit or now_ms < until_ms)
            wanted |= bit if on else 0
            if now_ms < until_ms < self._switch_ms:
                self._switch_ms = until_ms
        self._needed, self._wanted = needed, wanted
        return wanted

    def power(self, now_ms: int, powered: int) -> None:
        if powered != self.powered:
            config, count = self._config, bin(powered).count("1")
            for board in range(config.boards):
                if (powered ^ self.powered) >> board & 1:
                    self._dwell_until_ms[board] = now_ms + _DWELL_MS
                    if powered >> board & 1:
                        self._paid_ms[board] = max(now_ms, self._paid_ms[board]) + _START_MS
            self.powered, self._switch_ms, self.idle_w = powered, now_ms, config.idle_w * count
            self.standby_w = config.off_w * (config.boards - count)
            self.most_w = self.rated_w = config.board_w * count
            self._review_ms = now_ms

    def _sum(self, now_ms: int, view: View) -> None:
        self.up = self.holding = self.power_w = view.queued_ms = 0
        self._review_ms = _NEVER_MS
        for board, load in enumerate(self._loads):
            stale_ms = self._heard_ms[board] + self._fresh_ms
            if load is None or now_ms >= stale_ms or not self.powered >> board & 1:
                self._loads[board] = None
                view.board_busy[board] = 0
                continue
            self._review_ms = min(self._review_ms, stale_ms)
            self.up |= 1 << board
            if load["busy"] or load.get("held"):
                self.holding |= 1 << board
            self.power_w += load["power_w"]
            view.board_busy[board] = load["busy"]
            view.queued_ms += load.get("queued_ms", 0)
        view.busy = sum(view.board_busy)
        unheard = bin(self.powered & ~self.up).count("1")
        self.most_w = self.power_w * 3 // 2 + unheard * self._config.board_w

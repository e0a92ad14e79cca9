"""What the controller believes about its boards, and which of them should have power.

A load counts only while it is fresh: a promise of work never holds the resistance off.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.ports import Message

_NEVER_MS = 2**60
_BOOT_MS = 120_000


class Loads:
    def __init__(self, config: Config, now_ms: int) -> None:
        self._config = config
        self._fresh_ms = 3 * config.renew_ms * config.clock_rate
        self._loads: list[Message | None] = [None] * config.boards
        self._heard_ms = [now_ms] * config.boards
        self._needed_ms = [now_ms] * config.boards
        self._busy_ms = now_ms
        self._silent_since_ms = now_ms
        self._review_ms = now_ms  # the sums below stand until then
        self._wanted = 0
        self._wake = 0
        self._wake_until_ms = now_ms
        self.up = 0  # bit n: board n's agent is heard
        self.holding = 0  # bit n: it holds attempts or results
        self.powered = 0
        self.power_w = 0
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
        if self.up or not self.powered:
            self._silent_since_ms = now_ms
        view.alone = now_ms - self._silent_since_ms > _BOOT_MS

    def wanted(self, now_ms: int, fill: int) -> int:
        """The boards that should have power: those in use, and those that lately were."""
        config = self._config
        if not config.board_sleep_ms:
            return config.all_boards
        needed = fill | self.holding | (self._wake if now_ms < self._wake_until_ms else 0)
        if needed != self._wanted or self.powered != needed:
            lingering = 0
            for board in range(config.boards):
                if self._wanted >> board & 1:
                    self._needed_ms[board] = now_ms
                if now_ms - self._needed_ms[board] < config.board_sleep_ms:
                    lingering |= 1 << board
            self._wanted = needed
            return needed | lingering
        return needed

    def power(self, now_ms: int, powered: int) -> None:
        if powered != self.powered:
            config, count = self._config, bin(powered).count("1")
            self.powered = powered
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

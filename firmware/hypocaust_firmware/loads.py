"""What the controller believes about its boards.

A load counts only while it is fresh: a promise of work never holds the resistance off.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.ports import Message

NEVER_MS = 2**60
BOOT_MS = 120_000


class Loads:
    __slots__ = (
        "_loads", "_review_ms", "_silent_since_ms", "boards_w", "config", "down", "down_ms",
        "filling", "fresh_until_ms", "holding", "idle_w", "most_w", "power_w", "powered", "rated_w",
        "standby_w", "up",
    )  # fmt: skip

    def __init__(self, config: Config, now_ms: int) -> None:
        self.config = config
        self._loads: list[Message | None] = [None] * config.boards
        self.fresh_until_ms = [now_ms] * config.boards
        self.down_ms = [now_ms] * config.boards
        self._silent_since_ms = now_ms
        self._review_ms = now_ms  # the sums below stand until then
        self.up = 0  # bit n: board n's agent is heard
        self.holding = 0  # bit n: it holds attempts or results
        self.filling = 0  # cores that run filler
        self.powered = 0
        self.down = 0  # bit n: it has said that it is shutting down
        self.power_w = self.idle_w = 0
        self.boards_w = 0  # that power, and the idle heat of those that are not heard
        self.standby_w = config.off_w * config.boards
        self.rated_w = 0  # of the boards that have power
        self.most_w = 0  # what they may be drawing, allowing for silence and poor estimates

    def hear(self, now_ms: int, load: "Message") -> None:
        board = load["board"]
        if board < self.config.boards and self.powered >> board & 1:
            self.fresh_until_ms[board] = now_ms + 3 * self.config.renew_ms
            if load.get("down") and not self.down >> board & 1:
                self.down |= 1 << board
                self.down_ms[board] = now_ms
            if load != self._loads[board]:
                self._loads[board] = load
                self._review_ms = now_ms

    def update(self, now_ms: int, view: View) -> None:
        was_busy = view.busy
        if now_ms >= self._review_ms:
            self._sum(now_ms, view)
        view.idle_ms = 0 if was_busy or view.busy else view.idle_ms + view.step_ms
        if self.up or not (self.powered & ~self.down or view.alone):
            self._silent_since_ms = now_ms
            view.alone = False
        else:
            view.alone = now_ms - self._silent_since_ms > BOOT_MS

    def power(self, now_ms: int, powered: int) -> None:
        config, count = self.config, bin(powered).count("1")
        for board in range(config.boards):
            if not self.powered >> board & 1:
                self.fresh_until_ms[board] = now_ms
        self.powered, self.idle_w = powered, config.idle_w * count
        self.down &= powered
        self.standby_w = config.off_w * (config.boards - count)
        self.most_w = self.rated_w = config.board_w * count
        self._review_ms = now_ms

    def _sum(self, now_ms: int, view: View) -> None:
        self.up = self.holding = self.filling = self.power_w = view.queued_ms = 0
        self._review_ms = NEVER_MS
        for board, load in enumerate(self._loads):
            stale_ms = self.fresh_until_ms[board]
            if load is None or now_ms >= stale_ms or not self.powered >> board & 1:
                self._loads[board] = None
                view.board_busy[board] = 0
                continue
            if stale_ms < self._review_ms:
                self._review_ms = stale_ms
            self.up |= 1 << board
            if load["busy"] or load.get("held"):
                self.holding |= 1 << board
            self.power_w += load["power_w"]
            self.filling += load.get("filling", 0)
            view.board_busy[board] = load["busy"]
            view.queued_ms += load.get("queued_ms", 0)
        view.busy = sum(view.board_busy)
        unheard = bin(self.powered & ~self.up).count("1")
        self.boards_w = self.power_w + unheard * self.config.idle_w
        self.most_w = self.power_w * 3 // 2 + unheard * self.config.board_w

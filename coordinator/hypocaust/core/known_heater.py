"""What is known of one heater: its latest pull and its settings."""

from dataclasses import dataclass, field

from hypocaust.wire.board import Equipment
from hypocaust.wire.heater import Pull, Settings
from hypocaust.wire.stamps import is_stale

_ASK_EVERY_MS = 300_000


@dataclass(slots=True)
class KnownHeater:
    """One entry of the heater directory. Alarms, pages and the API all read the pull here."""

    name: str
    site: str
    seen_ms: int = 0  # Unix time of its latest pull
    pull: Pull | None = None
    settings: Settings | None = None
    gone: bool = False  # the broker has sent its will since that pull
    _ask_due_ms: int = 0
    boards: dict[int, Equipment] = field(default_factory=dict)  # those that have reported
    _equipped_ms: dict[int, int] = field(default_factory=dict)

    def online(self, now_ms: int) -> bool:
        return self.pull is not None and not self.gone and now_ms < self.seen_ms + self.pull.ttl_ms

    def settings_wanted(self, now_ms: int) -> bool:
        """Whether to ask for its settings now, having missed them."""
        if self.settings and self.pull and self.settings.revision >= self.pull.revision:
            return False
        if due := now_ms >= self._ask_due_ms:
            self._ask_due_ms = now_ms + _ASK_EVERY_MS
        return due

    def equip(self, now_ms: int, equipment: Equipment) -> bool:
        """Keep what a board has. True if that is news, or has not been passed on for a while."""
        board = equipment.board
        known = self.boards.get(board) == equipment
        if known and abs(now_ms - self._equipped_ms[board]) < _ASK_EVERY_MS:
            return False
        self.boards[board], self._equipped_ms[board] = equipment, now_ms
        return True

    def shift(self, step_ms: int) -> None:
        """Keep every age as it is across a step of the clock."""
        self.seen_ms += step_ms if self.pull else 0
        self._ask_due_ms += step_ms

    def take(self, now_ms: int, pull: Pull) -> bool:
        """Keep a pull. False if it is stale."""
        if self.pull and is_stale(pull.stamp, self.pull.stamp, self.online(now_ms)):
            return False
        self.pull, self.seen_ms, self.gone = pull, now_ms, False
        return True

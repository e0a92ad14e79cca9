"""What a site owes a queue (the fleet's, or its own): news of starts, and endings until stored."""

from dataclasses import dataclass, field
from itertools import islice

from hypocaust.wire.site import ENDINGS_PER_REPORT, Grant, Started
from hypocaust.wire.work import AttemptId, Ending, one_message

_REMEMBERED_MAX = 4096


@dataclass(slots=True)
class Owed:
    ending: Ending
    board: int | None  # the agent that keeps it until it is stored
    uploads: set[str]  # files that must reach the fleet first


@dataclass(slots=True)
class Uplink:
    epoch: int = 0
    seen: int = 0
    heard_ms: int = 0
    due: bool = False  # there is news that should not wait
    started: list[Started] = field(default_factory=list)
    drains: dict[str | None, int] = field(default_factory=dict)  # deadlines that this queue has set
    owed: dict[AttemptId, Owed] = field(default_factory=dict)
    _unsent: dict[AttemptId, None] = field(default_factory=dict)
    _ended: dict[AttemptId, None] = field(default_factory=dict)

    def admits(self, grant: Grant, now_ms: int, patience_ms: int) -> bool:
        """A replaced coordinator is not obeyed, unless its successor has gone quiet."""
        if grant.epoch < self.epoch and now_ms - self.heard_ms < patience_ms:
            return False
        if grant.epoch != self.epoch:
            self.epoch, self.seen = grant.epoch, 0
            self.resend()
        self.seen, self.heard_ms = max(self.seen, grant.seq), now_ms
        return True

    def has_ended(self, id: AttemptId) -> bool:
        return id in self.owed or id in self._ended

    def owe(self, owed: Owed) -> None:
        """A board's ending stands, whatever the site may since have thought of the attempt."""
        if (earlier := self.owed.get(owed.ending.id)) and earlier.board is not None:
            return
        self.owed[owed.ending.id] = owed
        self._unsent.pop(owed.ending.id, None)  # the one it replaces had no files to wait for
        self.release(owed)

    def release(self, owed: Owed) -> None:
        if not owed.uploads:
            self._unsent[owed.ending.id] = None
            self.due = True

    def stored(self, id: AttemptId) -> Owed | None:
        if id in self._unsent:
            return None  # a fuller ending has replaced the one that was stored
        self._ended[id] = None
        if len(self._ended) > _REMEMBERED_MAX:
            self._ended = dict.fromkeys(islice(self._ended, _REMEMBERED_MAX // 2, None))
        return self.owed.pop(id, None)

    def resend(self, limit: int | None = None) -> None:
        for owed in islice((owed for owed in self.owed.values() if not owed.uploads), limit):
            self.release(owed)

    def take_endings(self) -> list[Ending]:
        endings = one_message(
            self.owed[id].ending for id in islice(self._unsent, ENDINGS_PER_REPORT)
        )
        for ending in endings:
            del self._unsent[ending.id]
        self.due = bool(self._unsent)
        return endings

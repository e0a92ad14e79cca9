"""What a site owes a queue (the fleet's, or its own): starts, checkpoints and endings.

An ending or a checkpoint is told only once all its files are at the queue. It is then repeated in
every periodic report, since any one may be lost: an ending until it is stored, and a checkpoint
until a newer one replaces it.
"""

from dataclasses import dataclass
from itertools import islice

from hypocaust.core.site.events import Instruction, Upload
from hypocaust.wire import reasons
from hypocaust.wire.site import ENDINGS_PER_REPORT, Grant, SiteReport
from hypocaust.wire.work import AttemptId, AttemptStatus, Ending, Files, Saved, one_message

_REMEMBERED_MAX = 4096


@dataclass(slots=True)
class Owed:
    ending: Ending
    board: int | None  # the agent that keeps it until it is stored
    uploads: set[str]  # files that must reach the fleet first
    replaces: bool = False  # another ending was told first, and its answer may still come


@dataclass(slots=True)
class _Saves:
    """The checkpoints of one running attempt."""

    latest: Saved | None = None
    uploads: set[str] | None = None  # the files of the latest, while it is on its way
    arrived: Saved | None = None
    unsent: bool = False


class Uplink:
    def __init__(self, own: bool, out: list[Instruction]) -> None:
        self.epoch = self.seen = self.heard_ms = 0
        self.due = False  # there is news that should not wait
        self.drains: dict[str | None, int] = {}  # deadlines that this queue has set
        self.owed: dict[AttemptId, Owed] = {}
        self._own, self._out = own, out
        self._started: list[AttemptStatus] = []
        self._saves: dict[AttemptId, _Saves] = {}
        self._unsent: dict[AttemptId, None] = {}
        self._ended: dict[AttemptId, None] = {}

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

    def has_boards_ending(self, id: AttemptId) -> bool:
        return id in self.owed and self.owed[id].board is not None

    def tell(self, status: AttemptStatus) -> None:
        """It has started, paused or resumed, or a board is reserved for it."""
        self._started.append(status)
        self.due = True

    def save(self, saved: Saved) -> None:
        """On a slow link, one that is under way goes on: else none might ever arrive."""
        saves = self._saves.setdefault(saved.id, _Saves())
        if saved != saves.latest and not saves.uploads:
            saves.latest, saves.uploads = saved, self._upload(saved.checkpoint)
            self._release_save(saves)

    def forget_saves(self, id: AttemptId) -> None:
        self._saves.pop(id, None)

    def owe(self, ending: Ending, board: int | None = None) -> None:
        """A board's ending stands, whatever the site may since have thought of the attempt."""
        if not self.has_boards_ending(ending.id):
            replaces = board is not None and ending.id in self.owed
            owed = Owed(ending, board, self._upload(ending.uploads), replaces)
            self.owed[ending.id] = owed
            self._unsent.pop(ending.id, None)  # the one it replaces had no files to wait for
            self._release(owed)

    def uploaded(self, digest: str, failed: bool) -> None:
        for saves in self._saves.values():
            if saves.uploads and digest in saves.uploads:
                saves.uploads = None if failed else saves.uploads - {digest}
                self._release_save(saves)
        for owed in self.owed.values():
            if digest in owed.uploads:
                owed.uploads.remove(digest)
                if failed:
                    owed.uploads.clear()
                    owed.ending = owed.ending.without_uploads("killed", reasons.FILES_LOST)
                self._release(owed)

    def stored(self, id: AttemptId) -> Owed | None:
        """An answer names only the attempt, so an ending that replaced another needs two."""
        owed = self.owed.get(id)
        if owed and (owed.replaces or owed.uploads or id in self._unsent):
            owed.replaces = False
            self._release(owed)
            return None
        self._ended[id] = None
        if len(self._ended) > _REMEMBERED_MAX:
            self._ended = dict.fromkeys(islice(self._ended, _REMEMBERED_MAX // 2, None))
        return self.owed.pop(id, None)

    def resend(self, limit: int | None = None) -> None:
        for owed in islice((owed for owed in self.owed.values() if not owed.uploads), limit):
            self._release(owed)

    def fill(self, report: SiteReport, periodic: bool) -> None:
        """Move the news into a report. It stays due if not all the endings fit."""
        report.started, self._started = self._started, []
        unsent = islice(self._unsent, ENDINGS_PER_REPORT)
        report.endings = one_message(self.owed[id].ending for id in unsent)
        for ending in report.endings:
            del self._unsent[ending.id]
        self.due = bool(self._unsent)
        for saves in self._saves.values():
            if saves.arrived and (periodic or saves.unsent):
                report.saved.append(saves.arrived)
                saves.unsent = False

    def _upload(self, files: Files) -> set[str]:
        """Returns the digests to wait for. A site's own queue shares its disk."""
        if self._own:
            return set()
        self._out += map(Upload, files)
        return {file.digest for file in files}

    def _release(self, owed: Owed) -> None:
        if not owed.uploads:
            self._unsent[owed.ending.id] = None
            self.due = True

    def _release_save(self, saves: _Saves) -> None:
        if saves.uploads == set():
            saves.arrived, saves.unsent, self.due = saves.latest, True, True

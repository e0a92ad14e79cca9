"""The endings that an agent's core keeps until the fleet has stored them.

One whose files are still in the outbox is held back. The site is told meanwhile that its attempt
runs, so that it neither gives the core away nor takes the attempt for lost.
"""

from collections.abc import Iterable

from hypocaust.wire import reasons
from hypocaust.wire.board import ENDINGS_PER_REPORT
from hypocaust.wire.work import AttemptId, AttemptStatus, Ending, one_message

KEPT_MAX = 1000


class Endings:
    __slots__ = ("_held_back", "_kept", "_unsent")

    def __init__(self, kept: list[Ending], undelivered: Iterable[AttemptId]) -> None:
        self._kept = {ending.id: ending for ending in kept}
        self._unsent: dict[AttemptId, None] = {}
        # None for one that ran before this agent started: it has no core.
        self._held_back: dict[AttemptId, AttemptStatus | None] = dict.fromkeys(undelivered)

    def __len__(self) -> int:
        return len(self._kept)

    def __contains__(self, id: AttemptId) -> bool:
        return id in self._kept

    @property
    def unsent(self) -> bool:
        return bool(self._unsent)

    @property
    def running(self) -> list[AttemptStatus]:
        return list(filter(None, self._held_back.values()))

    def holds(self, core: int) -> bool:
        return bool(self._held_back) and any(each.core == core for each in self.running)

    @property
    def ended(self) -> list[AttemptId]:
        return [id for id in self._kept if not self._held_back.get(id)]

    def keep(self, ending: Ending, held_back_as: AttemptStatus | None = None) -> None:
        self._kept[ending.id] = ending
        if held_back_as:
            self._held_back[ending.id] = held_back_as
        else:
            self._held_back.pop(ending.id, None)
            self._unsent[ending.id] = None

    def after_delivery(self, id: AttemptId, problem: str) -> Ending:
        """What is to be kept from now on. Without its files, a result is none."""
        ending = self._kept[id]
        if not problem:
            return ending
        reason = reasons.FILES_LOST.saying(problem)
        return ending.without_uploads(
            "killed" if ending.outcome == "killed" else "returned", reason
        )

    def forget(self, ids: list[AttemptId]) -> list[AttemptId]:
        """Returns those that were forgotten."""
        sent = [id for id in ids if id not in self._held_back]
        return [id for id in sent if self._kept.pop(id, None)]

    def resend(self, ids: list[AttemptId]) -> bool:
        """Returns whether there is anything to answer."""
        ready = [id for id in ids if id not in self._held_back]
        self._unsent.update(dict.fromkeys(ready))
        return bool(ready)

    def take(self) -> list[Ending]:
        """Those for the next report."""
        unsent = [self._kept[id] for id in self._unsent if id in self._kept]
        endings = one_message(unsent[:ENDINGS_PER_REPORT])
        self._unsent = {ending.id: None for ending in unsent[len(endings) :]}
        return endings

"""Checkpoints of running attempts, on their way to their queue.

The queue hears of one only once all its files are there, and then in every periodic report,
since any one report may be lost.
"""

from hypocaust.core.site.events import Instruction, Upload
from hypocaust.core.site.uplink import Uplink
from hypocaust.policies.views.heater import Task
from hypocaust.wire.work import AttemptId, Saved


class Saves:
    def __init__(self, uplinks: dict[bool, Uplink], out: list[Instruction]) -> None:
        self._uplinks, self._out = uplinks, out
        self._travelling: dict[AttemptId, tuple[Saved, set[str]]] = {}  # with the files to wait for
        self._arrived: dict[AttemptId, Saved] = {}
        self._unsent: set[AttemptId] = set()

    def hear(self, task: Task, saved: Saved) -> None:
        """On a slow link, one that is under way goes on: else none might ever arrive."""
        if saved != task.saved and saved.id not in self._travelling:
            task.saved = saved
            files = () if saved.id.own else saved.checkpoint
            self._out += [Upload(file) for file in files]
            self._travelling[saved.id] = saved, {file.digest for file in files}
            self._release(saved.id)

    def uploaded(self, digest: str, error: str) -> None:
        for id, (_, awaited) in list(self._travelling.items()):
            if digest in awaited and error:
                del self._travelling[id]
            elif digest in awaited:
                awaited.remove(digest)
                self._release(id)

    def forget(self, id: AttemptId) -> None:
        self._travelling.pop(id, None)
        self._arrived.pop(id, None)
        self._unsent.discard(id)

    def take(self, own: bool, again: bool) -> list[Saved]:
        """Those that a queue has not been told of; with `again`, all of its."""
        ids = [id for id in self._arrived if id.own == own and (again or id in self._unsent)]
        self._unsent.difference_update(ids)
        return [self._arrived[id] for id in ids]

    def _release(self, id: AttemptId) -> None:
        saved, awaited = self._travelling[id]
        if not awaited:
            del self._travelling[id]
            self._arrived[id] = saved
            self._unsent.add(id)
            self._uplinks[id.own].due = True

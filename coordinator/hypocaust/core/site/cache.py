"""Which datasets a site keeps: least recently used out first, and never one that is in use."""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import chain

from hypocaust.core.site.events import Drop, Fetch, Instruction
from hypocaust.policies.views.heater import Task
from hypocaust.wire.work import File

FILES_KEPT = 4096  # unless more are in use: every change sends the fleet the whole list


class DatasetCache:
    def __init__(self, disk_bytes: int, cached: Iterable[File], out: list[Instruction]) -> None:
        self.disk_bytes = disk_bytes
        self._out = out
        self._held = {file.digest: file.size_bytes for file in cached}  # oldest use first
        self._coming: dict[str, int] = {}
        self._pins: Counter[str] = Counter()
        self._own: set[str] = set()  # here only for local jobs, and kept from the fleet
        self._used_bytes = sum(self._held.values())
        self.moved_bytes = 0
        self.changed = True
        self._make_room([])

    @property
    def free_bytes(self) -> int:
        return max(0, self.disk_bytes - self._used_bytes)

    @property
    def digests(self) -> list[str]:
        return [digest for digest in self._held if digest not in self._own]

    def pin(self, files: Iterable[File], own: bool) -> set[str] | None:
        """Keep these until unpinned. Return those not here yet, or None if they cannot all fit."""
        wanted = {file.digest: file for file in files}
        self._pins.update(wanted.keys())
        if not self._admit(wanted.values(), own):
            self.unpin(wanted.values())
            return None
        for digest in wanted:
            if digest in self._held:
                self._held[digest] = self._held.pop(digest)
        return wanted.keys() - self._held.keys()

    def unpin(self, files: Iterable[File]) -> None:
        for digest in {file.digest for file in files}:
            self._pins[digest] -= 1
            if self._pins[digest] <= 0:
                del self._pins[digest]

    def copy(self, file: File) -> None:
        """Fetch a file that nothing needs yet, if there is room."""
        self._admit([file], own=False)

    def arrived(self, digest: str) -> None:
        if digest in self._coming:
            self._held[digest] = self._coming.pop(digest)
            self.moved_bytes += 0 if digest in self._own else self._held[digest]
            self.changed = True

    def failed(self, digest: str) -> None:
        if digest in self._coming:
            self._used_bytes -= self._coming.pop(digest)
            self._own.discard(digest)

    def spoiled(self, digest: str) -> None:
        if digest in self._held:
            size_bytes, own = self._held[digest], digest in self._own
            self._drop(digest)
            if digest in self._pins:
                self._admit([File(digest, digest, size_bytes)], own)

    def shed(self) -> None:
        """The disk filled up early, so something else is using it: give back what is not in use."""
        for digest in [digest for digest in self._held if digest not in self._pins]:
            self._drop(digest)

    def invariants(self, tasks: Collection[Task]) -> dict[str, bool]:
        needed = (digest for task in tasks for digest in {file.digest for file in task.files})
        counted_bytes = sum(chain(self._held.values(), self._coming.values()))
        return {
            "the cache fits its disk": counted_bytes == self._used_bytes <= self.disk_bytes,
            "exactly the tasks' files are pinned": Counter(needed) == self._pins,
            "a task waits only for files that are coming": all(
                self._coming.keys() >= task.missing for task in tasks if task.missing
            ),
        }

    def _admit(self, files: Iterable[File], own: bool) -> bool:
        new = [f for f in files if f.digest not in self._held and f.digest not in self._coming]
        if new and not self._make_room(new):
            return False
        for file in new:
            self._coming[file.digest] = file.size_bytes
            self._used_bytes += file.size_bytes
            if own:
                self._own.add(file.digest)
            self._out.append(Fetch(file, own))
        return True

    def _make_room(self, new: list[File]) -> bool:
        short_bytes = self._used_bytes + sum(file.size_bytes for file in new) - self.disk_bytes
        surplus = len(self._held) + len(self._coming) + len(new) - FILES_KEPT
        victims: list[str] = []
        for digest, held_bytes in chain(self._held.items(), self._coming.items()):
            if short_bytes <= 0 and len(victims) >= surplus:
                break
            if digest not in self._pins:
                victims.append(digest)
                short_bytes -= held_bytes
        if short_bytes <= 0:
            for digest in victims:
                self._drop(digest)
        return short_bytes <= 0

    def _drop(self, digest: str) -> None:
        self._used_bytes -= self._held.pop(digest, 0) + self._coming.pop(digest, 0)
        self._own.discard(digest)
        self.changed = True
        self._out.append(Drop(digest))

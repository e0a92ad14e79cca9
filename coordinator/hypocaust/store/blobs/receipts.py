"""Who has shown that they have a file, by sending all of it.

Naming a file in a report gives its job's account the right to read it. A digest alone must not do
that, so a report is believed only about files for which its sender holds a receipt.
"""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from hypocaust.store.blobs.ages import Ages
from hypocaust.store.blobs.store import sync_folder
from hypocaust.wire import reasons
from hypocaust.wire.work import AttemptId, Ending, File

NOT_UPLOADED = reasons.FILES_LOST.saying("it named files that it had not uploaded")


def attempt_tag(id: AttemptId) -> str:
    return "{}.{}.{}.{:d}".format(*id)


class Receipts:
    """A receipt is an empty file, so that it outlasts a restart. A sender is any text."""

    def __init__(self, folder: Path, kept_s: float) -> None:
        self._folder, self._kept_s, self._ages = folder, kept_s, Ages()
        folder.mkdir(exist_ok=True)

    def issue(self, sender: str, digest: str, size_bytes: int) -> None:
        self._path(sender, digest, size_bytes).touch()
        sync_folder(self._folder)

    def held(self, senders: Iterable[str], digest: str, size_bytes: int) -> bool:
        """Whether one of these senders has a receipt. Asking renews it."""
        for sender in senders:
            try:
                os.utime(self._path(sender, digest, size_bytes))
            except FileNotFoundError:
                continue
            return True
        return False

    def cover(self, senders: list[str], files: Iterable[File]) -> bool:
        return all(self.held(senders, file.digest, file.size_bytes) for file in files)

    def withdraw(self, sender: str, files: Iterable[File]) -> None:
        for file in files:
            self._path(sender, file.digest, file.size_bytes).unlink(missing_ok=True)

    def vet(self, senders: list[str], ending: Ending) -> Ending:
        """The ending, or one that has the instance run again."""
        if self.cover(senders, ending.uploads):
            return ending
        return ending.without_uploads("returned", NOT_UPLOADED)

    def sweep(self) -> None:
        for path in self._ages.older(self._folder, self._kept_s):
            path.unlink(missing_ok=True)

    def _path(self, sender: str, digest: str, size_bytes: int) -> Path:
        return self._folder / hashlib.sha256(f"{digest} {size_bytes} {sender}".encode()).hexdigest()

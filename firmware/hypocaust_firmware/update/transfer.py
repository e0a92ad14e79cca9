"""Fills the spare slot with a bundle, one file to a step so that the control tick is never late.

All progress is read from flash, so a transfer resumes at the same byte after a power cut. A file
that either slot already holds is not fetched, and none gets its name before its hash is right.
"""

import os
from hashlib import sha256

from hypocaust_firmware.update import files
from hypocaust_firmware.wire.update import MANIFEST, MANIFEST_HEADER, is_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


def _mark(path: str) -> bytes:
    """Five bytes stand for a path. The paths themselves would take a tenth of an ESP32's heap."""
    return bytes(sha256(path.encode()).digest()[:5])


class Transfer:
    """Raises ValueError for a bundle that is not what was offered, OSError for failing flash."""

    def __init__(self, spare: str, active: str, bundle: str, size: int) -> None:
        self._spare, self._active = spare, active
        self.complete = False
        self.wanted: tuple[str, int] | None = None  # a file's hash, and the next byte of it
        self._missing_bytes = 0
        self._steps = self._fill(bundle, size)

    def step(self) -> None:
        if not self.wanted and not self.complete:
            self.complete = next(self._steps)

    def take(self, digest: object, offset: object, data: bytes) -> None:
        """Store a chunk if it is the one wanted. Repeats and strays are ignored."""
        wanted = self.wanted
        if wanted == (digest, offset) and wanted and 0 < len(data) <= self._missing_bytes:
            with open(self._part(wanted[0]), "ab") as file:
                file.write(data)
            self.wanted = None

    def _fill(self, bundle: str, size: int) -> "Iterator[bool]":
        yield from self._obtain(MANIFEST, bundle, size)
        yield from self._prune()
        for path, digest, file_size in self._listed():
            yield from self._obtain(path, digest, file_size)
        yield True

    def _listed(self) -> "Iterator[tuple[str, str, int]]":
        """The manifest is not held open between its lines, since an open file takes a cache."""
        at = 0
        while True:
            with open(self._spare + "/" + MANIFEST) as manifest:
                if not at and not manifest.readline().startswith(MANIFEST_HEADER):
                    raise ValueError("the manifest is in an unknown format")
                manifest.seek(at or manifest.tell())
                line, at = manifest.readline(), manifest.tell()
            if not line:
                return
            digest, size, path = line.split()
            if not is_path(path):
                raise ValueError("the manifest names a file outside its slot")
            yield path, digest, int(size)

    def _prune(self) -> "Iterator[bool]":
        """Remove what older bundles left, for room and so that no stale module can be imported."""
        marks = _mark(self._spare + "/" + MANIFEST)
        for path, digest, _ in self._listed():
            marks += _mark(self._spare + "/" + path) + _mark(self._part(digest))
            yield False
        for path, is_folder in files.walk(self._spare):
            if is_folder:
                if not os.listdir(path):
                    os.rmdir(path)
            elif _mark(path) not in marks:
                os.remove(path)
            yield False

    def _obtain(self, path: str, digest: str, size: int) -> "Iterator[bool]":
        target, part = self._spare + "/" + path, self._part(digest)
        if files.hash_of(target) != digest:
            files.make_parents(target)
            if files.hash_of(self._active + "/" + path) == digest:
                files.copy(self._active + "/" + path, part)
            while (held := files.size_of(part)) < size:
                self.wanted, self._missing_bytes = (digest, held), size - held
                yield False
            if files.hash_of(part) != digest:
                os.remove(part)
                raise ValueError(path + " does not match its signed hash")
            os.rename(part, target)
        yield False

    def _part(self, digest: str) -> str:
        return self._spare + "/" + digest[:16] + ".part"

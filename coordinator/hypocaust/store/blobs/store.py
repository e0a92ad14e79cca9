"""Files on disk under their SHA-256. A file that has its name is whole, checked and durable.

Methods block, and are safe to call from several threads and processes at once.
"""

import errno
import fcntl
import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from hypocaust.store.blobs.ages import Ages
from hypocaust.store.blobs.errors import BlobError, Busy, Corrupt, DiskFull, Missing

BLOCK_BYTES = 1 << 20
RESERVE_BYTES = 64 << 20
PARTIAL_KEPT_S = 86_400
_DIGEST = re.compile(r"[0-9a-f]{64}")


class Entry(NamedTuple):
    digest: str
    size_bytes: int
    touched_s: float  # when it was last stored or touched, in Unix time


def blocks(file: BinaryIO) -> Iterator[bytes]:
    while block := file.read(BLOCK_BYTES):
        yield block


def measure(path: Path) -> tuple[str, int]:
    """The digest and size of any file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest(), file.tell()


def sync_folder(folder: Path) -> None:
    """Make a creation or a rename in this folder durable."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def naming_a_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise DiskFull("the disk is full; free some space and try again") from None
        raise


class Partial:
    """A file on its way to `target`. What is written survives close(), for a later resumption."""

    def __init__(self, path: Path, target: Path, digest: str) -> None:
        self._path, self._target, self._digest = path, target, digest
        with naming_a_full_disk():
            self._file = path.open("a+b", buffering=0)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The holder before us may have renamed the file between our open and our lock.
            ours = os.path.samestat(os.fstat(self._file.fileno()), path.stat())
        except (BlockingIOError, FileNotFoundError):
            ours = False
        if not ours:
            self._file.close()
            raise Busy(f"file {digest[:12]} is already on its way; try again")
        self._file.seek(0)
        self._hash = hashlib.file_digest(self._file, "sha256")
        self.offset = self._file.tell()

    def restart(self) -> None:
        self._file.truncate(0)
        self._hash, self.offset = hashlib.sha256(), 0

    def write(self, block: bytes | bytearray) -> None:
        try:
            with naming_a_full_disk():
                rest = memoryview(block)
                while rest:
                    rest = rest[self._file.write(rest) :]
        except DiskFull:
            self.restart()  # give the space back: the database may share this disk
            raise
        self._hash.update(block)
        self.offset += len(block)

    def commit(self) -> None:
        if self._hash.hexdigest() != self._digest:
            self.restart()
            raise Corrupt(f"the content does not match its SHA-256, {self._digest}")
        with naming_a_full_disk():
            os.fsync(self._file.fileno())
            self._path.replace(self._target)
            self._file.close()
            sync_folder(self._target.parent)

    def close(self) -> None:
        if not self._file.closed and not self.offset:
            self._path.unlink(missing_ok=True)
        self._file.close()

    def __enter__(self) -> "Partial":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class BlobStore:
    """`reserve_bytes` of the disk are left alone, so that files cannot starve a database."""

    def __init__(self, root: Path, reserve_bytes: int = RESERVE_BYTES) -> None:
        self.root = root
        self._reserve_bytes = reserve_bytes
        self.folder = root / "v1"  # of the whole files
        self._partial = root / "v1-partial"
        self._partial_ages = Ages()
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(exist_ok=True)
        self._partial.mkdir(exist_ok=True)
        self.sweep()

    def path(self, digest: str) -> Path:
        if not _DIGEST.fullmatch(digest):
            raise BlobError("a digest is a SHA-256 in 64 lower-case hexadecimal digits")
        return self.folder / digest

    def size(self, digest: str) -> int | None:
        try:
            return self.path(digest).stat().st_size
        except FileNotFoundError:
            return None

    def __contains__(self, digest: str) -> bool:
        return self.size(digest) is not None

    def entries(self) -> list[Entry]:
        """Every whole file, the one touched longest ago first."""
        found = []
        for item in os.scandir(self.folder):
            with suppress(FileNotFoundError):
                if _DIGEST.fullmatch(item.name):
                    found.append(Entry(item.name, item.stat().st_size, item.stat().st_mtime))
        return sorted(found, key=lambda entry: entry.touched_s)

    def open(self, digest: str) -> BinaryIO:
        try:
            return self.path(digest).open("rb")
        except FileNotFoundError:
            raise Missing(f"there is no file {digest[:12]}") from None

    def touch(self, digest: str) -> None:
        with suppress(FileNotFoundError):
            os.utime(self.path(digest))

    def delete(self, digest: str) -> None:
        """Delete a file, and any unfinished download of it."""
        self.path(digest).unlink(missing_ok=True)
        self._partial_path(digest, "").unlink(missing_ok=True)

    def verify(self, digest: str) -> bool:
        """Read the whole file. One that fails its checksum is deleted."""
        try:
            if measure(self.path(digest))[0] == digest:
                return True
        except FileNotFoundError:
            return False
        except OSError as error:
            if error.errno != errno.EIO:
                raise
        self.delete(digest)
        return False

    def free_bytes(self) -> int:
        return max(0, shutil.disk_usage(self.root).free - self._reserve_bytes)

    def require(self, size_bytes: int) -> None:
        if size_bytes > (free := self.free_bytes()):
            raise DiskFull(
                f"the disk is full: {size_bytes:,} bytes are needed and {free:,} are free"
            )

    def partial(self, digest: str, owner: str = "") -> Partial:
        """Start or resume a file. Owners are kept apart: none can finish what another began."""
        return Partial(self._partial_path(digest, owner), self.path(digest), digest)

    def received(self, digest: str, owner: str = "") -> int:
        """How much of an unfinished file is here."""
        try:
            return self._partial_path(digest, owner).stat().st_size
        except FileNotFoundError:
            return 0

    def write(self, digest: str, content: Iterable[bytes]) -> None:
        with self.partial(digest, owner=uuid.uuid4().hex) as partial:
            for block in content:
                partial.write(block)
            partial.commit()

    def add_bytes(self, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        self.write(digest, [content])
        return digest

    def link(self, digest: str, source: "BlobStore") -> None:
        """Take a file from another store, without copying it if both are on one file system."""
        try:
            os.link(source.path(digest), self.path(digest))
            sync_folder(self.folder)
        except FileExistsError:
            pass
        except OSError:
            with source.open(digest) as file:
                self.require(os.fstat(file.fileno()).st_size)
                self.write(digest, blocks(file))
        self.touch(digest)

    def sweep(self) -> int:
        """Delete partial files that nobody has added to for a day. Returns the bytes left."""
        for path in self._partial_ages.older(self._partial, PARTIAL_KEPT_S):
            path.unlink(missing_ok=True)
        left = 0
        for item in os.scandir(self._partial):
            with suppress(FileNotFoundError):
                left += item.stat().st_size
        return left

    def unfinished(self, owners: Iterable[str]) -> dict[str, dict[str, int]]:
        """What these owners have sent of files that are not yet whole, by owner and digest."""
        names = {_tag(owner): owner for owner in owners}
        found: dict[str, dict[str, int]] = {}
        for item in os.scandir(self._partial):
            digest, _, tag = item.name.partition(".")
            if tag in names:
                with suppress(FileNotFoundError):
                    found.setdefault(names[tag], {})[digest] = item.stat().st_size
        return found

    def _partial_path(self, digest: str, owner: str) -> Path:
        return self._partial / f"{self.path(digest).name}.{_tag(owner)}"


def _tag(owner: str) -> str:
    return hashlib.sha256(owner.encode()).hexdigest()[:16]

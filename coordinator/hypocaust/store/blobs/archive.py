"""Tar archives, for the files that a message cannot list: too many, or oddly named.

An archive holds no times or owners, so the same files give the same digest. Its content may come
from a stranger's machine: whatever unpacks it finds each path through a `Folder`.
"""

import io
import os
import shutil
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pydantic import ValidationError

from hypocaust.store.blobs.store import BLOCK_BYTES
from hypocaust.wire.codec import adapter
from hypocaust.wire.work import FileName

FILES_MAX = 200_000  # in one job's inputs, or one instance's results
_LOOSE_BYTES = 1 << 20


class Unsafe(ValueError):
    """A name or an archive that cannot be unpacked inside its folder. The text says why."""


def loose(sizes: Mapping[str, int], most: int) -> set[str]:
    """Which of these files travel by themselves, so that with an archive there are `most` at most.

    Of too many, it is the large ones: they gain most from being sent only once.
    """
    names = list(sizes)
    if len(names) > most:
        names = [name for name in names if sizes[name] >= _LOOSE_BYTES]
    names = sorted(filter(_fits_a_message, names), key=lambda name: (-sizes[name], name))
    return set(names if len(names) == len(sizes) <= most else names[: most - 1])


def name_beside(taken: set[str]) -> str:
    """A name for an archive that no loose file or folder has."""
    tops, name = {each.partition("/")[0] for each in taken}, "packed.tar"
    while name in tops:
        name = f"_{name}"
    return name


def _fits_a_message(name: str) -> bool:
    try:
        adapter(FileName).validate_python(name)
    except ValidationError:
        return False
    return True


class Packer:
    def __init__(self, target: IO[bytes]) -> None:
        self._target = target

    def file(self, name: str, content: IO[bytes]) -> None:
        status = os.fstat(content.fileno())
        self.stream(name, content, status.st_size, bool(status.st_mode & 0o100))

    def stream(self, name: str, content: IO[bytes], size_bytes: int, runs: bool) -> None:
        self._header(name, tarfile.REGTYPE, runs, size_bytes)
        left = size_bytes
        while left:
            if not (block := content.read(min(left, BLOCK_BYTES))):
                raise OSError(0, "it changed while it was being read", name)
            left -= self._target.write(block)
        self._target.write(bytes(-size_bytes % tarfile.BLOCKSIZE))

    def folder(self, name: str) -> None:
        self._header(name, tarfile.DIRTYPE, True)

    def link(self, name: str, target: str) -> None:
        self._header(name, tarfile.SYMTYPE, True, link=target)

    def finish(self) -> int:
        """Returns the archive's size."""
        self._target.write(bytes(2 * tarfile.BLOCKSIZE))
        return self._target.tell()

    def _header(self, name: str, kind: bytes, runs: bool, size: int = 0, link: str = "") -> None:
        member = tarfile.TarInfo(name)
        member.type, member.size, member.linkname = kind, size, link
        member.mode = 0o755 if runs else 0o644
        self._target.write(member.tobuf(tarfile.GNU_FORMAT))


@contextmanager
def packing(path: Path) -> Iterator[Packer]:
    with path.open("wb", BLOCK_BYTES) as target:
        yield (packer := Packer(target))
        packer.finish()


def members(path: Path) -> Iterator[tuple[tarfile.TarInfo, IO[bytes]]]:
    """Each file, folder and link, with its content."""
    try:
        with tarfile.open(path, "r:") as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # or memory would grow
                if member.issparse() or not (member.isreg() or member.isdir() or member.issym()):
                    raise Unsafe(f"{member.name[:100]!a} in an archive is not a plain file")
                yield member, (member.isreg() and archive.extractfile(member)) or io.BytesIO()
    except tarfile.TarError as error:
        raise Unsafe(f"an archive is not plain tar: {error}") from None


class Folder:
    """Finds paths below a folder, and follows no link on the way."""

    def __init__(self, root: Path) -> None:
        self._root, self._made = str(root), {""}

    def place(self, name: str) -> str:
        """The path for a name, with the folders above it made."""
        parts = name.split("/")
        if "\0" in name or not {"", ".", ".."}.isdisjoint(parts):
            raise Unsafe(f"{name[:100]!a} would leave its folder")
        above = ""
        for part in () if name[: -len(parts[-1])] in self._made else parts[:-1]:
            above += f"{part}/"
            if above not in self._made:
                if os.path.islink(path := f"{self._root}/{above[:-1]}"):
                    raise Unsafe(f"{path!a} is a link, which is never followed")
                os.makedirs(path, exist_ok=True)
                self._made.add(above)
        return f"{self._root}/{name}"


def unpack(archive: Path, root: Path, *, links: bool) -> None:
    """Nothing is replaced: a name that is taken raises FileExistsError."""
    folder = Folder(root)
    for member, content in members(archive):
        name = member.name.removeprefix("./")
        if member.isdir():
            if name != ".":
                folder.place(f"{name}/_")
        elif member.isreg():
            with open(folder.place(name), "xb") as file:
                os.fchmod(file.fileno(), 0o755 if member.mode & 0o100 else 0o644)
                shutil.copyfileobj(content, file)
        elif links:
            os.symlink(member.linkname, folder.place(name))
        else:
            raise Unsafe(f"{name[:100]!a} in an archive is a link")

"""Turns a folder that a job has written into files that can travel."""

import os
import shutil
import stat
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from hypocaust.board.workspace import Entry, Workspace, open_exactly, walk
from hypocaust.store.blobs import archive
from hypocaust.store.blobs.store import BLOCK_BYTES, measure
from hypocaust.wire.work import FILES_MAX, File, Part

_HEADER_BYTES = 2048  # about the most that an archive adds to a file
_PATH_MAX = 4096


@dataclass(slots=True, frozen=True)
class Staged:
    """A file that is ready to be sent. Measuring it can wait until the job runs again."""

    name: str
    path: Path
    executable: bool = False
    packed: bool = False

    def measured(self, part: Part = "") -> File:
        return File(self.name, *measure(self.path), self.executable, self.packed, part)


@dataclass(slots=True)
class Harvest:
    files: dict[File, Path] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # they name whatever was left out
    problem: str = ""  # set if that includes plain files


def stage(
    folder: Path,
    entries: list[Entry],
    into: Path,
    require: Callable[[int], None],
    *,
    most: int,
    copy: bool,
) -> list[Staged]:
    """Up to `most` files that hold these entries. With `copy`, none is one that the job can reach.

    `require` is told how much disk that will take.
    """
    plain = {each.name: each.size_bytes for each in entries if each.kind == stat.S_IFREG}
    loose = archive.loose(plain, most if len(plain) == len(entries) else most - 1)
    packed = sorted(each for each in entries if each.name not in loose)
    copied = entries if copy else packed
    if copied:
        require(sum(each.size_bytes + _HEADER_BYTES for each in copied))
        into = Path(tempfile.mkdtemp(dir=into))
    staged = []
    for number, name in enumerate(sorted(loose)):
        with _open(folder, name) as content:
            path = into / str(number) if copy else folder / name
            if copy:
                with path.open("wb") as target:
                    shutil.copyfileobj(content, target, BLOCK_BYTES)
            runs = bool(os.fstat(content.fileno()).st_mode & stat.S_IXUSR)
        staged.append(Staged(name, path, runs))
    if packed:
        staged.append(Staged(archive.name_beside(loose), into / "packed", packed=True))
        _pack(folder, packed, staged[-1].path)
    return staged


def results(space: Workspace, limit_bytes: int, require: Callable[[int], None]) -> Harvest:
    """All the results that can be returned. Every process of the job must be gone."""
    with suppress(FileNotFoundError):
        space.scratch.chmod(0o700)
    space.join_results()
    if not (folders := space.results_folders()):
        return Harvest(notes=["no files are returned, because `results` is no longer a folder"])
    folder = folders[0]
    left_out: dict[str, list[str]] = defaultdict(list)
    odd, plain = [], []
    for entry in walk(folder, unlock=True):
        if not entry.kind or len(os.fsencode(f"{folder}/{entry.name}")) >= _PATH_MAX:
            left_out["cannot be read, or lie too deep"].append(entry.name)
        elif entry.kind == stat.S_IFREG and not space.is_input(entry):
            plain.append(entry)
        elif entry.kind not in (stat.S_IFREG, stat.S_IFDIR) and not space.is_input(entry):
            odd.append(entry.name)
    taken: list[Entry] = []
    room_bytes = limit_bytes
    for entry in sorted(plain, key=lambda each: (each.size_bytes, each.name)):
        if entry.size_bytes > room_bytes:
            left_out[f"would make more than {limit_bytes >> 20} MB"].append(entry.name)
        elif len(taken) >= archive.FILES_MAX:
            left_out[f"would make more than {archive.FILES_MAX:,} files"].append(entry.name)
        else:
            taken.append(entry)
            room_bytes -= entry.size_bytes
    staged = stage(folder, taken, space.root, require, most=FILES_MAX, copy=False)
    harvest = Harvest({each.measured(): each.path for each in staged})
    for why, names in [("are not plain files", odd), *left_out.items()]:
        if names:
            harvest.notes.append(f"results that {why} were left out: {_listed(names)}")
    if left_out:
        count = sum(map(len, left_out.values()))
        harvest.problem = f"{count:,} of its results {next(iter(left_out))}"
    return harvest


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(ascii, sorted(names)))


def _open(folder: Path, name: str) -> BinaryIO:
    return open(open_exactly(f"{folder}/{name}", os.O_RDONLY), "rb")


def _pack(folder: Path, entries: list[Entry], path: Path) -> None:
    with archive.packing(path) as packer:
        for entry in entries:
            if entry.kind == stat.S_IFDIR:
                packer.folder(entry.name)
            elif entry.kind == stat.S_IFLNK:
                packer.link(entry.name, entry.link)
            else:
                with _open(folder, entry.name) as content:
                    packer.file(entry.name, content)

"""The folders of one attempt. Whatever a job leaves in them is treated as hostile."""

import errno
import os
import shutil
import stat
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from hypocaust.store.blobs.archive import Folder, Unsafe

_ENTRY_BYTES = 4096  # the least that anything costs, so that empty files count too


class Unfit(Exception):
    """The job's own files break a rule. The text says which."""


class Entry(NamedTuple):
    name: str  # from the folder that was walked
    kind: int  # as stat.S_IFMT gives it; 0 if it cannot be read
    size_bytes: int = 0
    disk_bytes: int = 0
    changed_ns: tuple[int, int] = (0, 0)  # its content; anything about it
    link: str = ""


class Workspace:
    """`results` is a real folder in the working one, so a job may remove it and make it again."""

    def __init__(self, root: Path) -> None:
        self.root = root = _resolved(root.parent) / root.name
        self.inputs, self.scratch = root / "inputs", root / "scratch"
        self.results, self.checkpoint = self.scratch / "results", root / "checkpoint"
        self.tmp, self.shm = root / "tmp", root / "shm"
        self.changes = root / "changes"  # to its image
        self.results_link: Path | None = None  # among those, in the image's working folder
        self._marks: list[tuple[int, ...]] = []
        self._copied: dict[str, int] = {}  # inputs in `results`, and the times they were given

    def create(self) -> None:
        for path in (self.inputs, self.results, self.checkpoint, self.tmp, self.shm):
            path.mkdir(parents=True)

    def furnish(self) -> None:
        """Let the job name its inputs from where it starts.

        Those in a folder called `results` are copied into the real one, where they can be replaced.
        """
        for name in os.listdir(self.inputs):
            if name != self.results.name:
                os.symlink(f"../inputs/{name}", f"{self.scratch}/{name}")
        self.seed_results(self.inputs / self.results.name)

    def seed_results(self, source: Path) -> None:
        """Copy a folder's files into `results`. They come back only if the job writes them."""
        folder, earlier_ns = Folder(self.results), (int(time.time()) - 10) * 10**9
        for entry in walk(source) if not source.is_symlink() and source.is_dir() else ():
            with suppress(Unsafe, FileExistsError):  # an earlier attempt's results stand
                if entry.kind == stat.S_IFDIR:
                    folder.place(f"{entry.name}/_")
                elif entry.kind == stat.S_IFREG:
                    open(target := folder.place(entry.name), "xb").close()
                    shutil.copy(source / entry.name, target)
                    os.chmod(target, os.stat(target).st_mode | 0o600)
                    os.utime(target, ns=(earlier_ns, earlier_ns))
                    self._copied[entry.name] = earlier_ns

    def mark(self) -> None:
        """Note how its folders stand. They are dated back, so that any change shows."""
        for folder in self._changeable():
            os.utime(folder, (earlier_s := int(time.time()) - 10, earlier_s))
        self._marks = self._look()

    def is_as_new(self) -> bool:
        try:
            return not self._copied and self._look() == self._marks
        except OSError:
            return False

    def renew(self) -> bool:
        """Undo all that an attempt has done, and say whether that worked. It keeps its inputs."""
        kept = {self.inputs, *self._changeable()} - {self.results}
        try:
            for folder, (mode, *_) in zip(self._changeable(), self._marks, strict=True):
                if folder != self.results:
                    folder.chmod(stat.S_IMODE(mode))
                    for path in set(folder.iterdir()) - kept:
                        if path.is_dir() and not path.is_symlink():
                            remove(path)
                        else:
                            path.unlink()
                    labels = (name for name in os.listxattr(folder) if name[:9] != "security.")
                    if set(folder.iterdir()) - kept or any(labels):
                        return False
            self.results.mkdir()
            self._copied.clear()
            self.furnish()
            self.mark()
        except OSError:
            return False
        return True

    def has_no_results(self) -> bool:
        """A quick look, for when every process of the job is gone."""
        try:
            return not (os.path.islink(self.results) or os.listdir(self.results) or self._remade())
        except OSError:
            return False

    def _changeable(self) -> tuple[Path, ...]:
        return self.root, self.scratch, self.results, self.checkpoint, self.tmp, self.shm

    def _look(self) -> list[tuple[int, ...]]:
        found = map(os.lstat, self._changeable())
        return [(each.st_mode, each.st_ino, each.st_mtime_ns, each.st_ctime_ns) for each in found]

    def is_input(self, result: Entry) -> bool:
        """Whether something in `results` is only an input that the job has left alone."""
        if result.link:  # as a script for Slurm gets them, which works in `results`
            return result.link in (".", f"../../inputs/{result.name}")
        return self._copied.get(result.name) == result.changed_ns[0]

    def results_folders(self) -> list[Path]:
        """Those with anything in them, or else one; none if `results` is no longer a folder.

        There are two if a job has made a folder in place of the link in its image.
        """
        found = list(filter(None, (self._remade(), self._own_results())))
        return [folder for folder in found if any(walk(folder))] or found[:1]

    def join_results(self) -> None:
        """Move all the results into one folder. Every process of the job must be gone."""
        if len(folders := self.results_folders()) == 2:
            list(walk(folders[0], unlock=True))
            for entry in list(walk(folders[1], unlock=True)):
                with suppress(Unsafe, FileExistsError):  # the later folder's file stands
                    target = Folder(folders[0]).place(entry.name)
                    if entry.kind != stat.S_IFDIR and not os.path.lexists(target):
                        os.rename(folders[1] / entry.name, target)
            remove(folders[1])

    def _remade(self) -> Path | None:
        path = self.results_link
        return (
            path if path and os.path.realpath(path) == str(path) and os.path.isdir(path) else None
        )

    def _own_results(self) -> Path | None:
        """A job may have put a link to another of its folders there."""
        try:
            link = os.readlink(self.results)
        except OSError:
            return self.results if os.path.isdir(self.results) else None
        inside = {"/job/scratch": self.scratch, "/tmp": self.tmp, "/dev/shm": self.shm}
        for seen, real in inside.items():
            if Path(link).is_relative_to(seen) and not Path(link).is_relative_to(self.root):
                link = str(real / Path(link).relative_to(seen))
        folder = Path(os.path.realpath(self.scratch / link))
        ours = any(folder.is_relative_to(real) for real in inside.values())
        return folder if ours and os.path.isdir(folder) else None

    def used_bytes(self) -> int:
        """The disk that the job's named files take. Safe while it runs: none is opened."""
        folders = (self.scratch, self.checkpoint, self.tmp, self.shm, self.changes)
        return sum(max(_ENTRY_BYTES, each.disk_bytes) for top in folders for each in walk(top))


@lru_cache(maxsize=16)
def _resolved(folder: Path) -> Path:
    return folder.resolve()


def remove(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # Locked, or nested past Python's limits. Neither tool follows a link that it meets.
        if folder.exists():
            subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True)
            subprocess.run(["rm", "-rf", folder], capture_output=True)


def open_exactly(path: str, flags: int) -> int:
    """Open what is at a real path, even if a job is swapping the folders above it for links."""
    descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        if os.readlink(f"/proc/self/fd/{descriptor}") != path:
            raise OSError(errno.ELOOP, "it was moved while it was being read", path)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def walk(folder: Path, unlock: bool = False) -> Iterator[Entry]:
    """Everything below a folder, following no link. Use `unlock` only once the job is gone."""
    waiting = [""]
    while waiting:
        above = waiting.pop()
        path = f"{folder}/{above}"[:-1]
        try:
            if unlock and not os.path.islink(path):
                os.chmod(path, 0o700)
            descriptor = open_exactly(path, os.O_RDONLY | os.O_DIRECTORY)
        except OSError:
            yield Entry(above or ".", 0)
            continue
        try:
            for name in os.listdir(descriptor):
                entry = _look(descriptor, above, name, unlock)
                if entry.kind == stat.S_IFDIR:
                    waiting.append(f"{entry.name}/")
                yield entry
        finally:
            os.close(descriptor)


def _look(folder: int, above: str, name: str, unlock: bool) -> Entry:
    try:
        status = os.lstat(name, dir_fd=folder)
        kind = stat.S_IFMT(status.st_mode)
        if unlock and kind == stat.S_IFREG and not status.st_mode & stat.S_IRUSR:
            os.chmod(name, status.st_mode | stat.S_IRUSR, dir_fd=folder)
        link = os.readlink(name, dir_fd=folder) if kind == stat.S_IFLNK else ""
    except OSError:
        return Entry(above + name, 0)
    changed_ns = status.st_mtime_ns, status.st_ctime_ns
    return Entry(above + name, kind, status.st_size, 512 * status.st_blocks, changed_ns, link)

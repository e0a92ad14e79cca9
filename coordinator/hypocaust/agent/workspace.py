"""The folders of one attempt. Whatever a job leaves in them is treated as hostile."""

import os
import shutil
import stat
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from hypocaust.blobs.store import measure
from hypocaust.wire.codec import adapter
from hypocaust.wire.work import FILES_MAX, File, FileName

ENTRIES_MAX = 200_000
_ENTRY_BYTES = 4096  # the least that anything costs, so that empty files count too


class Unfit(Exception):
    """The job's own files break a rule. The text says which."""


@dataclass(slots=True, frozen=True)
class Harvest:
    files: tuple[File, ...]
    skipped: tuple[str, ...]  # links, pipes and the like


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.inputs, self.scratch = root / "inputs", root / "scratch"
        self.results, self.checkpoint = root / "results", root / "checkpoint"
        self.tmp, self.shm = root / "tmp", root / "shm"

    def create(self) -> None:
        for path in (self.inputs, self.scratch, self.results, self.checkpoint, self.tmp, self.shm):
            path.mkdir(parents=True)

    def furnish(self) -> None:
        """Let the job name its inputs and its results folder from where it starts."""
        for name in os.listdir(self.inputs):
            (self.scratch / name).symlink_to(f"../inputs/{name}")
        with suppress(FileExistsError):
            (self.scratch / "results").symlink_to("../results")

    def has_results(self) -> bool:
        try:
            return bool(os.listdir(self.results))
        except OSError as error:
            return isinstance(error, PermissionError)

    def exceeds(self, limit_bytes: int) -> bool:
        """Whether the job has written too much. Safe while it runs: nothing is opened."""
        used = 0
        for folder in (self.scratch, self.results, self.checkpoint, self.tmp, self.shm):
            for _, status in _walk(folder):
                used += max(_ENTRY_BYTES, 512 * status.st_blocks)
                if used > limit_bytes:
                    return True
        return False

    def harvest(self, folder: Path, limit_bytes: int) -> Harvest:
        """Name and measure the plain files in a folder. Every process must be gone."""
        found, skipped, total = {}, [], 0
        for count, (path, status) in enumerate(_walk(folder, unlock=True)):
            name = str(path.relative_to(folder))
            if stat.S_ISREG(status.st_mode):
                found[name] = bool(status.st_mode & stat.S_IXUSR)
                total += status.st_size
                _check_name(name)
            elif not stat.S_ISDIR(status.st_mode):
                skipped.append(name)
            if len(found) > FILES_MAX or count > ENTRIES_MAX:
                raise Unfit(f"more than {FILES_MAX} files in {folder.name}; pack them into one")
            if total > limit_bytes:
                raise Unfit(f"more than {limit_bytes >> 20} MB in {folder.name}")
        files = (File(name, *measure(folder / name), found[name]) for name in sorted(found))
        return Harvest(tuple(files), tuple(sorted(skipped)))


def remove(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # Locked, or nested past Python's limits. Neither tool follows a link that it meets.
        if folder.exists():
            subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True)
            subprocess.run(["rm", "-rf", folder], capture_output=True)


def _check_name(name: str) -> None:
    try:
        adapter(FileName).validate_python(name)
    except ValidationError:
        raise Unfit(
            f"the file name {name[:60]!a} is not up to 200 characters of text without a backslash"
        ) from None


def _walk(folder: Path, unlock: bool = False) -> Iterator[tuple[Path, os.stat_result]]:
    """Everything from a folder down, following no link. `unlock` makes it readable first."""
    waiting = [folder]
    while waiting:
        path = waiting.pop()
        try:
            status = path.lstat()
            needed = {stat.S_IFDIR: 0o500, stat.S_IFREG: 0o400}.get(stat.S_IFMT(status.st_mode), 0)
            if unlock and ~status.st_mode & needed:
                path.chmod(status.st_mode | needed)
            if stat.S_ISDIR(status.st_mode):
                waiting += path.iterdir()
        except OSError:
            continue
        yield path, status

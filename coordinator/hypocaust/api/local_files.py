"""A customer's own disk: finding the inputs to send, and placing results so that none escapes."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from pydantic import ValidationError

from hypocaust.api.transport import Refused
from hypocaust.blobs.store import measure
from hypocaust.wire.codec import adapter, first_problem
from hypocaust.wire.work import FILES_MAX, File, FileName


def gather(paths: Iterable[str | os.PathLike[str]]) -> dict[File, Path]:
    """A file keeps its own name, and a folder its name and layout; `.` gives its contents."""
    try:
        named = list(islice((pair for path in paths for pair in _walk(Path(path))), FILES_MAX + 1))
        if len(named) > FILES_MAX:
            raise Refused(f"a job may have {FILES_MAX} input files; pack them into an archive")
        return {_describe(name, path): path for name, path in named}
    except OSError as error:
        raise Refused(f"input {error.filename}: {error.strerror}; check the path") from None


def _walk(given: Path) -> Iterator[tuple[str, Path]]:
    def fail(error: OSError) -> None:
        raise error

    if not given.is_dir():
        yield given.name, given
        return
    top, empty = Path(given.resolve().name if given.name == ".." else given.name), True
    for folder, folders, names in os.walk(given, onerror=fail, followlinks=True):
        folders.sort()
        for name in sorted(names):
            empty, path = False, Path(folder, name)
            yield (top / path.relative_to(given)).as_posix(), path
    if empty:
        raise Refused(f"input {given} is a folder with no files in it")


def _describe(name: str, path: Path) -> File:
    mode = path.stat().st_mode
    if not path.is_file():
        raise Refused(f"input {path} is not an ordinary file; save its content to one")
    try:
        adapter(FileName).validate_python(name)
    except ValidationError as error:
        raise Refused(f"input {name!r}: {first_problem(error)}; rename it") from None
    return File(name, *measure(path), executable=bool(mode & 0o100))


def place(folder: Path, name: str, under: str = "") -> Path:
    """Where a result goes. Names come from other people's machines, so nothing is assumed."""
    try:
        parts = (under + adapter(FileName).validate_python(name)).split("/")
    except ValidationError:
        raise Refused(f"the result {name!r} would leave its folder, so it is not saved") from None
    folder.mkdir(parents=True, exist_ok=True)
    path = folder
    for depth, part in enumerate(parts, 1):
        path /= part
        if path.is_symlink():
            raise Refused(f"{path} is a link, which is never followed; fetch to another folder")
        if depth < len(parts):
            path.mkdir(exist_ok=True)
    return path

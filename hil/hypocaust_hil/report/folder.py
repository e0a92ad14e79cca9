"""The folder named by `--out`. It is checked before a run, and changed only once all is written."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from hypocaust.base.errors import BadInput, Failure


@contextmanager
def staged(folder: Path, names: Sequence[str], overwrite: bool) -> Iterator[Path]:
    """Gives a hidden folder to write `names` in, and moves them up if nothing went wrong."""
    made = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        try:
            _refuse_clashes(folder, names, overwrite)
            folder.mkdir(parents=True, exist_ok=True)
            staging = tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder)
        except OSError as error:
            reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise BadInput(f"--out {folder}: {reason}; name a folder to write in") from None
        with staging as scratch:
            try:
                yield Path(scratch)
                _refuse_clashes(folder, names, overwrite)  # another run may have ended meanwhile
                _move(Path(scratch), folder)
            except OSError as error:
                raise Failure(f"the report was not written to {folder}: {error}") from None
    finally:
        for path in made:
            with suppress(OSError):
                path.rmdir()  # only if it is still empty


def _refuse_clashes(folder: Path, names: Sequence[str], overwrite: bool) -> None:
    there = [name for name in names if os.path.lexists(folder / name)]
    if there and not overwrite:
        raise BadInput(
            f"--out {folder} already holds {', '.join(there)}; name another folder,"
            " or add --overwrite"
        )
    for name in there:
        if (folder / name).is_dir():
            raise BadInput(f"--out {folder} holds a folder named {name}; move it, or name another")


def _move(scratch: Path, folder: Path) -> None:
    for path in sorted(scratch.rglob("*")):
        target = folder / path.relative_to(scratch)
        if path.is_dir():
            target.mkdir(exist_ok=True)
        else:
            path.replace(target)

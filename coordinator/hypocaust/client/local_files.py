"""A customer's own disk: finding the inputs to send, and placing results so that none escapes."""

import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from hypocaust.client.transport import Refused
from hypocaust.store.blobs import archive
from hypocaust.store.blobs.store import measure
from hypocaust.wire.codec import adapter
from hypocaust.wire.work import File, FileName


@contextmanager
def gather(
    paths: Iterable[str | os.PathLike[str]], programs: Mapping[str, str], most: int
) -> Iterator[dict[File, Path]]:
    """The files to upload, one of which may be an archive that lasts as long as the block.

    A file keeps its own name, and a folder its name and layout; `.` gives its contents. The
    texts of `programs` stand over files of the same name. `most` files are listed, at most.
    """
    with tempfile.TemporaryDirectory() as temporary:
        try:
            found = _find(paths)
            for number, (name, text) in enumerate(programs.items()):
                (path := Path(temporary, str(number))).write_bytes(text.encode())
                path.chmod(0o755)
                found[name] = str(path)
            files = _describe(found, Path(temporary, "inputs"), most)
        except OSError as error:
            where = f"input {error.filename}" if error.filename else f"packing in {temporary}"
            raise Refused(f"{where}: {error.strerror}; check the path") from None
        yield files


def _find(paths: Iterable[str | os.PathLike[str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, path in (pair for given in paths for pair in _walk(Path(given))):
        other = found.setdefault(name, path)
        if other != path and not os.path.samefile(other, path):
            raise Refused(f"two inputs are called {name!r}; rename one")
        if len(found) > archive.FILES_MAX:
            raise Refused(f"a job may have {archive.FILES_MAX:,} input files; pack them into one")
    folders = {name[:at] for name in found for at, c in enumerate(name) if c == "/"}
    if clashes := folders & found.keys():
        raise Refused(f"two inputs are called {min(clashes)!r}; rename one")
    return found


def _walk(given: Path) -> Iterator[tuple[str, str]]:
    def fail(error: OSError) -> None:
        raise error

    if not given.is_dir():
        yield given.name, str(given)
        return
    top, empty = Path(given.resolve().name if given.name == ".." else given.name), True
    for folder, _, names in os.walk(given, onerror=fail, followlinks=True):
        above = (top / Path(folder).relative_to(given)).as_posix()
        for name in names:
            empty = False
            yield name if above == "." else f"{above}/{name}", os.path.join(folder, name)
    if empty:
        raise Refused(f"input {given} is a folder with no files in it")


def _describe(found: dict[str, str], packed: Path, most: int) -> dict[File, Path]:
    sizes = {}
    for name, path in found.items():
        if not stat.S_ISREG((status := os.stat(path)).st_mode):
            raise Refused(f"input {path} is not an ordinary file; save its content to one")
        sizes[name] = status.st_size
    loose, files = archive.loose(sizes, most), {}
    for name in filter(loose.__contains__, sorted(found)):
        source = Path(found[name])
        files[File(name, *measure(source), bool(source.stat().st_mode & 0o100))] = source
    if rest := sorted(found.keys() - loose):
        with archive.packing(packed) as packer:
            for name in rest:
                with open(found[name], "rb") as content:
                    packer.file(name, content)
        files[File(archive.name_beside(loose), *measure(packed), packed=True)] = packed
    return files


def place(folder: Path, name: str, under: str = "") -> Path:
    """Where a result goes. Names come from other people's machines, so nothing is assumed."""
    try:
        adapter(FileName).validate_python(name)
    except ValidationError:
        raise Refused(f"the result {name!r} would leave its folder, so it is not saved") from None
    folder.mkdir(parents=True, exist_ok=True)
    return _inside(archive.Folder(folder), under + name)


def is_there(target: Path, digest: str, overwrite: bool) -> bool:
    """Whether a result has been saved already. Refuses to let another file be replaced unasked."""
    if not target.exists():
        return False
    if measure(target)[0] == digest:
        return True
    if not overwrite:
        raise Refused(f"{target} exists and differs; fetch elsewhere, or overwrite it")
    return False


def unpack(packed: Path, root: Path, under: str, overwrite: bool) -> Iterator[Path]:
    """Save each result in an archive. One appears only once it is whole."""
    folder, beside = archive.Folder(root), packed.with_name("next")
    try:
        for member, content in archive.members(packed):
            if not member.isreg():
                raise archive.Unsafe(f"{member.name[:100]!a} is not a plain file")
            target, digest = _inside(folder, under + member.name), ""
            if target.exists():
                digest = hashlib.file_digest(content, "sha256").hexdigest()  # type: ignore[call-overload]
                content.seek(0)
            if not (digest and is_there(target, digest, overwrite)):
                mode = 0o766 if member.mode & 0o100 else 0o666
                with open(os.open(beside, os.O_WRONLY | os.O_CREAT, mode), "wb") as file:
                    shutil.copyfileobj(content, file)
                beside.replace(target)
            yield target
    except archive.Unsafe as error:
        raise Refused(f"not all results are saved: {error}") from None


def _inside(folder: archive.Folder, name: str) -> Path:
    try:
        path = Path(folder.place(name))
    except archive.Unsafe as error:
        raise Refused(f"{error}; fetch to another folder") from None
    if path.is_symlink():
        raise Refused(f"{path} is a link, which is never followed; fetch to another folder")
    return path

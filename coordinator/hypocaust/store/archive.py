"""A backup file: a tar of the database, the files that jobs need, and the rest of the home folder.

backup.json   {"format": "hypocaust-backup", "version": 1, ...}
hypocaust.db  SQLite, also when it came from PostgreSQL
blobs/DIGEST
home/...      devices, keys and whatever else is kept there
end           empty; without it the file was cut short

A job file is checked by its name, and any other by the SHA-256 in its pax comment. One that is
damaged or missing costs only itself if it is a job file, and is named from the database.
"""

import hashlib
import io
import json
import os
import shutil
import sqlite3
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import func, select
from sqlalchemy.exc import DBAPIError

from hypocaust.base.clock import now_ms
from hypocaust.base.errors import BadInput, Failure
from hypocaust.base.home import Home
from hypocaust.store import backup, database, losses, retention, schema, standby, tables
from hypocaust.store.accounts import OPERATOR
from hypocaust.store.blobs.errors import BlobError, Corrupt, Missing
from hypocaust.store.blobs.store import BlobStore, blocks, measure, sync_folder
from hypocaust.store.database import Unavailable

_FORMAT, _VERSION = "hypocaust-backup", 1
_HEADER, _DATABASE = "backup.json", "hypocaust.db"
# Made again at every start, fetched again when needed, or another service's own.
_LEFT_OUT = ("access.json", "agent", "blobs", "boot", "broker.json", "cache", "site")
# These speak of running processes. The first release's backups hold some.
_PASSING = ("provision/lock", "provision/mosquitto/pid", f"provision/{standby.MARK_FILE}")


@dataclass(frozen=True, slots=True)
class Contents:
    created_ms: int
    jobs: int
    files: int
    lost: tuple[losses.Loss, ...] = ()

    @property
    def missing_files(self) -> int:
        return len({loss.digest for loss in self.lost})


@dataclass(frozen=True, slots=True)
class Unpacked:
    contents: Contents
    database: Path
    blobs: BlobStore
    home_files: dict[Path, Path]  # from a name in the home folder to the unpacked copy


def create(home: Home, url: str, target: Path, only_sound: bool = True) -> Contents:
    """The target appears only once it is whole, and only its owner may read it."""
    with _scratch(target.parent) as folder:
        copy = folder / _DATABASE
        with database.looking_at(url) as source:
            if schema.revision_of(source, name := database.shown(source.engine.url)) is None:
                raise BadInput(f"{name} is empty; there is nothing to back up")
            backup.save(source, copy)
            jobs = source.scalar(select(func.count()).select_from(tables.jobs)) or 0
            claimed = retention.claimed_digests(source)
        if only_sound and not _is_sound(copy):
            raise Failure(f"{name} is damaged, and no backup of it would restore; none was written")
        blobs = BlobStore(home.blobs)
        present = sorted(digest for digest in claimed if _is_whole(blobs, digest))
        contents, saved = Contents(now_ms(), jobs, len(present)), set()
        draft = folder / "draft"
        draft.touch(0o600)
        with draft.open("wb") as file:
            with tarfile.open(fileobj=file, mode="w") as tar:
                header = {"format": _FORMAT, "version": _VERSION, **_counts(contents)}
                _add(tar, _HEADER, io.BytesIO(json.dumps(header).encode()))
                _add(tar, _DATABASE, copy.open("rb"), summed=True)
                for digest in present:
                    with suppress(Missing):  # It may have expired meanwhile.
                        _add(tar, f"blobs/{digest}", blobs.open(digest))
                        saved.add(digest)
                for path in _other_files(home, database.file_of(database.parse_url(url))):
                    inside = f"home/{path.relative_to(home.path).as_posix()}"
                    _add(tar, inside, path.open("rb"), summed=True)
                _add(tar, "end", io.BytesIO())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
        sync_folder(target.parent)
    with database.looking_at(url) as source:
        return replace(contents, files=len(saved), lost=(*losses.named(source, claimed - saved),))


def save_replaced(home: Home, url: str) -> Path:
    """Back up what a restore is about to replace, in whatever state it is."""
    folder = home.path / "replaced"
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        name = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{os.urandom(2).hex()}.tar"
        create(home, url, folder / name, only_sound=False)
    except (OSError, BadInput, Failure) as error:
        raise Failure(
            f"nothing is restored, since what is here cannot be saved ({error}); "
            "mend that, or add --no-save"
        ) from None
    return folder / name


@contextmanager
def unpacked(source: Path, home: Home) -> Iterator[Unpacked]:
    """The backup, checked and migrated in a scratch folder. Nothing else is touched."""
    try:
        file = source.open("rb")
    except OSError as error:
        raise BadInput(f"{source}: {error.strerror}; check the path") from None
    with file, _scratch(home.make().path) as folder:
        try:
            with tarfile.open(fileobj=file, mode="r|*") as tar:
                found = _unpack(tar, folder, source)
            _check_database(found.database, source)
        except (tarfile.TarError, EOFError, BlobError, DBAPIError, Unavailable) as error:
            if isinstance(error, BlobError) and error.status >= 500:
                raise
            raise BadInput(f"{source} is not a whole Hypocaust backup; copy it again") from None
        yield found


def taking_stock(found: Unpacked, home: Home) -> Contents:
    """What a restore will have, from the backup or else from the home folder."""
    with database.looking_at(f"sqlite:///{found.database}") as reader:
        claimed = retention.claimed_digests(reader)
        lost = {digest for digest in claimed if digest not in found.blobs}
        if lost and home.blobs.is_dir():
            here = BlobStore(home.blobs)
            lost = {digest for digest in lost if not _is_whole(here, digest)}
        named = tuple(losses.named(reader, lost))
    return replace(found.contents, files=len(claimed - lost), lost=named)


def holds_anything(url: str) -> bool:
    """More than a coordinator makes for itself when it first starts."""
    others = select(tables.accounts.c.name).where(tables.accounts.c.name != OPERATOR)
    with database.looking_at(url) as reader:
        return bool(
            reader.scalar(others.limit(1)) or reader.scalar(select(tables.jobs.c.id).limit(1))
        )


def _unpack(tar: tarfile.TarFile, folder: Path, source: Path) -> Unpacked:
    blobs, contents = BlobStore(folder / "blobs"), None
    home_files: dict[Path, Path] = {}
    for member in tar:
        content = tar.extractfile(member) if member.isfile() else None
        kind, _, name = member.name.partition("/")
        if content is None:
            break
        if member.name == _HEADER:
            contents = _read_header(content.read(4096), source)
        elif contents is None:
            break
        elif member.name == "end" and (folder / _DATABASE).exists():
            return Unpacked(contents, folder / _DATABASE, blobs, home_files)
        elif kind == "blobs":
            with suppress(Corrupt):
                blobs.write(name, blocks(content))  # type: ignore[arg-type]
        elif kind == "home" and name in _PASSING:
            continue
        elif member.name == _DATABASE or (kind == "home" and _belongs(name)):
            copy = folder / (str(len(home_files)) if name else _DATABASE)
            copy.touch(0o600)
            with copy.open("wb") as out:
                shutil.copyfileobj(content, out)
                out.flush()
                os.fsync(out.fileno())
            if (summed := member.pax_headers.get("comment")) and summed != measure(copy)[0]:
                raise BadInput(
                    f"{source} is not a whole Hypocaust backup: {member.name} in it is "
                    "damaged; copy it again"
                )
            if name:
                home_files[Path(name)] = copy
        else:
            break
    raise tarfile.ReadError


def _read_header(text: bytes, source: Path) -> Contents:
    try:
        header = json.loads(text)
        if header["format"] == _FORMAT and header["version"] > _VERSION:
            raise BadInput(f"{source} was written by a newer release; upgrade Hypocaust")
        return Contents(int(header["created_ms"]), int(header["jobs"]), int(header["files"]))
    except (ValueError, KeyError, TypeError):
        raise tarfile.ReadError from None


def _counts(contents: Contents) -> dict[str, int]:
    return {"created_ms": contents.created_ms, "jobs": contents.jobs, "files": contents.files}


def _check_database(file: Path, source: Path) -> None:
    if not _is_sound(file):
        raise tarfile.ReadError
    backup.upgrade_file(file, str(source))


def _is_sound(file: Path) -> bool:
    with suppress(Unavailable), database.looking_at(f"sqlite:///{file}") as reader:
        return reader.exec_driver_sql("PRAGMA integrity_check(1)").scalar() == "ok"
    return False


def _is_whole(blobs: BlobStore, digest: str) -> bool:
    """Unlike BlobStore.verify, it leaves a damaged file for the operator to look at."""
    try:
        return measure(blobs.path(digest))[0] == digest
    except OSError:
        return False


def _belongs(name: str) -> bool:
    parts = name.split("/")
    own = parts[0].startswith((_DATABASE, "restoring.db", ".")) or parts[0] in _LEFT_OUT
    return not (own or name.endswith(".lock") or {"", ".", ".."} & set(parts))


def _other_files(home: Home, database_file: Path | None) -> Iterator[Path]:
    for top in sorted(home.path.iterdir()):
        if _belongs(top.name):
            for path in sorted(top.rglob("*")) if top.is_dir() else [top]:
                in_database = database_file and str(path.resolve()).startswith(str(database_file))
                name = path.relative_to(home.path).as_posix()
                # With the drafts of such a file, which come and go.
                passing = name in _PASSING or standby.MARK_FILE in path.name
                wanted = not passing and path.is_file() and _belongs(name)
                if wanted and not in_database and not _is_backup(path):
                    yield path


def _is_backup(path: Path) -> bool:
    """Backups kept in the home folder must not end up inside one another."""
    if path.parent.name.startswith(".hypo"):
        return True
    try:
        with path.open("rb") as file:
            return file.read(len(_HEADER)) == _HEADER.encode()
    except OSError as error:
        raise Failure(f"cannot read {path}: {error.strerror}; no backup was written") from None


def _add(tar: tarfile.TarFile, name: str, content: BinaryIO, summed: bool = False) -> None:
    with content:
        member = tarfile.TarInfo(name)
        if summed:
            digest = hashlib.file_digest(content, "sha256")  # type: ignore[call-overload]
            member.pax_headers = {"comment": digest.hexdigest()}
        member.size, member.mode, member.mtime = content.seek(0, 2), 0o600, now_ms() // 1000
        content.seek(0)
        tar.addfile(member, content)


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix=".hypocaust-", dir=parent) as folder:
            yield Path(folder)
    except (FileNotFoundError, PermissionError, NotADirectoryError, IsADirectoryError) as error:
        raise BadInput(f"cannot write in {parent}: {error.strerror}; check the path") from None
    except (OSError, sqlite3.Error) as error:
        raise Failure(f"cannot write in {parent}: {error}") from None
    except DBAPIError as error:
        raise database.explain(error) from None

"""A backup file: a tar of the database, the files that jobs need, and the rest of the home folder.

backup.json   {"format": "hypocaust-backup", "version": 1, ...}
hypocaust.db  SQLite, also when it came from PostgreSQL
blobs/DIGEST
home/...      devices, keys and whatever else is kept there
end           empty; without it the file was cut short
"""

import io
import json
import os
import shutil
import sqlite3
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import func, select
from sqlalchemy.exc import DBAPIError

from hypocaust.blobs.errors import BlobError
from hypocaust.blobs.store import BlobStore, blocks, sync_folder
from hypocaust.errors import BadInput, Failure
from hypocaust.home import Home
from hypocaust.store import backup, database, retention, schema, tables
from hypocaust.store.accounts import OPERATOR
from hypocaust.store.database import Unavailable
from hypocaust.store.store import now_ms

_FORMAT, _VERSION = "hypocaust-backup", 1
_HEADER, _DATABASE = "backup.json", "hypocaust.db"
# Made again at every start, fetched again when needed, or another service's own.
_LEFT_OUT = ("access.json", "agent", "blobs", "boot", "broker.json", "cache", "site")


@dataclass(frozen=True, slots=True)
class Contents:
    created_ms: int
    jobs: int
    files: int
    missing_files: int = 0  # claimed by a job, but no longer on the disk


@dataclass(frozen=True, slots=True)
class Unpacked:
    contents: Contents
    database: Path
    blobs: BlobStore
    home_files: dict[Path, Path]  # from a name in the home folder to the unpacked copy


def create(home: Home, url: str, target: Path) -> Contents:
    """The target appears only once it is whole, and only its owner may read it."""
    with _scratch(target.parent) as folder:
        copy = folder / _DATABASE
        with database.looking_at(url) as source:
            if schema.revision_of(source, name := database.shown(source.engine.url)) is None:
                raise BadInput(f"{name} is empty; there is nothing to back up")
            backup.save(source, copy)
            jobs = source.scalar(select(func.count()).select_from(tables.jobs)) or 0
            claimed = retention.claimed_digests(source)
        blobs = BlobStore(home.blobs)
        present = sorted(digest for digest in claimed if digest in blobs)
        contents = Contents(now_ms(), jobs, len(present), len(claimed) - len(present))
        draft = folder / "draft"
        draft.touch(0o600)
        with draft.open("wb") as file:
            with tarfile.open(fileobj=file, mode="w") as tar:
                header = {"format": _FORMAT, "version": _VERSION, **_counts(contents)}
                _add(tar, _HEADER, io.BytesIO(json.dumps(header).encode()))
                _add(tar, _DATABASE, copy.open("rb"))
                for digest in present:
                    _add(tar, f"blobs/{digest}", blobs.open(digest))
                for path in _other_files(home, database.file_of(database.parse_url(url))):
                    _add(tar, f"home/{path.relative_to(home.path).as_posix()}", path.open("rb"))
                _add(tar, "end", io.BytesIO())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
        sync_folder(target.parent)
    return contents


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
            blobs.write(name, blocks(content))  # type: ignore[arg-type]
        elif member.name == _DATABASE or (kind == "home" and _belongs(name)):
            copy = folder / (str(len(home_files)) if name else _DATABASE)
            copy.touch(0o600)
            with copy.open("wb") as out:
                shutil.copyfileobj(content, out)
                out.flush()
                os.fsync(out.fileno())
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
        return Contents(*(int(header[name]) for name in ("created_ms", "jobs", "files")))
    except (ValueError, KeyError, TypeError):
        raise tarfile.ReadError from None


def _counts(contents: Contents) -> dict[str, int]:
    return {"created_ms": contents.created_ms, "jobs": contents.jobs, "files": contents.files}


def _check_database(file: Path, source: Path) -> None:
    with database.looking_at(f"sqlite:///{file}") as reader:
        if reader.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
            raise tarfile.ReadError
    backup.upgrade_file(file, str(source))


def _belongs(name: str) -> bool:
    parts = name.split("/")
    own = parts[0].startswith((_DATABASE, "restoring.db", ".")) or parts[0] in _LEFT_OUT
    return not (own or name.endswith(".lock") or {"", ".", ".."} & set(parts))


def _other_files(home: Home, database_file: Path | None) -> Iterator[Path]:
    for top in sorted(home.path.iterdir()):
        if _belongs(top.name):
            for path in sorted(top.rglob("*")) if top.is_dir() else [top]:
                in_database = database_file and str(path.resolve()).startswith(str(database_file))
                wanted = path.is_file() and _belongs(path.relative_to(home.path).as_posix())
                if wanted and not in_database and not _is_backup(path):
                    yield path


def _is_backup(path: Path) -> bool:
    """Backups kept in the home folder must not end up inside one another."""
    with path.open("rb") as file:
        return file.read(len(_HEADER)) == _HEADER.encode() or path.parent.name.startswith(".hypo")


def _add(tar: tarfile.TarFile, name: str, content: BinaryIO) -> None:
    with content:
        member = tarfile.TarInfo(name)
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

"""Whether this machine sees the files that the last leader of a PostgreSQL database had.

Job files and device keys are not in the database. A leader keeps writing a new random mark into
their two folders and into the database. A folder that shows the mark is the leader's own. Any other
will do only if it lacks nothing.
"""

import asyncio
import hashlib
import logging
import secrets
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, inspect

from hypocaust.base.home import Home, write_private
from hypocaust.store import retention, rows, snapshot, tables
from hypocaust.store.blobs.store import BlobStore
from hypocaust.store.database import Unavailable
from hypocaust.store.store import Store

MARK_FILE = ".leader"
COUNTERS = _MARK, _REGISTRY = "files_mark", "registry_hash"
_MARK_EVERY_S = 2
_LOOK_EVERY_S = 2

log = logging.getLogger(__name__)


async def keep_marking(store: Store, home: Home) -> None:
    while not store.file:
        with suppress(Unavailable, OSError):  # The readiness trials report both.
            # The files get it first and keep the last one, so a crash in between does no harm.
            last = await store.read(lambda reader: snapshot.counter(reader, _MARK))
            marks = await asyncio.to_thread(_mark_folders, home, last)
            await store.write(partial(rows.put, table=tables.counters, rows=marks, taken="replace"))
        await asyncio.sleep(_MARK_EVERY_S)


class Sight:
    """Asked again and again while a coordinator waits to lead. It logs each change of its mind."""

    def __init__(self, home: Home, accept_missing: bool) -> None:
        self.problem: str | None = None  # why it may not lead
        self._home, self._accept_missing = home, accept_missing
        self._waited = False
        self._said: str | None = None
        self._looked_s = -float("inf")

    def may_lead(self, connection: Connection, vacant: bool) -> bool:
        self._waited |= not vacant
        if not inspect(connection).has_table(tables.counters.name):
            return True
        if time.monotonic() > self._looked_s + _LOOK_EVERY_S or (vacant and not self.problem):
            self._look(connection)
            self._looked_s = time.monotonic()
        return self.problem is None

    def _look(self, connection: Connection) -> None:
        home, mark = self._home, snapshot.counter(connection, _MARK)
        keys = home.provision
        foreign, lacking = [], []
        # Without a mark the database is new or restored, or its leader is of the first release.
        if (mark or self._waited) and not _shows(home.blobs, mark):
            foreign += [home.blobs] if mark else []
            blobs = BlobStore(home.blobs)
            if not all(digest in blobs for digest in retention.claimed_digests(connection)):
                lacking.append("job files")
        if (enrolled := snapshot.counter(connection, _REGISTRY)) and not _shows(keys, mark):
            foreign.append(keys)
            if enrolled != _registry_hash(home):
                lacking.append("device keys")
        said = f"cannot see the leader's {' and '.join(lacking)}" if lacking else None
        self.problem = None if self._accept_missing else said
        where = " and ".join(map(str, foreign or [home.blobs]))
        if self.problem:
            said = (
                f"this coordinator {said} in {where}, and will not lead without them; share the "
                "leader's storage, restore a backup, or start it with --accept-missing-files"
            )
        elif said:
            said = f"this coordinator {said} in {where}, and may lead without them"
        elif foreign:
            said = f"the leader's files are not shared with {where}; nothing is missing there yet"
        if said and said != self._said:
            log.log(logging.ERROR if lacking else logging.WARNING, "%s", said)
        self._said = said


def _mark_folders(home: Home, last: int) -> list[rows.Row]:
    mark = 1 + secrets.randbits(62)
    for folder in (home.blobs, home.provision):
        if folder.is_dir():
            write_private(folder / MARK_FILE, f"{last} {mark}\n")
    return [(_MARK, mark), (_REGISTRY, _registry_hash(home))]


def _shows(folder: Path, mark: int) -> bool:
    try:
        return bool(mark) and b"%d" % mark in (folder / MARK_FILE).read_bytes().split()
    except OSError:
        return False


def _registry_hash(home: Home) -> int:
    try:
        return int.from_bytes(hashlib.sha256(home.registry_file.read_bytes()).digest()[:7])
    except OSError:
        return 0

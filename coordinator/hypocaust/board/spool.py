"""What an agent must not lose: endings not yet stored, energy totals and its count of starts.

SQLite's commits survive a torn write. Changes gather in memory and `flush` writes them all with
one fsync, off the event loop, so a busy agent pays for each group and not for each ending.
"""

import asyncio
import logging
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from hypocaust.base.errors import Failure
from hypocaust.wire.codec import Malformed, decode, encode
from hypocaust.wire.work import AttemptId, Ending, Totals

VERSION = 1
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE IF NOT EXISTS endings (id TEXT PRIMARY KEY, ending BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS state (name TEXT PRIMARY KEY, value NOT NULL);
    PRAGMA user_version = {VERSION};
    COMMIT;
"""

log = logging.getLogger(__name__)


class Spool(Protocol):
    boot: int
    totals: Totals

    def kept(self) -> list[Ending]: ...
    def keep(self, ending: Ending) -> None: ...
    def forget(self, ids: list[AttemptId]) -> None: ...
    def count(self, totals: Totals) -> None: ...

    async def flush(self) -> None:
        """Make every change so far durable. One flush runs at a time."""


class DiskSpool:
    """Holds a lock until it is closed, so two agents cannot share one folder."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._changes: dict[AttemptId, Ending | None] = {}
        self._saved: Totals | None = None
        self._failing = False
        try:
            try:
                self._open()
            except (sqlite3.DatabaseError, Malformed) as error:
                if isinstance(error, sqlite3.OperationalError):
                    raise
                self._set_aside(error)
                self._open()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise Failure(f"another agent is running in {file.parent}") from None
            raise Failure(f"cannot open {file}: {error}") from None

    def kept(self) -> list[Ending]:
        rows = self._db.execute("SELECT ending FROM endings ORDER BY rowid")
        return [decode(Ending, ending) for (ending,) in rows]

    def keep(self, ending: Ending) -> None:
        self._changes[ending.id] = ending

    def forget(self, ids: list[AttemptId]) -> None:
        self._changes.update(dict.fromkeys(ids))

    def count(self, totals: Totals) -> None:
        self.totals = totals

    async def flush(self) -> None:
        """A disk that fails stops nothing: the changes wait in memory for the next flush."""
        if not self._changes and self.totals == self._saved:
            return
        changes, self._changes, totals = self._changes, {}, self.totals
        try:
            await asyncio.to_thread(self._write, changes, totals)
        except sqlite3.Error as error:
            if not self._failing:
                log.error("cannot write %s (%s); results wait in memory", self._file, error)
            self._failing = True
            # A forgetting that is lost only repeats an ending, and keeping them has no bound.
            self._changes = {id: each for id, each in changes.items() if each} | self._changes
        else:
            self._saved, self._failing = totals, False

    def close(self) -> None:
        self._db.close()

    def _open(self) -> None:
        self._db = db = sqlite3.connect(self._file, timeout=0, check_same_thread=False)
        try:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            if db.execute("PRAGMA user_version").fetchone()[0] > VERSION:
                raise Failure(f"{self._file} was written by a newer Hypocaust; upgrade this one")
            db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; {_SCHEMA}")
            state = dict(db.execute("SELECT name, value FROM state"))
            # The clock keeps `boot` rising when the disk is replaced; the count, when it is wrong.
            self.boot: int = max(state.get("boot", 0) + 1, time.time_ns() // 1_000_000)
            self.totals = decode(Totals, state.get("totals", encode(Totals(self.boot))))
            self.kept()
            db.execute("REPLACE INTO state VALUES ('boot', ?)", (self.boot,))
            self._write({}, self.totals)
            self._saved = self.totals
        except BaseException:
            db.close()
            raise

    def _set_aside(self, error: Exception) -> None:
        damaged = self._file.with_suffix(".damaged")
        log.error("%s is damaged (%s); it is kept as %s", self._file, error, damaged.name)
        self._file.replace(damaged)
        with suppress(FileNotFoundError):
            Path(f"{self._file}-wal").replace(f"{damaged}-wal")

    def _write(self, changes: dict[AttemptId, Ending | None], totals: Totals) -> None:
        keys = {id: "{}.{}.{}.{:d}".format(*id) for id in changes}
        with self._db as db:
            db.executemany(
                "DELETE FROM endings WHERE id = ?",
                [(keys[id],) for id, ending in changes.items() if not ending],
            )
            db.executemany(
                "REPLACE INTO endings VALUES (?, ?)",
                [(keys[id], encode(ending)) for id, ending in changes.items() if ending],
            )
            db.execute("REPLACE INTO state VALUES ('totals', ?)", (encode(totals),))

"""Copies a whole database to an SQLite file and back, whichever kind it is."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import URL, Connection, MetaData, select

from hypocaust.base.clock import now_ms
from hypocaust.base.home import Home
from hypocaust.store import database, revocations, rows, schema, snapshot, standby, tables

# Jobs submitted after a backup are forgotten, but sites and customers may still quote their ids.
_IDS_SKIPPED = 1_000_000


@dataclass(slots=True)
class Loaded:
    saved: Path | None = None  # a backup of what was replaced
    still_revoked: list[str] = field(default_factory=list)


def staged_database(home: Home) -> Path:
    return home.path / "restoring.db"


def save(source: Connection, target: Path) -> None:
    """Write one moment of a database, which may be in use, to a new file."""
    revision = schema.revision_of(source, database.shown(source.engine.url))
    if source.dialect.name == "sqlite":
        with closing(sqlite3.connect(target)) as copy:
            source.connection.backup(copy)
        return
    with database.writer(_url(target)).begin() as writer:
        schema.upgrade(writer, str(target), revision)
        _copy(source, writer, shaped_like=writer)


def upgrade_file(file: Path, shown_as: str) -> None:
    with database.writer(_url(file)).begin() as writer:
        schema.upgrade(writer, shown_as)


def load(target: Connection, source: Path) -> list[str]:
    """Replace every row with those of an up-to-date file, in the caller's transaction.

    Returns what has been revoked since the file was written, and stays so.
    """
    rights = revocations.Rights.read(target)
    term, epoch = snapshot.counter(target, "term"), snapshot.counter(target, "epoch")
    next_job = snapshot.next_job(target)
    engine = database.reader(_url(source))
    try:
        with engine.connect() as reader:
            _copy(reader, target, shaped_like=reader)
    finally:
        engine.dispose()
    still_revoked = revocations.uphold(target, rights)
    rows.remove(target, tables.counters, [(name,) for name in standby.COUNTERS])
    next_job = max(next_job, snapshot.next_job(target))
    next_job = (next_job // _IDS_SKIPPED + 1) * _IDS_SKIPPED + 1
    rows.put(target, tables.counters, [("term", term), ("next_job", next_job)], "replace")
    # Sites ignore a fleet whose epoch is behind one they have heard; the clock is ahead of all.
    snapshot.advance(target, "epoch", at_least=max(epoch + 1, now_ms() // 1000))
    return still_revoked


def _url(file: Path) -> URL:
    return URL.create("sqlite", database=str(file))


def _copy(source: Connection, target: Connection, shaped_like: Connection) -> None:
    found = MetaData()
    found.reflect(shaped_like, only=lambda name, _: name != "alembic_version")
    for table in reversed(found.sorted_tables):
        target.execute(table.delete())
    for table in found.sorted_tables:
        for batch in source.execute(select(table).execution_options(yield_per=500)).partitions():
            rows.put(target, table, [tuple(row) for row in batch])

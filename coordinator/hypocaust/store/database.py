"""Connections to SQLite and PostgreSQL, and the right to be the only one that writes.

On SQLite that right is a lock on a file beside the database. On PostgreSQL it is an advisory lock
held by the one session through which every write goes. The server ends that session when it falls
silent, which frees the lock for a standby and cuts the old coordinator off in the same step.
"""

import fcntl
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from hypocaust.base.errors import BadInput, Failure

SILENCE_S = 10.0
_ADVISORY_LOCK = 0x6879706F  # "hypo"
_TRY_LOCK = f"SELECT pg_try_advisory_lock({_ADVISORY_LOCK})"
_UNLOCK = f"SELECT pg_advisory_unlock({_ADVISORY_LOCK})"
_STANDBY_POLL_S = 0.25
_NEEDS_DRIVER = "PostgreSQL needs its driver: pip install 'hypocaust[postgres]'"

MayLead = Callable[[Connection, bool], bool]


class Unavailable(Failure):
    """The store cannot be used just now. The same request may succeed later."""


class DiskFull(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            "the coordinator's disk is full; nothing stored is lost, "
            "and it takes new work again once there is room"
        )


class Deposed(Unavailable):
    def __init__(self) -> None:
        super().__init__("another coordinator has taken over this database")


class InUse(Failure):
    """Another coordinator is running on this database."""


def parse_url(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if text.startswith("postgres") and (url.drivername == "unknown" or "," in (url.host or "")):
        url = _read_by_libpq(text)
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(database=str(Path(str(url.database)).expanduser().resolve()))
    raise BadInput(
        "--database must be sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME, "
        "where HOST may be a list such as one:5432,two:5432"
    )


def _read_by_libpq(text: str) -> URL:
    """PostgreSQL's own form for several hosts. SQLAlchemy wants them in the query."""
    try:
        from psycopg import ProgrammingError, conninfo
    except ImportError:
        raise BadInput(_NEEDS_DRIVER) from None
    try:
        found = conninfo.conninfo_to_dict(text.replace("+psycopg://", "://", 1))
    except ProgrammingError:  # whose message may hold the password
        return URL.create("unknown")
    query = {key: str(value) for key, value in found.items()}
    ports = [port or "5432" for port in query.get("port", "").split(",")]
    if not all(port.isdecimal() for port in ports):
        return URL.create("unknown")
    user, password, name = (query.pop(key, None) for key in ("user", "password", "dbname"))
    query["port"] = ",".join(ports)
    return URL.create("postgresql", user, password, database=name, query=query)


def file_of(url: URL) -> Path | None:
    return Path(str(url.database)) if url.drivername == "sqlite" else None


def shown(url: URL) -> str:
    """The database's name for messages, without its password."""
    where = {key: value for key, value in url.query.items() if key in ("host", "port")}
    return str(file_of(url) or unquote(str(url.set(drivername="postgresql", query=where))))


def explain(error: DBAPIError) -> Unavailable:
    cause = error.orig
    if (
        getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(cause, "sqlstate", None) == "53100"
    ):
        return DiskFull()
    first_line = str(cause).strip().partition("\n")[0]
    return Unavailable(f"the database failed: {first_line}")


def reader(url: URL) -> Engine:
    """An engine that cannot write, and whose transactions each see one moment."""
    if file_of(url):
        return _sqlite(url, "BEGIN", "query_only = ON", max_overflow=-1)
    # Each transaction, since a read-only session fails target_session_attrs=read-write.
    each = {"postgresql_readonly": True, "isolation_level": "REPEATABLE READ"}
    return _postgres(url, "", execution_options=each, pool_pre_ping=True)


@contextmanager
def looking_at(url: str) -> Iterator[Connection]:
    """One moment of a database, without claiming it from the coordinator that may be running."""
    engine = reader(parse_url(url))
    try:
        with engine.connect() as connection:
            yield connection
    except DBAPIError as error:
        raise explain(error) from None
    finally:
        engine.dispose()


def writer(url: URL, silence_s: float = SILENCE_S) -> Engine:
    if file_of(url):
        pragmas = ("journal_mode = WAL", "synchronous = FULL", "journal_size_limit = 67108864")
        return _sqlite(url, "BEGIN IMMEDIATE", *pragmas, poolclass=NullPool)
    limits = ("idle_session_timeout", "idle_in_transaction_session_timeout", "tcp_user_timeout")
    options = " ".join(f"-c {limit}={round(silence_s * 1000)}" for limit in limits)
    return _postgres(url, f"{options} -c synchronous_commit=on", poolclass=NullPool)


def _sqlite(url: URL, begin: str, *pragmas: str, **pool: Any) -> Engine:
    # The driver's own transaction handling leaves out reads and schema changes.
    arguments = {"isolation_level": None, "check_same_thread": False, "timeout": 10}
    engine = create_engine(url, connect_args=arguments, hide_parameters=True, **pool)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")

    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
    return engine


def _postgres(url: URL, options: str, **pool: Any) -> Engine:
    own = url.query.get("options", "")
    arguments: dict[str, object] = {"connect_timeout": 10, "tcp_user_timeout": 30_000}
    hosts = url.normalized_query.get("host", ())
    if "," in ",".join(hosts):  # Or libpq would settle for a replica.
        arguments["target_session_attrs"] = "read-write"
    arguments = {key: value for key, value in arguments.items() if key not in url.query}
    arguments["options"] = f"{own} {options}"
    try:
        return create_engine(url, connect_args=arguments, hide_parameters=True, **pool)
    except ImportError:
        raise BadInput(_NEEDS_DRIVER) from None


def lock_file(database: Path) -> int:
    """Claim an SQLite file, creating it if need be, until the returned descriptor is closed."""
    try:
        database.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(f"{database}.lock", os.O_RDWR | os.O_CREAT, 0o600)
        if not database.exists():
            database.touch(0o600)
    except OSError as error:
        raise BadInput(f"cannot open {database}: {error.strerror}") from None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise InUse(
            f"another coordinator is using {database}; stop it, or give this one its own "
            "HYPOCAUST_HOME (a standby needs PostgreSQL)"
        ) from None
    return descriptor


def lock_session(
    connection: Connection, standing_by: Callable[[], None] | None, may_lead: MayLead | None = None
) -> None:
    """Claim a PostgreSQL database for as long as this connection lasts."""
    while True:
        with connection.begin():
            locked = bool(connection.exec_driver_sql(_TRY_LOCK).scalar())
            if (may_lead is None or may_lead(connection, locked)) and locked:
                return
            if locked:
                connection.exec_driver_sql(_UNLOCK)
        if standing_by is None:
            raise InUse(f"another coordinator is using {shown(connection.engine.url)}")
        standing_by()
        time.sleep(_STANDBY_POLL_S)

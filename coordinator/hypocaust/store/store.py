"""The store: one writer, many readers, and transactions for whoever keeps a table in it."""

import asyncio
import os
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Self, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError

from hypocaust.base.errors import BadInput
from hypocaust.store import database, journal, schema, snapshot
from hypocaust.store.database import Deposed, DiskFull, InUse, Unavailable
from hypocaust.wire.records import Record, Snapshot

T = TypeVar("T")

# New jobs are refused while less is free, so that the results of running ones still fit.
RESERVE_BYTES = 64 * 2**20
_STOP_WITHIN_S = 5


class Store:
    """Opening it claims the database and migrates it. Every method may be called from any thread.

    On PostgreSQL, `standing_by` is called again and again while another coordinator leads, and
    may raise to give up. Without it, a database that is in use is refused. `may_lead` is asked
    each time, and told whether the lead is vacant; until it agrees, this one stands by too.
    """

    def __init__(
        self,
        url: str,
        standing_by: Callable[[], None] | None = None,
        silence_s: float = database.SILENCE_S,
        may_lead: database.MayLead | None = None,
    ) -> None:
        self.url = database.parse_url(url)
        self.file = database.file_of(self.url)
        self.reserve_bytes = RESERVE_BYTES
        self.heartbeat_s = silence_s / 5
        # Each is called inside the transaction that stores the records, on the writer's thread.
        self.observers: list[Callable[[Connection, journal.Stored], None]] = []
        # Each is called when a restore has replaced every table, to drop what it remembered.
        self.on_restore: list[Callable[[], None]] = []
        self._turn = threading.RLock()
        self._connection: Connection | None = None
        self._term: int | None = None
        self._seq = 0
        self._give_up_after: Callable[[float], None] = lambda _: None
        with ExitStack() as opened:
            if self.file:
                opened.callback(os.close, database.lock_file(self.file))
            self._readers = database.reader(self.url)
            self._writers = database.writer(self.url, silence_s)
            if not self.file:
                from hypocaust.store.watchdog import Watchdog  # needs the optional driver

                watchdog = Watchdog(self.url, [self._readers, self._writers], silence_s)
                opened.callback(watchdog.close)
                self._give_up_after = watchdog.give_up_after
            opened.callback(self._disconnect)
            opened.callback(self._readers.dispose)
            self._claim(standing_by, may_lead)
            self._thread = ThreadPoolExecutor(1, "store-write")
            self._read_threads = ThreadPoolExecutor(4, "store-read")
            for threads in (self._read_threads, self._thread):  # Nobody waits for what is queued.
                opened.callback(threads.shutdown, cancel_futures=True)
            self._opened = opened.pop_all()

    def _claim(
        self, standing_by: Callable[[], None] | None, may_lead: database.MayLead | None
    ) -> None:
        name = database.shown(self.url)
        try:
            # Before the writer connects, since even that changes an SQLite file.
            with self._readers.connect() as connection:
                schema.revision_of(connection, name)
            self._connection = self._writers.connect()
            if not self.file:
                database.lock_session(self._connection, standing_by, may_lead)
        except DBAPIError as error:
            raise BadInput(f"cannot open {name}: {database.explain(error)}") from None
        with self.writing() as connection:
            schema.upgrade(connection, name)
            self._term = snapshot.advance(connection, "term")

    def begin_stopping(self) -> None:
        """Fail whatever still waits for PostgreSQL a little later. It was never acknowledged."""
        self._give_up_after(_STOP_WITHIN_S)

    def close(self) -> None:
        self._opened.close()
        self._term = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends. It blocks: see write()."""
        with self._turn:
            try:
                connection = self._connection or self._reconnect()
                with connection.begin():
                    yield connection
            except DBAPIError as error:
                if error.connection_invalidated or isinstance(
                    error, OperationalError | InterfaceError
                ):
                    raise database.explain(error) from error
                raise
            finally:
                # Left alone, SQLAlchemy would connect again by itself, without the lock.
                if self._connection and self._connection.invalidated:
                    self._disconnect()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A view of one moment. It never waits for the writer."""
        try:
            with self._readers.connect() as connection:
                yield connection
        except (OperationalError, InterfaceError) as error:
            raise database.explain(error) from error

    async def write(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in a transaction, off the event loop."""

        def transact() -> T:
            with self.writing() as connection:
                return work(connection)

        return await asyncio.get_running_loop().run_in_executor(self._thread, transact)

    async def read(self, work: Callable[[Connection], T]) -> T:
        def look() -> T:
            with self.reading() as connection:
                return work(connection)

        return await asyncio.get_running_loop().run_in_executor(self._read_threads, look)

    def begin_epoch(self, connection: Connection) -> Snapshot:
        """Start a new epoch, and return what a fleet core starts from."""
        snapshot.advance(connection, "epoch")
        self._seq = snapshot.advance(connection, "seq", by=2**32)
        return snapshot.load(connection)

    def apply(self, connection: Connection, records: Sequence[Record]) -> journal.Stored:
        """Store a group of the core's records, in the epoch last begun."""
        group = journal.Group(records, self._seq)
        self._seq += len(records)
        stored = group.write(connection)
        if stored.attempts or stored.metered:
            for observer in self.observers:
                observer(connection, stored)
        return stored

    def check_room(self) -> None:
        if self.file and shutil.disk_usage(self.file.parent).free < self.reserve_bytes:
            raise DiskFull

    async def keep_claim(self) -> None:
        """Keep PostgreSQL from taking this coordinator for dead. Raises Deposed if it has."""
        while not self.file:
            try:
                await self.write(lambda connection: connection.exec_driver_sql("SELECT 1").close())
            except Deposed:
                raise
            except Unavailable:
                pass
            await asyncio.sleep(self.heartbeat_s)

    def _reconnect(self) -> Connection:
        """After a broken connection, carry on only if nobody else has led in between."""
        if self._term is None:
            raise Unavailable("the store is closed")
        with ExitStack() as cleanup:
            connection = cleanup.enter_context(self._writers.connect())
            self._check_term(connection)
            if not self.file:
                try:
                    database.lock_session(connection, None)
                except InUse:  # Perhaps by our own last session, which the server has yet to end.
                    raise Unavailable(
                        "the database is still locked by an earlier session"
                    ) from None
                self._check_term(connection)
            cleanup.pop_all()
        self._connection = connection
        return connection

    def _check_term(self, connection: Connection) -> None:
        with connection.begin():
            if snapshot.counter(connection, "term") != self._term:
                raise Deposed

    def _disconnect(self) -> None:
        with self._turn:
            if self._connection:
                self._connection.close()
            self._connection = None

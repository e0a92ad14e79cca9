"""Keeps each account within its storage, and frees what a deleted job held.

The store is counted now and then, and whenever a request depends on it. In between, the fleet's
core adds what attempts bring, and starts nothing for an account that is over its limit.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from functools import partial

from hypocaust.base import clock
from hypocaust.core.fleet.quotas import Storage
from hypocaust.services.fleet import FleetService
from hypocaust.store import storage
from hypocaust.store.accounts import Account, Accounts
from hypocaust.store.blobs.errors import TooLarge
from hypocaust.store.blobs.store import BlobStore
from hypocaust.store.database import Unavailable
from hypocaust.store.store import Store
from hypocaust.wire.records import Discarded, Record, Settled

# By default an account may take a quarter of the disk that would be free without it, within these.
DEFAULT_LEAST_BYTES, DEFAULT_MOST_BYTES = 256 * 2**20, 256 * 2**30
_DEFAULT_PART = 4
_COUNT_EVERY_S = 60
_WANTED_MS = 600_000  # a file touched as lately as this may be about to be claimed by another
_ROWS_PER_TRANSACTION = 2000
_JOBS_PER_QUERY = 500

log = logging.getLogger(__name__)


class StorageKeeper:
    """Counts and frees what accounts store. Use it only on the event loop."""

    def __init__(
        self, store: Store, accounts: Accounts, fleet: FleetService, blobs: BlobStore
    ) -> None:
        self.on_delete: list[Callable[[str], None]] = []  # for whoever has a link to the file
        self._store, self._accounts, self._fleet, self._blobs = store, accounts, fleet, blobs
        self._arriving: dict[str, list[tuple[str, int]]] = {}  # by account: digests and sizes
        self._doomed: dict[str, int] = {}  # files to delete, and when their owner last used them
        self._late: set[int] = set()  # jobs that heard from an attempt after letting it go
        self._due = asyncio.Event()

    async def run(self) -> None:
        loop = asyncio.get_running_loop()

        def accounts_changed() -> None:
            loop.call_soon_threadsafe(self._due.set)

        self._accounts.on_change.append(accounts_changed)
        self._fleet.on_records.append(self._hear)
        try:
            while True:
                self._due.clear()
                try:
                    await self._tidy()
                    await self._shed_checkpoints(await self.count())
                except (Unavailable, OSError) as error:
                    log.warning("could not count the accounts' storage: %s", error)
                await asyncio.sleep(1)  # so that a burst of changes costs one count
                await clock.wait_at_most(_COUNT_EVERY_S, self._due)
        finally:
            self._accounts.on_change.remove(accounts_changed)

    async def count(self, name: str | None = None) -> Counter[str]:
        """Count the bytes of one account, or of all, and tell the fleet."""
        accounts = [each for each in self._accounts.all() if name in (None, each.name)]
        names = [account.name for account in accounts]
        unfinished = await asyncio.to_thread(self._blobs.unfinished, names)
        used = await self._store.read(partial(storage.used_bytes, account=name))
        used.update({owner: sum(sizes.values()) for owner, sizes in unfinished.items()})
        counted: dict[str, Storage | None] = {}
        for account in accounts:
            counted[account.name] = self._storage(account, used[account.name])
        self._fleet.note_storage(counted)
        return used

    def _storage(self, account: Account, used_bytes: int) -> Storage | None:
        """Results that were paid for are kept past the limit, in up to half of the room left."""
        if (limit_bytes := self.limit_bytes(account, used_bytes)) is None:
            return None
        left_bytes = self._blobs.free_bytes() + used_bytes - limit_bytes
        return Storage(used_bytes, limit_bytes, max(0, left_bytes // 2))

    def limit_bytes(self, account: Account, used_bytes: int) -> int | None:
        if account.storage_bytes is not None or account.role in ("operator", "site"):
            return account.storage_bytes
        part_bytes = (self._blobs.free_bytes() + used_bytes) // _DEFAULT_PART
        return max(DEFAULT_LEAST_BYTES, min(DEFAULT_MOST_BYTES, part_bytes))

    @asynccontextmanager
    async def room_for(self, account: Account, digest: str, size_bytes: int) -> AsyncIterator[None]:
        """Hold room for an upload, so that many at once cannot each take what is left."""
        name, upload = account.name, (digest, size_bytes)
        if self.limit_bytes(account, 0) is None:
            yield
            return
        arriving = self._arriving.setdefault(name, [])
        arriving.append(upload)
        try:
            promised = dict(arriving)  # before the count: one that ends meanwhile is in either
            here = (await asyncio.to_thread(self._blobs.unfinished, [name])).get(name, {})
            used_bytes = (await self._store.read(partial(storage.used_bytes, account=name)))[name]
            if await self._store.read(partial(storage.has_uploaded, account=name, digest=digest)):
                used_bytes -= self._blobs.size(digest) or 0
            limit_bytes = self.limit_bytes(account, used_bytes + sum(here.values())) or 0
            others_bytes = used_bytes + sum((here | promised | {digest: 0}).values())
            if others_bytes + size_bytes > limit_bytes:
                raise TooLarge(
                    f"{name} {Storage(others_bytes, limit_bytes)}, and this file has "
                    f"{size_bytes:,}; free some with `hypocaust delete JOB`"
                )
            yield
        finally:
            arriving.remove(upload)

    async def delete(self, job: int, account: str | None = None) -> None:
        """Delete an ended job's logs, results and inputs. Its record and its bill stay."""
        first: int | None = 0
        while first is not None:
            some = partial(
                storage.blank_attempts, job=job, first=first, count=_ROWS_PER_TRANSACTION
            )
            first = await self._store.write(some)
        digests, used_ms = await self._store.write(partial(storage.release_job, job=job))
        self._doomed |= dict.fromkeys(digests, used_ms)
        await self._delete_doomed()
        if account:
            await self.count(account)

    def _hear(self, records: Iterable[Record]) -> None:
        for record in records:
            if type(record) is Settled:
                self._late.add(record.key[0])
                self._due.set()
            elif type(record) is Discarded:
                self._doomed |= {file.digest: clock.now_ms() for file in record.files}
                self._due.set()

    async def _tidy(self) -> None:
        """What a cancelled attempt printed may come after its job was deleted."""
        late, self._late = list(self._late), set()
        for start in range(0, len(late), _JOBS_PER_QUERY):
            some = late[start : start + _JOBS_PER_QUERY]
            for job in await self._store.read(partial(storage.deleted, ids=some)):
                await self.delete(job)
        await self._delete_doomed()

    async def _shed_checkpoints(self, used: Counter[str]) -> None:
        """Replaced ones are not counted, so they stay for their hour only where there is room."""

        def size_of(claims: list[tuple[int, str]]) -> int:
            return sum(self._blobs.size(digest) or 0 for _, digest in claims)

        for name, claims in (await self._store.read(storage.replaced_checkpoints)).items():
            held_bytes = used[name] + await asyncio.to_thread(size_of, claims)
            account = self._accounts.get(name)
            limit_bytes = self.limit_bytes(account, held_bytes) if account else None
            if limit_bytes is not None and held_bytes > limit_bytes:
                release = partial(storage.release_checkpoints, account=name)
                self._doomed |= dict.fromkeys(await self._store.write(release), 0)
                await self._delete_doomed()

    async def _delete_doomed(self) -> None:
        doomed, self._doomed = self._doomed, {}
        if doomed:
            free = await self._store.read(partial(storage.unclaimed, digests=doomed))
            self._doomed |= await asyncio.to_thread(self._unlink, {d: doomed[d] for d in free})

    def _unlink(self, doomed: dict[str, int]) -> dict[str, int]:
        """Returns those that someone has touched since, to be looked at again."""
        left = {}
        for digest, used_ms in doomed.items():
            with suppress(FileNotFoundError):
                touched_ms = self._blobs.path(digest).stat().st_mtime_ns // 1_000_000
                if touched_ms > max(used_ms, clock.now_ms() - _WANTED_MS):
                    left[digest] = used_ms
                    continue
                self._blobs.delete(digest)
                for listener in self.on_delete:
                    listener(digest)
        return left

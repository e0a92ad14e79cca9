"""A site's files: carries out the site core's Fetch, Drop and Upload.

Three stores sit under one folder. `cache` holds what the core has fetched, and only the core
evicts from it. `brought` holds agents' results and checkpoints until they are passed on, after
which they wait in `delivered`, in case another attempt needs them, until their room is wanted.
`local` names the cached files that are local jobs'. They go at a restart, when the core would
otherwise take them for the fleet's and report them. `receipts` says who brought what.
"""

import asyncio
import errno
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from hypocaust.core.site.events import Drop, Fetch, Fetched, Spoiled, Upload, Uploaded
from hypocaust.store.blobs.ages import Ages
from hypocaust.store.blobs.errors import BlobError, DiskFull, Missing
from hypocaust.store.blobs.receipts import Receipts, attempt_tag
from hypocaust.store.blobs.store import BlobStore
from hypocaust.transport.blobs.client import BlobClient
from hypocaust.transport.blobs.threads import in_thread
from hypocaust.wire.board import BoardReport
from hypocaust.wire.work import AttemptId, File, Files

BROUGHT_BYTES = 16 << 30
UNCLAIMED_KEPT_S = 14 * 86_400
DELIVERED_KEPT_S = 600
_TRANSFERS_AT_ONCE = 4  # each way
_RETRY_S = 30
_ANYONE = "*"  # stands for the sender of a file that was brought before there were receipts
_TIDY_EVERY_S = 60
_BEYOND_MENDING = (404, 413, 422)  # a full disk or a wrong token can be mended; these cannot

log = logging.getLogger(__name__)


class SiteFiles:
    """`own` is the store of the queue on this disk, and `fleet` the way to one that is not.

    The coordinator's built-in site has only `own`. Files pass between stores by hard link.
    """

    def __init__(
        self,
        folder: Path,
        tell: Callable[[Fetched | Spoiled | Uploaded], None],
        *,
        own: BlobStore | None = None,
        fleet: BlobClient | None = None,
        brought_bytes: int = BROUGHT_BYTES,
    ) -> None:
        self.cache = BlobStore(folder / "cache")
        self.brought = BlobStore(folder / "brought")
        self.brought_bytes = brought_bytes
        self._delivered = BlobStore(folder / "delivered")
        first_start = not (folder / "receipts").exists()
        self.receipts = Receipts(folder / "receipts", UNCLAIMED_KEPT_S)
        for entry in self.brought.entries() if first_start else ():
            self.receipts.issue(_ANYONE, entry.digest, entry.size_bytes)
        self._vetted: dict[AttemptId, tuple[list[str], Files]] = {}
        self._brought_ages, self._delivered_ages = Ages(), Ages()
        self._tell, self._own, self._fleet = tell, own, fleet
        self._local = folder / "local"
        self._local.mkdir(exist_ok=True)
        for mark in self._local.glob("[0-9a-f]" * 64):
            self._delete(mark.name)
        self._promised = set(self.cached())
        self._fetches: dict[str, asyncio.Task[None]] = {}
        self._uploads: dict[str, asyncio.Task[None]] = {}
        self._down = asyncio.Semaphore(_TRANSFERS_AT_ONCE)
        self._up = asyncio.Semaphore(_TRANSFERS_AT_ONCE)
        self._arriving_bytes = 0
        self._tidy(0)

    def cached(self) -> dict[str, int]:
        """The size of each cached file, oldest first: what the core starts with."""
        return {entry.digest: entry.size_bytes for entry in self.cache.entries()}

    def carry_out(self, instruction: Fetch | Drop | Upload) -> None:
        """Returns at once. The answer is told later, on the event loop."""
        match instruction:
            case Fetch(file, local) if file.digest not in self._fetches:
                self._fetches[file.digest] = asyncio.create_task(self._fetch(file, local))
            case Upload(file) if file.digest not in self._uploads:
                self._uploads[file.digest] = asyncio.create_task(self._upload(file.digest))
            case Drop(digest):
                if task := self._fetches.pop(digest, None):
                    task.cancel()
                self._promised.discard(digest)
                self._delete(digest)

    def vet(self, user: str, report: BoardReport) -> None:
        """Take out of a board's report whatever names a file that its attempt did not bring."""

        def senders(id: AttemptId) -> list[str]:
            return [f"{user} {attempt_tag(id)}", f"{user} ", _ANYONE]

        for place, ending in enumerate(report.endings):
            if ending.uploads:
                report.endings[place] = self.receipts.vet(senders(ending.id), ending)
                if report.endings[place] is ending:
                    self._vetted[ending.id] = senders(ending.id), ending.uploads
        report.saved = [s for s in report.saved if self.receipts.cover(senders(s.id), s.checkpoint)]

    def stored(self, ids: Iterable[AttemptId]) -> None:
        """These endings are at their queue, so their receipts have served."""
        for id in ids:
            if vetted := self._vetted.pop(id, None):
                (attempt, *_), files = vetted
                self.receipts.withdraw(attempt, files)

    def keep_own(self, files: Iterable[File]) -> None:
        """Put the files of a local job's ending in the site's own store."""
        for file in files:
            try:
                self._to_own(file.digest)
            except (BlobError, OSError) as error:
                log.warning("cannot keep %r: %s", file.name, error)

    def forget(self, digest: str) -> None:
        """Its queue has deleted this file, so no spare link may go on holding the room."""
        self._delivered.delete(digest)

    def lost(self, digest: str) -> None:
        """An agent has found a file damaged or absent."""
        if digest in self._promised:
            self._promised.remove(digest)
            self._tell(Spoiled(digest))

    @contextmanager
    def room_for(self, size_bytes: int) -> Iterator[None]:
        """Hold room for a file that an agent is bringing."""
        wanted = self._arriving_bytes + size_bytes
        stale = time.monotonic() > self._tidied_s + _TIDY_EVERY_S
        if stale or self._held_bytes + wanted > self.brought_bytes:
            self._tidy(wanted)
        if self._held_bytes + wanted > self.brought_bytes:
            raise DiskFull("the site has no room for more results until it has passed some on")
        self._arriving_bytes += size_bytes
        try:
            yield
        finally:
            self._arriving_bytes -= size_bytes
            self._held_bytes += size_bytes  # an upper bound, until the next tidying

    async def close(self) -> None:
        tasks = [*self._fetches.values(), *self._uploads.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if self._fleet:
            self._fleet.close()

    def _delete(self, digest: str) -> None:
        self.cache.delete(digest)
        (self._local / digest).unlink(missing_ok=True)

    async def _fetch(self, file: File, local: bool) -> None:
        fetched = Fetched(file.digest)
        try:
            if local:
                (self._local / file.digest).touch()
            if not await in_thread(lambda stop: self._take_nearby(file.digest, stop)):
                if local or (fleet := self._fleet) is None:
                    raise Missing("it is missing or damaged; upload it again")
                async with self._down:
                    await in_thread(
                        lambda stop: fleet.fetch(file.digest, file.size_bytes, self.cache, stop)
                    )
            self._promised.add(file.digest)
        except (BlobError, OSError) as error:
            gone = getattr(error, "status", None) in _BEYOND_MENDING
            full = isinstance(error, DiskFull) or getattr(error, "errno", None) == errno.ENOSPC
            fetched = Fetched(file.digest, str(error), gone, full)
            log.warning("cannot fetch %r: %s", file.name, error)
        del self._fetches[file.digest]
        self._tell(fetched)

    def _take_nearby(self, digest: str, stop: Event) -> bool:
        for store in (self.cache, self._own, self.brought, self._delivered):
            if store and store.verify(digest) and not stop.is_set():
                self.cache.link(digest, store)
                return True
        return False

    async def _upload(self, digest: str) -> None:
        problem = ""
        while True:
            try:
                async with self._up:
                    await in_thread(lambda stop: self._pass_on(digest, stop))
                break
            except (BlobError, OSError) as error:
                if getattr(error, "status", None) in _BEYOND_MENDING:
                    problem = str(error)
                    self.brought.delete(digest)
                    break
                log.warning("cannot pass on file %.12s yet: %s", digest, error)
                await asyncio.sleep(_RETRY_S)
        del self._uploads[digest]
        self._tell(Uploaded(digest, problem))

    def _pass_on(self, digest: str, stop: Event) -> None:
        if self._fleet is None:
            self._to_own(digest)
            return
        store = self._holder(digest)
        self._fleet.upload(digest, store.path(digest) if store else None, stop)
        self._mark_delivered(digest)

    def _to_own(self, digest: str) -> None:
        store = self._holder(digest)
        if self._own is None or (store is None and digest not in self._own):
            raise Missing(f"the site no longer has file {digest[:12]}")
        self._own.link(digest, store or self._own)
        self._mark_delivered(digest)

    def _holder(self, digest: str) -> BlobStore | None:
        stores = (self.brought, self._delivered, self.cache)
        return next((store for store in stores if digest in store), None)

    def _mark_delivered(self, digest: str) -> None:
        if digest in self.brought:
            self._delivered.link(digest, self.brought)
            self.brought.delete(digest)

    def _tidy(self, wanted_bytes: int) -> None:
        # Partial files that are still growing are counted in wanted_bytes already.
        held = max(0, self.brought.sweep() - self._arriving_bytes)
        self.receipts.sweep()
        old = self._brought_ages.older(self.brought.folder, UNCLAIMED_KEPT_S)
        unclaimed = {path.name for path in old} - self._uploads.keys()
        for entry in self.brought.entries():
            if entry.digest in unclaimed:
                self.brought.delete(entry.digest)
            else:
                held += entry.size_bytes
        for path in self._delivered_ages.older(self._delivered.folder, DELIVERED_KEPT_S):
            path.unlink(missing_ok=True)
        for entry in reversed(self._delivered.entries()):
            if held + entry.size_bytes + wanted_bytes <= self.brought_bytes:
                held += entry.size_bytes
            else:
                self._delivered.delete(entry.digest)
        self._held_bytes, self._tidied_s = held, time.monotonic()

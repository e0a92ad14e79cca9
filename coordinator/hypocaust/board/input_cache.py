"""A board's dealings with its site's files, and its own cache of inputs."""

import asyncio
import os
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from threading import Event

from hypocaust.board.disk import low_bytes
from hypocaust.board.workspace import Unfit
from hypocaust.store.blobs import archive
from hypocaust.store.blobs.errors import BlobError, Refused
from hypocaust.store.blobs.receipts import attempt_tag
from hypocaust.store.blobs.store import BlobStore
from hypocaust.transport.blobs import ATTEMPT_HEADER, INPUTS_PATH, RESULTS_PATH
from hypocaust.transport.blobs.client import BlobClient
from hypocaust.transport.blobs.keys import BoardKey
from hypocaust.transport.blobs.threads import in_thread
from hypocaust.wire.work import AttemptId, File

PATIENCE_S = 600
TRUSTED_S = 3600  # an unchanged cached file is read through again after this long
_KEY_WAITS_S = (0.02, 0.1, 0.5, 2, 5, 10, 15, 30)


class InputCache:
    """`cache_bytes` bounds the inputs kept for later. Those in use are bounded by the disk."""

    def __init__(
        self, folder: Path, cache_bytes: int, site: str | None, key: BoardKey, ca: Path | None
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._store = BlobStore(folder, low_bytes(folder) * 3 // 2)  # inputs must evict no job
        self.sent_bytes = 0
        self._cache_bytes, self._site, self._key = cache_bytes, site, key
        self._inputs, self._results = (
            BlobClient(f"{site}{path}", login=key.login, ca=ca, patience_s=PATIENCE_S)
            for path in (INPUTS_PATH, RESULTS_PATH)
        )
        self._wanted: Counter[str] = Counter()
        self._locks: dict[str, asyncio.Lock] = {}
        self._checked: dict[str, tuple[int, float]] = {}  # its mtime, and when it was read

    async def place(self, files: Iterable[File], folder: Path, *, writable: bool = False) -> None:
        """Archives come last, since a checkpoint's may hold links."""
        for file in sorted(files, key=lambda each: each.packed):
            self._wanted[file.digest] += 1
            try:
                async with self._locks.setdefault(file.digest, asyncio.Lock()):
                    await self._obtain(file)
                    await self._put(file, folder, writable)
            except (FileExistsError, NotADirectoryError) as error:
                name = os.path.relpath(error.filename2 or error.filename, folder)
                raise Unfit(f"two inputs claim the name {name[:100]!a}") from None
            except archive.Unsafe as error:
                raise Unfit(str(error)) from None
            finally:
                self._wanted -= Counter([file.digest])
                if file.digest not in self._wanted:
                    del self._locks[file.digest]

    async def deliver(
        self, id: AttemptId, digest: str, path: Path, size_bytes: int | None = None
    ) -> None:
        """Send a file of an attempt's to the site; of one that grows, the first `size_bytes`."""

        def count(sent_bytes: int) -> None:
            self.sent_bytes += sent_bytes

        headers = {ATTEMPT_HEADER: attempt_tag(id)}
        await self._as_agent(
            lambda stop: self._results.upload(
                digest, path, stop, size=size_bytes, headers=headers, progress=count
            )
        )

    def trim(self, room_bytes: int = 0) -> None:
        """Evict the inputs used longest ago. One with a second link is in some workspace."""
        self._store.sweep()
        idle = [
            entry
            for entry in self._store.entries()
            if entry.digest not in self._wanted
            and self._store.path(entry.digest).stat().st_nlink == 1
        ]
        held = sum(entry.size_bytes for entry in idle)
        for entry in idle:
            if held <= self._cache_bytes and room_bytes <= self._store.free_bytes():
                break
            held -= entry.size_bytes
            self._store.delete(entry.digest)
            self._checked.pop(entry.digest, None)

    def close(self) -> None:
        self._inputs.close()
        self._results.close()

    async def _obtain(self, file: File) -> None:
        digest, path = file.digest, self._store.path(file.digest)
        changed_ns, read_s = self._checked.pop(digest, (0, 0.0))
        unchanged = digest in self._store and path.stat().st_mtime_ns == changed_ns
        if not unchanged or time.monotonic() > read_s + TRUSTED_S:
            if not await in_thread(lambda _: self._store.verify(digest)):
                self.trim(file.size_bytes)
                await self._as_agent(
                    lambda stop: self._inputs.fetch(digest, file.size_bytes, self._store, stop)
                )
            read_s = time.monotonic()
        path.chmod(0o555)  # links share one mode, and some job may want to run it
        self._store.touch(digest)
        self._checked[digest] = path.stat().st_mtime_ns, read_s

    async def _put(self, file: File, folder: Path, writable: bool) -> None:
        source, target = self._store.path(file.digest), folder / file.name
        if writable or file.packed:
            self.trim(file.size_bytes)
            self._store.require(file.size_bytes)
        if file.packed:
            await in_thread(lambda _: archive.unpack(source, folder, links=writable))
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if writable:
            target.touch(exist_ok=False)
            await in_thread(lambda _: shutil.copyfile(source, target))
            target.chmod(0o755 if file.executable else 0o644)
        else:
            target.hardlink_to(source)

    async def _as_agent(self, transfer: Callable[[Event], None]) -> None:
        """The site refuses us until it has heard our key, which it forgets when it restarts."""
        if self._site is None:
            raise BlobError("the agent has no address for its site's files; set `site`")
        for wait_s in _KEY_WAITS_S:
            self._key.announce()
            try:
                return await in_thread(transfer)
            except Refused:
                await asyncio.sleep(wait_s)
        raise Refused(f"{self._site} does not know this board; is it the site of its broker?")

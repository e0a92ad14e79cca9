"""The files of attempts that have ended, kept on disk until the site has them.

They are no longer the attempt's, so stopping it cannot lose them, and an agent that is started
again goes on where the last one left off.
"""

import asyncio
import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from hypocaust.board.input_cache import InputCache
from hypocaust.board.runner import Listener
from hypocaust.board.workspace import remove
from hypocaust.core.agent.events import Delivered
from hypocaust.store.blobs.errors import BlobError
from hypocaust.store.blobs.receipts import attempt_tag
from hypocaust.wire.work import AttemptId, File

_BOARD_FAULT_WAIT_S = 2  # the site may send the same work straight back

log = logging.getLogger(__name__)


class Outbox:
    def __init__(self, folder: Path, cache: InputCache) -> None:
        self._folder, self._cache = folder, cache
        self._unsent: asyncio.Queue[AttemptId] = asyncio.Queue()
        self._held: set[AttemptId] = set()
        folder.mkdir(exist_ok=True)

    def reopen(self, kept: Iterable[AttemptId]) -> set[AttemptId]:
        """Send what the last agent left for these endings, and return them. The rest is deleted."""
        ids = {attempt_tag(id): id for id in kept}
        for path in self._folder.iterdir():
            if path.name in ids:
                self.send(ids[path.name])
            else:
                remove(path)
        return set(self._held)

    def fill(self, id: AttemptId, files: Mapping[File, Path]) -> None:
        """Take these files out of a workspace. It blocks."""
        folder = self._folder / attempt_tag(id)
        try:
            folder.mkdir(exist_ok=True)
            for file, path in files.items():
                if not (folder / file.digest).exists():
                    os.link(path, folder / file.digest, follow_symlinks=False)
        except OSError:
            remove(folder)
            raise

    def send(self, id: AttemptId) -> None:
        """Exactly one Delivered follows, unless the agent stops first."""
        self._held.add(id)
        self._unsent.put_nowait(id)

    async def run(self, listener: Listener) -> None:
        async with asyncio.TaskGroup() as deliveries:
            while True:
                deliveries.create_task(self._deliver(await self._unsent.get(), listener))

    async def empty(self, stall_s: float) -> None:
        """Wait until all is sent, or nothing has moved for so long."""
        loop = asyncio.get_running_loop()
        sent_bytes, moved_s = self._cache.sent_bytes, loop.time()
        while self._held and loop.time() < moved_s + stall_s:
            await asyncio.sleep(0.01)
            if sent_bytes != self._cache.sent_bytes:
                sent_bytes, moved_s = self._cache.sent_bytes, loop.time()

    async def _deliver(self, id: AttemptId, listener: Listener) -> None:
        folder, problem = self._folder / attempt_tag(id), ""
        try:
            for path in sorted(folder.iterdir()):
                await self._cache.deliver(id, path.name, path)
        except (BlobError, OSError) as error:
            problem = f"its files could not be sent: {error}"
            log.warning("job %d: %s", id.job, problem)
            await asyncio.sleep(_BOARD_FAULT_WAIT_S)
        listener.handle(Delivered(id, problem))
        self._held.discard(id)
        await asyncio.to_thread(remove, folder)

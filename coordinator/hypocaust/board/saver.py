"""Saves a running job's checkpoint now and then, so that a crash or a power cut costs little."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from hypocaust.board.checkpoints import Checkpoints
from hypocaust.board.process import ProcessTree
from hypocaust.board.workspace import Unfit, remove
from hypocaust.store.blobs.errors import BlobError
from hypocaust.wire.work import File

_FIRST_S = 10
_SETTLED_S = 0.1
_LOOKS_MAX = 30  # a folder that never settles is saved as it is, as a power cut would leave it
_COST_FACTOR = 10  # the wait is at least so many times the last save, or look, took

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Saver:
    """`send` gets a save's files, and those of them that the last save has sent already."""

    tree: ProcessTree
    checkpoints: Checkpoints
    folder: Path  # for the copies
    not_working: Callable[[], AbstractContextManager[None]]
    spoiled: Callable[[], bool]
    send: Callable[[dict[File, Path], set[File]], Awaitable[None]]

    async def run(self, every_s: float) -> None:
        """Until cancelled. A young attempt is saved more often: a quarter of its age apart."""
        born_s, took_s = time.monotonic(), 0.0
        saved_mark, sent = self.checkpoints.restored_mark, set[File]()
        while True:
            wait_s = min(every_s, max(_FIRST_S, (time.monotonic() - born_s) / 4))
            await asyncio.sleep(max(wait_s, _COST_FACTOR * took_s))
            mark = await self._settled(saved_mark)
            began_s = time.monotonic()
            try:
                if files := await self._copy():
                    await self.send(files, sent)
                    saved_mark, sent = mark, set(files)
            except (Unfit, BlobError, OSError) as error:
                log.warning("cannot save the checkpoint of a running job: %s", error)
            await asyncio.to_thread(remove, self.folder)
            took_s = time.monotonic() - began_s

    async def _settled(self, saved_mark: int) -> int:
        """Wait until the job has written a new checkpoint, and seems to have finished it."""
        before, looks = saved_mark, 0
        while True:
            began_s = time.monotonic()
            mark = await self.checkpoints.mark()
            if mark not in (0, saved_mark):
                if mark == before or looks >= _LOOKS_MAX:
                    return mark
                looks += 1
            before, took_s = mark, time.monotonic() - began_s
            await asyncio.sleep(max(_SETTLED_S, _COST_FACTOR * took_s))

    async def _copy(self) -> dict[File, Path]:
        self.folder.mkdir()
        with self.not_working():
            async with self.tree.frozen() as still:
                if not still or self.spoiled() or not await self.checkpoints.mark():
                    return {}
                snapshot = await self.checkpoints.take(self.folder, running=True)
        return await asyncio.to_thread(snapshot.files)

"""Keeps one job's appetite for the board's disk from spoiling the others.

Without root there are no quotas, so the free space is watched, more often as it shrinks. When it
is low, every job is frozen and the one that has written most is stopped. If it has come near
nothing even so, a write may have failed unseen, and no attempt that was running is believed.
"""

import asyncio
import os
import threading
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Protocol

from hypocaust.board.process import ProcessTree
from hypocaust.store.blobs.errors import DiskFull

_LOW_BYTES = 128 << 20  # or an eighth of a small disk
_INODE_BYTES = 256 << 10  # what a free inode counts for, so that they can run low too
_FASTEST_BYTES_PER_S = 10**10
_LOOK_EVERY_S = 0.002, 0.1  # at least and at most
_TIDYING_S = 5
_CLEARING_S = 30


class Writer(Protocol):
    tree: ProcessTree

    async def used_bytes(self) -> int: ...
    def evict(self, greedy: bool) -> None: ...


def low_bytes(folder: Path) -> int:
    """The free space under which a disk is low."""
    status = os.statvfs(folder)
    return min(_LOW_BYTES, status.f_blocks * status.f_frsize // 8)


class Disk:
    """`trim` deletes cached inputs until it is content that so many bytes are free."""

    def __init__(self, folder: Path, trim: Callable[[int], None]) -> None:
        self.writers: set[Writer] = set()
        self.times_full = 0
        self._folder, self._trim = folder, trim
        self._low_bytes = low_bytes(folder)
        self._clearing_until_s = 0.0  # an evicted job's files are being deleted
        self._turn = asyncio.Lock()

    def look(self) -> int:
        """The bytes that can be written before the disk is low."""
        status = os.statvfs(self._folder)
        free_bytes = status.f_bavail * status.f_frsize
        if status.f_files:
            free_bytes = min(free_bytes, status.f_favail * _INODE_BYTES)
        if free_bytes < self._low_bytes // 4:
            self.times_full += 1
        return free_bytes - self._low_bytes

    def could_have_filled(self, written_bytes: int, room_bytes: int) -> bool:
        return written_bytes > max(self._low_bytes, room_bytes // 2)

    def require(self, size_bytes: int) -> None:
        if size_bytes > self.look():
            raise DiskFull("the disk is full")

    def clear_for(self, size_bytes: int) -> None:
        """Require so much, after giving up what is cached if need be."""
        if size_bytes > self.look():
            self._trim(size_bytes + 2 * self._low_bytes)
        self.require(size_bytes)

    async def admit(self) -> None:
        """Wait a little for room, which the last job may still be giving back."""
        give_up_s = time.monotonic() + _TIDYING_S
        while self.look() < 0 and time.monotonic() < give_up_s:
            self._trim(2 * self._low_bytes)
            await asyncio.sleep(0.1)
        self.require(0)
        self._clearing_until_s = 0

    async def watch(self) -> None:
        loop, low, done = asyncio.get_running_loop(), asyncio.Event(), threading.Event()

        def sample() -> None:  # on a thread: the event loop can be late by a diskful
            wait_s = 0.0
            while not done.wait(wait_s):
                wait_s = _LOOK_EVERY_S[1]
                with suppress(OSError, RuntimeError):  # the folder or the loop is gone
                    if self.writers:
                        room_bytes = self.look()
                        wait_s = min(wait_s, room_bytes / _FASTEST_BYTES_PER_S)
                        if room_bytes < 0 and not low.is_set():
                            loop.call_soon_threadsafe(low.set)
                    elif self.look() < _LOOK_EVERY_S[1] * _FASTEST_BYTES_PER_S:
                        wait_s /= 10  # a job that starts now could fill it sooner than that
                wait_s = max(wait_s, _LOOK_EVERY_S[0])

        threading.Thread(target=sample, daemon=True).start()
        try:
            while await low.wait():
                await self._relieve()
                low.clear()
        finally:
            done.set()

    async def make_room(self) -> None:
        """If the disk is low, give up cached inputs or else the job that has written most."""
        async with self._turn:
            if self._clearing() or self.look() >= 0:
                return
            self._trim(2 * self._low_bytes)
            used = {writer: await writer.used_bytes() for writer in list(self.writers)}
            if used and self.look() < 0:
                greediest = max(used, key=used.__getitem__)
                self.writers.discard(greediest)
                greediest.evict(greedy := used[greediest] > self._low_bytes)
                self._clearing_until_s = time.monotonic() + greedy * _CLEARING_S

    async def _relieve(self) -> None:
        """Keep every job frozen until there is room again."""
        async with AsyncExitStack() as frozen:
            trees = [writer.tree for writer in self.writers]
            await asyncio.gather(*(frozen.enter_async_context(tree.frozen()) for tree in trees))
            if self.look() >= 0 and not self._clearing():
                self.times_full += 1  # a job has cleared up already, perhaps after a failed write
            await self.make_room()
            while self.look() < 0 and self._clearing():
                await asyncio.sleep(0.02)
            self._clearing_until_s = 0

    def _clearing(self) -> bool:
        return time.monotonic() < self._clearing_until_s

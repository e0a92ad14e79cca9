"""A board's unpacked images. Each is unpacked once, shared by its attempts, and kept for later."""

import asyncio
import hashlib
import os
import shutil
import threading
import time
import uuid
from collections import Counter
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

from hypocaust.board import unpacking
from hypocaust.board.disk import Disk
from hypocaust.board.input_cache import InputCache
from hypocaust.board.sandbox import Root, Sandbox
from hypocaust.board.workspace import Unfit, remove
from hypocaust.wire.work import Files, Image

_FRESH_S = 600  # an image used this lately is kept whatever its size: its array may go on
_ROOTS_PER_SCRATCH = 4  # an image may be this many times what an attempt may write


class Images:
    """`cache_bytes` bounds the images kept for later. Those in use are bounded by the disk."""

    def __init__(
        self,
        folder: Path,
        cache_bytes: int,
        scratch_bytes: int,
        sandbox: Sandbox,
        cache: InputCache,
    ) -> None:
        self._folder, self._spare = folder / "ready", folder / "spare"
        self._cache_bytes, self._limit_bytes = cache_bytes, _ROOTS_PER_SCRATCH * scratch_bytes
        self._sandbox, self._cache = sandbox, cache
        self._users: Counter[str] = Counter()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._writable: bool | None = None
        remove(self._spare)

    def problem(self) -> str | None:
        """Why this board can run no image."""
        if not self._sandbox.enabled:
            return "it has an image, and this board has no sandbox"
        return None if shutil.which("umoci") else "it has an image, and this board lacks umoci"

    async def take(self, image: Image, inputs: Files, disk: Disk) -> Root:
        """It stays until `release`, which is due even if this fails."""
        self._users[name := _name(image)] += 1
        async with self._turns.setdefault(name, asyncio.Lock()):
            if not (self._folder / name).exists():
                await self._unpack(image, inputs, disk)
            if self._writable is None:
                self._spare.mkdir(parents=True, exist_ok=True)
                self._writable = await asyncio.to_thread(self._sandbox.can_overlay, self._spare)
        return Root(self._folder / name / "root", image.workdir, self._writable)

    def release(self, image: Image) -> None:
        self._users -= Counter([name := _name(image)])
        if (self._folder / name).exists():
            os.utime(self._folder / name)
        self.trim()

    def trim(self, room_bytes: int = 0) -> None:
        """Delete idle images, the oldest first, to fit the cache and leave this much room."""
        ready = self._folder.iterdir() if self._folder.exists() else ()
        idle = sorted(
            (each.stat().st_mtime, each) for each in ready if each.name not in self._users
        )
        sizes = [int((each / "size").read_text()) for _, each in idle]
        for place, (used_s, folder) in enumerate(idle):
            short = shutil.disk_usage(folder).free < room_bytes
            fresh = place == len(idle) - 1 and used_s > time.time() - _FRESH_S
            if not short and (fresh or sum(sizes[place:]) <= self._cache_bytes):
                return
            doomed = folder.rename(self._spare_name())
            if short:
                remove(doomed)
            else:
                threading.Thread(target=remove, args=[doomed], daemon=True).start()

    async def _unpack(self, image: Image, inputs: Files, disk: Disk) -> None:
        by_name = {file.name: file for file in inputs}
        try:
            layers = [
                replace(by_name[Image.name_of(each)], name=each) for each in set(image.layers)
            ]
        except KeyError:
            raise Unfit("a layer of its image is not among its inputs") from None
        (folder := self._spare_name()).mkdir()
        try:
            await self._cache.place(layers, folder / unpacking.BLOBS)
            await unpacking.unpack(folder, image.layers, self._sandbox, disk, self._limit_bytes)
            self._folder.mkdir(exist_ok=True)
            folder.rename(self._folder / _name(image))
        finally:
            await asyncio.to_thread(remove, folder)

    def _spare_name(self) -> Path:
        self._spare.mkdir(parents=True, exist_ok=True)
        return self._spare / uuid.uuid4().hex


def _name(image: Image) -> str:
    return hashlib.sha256("".join(image.layers).encode()).hexdigest()

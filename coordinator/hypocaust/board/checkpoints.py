"""What follows an instance to its next attempt: checkpoint folder, results and output.

The three are taken at one moment, whole or not at all. A job that finds no checkpoint starts
again, so without one nothing follows it: it would print and write everything twice.
"""

import asyncio
import json
import stat
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from hypocaust.board.harvest import Staged, stage
from hypocaust.board.input_cache import InputCache
from hypocaust.board.output import Capture
from hypocaust.board.workspace import Entry, Unfit, Workspace, walk
from hypocaust.board.write_order import WriteOrder
from hypocaust.store.blobs import archive
from hypocaust.wire.work import File, Files, Part

_FILES_PER_FOLDER = 24  # few, because every report repeats them
_AHEAD = "ahead"  # beside the streams: how much of each came after the last checkpoint write
_KINDS = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)


@dataclass(slots=True)
class Snapshot:
    staged: list[tuple[Staged, Part]] = field(default_factory=list)
    output: dict[File, Path] = field(default_factory=dict)

    def files(self) -> dict[File, Path]:
        """Blocks while it reads them through."""
        return {each.measured(part): each.path for each, part in self.staged} | self.output


class Checkpoints:
    def __init__(
        self,
        space: Workspace,
        streams: tuple[Capture, Capture],
        limit_bytes: int,
        require: Callable[[int], None],
    ) -> None:
        self._space, self._streams = space, streams
        self._limit_bytes, self._require = limit_bytes, require
        self.restored_mark = 0
        self.order = WriteOrder(space.checkpoint, streams)

    async def restore(self, files: Files, cache: InputCache) -> None:
        space = self._space
        for part, folder in ("", space.checkpoint), ("results", space.results):
            await cache.place([each for each in files if each.part == part], folder, writable=True)
        output = {each.name: replace(each, packed=False) for each in files if each.part == "output"}
        await cache.place(output.values(), earlier := space.root / "earlier")
        ahead = json.loads((earlier / _AHEAD).read_bytes()) if _AHEAD in output else [0, 0]
        for stream, ahead_bytes in zip(self._streams, ahead, strict=True):
            if stream.path and stream.path.name in output:
                await stream.resume(earlier / stream.path.name, ahead_bytes)
                (earlier / stream.path.name).unlink()
        self.restored_mark = await self.mark()

    async def mark(self) -> int:
        """A number that changes when the job writes in its checkpoint folder; 0 if it is empty."""
        entries = await asyncio.to_thread(frozenset, walk(self._space.checkpoint))
        return hash(entries) if any(each.kind != stat.S_IFDIR for each in entries) else 0

    async def take(self, into: Path, *, running: bool) -> Snapshot:
        """The job must be frozen, or gone. Raises Unfit if its files are beyond the limits."""
        snapshot = Snapshot()
        for stream in self._streams:
            await stream.catch_up()
            if stream.size_bytes and stream.path:
                snapshot.output[replace(await stream.file(), part="output")] = stream.path
        if any(ahead := [self.order.ahead_bytes(stream) for stream in self._streams]):
            (into / _AHEAD).write_text(json.dumps(ahead))
            snapshot.staged.append((Staged(_AHEAD, into / _AHEAD), "output"))
        if not running:
            await asyncio.to_thread(self._space.join_results)
        if len(results := self._space.results_folders()) > 1:
            raise Unfit("`results` was made anew, and $HYPOCAUST_RESULTS holds files too")
        parts: tuple[Part, Part] = "", "results"
        for part, folder in zip(parts, [self._space.checkpoint, *results], strict=False):
            staged = await asyncio.to_thread(self._stage, folder, part, into, running)
            snapshot.staged += [(each, part) for each in staged]
        return snapshot

    def _stage(self, folder: Path, part: Part, into: Path, running: bool) -> list[Staged]:
        called, found = part or "its checkpoint folder", list(walk(folder, unlock=not running))
        if unreadable := [each.name for each in found if not each.kind]:
            raise Unfit(f"{unreadable[0][:100]!a} in {called} cannot be read")
        parents = {each.name.rpartition("/")[0] for each in found}
        entries: list[Entry] = [
            each
            for each in found
            if each.kind in _KINDS
            and each.name not in parents
            and not (part and self._space.is_input(each))
        ]
        if sum(each.size_bytes for each in entries) > self._limit_bytes:
            raise Unfit(f"there is more than {self._limit_bytes >> 20} MB in {called}")
        if len(entries) > archive.FILES_MAX:
            raise Unfit(f"there are more than {archive.FILES_MAX:,} files in {called}")
        return stage(folder, entries, into, self._require, most=_FILES_PER_FOLDER, copy=running)

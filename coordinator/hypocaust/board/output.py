"""A job's stdout or stderr: every byte in a file, an excerpt as text, and pieces for followers."""

import asyncio
import base64
import codecs
import hashlib
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Literal

from hypocaust.board.replay import AHEAD_MAX_BYTES, CONTEXT_BYTES, Replay
from hypocaust.store.blobs.store import blocks
from hypocaust.wire.work import OUTPUT_MAX_CHARACTERS, AttemptId, Chunk, File

_HEAD = OUTPUT_MAX_CHARACTERS // 2
_TAIL = _HEAD - 100  # leaves room to say what was left out
_IN_MEMORY_BYTES = 1 << 20
_LIVE_BYTES = 48 << 10  # in one piece; spelt out as JSON it still fits a message
_BACKLOG_BYTES = 1 << 20  # followers that are further behind skip ahead
_READ_BYTES = 1 << 16
_READS_TO_EMPTY = 256  # far more than a pipe holds, yet no escaped process can keep us reading

_Decoder = codecs.getincrementaldecoder("utf-8")


class Capture:
    """Without a `path` only the excerpt is kept. `stop` is called when bytes cannot be."""

    def __init__(
        self,
        path: Path | None = None,
        limit_bytes: int = 0,
        stop: Callable[[], None] = lambda: None,
    ) -> None:
        self.path, self.size_bytes = path, 0
        self.overflowed = False
        self.error: OSError | None = None
        self._limit_bytes, self._stop = limit_bytes, stop
        self._decoder, self._live_decoder = _Decoder("replace"), _Decoder("replace")
        self._head = self._rest = ""
        self._characters = self._live_characters = 0
        self._unwritten, self._unsent = bytearray(), bytearray()
        self._hash = hashlib.sha256()
        self._pipe: int | None = None
        self._turn = asyncio.Lock()
        self._replay: Replay | None = None
        self.on_open: Callable[[int], None] = lambda pipe: None
        self.on_read: Callable[[], None] = lambda: None

    async def resume(self, earlier: Path, ahead_bytes: int = 0) -> None:
        """Begin with what earlier attempts printed, of which so much may be printed again."""
        with earlier.open("rb") as file:
            for block in blocks(file):
                self.feed(block)
                await self._write()
            if 0 < ahead_bytes <= min(self.size_bytes, AHEAD_MAX_BYTES):
                file.seek(max(0, self.size_bytes - ahead_bytes - CONTEXT_BYTES))
                replay = await asyncio.to_thread(lambda: Replay(file.read(), ahead_bytes))
                self._replay = None if replay.over else replay

    @asynccontextmanager
    async def draining(self, pipe: int) -> AsyncIterator[None]:
        """By the end of the block, all that the pipe took has been read."""
        loop, self._pipe = asyncio.get_running_loop(), pipe
        reading: list[asyncio.Task[None]] = []

        def begin() -> None:  # many a brief job prints nothing, or only as it ends
            loop.remove_reader(pipe)
            reading.append(asyncio.create_task(self._drain(pipe)))

        self.on_open(pipe)
        loop.add_reader(pipe, begin)
        try:
            yield
        finally:
            if not reading:
                loop.remove_reader(pipe)
            await self.catch_up()
            async with self._turn:
                for task in reading:
                    task.cancel()
                    await asyncio.wait([task])
                self._pipe = None

    async def catch_up(self) -> None:
        """Read all that has been printed so far."""
        async with self._turn:
            for _ in range(_READS_TO_EMPTY):
                if not await self._read():
                    break
            if self._replay:
                self._take(self._replay.release())

    def feed(self, block: bytes, final: bool = False) -> None:
        if self.path:
            self._unwritten += block
            if len(self._unsent) > _BACKLOG_BYTES:
                self._unsent[:] = self._decoder.getstate()[0]
                self._live_decoder.reset()
                self._live_characters = self._characters
            self._unsent += block
        self.size_bytes += len(block)
        text = _printable(self._decoder.decode(block, final))
        self._characters += len(text)
        room = _HEAD - len(self._head)
        self._head += text[:room]
        self._rest = (self._rest + text[room:][-_HEAD:])[-_HEAD:]

    def note(self, message: str) -> None:
        """Add a line of our own."""
        gap = "" if self.text()[-1:] in ("", "\n") else "\n"
        self.feed(f"{gap}hypocaust: {message}\n".encode(errors="replace"))

    def text(self) -> str:
        if self._characters <= OUTPUT_MAX_CHARACTERS:
            return self._head + self._rest
        left_out = self._characters - _HEAD - _TAIL
        return f"{self._head}\n[{left_out:,} characters left out]\n{self._rest[-_TAIL:]}"

    @property
    def text_is_whole(self) -> bool:
        return len(self._unwritten) == self.size_bytes and self.text().encode() == self._unwritten

    async def file(self) -> File:
        """All the bytes so far, which are then the beginning of the file at `path`."""
        assert self.path is not None
        async with self._turn:
            size_bytes = self.size_bytes
            await self._write()
            if self.error:
                raise self.error
            return File(self.path.name, self._hash.hexdigest(), size_bytes)

    def fresh(self, id: AttemptId, stream: Literal["stdout", "stderr"]) -> Chunk | None:
        """The next piece for followers, in whole characters where the bytes are text."""
        block = bytes(self._unsent[:_LIVE_BYTES])
        text = _printable(self._live_decoder.decode(block))
        block = block[: len(block) - len(self._live_decoder.getstate()[0])]
        self._live_decoder.reset()
        if not block:
            return None
        raw = "" if text.encode() == block else base64.b64encode(block).decode()
        offset_bytes = self.size_bytes - len(self._unsent)
        chunk = Chunk(id, stream, self._live_characters, text, offset_bytes, raw)
        self._live_characters += len(text)
        del self._unsent[: len(block)]
        return chunk

    async def _drain(self, pipe: int) -> None:
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        while True:
            loop.add_reader(pipe, readable.set)
            try:
                await readable.wait()
            finally:
                loop.remove_reader(pipe)
            readable.clear()
            async with self._turn:
                await self._read()

    async def _read(self) -> bool:
        block = b""
        with suppress(BlockingIOError):
            block = b"" if self._pipe is None else os.read(self._pipe, _READ_BYTES)
        self._take(self._replay.sift(block) if self._replay else block)
        self.on_read()
        if len(self._unwritten) >= _IN_MEMORY_BYTES:
            await self._write()  # meanwhile the pipe fills, and the job waits for the disk
        return bool(block)

    def _take(self, block: bytes) -> None:
        if self._replay and self._replay.over:
            self._replay = None
        room = max(0, self._limit_bytes - self.size_bytes) if self.path else len(block)
        self.feed(block[:room])
        if len(block) > room:
            self.overflowed = True
            self._stop()

    async def _write(self) -> None:
        def append(path: Path) -> None:
            self._hash.update(block)
            with path.open("ab") as file:
                file.write(block)

        block, self._unwritten = self._unwritten, bytearray()
        if self.path and not self.error:
            # Once begun it is finished: a cancelled caller must not let the next write overtake it.
            writing = asyncio.ensure_future(asyncio.to_thread(append, self.path))
            try:
                await asyncio.shield(writing)
            except OSError as error:
                self.error = error
                self._stop()
            except asyncio.CancelledError:
                await asyncio.wait([writing])
                self.error = self.error or writing.exception()  # type: ignore[assignment]
                raise


def _printable(text: str) -> str:
    return text.replace("\0", "\ufffd")

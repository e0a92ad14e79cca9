"""A job's stdout or stderr: valid text, bounded, with its beginning and its end kept."""

import asyncio
import codecs

from hypocaust.wire.work import OUTPUT_MAX_CHARACTERS

_HEAD = OUTPUT_MAX_CHARACTERS // 2
_TAIL = _HEAD - 100  # leaves room to say what was left out
_LIVE_MAX = 8192
_READ_BYTES = 1 << 16
_BYTES_PER_S = 50_000_000  # a job that floods its output waits; the agent does not


class Capture:
    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._head = self._rest = ""
        self._characters = self._streamed = 0

    async def drain(self, pipe: asyncio.StreamReader) -> None:
        while block := await pipe.read(_READ_BYTES):
            self.feed(block)
            if len(block) > _READ_BYTES // 4:
                await asyncio.sleep(len(block) / _BYTES_PER_S)
        self.feed(b"", final=True)

    def feed(self, block: bytes, final: bool = False) -> None:
        text = self._decoder.decode(block, final).replace("\0", "\ufffd")
        self._characters += len(text)
        room = _HEAD - len(self._head)
        self._head += text[:room]
        self._rest = (self._rest + text[room:])[-_HEAD:]

    def note(self, message: str) -> None:
        """Add a line of our own."""
        gap = "" if self.text()[-1:] in ("", "\n") else "\n"
        self.feed(f"{gap}hypocaust: {message}\n".encode(errors="replace"))

    def text(self) -> str:
        if self._characters <= OUTPUT_MAX_CHARACTERS:
            return self._head + self._rest
        left_out = self._characters - _HEAD - _TAIL
        return f"{self._head}\n[{left_out:,} characters left out]\n{self._rest[-_TAIL:]}"

    def fresh(self) -> tuple[int, str]:
        """The next piece for live followers, with its offset. It skips what is no longer held."""
        if self._characters <= OUTPUT_MAX_CHARACTERS:
            start = self._streamed
            text = self.text()[start : start + _LIVE_MAX]
        else:
            start = max(self._streamed, self._characters - _LIVE_MAX)
            text = self._rest[len(self._rest) - (self._characters - start) :]
        self._streamed = start + len(text)
        return start, text

"""Joins live output, which may be lost or repeated, to an instance's result.

Bytes come out in order, and each once. After a gap in the live pieces the rest waits for the
result, unless the reader would rather skip. An attempt that begins with what an earlier one has
shown, as after a checkpoint, goes on from there; any other starts again at offset 0.
"""

import base64
import codecs
import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from hypocaust.client.models import STREAMS, Output, Result, Stream

_REPLAY_MAX_BYTES = 4 << 20  # of a new attempt, held to compare with what was shown


@dataclass(slots=True)
class _Shown:
    attempt: int
    end: int = 0  # in bytes
    checksum: "hashlib._Hash" = field(default_factory=hashlib.sha256)
    has_gap: bool = False
    stalled: bool = False
    next_attempt: int = 0
    replay: bytearray = field(default_factory=bytearray)  # the beginning of that one


class Stitcher:
    """Joins live pieces to results. `read` gives a whole stream; `on_gap` hears of each gap."""

    def __init__(
        self,
        read: Callable[[Result, Stream], Iterable[bytes]],
        skip: bool = False,
        on_gap: Callable[[Output], None] = lambda _: None,
    ) -> None:
        self._read, self._skip, self._on_gap = read, skip, on_gap
        self._shown: dict[tuple[int, Stream], _Shown] = {}
        self._ended: set[int] = set()

    def fresh(self, piece: Output) -> Iterator[Output]:
        """What can be shown of a live piece."""
        key = piece.index, piece.stream
        if piece.index in self._ended:
            return
        shown = self._shown.setdefault(key, _Shown(piece.attempt))
        if piece.attempt < max(shown.attempt, shown.next_attempt):
            return
        if piece.attempt > shown.attempt:
            if not (whole := self._catch_up(shown, piece)):
                return
            piece = whole
            if not _begins_with(shown, [piece.data]) or piece.offset_bytes:
                shown = self._shown[key] = _Shown(piece.attempt)
            shown.attempt, shown.replay = piece.attempt, bytearray()
        if piece.offset_bytes > shown.end:
            if self._skip or not shown.stalled:
                self._on_gap(piece)
            if not self._skip:
                shown.stalled = True
                return
            shown.end, shown.has_gap = piece.offset_bytes, True
        for new in _pieces(piece, [piece.data], shown.end):
            shown.checksum.update(new.data)
            shown.end += len(new.data)
            yield new

    def rest(self, result: Result) -> Iterator[Output]:
        """All of a result's output that follows what has been shown."""
        self._ended.add(result.index)
        for stream in STREAMS:
            shown, start = self._shown.pop((result.index, stream), None), 0
            same = shown and shown.attempt == result.attempt
            if shown and (same or _begins_with(shown, self._read(result, stream))):
                start = shown.end
            origin = Output(result.index, result.attempt or 0, stream, 0, "")
            yield from _pieces(origin, self._read(result, stream), start)

    def _catch_up(self, shown: _Shown, piece: Output) -> Output | None:
        """A new attempt's output as one piece, once there is enough of it to compare."""
        if piece.attempt > shown.next_attempt:
            shown.next_attempt, shown.replay = piece.attempt, bytearray()
        if shown.has_gap or shown.end > _REPLAY_MAX_BYTES or piece.offset_bytes > len(shown.replay):
            if not (self._skip or shown.stalled):
                shown.stalled = True
                self._on_gap(piece)
            return piece if self._skip else None
        shown.replay += piece.data[len(shown.replay) - piece.offset_bytes :]
        if len(shown.replay) < shown.end:
            return None
        origin = Output(piece.index, piece.attempt, piece.stream, 0, "")
        return next(_pieces(origin, [bytes(shown.replay)], 0), None)


def _begins_with(shown: _Shown, blocks: Iterable[bytes]) -> bool:
    checksum, left = hashlib.sha256(), shown.end
    for block in () if shown.has_gap else blocks:
        checksum.update(block[:left])
        if (left := left - len(block)) <= 0:
            break
    return not shown.has_gap and checksum.digest() == shown.checksum.digest()


def _pieces(origin: Output, blocks: Iterable[bytes], start: int) -> Iterator[Output]:
    """Blocks that begin where `origin` does, from the byte at `start`, cut between characters."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    offset, offset_bytes, held = origin.offset, origin.offset_bytes, b""
    for block in blocks:
        known = min(len(block), max(0, start - offset_bytes))
        offset += len(decoder.decode(block[:known]))
        offset_bytes += known
        text, data = decoder.decode(block[known:]), held + block[known:]
        whole = max(0, len(data) - len(decoder.getstate()[0]))
        data, held = data[:whole], data[whole:]
        if data:
            yield _output(origin, offset, text, offset_bytes, data)
            offset, offset_bytes = offset + len(text), offset_bytes + len(data)
    if held:
        yield _output(origin, offset, decoder.decode(b"", True), offset_bytes, held)


def _output(origin: Output, offset: int, text: str, offset_bytes: int, data: bytes) -> Output:
    text = text.replace("\0", "\ufffd")
    raw = "" if text.encode() == data else base64.b64encode(data).decode()
    return Output(origin.index, origin.attempt, origin.stream, offset, text, offset_bytes, raw)

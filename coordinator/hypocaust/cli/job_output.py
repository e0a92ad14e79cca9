"""Prints what instances printed: untouched into a pipe, and made harmless on a terminal."""

import codecs
import heapq
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from hypocaust.cli.output import counted, note, plain
from hypocaust.client import Client
from hypocaust.client.arrays import parse_array
from hypocaust.client.models import STREAMS, Attempt, Job, Output, Result, Stream
from hypocaust.wire.codec import decode, encode

_HELD_IN_MEMORY_BYTES = 16 << 20
_LINE_MAX_BYTES = 1 << 20
_NAMED_MAX = 10  # failures, or attempts that were set aside
_LINES_SHOWN = 20  # of such an attempt's stream


@dataclass(slots=True)
class _Source:
    """One stream of one instance."""

    unfinished: bytes = b""  # a line that waits for its end
    mid_line: bool = False
    is_text: bool = True
    decoder: codecs.IncrementalDecoder = field(
        default_factory=lambda: codecs.getincrementaldecoder("utf-8")("replace")
    )


class Printer:
    """Prints output. With `several` instances or a `label`, only whole lines are printed."""

    def __init__(self, client: Client, several: bool, label: bool = False) -> None:
        self._client, self._by_line, self._label = client, several or label, label
        self._sources: dict[tuple[int, Stream], _Source] = {}
        self._attempts: dict[int, int] = {}
        self._failures = 0

    def result(self, result: Result) -> None:
        self.whole(result)
        self.end(result)

    def whole(self, printer: Result | Attempt) -> None:
        for stream in STREAMS:
            for block in self._client.read(printer, stream):
                self._add(printer.index, stream, block)
            self._finish(printer.index, stream)

    def piece(self, piece: Output) -> None:
        if not piece.offset_bytes:
            self._finish(piece.index, piece.stream)
        if self._attempts.setdefault(piece.index, piece.attempt) != piece.attempt:
            self._attempts[piece.index] = piece.attempt
            note(f"hypocaust: instance {piece.index} runs again (attempt {piece.attempt})")
        self._add(piece.index, piece.stream, piece.data)

    def end(self, result: Result) -> None:
        self._attempts.pop(result.index, None)
        for stream in STREAMS:
            self._finish(result.index, stream)
        if result.output_due:
            note(f"hypocaust: the output of instance {result.index} has not arrived yet")
        self._failures += result.state == "failed"
        if result.state == "failed" and self._failures <= _NAMED_MAX:
            said = result.reason in result.stderr[-300:] and result.exit_status is not None
            why = (
                f"exit status {result.exit_status}" if said else result.reason or "no reason given"
            )
            note(f"hypocaust: instance {result.index} failed: {why}")

    def close(self) -> None:
        for index, stream in list(self._sources):
            self._finish(index, stream)

    def _add(self, index: int, stream: Stream, data: bytes) -> None:
        source = self._sources.setdefault((index, stream), _Source())
        if self._by_line:
            data = source.unfinished + data
            cut = data.rfind(b"\n") + 1
            cut = len(data) if len(data) - cut > _LINE_MAX_BYTES else cut
            data, source.unfinished = data[:cut], data[cut:]
        self._write(index, stream, source, data)

    def _finish(self, index: int, stream: Stream) -> None:
        if source := self._sources.pop((index, stream), None):
            self._write(index, stream, source, source.unfinished)
            if self._by_line and source.mid_line and (source.is_text or self._label):
                self._write(index, stream, source, b"\n")

    def _write(self, index: int, stream: Stream, source: _Source, data: bytes) -> None:
        if not data:
            return
        file, starts_line = sys.stdout if stream == "stdout" else sys.stderr, not source.mid_line
        source.mid_line, terminal = not data.endswith(b"\n"), file.isatty()
        if self._label:
            label = b"%d: " % index
            data = label * starts_line + data[:-1].replace(b"\n", b"\n" + label) + data[-1:]
        if terminal or (self._by_line and source.is_text):
            text = source.decoder.decode(data)
            source.is_text &= "\0" not in text and "\ufffd" not in text
            data = plain(text, keep="\n\t\r").encode() if terminal else data
        file.buffer.write(data)
        file.buffer.flush()


def show_set_aside(job: Job, attempts: Iterable[Attempt]) -> None:
    """Give, as remarks, the last lines of attempts that are not their instance's result."""
    # One that left a checkpoint has its output at the beginning of the next.
    news = (a for a in attempts if not (job.ended_ms and a.outcome == "killed" and a.charged))
    for attempt in islice(news, _NAMED_MAX):
        flags = " --local" * job.local + f" --index {attempt.index}" * (job.instances > 1)
        note(
            f"hypocaust: attempt {attempt.number} of instance {attempt.index}: {attempt.outcome}; "
            f"`hypocaust logs{flags} --attempt {attempt.number} {job.id}` gives all that it printed"
        )
        for stream in STREAMS:
            for line in getattr(attempt, stream).splitlines()[-_LINES_SHOWN:]:
                note(f"hypocaust:   {stream}: {line[:500]}")
    if next(news, None):
        note("hypocaust: there are more such attempts; choose an instance with --index")


def in_order(job: Job, results: Iterable[Result]) -> Iterator[Result]:
    """By index, each as soon as those before it are in. The early ones wait on disk."""
    indices = iter(parse_array(job.array).indices)
    held: list[tuple[int, int]] = []  # each index, and its place in the file
    due = next(indices, None)
    with tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY_BYTES) as file:

        def first() -> Result:
            file.seek(heapq.heappop(held)[1])
            return decode(Result, file.readline())

        for result in results:
            if result.index == due:
                due = next(indices, None)
                yield result
            else:
                heapq.heappush(held, (result.index, file.seek(0, 2)))
                file.write(encode(result) + b"\n")
            while held and held[0][0] == due:
                due = next(indices, None)
                yield first()
        while held:
            yield first()


def summary(job: Job) -> str:
    counts = {
        "completed": job.completed,
        "failed": job.failed,
        "cancelled": job.cancelled,
        "running": job.running,
        "waiting": job.waiting,
    }
    parts = ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)
    why = f" ({job.reason})" if job.reason not in ("", job.state) else ""
    if job.instances == 1:
        return f"job {job.id}: {job.state}{why}"
    return f"job {job.id}: {parts} of {counted(job.instances, 'instance')}{why}"

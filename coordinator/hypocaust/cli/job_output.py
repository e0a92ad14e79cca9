"""Prints what instances printed: untouched into a pipe, and made harmless on a terminal."""

import heapq
import sys
from collections.abc import Iterable, Iterator

from hypocaust.api.models import Job, Output, Result
from hypocaust.api.requests import parse_array
from hypocaust.cli.output import counted, note, plain

_HELD_MAX_CHARACTERS = 32_000_000
_FAILURES_NAMED = 10


class Printer:
    """In an array, lines are kept whole, so that instances do not write into each other's."""

    def __init__(self, job: Job, label: bool = False) -> None:
        self._job, self._label = job, label
        self._unfinished: dict[tuple[int, str], str] = {}
        self._attempts: dict[int, int] = {}
        self._failures = 0

    def result(self, result: Result) -> None:
        self._add(result.index, "stdout", result.stdout)
        self._add(result.index, "stderr", result.stderr)
        self.end(result)

    def piece(self, piece: Output) -> None:
        if self._attempts.setdefault(piece.index, piece.attempt) != piece.attempt:
            self._attempts[piece.index] = piece.attempt
            self._flush(piece.index)
            note(f"hypocaust: instance {piece.index} runs again (attempt {piece.attempt})")
        self._add(piece.index, piece.stream, piece.text)

    def end(self, result: Result) -> None:
        self._attempts.pop(result.index, None)
        self._flush(result.index)
        self._failures += result.state == "failed"
        if result.state == "failed" and self._failures <= _FAILURES_NAMED:
            said = result.reason in result.stderr[-300:] and result.exit_status is not None
            why = (
                f"exit status {result.exit_status}" if said else result.reason or "no reason given"
            )
            note(f"hypocaust: instance {result.index} failed: {why}")

    def close(self) -> None:
        for index, _ in list(self._unfinished):
            self._flush(index)

    def _add(self, index: int, stream: str, text: str) -> None:
        if self._job.instances > 1 or self._label:
            text = self._unfinished.pop((index, stream), "") + text
            cut = text.rfind("\n") + 1
            if text[cut:]:
                self._unfinished[index, stream] = text[cut:]
            text = text[:cut]
        self._write(index, stream, text)

    def _flush(self, index: int) -> None:
        for stream in ("stdout", "stderr"):
            if text := self._unfinished.pop((index, stream), ""):
                self._write(index, stream, text + "\n")

    def _write(self, index: int, stream: str, text: str) -> None:
        file = sys.stdout if stream == "stdout" else sys.stderr
        if self._label:
            text = "".join(f"{index}: {line}\n" for line in text.split("\n")[:-1])
        file.buffer.write((plain(text, keep="\n\t\r") if file.isatty() else text).encode())
        file.buffer.flush()


def in_order(job: Job, results: Iterable[Result]) -> Iterator[Result]:
    """By index, each as soon as those before it are in, unless too many are kept waiting."""
    indices = parse_array(job.array).indices
    held: list[tuple[int, Result]] = []
    due, size = indices.start, 0
    for result in results:
        heapq.heappush(held, (result.index, result))
        size += _weight(result)
        while held and (held[0][0] <= due or size > _HELD_MAX_CHARACTERS):
            index, first = heapq.heappop(held)
            due, size = max(due, index + indices.step), size - _weight(first)
            yield first
    yield from (result for _, result in sorted(held))


def _weight(result: Result) -> int:
    return 300 + len(result.stdout) + len(result.stderr)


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

"""Joins live output, which may be lost or repeated, to an instance's result without repeats."""

import re
from collections.abc import Iterator

from hypocaust.api.models import Output, Result
from hypocaust.wire.work import OUTPUT_MAX_CHARACTERS

# Long output is stored without its middle, and says so at this place.
_CUT_AT = OUTPUT_MAX_CHARACTERS // 2
_CUT = re.compile(r"\n\[([0-9][0-9,]{0,24}) characters left out\]\n")


class Stitcher:
    def __init__(self) -> None:
        self._shown: dict[int, dict[tuple[int, str], list[range]]] = {}
        self._ended: set[int] = set()

    def fresh(self, piece: Output) -> Iterator[Output]:
        """What is new in a live piece. What it skips may yet come with the result."""
        if piece.index in self._ended:
            return
        spans = self._shown.setdefault(piece.index, {}).setdefault(_source(piece), [range(0)])
        last, end = spans[-1], piece.offset + len(piece.text)
        if end > last.stop:
            start = max(piece.offset, last.stop)
            spans[-1:] = (
                [range(last.start, end)] if start == last.stop else [last, range(start, end)]
            )
            yield _part(piece, start, end)

    def rest(self, result: Result) -> Iterator[Output]:
        self._ended.add(result.index)
        shown, attempt = self._shown.pop(result.index, {}), result.attempt or 0
        for whole in (
            Output(result.index, attempt, "stdout", 0, result.stdout),
            Output(result.index, attempt, "stderr", 0, result.stderr),
        ):
            spans = shown.get(_source(whole), [])
            for piece in _uncut(whole) if spans else [whole]:
                yield from _outside(piece, spans)


def _source(piece: Output) -> tuple[int, str]:
    return piece.attempt, piece.stream


def _part(piece: Output, start: int, end: int) -> Output:
    text = piece.text[start - piece.offset : end - piece.offset]
    return Output(piece.index, piece.attempt, piece.stream, start, text)


def _uncut(whole: Output) -> list[Output]:
    """The stored text as pieces at their true offsets."""
    if not (cut := _CUT.match(whole.text, _CUT_AT)):
        return [whole]
    offset = _CUT_AT + int(cut[1].replace(",", ""))
    tail = Output(whole.index, whole.attempt, whole.stream, offset, whole.text[cut.end() :])
    return [_part(whole, 0, _CUT_AT), tail]


def _outside(piece: Output, spans: list[range]) -> Iterator[Output]:
    at, end = piece.offset, piece.offset + len(piece.text)
    for span in [*spans, range(end, end)]:
        if at < min(span.start, end):
            yield _part(piece, at, min(span.start, end))
        at = max(at, span.stop)

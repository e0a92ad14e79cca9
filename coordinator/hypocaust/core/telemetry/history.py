"""A heater's last day, for its chart: spans of time, each with its mean power.

Power comes from the controller's energy counters, so an element that burned for one minute in ten
is drawn at a tenth, whenever its reports came. A young history has short spans. Each time that it
fills they are joined into longer ones, until they last ten minutes and the oldest are dropped.
"""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import ConfigDict

from hypocaust.wire.heater import Name, Pull

DAY_MS = 86_400_000
STEP_MAX_MS = 600_000  # a longer silence is a gap
SPANS_MAX = 150
_PACKED = struct.Struct("<qIhhhff")  # as Span, with temperatures in 0.01 K
_NO_READING = -(2**15)


class Span(NamedTuple):
    """The temperatures are those at its end."""

    until_ms: int
    length_ms: int
    temp_mc: int | None
    upper_mc: int | None
    target_mc: int
    boards_w: float
    resistance_w: float

    @property
    def from_ms(self) -> int:
        return self.until_ms - self.length_ms

    def after(self, earlier: "Span") -> "Span":
        """The two as one."""
        length_ms = earlier.length_ms + self.length_ms
        share = self.length_ms / length_ms if length_ms else 1
        boards_w = earlier.boards_w * (1 - share) + self.boards_w * share
        resistance_w = earlier.resistance_w * (1 - share) + self.resistance_w * share
        return self._replace(length_ms=length_ms, boards_w=boards_w, resistance_w=resistance_w)


@dataclass(slots=True)
class History:
    """It is stored as it stands. The spans are packed, since 10,000 heaters each have one."""

    __pydantic_config__ = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    heater: Name
    seen_ms: int
    pull: Pull  # the latest, which outlives a restart here
    step_ms: int = 2500
    shifted_ms: int = 0  # the clock's steps, which the packed times leave out
    packed: bytes = b""

    def __post_init__(self) -> None:
        if len(self.packed) % _PACKED.size or self.step_ms <= 0:
            raise ValueError("its spans are damaged")

    def add(self, now_ms: int, pull: Pull) -> None:
        last, length_ms = self.pull, now_ms - self.seen_ms
        self.seen_ms, self.pull = now_ms, pull
        if not 0 < length_ms <= max(STEP_MAX_MS, min(last.ttl_ms, DAY_MS)):
            return
        if (last.boot, last.meter) == (pull.boot, pull.meter):
            boards_j, element_j = (
                pull.boards_j - last.boards_j,
                pull.resistance_j - last.resistance_j,
            )
        elif length_ms <= last.ttl_ms:
            boards_j = element_j = 0  # After a power cut, the counters jump ahead.
        else:
            return
        boards_w = _mean_w(boards_j, length_ms, last.boards_w, pull.boards_w)
        resistance_w = _mean_w(element_j, length_ms, last.resistance_w, pull.resistance_w)
        temperatures = pull.temp_mc, pull.upper_mc, pull.target_mc
        until_ms = now_ms - self.shifted_ms
        self._append(Span(until_ms, length_ms, *temperatures, boards_w, resistance_w))

    def spans(self, now_ms: int, most: int = SPANS_MAX) -> list[Span]:
        """The last day's, oldest first, joined until there are about `most` or fewer."""
        kept = _unpack(self.packed, self.shifted_ms)
        found = [span for span in kept if span.until_ms > now_ms - DAY_MS]
        if found and found[-1].length_ms < self.step_ms // 2:
            found[-2:] = _joined(found[-2:], DAY_MS)
        if len(found) <= most:
            return found
        return _joined(found, (found[-1].until_ms - found[0].from_ms) // most + 1)

    def shift(self, step_ms: int) -> None:
        """Keep every age as it is across a step of the clock."""
        self.seen_ms += step_ms
        self.shifted_ms += step_ms

    def _append(self, span: Span) -> None:
        closed, open = self.packed[: -_PACKED.size], self.packed[-_PACKED.size :]
        self.packed = closed + _pack(_joined([*_unpack(open), span], self.step_ms))
        while len(self.packed) > SPANS_MAX * _PACKED.size:
            if self.step_ms < STEP_MAX_MS:
                self.step_ms = min(STEP_MAX_MS, 4 * self.step_ms)
                self.packed = _pack(_joined(_unpack(self.packed), self.step_ms))
            else:
                self.packed = self.packed[_PACKED.size :]


def _mean_w(gained_j: int, length_ms: int, before_w: int, after_w: int) -> float:
    """A counter that has jumped ahead then stands still. Meanwhile both reports must agree."""
    return gained_j * 1000 / length_ms if gained_j > 0 else min(before_w, after_w)


def _joined(spans: Iterable[Span], step_ms: int) -> list[Span]:
    """Neighbours that end within the same step become one. A gap stays a gap.

    No span is left much shorter than a step, in which a late report would look like a surge.
    """
    found: list[Span] = []
    for span in spans:
        last = found[-1] if found else None
        if (
            last
            and last.until_ms == span.from_ms
            and (
                last.until_ms // step_ms == span.until_ms // step_ms
                or last.length_ms < step_ms // 2
            )
        ):
            found[-1] = span.after(last)
        else:
            found.append(span)
    return found


def _pack(spans: Iterable[Span]) -> bytes:
    def small(temp_mc: int | None) -> int:
        return _NO_READING if temp_mc is None else temp_mc // 10

    return b"".join(_PACKED.pack(*span[:2], *map(small, span[2:5]), *span[5:]) for span in spans)


def _unpack(packed: bytes, shifted_ms: int = 0) -> list[Span]:
    def whole(temp: int) -> int | None:
        return None if temp == _NO_READING else temp * 10

    return [
        Span(at_ms + shifted_ms, length_ms, whole(temp), whole(upper), 10 * target, *powers)
        for at_ms, length_ms, temp, upper, target, *powers in _PACKED.iter_unpack(packed)
    ]

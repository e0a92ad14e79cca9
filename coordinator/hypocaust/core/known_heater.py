"""What is known of one heater: its latest pull, its settings, and a day of history."""

import struct
from dataclasses import dataclass, field
from typing import NamedTuple

from hypocaust.wire.heater import Pull, Settings
from hypocaust.wire.stamps import is_stale

HISTORY_SAMPLES = 144
HISTORY_STEP_MS = 600_000
_ASK_EVERY_MS = 300_000
_SAMPLE = struct.Struct("<IhhHH")  # seconds, two temperatures in 0.01 K, two powers in 2 W
_NO_READING = -(2**15)


class Sample(NamedTuple):
    at_ms: int
    temp_mc: int | None
    target_mc: int
    boards_w: int
    resistance_w: int


@dataclass(slots=True)
class KnownHeater:
    """One entry of the heater directory. Alarms, pages and the API all read the pull here."""

    name: str
    site: str
    seen_ms: int = 0  # Unix time of its latest pull
    pull: Pull | None = None
    settings: Settings | None = None
    gone: bool = False  # the broker has sent its will since that pull
    _samples: bytearray = field(default_factory=bytearray, repr=False)
    _sample_due_ms: int = 0
    _ask_due_ms: int = 0

    def online(self, now_ms: int) -> bool:
        return self.pull is not None and not self.gone and now_ms < self.seen_ms + self.pull.ttl_ms

    def history(self) -> list[Sample]:
        """Oldest first, at most HISTORY_SAMPLES."""
        return [
            Sample(at * 1000, None if temp == _NO_READING else temp * 10, aim * 10, a * 2, b * 2)
            for at, temp, aim, a, b in _SAMPLE.iter_unpack(self._samples)
        ]

    def settings_wanted(self, now_ms: int) -> bool:
        """Whether to ask for its settings now, having missed them."""
        if self.settings and self.pull and self.settings.revision >= self.pull.revision:
            return False
        if due := now_ms >= self._ask_due_ms:
            self._ask_due_ms = now_ms + _ASK_EVERY_MS
        return due

    def shift(self, step_ms: int) -> None:
        """Keep every age as it is across a step of the clock."""
        self.seen_ms += step_ms if self.pull else 0
        self._sample_due_ms += step_ms
        self._ask_due_ms += step_ms
        self._samples = bytearray().join(
            _SAMPLE.pack(max(0, at + step_ms // 1000), *rest)
            for at, *rest in _SAMPLE.iter_unpack(self._samples)
        )

    def take(self, now_ms: int, pull: Pull, step_ms: int = HISTORY_STEP_MS) -> bool:
        """Keep a pull, and a sample of it every `step_ms`. False if it is stale."""
        if self.pull and is_stale(pull.stamp, self.pull.stamp, self.online(now_ms)):
            return False
        self.pull, self.seen_ms, self.gone = pull, now_ms, False
        if now_ms >= self._sample_due_ms:
            self._sample_due_ms = now_ms + step_ms
            if len(self._samples) == HISTORY_SAMPLES * _SAMPLE.size:
                del self._samples[: _SAMPLE.size]
            temp = _NO_READING if pull.temp_mc is None else pull.temp_mc // 10
            powers = pull.boards_w // 2, pull.resistance_w // 2
            self._samples += _SAMPLE.pack(now_ms // 1000, temp, pull.target_mc // 10, *powers)
        return True

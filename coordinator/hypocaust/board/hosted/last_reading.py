"""A thermometer's last reading, and how long it is believed. No I/O.

Silence means a steady room from a thermometer that reports only changes, and a flat battery from
one that repeats itself. Which kind it is shows in what it has sent. The heat stops for either, but
unless it has repeated itself that is at first no fault: the room cools, and a live one reports it.
"""

from dataclasses import dataclass

SILENCE_MS = 3 * 3_600_000  # one that repeats itself may still sleep for two hours
SILENCE_OF_CHANGES_MS = 24 * 3_600_000
_TRIAL_MS = 3 * 3_600_000


@dataclass(slots=True)
class LastReading:
    given_silence_ms: int | None = None  # the owner's, instead of either of ours
    temp_mc: int | None = None
    read_ms: int = 0
    changes: bool = False  # it has reported a change
    repeats: bool = False  # it has reported no change
    cut_off: bool = False  # it has long been out of reach, so its silence says nothing

    @property
    def silence_ms(self) -> int:
        only_changes = self.changes and not self.repeats
        return self.given_silence_ms or (SILENCE_OF_CHANGES_MS if only_changes else SILENCE_MS)

    def take(self, read_ms: int, temp_mc: int) -> None:
        self.repeats |= temp_mc == self.temp_mc
        self.changes |= self.temp_mc not in (None, temp_mc)
        self.temp_mc, self.read_ms = temp_mc, read_ms

    def overdue(self, now_ms: int) -> bool:
        return self.temp_mc is not None and now_ms - self.read_ms >= self.silence_ms

    def believed_mc(self, now_ms: int) -> int | None:
        trial_ms = 0 if self.repeats or self.given_silence_ms else _TRIAL_MS
        fresh = now_ms - self.read_ms < self.silence_ms + trial_ms
        return self.temp_mc if fresh and not self.cut_off else None

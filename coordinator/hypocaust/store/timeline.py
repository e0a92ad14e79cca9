"""How old something stored really is, whatever the wall's clock has done since it was stamped.

The database keeps a count of running time, which only the monotonic clock and short stops advance,
and each offset that the wall's clock has had from it. A stamp is surely 30 days old if it is
earlier than anything that the wall's clock showed during the last 30 days of running time. So a
leap in either direction makes things stay longer, and 30 days later it no longer matters.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select

from hypocaust.base.clock import STEP_MS
from hypocaust.store import rows, snapshot
from hypocaust.store.tables import clock_offsets, counters, jobs, progress, tokens, uploads

_STAMPS = (jobs.c.submitted_ms, progress.c.ended_ms, uploads.c.used_ms, tokens.c.created_ms)


class Reading(NamedTuple):
    wall_ms: int
    ran_ms: int | None  # monotonic time since the reading before; None for a process's first


@dataclass(slots=True)
class Timeline:
    running_ms: int
    offsets: list[tuple[int, int]]  # from which running time on, and wall time less running time

    def note(self, reading: Reading, believed_stop_ms: int) -> int:
        """Move on to a reading. Returns the leap that it shows, or 0."""
        gap_ms = reading.wall_ms - self.running_ms - self.offsets[-1][1]
        ran_ms = reading.ran_ms
        if ran_ms is None:
            ran_ms = gap_ms if gap_ms <= believed_stop_ms else 0
        self.running_ms += (ran_ms := max(1, ran_ms))
        if abs(gap_ms - ran_ms) <= STEP_MS:
            return 0
        self.offsets.append((self.running_ms, reading.wall_ms - self.running_ms))
        return gap_ms - ran_ms

    def before(self, age_ms: int) -> int:
        """Any stamp earlier than this is at least so old."""
        start_ms = self.running_ms - age_ms
        first, *later = self._since(start_ms)
        return min([start_ms + first[1], *(since_ms + offset_ms for since_ms, offset_ms in later)])

    def forget_beyond(self, age_ms: int) -> None:
        self.offsets = self._since(self.running_ms - age_ms)

    def _since(self, start_ms: int) -> list[tuple[int, int]]:
        begun = sum(since_ms <= start_ms for since_ms, _ in self.offsets)
        return self.offsets[max(0, begun - 1) :]


def advance(
    writer: Connection, readings: Sequence[Reading], believed_stop_ms: int, longest_ms: int
) -> tuple[Timeline, int]:
    """Store the readings. Returns the timeline, and the sum of the leaps that they show."""
    found = writer.execute(select(clock_offsets).order_by(clock_offsets.c.running_ms))
    timeline = Timeline(snapshot.counter(writer, "running_ms"), [(at, by) for at, by in found])
    if not timeline.offsets:  # The newest stamp is then the last that is known of the clock.
        stamps = [at for each in _STAMPS if (at := writer.scalar(select(func.max(each))))]
        timeline = Timeline(0, [(0, max(stamps, default=readings[0].wall_ms))])
    leap_ms = sum(timeline.note(reading, believed_stop_ms) for reading in readings)
    timeline.forget_beyond(longest_ms)
    writer.execute(delete(clock_offsets))
    rows.put(writer, clock_offsets, timeline.offsets)
    rows.put(writer, counters, [("running_ms", timeline.running_ms)], "replace")
    return timeline, leap_ms

"""Clears out old logs and files, on a timeline that hears of every step of the clock."""

import asyncio
import logging

from hypocaust.base import clock
from hypocaust.store import retention, timeline
from hypocaust.store.blobs.store import BlobStore
from hypocaust.store.database import Unavailable
from hypocaust.store.store import Store

_EXPIRE_EVERY_S = 3600

log = logging.getLogger(__name__)


class Expiry:
    def __init__(self, store: Store, blobs: BlobStore, keep: retention.Retention) -> None:
        self._store, self._blobs, self._keep = store, blobs, keep
        # Nothing can tell a stop from a leap, so a stop counts only if it is too short to matter.
        self._believed_stop_ms = min(keep.spans_ms) // 10
        self._readings: list[timeline.Reading] = []
        self._read_at_ms: int | None = None
        self._due = asyncio.Event()

    async def run(self) -> None:
        period_s = min(_EXPIRE_EVERY_S, max(1, self._believed_stop_ms / 2000))
        with clock.telling_steps(lambda _: self._read_clock()):
            while True:
                self._read_clock()
                self._due.clear()
                try:
                    await self._expire()
                except (Unavailable, OSError) as error:
                    log.warning("could not clear out old logs and files: %s", error)
                await clock.wait_at_most(period_s, self._due)

    def _read_clock(self) -> None:
        last_ms, self._read_at_ms = self._read_at_ms, clock.monotonic_ms()
        ran_ms = None if last_ms is None else self._read_at_ms - last_ms
        self._readings.append(timeline.Reading(clock.now_ms(), ran_ms))
        self._due.set()

    async def _expire(self) -> None:
        store, readings = self._store, self._readings.copy()
        longest_ms = max(*self._keep.spans_ms, retention.UNCLAIMED_KEPT_MS)
        found, leap_ms = await store.write(
            lambda writer: timeline.advance(writer, readings, self._believed_stop_ms, longest_ms)
        )
        del self._readings[: len(readings)]
        if abs(leap_ms) > self._believed_stop_ms:
            log.warning(
                "the clock is %+.2f days from where it was last seen; that ages no log or file",
                leap_ms / 86_400_000,
            )
        await retention.expire(store, self._blobs, self._keep, found.before)

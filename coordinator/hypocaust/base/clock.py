"""The services' clock: Unix time that runs on the monotonic clock, so that no duration is bent.

Bills and telemetry still need the true date, so a step of the wall's clock is adopted. That happens
at one moment on the event loop, at which everyone who holds a mark in time is told to move it.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

STEP_MS = 1000  # a smaller difference from the wall's clock is left alone
_LOOK_EVERY_S = 0.5

log = logging.getLogger(__name__)


def monotonic_ms() -> int:
    return time.monotonic_ns() // 1_000_000


def _wall_origin_ms() -> int:
    return time.time_ns() // 1_000_000 - monotonic_ms()


_origin_ms = _wall_origin_ms()
_listeners: list[Callable[[int], None]] = []


def now_ms() -> int:
    return _origin_ms + monotonic_ms()


@contextmanager
def telling_steps(listener: Callable[[int], None]) -> Iterator[None]:
    """During the block, `listener` is given the size of each step, in milliseconds forward."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def adopt_step() -> None:
    global _origin_ms
    if abs(step_ms := _wall_origin_ms() - _origin_ms) > STEP_MS:
        _origin_ms += step_ms
        log.warning("the clock stepped by %+d s; time-outs are not affected", round(step_ms / 1000))
        for listener in _listeners.copy():
            listener(step_ms)


async def wait_at_most(seconds: float, event: asyncio.Event) -> None:
    """Return when the event is set or the time is up, whichever comes first."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


async def follow() -> None:
    while True:
        adopt_step()
        await asyncio.sleep(_LOOK_EVERY_S)

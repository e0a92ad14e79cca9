"""Waiting and MQTT links for tests that run on an event loop."""

import asyncio
import contextlib
import time


async def eventually(condition, what, timeout_s=60):
    """Like tests.support.until, but the event loop keeps turning."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        await asyncio.sleep(0.01)
    return value


@contextlib.asynccontextmanager
async def running(*services):
    """Keep each one's run() going for the length of the block."""
    tasks = [asyncio.create_task(service.run()) for service in services]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        for ending in await asyncio.gather(*tasks, return_exceptions=True):
            assert isinstance(ending, asyncio.CancelledError), repr(ending)

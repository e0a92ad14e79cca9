"""A service's process: its log, its background tasks, and a clean end on SIGTERM or Ctrl-C."""

import asyncio
import contextlib
import gc
import logging
import signal
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")
Work = Coroutine[Any, Any, object]

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def start_log() -> None:
    logging.basicConfig(
        level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s", datefmt="%F %T"
    )
    logging.getLogger("hypocaust").setLevel(logging.INFO)


def run_until_signal(main: Coroutine[Any, Any, T]) -> T | None:
    """Run `main`, or give None if a signal ends it. A second signal spares its clean-up."""

    async def supervised() -> T | None:
        task = asyncio.create_task(main)
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN or number != signal.SIGHUP:  # nohup
                task.get_loop().add_signal_handler(
                    number, lambda: task.cancelling() or task.cancel()
                )
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    # A big fleet is millions of long-lived objects without cycles: look for cycles seldom.
    gc.set_threshold(50_000, 20, 100)
    return asyncio.run(supervised())


@contextlib.asynccontextmanager
async def background() -> AsyncIterator[Callable[[Work], None]]:
    """Yields a function that starts a task. The tasks end with the block, and if one of them
    fails the block fails with that task's own exception."""
    tasks: set[asyncio.Task[object]] = set()

    def spawn(work: Work) -> None:
        task = group.create_task(work)
        tasks.add(task)
        task.add_done_callback(tasks.discard)

    try:
        async with asyncio.TaskGroup() as group:
            yield spawn
            for task in tasks:
                task.cancel()
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None

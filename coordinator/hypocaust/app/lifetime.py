"""A service's process: its log, its background tasks, and a clean end on SIGTERM or Ctrl-C."""

import asyncio
import contextlib
import faulthandler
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


def run_until_signal(main: Coroutine[Any, Any, T], within_s: float | None = None) -> T | None:
    """Run `main`, or give None if a signal ends it. A second signal spares its clean-up.

    A process that is still there `within_s` after the signal prints its stacks and exits with 1.
    """
    signalled = False

    async def supervised() -> T | None:
        task, loop = asyncio.create_task(main), asyncio.get_running_loop()

        def set_deadline(*_: object) -> None:
            nonlocal signalled
            if within_s and not signalled:
                signalled = True
                faulthandler.dump_traceback_later(within_s, exit=True)

        for number in _STOP_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN or number != signal.SIGHUP:  # nohup
                loop.add_signal_handler(number, lambda: task.cancelling() or task.cancel())
                if within_s:  # The loop still hears of it. This runs even if the loop is blocked.
                    signal.signal(number, set_deadline)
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

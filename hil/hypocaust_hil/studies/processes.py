"""Runs simulations in local processes, which end with this one, however it ends."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection, wait
from typing import TypeVar

from hypocaust.base.errors import Failure

Given = TypeVar("Given")
Result = TypeVar("Result")


def run_locally(
    run: Callable[[Given], Result],
    runs: Sequence[Given],
    workers: int | None,
    tell: Callable[[int], None],
) -> list[Result]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    count = min(workers or cores or 1, len(runs))
    if count == 1:
        results = []
        for each in runs:
            results.append(run(each))
            tell(len(results))
        return results
    context = multiprocessing.get_context("spawn")
    their_end, our_end = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(count, context, _end_with, (their_end,))
    with pool, their_end, our_end:
        try:
            # Workers start at the first submissions, and inherit deafness to Ctrl-C.
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            try:
                futures = [pool.submit(run, each) for each in runs[:count]]
            finally:
                signal.signal(signal.SIGINT, handler)
            futures += [pool.submit(run, each) for each in runs[count:]]
            for done, future in enumerate(as_completed(futures), 1):
                future.result()
                tell(done)
        except BrokenProcessPool:
            raise Failure(
                "a worker died, perhaps for want of memory; try fewer --workers"
            ) from None
        pool.shutdown()
    return [future.result() for future in futures]


def _end_with(lifeline: Connection) -> None:
    """Nothing is ever sent: the pipe closes when the parent gives up or dies."""

    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

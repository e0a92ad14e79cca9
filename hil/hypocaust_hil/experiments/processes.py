"""Runs trials in local processes, which end with this one, however it ends."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection, wait

from hypocaust.errors import Failure
from hypocaust_hil.experiments.trial import Trial, run_trial
from hypocaust_hil.sim.scenario import Scenario


def run_locally(
    scenarios: Sequence[Scenario], workers: int | None, tell: Callable[[int], None]
) -> list[Trial]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    count = min(workers or cores or 1, len(scenarios))
    if count == 1:
        trials = []
        for scenario in scenarios:
            trials.append(run_trial(scenario))
            tell(len(trials))
        return trials
    context = multiprocessing.get_context("spawn")
    their_end, our_end = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(count, context, _end_with, (their_end,))
    with pool, their_end, our_end:
        try:
            # Workers start at the first submissions, and inherit deafness to Ctrl-C.
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            try:
                futures = [pool.submit(run_trial, scenario) for scenario in scenarios[:count]]
            finally:
                signal.signal(signal.SIGINT, handler)
            futures += [pool.submit(run_trial, scenario) for scenario in scenarios[count:]]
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

"""A progress bar on a terminal's stderr, once a run has turned out to be long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hypocaust_hil.sim.observer import Observer, Run

_QUIET_S = 1
_EVERY_S = 0.25


@contextmanager
def progress(what: str, total: float, wait: bool = True) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with how much is done. It is cheap enough for every step."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, due_s = bar.add_task(what, total=total), time.monotonic() + _QUIET_S * wait

    def advance(done: float) -> None:
        nonlocal due_s
        if (now_s := time.monotonic()) >= due_s:
            due_s = now_s + _EVERY_S * wait
            bar.update(task, completed=done)
            bar.start()

    try:
        advance(0)
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()


class Elapsed(Observer):
    def __init__(self, tell: Callable[[float], None]) -> None:
        self._tell = tell

    def step(self, sim: Run) -> None:
        self._tell(sim.clock.elapsed_s)

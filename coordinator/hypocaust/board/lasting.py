"""Filler that keeps its state, such as BOINC: one process tree in a folder that lasts.

It is slowed, paused and resumed as a whole, and never restarted for heat's sake.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hypocaust.base import clock
from hypocaust.base.backoff import Backoff
from hypocaust.board.filler import TreeSeries
from hypocaust.board.output import Capture
from hypocaust.board.process import ProcessTree
from hypocaust.board.sandbox import Invocation, Sandbox
from hypocaust.board.wardens import Wardens
from hypocaust.board.workspace import Workspace, remove

LOG_MAX_BYTES = 4 << 20  # and as much again in the one before
_BACKOFF_S = (2.0, 300.0)
_STEADY_S = 600
_LAST_WORDS = 200

log = logging.getLogger(__name__)


class LastingFiller(TreeSeries):
    """`prepare` is called before each start. The first start waits until heat is wanted."""

    def __init__(self, prepare: Callable[[], Invocation], log_file: Path) -> None:
        super().__init__()
        self.log_file, self._prepare = log_file, prepare
        self.resting = False  # it has ended, and waits to be started again
        self._stopped, self._dismissed = asyncio.Event(), False

    def dismiss(self) -> None:
        """Ask it to end. It is started again when it is next given a speed."""
        if self.counted_s is not None and not self._dismissed:
            self._dismissed = True
            self._tree.terminate()

    def stop(self) -> None:
        self._stopped.set()
        if self.counted_s is None:
            self._tree.kill()
        self.dismiss()

    async def run(self, cpus: Sequence[int], wardens: Wardens, changed: Callable[[], None]) -> None:
        """Until stopped, and then until every process has gone. `changed` follows `resting`."""
        backoff = Backoff(*_BACKOFF_S)
        while not self._stopped.is_set():
            self._dismissed, started_s = False, time.monotonic()
            self._next(ProcessTree(cpus, None, wardens, lasting=True))
            ending = await self._run_once()
            if self._dismissed or self._stopped.is_set():
                continue
            if time.monotonic() > started_s + _STEADY_S:
                backoff.reset()
            pause_s = backoff.next_s()
            log.warning("%s; it is started again in %.0f s", ending, pause_s)
            self.resting = True
            changed()
            await clock.wait_at_most(pause_s, self._stopped)
            self.resting = False
            changed()

    async def _run_once(self) -> str:
        """Returns how it ended."""
        output = _Logged(self.log_file)
        try:
            invocation = await asyncio.to_thread(self._prepare)
            end = await self._tree.run(invocation, _Logged(self.log_file, output), output)
        except OSError as error:
            return f"the program cannot start ({error})"
        words = end.reason.text or output.text().strip()[-_LAST_WORDS:]
        return f"{invocation.program} ended with status {end.status}" + f" ({words!r})" * bool(
            words
        )


class _Logged(Capture):
    """Output that goes to a log as it comes. A log that cannot be written stops nothing."""

    def __init__(self, file: Path, excerpt: Capture | None = None) -> None:
        super().__init__()
        self._file, self._excerpt = file, excerpt or self

    def feed(self, block: bytes, final: bool = False) -> None:
        Capture.feed(self._excerpt, block, final)
        with suppress(OSError), self._file.open("ab") as file:
            file.write(block)
            if file.tell() > LOG_MAX_BYTES:
                self._file.replace(f"{self._file}.1")


@dataclass
class Guest:
    """The terms on which a board is somebody's own PC, and what it tells its controller."""

    program: LastingFiller | None = None
    idle: bool = True  # all that it runs has the lowest priority
    full_clock: bool = False  # the clock is not to be slowed
    power_w: int | None = None  # as last measured. A load has the model's after each change.
    gpu_taken: bool = False  # by an attempt


def sandboxed_filler(
    command: Sequence[str], network: bool, sandbox: Sandbox, root: Path
) -> LastingFiller:
    """A fleet's. Its working folder, `root`/scratch, is all that outlives it."""
    space = Workspace(root)

    def prepare() -> Invocation:
        for folder in (space.tmp, space.shm, space.checkpoint):
            remove(folder)
        for folder in (space.inputs, space.results, space.checkpoint, space.tmp, space.shm):
            folder.mkdir(parents=True, exist_ok=True)
        return sandbox.invocation(command, space, {}, network)

    return LastingFiller(prepare, root / "output.log")

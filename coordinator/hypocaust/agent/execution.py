"""One attempt from start to end: bring its files, run it, and send on what it made."""

import asyncio
import errno
import logging
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from hypocaust.agent.depot import Depot
from hypocaust.agent.events import Exited
from hypocaust.agent.output import Capture
from hypocaust.agent.process import Exit, ProcessTree
from hypocaust.agent.sandbox import Sandbox
from hypocaust.agent.workspace import Unfit, Workspace
from hypocaust.blobs.errors import BlobError, TooLarge
from hypocaust.wire.work import Attempt, Files

_KILLED = 137
_BOARD_FAULT_WAIT_S = 2  # the site may send the same work straight back
_DISK_CHECK_S = 2

log = logging.getLogger(__name__)


class _Halted(Exception):
    pass


@dataclass(slots=True, frozen=True)
class Terms:
    """What the operator allows every job on this board."""

    sandbox: Sandbox
    network: bool
    scratch_bytes: int
    results_bytes: int


class Execution:
    def __init__(
        self,
        attempt: Attempt,
        tree: ProcessTree,
        space: Workspace,
        terms: Terms,
        depot: Depot,
        moving: Callable[[bool], None],
    ) -> None:
        self.attempt, self.tree, self.space = attempt, tree, space
        self.stdout, self.stderr = Capture(), Capture()
        self._terms, self._depot, self._moving = terms, depot, moving
        self._running = self._saving = self._halted = self._overfull = False
        self._transfer: asyncio.Task[None] | None = None
        self._deadline: asyncio.TimerHandle | None = None
        self._files: Files = ()
        self._checkpoint: Files = ()

    def halt(self, grace_ms: int) -> None:
        self._halted, self._saving = True, self._running and grace_ms > 0
        if self._saving:
            self.tree.terminate()
            self._deadline = asyncio.get_running_loop().call_later(grace_ms / 1000, self.tree.kill)
        else:
            self.tree.kill()
            if self._transfer:
                self._transfer.cancel()

    async def run(self) -> Exited:
        try:
            end = await self._stages()
        except _Halted:
            end = Exit(None, "stopped by the board")
        except Unfit as error:
            end = Exit(1, str(error))
        except Exception as error:
            expected = isinstance(error, BlobError | OSError)
            log.warning("cannot run job %d: %s", self.attempt.id.job, error, exc_info=not expected)
            end = Exit(None, getattr(error, "strerror", None) or str(error))
        if end.status is None and not self._halted:
            await asyncio.sleep(_BOARD_FAULT_WAIT_S)
        elif end.status is not None and end.reason:
            self.stderr.note(end.reason)
        return Exited(
            self.attempt.id,
            end.status,
            end.reason,
            self.stdout.text(),
            self.stderr.text(),
            self.tree.cpu_ms,
            self._files,
            self._checkpoint,
        )

    async def _stages(self) -> Exit:
        program = self.attempt.program
        if program.network and not self._terms.network:
            return Exit(None, "it needs the network, which this board's operator does not allow")
        self.space.create()
        if program.inputs or self.attempt.checkpoint:
            await self._move(self._bring())
        self.space.furnish()
        end = await self._execute()
        if self._saving:
            await self._move(self._send_checkpoint())
        elif self._halted:
            raise _Halted
        elif end.status is not None and self.space.has_results():
            try:
                await self._move(self._send_results())
            except (Unfit, TooLarge) as error:
                return Exit(end.status or 1, end.reason or str(error))
        # The core may call a status of 0 a completion, so a halted attempt reports none.
        return Exit(None, "stopped by the board") if self._saving else end

    async def _execute(self) -> Exit:
        id, program = self.attempt.id, self.attempt.program
        variables = {
            "HYPOCAUST_JOB": str(id.job),
            "HYPOCAUST_INDEX": str(id.instance),
            "HYPOCAUST_ATTEMPT": str(id.number),
        }
        invocation = self._terms.sandbox.invocation(
            program.command, self.space, variables, program.network
        )
        self._running = True
        watching = asyncio.create_task(self._watch_disk())
        try:
            end = await self.tree.run(invocation, self.stdout, self.stderr)
        except OSError as error:
            if error.errno == errno.E2BIG:
                raise Unfit("the command line is too long") from None
            raise
        finally:
            self._running = False
            watching.cancel()
            if self._deadline:
                self._deadline.cancel()
        if self._overfull:
            return Exit(_KILLED, f"wrote more than {self._terms.scratch_bytes >> 20} MB to disk")
        return end

    async def _watch_disk(self) -> None:
        while not self._overfull:
            await asyncio.sleep(_DISK_CHECK_S)
            self._overfull = await asyncio.to_thread(self.space.exceeds, self._terms.scratch_bytes)
        self.tree.kill()

    async def _move(self, transfer: Coroutine[Any, Any, None]) -> None:
        """Run a transfer that a halt can cut short."""
        self._transfer = task = asyncio.create_task(transfer)
        if self._halted and not self._saving:
            task.cancel()
        self._moving(True)
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
            self._moving(False)
        if task.cancelled():
            raise _Halted
        task.result()

    async def _bring(self) -> None:
        await self._depot.place(self.attempt.program.inputs, self.space.inputs)
        await self._depot.place(self.attempt.checkpoint, self.space.checkpoint, writable=True)

    async def _send_results(self) -> None:
        folder, limit = self.space.results, self._terms.results_bytes
        harvest = await asyncio.to_thread(self.space.harvest, folder, limit)
        if skipped := harvest.skipped:
            names = ", ".join(map(ascii, skipped[:5]))
            self.stderr.note(f"results that are not plain files were left out: {names}")
        await self._depot.deliver(harvest.files, folder)
        self._files = harvest.files

    async def _send_checkpoint(self) -> None:
        folder, limit = self.space.checkpoint, self._terms.results_bytes
        harvest = await asyncio.to_thread(self.space.harvest, folder, limit)
        if set(harvest.files) != set(self.attempt.checkpoint):  # else it holds no new work
            await self._depot.deliver(harvest.files, folder)
            self._checkpoint = harvest.files

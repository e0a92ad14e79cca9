"""One attempt from start to end: bring its files, run it, and put what it made in the outbox."""

import asyncio
import errno
import logging
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from hypocaust.board import harvest
from hypocaust.board.berths import Berth
from hypocaust.board.checkpoints import Checkpoints
from hypocaust.board.output import Capture
from hypocaust.board.pinning import Allocation
from hypocaust.board.process import Exit, ProcessTree, Turn
from hypocaust.board.sandbox import Root
from hypocaust.board.saver import Saver
from hypocaust.board.terms import Terms
from hypocaust.board.workspace import Unfit, Workspace
from hypocaust.core.agent.events import Checkpointed, Exited, Halt, Moving
from hypocaust.store.blobs.errors import BlobError
from hypocaust.wire import reasons
from hypocaust.wire.reasons import Reason
from hypocaust.wire.work import Attempt, File, Image

_KILLED = 137
_BOARD_FAULT_WAIT_S = 2  # the site may send the same work straight back
_DISK_CHECK_S = 2
_DISK_FULL = reasons.BOARD_FAULT.saying("the disk is full")
_NO_NETWORK = reasons.UNSUITABLE.saying(
    "it needs the network, which this board's operator does not allow"
)
_STOPPED = Exit(None, reasons.BOARD_FAULT)

log = logging.getLogger(__name__)


class Execution:
    def __init__(
        self,
        attempt: Attempt,
        tree: ProcessTree,
        allocation: Allocation,
        space: Workspace,
        terms: Terms,
        tell: Callable[[Moving | Checkpointed], None],
        berth: Berth | None = None,
    ) -> None:
        """With a `berth`, `space` is the berth's."""
        self.berth = berth
        self.attempt, self.tree, self.space = attempt, tree, space
        self.stdout, self.stderr = self._streams = (
            Capture(space.root / "stdout", terms.output_bytes, tree.kill),
            Capture(space.root / "stderr", terms.output_bytes, tree.kill),
        )
        self._allocation, self._terms, self._tell = allocation, terms, tell
        self._checkpoints = Checkpoints(
            space, self._streams, terms.results_bytes, terms.disk.require
        )
        self._halt: Halt | None = None
        self._running = self._saving = self._finished = False
        self._evicted: Reason | None = None
        self._times_full = self._used_bytes = 0
        self._interruptible: list[asyncio.Task[None]] = []
        self._deadline: asyncio.TimerHandle | None = None
        self._root: Root | None = None
        self._holds = ExitStack()
        self._files: dict[File, Path] = {}
        self._checkpoint: dict[File, Path] = {}

    def halt(self, halt: Halt) -> None:
        """Once the job has ended by itself, this changes nothing."""
        self._halt = self._halt or halt
        for task in self._interruptible:
            task.cancel()
        if self._running and halt.grace_ms:
            self._saving = True
            self.tree.terminate()
            loop = asyncio.get_running_loop()
            self._deadline = loop.call_later(halt.grace_ms / 1000, self.tree.kill)
        else:
            self.tree.kill()

    def evict(self, greedy: bool) -> None:
        self._evicted = reasons.FILLED_DISK if greedy else _DISK_FULL
        self.tree.kill()

    async def used_bytes(self) -> int:
        """On the board's disk, with its output and the files that it has unlinked but holds."""
        named_bytes = await asyncio.to_thread(self.space.used_bytes)
        used_bytes = named_bytes + await self.tree.unlinked_bytes()
        self._used_bytes = max(self._used_bytes, used_bytes) if self._over_scratch else used_bytes
        return self._used_bytes + sum(stream.size_bytes for stream in self._streams)

    async def run(self) -> Exited:
        try:
            with self._holds:
                end = await self._stages()
        except Unfit as error:
            end = Exit(1, reasons.JOB_FAULT.saying(str(error)))
        except Exception as error:
            end = self._board_fault(error)
        if end.status is not None and end.reason.code:
            self.stderr.note(end.reason.text)
        output: dict[File, Path] = {}
        try:
            for stream in self._streams:
                stream.feed(b"", final=True)
                if stream.path and not stream.text_is_whole and not self._evicted:
                    output[await stream.file()] = stream.path
            if files := self._files | output | self._checkpoint:
                await asyncio.to_thread(self._terms.outbox.fill, self.attempt.id, files)
        except OSError as error:
            end, output = self._board_fault(error), {}
        if end.status is None and not (self._halt or self._evicted):
            await asyncio.sleep(_BOARD_FAULT_WAIT_S)
        return Exited(
            self.attempt.id,
            end.status,
            end.reason,
            self.stdout.text(),
            self.stderr.text(),
            self.tree.cpu_ms,
            tuple(self._files),
            tuple(self._checkpoint),
            tuple(output),
            finished=self._finished and end.status is not None,
            in_outbox=bool(self._files or self._checkpoint or output),
        )

    def _board_fault(self, error: Exception) -> Exit:
        expected = isinstance(error, BlobError | OSError)
        log.warning("cannot run job %d: %s", self.attempt.id.job, error, exc_info=not expected)
        self._files, self._checkpoint = {}, {}
        reason = getattr(error, "strerror", None) or str(error)
        if self._halt and self._halt.results:
            self.stderr.note(f"no files are returned, because of a fault of the board: {reason}")
        return Exit(None, reasons.BOARD_FAULT.saying(reason))

    async def _stages(self) -> Exit:
        if self.attempt.program.network and not self._terms.network:
            return Exit(None, _NO_NETWORK)
        if self.attempt.program.image and (problem := self._terms.images.problem()):
            return Exit(None, reasons.UNSUITABLE.saying(problem))
        if not await self._prepare():
            return _STOPPED
        disk, room_bytes = self._terms.disk, self._terms.disk.look()
        end = await self._execute()
        if (self._evicted or self._disk_was_full()) and not self._over_scratch:
            # One that may have filled it, and cleared up in time, must not come straight back.
            suspect = disk.could_have_filled(self.tree.written_bytes, room_bytes)
            self.stderr.note("the board's disk was full, so nothing of this attempt's is kept")
            return Exit(None, self._evicted or (_DISK_FULL if suspect else reasons.CROWDED_OUT))
        if end.status == 0 and not self._saving and self.space.has_no_results():
            self._finished = True
            return end
        with self._moving():
            if self._saving:
                await self._gather_checkpoint()
                return _STOPPED  # the core may call a status of 0 a completion
            self._finished = end.status is not None
            if self._finished or (self._halt and self._halt.results):
                return await self._gather_results(end)
        return end

    async def _prepare(self) -> bool:
        """Returns False if a halt cut it short."""
        if self.berth and self.berth.engagement and self._terms.disk.look() >= 0:
            return not self._halt
        bringing = self._spawn(self._bring())
        if self._halt:
            bringing.cancel()
        try:
            await asyncio.wait([bringing])
        finally:
            bringing.cancel()
        if not bringing.cancelled():
            bringing.result()
        return not bringing.cancelled()

    async def _bring(self) -> None:
        terms, program = self._terms, self.attempt.program
        await terms.disk.admit()
        if self.berth and self.berth.engagement:  # its folders are ready
            return
        self.space.create()
        if program.inputs or self.attempt.checkpoint:
            with self._moving():
                layers = set(map(Image.name_of, program.image.layers if program.image else ()))
                if program.image:
                    self._holds.callback(terms.images.release, program.image)
                    self._root = await terms.images.take(program.image, program.inputs, terms.disk)
                inputs = [file for file in program.inputs if file.name not in layers]
                await terms.cache.place(inputs, self.space.inputs)
                await self._checkpoints.restore(self.attempt.checkpoint, self._terms.cache)
                await asyncio.to_thread(self.space.furnish)
                if self._root:
                    await asyncio.to_thread(self._root.furnish, self.space)
        if self.berth:
            self.space.mark()

    async def _execute(self) -> Exit:
        id, program, terms = self.attempt.id, self.attempt.program, self._terms
        variables = {
            **self._allocation.variables,
            **dict(program.env),
            "HYPOCAUST_JOB": str(id.job),
            "HYPOCAUST_INDEX": str(id.instance),
            "HYPOCAUST_ATTEMPT": str(id.number),
        }
        self._spawn(self._watch_scratch())
        if saves := program.checkpoint_grace_ms is not None:
            variables["PYTHONUNBUFFERED"] = "1"  # what waits in a buffer cannot be saved
            self._spawn(self._saver().run(terms.checkpoint_s))
        invocation = terms.sandbox.invocation(
            program.command,
            self.space,
            variables,
            program.network,
            self._root,
            self._allocation.access,
        )
        self._running, self._times_full = True, terms.disk.times_full
        terms.disk.writers.add(self)
        try:
            with self._checkpoints.order.watching() if saves else nullcontext():
                turn = Turn(self.berth, id.instance, id.number) if self.berth else None
                end = await self.tree.run(invocation, self.stdout, self.stderr, turn)
            self._running = False
            await terms.disk.make_room()
        except OSError as error:
            if error.errno == errno.E2BIG:
                raise Unfit("the command line is too long") from None
            raise
        finally:
            self._running = False
            terms.disk.writers.discard(self)
            if self._deadline:
                self._deadline.cancel()
            for task in self._interruptible:
                task.cancel()
            await asyncio.wait(self._interruptible)
        return self._beyond_limits() or end

    def _beyond_limits(self) -> Exit | None:
        if self._over_scratch:
            self._saving = False
            return _over_limit(f"wrote more than {self._terms.scratch_bytes >> 20} MB to disk")
        for name, stream in ("stdout", self.stdout), ("stderr", self.stderr):
            if stream.overflowed:
                self._saving, limit_mb = False, self._terms.output_bytes >> 20
                return _over_limit(f"printed more than {limit_mb} MB to {name}; the rest is lost")
            if stream.error and not (self._evicted or self._disk_was_full()):
                raise stream.error
        return None

    @property
    def _over_scratch(self) -> bool:
        return self._used_bytes > self._terms.scratch_bytes

    def _disk_was_full(self) -> bool:
        """If so, a write of the job's may have failed, and nothing that it left can be trusted."""
        self._terms.disk.look()
        return self._terms.disk.times_full != self._times_full

    async def _watch_scratch(self) -> None:
        took_s = 0.0
        while not (self._over_scratch or self._disk_was_full()):
            await asyncio.sleep(max(_DISK_CHECK_S, 10 * took_s))
            began_s = time.monotonic()
            await self.used_bytes()
            took_s = time.monotonic() - began_s
        self.tree.kill()

    def _saver(self) -> Saver:
        id, terms = self.attempt.id, self._terms

        async def send(files: dict[File, Path], sent: set[File]) -> None:
            for file in files.keys() - sent:
                await terms.cache.deliver(id, file.digest, files[file], file.size_bytes)
            self._tell(Checkpointed(id, tuple(files)))

        return Saver(
            self.tree,
            self._checkpoints,
            self.space.root / "saving",
            self._moving,
            self._disk_was_full,
            send,
        )

    async def _gather_results(self, end: Exit) -> Exit:
        terms = self._terms
        if end.status and (self.space.inputs / "results").is_file():
            self.stderr.note("the input called `results` is at $HYPOCAUST_INPUTS/results")
        found = await asyncio.to_thread(
            harvest.results, self.space, terms.results_bytes, terms.disk.require
        )
        self._files = found.files
        for note in found.notes:
            self.stderr.note(note)
        if found.problem and self._finished:
            reason = end.reason if end.reason.code else reasons.OVER_LIMIT.saying(found.problem)
            return Exit(end.status or 1, reason)
        return end

    async def _gather_checkpoint(self) -> None:
        if await self._checkpoints.mark() not in (0, self._checkpoints.restored_mark):
            try:
                snapshot = await self._checkpoints.take(self.space.root, running=False)
                self._checkpoint = await asyncio.to_thread(snapshot.files)
            except Unfit as error:
                self.stderr.note(f"its checkpoint was not saved: {error}")

    @contextmanager
    def _moving(self) -> Iterator[None]:
        self._tell(Moving(self.attempt.id, True))
        try:
            yield
        finally:
            self._tell(Moving(self.attempt.id, False))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._interruptible.append(task := asyncio.create_task(work))
        return task


def _over_limit(text: str) -> Exit:
    return Exit(_KILLED, reasons.OVER_LIMIT.saying(text))

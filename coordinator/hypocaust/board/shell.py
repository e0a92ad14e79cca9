"""Drives the agent's core with a real clock, and joins it to a runner, a spool and the broker."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from hypocaust.base.timers import Tick, WakeAt
from hypocaust.board.outbox import Outbox
from hypocaust.board.runner import Runner
from hypocaust.board.spool import Spool
from hypocaust.core.agent import events as e
from hypocaust.core.agent.config import BoardConfig
from hypocaust.core.agent.core import Agent
from hypocaust.transport.mqtt import Link, Message
from hypocaust.wire import topics
from hypocaust.wire.board import Assignment, BoardReport, Equipment
from hypocaust.wire.codec import Malformed, decode, encode
from hypocaust.wire.heater import Load, Throttle
from hypocaust.wire.work import AttemptId, Chunk, Totals
from hypocaust_firmware.wire.topics import LOAD, THROTTLE, board_topic, heater_topic

_REPORTS_WAITING_MAX = 64  # older ones are dropped; the site asks again for what it missed
_PACKED_WITHIN_S = 600  # once killed or finished, a job only has its files to be gathered
_STORED_WITHIN_S = 1
_MISSED_AFTER_S = 7  # a controller speaks every five

log = logging.getLogger(__name__)


class AgentShell:
    def __init__(
        self,
        heater: str,
        config: BoardConfig,
        link: Link,
        runner: Runner,
        spool: Spool,
        outbox: Outbox | None = None,
    ) -> None:
        self.malformed, self._heater = 0, heater
        self.equipment: Callable[[], Equipment | None] = lambda: None
        self._link, self._runner, self._spool = link, runner, spool
        kept = spool.kept()
        self._outbox = outbox
        undelivered = outbox.reopen(ending.id for ending in kept) if outbox else ()
        self._core = Agent(config, spool.boot, spool.totals, kept, undelivered)
        self._unstored = {ending.id for ending in kept}
        self._launched: set[AttemptId] = set()
        self._loop = asyncio.get_running_loop()
        self._events: deque[e.Event] = deque()
        self._handling = self._closed = False
        self._timer: asyncio.Handle | None = None
        self._reports: deque[BoardReport] = deque(maxlen=_REPORTS_WAITING_MAX)
        self._to_write, self._off = asyncio.Event(), asyncio.Event()
        self._load_topic, self._report_topic, self._output_topic, assign_topic = (
            board_topic(heater, config.board, leaf)
            for leaf in (LOAD, topics.REPORT, topics.OUTPUT, topics.ASSIGN)
        )
        link.subscribe(assign_topic, lambda message: self._hear(Assignment, message))
        link.subscribe(heater_topic(heater, THROTTLE), lambda heard: self._hear(Throttle, heard))
        link.on_connect(lambda: self.handle(e.Connected()))

    async def run(self, shutdown_s: float, powers_off: bool = False) -> None:
        """Until cancelled. Then work is handed back, with up to shutdown_s for checkpoints.

        With `powers_off`, it returns when the computer should shut down.
        """
        running = asyncio.create_task(self._runner.run(self))
        linked = asyncio.create_task(self._link.run())
        writing = asyncio.create_task(self._write())
        dismissed = asyncio.create_task((self._off if powers_off else asyncio.Event()).wait())
        tasks = [running, linked, writing, dismissed, asyncio.create_task(self._miss_controller())]
        self._timer = self._loop.call_soon(self.handle, Tick())
        try:
            for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                task.result()
            await self._leave(0)
        except asyncio.CancelledError:
            await self._leave(shutdown_s)
            raise
        finally:
            self._closed = True
            self._to_write.set()
            await asyncio.wait([writing])
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def handle(self, event: e.Event) -> None:
        if self._closed:
            return
        self._events.append(event)
        if self._handling:
            return
        self._handling = True
        try:
            while self._events:
                event = self._events.popleft()
                if isinstance(event, e.Exited):
                    self._launched.discard(event.id)
                now_ms = int(self._loop.time() * 1000)
                for instruction in self._core.handle(now_ms, event):
                    self._carry_out(now_ms, instruction)
        finally:
            self._handling = False

    def output(self, chunk: Chunk) -> None:
        self._link.publish(self._output_topic, encode(chunk))

    def _hear(self, kind: type[Assignment] | type[Throttle], message: Message) -> None:
        if message.retained:  # a lease from who knows when
            return
        try:
            event: Assignment | Throttle = decode(kind, message.payload)
        except Malformed as error:
            self.malformed += 1
            if self.malformed.bit_count() == 1:
                log.warning("bad message %d, on %s: %s", self.malformed, message.topic, error)
        else:
            self.handle(event)

    def _carry_out(self, now_ms: int, instruction: e.Instruction) -> None:
        match instruction:
            case e.Launch():
                self._launched.add(instruction.attempt.id)
                self._runner.launch(instruction)
            case e.Keep(ending):
                self._unstored.add(ending.id)
                self._spool.keep(ending)
            case WakeAt(at_ms):
                self._wake(now_ms, at_ms)
            case Totals():
                self._spool.count(instruction)
            case BoardReport():
                instruction.equipment = self.equipment()
                self._reports.append(instruction)
                self._to_write.set()
            case e.Forget(ids):
                self._unstored.difference_update(ids)
                self._spool.forget(ids)  # written with the next report: a repeat does no harm
            case Load():
                self._link.publish(self._load_topic, encode(instruction))
            case e.Pace():
                self._runner.pace(instruction)
            case e.Halt():
                self._runner.halt(instruction)
            case e.Fill():
                self._runner.fill(instruction)
            case e.PowerOff():
                self._off.set()

    def _wake(self, now_ms: int, at_ms: int) -> None:
        if self._timer:
            self._timer.cancel()
        if at_ms <= now_ms:
            self._timer = self._loop.call_soon(self.handle, Tick())
        else:
            self._timer = self._loop.call_at((at_ms + 1) / 1000, self.handle, Tick())

    async def _miss_controller(self) -> None:
        """Without a throttle nothing runs, and nothing else would say why."""
        while True:
            silent_s = 0
            while silent_s < _MISSED_AFTER_S:
                await asyncio.sleep(1)
                silent_s = silent_s + 1 if self._link.connected and not self._core.leased else 0
            log.warning(
                "no controller of %s is heard, so this board runs no jobs. Check the heater's "
                "name, and that its controller is on and uses this broker. A computer without one "
                "can run `hypocaust heat`",
                self._heater,
            )
            while not self._core.leased:
                await asyncio.sleep(1)
            log.info("the controller of %s is heard", self._heater)

    async def _write(self) -> None:
        """A report leaves only after everything in it is on disk."""
        last = False
        while not last:
            await self._to_write.wait()
            self._to_write.clear()
            last, reports = self._closed, list(self._reports)
            self._reports.clear()
            await self._spool.flush()
            for report in reports:
                self._link.publish(self._report_topic, encode(report))

    async def _leave(self, shutdown_s: float) -> None:
        self.handle(e.Leaving())
        await _until(lambda: self._core.idle, shutdown_s)
        for id in list(self._launched):
            self._runner.halt(e.Halt(id, 0))
        await _until(lambda: self._core.idle, _PACKED_WITHIN_S)
        if self._outbox:
            await self._outbox.empty(stall_s=shutdown_s)
        self.handle(e.Connected())  # a last report, with the totals to date
        await asyncio.sleep(0)
        await _until(lambda: not (self._unstored and self._link.connected), _STORED_WITHIN_S)


async def _until(condition: Callable[[], bool], within_s: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(within_s):
            while not condition():
                await asyncio.sleep(0.01)

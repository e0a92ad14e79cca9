"""One command and all its descendants, as the agent sees them through their warden."""

import asyncio
import errno
import json
import os
import signal
import socket
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from hypocaust.board.berths import Berth
from hypocaust.board.output import Capture
from hypocaust.board.sandbox import Invocation
from hypocaust.board.tree import PROCESSES_MAX
from hypocaust.board.wardens import Engagement, Warden, Wardens
from hypocaust.wire import reasons
from hypocaust.wire.reasons import Reason

_ANSWER_S = 5
_REPEAT_S = 0.2  # an unchanged duty only shows that we are alive


@dataclass(slots=True, frozen=True)
class Exit:
    status: int | None  # None: it was killed from our side, or the board is at fault
    reason: Reason = reasons.NONE


class Turn(NamedTuple):
    """An instance that runs in a berth's sandbox, and may leave it standing there."""

    berth: Berth
    instance: int
    attempt: int


@dataclass(slots=True)
class _Heard:
    """What a warden has said of its command."""

    pid: int = 0
    ended: bool = False
    stands: bool = False  # its sandbox waits for another turn
    status: int | None = None
    excess: str = ""
    unstarted: bool = False  # bubblewrap did not get as far as the command
    unstartable: int = 0  # the command's error number
    fault: int = 0  # the warden's own


class ProcessTree:
    """Starts paused. Call `pace` at least every few seconds, or the warden pauses it again.

    It is pinned to `cpus`, if there are any. Without `wardens` it starts one of its own.
    A `lasting` one may have any number of processes, and `terminate` ends them all.
    """

    def __init__(
        self,
        cpus: Sequence[int] = (),
        memory_mb: int | None = None,
        wardens: Wardens | None = None,
        lasting: bool = False,
    ) -> None:
        self.cpu_ms = 0
        self.memory_mb = 0  # in use now, with shared pages counted once
        self.counted_s: float | None = None  # when cpu_ms was true; None unless the command runs
        self._cpus, self._limit_mb = list(cpus), memory_mb or 0
        self._wardens = wardens or Wardens(keep_s=0)
        self._lasting = lasting
        self._line: socket.socket | None = None
        self._paced: tuple[int, float] | None = None  # the duty that was last sent, and when
        self._duty_pm = 0
        self._killed = self._terminated = False
        self.written_bytes = 0  # to anything, pipes too; known once it has ended
        self._freezes = 0
        self._questions: dict[str, asyncio.Future[int]] = {}  # by the number each was asked under
        self._asked = 0

    def pace(self, duty_pm: int, then: str = "") -> None:
        self._duty_pm = duty_pm
        now_s, duty_pm = time.monotonic(), 0 if self._freezes else duty_pm
        if not self._paced or self._paced[0] != duty_pm or now_s > self._paced[1] + _REPEAT_S:
            self._paced = duty_pm, now_s
            self._say(f"duty {duty_pm}\n{then}".rstrip())

    @asynccontextmanager
    async def frozen(self) -> AsyncIterator[bool]:
        """Pause the tree for the length of the block. Gives whether all of it has come to rest."""
        self._freezes += 1
        try:
            self.pace(self._duty_pm)
            yield bool(await self._ask("still"))
        finally:
            self._freezes -= 1
            self.pace(self._duty_pm)

    async def unlinked_bytes(self) -> int:
        """The size of the files that it holds open or mapped, and that have no name."""
        return await self._ask("unlinked")

    def terminate(self) -> None:
        """Send SIGTERM to the command's first process."""
        self._terminated = True
        self._say("term")

    def kill(self) -> None:
        self._killed = True
        if self._line:
            with suppress(OSError):
                self._line.shutdown(socket.SHUT_WR)

    async def run(
        self, invocation: Invocation, stdout: Capture, stderr: Capture, turn: Turn | None = None
    ) -> Exit:
        """Returns, or is cancelled, only when every process of the command's is gone."""
        if self._killed or self._terminated:
            return Exit(None, reasons.BOARD_FAULT)
        earlier, heard, order = len(stderr.text()), _Heard(), b""
        if turn and turn.berth.engagement:
            engagement, turn.berth.engagement = turn.berth.engagement, None
        else:
            engagement = Engagement(self._wardens, turns=turn is not None)
            order = self._order(invocation, engagement.warden)
        try:
            async with stdout.draining(engagement.out), stderr.draining(engagement.err):
                begin = f"turn {turn.instance} {turn.attempt}" if turn else ""
                await self._converse(engagement.line, order, begin, heard)
        finally:
            self._line = self.counted_s = None
            self.memory_mb = 0
            for question in list(self._questions):
                self._answer(question, 0)
            if turn and heard.stands and not self._killed:
                turn.berth.engagement = engagement
            else:
                await engagement.close(fit=heard.ended and not (heard.fault or heard.stands))
        return self._exit(heard, invocation.program, stderr.text()[earlier:])

    def _order(self, invocation: Invocation, warden: Warden) -> bytes:
        order = {
            "command": invocation.command,
            "environment": dict(invocation.environment),
            "folder": str(invocation.folder),
            "walls": invocation.walls,
            "filter": str(invocation.filter),
            "cpus": self._cpus,
            "memory_bytes": self._limit_mb << 20,
            "group": warden.group,
            "idle": self._wardens.idle,
            "lasting": self._lasting,
        }
        return json.dumps(order).encode() + b"\n"

    async def _converse(self, line: socket.socket, order: bytes, begin: str, heard: _Heard) -> None:
        loop, unread = asyncio.get_running_loop(), b""
        with suppress(ConnectionError):
            if order:
                await loop.sock_sendall(line, order)
            self._line, self._paced = line, None
            if self._killed or self._terminated:
                self.kill()
            self.pace(self._duty_pm, then=begin)
            while not heard.ended and (block := await loop.sock_recv(line, 4096)):
                *lines, unread = (unread + block).split(b"\n")
                for text in lines:
                    self._hear(text.decode().split(), heard)
        if heard.pid and not heard.ended:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(heard.pid, signal.SIGKILL)

    def _hear(self, words: list[str], heard: _Heard) -> None:
        match words:
            case ["pid", pid]:
                heard.pid, self.counted_s = int(pid), time.monotonic()
            case ["cpu", cpu_ms]:
                self.cpu_ms, self.counted_s = int(cpu_ms), time.monotonic()
            case ["uses", used_bytes]:
                self.memory_mb = int(used_bytes) >> 20
            case ["wrote", written_bytes]:
                self.written_bytes = int(written_bytes)
            case ["answer", question, number]:
                self._answer(question, int(number))
            case ["unstartable", number]:
                heard.unstartable = int(number)
            case ["unstarted"]:
                heard.unstarted = True
            case ["fault", number]:
                heard.fault = int(number)
            case ["processes"]:
                heard.excess = f"more than {PROCESSES_MAX} processes"
            case ["memory", peak_bytes]:
                heard.excess = (
                    f"memory limit: it reached {(int(peak_bytes) >> 20) + 1} MB, "
                    f"over its limit of {self._limit_mb} MB"
                )
            case ["done", status]:
                heard.ended, heard.stands, heard.status = True, True, int(status)
            case ["end", status]:
                heard.ended, heard.status = True, None if status == "-" else int(status)

    @staticmethod
    def _exit(heard: _Heard, program: str, complaint: str) -> Exit:
        if heard.fault:
            raise OSError(heard.fault, os.strerror(heard.fault))
        if not heard.ended:
            return Exit(None, reasons.BOARD_FAULT.saying("the process that watched it died"))
        if heard.status is None or not heard.pid:
            return Exit(None, reasons.BOARD_FAULT)
        if heard.excess:
            return Exit(heard.status, reasons.OVER_LIMIT.saying(heard.excess))
        if heard.unstartable:
            return _cannot_run(program, heard.unstartable)
        if heard.unstarted and heard.status == 1:
            return _never_started(program, complaint)
        return Exit(heard.status)

    async def _ask(self, about: str) -> int:
        """The warden's answer, or 0 if there is none."""
        if not self._line:
            return 0
        self._asked += 1
        question = str(self._asked)
        answer = self._questions[question] = asyncio.Future[int]()
        self._say(f"{about} {question}")
        try:
            await asyncio.wait([answer], timeout=_ANSWER_S)
        finally:
            self._answer(question, 0)
        return answer.result()

    def _answer(self, question: str, number: int) -> None:
        if answer := self._questions.pop(question, None):
            answer.set_result(number)

    def _say(self, text: str) -> None:
        if self._line and not self._killed:
            with suppress(OSError):
                self._line.send(text.encode() + b"\n")


def _cannot_run(program: str, number: int) -> Exit:
    if number == errno.ENOENT:
        return Exit(127, reasons.JOB_FAULT.saying(f"{program[:100]}: no such program on the board"))
    why = os.strerror(number)
    return Exit(126, reasons.JOB_FAULT.saying(f"{program[:100]}: cannot be run: {why}"))


def _never_started(program: str, complaint: str) -> Exit:
    """Bubblewrap gives no error number, only its text, from which the number is looked up."""
    if complaint.startswith("bwrap: execvp "):
        numbers = {os.strerror(number): number for number in errno.errorcode}
        why = complaint.strip().rpartition(": ")[2]
        return _cannot_run(program, numbers.get(why, errno.ENOEXEC))
    if complaint.startswith("bwrap: Can't chdir"):  # only an image names another folder
        return Exit(126, reasons.JOB_FAULT.saying("its image's working folder cannot be entered"))
    return Exit(None, reasons.BOARD_FAULT.saying(f"the sandbox failed: {complaint.strip()}"))

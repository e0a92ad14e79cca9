"""One command and all its descendants, as the agent sees them through their warden."""

import asyncio
import errno
import os
import signal
import socket
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from hypocaust.board import sandbox
from hypocaust.board.output import Capture
from hypocaust.board.sandbox import Invocation
from hypocaust.wire import reasons
from hypocaust.wire.reasons import Reason

_WARDEN = (sys.executable, "-I", "-S", str(Path(__file__).with_name("warden.py")))
_ANSWER_S = 5


@dataclass(slots=True, frozen=True)
class Exit:
    status: int | None  # None: it was killed from our side, or the board is at fault
    reason: Reason = reasons.NONE


class ProcessTree:
    """Starts paused. Call `pace` at least every few seconds, or the warden pauses it again."""

    def __init__(self, cpu: int | None = None, memory_mb: int | None = None) -> None:
        self.cpu_ms = 0
        self.counted_s: float | None = None  # when cpu_ms was true; None unless the command runs
        self._limits = str(-1 if cpu is None else cpu), str(memory_mb or 0)
        self._line: asyncio.StreamWriter | None = None
        self._duty_pm = 0
        self._killed = self._terminated = False
        self.written_bytes = 0  # to anything, pipes too; known once it has ended
        self._freezes = 0
        self._questions: dict[str, asyncio.Future[int]] = {}  # by the number each was asked under
        self._asked = 0

    def pace(self, duty_pm: int) -> None:
        self._duty_pm = duty_pm
        self._say(f"duty {0 if self._freezes else duty_pm}")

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
                self._line.write_eof()

    async def run(self, invocation: Invocation, stdout: Capture, stderr: Capture) -> Exit:
        """Returns, or is cancelled, only when every process is gone."""
        ours, theirs = socket.socketpair()
        reader, line = await asyncio.open_connection(sock=ours)
        heard, told = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)  # bubblewrap's two lines of status
        with theirs, closing(line), open(heard, "rb") as status, open(told, "wb"):
            earlier = len(stderr.text())
            async with stdout.draining() as out, stderr.draining() as err:
                warden = await self._spawn(invocation, theirs, told, (out, err))
                theirs.close()
                self._line = line
                if self._killed or self._terminated:
                    line.write_eof()
                    self._killed = True
                self.pace(self._duty_pm)
                try:
                    end = await self._listen(reader, invocation.program)
                finally:
                    self._line = self.counted_s = None
                    line.close()
                    for question in list(self._questions):
                        self._answer(question, 0)
                    with suppress(TimeoutError):
                        await asyncio.wait_for(warden.wait(), 10)
            ran = b'"exit-code"' in (status.read() or b"")
            if invocation.sandboxed and end.status == 1 and not ran:
                return _never_started(invocation.program, stderr.text()[earlier:])
        return end

    async def _spawn(
        self, invocation: Invocation, line: socket.socket, status: int, pipes: tuple[int, int]
    ) -> asyncio.subprocess.Process:
        command, environment = list(invocation.command), dict(invocation.environment)
        if invocation.sandboxed:
            command[1:1] = ["--json-status-fd", str(status), "--unsetenv", "LD_LIBRARY_PATH"]
        if libraries := os.environ.get("LD_LIBRARY_PATH"):  # our interpreter may need it
            environment["LD_LIBRARY_PATH"] = libraries
        return await asyncio.create_subprocess_exec(
            *_WARDEN,
            *self._limits,
            str(sandbox.DEPTH if invocation.sandboxed else 0),
            *command,
            stdin=line.fileno(),
            stdout=pipes[0],
            stderr=pipes[1],
            pass_fds=[status] if invocation.sandboxed else [],
            cwd=invocation.folder,
            env=environment,
            start_new_session=True,  # a signal to the agent's group must spare its wardens
        )

    async def _listen(self, reader: asyncio.StreamReader, program: str) -> Exit:
        group, unstartable = 0, None
        with suppress(ConnectionError):
            async for line in reader:
                match line.decode().rstrip().split(" ", 2):
                    case ["pid", pid]:
                        group, self.counted_s = int(pid), time.monotonic()
                    case ["cpu", cpu_ms]:
                        self.cpu_ms, self.counted_s = int(cpu_ms), time.monotonic()
                    case ["wrote", written_bytes]:
                        self.written_bytes = int(written_bytes)
                    case ["answer", question, number]:
                        self._answer(question, int(number))
                    case ["unstartable", number]:
                        unstartable = _cannot_run(program, int(number))
                    case ["end", "-", *_]:
                        return Exit(None, reasons.BOARD_FAULT)
                    case ["end", status]:
                        return unstartable or Exit(int(status))
                    case ["end", status, limit]:
                        return unstartable or Exit(int(status), reasons.OVER_LIMIT.saying(limit))
        if group:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(group, signal.SIGKILL)
        return Exit(None, reasons.BOARD_FAULT.saying("the process that watched it died"))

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
        if self._line and not self._killed and not self._line.is_closing():
            # Straight to the socket: a warden that has just left must not break its last words.
            with suppress(OSError):
                os.write(self._line.get_extra_info("socket").fileno(), text.encode() + b"\n")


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
    return Exit(None, reasons.BOARD_FAULT.saying(f"the sandbox failed: {complaint.strip()}"))

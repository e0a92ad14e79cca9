"""A board's wardens, which are started when needed and kept a little while for the next job."""

import asyncio
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from hypocaust.board import cgroups
from hypocaust.board.turns import TURNS

_COMMAND = (sys.executable, "-S", "-P", "-m", "hypocaust.board.warden")
_KEEP_S = 5
_LEAVE_WITHIN_S = 10


class Warden:
    """The agent's end of one warden process."""

    def __init__(self, delegated: str | None) -> None:
        environment = {"PYTHONPATH": str(Path(__file__).parents[2]), "PYTHONUTF8": "1"}
        if libraries := os.environ.get("LD_LIBRARY_PATH"):  # our interpreter may need it
            environment["LD_LIBRARY_PATH"] = libraries
        self.socket, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                _COMMAND,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd="/",
                env=environment,
                start_new_session=True,  # a signal to the agent's group must spare its wardens
            )
        self.group = delegated and cgroups.group_of(delegated, self.process.pid)
        self.idle_since_s = 0.0

    async def dismiss(self) -> None:
        """Returns once it has gone, and so its tree."""
        self.socket.close()
        give_up_s = time.monotonic() + _LEAVE_WITHIN_S
        while self.process.poll() is None and time.monotonic() < give_up_s:
            await asyncio.sleep(0.005)
        if self.group:
            await asyncio.to_thread(cgroups.destroy, self.group)


class Wardens:
    """With a `delegated` control group, each job gets a group of its own in it.

    With `idle`, commands get only the CPU time that nothing else wants.
    """

    def __init__(
        self, delegated: str | None = None, keep_s: float = _KEEP_S, idle: bool = False
    ) -> None:
        self.delegated, self._keep_s, self.idle = delegated, keep_s, idle
        self._idle: list[Warden] = []  # the longest idle first

    def engage(self, kind: bytes, *descriptors: int) -> Warden:
        """Hand a line, stdout and stderr to a warden that has nothing to watch."""
        while self._idle:
            warden = self._idle.pop()
            with suppress(OSError):
                socket.send_fds(warden.socket, [kind], descriptors)
                return warden
            warden.socket.close()  # it has died
        warden = Warden(self.delegated)
        socket.send_fds(warden.socket, [kind], descriptors)
        return warden

    async def release(self, warden: Warden, fit: bool) -> None:
        """A `fit` one has said that its tree is gone, and can take another."""
        if fit and self._keep_s:
            warden.idle_since_s = time.monotonic()
            self._idle.append(warden)
        else:
            await warden.dismiss()

    async def run(self) -> None:
        """Dismiss those that stay idle, until cancelled."""
        while True:
            await asyncio.sleep(self._keep_s / 5)
            while self._idle and self._idle[0].idle_since_s < time.monotonic() - self._keep_s:
                await self._idle.pop(0).dismiss()

    async def close(self) -> None:
        idle, self._idle = self._idle, []
        await asyncio.gather(*(warden.dismiss() for warden in idle))


class Engagement:
    """A warden's watch as the agent holds it: a line, and pipes for stdout and stderr."""

    def __init__(self, wardens: Wardens, turns: bool) -> None:
        with ExitStack() as held:
            self.line, theirs = socket.socketpair()
            held.enter_context(self.line).setblocking(False)
            with theirs:
                (self.out, out), (self.err, err) = _pipe(held), _pipe(held)
                self.warden = wardens.engage(TURNS if turns else b".", theirs.fileno(), out, err)
            self._wardens, self._held = wardens, held.pop_all()

    async def end(self) -> None:
        """Take down a sandbox that stands between two turns."""
        loop, said = asyncio.get_running_loop(), b""
        with suppress(OSError):  # which a time-out is too
            self.line.shutdown(socket.SHUT_WR)
            async with asyncio.timeout(_LEAVE_WITHIN_S):
                while block := await loop.sock_recv(self.line, 4096):
                    said += block
        await self.close(fit=b"\nend " in said)

    async def close(self, fit: bool) -> None:
        self._held.close()
        await self._wardens.release(self.warden, fit)


def _pipe(held: ExitStack) -> tuple[int, int]:
    """Its writing end stays open here too, so that the other never reads as ended."""
    ends = os.pipe()
    for end in ends:
        held.callback(os.close, end)
    os.set_blocking(ends[0], False)
    return ends

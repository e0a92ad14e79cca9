"""A warden's watch over a sandbox in which the instances of one job take turns.

A shell stands in the sandbox and starts the command each time it is told an index. It is within
the job's reach, so only the exit status is taken from it. The warden itself sees that a turn has
left no process behind, and if one has, it ends the sandbox as it would any other.
"""

import socket
import time
from contextlib import suppress

from hypocaust.board import spawn
from hypocaust.board.watch import Signals, Watch, written_bytes

TURNS = b"t"
SHELL = "/bin/sh"
# `exec` runs the real program, and never a built-in of the same name.
_LOOP = """exec 3>&2 2>/dev/null; trap : HUP INT TERM
while read -r HYPOCAUST_INDEX HYPOCAUST_ATTEMPT; do
    (exec "$@" </dev/null 2>&3 3>&-)
    echo $? >&0
done
"""
_STANDING = 3  # bubblewrap, its init and the shell


class TurnWatch(Watch):
    def __init__(self, signals: Signals, line: int, out: int, err: int) -> None:
        super().__init__(signals, line, out, err)
        self._shell, self._its_end = socket.socketpair()
        self._shell.setblocking(False)
        self._next = b""
        self._in_turn = False
        self._shell_written_bytes = 0

    def _obey(self, words: list[str]) -> None:
        if words[0] == "turn":
            self._next = " ".join(words[1:]).encode() + b"\n"
        else:
            super()._obey(words)

    def _spawn(self) -> tuple[int, int]:
        order = self._order | {"command": [SHELL, "-c", _LOOP, "sh", *self._order["command"]]}
        with self._its_end:
            return spawn.sandboxed(order, *self._streams, self._tree.adopt, self._its_end.fileno())

    def _step(self) -> float:
        wait_s = super()._step()
        if self._next and self._child and self._running and not self._ending:
            with suppress(OSError):
                self._shell.send(self._next)
                self._next, self._in_turn = b"", True
                self._say(f"pid {self._child}")
        return wait_s

    def _wait(self, timeout_s: float) -> None:
        shell = [self._shell.fileno()] * self._in_turn
        ready = self._signals.wait(timeout_s, self._line, *shell)
        if self._line in ready:
            self._hear()
        if shell and shell[0] in ready:
            self._end_turn()

    def _end_turn(self) -> None:
        said, self._in_turn = b"", False
        with suppress(OSError):
            said = self._shell.recv(16).strip()
        if not said.isdigit() or int(said) > 255:  # the shell has gone, and bubblewrap will follow
            self._shell.close()
            return
        self._tree.scan()
        shell = self._tree.at_depth(_STANDING - 1, self._child)
        if self._ending or len(self._tree.members) != _STANDING or not shell:
            self._status, self._ending = int(said), True
            return
        self._count()
        wrote_bytes = written_bytes(shell[0]) - self._shell_written_bytes
        self._say(self._cpu(), f"wrote {wrote_bytes}", f"done {int(said)}")
        self._shell_written_bytes += wrote_bytes
        self._earlier_bytes += wrote_bytes
        self._earlier_ms = round(1000 * self._cpu_s)
        self._reported_s = time.monotonic()

    def _destroy(self) -> None:
        self._shell.close()
        self._its_end.close()
        super()._destroy()

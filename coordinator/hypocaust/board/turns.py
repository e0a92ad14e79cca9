"""A warden's watch over a sandbox in which the instances of one job take turns.

A shell stands in the sandbox and starts the command each time it is told an index. It is within
the job's reach, so only the exit status is taken from it. The warden itself sees that a turn has
left no process and no POSIX message queue behind, and has not used `localhost`, whose ports stay
taken for a minute. Otherwise it ends the sandbox as it would any other, and so too if the shell
sees a System V object.
"""

import fcntl
import os
import socket
import time
from contextlib import suppress

from hypocaust.board import spawn
from hypocaust.board.watch import Signals, Watch, written_bytes

TURNS = b"t"
SHELL = "/bin/sh"
QUEUES = "/dev/mqueue"  # where a sandbox shows its POSIX message queues
# `exec` runs the real program, and never a built-in of the same name.
_LOOP = """exec 3>&2 2>/dev/null; trap : HUP INT QUIT USR1 USR2 PIPE ALRM TERM
report() {
    local kind line
    for kind in shm sem msg; do
        { read -r line && read -r line; } </proc/sysvipc/$kind && echo $1 littered && return
    done
    echo $1
}
while read -r HYPOCAUST_INDEX HYPOCAUST_ATTEMPT; do
    (exec "$@" </dev/null 2>&3 3>&-)
    report $? >&0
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
            for stream in self._streams:  # the last turn may have left it non-blocking
                fcntl.fcntl(stream, fcntl.F_SETFL, 0)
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
        said, littered, self._in_turn = b"", b"", False
        with suppress(OSError):
            said, _, littered = self._shell.recv(16).strip().partition(b" ")
        if not said.isdigit() or int(said) > 255:  # the shell has gone, and bubblewrap will follow
            self._shell.close()
            return
        self._tree.scan()
        shell = self._tree.at_depth(_STANDING - 1, self._child)
        alone = shell and len(self._tree.members) == _STANDING
        as_new = alone and not (littered or _has_queues(shell[0]) or self._used_localhost(shell[0]))
        if self._ending or not as_new:
            self._status, self._ending = int(said), True
            return
        self._count()
        wrote_bytes = written_bytes(shell[0]) - self._shell_written_bytes
        self._say(self._cpu(), f"wrote {wrote_bytes}", f"done {int(said)}")
        self._shell_written_bytes += wrote_bytes
        self._earlier_bytes += wrote_bytes
        self._earlier_ms = round(1000 * self._cpu_s)
        self._reported_s = time.monotonic()

    def _used_localhost(self, shell: int) -> bool:
        if "--share-net" in self._order["walls"]:  # a new sandbox would have the same one
            return False
        with suppress(OSError, IndexError), open(f"/proc/{shell}/net/dev", "rb") as counts:
            return counts.read().partition(b" lo:")[2].split()[0] != b"0"
        return True

    def _destroy(self) -> None:
        self._shell.close()
        self._its_end.close()
        super()._destroy()


def _has_queues(shell: int) -> bool:
    try:
        return bool(os.listdir(f"/proc/{shell}/root{QUEUES}"))
    except OSError as error:  # a kernel without such queues has no such folder
        return not isinstance(error, FileNotFoundError)

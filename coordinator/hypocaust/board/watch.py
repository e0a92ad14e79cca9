"""A warden's watch over one command: its pace, its limits and its end. See warden.py."""

import json
import os
import select
import signal
import time
from contextlib import suppress

from hypocaust.board import cgroups, spawn
from hypocaust.board.fuses import Fuses
from hypocaust.board.tree import PROCESSES_MAX, Tree, send, unlinked_bytes

PERIOD_S = 0.1
SILENCE_S = 5.0
_REST_WITHIN_S = 3.0
_REPORT_EVERY_S = 0.09  # at every period, so that short jobs' energy can be told apart
_COLLAPSE_S = 0.05  # a sandbox whose command has ended falls in by itself
GRACE_S = 20  # for a lasting command that is asked to end: BOINC gives its own tasks 15
_ORPHAN_GRACE_S = 3  # for one whose agent has gone
# bubblewrap and its init stand above the command. The init stays because a command that was PID 1
# itself would ignore SIGTERM; the warden inherits and reaps it, so no CPU time goes missing.
_SANDBOX_DEPTH = 2


class Signals:
    """Makes signals something that `select` can wait for."""

    def __init__(self) -> None:
        self.dismissed = False
        self._woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(self, "dismissed", True))

    def wait(self, timeout_s: float | None, *descriptors: int) -> list[int]:
        """Wait for a signal or for input, and return the descriptors that have input."""
        ready = select.select([self._woken, *descriptors], [], [], timeout_s)[0]
        if self._woken in ready:
            os.read(self._woken, 4096)
        return [each for each in descriptors if each in ready]


class Watch:
    """One command, from its order until its last process has gone."""

    def __init__(self, signals: Signals, line: int, out: int, err: int) -> None:
        self._signals, self._line, self._streams = signals, line, (out, err)
        self._order: spawn.Order = {}
        self._tree, self._fuses = Tree(), Fuses()
        self._child = 0
        self._outcome: int | None = None  # a pipe that tells whether the command started
        self._status: int | None = None
        self._excess = ""
        self._ending = self._term_wanted = False
        self._running = True
        self._duty = self._credit_s = self._reaped_s = self._cpu_s = 0.0
        self._heard_s = self._paced_s = self._reported_s = time.monotonic()
        self._inspected_s = 0.0
        self._earlier_ms, self._earlier_bytes = 0, written_bytes()  # not this command's
        self._unread = b""

    def run(self) -> None:
        os.set_blocking(self._line, False)  # an agent that reads nothing must not hold us up
        try:
            while not (self._ending or self._signals.dismissed):
                self._wait(self._step())
                self._reap()
        finally:
            status = self._status
            try:
                if self._order.get("lasting"):
                    self._see_off()
            finally:
                self._destroy()
        words = [
            self._cpu(),
            f"wrote {written_bytes() - self._earlier_bytes}",
            self._start_failure(),
        ]
        if self._excess:
            status = 128 + signal.SIGKILL
        self._say(*filter(None, [*words, self._excess]), f"end {'-' if status is None else status}")

    def _wait(self, timeout_s: float) -> None:
        if self._signals.wait(timeout_s, self._line):
            self._hear()

    def _hear(self) -> None:
        try:
            heard = os.read(self._line, 1 << 16)
        except ConnectionError:
            heard = b""
        self._ending |= not heard
        self._heard_s = time.monotonic()
        *lines, self._unread = (self._unread + heard).split(b"\n")
        for line in lines:
            if self._order:
                self._obey(line.decode().split())
            else:
                self._order = json.loads(line)

    def _obey(self, words: list[str]) -> None:
        match words:
            case ["term"]:
                self._term_wanted = True
                self._ending |= self._order["lasting"]
            case ["duty", duty_pm]:
                self._duty = int(duty_pm) / 1000
            case ["still", question]:
                self._say(f"answer {question} {self._still():d}")
            case ["unlinked", question]:
                size_bytes = unlinked_bytes(list(self._tree.members), self._order["folder"])
                self._say(f"answer {question} {size_bytes}")

    def _still(self) -> bool:
        """Stop the tree, and say whether it came to rest in a few seconds."""
        give_up_s, self._running = time.monotonic() + _REST_WITHIN_S, False
        while time.monotonic() < give_up_s:
            self._tree.stop()
            if self._tree.at_rest():
                return True
            time.sleep(0.005)
        return False

    def _step(self) -> float:
        """Pace and inspect the tree, and return how long it can be left."""
        now_s = time.monotonic()
        duty = self._duty if now_s < self._heard_s + SILENCE_S else 0
        if not self._child:
            self._ending |= self._term_wanted
            if duty and not self._ending:
                self._running, self._paced_s, self._reported_s = True, now_s, now_s
                self._credit_s = duty * (1 - duty) * PERIOD_S
                self._start()
            if self._ending or not self._child:
                return 0 if self._ending else SILENCE_S
            self._inspected_s = now_s
            return PERIOD_S * duty
        left_s = self._inspected_s + PERIOD_S - now_s
        if duty == 1 and self._running and left_s > 0 and not self._term_wanted:
            return left_s
        self._inspected_s = now_s
        wait_s = self._pace(now_s, duty)
        if not self._order["walls"]:
            self._fuses.cover(self._tree.process_groups())
        limit_bytes = self._order["memory_bytes"]
        used_bytes = self._tree.memory_bytes(limit_bytes)
        if len(self._tree.members) > PROCESSES_MAX and not self._order["lasting"]:
            self._excess = "processes"
        elif 0 < limit_bytes < used_bytes:
            self._excess = f"memory {used_bytes}"
        depth = _SANDBOX_DEPTH if self._order["walls"] else 0
        if self._term_wanted and (target := self._tree.at_depth(depth, self._child)):
            self._term_wanted = False
            send(target, signal.SIGTERM)
        self._count()
        if now_s >= self._reported_s + _REPORT_EVERY_S:
            self._reported_s = now_s
            self._say(self._cpu(), f"uses {used_bytes}")
        self._ending |= bool(self._excess)
        return 0 if self._ending else wait_s

    def _start(self) -> None:
        order = self._order
        try:
            if order["group"]:
                self._tree = cgroups.GroupTree(order["group"], order["cpus"], order["memory_bytes"])
            self._child, self._outcome = self._spawn()
        except OSError as error:
            self._ending = self._signals.dismissed = True  # the next job gets a fresh warden
            self._say(f"fault {error.errno}")
        else:
            self._say(f"pid {self._child}")

    def _spawn(self) -> tuple[int, int]:
        start = spawn.sandboxed if self._order["walls"] else spawn.plain
        return start(self._order, *self._streams, self._tree.adopt)

    def _start_failure(self) -> str:
        if self._outcome is None:
            return ""
        with open(self._outcome, "rb", buffering=0) as pipe:
            said = pipe.read(4096) or b""
        if self._order["walls"]:
            return "" if b'"exit-code"' in said else "unstarted"
        return f"unstartable {said.decode()}" if said else ""

    def _pace(self, now_s: float, duty: float) -> float:
        """Credit grows at the duty and is spent by running, so a late wake-up is paid back."""
        self._credit_s += (duty - self._running) * (now_s - self._paced_s)
        self._credit_s = max(-5 * PERIOD_S, min(PERIOD_S, self._credit_s))
        self._paced_s = now_s
        burst_s = duty * (1 - duty) * PERIOD_S
        run = duty >= 1 or (duty > 0 and self._credit_s > (0 if self._running else burst_s))
        if run:
            self._tree.scan()
            if not self._running:
                self._tree.resume()
        else:
            self._tree.stop()  # again and again: a process can arrange its own SIGCONT
        self._running = run
        if duty in (0, 1):
            return PERIOD_S
        wait_s = self._credit_s / (1 - duty) if run else (burst_s - self._credit_s) / duty
        return min(PERIOD_S, wait_s + 0.0005)

    def _reap(self) -> bool:
        """Collect the dead, and say whether anyone is left."""
        while True:
            try:
                pid, status, usage = os.wait4(-1, os.WNOHANG)
            except ChildProcessError:
                self._ending |= self._status is not None
                return False
            if not pid:
                return True
            self._reaped_s += usage.ru_utime + usage.ru_stime
            if pid == self._child:
                code = os.waitstatus_to_exitcode(status)
                self._status = code if code >= 0 else 128 - code
                # A lasting command that exits well may only have put itself in the background.
                self._ending |= bool(code) or not self._order["lasting"]

    def _see_off(self) -> None:
        """A lasting command has state to save: all of it gets SIGTERM, and a little time."""
        if not self._reap():
            return
        give_up_s = time.monotonic() + (GRACE_S if self._term_wanted else _ORPHAN_GRACE_S)
        self._tree.scan()
        depths = range(_SANDBOX_DEPTH if self._order["walls"] else 0)
        walls = [pid for depth in depths for pid in self._tree.at_depth(depth, self._child)]
        send([pid for pid in self._tree.members if pid not in walls], signal.SIGTERM)
        self._tree.resume()
        while self._reap() and (left_s := give_up_s - time.monotonic()) > 0:
            self._signals.wait(left_s)

    def _destroy(self) -> None:
        if self._status is not None and self._order["walls"]:
            give_up_s = time.monotonic() + _COLLAPSE_S
            while self._reap() and (left_s := give_up_s - time.monotonic()) > 0:
                self._signals.wait(left_s)
        while self._reap():
            self._tree.stop()
            self._count()
            self._tree.kill()
            time.sleep(0.002)
        self._tree.members = {}
        self._fuses.cover(set())
        self._count()
        if peak_bytes := self._tree.killed_at_bytes():
            self._excess = f"memory {peak_bytes}"
        self._tree.close()

    def _count(self) -> None:
        self._cpu_s = max(self._cpu_s, self._tree.cpu_s(self._reaped_s))

    def _cpu(self) -> str:
        return f"cpu {round(1000 * self._cpu_s) - self._earlier_ms}"

    def _say(self, *lines: str) -> None:
        with suppress(OSError):
            os.write(self._line, "\n".join([*lines, ""]).encode())


def written_bytes(pid: int | str = "self") -> int:
    """By a process and all that it has reaped."""
    with suppress(OSError, IndexError), open(f"/proc/{pid}/io", "rb", buffering=0) as counts:
        return int(counts.read(4096).partition(b"wchar:")[2].split()[0])
    return 0

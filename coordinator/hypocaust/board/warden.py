"""A small process that stands between the agent and one command, and answers for its whole tree.

As a subreaper it inherits every orphan, so forking and `setsid` escape nothing. It slows the tree
by stopping and continuing it, and kills it when its line to the agent closes, which the kernel
does even for an agent that got SIGKILL. If the agent only falls silent, the tree is paused.

    usage: warden.py CPU MEMORY_MB DEPTH COMMAND...
    hears: "duty PER_MILLE", "term", "still QUESTION", "unlinked QUESTION"
    says:  "pid PID", "cpu MS", "unstartable ERRNO", "answer QUESTION NUMBER",
           "wrote BYTES", and last "end STATUS|- REASON"

It is run as a script for every attempt, so it imports little, and nothing of Hypocaust's.
"""

import ctypes
import os
import select
import signal
import sys
import time
from contextlib import suppress

PERIOD_S = 0.1
SILENCE_S = 5.0
PROCESSES_MAX = 512
_REST_WITHIN_S = 3.0
_REPORT_EVERY_S = 0.09  # at every period, so that short jobs' energy can be told apart
_LINE = 0  # a socket, on standard input
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_PARENT, _CPU, _STARTED, _RESIDENT = 1, slice(11, 15), 19, 21  # in /proc/PID/stat


def _stat(pid: int | str) -> list[bytes] | None:
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            return file.read(2048).rpartition(b")")[2].split() or None
    except OSError:
        return None


class Tree:
    """Our descendants, parents first. A stranger's entry in /proc is read only once."""

    def __init__(self) -> None:
        self.members: dict[int, list[bytes]] = {}
        self._strangers = {0} | self._listing()

    @staticmethod
    def _listing() -> set[int]:
        return {int(name) for name in os.listdir("/proc") if name.isdigit()}

    def scan(self) -> None:
        members = {}
        for pid, before in self.members.items():
            if (stat := _stat(pid)) and stat[_STARTED] == before[_STARTED]:
                members[pid] = stat
        listing = self._listing()
        self._strangers &= listing | {0}
        for pid in sorted(listing - self._strangers - members.keys()):
            stat = _stat(pid)
            parent = int(stat[_PARENT]) if stat else 0
            if stat and (parent == os.getpid() or parent in members):
                members[pid] = stat
            elif parent in self._strangers:
                self._strangers.add(pid)
        self.members = members

    def stop(self) -> None:
        """Go on until no member has had time to fork another."""
        stopped: set[int] = set()
        while len(stopped) <= PROCESSES_MAX:
            self.scan()
            if not (fresh := [pid for pid in self.members if pid not in stopped]):
                return
            _signal(fresh, signal.SIGSTOP)
            stopped.update(fresh)

    def resume(self) -> None:
        _signal(list(reversed(self.members)), signal.SIGCONT)

    def at_depth(self, depth: int, pid: int) -> list[int]:
        """The first child of the first child... of pid."""
        found = [pid]
        for _ in range(depth):
            found = [each for each, stat in self.members.items() if int(stat[_PARENT]) in found][:1]
        return found

    def cpu_s(self) -> float:
        ticks = sum(int(field) for stat in self.members.values() for field in stat[_CPU])
        return ticks / os.sysconf("SC_CLK_TCK")

    def exceeds(self, limit_bytes: int) -> bool:
        """Resident sizes are cheap but count shared pages twice; only then ask for exact shares."""
        page = os.sysconf("SC_PAGE_SIZE")
        sizes = {pid: int(stat[_RESIDENT]) * page for pid, stat in self.members.items()}
        if sum(sizes.values()) <= limit_bytes:
            return False
        for pid in sizes:
            with suppress(OSError, IndexError), open(f"/proc/{pid}/smaps_rollup", "rb") as file:
                sizes[pid] = 1024 * int(file.read().partition(b"\nPss:")[2].split()[0])
        return sum(sizes.values()) > limit_bytes


def _at_rest(pid: int) -> bool:
    """A stop takes effect only when each thread has finished its system call."""
    with suppress(OSError):
        stats = (_stat(f"{pid}/task/{thread}") for thread in os.listdir(f"/proc/{pid}/task"))
        return all(stat[0] in b"TtZX" for stat in stats if stat)
    return True


def _unlinked_bytes(pids: list[int]) -> int:
    """Of a file that is only mapped, the kernel tells no more than the part that is."""
    sizes, mapped = {}, set()
    for pid in pids:
        with suppress(OSError):
            for name in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    if not (file := os.stat(f"/proc/{pid}/fd/{name}")).st_nlink:
                        sizes[file.st_dev, file.st_ino] = 512 * file.st_blocks
        with suppress(OSError), open(f"/proc/{pid}/maps", "rb") as maps:
            for line in maps:
                if line.endswith(b" (deleted)\n"):
                    span, _, offset, device, inode = line.split()[:5]
                    start, end = (int(each, 16) for each in span.split(b"-"))
                    number = os.makedev(*(int(each, 16) for each in device.split(b":")))
                    mapped.add((number, int(inode), offset, end - start))
    disk = os.stat(".").st_dev
    held = sum(size for (device, _), size in sizes.items() if device == disk)
    return held + sum(each[3] for each in mapped if each[0] == disk and each[:2] not in sizes)


def _signal(pids: list[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _say(text: str, line: int = _LINE) -> None:
    with suppress(OSError):
        os.write(line, text.encode() + b"\n")


def _become(command: list[str], cpu: int) -> None:
    """In the forked child: turn into the command, or exit as a shell would."""
    line = os.dup(_LINE)  # closed by a successful exec
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)
        os.setpgid(0, 0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), _LINE)
        for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.SIG_DFL)
        with suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
            file.write("1000")  # when memory runs out, the kernel takes a job, not the agent
        if cpu >= 0:
            os.sched_setaffinity(0, {cpu})
            os.nice(10)
        os.execvp(command[0], command)
    except (OSError, ValueError) as error:
        _say(f"unstartable {getattr(error, 'errno', 2)}", line)
    finally:
        os._exit(127)


class Warden:
    def __init__(self, cpu: int, memory_mb: int, depth: int, command: list[str]) -> None:
        self._cpu, self._depth, self._command = cpu, depth, command
        self._limit_bytes = memory_mb << 20
        self._tree = Tree()
        self._child = 0
        self._status: int | None = None
        self._reason = ""
        self._ending = self._term_wanted = False
        self._running = True
        self._duty = self._credit_s = self._reaped_s = self._cpu_s = 0.0
        self._heard_s = self._paced_s = self._reported_s = time.monotonic()
        self._unread = b""

    def run(self) -> None:
        if ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
            raise OSError("this kernel cannot make a process a subreaper")
        os.set_blocking(_LINE, False)  # an agent that reads nothing must not hold us up
        woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(self, "_ending", True))
        try:
            while not self._ending:
                for ready in select.select([_LINE, woken], [], [], self._step())[0]:
                    self._hear() if ready == _LINE else os.read(woken, 4096)
                self._reap()
        finally:
            status = self._status
            self._destroy()
        if self._reason:
            status = 128 + signal.SIGKILL
        self._report()
        with suppress(OSError, IndexError), open("/proc/self/io") as counts:  # with the reaped
            _say(f"wrote {counts.read().partition('wchar:')[2].split()[0]}")
        _say(f"end {'-' if status is None else status} {self._reason}")

    def _hear(self) -> None:
        try:
            heard = os.read(_LINE, 4096)
        except ConnectionError:
            heard = b""
        self._ending |= not heard
        self._heard_s = time.monotonic()
        *lines, self._unread = (self._unread + heard).split(b"\n")
        for line in lines:
            match line.decode().split():
                case ["term"]:
                    self._term_wanted = True
                case ["duty", duty_pm]:
                    self._duty = int(duty_pm) / 1000
                case ["still", question]:
                    _say(f"answer {question} {self._still():d}")
                case ["unlinked", question]:
                    _say(f"answer {question} {_unlinked_bytes(list(self._tree.members))}")

    def _still(self) -> bool:
        """Stop the tree, and say whether it came to rest in a few seconds."""
        give_up_s, self._running = time.monotonic() + _REST_WITHIN_S, False
        while time.monotonic() < give_up_s:
            self._tree.stop()
            resting = {pid for pid in self._tree.members if _at_rest(pid)}
            self._tree.scan()
            if resting >= self._tree.members.keys():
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
                self._running = True
                self._child, self._paced_s = os.fork(), now_s
                if not self._child:
                    _become(self._command, self._cpu)
                self._credit_s = duty * (1 - duty) * PERIOD_S
                _say(f"pid {self._child}")
            return 0 if self._child or self._ending else SILENCE_S
        wait_s = self._pace(now_s, duty)
        if len(self._tree.members) > PROCESSES_MAX:
            self._reason = f"more than {PROCESSES_MAX} processes"
        elif self._limit_bytes and self._tree.exceeds(self._limit_bytes):
            self._reason = "memory limit"
        if self._term_wanted and (target := self._tree.at_depth(self._depth, self._child)):
            self._term_wanted = False
            _signal(target, signal.SIGTERM)
        self._cpu_s = max(self._cpu_s, self._reaped_s + self._tree.cpu_s())
        if now_s >= self._reported_s + _REPORT_EVERY_S:
            self._reported_s = now_s
            self._report()
        self._ending |= bool(self._reason)
        return 0 if self._ending else wait_s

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
                return False
            if not pid:
                return True
            self._reaped_s += usage.ru_utime + usage.ru_stime
            if pid == self._child:
                code = os.waitstatus_to_exitcode(status)
                self._status, self._ending = code if code >= 0 else 128 - code, True

    def _destroy(self) -> None:
        while self._reap():
            self._tree.stop()
            self._cpu_s = max(self._cpu_s, self._reaped_s + self._tree.cpu_s())
            _signal(list(self._tree.members), signal.SIGKILL)
            time.sleep(0.002)

    def _report(self) -> None:
        _say(f"cpu {round(1000 * max(self._cpu_s, self._reaped_s))}")


if __name__ == "__main__":
    Warden(int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:]).run()
    os._exit(0)

"""The processes of one command, as their warden finds, stops, counts and kills them."""

import os
import signal
import time
from contextlib import suppress

PROCESSES_MAX = 512
_MUCH_SHARED_BYTES = 32 << 20
_SHARES_COST_FACTOR = 50
_PARENT, _GROUP, _CPU, _STARTED, _RESIDENT = 1, 2, slice(11, 15), 19, 21  # in /proc/PID/stat


def read_stat(pid: int | str) -> list[bytes] | None:
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            return file.read(2048).rpartition(b")")[2].split() or None
    except OSError:
        return None


class Tree:
    """Our descendants, parents first. A stranger's entry in /proc is read only once."""

    def __init__(self) -> None:
        self.members: dict[int, list[bytes]] = {}
        self._strangers = {0}
        self._twice_bytes, self._shares_due_s = 0, 0.0

    @staticmethod
    def _listing() -> set[int]:
        return {int(name) for name in os.listdir("/proc") if name.isdigit()}

    def adopt(self, pid: int) -> None:
        """Called for the first process, before it can fork."""

    def close(self) -> None:
        """Called once every member has gone."""

    def scan(self) -> None:
        members = {}
        for pid, before in self.members.items():
            if (stat := read_stat(pid)) and stat[_STARTED] == before[_STARTED]:
                members[pid] = stat
        listing = self._listing()
        self._strangers &= listing | {0}
        for pid in sorted(listing - self._strangers - members.keys()):
            stat = read_stat(pid)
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
            send(fresh, signal.SIGSTOP)
            stopped.update(fresh)

    def resume(self) -> None:
        send(list(reversed(self.members)), signal.SIGCONT)

    def kill(self) -> None:
        self.stop()
        send(list(self.members), signal.SIGKILL)

    def at_rest(self) -> bool:
        """Whether a stop has taken effect everywhere."""
        resting = {pid for pid in self.members if _at_rest(pid)}
        self.scan()
        return resting >= self.members.keys()

    def process_groups(self) -> set[int]:
        """Not ours, which a child is in until it has made its own."""
        return {int(stat[_GROUP]) for stat in self.members.values()} - {os.getpgrp()}

    def at_depth(self, depth: int, pid: int) -> list[int]:
        """The first child of the first child... of pid."""
        found = [pid]
        for _ in range(depth):
            found = [each for each, stat in self.members.items() if int(stat[_PARENT]) in found][:1]
        return found

    def cpu_s(self, reaped_s: float) -> float:
        """`reaped_s` is the time of those that the warden has collected."""
        ticks = sum(int(field) for stat in self.members.values() for field in stat[_CPU])
        return reaped_s + ticks / os.sysconf("SC_CLK_TCK")

    def killed_at_bytes(self) -> int:
        """The memory in use when the kernel killed it for that; 0 if it has not."""
        return 0

    def memory_bytes(self, limit_bytes: int) -> int:
        """Resident sizes are cheap but count shared pages twice. Exact shares are dear, so they are
        asked for when a limit seems passed, and now and then if much could be shared.
        """
        page, now_s = os.sysconf("SC_PAGE_SIZE"), time.monotonic()
        sizes = {pid: int(stat[_RESIDENT]) * page for pid, stat in self.members.items()}
        resident_bytes, largest_bytes = sum(sizes.values()), max(sizes.values(), default=0)
        much = resident_bytes - largest_bytes > _MUCH_SHARED_BYTES
        if 0 < limit_bytes < resident_bytes or (much and now_s > self._shares_due_s):
            for pid in sizes:
                with suppress(OSError, IndexError), open(f"/proc/{pid}/smaps_rollup", "rb") as file:
                    sizes[pid] = 1024 * int(file.read().partition(b"\nPss:")[2].split()[0])
            self._twice_bytes = resident_bytes - sum(sizes.values())
            self._shares_due_s = now_s + _SHARES_COST_FACTOR * (time.monotonic() - now_s)
            return sum(sizes.values())
        return max(largest_bytes, resident_bytes - self._twice_bytes * much)


def _at_rest(pid: int) -> bool:
    """A stop takes effect only when each thread has finished its system call."""
    with suppress(OSError):
        stats = (read_stat(f"{pid}/task/{thread}") for thread in os.listdir(f"/proc/{pid}/task"))
        return all(stat[0] in b"TtZX" for stat in stats if stat)
    return True


def unlinked_bytes(pids: list[int], folder: str) -> int:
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
    disk = os.stat(folder).st_dev
    held = sum(size for (device, _), size in sizes.items() if device == disk)
    return held + sum(each[3] for each in mapped if each[0] == disk and each[:2] not in sizes)


def send(pids: list[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)

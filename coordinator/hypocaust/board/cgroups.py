"""Version 2 control groups, where systemd has delegated one to the agent.

The kernel then freezes, counts and kills a tree as a whole, which no process can dodge. Each
controller that came with the group adds a hard limit behind the one that the warden samples.
"""

import os
import signal
import time
from collections.abc import Sequence
from contextlib import suppress

from hypocaust.board.tree import Tree, read_stat, send

_CONTROLLERS = ("cpuset", "memory", "pids")
_THREADS_MAX = 8192
_OWN, _JOB = "agent", "job-"
_EMPTY_WITHIN_S = 1


def own_group() -> str | None:
    """The folder of the group that this process is in."""
    with suppress(OSError, StopIteration):
        mounts = (line.split() for line in _read("/proc/self/mounts").splitlines())
        root = next(fields[1] for fields in mounts if fields[2] == "cgroup2")
        groups = _read("/proc/self/cgroup").splitlines()
        return os.path.normpath(root + next(line[3:] for line in groups if line[:3] == "0::"))
    return None


def claim_delegated() -> str | None:
    """The group that was delegated to this process, made ready to hold one for each job.

    Being allowed to write to a group does not make it ours, so only systemd's mark counts.
    """
    if not (group := own_group()):
        return None
    if os.path.basename(group) == _OWN:
        group = os.path.dirname(group)
    try:
        if os.getxattr(group, "user.delegate") != b"1":
            return None
        os.makedirs(f"{group}/{_OWN}", exist_ok=True)
        if not os.path.exists(f"{group}/{_OWN}/cgroup.kill"):  # before Linux 5.14
            return None
        # A group that hands controllers down may hold no process itself.
        _write(f"{group}/{_OWN}/cgroup.procs", os.getpid())
    except OSError:
        return None
    for controller in _CONTROLLERS:
        with suppress(OSError):
            _write(f"{group}/cgroup.subtree_control", f"+{controller}")
    return group


def group_of(delegated: str, warden: int) -> str:
    return f"{delegated}/{_JOB}{warden}"


def destroy(group: str) -> None:
    """Kill what is left in a group, if there is one, and remove it."""
    give_up_s = time.monotonic() + _EMPTY_WITHIN_S
    while os.path.isdir(group) and time.monotonic() < give_up_s:
        with suppress(OSError):
            return os.rmdir(group)
        with suppress(OSError):
            _write(f"{group}/cgroup.kill", 1)
        time.sleep(0.002)
    return None


class GroupTree(Tree):
    """A tree in a group of its own."""

    def __init__(self, group: str, cpus: Sequence[int], memory_bytes: int) -> None:
        super().__init__()
        self._group = group
        destroy(group)
        os.mkdir(group)
        limits: dict[str, object] = {"pids.max": _THREADS_MAX}
        if cpus:
            limits["cpuset.cpus"] = ",".join(map(str, cpus))
        if memory_bytes:
            limits |= {"memory.max": memory_bytes, "memory.swap.max": 0, "memory.oom.group": 1}
        for name, value in limits.items():
            with suppress(OSError):  # its controller was not delegated
                _write(f"{group}/{name}", value)

    def adopt(self, pid: int) -> None:
        _write(f"{self._group}/cgroup.procs", pid)

    def close(self) -> None:
        destroy(self._group)

    def scan(self) -> None:
        pids = map(int, _read(f"{self._group}/cgroup.procs").split())
        self.members = {pid: stat for pid in pids if (stat := read_stat(pid))}

    def stop(self) -> None:
        _write(f"{self._group}/cgroup.freeze", 1)
        self.scan()

    def resume(self) -> None:
        _write(f"{self._group}/cgroup.freeze", 0)

    def kill(self) -> None:
        _write(f"{self._group}/cgroup.kill", 1)
        strays = Tree()  # a job without a sandbox can move itself out
        strays.scan()
        send(list(strays.members), signal.SIGKILL)

    def at_rest(self) -> bool:
        return bool(self._count("cgroup.events", "frozen"))

    def cpu_s(self, reaped_s: float) -> float:
        return self._count("cpu.stat", "usage_usec") / 1e6

    def killed_at_bytes(self) -> int:
        # `oom` counts our own limit only, and `oom_kill` a board that has run out too.
        if self._count("memory.events", "oom") and self._count("memory.events", "oom_kill"):
            return int(_read(f"{self._group}/memory.max"))
        return 0

    def _count(self, file: str, name: str) -> int:
        with suppress(OSError, ValueError):
            words = _read(f"{self._group}/{file}").split()
            return int(words[words.index(name) + 1])
        return 0


def _read(path: str) -> str:
    with open(path) as file:
        return file.read()


def _write(path: str, value: object) -> None:
    descriptor = os.open(path, os.O_WRONLY)
    try:
        os.write(descriptor, str(value).encode())
    finally:
        os.close(descriptor)

"""Has the kernel kill a command's processes if their warden dies, even by SIGKILL.

A sandbox falls in with its warden. An unsandboxed command's children would run on unregulated.
But a pipe can be told to signal a process group when its other end closes, and all of a process's
files close at its death. So the warden holds both ends of one such pipe for each group.
"""

import fcntl
import os
import signal
from contextlib import suppress

_GROUPS_MAX = 200  # within the usual limit of 1024 open files


class Fuses:
    def __init__(self) -> None:
        self._pipes: dict[int, tuple[int, int]] = {}

    def cover(self, groups: set[int]) -> None:
        """These process groups, and no others."""
        for group in self._pipes.keys() - groups:
            ends = self._pipes.pop(group)
            for end in ends:
                fcntl.fcntl(end, fcntl.F_SETFL, 0)
            for end in ends:
                os.close(end)
        for group in sorted(groups - self._pipes.keys())[: _GROUPS_MAX - len(self._pipes)]:
            with suppress(OSError):  # it has gone already
                ends = self._pipes[group] = os.pipe()
                for end in ends:  # either may close first
                    fcntl.fcntl(end, fcntl.F_SETOWN, -group)
                    fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
                    fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)

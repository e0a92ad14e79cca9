"""How a warden starts a command: held back until it has been pinned, niced and put in its tree."""

import ctypes
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_PR_SET_PDEATHSIG = 1
_NICENESS, _NICEST = 10, 19
_DEFAULT_SIGNALS = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

Order = dict[str, Any]  # as ProcessTree sends it


def sandboxed(
    order: Order, out: int, err: int, adopt: Callable[[int], None], feed: int = 0
) -> tuple[int, int]:
    """Returns bubblewrap's id, and the pipe on which it says whether the command ran.

    Bubblewrap waits for its options on a pipe, so the warden need not fork a copy of itself. Its
    own environment is empty: it starts outside the walls, where a job's LD_PRELOAD must not count.
    """
    program, *options = order["walls"]
    rules = os.open(order["filter"], os.O_RDONLY)
    (waiting, release), (heard, told) = os.pipe(), os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    options[:0] = ["--json-status-fd", str(told), "--seccomp", str(rules)]
    for name, value in order["environment"].items():
        options += ["--setenv", name, value]
    passed = waiting, told, rules
    with open(release, "wb", buffering=0) as pipe:
        try:
            for descriptor in passed:
                os.set_inheritable(descriptor, True)
            pid = os.posix_spawn(
                program,
                [program, "--args", str(waiting), "--", *order["command"]],
                {},
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, each, at) for at, each in enumerate((feed, out, err))
                ],
                setpgroup=0,
                setsigdef=_DEFAULT_SIGNALS,
            )
        except OSError:
            os.close(heard)
            raise
        finally:
            for descriptor in passed:
                os.close(descriptor)
        # Should the options never come, it finds no root to run anything in.
        _settle(pid, order, adopt)
        unsent = os.fsencode("\0".join(options) + "\0")
        with suppress(BrokenPipeError):
            while unsent:
                unsent = unsent[pipe.write(unsent) :]
    return pid, heard


def plain(order: Order, out: int, err: int, adopt: Callable[[int], None]) -> tuple[int, int]:
    """Returns the command's id, and a pipe that holds an error's number if it could not start."""
    heard, told = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    if pid := os.fork():
        os.close(told)
        return pid, heard
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)
        os.setpgid(0, 0)
        os.dup2(out, 1)
        os.dup2(err, 2)
        for number in _DEFAULT_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        _settle(os.getpid(), order, adopt)
        os.chdir(order["folder"])
        os.execvpe(order["command"][0], order["command"], order["environment"])
    except (OSError, ValueError) as error:
        os.write(told, b"%d" % getattr(error, "errno", 2))
    finally:
        os._exit(127)


def _settle(pid: int, order: Order, adopt: Callable[[int], None]) -> None:
    adopt(pid)
    with suppress(OSError), open(f"/proc/{pid}/oom_score_adj", "wb", buffering=0) as file:
        file.write(b"1000")  # when memory runs out, the kernel takes a job, not the agent
    if order["cpus"]:
        os.sched_setaffinity(pid, order["cpus"])
        os.setpriority(os.PRIO_PROCESS, pid, os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS)
    if order["idle"]:
        os.setpriority(os.PRIO_PROCESS, pid, _NICEST)
        with suppress(OSError):  # which gives it the idle class for the disk too
            os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))
        # Desktops share the CPU between sessions first, and only then by priority.
        with suppress(OSError), open(f"/proc/{pid}/autogroup", "wb", buffering=0) as file:
            file.write(b"%d" % _NICEST)

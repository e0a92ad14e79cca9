"""What a job may see, as a bubblewrap command line; or the same job with no walls at all."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hypocaust.board import fittings
from hypocaust.board.fittings import HOST, USER, USER_ID
from hypocaust.board.options import AgentOptions
from hypocaust.board.workspace import Workspace

_INSIDE = Path("/job")
_PATH = "/usr/local/bin:/usr/bin:/bin"
_RUNTIME = ("usr", "bin", "sbin", "lib", "lib32", "lib64")
_FOR_NETWORK = ("/etc/resolv.conf",)
_WALLS = (
    *("--unshare-all", "--unshare-user", "--die-with-parent", "--new-session"),
    *("--cap-drop", "ALL", "--uid", str(USER_ID), "--gid", str(USER_ID), "--hostname", HOST),
)
_KERNEL = (
    *("--proc", "/proc", "--dev", "/dev"),
    *("--ro-bind-try", "/sys/devices/system/cpu", "/sys/devices/system/cpu"),  # for BLAS and MPI
)


@dataclass(slots=True, frozen=True)
class Invocation:
    program: str  # as the customer named it
    command: Sequence[str]
    environment: Mapping[str, str]
    folder: Path
    walls: Sequence[str] = ()  # bubblewrap and its options; none without a sandbox
    filter: Path | None = None  # of system calls


@dataclass(slots=True, frozen=True)
class Sandbox:
    """`runtime` is the root of a Linux system, of which jobs get the programs and libraries."""

    runtime: Path = Path("/")
    expose: tuple[Path, ...] = ()
    enabled: bool = True
    folder: Path = Path("/nonexistent")  # for its fittings; a trial needs none

    @classmethod
    def of(cls, options: AgentOptions) -> "Sandbox":
        return cls(options.runtime, options.expose, options.sandbox, options.state / "fittings")

    def invocation(
        self, command: Sequence[str], space: Workspace, variables: Mapping[str, str], network: bool
    ) -> Invocation:
        root = _INSIDE if self.enabled else space.root
        environment = {
            "PATH": _PATH if self.enabled else os.environ.get("PATH", _PATH),
            "LANG": "C.UTF-8",
            "HOME": str(root / "scratch"),
            "TMPDIR": "/tmp" if self.enabled else str(space.tmp),
            "HYPOCAUST_INPUTS": str(root / "inputs"),
            "HYPOCAUST_RESULTS": str(root / "scratch/results"),
            "HYPOCAUST_CHECKPOINT": str(root / "checkpoint"),
            **({"USER": USER, "LOGNAME": USER} if self.enabled else {}),
            **variables,
        }
        if not self.enabled:
            return Invocation(command[0], command, environment, space.scratch)
        fitted = fittings.fit(self.folder, self.runtime)
        line = [*self._walls(fitted), "--ro-bind", str(space.inputs), str(_INSIDE / "inputs")]
        for folder in (space.scratch, space.checkpoint):
            line += ["--bind", str(folder), str(_INSIDE / folder.name)]
        line += ["--symlink", "scratch/results", str(_INSIDE / "results")]
        # Nothing writable is in memory, where it would escape the memory limit.
        line += ["--bind", str(space.shm), "/dev/shm", "--bind", str(space.tmp), "/tmp"]
        line += ["--symlink", "../tmp", "/var/tmp", *self._exposed()]
        if network:
            line.append("--share-net")
            for name in _FOR_NETWORK:
                line += ["--ro-bind-try", name, name]
        line += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(_INSIDE / "scratch")]
        return Invocation(command[0], command, environment, space.scratch, line, fitted / "filter")

    def reveals(self, path: Path) -> bool:
        shown = [*self.expose, *(self.runtime / name for name in _RUNTIME)]
        return self.enabled and any(path.resolve().is_relative_to(one.resolve()) for one in shown)

    def problem(self) -> str | None:
        """Why jobs cannot be sandboxed here, found by trying."""
        if not shutil.which("bwrap"):
            return "bubblewrap is not installed"
        with tempfile.TemporaryDirectory() as folder:
            try:
                fitted = fittings.fit(Path(folder), self.runtime)
            except OSError as error:
                return f"its system-call filter cannot be made with libseccomp2 ({error})"
            line = [*self._walls(fitted), *self._exposed(), "--seccomp", "0", "--", "true"]
            try:
                with open(fitted / "filter", "rb") as rules:
                    trial = subprocess.run(
                        line,
                        env={"PATH": _PATH},
                        stdin=rules,
                        capture_output=True,
                        text=True,
                        timeout=60,
                    )
            except (OSError, subprocess.TimeoutExpired) as error:
                return f"bubblewrap does not work here ({error})"
        return f"bubblewrap fails here ({trial.stderr.strip()})" if trial.returncode else None

    def _walls(self, fitted: Path) -> list[str]:
        etc = "--ro-bind", f"{fitted}/etc", "/etc"
        return [*bubblewrap(), *_programs(self.runtime), *etc, *_KERNEL]

    def _exposed(self) -> list[str]:
        return [word for path in self.expose for word in ("--ro-bind", str(path), str(path))]


@cache
def _programs(runtime: Path) -> tuple[str, ...]:
    line: list[str] = []
    for name in _RUNTIME:
        if (source := runtime / name).is_symlink():
            line += ["--symlink", os.readlink(source), f"/{name}"]
        else:
            line += ["--ro-bind-try", str(source.absolute()), f"/{name}"]
    return tuple(line)


@cache
def bubblewrap() -> tuple[str, ...]:
    """It and its walls. From version 0.8 it can also deny jobs user namespaces of their own."""
    program = shutil.which("bwrap") or "bwrap"
    usage = subprocess.run([program, "--help"], capture_output=True, text=True).stdout
    return program, *_WALLS, *(["--disable-userns"] if "--disable-userns" in usage else [])


def problem() -> str | None:
    """Why the default sandbox does not work on this machine; None if it does."""
    return Sandbox().problem()

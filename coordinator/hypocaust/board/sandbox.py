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
from hypocaust.board.gpus import Access
from hypocaust.board.options import AgentOptions
from hypocaust.board.turns import QUEUES
from hypocaust.board.workspace import Workspace

MOUNT_POINTS = ("job", "proc", "dev", "sys", "tmp")  # in an image, whose own are dropped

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
    *(("--mqueue", QUEUES) if os.path.isdir("/proc/sys/fs/mqueue") else ()),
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
class Root:
    """An unpacked image. If it is `writable`, each attempt's changes go to its own workspace."""

    folder: Path
    workdir: str
    writable: bool

    def walls(self, space: Workspace) -> list[str]:
        shared = ["--ro-bind", str(self.folder), "/"]
        root = _overlay(self.folder, space.changes) if self.writable else shared
        return [*bubblewrap(), *root, *_KERNEL, "--tmpfs", str(_INSIDE)]

    def furnish(self, space: Workspace) -> None:
        """Link the inputs and `results` into the working folder, among the attempt's changes."""
        if not (self.writable and (here := self._home())):
            return
        upper = space.changes / "upper" / here.relative_to(self.folder.resolve())
        upper.mkdir(parents=True, exist_ok=True)
        for name in (space.results.name, *self._inputs_shown(space, here)):
            (upper / name).symlink_to(_INSIDE / "scratch" / name)
        space.results_link = upper / space.results.name
        space.seed_results(here / space.results.name)

    def start(self, space: Workspace) -> list[str]:
        """Options that start the job in the image's working folder; none if it has none."""
        if not (workdir := self._workdir()):
            return []
        line, path = ["--chdir", workdir], Path(f"{self.folder.resolve()}{workdir}")
        if not (here := self._home()):
            return line if os.path.isdir(path) or os.path.realpath(path) != str(path) else []
        for name in () if self.writable else self._inputs_shown(space, here):
            ours, theirs = space.inputs / name, here / name
            if theirs.exists() and not theirs.is_symlink() and ours.is_dir() == theirs.is_dir():
                line += ["--ro-bind", str(ours), f"{workdir}/{name}"]
        return line

    def _workdir(self) -> str:
        workdir = os.path.normpath(f"/{self.workdir.strip('/')}")
        return "" if not self.workdir or workdir.split("/")[1] in MOUNT_POINTS else workdir

    def _home(self) -> Path | None:
        """The working folder on the board. Nothing may be made or read beyond an image's link."""
        here = Path(f"{self.folder.resolve()}{self._workdir()}")
        real = os.path.realpath(here) == str(here) and os.path.isdir(here)
        return here if self._workdir() and real and os.access(here, os.R_OK | os.X_OK) else None

    def _inputs_shown(self, space: Workspace, here: Path) -> list[str]:
        """An input hides the image's file of that name, but none of the system's folders."""
        names = sorted(set(os.listdir(space.inputs)) - {space.results.name})
        if self._workdir() != "/":
            return names
        return [
            name for name in names if not ((here / name).is_symlink() or (here / name).is_dir())
        ]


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
        self,
        command: Sequence[str],
        space: Workspace,
        variables: Mapping[str, str],
        network: bool,
        image: Root | None = None,
        gpus: Access | None = None,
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
            if gpus:  # nothing holds a job to this
                environment["CUDA_VISIBLE_DEVICES"] = ",".join(gpus.uuids)
            return Invocation(command[0], command, environment, space.scratch)
        fitted = fittings.fit(self.folder, self.runtime)
        line = image.walls(space) if image else self._walls(fitted)
        line += ["--ro-bind", str(space.inputs), str(_INSIDE / "inputs")]
        for folder in (space.scratch, space.checkpoint):
            line += ["--bind", str(folder), str(_INSIDE / folder.name)]
        line += ["--symlink", "scratch/results", str(_INSIDE / "results")]
        # Nothing writable is in memory, where it would escape the memory limit.
        line += ["--bind", str(space.shm), "/dev/shm", "--bind", str(space.tmp), "/tmp"]
        if not image:
            line += ["--symlink", "../tmp", "/var/tmp", *self._exposed()]
        if gpus and gpus.uuids:
            line += _with_gpus(gpus, environment)
        if network:
            line.append("--share-net")
            for name in _FOR_NETWORK:
                line += ["--ro-bind-try", name, name]
        line += ["--remount-ro", "/dev", "--remount-ro", str(_INSIDE) if image else "/"]
        line += (image and image.start(space)) or ["--chdir", str(_INSIDE / "scratch")]
        return Invocation(command[0], command, environment, space.scratch, line, fitted / "filter")

    def for_tool(self, program: str, arguments: Sequence[str], folder: Path) -> Invocation:
        """One of the board's own programs, which can write only in this folder."""
        fitted, inside = fittings.fit(self.folder, self.runtime), str(_INSIDE / "tool")
        line = [*bubblewrap(), *_programs(Path("/")), *_KERNEL, "--ro-bind", program, inside]
        line += ["--bind", str(folder), "/tmp", "--chdir", "/tmp"]
        line += ["--remount-ro", "/dev", "--remount-ro", "/"]
        return Invocation(program, [inside, *arguments], {}, folder, line, fitted / "filter")

    def can_overlay(self, disk: Path) -> bool:
        """Whether jobs can be let write over an image: it takes bubblewrap 0.11 and Linux 5.11."""
        with tempfile.TemporaryDirectory(dir=disk) as folder:
            os.mkdir(lower := f"{folder}/lower")
            line = [*bubblewrap(), *_overlay(Path(lower), Path(folder, "changes"))]
            line += [*_programs(Path("/")), "--", "true"]
            return not subprocess.run(line, env={"PATH": _PATH}, capture_output=True).returncode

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


def _overlay(lower: Path, changes: Path) -> list[str]:
    for name in ("upper", "work"):
        (changes / name).mkdir(parents=True, exist_ok=True)
    return ["--overlay-src", str(lower), "--overlay", f"{changes}/upper", f"{changes}/work", "/"]


def _with_gpus(gpus: Access, environment: dict[str, str]) -> list[str]:
    """Returns the mounts, and tells the job of them. CUDA numbers the devices that it can open."""
    line, inside = [], _INSIDE / "gpu"
    for device in gpus.devices:
        line += ["--dev-bind", str(device), f"/dev/{device.name}"]
    for place, file in gpus.driver.items():
        line += ["--ro-bind-try", str(file), str(inside / place)]
    for name, folder in ("PATH", "bin"), ("LD_LIBRARY_PATH", "lib"):
        environment[name] = ":".join(filter(None, (environment.get(name), str(inside / folder))))
    environment["CUDA_VISIBLE_DEVICES"] = ",".join(map(str, range(len(gpus.uuids))))
    return line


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

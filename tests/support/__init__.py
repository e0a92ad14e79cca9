"""What many tests need: outside programs, shared data, real processes and patient waiting."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
_TOOL_FOLDERS = ["conda/bin", "conda/sbin", "debian/usr/bin", "debian/usr/sbin"]
PATH = os.pathsep.join(
    [str(Path(sys.executable).parent)]
    + [str(ROOT / ".tools" / folder) for folder in _TOOL_FOLDERS]
    + [os.environ.get("PATH", ""), "/usr/sbin"]
    + [str(folder) for folder in sorted(Path("/usr/lib/postgresql").glob("*/bin"))]
)


def program(name):
    """The path of an outside program. Without it the test is skipped, which fails in CI."""
    return shutil.which(name, path=PATH) or pytest.skip(f"{name} is not installed")


def shared_data(name):
    path = ROOT.parent / "shared" / "data" / name
    return path if path.exists() else pytest.skip(f"../shared/data/{name} is absent")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, what, timeout_s=60):
    """Wait for a condition and return its value. The time-out only stops a failing test."""
    began_s = time.monotonic()
    while not (value := condition()):
        waited_s = time.monotonic() - began_s
        assert waited_s < timeout_s, f"gave up waiting for {what}"
        time.sleep(min(0.2, max(0.02, waited_s / 10)))  # asking takes CPU from what it waits for
    return value


def files_named(folder, text):
    """The files with text in their name. Unlike rglob, it bears folders that vanish meanwhile."""
    return [Path(top, name) for top, _, names in os.walk(folder) for name in names if text in name]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def hypocaust(*arguments, env=None, **options):
    """Run the command as a user would."""
    return subprocess.run(
        [sys.executable, "-m", "hypocaust", *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        **options,
    )

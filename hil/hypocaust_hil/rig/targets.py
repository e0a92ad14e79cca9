"""Where the firmware runs: MicroPython's unix port, or a board on a serial port."""

import contextlib
import json
import os
import select
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

from hypocaust.base.errors import BadInput, Failure
from hypocaust.install.firmware.bundle import Firmware, compile_package
from hypocaust.install.firmware.microcontroller import Microcontroller, find_port
from hypocaust.install.sources import INSTALLED, PACKAGE, installed_control
from hypocaust_firmware.control import BUILT_IN
from hypocaust_firmware.drivers.records import Records
from hypocaust_firmware.wire import update

INSIDE = Path(__file__).with_name("inside")
_SILENCE_S = 60
_SOFT_RESET_S = 10
_DEVICE_FOLDER = "hil-rig"
_INSIDE_AS = "rig"
# The package itself only sets the fakes up, so it can leave the heap before the firmware starts.
_START = f"import {_INSIDE_AS} as rig; rig.{{mode}}(); rig.__dict__.clear(); import main"


class Target(Protocol):
    def install(self, values: dict[str, Any], records: dict[str, Any]) -> None:
        """Put config.json and some records in place, before the first start."""

    def start(self) -> None: ...

    def read_line(self) -> bytes:
        """The next line from the console, or nothing once the firmware has ended."""

    def write(self, data: bytes) -> None: ...

    def stop(self) -> None:
        """Cut the power. Flash keeps what it holds."""

    def close(self) -> None: ...


def program(name: str, source: str) -> str:
    """An outside program, from PATH or from the tools that `make test` puts beside .venv."""
    tools = Path(sys.prefix).parent / ".tools" / "conda"
    folders = [os.environ.get("PATH", ""), str(tools / "bin"), str(tools / "sbin"), "/usr/sbin"]
    found = shutil.which(name, path=os.pathsep.join(folders))
    if not found:
        raise Failure(f"{name} is not on PATH; install it from {source}")
    return found


def environment() -> dict[str, str]:
    """In which MicroPython finds `inside`."""
    return dict(os.environ) | {"MICROPYPATH": f":.frozen:{INSIDE.parent}"}


@cache
def _flashed(control: str) -> dict[str, bytes]:
    """The files that `flash` writes. Without its compiler, their sources."""
    slot = update.SLOTS[0]
    if find_spec("mpy_cross"):
        firmware = _firmware()
        code, rescue = firmware.bundle(control).files, firmware.rescue()
    else:
        sources = INSTALLED.rglob("*.py")
        code = rescue = {f"{PACKAGE}/{p.relative_to(INSTALLED)}": p.read_bytes() for p in sources}
        if control not in BUILT_IN:
            code = code | {f"{control}.py": installed_control(control).read_bytes()}
    files = {f"{slot}/{path}": data for path, data in code.items()}
    files |= {f"{update.RESCUE}/{path}": data for path, data in rescue.items()}
    return files | {"main.py": (INSTALLED / "boot" / "main.py").read_bytes()}


_firmware = cache(Firmware)


@cache
def _inside_files() -> dict[str, bytes]:
    """The fakes share the firmware's heap, so they are made as small as it is."""
    if find_spec("mpy_cross"):
        return compile_package(INSIDE, _INSIDE_AS)
    return {f"{_INSIDE_AS}/{path.name}": path.read_bytes() for path in INSIDE.glob("*.py")}


def _rig_files(values: dict[str, Any], records: dict[str, Any]) -> dict[str, bytes]:
    """The fakes, config.json, and the records as the firmware keeps them in flash."""
    with tempfile.TemporaryDirectory() as folder:
        for name, record in records.items():
            Records(folder).save(name, record)
        data = {f"data/{path.name}": path.read_bytes() for path in Path(folder).iterdir()}
    return _inside_files() | data | {update.CONFIG: json.dumps(values).encode()}


class Interpreter:
    """The unix port, with a folder as its flash. It starts at main.py, as a board does.

    `files` go into flash too, by path: a CA, or a control that is not installed.
    """

    def __init__(self, heap_kb: int = 512, files: dict[str, bytes] | None = None) -> None:
        self._command = [program("micropython", "conda-forge"), "-X", f"heapsize={heap_kb}k"]
        self._folder = tempfile.TemporaryDirectory(prefix="hypocaust-rig-")
        self.flash = Path(self._folder.name)
        self._files = files or {}
        self.process: subprocess.Popen[bytes] | None = None
        self._unread = b""

    def install(self, values: dict[str, Any], records: dict[str, Any]) -> None:
        control = values.get("control", "adaptive")
        given = f"{update.SLOTS[0]}/{control}.py" in self._files
        files = _flashed(BUILT_IN[0] if given else control)
        for name, data in (files | _rig_files(values, records) | self._files).items():
            (self.flash / name).parent.mkdir(parents=True, exist_ok=True)
            (self.flash / name).write_bytes(data)

    def start(self, live_port: int | None = None) -> None:
        mode = "live" if live_port else "lockstep"
        self._unread = b""
        self.process = subprocess.Popen(
            [*self._command, "-c", _START.format(mode=mode)],
            cwd=self.flash,
            env=os.environ | {"MICROPYPATH": ":.frozen", "HYPOCAUST_RIG": str(live_port)},
            stdin=subprocess.PIPE,
            stdout=sys.__stderr__ if live_port else subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is for the host, whose end closes the line
        )

    def read_line(self) -> bytes:
        assert self.process and self.process.stdout
        while b"\n" not in self._unread:
            waiting = select.poll()
            waiting.register(self.process.stdout, select.POLLIN)
            if not waiting.poll(1000 * _SILENCE_S):
                raise Failure(f"the firmware has been stuck for {_SILENCE_S} s")
            if not (data := self.process.stdout.read(65_536)):
                return b""
            self._unread += data
        line, _, self._unread = self._unread.partition(b"\n")
        return line + b"\n"

    def write(self, data: bytes) -> None:
        assert self.process and self.process.stdin
        with contextlib.suppress(BrokenPipeError):  # the next read shows why
            self.process.stdin.write(data)

    def stop(self) -> None:
        if self.process:
            with self.process:
                self.process.kill()
            self.process = None

    def close(self) -> None:
        self.stop()
        self._folder.cleanup()


_DEVICE_START = f"""
import sys
sys.path.append({update.RESCUE!r})
from hypocaust_firmware.update.record import BootRecord
sys.path[:0] = [BootRecord().running, {_DEVICE_FOLDER!r}]
import {_INSIDE_AS}
{_INSIDE_AS}.lockstep()
from hypocaust_firmware import app
app.main('{_DEVICE_FOLDER}/config.json', '{_DEVICE_FOLDER}/data')
"""
_DEVICE_CLEAN = f"""
def remove(path):
    if os.stat(path)[0] & 0x4000:
        for name in os.listdir(path):
            remove(path + '/' + name)
        os.rmdir(path)
    else:
        os.remove(path)
if {_DEVICE_FOLDER!r} in os.listdir():
    remove({_DEVICE_FOLDER!r})
"""


class Device:
    """A flashed board. Its loader holds the real outputs off, and the firmware in its running slot
    gets only fake pins. The rig's files live in one folder, which is removed at the end.
    """

    def __init__(self, port: str) -> None:
        self._port = find_port(port)
        self._board: Microcontroller | None = None
        self._serial: Any = None

    def _held(self) -> Microcontroller:
        self._board = self._board or Microcontroller(self._port)
        return self._board

    def install(self, values: dict[str, Any], records: dict[str, Any]) -> None:
        board = self._held()
        if not board.evaluate(f"{update.BOOT_RECORD!r} in os.listdir()"):
            raise BadInput(
                f"the board on {self._port} has no firmware; run `hypocaust flash` first"
            )
        board.run(_DEVICE_CLEAN)
        for folder in ("", f"/{_INSIDE_AS}", "/data"):
            board.run(f"os.mkdir('{_DEVICE_FOLDER}{folder}')")
        for name, data in _rig_files(values, records).items():
            board.write(f"{_DEVICE_FOLDER}/{name}", data)

    def start(self) -> None:
        self._serial = self._held().start(_DEVICE_START)

    def read_line(self) -> bytes:
        line = b""
        while not line.endswith(b"\n"):
            try:
                byte = self._serial.read(1)
            except OSError:
                byte = b""
            if not byte:
                raise Failure(f"lost the board on {self._port}; check its cable")
            line += byte
            if line.endswith(b"\x04>"):  # the prompt: the program has ended
                return b""
        return line

    def write(self, data: bytes) -> None:
        self._serial.write(data)

    def stop(self) -> None:
        if self._serial and self._board:
            with contextlib.suppress(OSError):  # the end of a program may bring a soft reset
                self._serial.timeout = _SOFT_RESET_S
                self._serial.read_until(b"raw REPL; CTRL-B to exit\r\n>")
            self._board.close()
            self._board = self._serial = None

    def close(self) -> None:
        self.stop()
        with contextlib.suppress(Failure):  # a board that is gone has been reported already
            self._held().run(_DEVICE_CLEAN)
            self._held().restart()
        if self._board:
            self._board.close()

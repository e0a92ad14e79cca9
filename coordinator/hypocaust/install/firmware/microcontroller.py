"""A controller's microcontroller on a serial port, reached through mpremote."""

import ast
import base64
import contextlib
import errno
import io
import os
import struct
import termios
import time
from collections.abc import Iterator
from typing import Any, Self

import serial
from serial.tools import list_ports

from hypocaust.base.errors import BadInput, Failure
from hypocaust.install.firmware.extras import needed
from hypocaust_firmware.wire.update import HOLD

# Raspberry Pi, Espressif, MicroPython, and the serial bridges on ESP32 boards.
_VENDORS = {0x2E8A, 0x303A, 0xF055, 0x10C4, 0x1A86, 0x0403}
_RETURN_WITHIN_S = 30
_PROMPT_TRIES = 3
_SILENCE_S = 20

_HELPERS = f"""
import binascii, hashlib, os, sys
if {HOLD!r} in os.listdir():
    os.remove({HOLD!r})
def listing(folder):
    for name in os.listdir(folder or '/'):
        path = folder + '/' + name
        if os.stat(path)[0] & 0x4000:
            listing(path)
            print(repr((path[1:], '')))
        else:
            digest = hashlib.sha256()
            with open(path, 'rb') as file:
                while piece := file.read(512):
                    digest.update(piece)
            print(repr((path[1:], binascii.hexlify(digest.digest()).decode())))
"""


class NoMicroPython(Failure):
    """The port is there, but no prompt answers on it."""


def ports() -> list[str]:
    return sorted(port.device for port in list_ports.comports() if port.vid in _VENDORS)


def find_port(device: str | None) -> str:
    if device:
        if not os.path.exists(device):
            others = ", ".join(ports()) or "none; check that the cable carries data"
            raise BadInput(f"--device {device} does not exist; controllers plugged in: {others}")
        return device
    found = ports()
    if not found:
        raise Failure(
            "no controller is plugged in; check that the cable carries data, or give --device"
        )
    if len(found) > 1:
        raise BadInput(
            f"several controllers are plugged in; choose with --device {' or '.join(found)}"
        )
    return found[0]


class Microcontroller:
    """A chip held at its prompt, with outputs off and no watchdog, until `restart`."""

    def __init__(self, port: str, wait_s: float = 0) -> None:
        self.port = port
        self._errors = needed("mpremote.transport")
        self._link: Any = None
        self.keep_held = False  # its wiring is in doubt, so it must not be started
        self._open(wait_s)
        try:
            if self.evaluate("'hypocaust_firmware' in __import__('sys').modules"):
                self._hold()
            self.run(_HELPERS)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Whatever went wrong, a heater that was only interrupted must go back to heating."""
        with contextlib.suppress(Failure, OSError):
            if self._link and self.keep_held:
                self._link.serial.write(b"\x03")  # ends any pulse now
            elif self._link:
                self.restart()
        self.close()

    def _hold(self) -> None:
        """Our firmware's watchdog outlives an interruption, and only a reset stops it."""
        self.run(f"before_reset = open({HOLD!r}, 'w').close()")
        while self.evaluate("'before_reset' in globals()"):
            self.restart()
            time.sleep(1)  # USB goes away, and the loader must get to turn the outputs off
            self._open(_RETURN_WITHIN_S)

    def _open(self, wait_s: float) -> None:
        deadline_s = time.monotonic() + wait_s
        while True:
            try:
                return self._enter()
            except Failure:
                self.close()
                if time.monotonic() > deadline_s:
                    raise
                time.sleep(0.2)

    def _enter(self) -> None:
        try:
            transport = needed("mpremote.transport_serial").SerialTransport
            self._link = transport(self.port, timeout=1)
        except self._errors.TransportError:
            raise Failure(f"cannot open {self.port}: {_why_closed(self.port)}") from None
        # Opening the port resets some boards, and an interruption sent while they start is lost.
        for _ in range(_PROMPT_TRIES):
            with (
                contextlib.suppress(self._errors.TransportError, OSError),
                contextlib.redirect_stdout(io.StringIO()),  # mpremote prints what it last read
            ):
                self._link.enter_raw_repl(soft_reset=False, timeout_overall=5)
                self._link.serial.timeout = _SILENCE_S
                return
        raise NoMicroPython(
            f"no MicroPython answers on {self.port}; for a new controller, give "
            "`flash --micropython FILE` an image from micropython.org/download"
        )

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except self._errors.TransportExecError as error:
            said = error.error_output.strip().splitlines()[-1]
            full = said.startswith("OSError") and ("28" in said or "ENOSPC" in said)
            raise Failure(
                "the controller's flash is full" if full else f"the controller said {said!r}"
            ) from None
        except (self._errors.TransportError, OSError, ValueError, struct.error, termios.error):
            raise Failure(
                f"lost the controller on {self.port}; replug it and run the same command again"
            ) from None

    def run(self, code: str, timeout_s: float = _SILENCE_S) -> str:
        """Run code on the controller, and return what it printed."""
        with self._talking():
            printed, complaint = self._link.exec_raw(code, timeout=timeout_s)
            if complaint:
                raise self._errors.TransportExecError(printed, complaint.decode())
            return str(printed.decode())

    def evaluate(self, expression: str, timeout_s: float = _SILENCE_S) -> Any:
        printed = self.run(f"print();print(repr({expression}))", timeout_s)
        return ast.literal_eval(printed.splitlines()[-1])

    def listing(self) -> dict[str, str]:
        """Each file's SHA-256 as the chip reads it, and "" for each folder after its files."""
        return dict(map(ast.literal_eval, self.run("listing('')").splitlines()))

    def read(self, path: str) -> bytes:
        return bytes(self.evaluate(f"open({path!r}, 'rb').read()"))

    def write(self, path: str, data: bytes) -> None:
        """A pulled cable leaves the old file or the new one."""
        self.run("file = open('incoming', 'wb')")
        for start in range(0, len(data), 1536):
            piece = base64.b64encode(data[start : start + 1536])
            self.run(f"file.write(binascii.a2b_base64({piece!r}))")
        self.run(f"file.close();os.rename('incoming', {path!r})")

    def enter(self, slot: str) -> None:
        """Let later code import the firmware in this slot."""
        self.run(
            "for name in list(sys.modules):\n"
            " if name.startswith('hypocaust_firmware'): del sys.modules[name]\n"
            f"sys.path.insert(0, {slot!r})"
        )

    def start(self, code: str) -> serial.Serial:
        """Start code without waiting for it, and return the port on which it talks."""
        with self._talking():
            self._link.exec_raw_no_follow(code)
        port: serial.Serial = self._link.serial
        return port

    def restart(self) -> None:
        self.start("import machine,time;time.sleep(0.1);machine.reset()")
        self.close()

    def close(self) -> None:
        if self._link:
            with contextlib.suppress(OSError):
                self._link.serial.close()
            self._link = None


def _why_closed(port: str) -> str:
    try:
        serial.Serial(port, exclusive=True).close()
    except OSError as error:
        if error.errno == errno.EACCES:
            return "permission denied; join the group that owns it (often dialout) and log in again"
        if error.errno in (errno.EBUSY, errno.EAGAIN):
            return "another program has it open; close that"
    return "it is not a serial port, or the controller is unplugged"

"""A board on a serial port, as mpremote sees one: MicroPython behind a pty, with littlefs as its
flash and its pins wired to a plant.

    with VirtualBoard(tmp_path, wiring) as board:
        hypocaust("flash", "t1", "--device", board.port)

Its watchdog never bites, and Ctrl-C reaches running firmware when that next feeds the watchdog.
"""

import contextlib
import os
import pty
import select
import subprocess
import threading
import tty
from pathlib import Path

from hypocaust_hil.rig.bench import wired
from tests.support import program
from tests.support.live_heater import LiveHeater

_BOOT = Path(__file__).with_name("virtual_board_boot.py")
_HARD_RESET = 42


class VirtualBoard:
    def __init__(self, folder, wiring, image=b"\xff" * 212 * 4096, **plant):
        folder.mkdir(parents=True, exist_ok=True)
        self.port, self.image = folder / "serial", folder / "flash.img"
        self.image.write_bytes(image)
        self.console = b""
        self.pull_cable_after = None  # this many more bytes from the host
        self._plug()
        self._power_on(wiring, **plant)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._power_off()
        self._unplug()
        print("--- the board's console\n" + self.console[-1500:].decode(errors="replace"))

    def rewire(self, wiring, **plant):
        """Cut the power, and start again on a new plant. Keywords are LiveHeater's."""
        self._power_off()
        self._power_on(wiring, **plant)

    def _power_on(self, wiring, **plant):
        self.heater = LiveHeater(wired(wiring), **plant)
        self._powered = True
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _power_off(self):
        self._powered = False
        self._thread.join()
        self.heater.close()

    def _plug(self):
        self._master, self._slave = pty.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.port.symlink_to(os.ttyname(self._slave))

    def _unplug(self):
        self.port.unlink()
        os.close(self._master)
        os.close(self._slave)

    def _run(self):
        reset = "hard"
        while self._powered:
            with subprocess.Popen(
                [program("micropython"), "-i", _BOOT, self.image, reset],
                env=self.heater.environment(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
            ) as process:
                if reset == "soft":  # only mpremote asks for one, and from the raw prompt
                    self._to_host(b"MPY: soft reboot\r\n")
                    process.stdin.write(b"\x01")
                if not self._carry(process):
                    process.kill()
            reset = "soft" if process.returncode == 0 else "hard"
            assert process.returncode in (0, _HARD_RESET, -9), self.console[-1500:]

    def _carry(self, process):
        """Pass bytes both ways. True if MicroPython ended, False if the power went."""
        while self._powered:
            ready = select.select([process.stdout, self._master], [], [], 0.05)[0]
            if process.stdout in ready:
                if not (data := process.stdout.read(4096)):
                    return True
                self._to_host(data)
            elif ready:
                data = os.read(self._master, 4096)
                if self.pull_cable_after is not None:
                    self.pull_cable_after -= len(data)
                    if self.pull_cable_after < 0:
                        self.pull_cable_after = None
                        self._unplug()
                        self._plug()
                        return False
                with contextlib.suppress(BrokenPipeError):
                    process.stdin.write(data)
        return False

    def _to_host(self, data):
        self.console = self.console[-65_536:] + data
        while data and self._powered:
            if select.select([], [self._master], [], 5)[1]:
                data = data[os.write(self._master, data) :]
            else:
                return  # nobody is listening

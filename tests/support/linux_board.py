"""A Linux board for the agent's unit: /sys and /dev with the kernel's owners and modes, a user
named hypocaust, and just enough of systemd to run the unit's commands as they are written.

There is no GPIO chip here, so gpiod's Chip is replaced by one that opens a file of that name.
"""

import contextlib
import os
import re
import shlex
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil

from tests.support import PATH, ROOT, program

USER_ID = 54_321
FULL_KHZ, IDLE_W, CORE_W = 2_000_000, 3, 24
_CHIP = """
import contextlib, types, gpiod
class Chip(contextlib.AbstractContextManager):
    def __init__(self, path): self.file = open(path, "r+b", 0)
    def __exit__(self, *_): pass
    def get_info(self): return types.SimpleNamespace(label="pinctrl", num_lines=28)
    def get_line_info(self, n): return types.SimpleNamespace(name=f"GPIO{n}", consumer="")
    def request_lines(self, config, consumer):
        ((self.offset, self.settings),) = config.items()
        assert self.settings.direction == gpiod.line.Direction.INPUT
        return self
    def get_values(self):
        self.file.seek(self.offset)
        return [gpiod.line.Value((self.file.read(1) == b"1") != self.settings.active_low)]
    def release(self): self.file.close()
gpiod.Chip = Chip
"""


def _put(path, text, mode=0o444):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")
    path.chmod(mode)
    return path


class LinuxBoard(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.home, self.agent = folder, folder / "home", None
        cpus, policy = folder / "sys/devices/system/cpu", "cpufreq/policy0"
        _put(cpus / policy / "cpuinfo_min_freq", 400_000)
        _put(cpus / policy / "cpuinfo_max_freq", FULL_KHZ)
        self.ceiling = _put(cpus / policy / "scaling_max_freq", FULL_KHZ, 0o644)
        for cpu in os.sched_getaffinity(0):
            (cpus / f"cpu{cpu}").mkdir()
            (cpus / f"cpu{cpu}/cpufreq").symlink_to(f"../{policy}")
        zone = folder / "sys/class/powercap/intel-rapl:0"
        _put(zone / "name", "package-0")
        _put(zone / "max_energy_range_uj", 2**50)
        self.counter = _put(zone / "energy_uj", "0" * 15, 0o400)
        self.chip = _put(folder / "gpiochip0", "1" * 28, 0o600)
        _put(folder / "passwd", f"root:x:0:0::/:\nhypocaust:x:{USER_ID}:{USER_ID}::/:")
        _put(folder / "python/sitecustomize.py", _CHIP)
        _put(folder / "bin/hypocaust", f'#!/bin/sh\nexec {sys.executable} -m hypocaust "$@"', 0o755)
        _put(folder / "bin/systemctl", '#!/bin/sh\necho "$@" > /run/hypocaust/asked', 0o755)
        for name in ("home", "run"):
            (folder / name).mkdir()
            os.chown(folder / name, USER_ID, USER_ID)
        self._on, counting = True, threading.Thread(target=self._count)
        counting.start()
        self.callback(counting.join)
        self.callback(setattr, self, "_on", False)

    def set_line(self, offset, level):
        with open(self.chip, "r+b") as chip:
            chip.seek(offset)
            chip.write(b"%d" % level)

    def burners(self):
        """How many processes keep a core busy for heat, or for a measurement."""
        with contextlib.suppress(psutil.Error):
            children = psutil.Process(self.agent.pid).children(True) if self.agent else []
            return sum("sha512" in "".join(child.cmdline()) for child in children)
        return 0

    def _count(self):
        """Power goes as the square of the clock, whatever else the machine is doing."""
        used_uj, then_s = 0, time.monotonic()
        with open(self.counter, "r+b", 0) as counter:
            while self._on:
                time.sleep(0.02)
                clock = int(self.ceiling.read_text() or FULL_KHZ) / FULL_KHZ
                power_w, now_s = IDLE_W + self.burners() * CORE_W * clock**2, time.monotonic()
                used_uj, then_s = used_uj + power_w * (now_s - then_s) * 1e6, now_s
                os.pwrite(counter.fileno(), b"%015d" % used_uj, 0)

    def command(self, line, root=False, **variables):
        folder, bubblewrap = self.folder, Path(program("bwrap"))
        needed = [Path(each) for each in (sys.base_prefix, sys.prefix, ROOT, bubblewrap.parent)]
        closed = {up for each in needed for up in each.parents if not up.stat().st_mode & 1}
        words = [bubblewrap, "--bind", "/", "/", "--dev", "/dev", "--die-with-parent"]
        for top in ("/opt", "/run", "/var/lib", "/tmp", *sorted(closed, reverse=True)):
            words += ["--perms", "1777", "--tmpfs", top]
        mounts = {each: each for each in needed} | {
            "/sys": folder / "sys",
            "/dev/gpiochip0": self.chip,
            "/etc/passwd": folder / "passwd",
            "/opt/hypocaust/bin": folder / "bin",
            "/opt/hypocaust/python": folder / "python",
            "/run/hypocaust": folder / "run",
            "/var/lib/hypocaust": self.home,
        }
        for inside, outside in mounts.items():
            words += ["--dir", Path(inside).parent, "--bind", outside, inside]
        words += ["--chdir", "/", "--clearenv", "--setenv", "PATH", f"/opt/hypocaust/bin:{PATH}"]
        variables |= {"PYTHONPATH": "/opt/hypocaust/python", "HYPOCAUST_HOME": "/var/lib/hypocaust"}
        words += [word for each in variables.items() for word in ("--setenv", *each)]
        user = [f"--reuid={USER_ID}", f"--regid={USER_ID}", "--clear-groups", "--no-new-privs"]
        return [*words, *([] if root else [program("setpriv"), *user]), *shlex.split(line)]

    def _commands(self, key, **variables):
        unit = (self.home / "kit/hypocaust-agent.service").read_text()
        for marks, line in re.findall(rf"^{key}=([-+]*)(.*)", unit, re.M):
            yield "-" in marks, self.command(line.replace("$$", "$"), "+" in marks, **variables)

    def start(self):
        for may_fail, command in self._commands("ExecStartPre"):
            subprocess.run(command, check=not may_fail)
        ((_, command),) = self._commands("ExecStart")
        self.agent = self.enter_context(subprocess.Popen(command))
        self.callback(self.kill)

    def kill(self):
        """Every process at once, as systemd ends a unit."""
        processes = set()
        with contextlib.suppress(psutil.Error):  # one may start another before it has stopped
            while fresh := set(psutil.Process(self.agent.pid).children(True)) - processes:
                processes |= fresh
                for process in fresh:
                    with contextlib.suppress(psutil.Error):
                        process.suspend()
        for process in processes:
            with contextlib.suppress(psutil.Error):
                process.kill()

    def ended(self):
        status = self.agent.wait(60)
        for may_fail, command in self._commands("ExecStopPost", EXIT_STATUS=str(status)):
            subprocess.run(command, check=not may_fail)
        return status

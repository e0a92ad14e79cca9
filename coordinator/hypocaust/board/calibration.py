"""Measures a board's speed and, where it has a wattmeter, its power curve, in a few seconds."""

import math
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Literal

from pydantic import BaseModel, ValidationError

from hypocaust.base.home import write_private
from hypocaust.board.cpufreq import Cpufreq
from hypocaust.board.instruments import Wattmeter, find_wattmeter
from hypocaust.board.options import AgentOptions, Watts, usable_cpus
from hypocaust.board.pinning import Pinning
from hypocaust.wire.resources import MEASURED_MAX_PM, THREAD_COUNTS
from hypocaust_firmware.wire.fields import FULL_SPEED_PM, MFLOP_PER_WORK_MS

_FILE = "measured.json"
_SETTLE_S, _SAMPLE_S, _SAMPLES = 1.0, 0.25, 5
_CLOSE_ENOUGH = 1.25
_LEAST_RISE_W = 0.1  # for each core; a meter that sees less is not measuring them
_BURN = """import hashlib, os, sys, time
os.sched_setaffinity(0, [int(sys.argv[1])]); block, end = bytes(1 << 16), time.monotonic() + 30
print(flush=True)
while time.monotonic() < end: hashlib.sha512(block).digest()"""
_FLOPS = """import numpy, time
square, best = numpy.ones((256, 256)), 1
for _ in range(30):
    began = time.thread_time(); square @ square; best = min(best, time.thread_time() - began)
print(2 * 256**3 / max(best, 1e-6))"""


class Curve(BaseModel):
    idle_w: Watts
    core_w: Watts
    power_exponent: float


class Figures(BaseModel):
    format: Literal[1] = 1
    of: str  # what was measured, and with what
    core_pm: int
    curve: Curve | None = None


def figures_of(options: AgentOptions) -> Figures:
    """They are kept in the agent's folder until its cores or instruments change."""
    cpus = Pinning(options.sysfs, usable_cpus(), options.cores).cpus
    clock, file = Cpufreq(options.sysfs, cpus), options.state / _FILE
    meter, stated = None, "core_w" in options.model_fields_set
    if options.measure or (options.measure is None and not stated):
        meter = find_wattmeter(options.sysfs, options.hwmon, options.rapl_rest_w)
    subject = f"{cpus} {clock.available} {meter and meter.source} {options.rapl_rest_w}"
    with suppress(OSError, ValidationError):
        if (kept := Figures.model_validate_json(file.read_bytes())).of == subject:
            return kept
    curve = _curve(meter, clock, cpus) if meter else None
    figures = Figures(of=subject, core_pm=_core_pm(), curve=curve)
    with suppress(OSError):  # they are then measured at each start
        if file.parent.stat().st_uid == os.geteuid():
            write_private(file, figures.model_dump_json().encode())
    return figures


def differs(measured: float, given: float) -> bool:
    """By more than a quarter, and more than an inventory's whole numbers can help."""
    return not measured / _CLOSE_ENOUGH - 0.5 <= given <= measured * _CLOSE_ENOUGH + 0.5


def _core_pm() -> int:
    """A product of matrices in double precision, against the reference core's rate."""
    one_thread = os.environ | dict.fromkeys(THREAD_COUNTS, "1")
    flops = float(subprocess.check_output([sys.executable, "-c", _FLOPS], env=one_thread))
    return min(MEASURED_MAX_PM, max(1, round(flops / (MFLOP_PER_WORK_MS * 1e6))))


def _curve(meter: Wattmeter, clock: Cpufreq, cpus: Sequence[int]) -> Curve | None:
    idle_w, exponent = _power_w(meter), 1.0
    with _busy(cpus):
        rise_w = _power_w(meter) - idle_w
        try:
            if (slow_pm := clock.limit(FULL_SPEED_PM // 2)) < 0.9 * FULL_SPEED_PM:
                slow_w = _power_w(meter) - idle_w
                if 0 < slow_w < rise_w:
                    exponent = math.log(slow_w / rise_w, slow_pm / FULL_SPEED_PM)
        finally:
            clock.limit(FULL_SPEED_PM)
    if not (rise_w >= _LEAST_RISE_W * len(cpus) and max(idle_w, rise_w / len(cpus)) <= 2000):
        return None
    return Curve(
        idle_w=round(idle_w, 1),
        core_w=round(rise_w / len(cpus), 2),
        power_exponent=round(min(4, max(0.5, exponent)), 2),
    )


def _power_w(meter: Wattmeter) -> float:
    """NaN if the meter is silent."""
    time.sleep(_SETTLE_S)
    meter.read_j(began_s := time.monotonic())
    used_j = 0.0
    for _ in range(_SAMPLES):
        time.sleep(_SAMPLE_S)
        joules = meter.read_j(now_s := time.monotonic())
        used_j += math.nan if joules is None else joules
    return used_j / (now_s - began_s)


@contextmanager
def _busy(cpus: Sequence[int]) -> Iterator[None]:
    with ExitStack() as stack:
        for cpu in cpus:
            command = [sys.executable, "-I", "-S", "-c", _BURN, str(cpu)]
            burner = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(burner.kill)
            assert burner.stdout
            burner.stdout.readline()
        yield

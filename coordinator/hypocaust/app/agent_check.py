"""Tries each part that an agent needs of its board, and says how to mend those that fail."""

import asyncio
import errno
import os
import shutil
import ssl
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import httpx

from hypocaust.app.agent import addresses, apparmor_mend
from hypocaust.base.errors import BadInput
from hypocaust.board.calibration import differs, figures_of
from hypocaust.board.cpufreq import Cpufreq
from hypocaust.board.gpus import Gpus, find_gpus
from hypocaust.board.heat_line import HeatLine
from hypocaust.board.instruments import find_wattmeter, locked_counters
from hypocaust.board.options import AgentOptions, usable_cpus
from hypocaust.board.sandbox import Sandbox
from hypocaust.transport.mqtt import Broker, Link

_GRANT = (
    "the kit's unit grants this at each start: install it, and run "
    "`sudo systemctl restart hypocaust-agent`"
)
_WITHIN_S = 15


@dataclass(frozen=True, slots=True)
class Finding:
    """`absent` is a part that the board does not have, and `differs` a figure: neither fails."""

    part: str
    result: Literal["pass", "fail", "absent", "differs"]
    detail: str
    mend: str = ""


def check_board(options: AgentOptions) -> Iterator[Finding]:
    if os.geteuid() == 0:
        mend = "run this as the agent's own user, with `sudo -u hypocaust`"
        yield Finding(
            "user", "differs", "this is root, who can use what the agent may be denied", mend
        )
    yield _sandbox(options)
    if options.hardware:
        yield _dvfs(options)
        yield (meter := _meter(options))
        yield from _figures(options) if meter.result != "fail" else ()
    else:
        for part in ("dvfs", "meter"):
            yield Finding(part, "absent", "`hardware` is false")
    yield _line(options)
    yield _gpu(options)
    yield _link(options)


def _sandbox(options: AgentOptions) -> Finding:
    sandbox = Sandbox.of(options)
    if not sandbox.enabled:
        return Finding("sandbox", "fail", "it is turned off", "take `sandbox = false` out")
    if not (problem := sandbox.problem()):
        return Finding("sandbox", "pass", "a command ran under bubblewrap")
    mend = "run `sudo apt install bubblewrap libseccomp2`"
    if shutil.which("bwrap"):
        mend = apparmor_mend() or f"{mend}, and allow unprivileged user namespaces"
    return Finding("sandbox", "fail", problem, mend)


def _dvfs(options: AgentOptions) -> Finding:
    clock = Cpufreq(options.sysfs, usable_cpus())
    if clock.problem:
        return Finding("dvfs", "fail", f"the clock cannot be set: {clock.problem}", _GRANT)
    if not clock.available:
        mend = "if the processor can change its clock, allow that in the BIOS or the device tree"
        return Finding("dvfs", "absent", "no cpufreq, so jobs are slowed by duty cycling", mend)
    return Finding("dvfs", "pass", "cpufreq's ceilings can be written")


def _meter(options: AgentOptions) -> Finding:
    if not options.hwmon and (locked := locked_counters(options.sysfs)):
        return Finding("meter", "fail", f"RAPL's {locked[0]} cannot be read", _GRANT)
    try:
        meter = find_wattmeter(options.sysfs, options.hwmon, options.rapl_rest_w)
    except BadInput as error:
        return Finding("meter", "fail", str(error), "load its driver, or correct `hwmon`")
    if meter is None:
        model = f"{options.idle_w:g} W at rest and {options.core_w:g} W a core"
        mend = "measure idle_w and core_w with a plug-in meter, and put them in the inventory"
        return Finding("meter", "absent", f"no RAPL or `hwmon`, so power is taken as {model}", mend)
    meter.read_j(began_s := time.monotonic())
    time.sleep(1)
    if (joules := meter.read_j(now_s := time.monotonic())) is None:
        mend = "check the sensor's wiring; in a virtual machine RAPL does not count"
        return Finding("meter", "fail", f"{meter.source} gives no readings", mend)
    return Finding("meter", "pass", f"{meter.source} reads {joules / (now_s - began_s):.1f} W")


def _figures(options: AgentOptions) -> Iterator[Finding]:
    """The controller plans by the inventory, so that should hold what the board measures."""
    figures = figures_of(options)
    measured = {"core_pm": figures.core_pm} | (figures.curve.model_dump() if figures.curve else {})
    wrong = [
        f"--set {name}={max(1, round(min(3, value) if name == 'power_exponent' else value))}"
        for name, value in measured.items()
        if name != "core_pm" or options.core_pm  # the site takes up a speed that nobody stated
        if differs(value, getattr(options, name))
    ]
    detail = "measured " + ", ".join(f"{name} {value:g}" for name, value in measured.items())
    mend = f"run `hypocaust enrol {options.heater} {' '.join(wrong)}`, flash, and copy the new kit"
    yield Finding("figures", "differs" if wrong else "pass", detail, mend if wrong else "")


def _line(options: AgentOptions) -> Finding:
    if not options.heat_line:
        mend = "a heater without a resistance needs it: give heat_line in the inventory"
        return Finding("line", "absent", "no heat-enable line is named", mend)
    try:
        with closing(HeatLine(options.heat_line, options.dev)) as line:
            return Finding("line", "pass", f"it is {'on' if line.read() else 'off'}")
    except OSError as error:
        if error.errno == errno.EALREADY:
            return Finding("line", "pass", "the running agent holds it")
        mend = "correct heat_line in the inventory; `gpioinfo` lists the lines and their users"
        mend = _GRANT if isinstance(error, PermissionError) else mend
        return Finding("line", "fail", f"the heat-enable line cannot be read: {error}", mend)


def _gpu(options: AgentOptions) -> Finding:
    mend = "install NVIDIA's driver and hypocaust[gpu], and run `nvidia-modprobe -u -c 0` at boot"
    try:
        gpus = Gpus(options)
    except BadInput as error:
        return Finding("gpu", "fail", str(error), mend)
    if not gpus.all:
        if options.hardware and options.gpus != 0 and _has_nvidia(options):
            return Finding("gpu", "fail", find_gpus(options)[1] or "NVML finds none", mend)
        return Finding("gpu", "absent", "none is offered to jobs")
    for device in (*(gpu.device for gpu in gpus.all), options.dev / "nvidia-uvm"):
        if not os.access(device, os.R_OK | os.W_OK):
            return Finding("gpu", "fail", f"{device} cannot be opened", mend)
    return Finding("gpu", "pass", f"{len(gpus.all)} of {gpus.gpu_w} W")


def _has_nvidia(options: AgentOptions) -> bool:
    def is_gpu(device: Path) -> bool:
        vendor, kind = ((device / name).read_text() for name in ("vendor", "class"))
        return vendor.startswith("0x10de") and kind.startswith("0x03")

    on_the_bus = any(map(is_gpu, options.sysfs.glob("bus/pci/devices/*")))
    return on_the_bus or (options.dev / "nvidiactl").exists()


def _link(options: AgentOptions) -> Finding:
    try:
        broker, site = addresses(options)
    except BadInput as error:
        return Finding("link", "fail", str(error), "copy this board's kit again")
    link = asyncio.run(_dialled(broker, f"{options.heater}.{options.board}"))
    reach = "check the name, the port, the firewall, this board's date, and that the kit is current"
    if link:
        mend = "its login was revoked or renewed: copy its kit again" if link.refused else reach
        return Finding("link", "fail", f"{broker}: {link.problem}", mend)
    try:
        if site:
            trust = ssl.create_default_context(cafile=options.ca)
            httpx.get(f"{site}/readyz", verify=trust, timeout=_WITHIN_S, trust_env=False)
    except httpx.HTTPError as error:
        return Finding("link", "fail", f"the broker answers, but not {site}: {error}", reach)
    return Finding(
        "link", "pass", f"logged in to {broker}" + (f", and {site} answers" * bool(site))
    )


async def _dialled(broker: Broker, name: str) -> Link | None:
    """The link, if it failed."""
    link = Link(broker, name, quiet=True)
    connected = asyncio.Event()
    link.on_connect(connected.set)
    running, give_up_s = asyncio.create_task(link.run()), time.monotonic() + _WITHIN_S
    while not (connected.is_set() or link.failures or time.monotonic() > give_up_s):
        await asyncio.sleep(0.02)
    running.cancel()
    await asyncio.wait([running])
    return None if connected.is_set() else link

"""The firmware's entry point: one controller on real pins, with its link and its panel.

Control starts first and waits for nothing. However run() ends, the outputs are off.
"""

# ruff: noqa: E402
import gc

# MicroPython never moves an object. Collecting often while code loads packs it into one end of the
# heap, and leaves the rest in one piece for messages and TLS.
gc.threshold(2048)

import asyncio
import json
import random

import machine

from hypocaust_firmware.config import Config
from hypocaust_firmware.control import BUILT_IN, load_control
from hypocaust_firmware.control.rules import Rules
from hypocaust_firmware.controller import Controller
from hypocaust_firmware.drivers import calendar, panel
from hypocaust_firmware.drivers.clock import Clock
from hypocaust_firmware.drivers.hardware import Hardware
from hypocaust_firmware.drivers.records import Records
from hypocaust_firmware.heap import unload
from hypocaust_firmware.net.uplink import Uplink
from hypocaust_firmware.ports import Outputs, Readings
from hypocaust_firmware.safety.physics import Physics
from hypocaust_firmware.wire.topics import PULL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Coroutine
    from typing import Any

    from hypocaust_firmware.ports import Message

_LEASE_MS = 5000
_WATCHDOG_MS = 8000
_CLOCK_SLACK_S = 2
_LOADED_TICKS = 5  # by then all the code is in, and collections can be rarer


def _install(values: "dict[str, Any]") -> tuple[Hardware, Config]:
    from hypocaust_firmware.wire.installation import check

    check(values)
    return Hardware(values), Config(values)


def shed(*parts: object) -> None:
    """No more of these will be made, so the code that only a boot needs can leave the heap."""
    for part in parts:
        kind = part if type(part) is type else type(part)
        for name in ("__init__", "recall", "scan"):
            if part and hasattr(kind, name):
                setattr(kind, name, None)


class App:
    """Also the controller's Ports."""

    def __init__(self, values: "dict[str, Any]", folder: str = "data") -> None:
        self.hardware, config = _install(values)
        self.config = config
        # The tables and rules that have served at boot give their heap to the control.
        unload("wire", "installation")
        unload("wire", "fields")
        gc.collect()
        self.clock = Clock()
        self._panel = panel.Panel(self.hardware.pins)
        self._records = Records(folder)
        self.uplink = Uplink(values, self._hear, folder)
        self.link = self.uplink.link
        self._tick_ms = config.tick_ms
        self._lease_ms = max(_LEASE_MS, 2 * self._tick_ms)
        self._dark_ms = 0
        self._failure: Exception | None = None
        self._ticks = self._connections = self._drained_tick = 0
        self.controller = Controller(config, load_control(config.control)(config), self, 0)
        core, link, hardware = self.controller, self.link, self.hardware
        shed(self, config, self._panel, self._records, hardware, hardware.switches)
        shed(self.uplink, link, link.session, link.client)
        shed(core, core.guard, core.loads, core.totals, core.household, core.regulator)
        shed(core.guard.main, core.guard.physics, Physics, Readings, core.regulator.schedule)
        shed(core.reporter, core.board_power, core.regulator.rules, Rules, hardware.bus)
        shed(getattr(core.regulator.rules, "hygiene", None))
        if config.control in BUILT_IN:  # an outside one may call its own again
            shed(core.regulator.control, core.view, core.demand)
            shed(getattr(core.regulator.control, "habits", None))
            unload("control", "adaptive")
        unload("wire", "settings")

    async def run(self, *others: "Coroutine[Any, Any, Any]") -> None:
        """Run for ever, beside `others`. An exception in any part ends the whole."""
        parts = (self.uplink.run(), self._attend_panel()) + others
        tasks = list(map(asyncio.create_task, map(self._watch, parts)))
        try:
            await self._control()
        finally:
            self.hardware.off()
            for task in tasks:
                task.cancel()

    def drain(self, draining: bool) -> None:
        """Stop, or start again, asking for work. What is running goes on."""
        if draining != self.controller.draining:
            self.controller.draining = draining
            self._drained_tick = self._ticks + 3  # work that was on its way has time to arrive

    @property
    def drained(self) -> bool:
        controller = self.controller
        settled = controller.draining and self._ticks >= self._drained_tick
        return settled and not controller.loads.holding

    def health(self) -> tuple[bool, bool, bool]:
        """Whether there is a temperature, whether control is ticking, whether the link is up."""
        guard = self.controller.guard
        sensing = guard.main.trusted_mc is not None or guard.upper.trusted_mc is not None
        return sensing, self._ticks > 1 and not self.hardware.switches.lapsed, self.link.up

    async def _watch(self, part: "Coroutine[Any, Any, Any]") -> None:
        try:
            await part
        except Exception as error:
            self.hardware.off()
            self._failure = error

    async def _control(self) -> None:
        watchdog = machine.WDT(timeout=max(_WATCHDOG_MS, 4 * self._tick_ms))
        controller = self.controller
        while self._failure is None:
            now_ms = self.clock.now_ms()
            if self.hardware.switches.lapsed:
                controller.outputs.resistance = False
                controller.guard.interrupted(now_ms)
            self._follow_calendar(now_ms)
            controller.tick(now_ms)
            if controller.loads.powered:
                # A halted computer starts again only if its mains has been away for a while.
                self._dark_ms = now_ms + self.config.board_shutdown_ms // 3
            elif controller.closing and now_ms >= self._dark_ms:
                self.hardware.off()
                controller.save(last=True)
                machine.reset()
            self._ticks += 1
            watchdog.feed()
            if self.uplink.tls:
                self.uplink.tls.ticked = True
            if self._ticks == _LOADED_TICKS:
                gc.threshold(gc.mem_free() // 3)
            await asyncio.sleep(self._tick_ms / 1000)
        raise self._failure

    def _follow_calendar(self, now_ms: int) -> None:
        view, unix_s = self.controller.view, calendar.unix_s()
        believed_s = (view.unix_s or 0) + (now_ms - view.now_ms) // 1000
        if unix_s is not None and abs(unix_s - believed_s) > _CLOCK_SLACK_S:
            self.controller.set_clock(now_ms, unix_s)

    async def _attend_panel(self) -> None:
        controller = self.controller
        while True:
            now_ms = self.clock.now_ms()
            press = self._panel.press(now_ms)
            if press == panel.SHORT:
                controller.boost(now_ms)
            elif press == panel.LONG:
                controller.guard.reset()
            self._panel.show(now_ms, controller.faults, self.link.up)
            await asyncio.sleep(panel.POLL_MS / 1000)

    def _hear(self, leaf: str, message: "Message") -> None:
        self.controller.hear(self.clock.now_ms(), leaf, message)

    def sense(self, readings: Readings) -> None:
        self.hardware.sense(self.controller.view.now_ms, readings)
        # A link that fell and rose between two ticks shows as down once, so all is said afresh.
        link = self.link
        readings.linked = link.up and (link.connections == self._connections or not readings.linked)
        self._connections = link.connections

    def drive(self, outputs: Outputs) -> None:
        switches = self.hardware.switches
        switches.lease(self.hardware.chip.TIMER, self._lease_ms)
        switches.drive(outputs)

    def send(self, leaf: str, message: "Message") -> None:
        unload("wire", "settings")  # a patch has been checked, and its answer needs the room
        if leaf == PULL:
            gc.collect()
            message["free_bytes"] = gc.mem_free()
        try:
            self.link.send(leaf, message)
        except MemoryError:
            pass  # it is repeated, and must not cost the heat

    def load(self, name: str) -> "Message | None":
        return self._records.load(name)

    def save(self, name: str, record: "Message") -> None:
        self._records.save(name, record)

    def nonce(self) -> int:
        return random.getrandbits(30)


def main(config_path: str = "config.json", folder: str = "data") -> None:
    """Run a heater without the loader's slots and updates."""
    with open(config_path) as file:
        app = App(json.load(file), folder)
    try:
        asyncio.run(app.run())
    finally:
        app.hardware.off()  # Ctrl-C leaves the loop without passing through its tasks

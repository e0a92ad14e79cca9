"""How the simulator runs a controller: in this process, or (for `hil`) on another interpreter."""

import importlib.util
import marshal
from collections.abc import Callable
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from random import Random
from typing import Any, Protocol

from hypocaust.base.errors import BadInput
from hypocaust.board.hosted.pc import PcController
from hypocaust_firmware.config import Config
from hypocaust_firmware.control import BUILT_IN, load_control
from hypocaust_firmware.control.base import Control
from hypocaust_firmware.controller import Controller
from hypocaust_firmware.ports import Outputs, Readings

Message = dict[str, Any]
Send = Callable[[str, Message], None]


class Driver(Protocol):
    """One controller with its flash. Times are milliseconds since it last booted."""

    def boot(self, unix_s: int | None) -> None:
        """Without a time server it is not told the time."""

    def set_clock(self, now_ms: int, unix_s: int) -> None:
        """The time server is back."""

    def halt(self) -> None:
        """It loses power, or crashes. Only its flash is left."""

    def link(self, up: bool) -> None:
        """Whether its broker can be reached from now on."""

    def tick(
        self, now_ms: int, main_mc: int | None, upper_mc: int | None, sink_mc: int | None
    ) -> Outputs:
        """Run up to now_ms with these temperatures at its probes, and give its outputs."""

    def meter(self, resistance_w: int) -> None:
        """Before a tick, where there is a meter: the element's mean power since the last one."""

    def hear(self, now_ms: int, leaf: str, message: Message) -> None: ...

    def reset_faults(self, now_ms: int) -> None:
        """Someone holds its button, to clear what has latched."""

    def latches(self) -> list[str]:
        """The faults that its flash holds latched, where that can be read."""


# Given the installer's configuration, the household's settings and a way to publish.
DriverFactory = Callable[[Message, Message, Send], Driver]


@cache
def find_control(name: str) -> type[Control]:
    """A built-in control, one from an installed entry point, or one in a .py file."""
    if name in BUILT_IN:
        return load_control(name)
    outside = entry_points(group="hypocaust.controls")
    if name in outside.names:
        return load_control(outside[name].module)
    spec = importlib.util.spec_from_file_location(Path(name).stem, name)
    if spec is None or spec.loader is None or not Path(name).is_file():
        known = ", ".join(sorted([*BUILT_IN, *outside.names]))
        raise BadInput(f"there is no control named {name!r}; choose one of {known}, or a .py file")
    module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (SyntaxError, ImportError) as error:
        raise BadInput(f"{name} cannot be loaded: {error}") from None
    control = getattr(module, "CONTROL", None)
    if not (isinstance(control, type) and issubclass(control, Control)):
        raise BadInput(f"{name} must define CONTROL, a subclass of Control")
    return control


class CoreDriver:
    """The firmware's own Controller, with the plant for ports."""

    __slots__ = ("_control", "_core", "_linked", "_rng", "config", "controller", "flash", "send")

    def __init__(self, config: Message, settings: Message, send: Send) -> None:
        self.config = Config(config)
        self.send = send
        self.flash: dict[str, Message] = {"settings": {"revision": 0, "settings": settings}}
        self._control = find_control(self.config.control)
        self._core = PcController if config.get("pc") else Controller
        self._rng = Random(self.config.id)
        self._linked = True
        self.controller: Controller

    def boot(self, unix_s: int | None) -> None:
        self.controller = self._core(self.config, self._control(self.config), self, 0)
        self.controller.readings.linked = self._linked
        if unix_s is not None:
            self.set_clock(0, unix_s)

    def set_clock(self, now_ms: int, unix_s: int) -> None:
        self.controller.set_clock(now_ms, unix_s)

    def halt(self) -> None:
        del self.controller

    def link(self, up: bool) -> None:
        self._linked = up
        if hasattr(self, "controller"):
            self.controller.readings.linked = up

    def tick(
        self, now_ms: int, main_mc: int | None, upper_mc: int | None, sink_mc: int | None
    ) -> Outputs:
        controller = self.controller
        readings = controller.readings
        readings.main_mc, readings.upper_mc, readings.sink_mc = main_mc, upper_mc, sink_mc
        controller.tick(now_ms)
        return controller.outputs

    def meter(self, resistance_w: int) -> None:
        self.controller.readings.resistance_w = resistance_w

    def hear(self, now_ms: int, leaf: str, message: Message) -> None:
        self.controller.hear(now_ms, leaf, message)

    def reset_faults(self, now_ms: int) -> None:
        self.controller.guard.reset()

    def latches(self) -> list[str]:
        faults: list[str] = self.flash["latches"]["faults"] if "latches" in self.flash else []
        return faults

    def sense(self, readings: Readings) -> None:
        """tick() has filled them in."""

    def drive(self, outputs: Outputs) -> None:
        """tick() returns them."""

    def load(self, name: str) -> Message | None:
        record: Message | None = _copied(self.flash.get(name))
        return record

    def save(self, name: str, record: Message) -> None:
        self.flash[name] = _copied(record)

    def nonce(self) -> int:
        return self._rng.getrandbits(30)


def _copied(value: Any) -> Any:
    """A copy that later changes in the controller cannot reach, as flash would be."""
    return marshal.loads(marshal.dumps(value))

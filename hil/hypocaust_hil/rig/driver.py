"""Puts rigs into a simulation, in place of its in-process controllers."""

import contextlib
import json
import resource
from pathlib import Path
from typing import Any

from hypocaust.base.errors import BadInput
from hypocaust_firmware.ports import Outputs
from hypocaust_firmware.wire import topics, update
from hypocaust_hil.rig.bench import wired
from hypocaust_hil.rig.live import Live
from hypocaust_hil.rig.lockstep import Lockstep
from hypocaust_hil.rig.mosquitto import Mosquitto
from hypocaust_hil.rig.rig import Rig
from hypocaust_hil.rig.targets import Device, Interpreter
from hypocaust_hil.sim.driver import CoreDriver, Driver, Message, Send, find_control

_WARM_UP_MS = 1000  # a DS18B20's first conversion ends before the simulation's first step
_HOLD_MS = 3000
_EARLIEST_S = 1_672_531_200


class RigDriver:
    def __init__(self, rig: Rig, send: Send) -> None:
        self.rig, self._send = rig, send
        self._zero_ms = self._release_ms = 0
        self._wifi = rig.bench.wifi
        self._pull: Message = {}

    def boot(self, unix_s: int | None) -> None:
        if unix_s is not None and unix_s < _EARLIEST_S:
            raise BadInput("a board takes a date before 2023 for an unset clock; start later")
        rig = self.rig
        self._zero_ms = rig.now_ms + _WARM_UP_MS
        rig.unix_s = unix_s and unix_s - _WARM_UP_MS // 1000 - rig.now_ms // 1000
        rig.power(True)

    def set_clock(self, now_ms: int, unix_s: int) -> None:
        """A rig has no time server, so its calendar stays unset until it next boots."""

    def halt(self) -> None:
        self.rig.power(False)

    def link(self, up: bool) -> None:
        self.rig.bench.wifi = self._wifi if up else None

    def meter(self, resistance_w: int) -> None:
        self.rig.bench.resistance_w = resistance_w

    def tick(
        self, now_ms: int, main_mc: int | None, upper_mc: int | None, sink_mc: int | None
    ) -> Outputs:
        bench = self.rig.bench
        bench.temperatures_mc = {"main": main_mc, "upper": upper_mc, "sink": sink_mc}
        bench.button = self._zero_ms + now_ms < self._release_ms
        self.rig.advance(self._zero_ms + now_ms, tick=True)
        for leaf, payload in self.rig.take():
            if leaf in (topics.PULL, topics.THROTTLE, topics.SETTINGS):
                self._send(leaf, message := json.loads(payload))
                self._pull = message if leaf == topics.PULL else self._pull
        outputs = Outputs()
        for pin, state in vars(bench.switched).items():
            setattr(outputs, pin, state)
        return outputs

    def hear(self, now_ms: int, leaf: str, message: Message) -> None:
        payload = json.dumps(message).encode()
        if leaf == topics.LOAD:  # it acts at the next tick, so it can travel with that
            self.rig.publish(f"board/{message['board']}/{leaf}", payload)
        else:
            self.rig.publish(leaf, payload)
            self.rig.advance(self._zero_ms + now_ms, tick=False)

    def reset_faults(self, now_ms: int) -> None:
        self._release_ms = self._zero_ms + now_ms + _HOLD_MS + 3 * self.rig.values["tick_ms"]

    def latches(self) -> list[str]:
        """A board's flash is out of reach, so this takes its last pull's word."""
        return list(self._pull["faults"]) if self._pull.get("latched") else []


class Rigs(contextlib.ExitStack):
    """A driver factory. With `speed` the rigs are live. With `device`, the first heater runs on
    that board and the others in this process.
    """

    def __init__(self, speed: int | None = None, device: str | None = None) -> None:
        super().__init__()
        self._speed, self._device = speed, device
        self._broker = self.enter_context(Mosquitto()).broker if speed else None
        self.rigs: list[Rig] = []
        with contextlib.suppress(ValueError, OSError):  # each interpreter takes two descriptors
            most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    def __call__(self, config: Message, settings: Message, send: Send) -> Driver:
        if config.get("pc"):
            raise BadInput(f"{config['id']} is a PC, which runs no firmware; use `hypocaust sim`")
        if self._device and self.rigs:
            return CoreDriver(config, settings, send)
        control, files = config["control"], {}
        find_control(control)
        if control.endswith(".py"):
            files[f"{update.SLOTS[0]}/{Path(control).name}"] = Path(control).read_bytes()
            control = Path(control).stem
        values = wired(config | {"control": control})
        records = {"settings": {"revision": 0, "settings": settings}}
        rig: Rig
        if self._broker and self._speed:
            rig = Live(values, Interpreter(files=files), self._broker, self._speed, records)
        else:
            target = Device(self._device) if self._device else Interpreter(files=files)
            rig = Lockstep(values, target, records)
        self.callback(rig.close)
        self.rigs.append(rig)
        return RigDriver(rig, send)

    def describe(self) -> dict[str, Any]:
        """For the summary's `interpreter`."""
        mode = "live" if self._speed else "device" if self._device else "lockstep"
        heaters = [rig.values["id"] for rig in self.rigs]
        return self.rigs[0].line.interpreter | {"mode": mode, "heaters": heaters}

    def violations(self) -> list[dict[str, Any]]:
        """No scenario gives the firmware a reason to reset itself."""
        return [
            {"check": "firmware-reset", "at_s": at_ms / 1000, "detail": detail}
            for rig in self.rigs
            for at_ms, detail in rig.crashes[:1]
        ]

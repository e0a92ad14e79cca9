"""Commissions a heater over serial, keeps what was bound, and writes the sheet."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hypocaust.base.errors import BadInput
from hypocaust.install.firmware.commissioning import Check, Commissioning, Readings
from hypocaust.install.firmware.contents import MAIN, config_of
from hypocaust.install.firmware.flashing import Flasher
from hypocaust.install.firmware.microcontroller import Microcontroller
from hypocaust.services import registry as registries
from hypocaust_firmware.wire import update

_SLACK_S = 60


@dataclass(frozen=True, slots=True)
class Sheet:
    heater: str
    version: str
    at: str
    passed: bool
    running: bool  # false: left at its prompt, with every output off
    checks: list[Check]
    probes: dict[str, str]

    def text(self) -> str:
        lines = [
            "Hypocaust commissioning sheet, format 1",
            f"Heater:   {self.heater}",
            f"Firmware: {self.version}",
            f"Date:     {self.at}",
            f"Result:   {'PASS' if self.passed else 'FAIL'}",
            "",
            *(f"{each.result.upper():<12}{each.name}: {each.detail}" for each in self.checks),
        ]
        if not self.running:
            lines.append("The remaining checks were not run.")
        return "\n".join(lines) + "\n"


class SerialBench:
    def __init__(self, controller: Microcontroller, slot: str) -> None:
        self._controller = controller
        controller.enter(slot)
        controller.run("from hypocaust_firmware.boot.bench import Bench\nbench = Bench()")

    def read(self) -> Readings:
        return dict(self._controller.evaluate("bench.read()"))

    def pulse(
        self, on: dict[str, int], seconds: int, stop_at_mc: dict[str, int]
    ) -> tuple[int, Readings]:
        call = f"bench.pulse({on!r}, {seconds}, {stop_at_mc!r})"
        lasted_ms, readings = self._controller.evaluate(call, seconds + _SLACK_S)
        return lasted_ms, readings

    def link(self, seconds: int) -> str:
        return str(self._controller.evaluate(f"bench.link({seconds})", seconds + _SLACK_S))


def commission(
    home: Path,
    controller: Microcontroller,
    rebind: bool,
    say: Callable[[str], None],
    ask: Callable[[str], bool | None],
) -> Sheet:
    flasher = Flasher(controller)
    name = flasher.identity()
    if name is None or not flasher.holds(MAIN):
        raise BadInput(
            f"the controller on {controller.port} has no firmware; run `hypocaust flash` first"
        )
    registry, config = registries.read(home), flasher.stored(update.CONFIG)
    enrolled = name in registry.heaters  # on an installer's laptop, nothing is
    if enrolled:
        _check_fresh(name, config, config_of(registry, registry.heater(name)))
    slot = flasher.stored(update.BOOT_RECORD).get("active", update.SLOTS[0])
    header = controller.read(f"{slot}/{update.MANIFEST}").decode().partition("\n")[0]

    say(f"Commissioning {name}")
    run = Commissioning(config, SerialBench(controller, slot), say, ask, rebind)
    controller.keep_held = True
    run.run()
    if run.safe:
        if enrolled:
            with registries.editing(home) as registry:
                registry.heater(name).probes = run.bound
        config["probes"] |= {role: {"rom": rom} for role, rom in run.bound.items()}
        controller.write(update.CONFIG, json.dumps(config).encode())
        controller.restart()
    return Sheet(
        heater=name,
        version=header.removeprefix(update.MANIFEST_HEADER),
        at=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        passed=all(check.result != "fail" for check in run.checks),
        running=run.safe,
        checks=run.checks,
        probes=run.bound,
    )


def _check_fresh(name: str, flashed: dict[str, Any], enrolled: dict[str, Any]) -> None:
    """A stale login or probe is for the checks to find; stale pins or limits would mislead them."""
    for key in sorted({*flashed, *enrolled} - {"broker", "update_key", "probes"}):
        if flashed.get(key) != enrolled.get(key):
            raise BadInput(
                f"{name}'s {key} changed since this controller was flashed; flash it again"
            )

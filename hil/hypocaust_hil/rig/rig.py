"""What every rig does: it holds a bench, and answers the board's half of the line protocol."""

import json
from abc import ABC, abstractmethod
from typing import Any

from hypocaust_firmware.wire import topics
from hypocaust_hil.rig.bench import Bench

# Every run starts an hour before a board's ticks wrap.
TICKS_AT_BOOT = 2**30 - 3_600_000


class Line:
    """The host's end of the line protocol, for one board."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.interpreter: dict[str, str] = {}
        self.resets: list[str] = []  # their causes
        self.switched_at_reset = bench.switched
        self._told: dict[str, Any] = {}

    def take(self, line: bytes) -> dict[str, Any]:
        """Apply one report."""
        report: dict[str, Any] = json.loads(line[1:])
        if "interpreter" in report:
            name, version = report["interpreter"]
            self.interpreter = {"name": name, "version": ".".join(map(str, version))}
            self._told = {}
            self.bench.release()
        for pin, level in report.get("pins", ()):
            self.bench.set_level(pin, level)
        if "reset" in report:
            self.resets.append(report["reset"])
            self.switched_at_reset = self.bench.switched
            self.bench.release()
        return report

    def answer(self, more_state: dict[str, Any], **orders: Any) -> bytes:
        state = self.bench.state() | more_state
        news = {name: now for name, now in state.items() if self._told.get(name, ...) != now}
        self._told |= news
        return json.dumps({"state": news} | orders).encode() + b"\n"


class Rig(ABC):
    """A controller that is running. Time is in milliseconds since the rig was made."""

    def __init__(self, values: dict[str, Any], unix_s: int | None) -> None:
        self.values = values
        self.bench = Bench(values)
        self.line = Line(self.bench)
        self.now_ms = 0
        self.crashes: list[tuple[int, str]] = []  # when the firmware reset itself, and why
        self.unix_s = unix_s  # at time 0. None leaves the board's calendar unset at each boot.
        self._root = topics.heater_topic(values["id"], "")

    def _boot_state(self, speed: int = 1) -> dict[str, Any]:
        return {
            "speed": speed,
            "ticks_at_boot": TICKS_AT_BOOT,
            "unix_s_at_boot": None if self.unix_s is None else self.unix_s + self.now_ms // 1000,
        }

    def _crashed(self, last_words: str = "") -> None:
        cause = f"{self.values['id']} had a {self.line.resets[-1]} reset"
        self.crashes.append((self.now_ms, f"{cause}: {last_words}" if last_words else cause))
        self.power(True)

    @abstractmethod
    def power(self, on: bool) -> None: ...

    @abstractmethod
    def advance(self, now_ms: int, tick: bool | None = None) -> None:
        """Let the board run until then. `tick` forces or forbids a control tick, where it can."""

    @abstractmethod
    def publish(self, path: str, payload: bytes, retain: bool = False) -> None:
        """Publish under the heater's topic."""

    @abstractmethod
    def take(self) -> list[tuple[str, bytes]]:
        """What the controller has published since the last call, by leaf."""

    @abstractmethod
    def close(self) -> None: ...

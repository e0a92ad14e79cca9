"""The board's surroundings as the host last described them, and the line protocol to ask again.

The board writes "@" and a JSON object on a line. The host answers with a line of JSON that holds
what has changed. docs/hil.md lists the keys.
"""

import json
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_FRESH_MS = 5


class World:
    def __init__(self) -> None:
        self.state: dict[str, Any] = {}
        self.report: dict[str, Any] = {}  # gathers until the next exchange
        self.virtual_ms = 0
        self.live = False
        self.after_exchange: list[Callable[[dict[str, Any]], None]] = []
        self._input: Any = sys.stdin
        self._output: Any = sys.stdout
        self._asked_ms = time.ticks_ms()

    def go_live(self, line: "Any") -> None:
        self._input = self._output = line
        self._started_us = time.ticks_us()
        self.live = True

    def now_ms(self) -> int:
        """The board's time since it was switched on."""
        if not self.live:
            return self.virtual_ms
        speed: int = self.state.get("speed", 1)
        return time.ticks_diff(time.ticks_us(), self._started_us) * speed // 1000

    def say(self, line: bytes) -> None:
        self._output.write(line)

    def exchange(self, more: "dict[str, Any] | None" = None) -> "dict[str, Any]":
        report, self.report = self.report, {}
        report.update(more or {})
        self.say(("\n@" + json.dumps(report) + "\n").encode())
        line = self._input.readline()
        answer: dict[str, Any] = json.loads(line) if line else {"power": False}
        if not answer.get("power", True):
            sys.exit()
        self.state.update(answer.get("state", {}))
        self._asked_ms = time.ticks_ms()
        for callback in self.after_exchange:
            callback(answer)
        return answer

    def sensed(self, name: str) -> "Any":
        """Part of the state. A live board asks the host first, unless it just has."""
        if self.live and time.ticks_diff(time.ticks_ms(), self._asked_ms) > _FRESH_MS:
            self.exchange()
        return self.state[name]

    def pin_changed(self, pin: object, level: int) -> None:
        self.report.setdefault("pins", []).append([str(pin), level])
        if self.live:
            self.exchange()


world = World()

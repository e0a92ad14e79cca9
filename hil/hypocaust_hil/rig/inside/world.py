"""The board's surroundings as the host last described them, and the line protocol to ask again.

The board writes "@" and a JSON object on a line. The host answers with a line of JSON that holds
what has changed. docs/reference/protocol.md lists the keys.
"""

import json
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class World:
    def __init__(self) -> None:
        self.state: dict[str, Any] = {}
        self.report: dict[str, Any] = {}  # gathers until the next exchange
        self.virtual_ms = 0
        self.live: Any = None  # on real time, the line to the host
        self.after_exchange: list[Callable[[dict[str, Any]], None]] = []
        self.input: Any = sys.stdin
        self.output: Any = sys.stdout

    def now_ms(self) -> int:
        """The board's time since it was switched on."""
        return self.live.now_ms() if self.live else self.virtual_ms

    def exchange(self, more: "dict[str, Any] | None" = None) -> "dict[str, Any]":
        report, self.report = self.report, {}
        report.update(more or {})
        self.output.write(("\n@" + json.dumps(report) + "\n").encode())
        line = self.input.readline()
        answer: dict[str, Any] = json.loads(line) if line else {"power": False}
        if not answer.get("power", True):
            sys.exit()
        self.state.update(answer.get("state", {}))
        for callback in self.after_exchange:
            callback(answer)
        return answer

    def sensed(self, name: str) -> "Any":
        """Part of the state. A live board asks the host first."""
        if self.live:
            self.live.refresh()
        return self.state[name]

    def pin_changed(self, pin: object, level: int) -> None:
        self.report.setdefault("pins", []).append([str(pin), level])
        if self.live:
            self.exchange()


world = World()

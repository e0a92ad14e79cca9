"""One heater under test: any rig, with a tank or a room behind it."""

import itertools
import json
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from hypocaust_firmware.config import Config
from hypocaust_firmware.wire import topics
from hypocaust_hil.rig.bench import Switched
from hypocaust_hil.rig.rig import Rig
from hypocaust_hil.rig.vessel import Vessel

_KEPT = 1000
_PRESS_STEP_MS = 100


class HeaterUnderTest:
    def __init__(self, rig: Rig, vessel: Vessel) -> None:
        self.rig, self.bench = rig, rig.bench
        self.config = Config(rig.values)
        self.vessel = vessel
        self.heard: defaultdict[str, deque[Any]] = defaultdict(lambda: deque(maxlen=_KEPT))
        self.load: dict[str, int] | None = None  # if set, board 0's agent says this at each tick
        self._ids = itertools.count(1)

    @property
    def outputs(self) -> Switched:
        return self.bench.switched

    @property
    def pull(self) -> dict[str, Any]:
        """The latest, or an empty one."""
        return self.heard[topics.PULL][-1] if self.heard[topics.PULL] else {}

    @property
    def faults(self) -> list[str]:
        return list(self.pull.get("faults", ()))

    @property
    def now_s(self) -> float:
        return self.rig.now_ms / 1000

    def step(self, ms: int | None = None) -> None:
        """Let one tick pass, or this many milliseconds."""
        now_ms = self.rig.now_ms + (self.config.tick_ms if ms is None else ms)
        if self.load:
            self.send("board/0/load", {"board": 0} | self.load)
        self.vessel.advance(now_ms)
        if self.vessel.reports_mc:
            self.send(topics.PROBE, {"temp_mc": self.vessel.reports_mc.pop()})
        self.rig.advance(now_ms)
        for leaf, payload in self.rig.take():
            self.heard[leaf].append(json.loads(payload))

    def run(self, seconds: float, always: Callable[[], object] = lambda: True) -> None:
        """Let time pass, and fail if `always` is ever false."""
        end_s = self.now_s + seconds
        while self.now_s < end_s:
            self.step()
            if not always():
                raise AssertionError(f"it stopped being true at {self._state()}")

    def until(self, condition: Callable[[], object], within_s: float) -> float:
        """Run until the condition holds, and return the seconds that took."""
        start_s = self.now_s
        while not condition():
            if self.now_s - start_s >= within_s:
                raise AssertionError(f"still false after {within_s} s, at {self._state()}")
            self.step()
        return self.now_s - start_s

    def send(self, path: str, message: object, retain: bool = False) -> None:
        payload = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.rig.publish(path, payload, retain)

    def set(self, **changes: object) -> dict[str, Any]:
        """Patch the settings, and return the controller's answer."""
        patch_id = f"test-{next(self._ids)}"
        self.send(topics.SET, {"id": patch_id, "expires_s": 2**40, "changes": changes})

        def answers() -> list[dict[str, Any]]:
            given = [each["answer"] for each in self.heard[topics.SETTINGS] if each["answer"]]
            return [answer for answer in given if answer["id"] == patch_id]

        self.until(answers, 600)
        return answers()[0]

    def press(self, seconds: float) -> None:
        """Hold the button down, and let go."""
        self.bench.button = True
        for _ in range(round(seconds * 1000 / _PRESS_STEP_MS)):
            self.step(_PRESS_STEP_MS)
        self.bench.button = False
        self.step(_PRESS_STEP_MS)

    def power_cut(self) -> None:
        self.heard.clear()
        self.rig.power(True)

    def _state(self) -> str:
        return (
            f"{self.now_s:.0f} s, {self.vessel.temperature_c:.1f} C, {self.outputs}, {self.faults}"
        )

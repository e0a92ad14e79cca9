"""A plant for firmware that a test starts by itself."""

import time
from typing import Any

from hypocaust_hil.rig.bench import Bench
from hypocaust_hil.rig.live import LineServer
from hypocaust_hil.rig.rig import TICKS_AT_BOOT, Line
from hypocaust_hil.rig.targets import environment
from hypocaust_hil.rig.vessel import Vessel


class LiveHeater:
    """A tank or a room for a MicroPython that someone else starts, in `environment()`, and that
    calls `inside.live()` first. `values` is how it is really wired. The board's time, and the
    plant's, run `speed` times as fast as the wall's.
    """

    def __init__(
        self, values: dict[str, Any], speed: int = 1, start_c: float | None = None
    ) -> None:
        self.bench = Bench(values)
        self.line = Line(self.bench)
        self.vessel = Vessel(values, self.bench, start_c)
        self._speed = speed
        self._started_s = time.monotonic()
        self.server = LineServer(self.line, self._boot_state, self._step)

    def environment(self) -> dict[str, str]:
        return environment() | {"HYPOCAUST_RIG": str(self.server.port)}

    def _boot_state(self) -> dict[str, Any]:
        return {
            "speed": self._speed,
            "ticks_at_boot": TICKS_AT_BOOT,
            "unix_s_at_boot": int(time.time()),
        }

    def _step(self) -> list[Any]:
        before_ms = self.vessel.now_ms
        now_ms = int((time.monotonic() - self._started_s) * 1000 * self._speed)
        if now_ms - before_ms < 250:
            return []
        self.vessel.advance(now_ms)
        return self.bench.pulses(before_ms, now_ms)

    def close(self) -> None:
        self.server.close()

"""Decides, from the readings alone, whether any heat is allowed."""

from hypocaust_firmware.config import Config
from hypocaust_firmware.ports import Outputs, Readings


class Guard:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.faults: tuple[str, ...] = ("no-reading",)
        self.stopped = True
        self._tripped = False
        self._resistance = False
        self._switched_ms = -config.dwell_ms

    def observe(self, now_ms: int, readings: Readings, heat_w: int) -> None:
        """Judge the readings, given the heat that went in since the last call."""
        config = self._config
        main, upper, sink = readings.main_mc, readings.upper_mc, readings.sink_mc
        if (
            (main is not None and main >= config.trip_mc)
            or (upper is not None and upper >= config.trip_mc)
            or (sink is not None and sink >= config.sink_trip_mc)
        ):
            self._tripped = True
        if self._tripped:
            self.faults = ("over-temperature",)
        elif main is None and upper is None:
            self.faults = ("no-reading",)
        else:
            self.faults = ()
        self.stopped = bool(self.faults)

    def veto(self, now_ms: int, outputs: Outputs) -> None:
        """Turn off what must be off, and hold the relay for its dwell."""
        outputs.contactor = not self.stopped
        if self.stopped:
            outputs.resistance = outputs.heat_enable = False
            outputs.boards = 0
        elif now_ms - self._switched_ms < self._config.dwell_ms:
            outputs.resistance = self._resistance
        if outputs.resistance != self._resistance:
            self._resistance, self._switched_ms = outputs.resistance, now_ms

"""Decides, from the readings and the heat that went in, what may be on. It can only veto.

Each tick costs a few comparisons. The physics is judged once in each window of ten minutes.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.ports import Outputs, Readings
from hypocaust_firmware.safety.probe_watch import ProbeWatch
from hypocaust_firmware.wire import faults

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.safety.room_physics import RoomPhysics
    from hypocaust_firmware.safety.tank_physics import TankPhysics

WINDOW_MS = 600_000
_GAP_MS = 120_000  # after a longer pause nothing is known of the heat that went in
_ONE_PROBE_MK = 15_000  # a tank on one probe stops this far under its trip
_RESUME_MK = 2000


class Guard:
    def __init__(self, config: Config, latched: tuple[str, ...] = ()) -> None:
        self._config = config
        self.latched = latched
        self.main, self.upper, self.sink = ProbeWatch(), ProbeWatch(), ProbeWatch()
        self._second = self.upper if config.tank else self.sink
        self._second_expected = config.second_probe
        self.faults: tuple[str, ...] = ()
        self.stopped = True
        self.reduced = False  # running on one probe of two
        self.boards = 0  # those that may have power
        self._well = self._resistance = self._contactor = False
        self._dwell_until_ms = self._open_until_ms = self._last_ms = -(2**29)
        self._restart()
        self._judge()

    def observe(self, now_ms: int, readings: Readings, boards_w: int, most_w: int) -> None:
        """Judge the readings. Since the last call the boards drew boards_w, or most_w at most."""
        step_ms = now_ms - self._last_ms
        self._last_ms = now_ms
        if step_ms > _GAP_MS:
            self._restart()
            step_ms = 0
        self._span_ms += step_ms
        self._boards_mj += boards_w * step_ms
        self._most_mj += most_w * step_ms
        if self._resistance:
            self._resistance_ms += step_ms

        config = self._config
        if readings.main_mc != self.main.raw_mc:
            self._change(self.main, readings.main_mc, config.trip_mc)
        if readings.upper_mc != self.upper.raw_mc:
            self._change(self.upper, readings.upper_mc, config.trip_mc)
        if readings.sink_mc != self.sink.raw_mc:
            self._change(self.sink, readings.sink_mc, config.sink_trip_mc)
        if self._span_ms >= WINDOW_MS:
            self._end_window()
        if not self._well:
            self._judge()

    def veto(self, now_ms: int, outputs: Outputs) -> None:
        """Turn off what must be off, and hold the relays for their dwell."""
        outputs.boards &= self.boards
        if self.stopped:
            outputs.resistance = outputs.heat_enable = False
            if self._contactor:
                self._open_until_ms = now_ms + self._config.dwell_ms
        elif now_ms < self._dwell_until_ms or now_ms < self._open_until_ms:
            outputs.resistance = self._resistance
        outputs.contactor = self._contactor = not self.stopped and now_ms >= self._open_until_ms
        if outputs.resistance != self._resistance:
            self._resistance = outputs.resistance
            self._dwell_until_ms = now_ms + self._config.dwell_ms

    def interrupted(self, now_ms: int) -> None:
        """A reboot or a lapsed lease has switched the resistance off: its dwell starts now."""
        self._resistance = False
        self._dwell_until_ms = now_ms + self._config.dwell_ms

    def reset(self) -> None:
        """The button. A temperature that is still too high stays latched."""
        self.latched = ()
        self._restart()
        self._judge()

    def _restart(self) -> None:
        self._physics: TankPhysics | RoomPhysics
        if self._config.tank:  # only one of the two takes up the heap
            from hypocaust_firmware.safety.tank_physics import TankPhysics as Tank

            self._physics = Tank(self._config, self.main, self.upper)
        else:
            from hypocaust_firmware.safety.room_physics import RoomPhysics as Room

            self._physics = Room(self._config, self.main, self.sink)
        self._span_ms = self._boards_mj = self._most_mj = self._resistance_ms = 0

    def _change(self, probe: ProbeWatch, raw_mc: int | None, trip_mc: int) -> None:
        was_trusted = probe.trusted_mc is not None
        probe.change(raw_mc)
        if not was_trusted or probe.trusted_mc is None or probe.trusted_mc >= trip_mc:
            self._well = False

    def _end_window(self) -> None:
        span_ms, physics = self._span_ms, self._physics
        resistance_mj = self._config.resistance_w * self._resistance_ms
        surplus_j = max(0, self._boards_mj + resistance_mj - physics.loss_w * span_ms) // 1000
        self.main.end_window(surplus_j)
        self._second.end_window(surplus_j)
        most_j = (self._most_mj + resistance_mj) // 1000
        fault = physics.review(surplus_j, self._boards_mj // span_ms, most_j, span_ms)
        if fault:
            self._latch(fault)
        self._span_ms = self._boards_mj = self._most_mj = self._resistance_ms = 0
        self._well = False

    def _latch(self, fault: str) -> None:
        if fault not in self.latched:
            self.latched += (fault,)

    def _judge(self) -> None:
        config, main, second = self._config, self.main, self._second
        found: tuple[str, ...] = ()
        heat_wave = self._physics.heat_wave()
        for probe in (main, self.upper, self.sink):
            sink = probe is self.sink
            if probe.plausible_mc is None:
                if probe.raw_mc is not None and faults.IMPLAUSIBLE_READING not in found:
                    found += (faults.IMPLAUSIBLE_READING,)
            elif heat_wave and probe is main:
                found += (faults.OVER_TEMPERATURE,) * (faults.OVER_TEMPERATURE not in self.latched)
            elif probe.plausible_mc >= (config.sink_trip_mc if sink else config.trip_mc):
                self._latch(faults.SINK_OVER_TEMPERATURE if sink else faults.OVER_TEMPERATURE)
        if main.frozen or second.frozen:
            found += (faults.FROZEN_PROBE,)
        if self._physics.disagree:
            found += (faults.PROBES_DISAGREE,)

        if second.trusted_mc is not None:
            self._second_expected = True
        temp_mc = self.upper.trusted_mc if main.trusted_mc is None else main.trusted_mc
        lost = main.trusted_mc is None or (self._second_expected and second.trusted_mc is None)
        self.reduced = lost and temp_mc is not None
        stopped, boards = bool(self.latched) or heat_wave, config.all_boards
        if temp_mc is None:
            found = (faults.NO_READING,) + found
            stopped = True
        elif lost:
            found += (faults.PROBE_LOST,)
            if not config.tank:  # nothing watches the heat sink
                boards >>= config.boards // 2
            elif temp_mc >= config.trip_mc - _ONE_PROBE_MK - _RESUME_MK * self.stopped:
                stopped = True
        self.faults = self.latched + found
        self.stopped = stopped
        self.boards = 0 if stopped else boards
        self._well = not self.faults

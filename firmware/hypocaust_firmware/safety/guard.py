"""Decides, from the readings and the heat that went in, what may be on. It starts nothing.

It tells danger from doubt. Evidence that this heater's heat goes where it must not is a latch,
which only the button clears. Anything less is an alarm, and a stop only for as long as it lasts.
Each tick costs a few comparisons; the physics is judged once a period.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.ports import Outputs, Readings
from hypocaust_firmware.safety.probe_watch import ProbeWatch
from hypocaust_firmware.wire import faults

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.safety.room_physics import RoomPhysics
    from hypocaust_firmware.safety.tank_physics import TankPhysics

_GAP_MS = 120_000  # after a longer pause nothing is known of the heat that went in
_ONE_PROBE_MK = 15_000  # a tank on one probe stops this far under its trip
_RESUME_MK = 2000
_DERATE_MK = 6000
_IDLE_LEAD_MK = 10_000
_STRAY_S = 120  # of the element's power, on its meter, with its relay off
# Each loss of a reading is remembered for 4 h. With 13 h owed, boards keep their power for 5 min.
_DROP_MS, _FLAKY_MS, _SPARED_MS = 14_400_000, 46_800_000, 300_000
_NEVER_MS = -(2**29)


class Guard:
    __slots__ = (
        "_boards_mj", "_config", "_contactor", "_drawn_mj", "_driven_mj", "_dwell_until_ms",
        "_flaky_ms", "_heated_ms", "_last_ms", "_most_mj", "_open_until_ms", "_period_ms",
        "_resistance", "_second_expected", "_span_ms", "_stray_j", "_verdicts", "boards", "derated",
        "faults", "latched", "main", "physics", "roof_mc", "sink", "stopped", "supplied", "temp_mc",
        "upper",
    )  # fmt: skip

    def __init__(self, config: Config, latched: tuple[str, ...] = ()) -> None:
        self._config = config
        self.latched = latched
        self.main, self.upper, self.sink = ProbeWatch(), ProbeWatch(), ProbeWatch()
        self._second_expected = config.second_probe
        self.roof_mc = config.trip_mc  # the hottest that the settings ask a tank to be
        self.supplied: bool | None = True  # false outside any cheap hours; None if unsure
        self.faults: tuple[str, ...] = ()
        self.stopped = True
        self.derated = False  # the heat sink is near its trip, so all heat is held back
        self.temp_mc: int | None = None  # the main probe, or what stands in for it
        self.boards = 0  # those that may have power
        self._resistance = self._contactor = False
        self._dwell_until_ms = self._open_until_ms = self._last_ms = self._heated_ms = _NEVER_MS
        self._span_ms = self._boards_mj = self._most_mj = self._driven_mj = self._drawn_mj = 0
        self._stray_j = 0
        self._flaky_ms = 0  # until when losses of a reading are remembered
        self._verdicts: object = None
        self.physics: TankPhysics | RoomPhysics
        if config.tank:  # only one of the two takes up the heap
            from hypocaust_firmware.safety.tank_physics import TankPhysics as Tank

            self.physics = Tank(config, self.main, self.upper)
        else:
            from hypocaust_firmware.safety.room_physics import RoomPhysics as Room

            self.physics = Room(config, self.main, self.sink)
        self._period_ms = 5000  # the first look comes before the heater has warmed
        self._judge()

    def observe(self, now_ms: int, readings: Readings, boards_w: int, most_w: int) -> None:
        """Judge the readings. Since the last call the boards drew boards_w, or most_w at most."""
        config, physics, sink = self._config, self.physics, self.sink
        step_ms = now_ms - self._last_ms
        self._last_ms = now_ms
        if step_ms > _GAP_MS:
            step_ms = 0
            self.main.change(None)
            self.upper.change(None)
            sink.change(None)
            self._review(self._span_ms + 1)
            if config.tank:  # it holds its heat, so it may be to blame for what it is found with
                self._heated_ms = now_ms
        self._span_ms += step_ms
        if most_w:
            self._boards_mj += boards_w * step_ms
            self._most_mj += most_w * step_ms
            if 2 * most_w > config.board_w:
                self._heated_ms = now_ms
        if config.resistance_w:
            self._count_element(step_ms, readings.resistance_w)

        main_mc, sink_mc = readings.main_mc, readings.sink_mc
        if physics.swapped:
            main_mc, sink_mc = sink_mc, main_mc
        if main_mc != self.main.raw_mc:
            self._change(self.main, main_mc, config.trip_mc)
        if readings.upper_mc != self.upper.raw_mc:
            self._change(self.upper, readings.upper_mc, config.trip_mc)
        if sink_mc != sink.raw_mc:
            self._change(sink, sink_mc, config.sink_trip_mc)
            left_mk = config.sink_trip_mc - (sink.trusted_mc or 0)
            self.derated = left_mk <= _DERATE_MK * (1 + self.derated)
            self._flaky_ms *= left_mk > _ONE_PROBE_MK  # a hot heat sink must not go unwatched
        if self._span_ms >= self._period_ms:
            physics.linked = readings.linked
            self._review(self._span_ms)
            self._period_ms = physics.period_ms
            self.derated &= not sink.fault  # a probe that is not believed cannot end it
        if self.faults or self.derated or self._verdicts is None:
            self._judge()
        else:
            self.temp_mc = self.main.trusted_mc

    def veto(self, now_ms: int, outputs: Outputs) -> None:
        """Turn off what must be off, and hold the element's relays for their dwell."""
        physics, dwell_ms = self.physics, self._config.dwell_ms
        outputs.boards &= self.boards
        held = self.stopped or self.derated
        if held or physics.hold_boards:
            outputs.heat_enable = False
        if held or self._span_ms >= physics.element_ms or now_ms < self._open_until_ms:
            outputs.resistance = False
        elif now_ms < self._dwell_until_ms and not (physics.hot and self._resistance):
            outputs.resistance = self._resistance
        wanted = not self.stopped and (outputs.resistance or not physics.isolate)
        if self._contactor and not wanted:
            self._open_until_ms = now_ms + dwell_ms
        outputs.contactor = self._contactor = wanted and now_ms >= self._open_until_ms
        if outputs.resistance != self._resistance:
            self._resistance = outputs.resistance
            self._dwell_until_ms = now_ms + dwell_ms

    def interrupted(self, now_ms: int) -> None:
        """A reboot or a lapsed lease has switched the resistance off: its dwell starts now.

        The contactor keeps it too, so that a slow probe can show what a welded relay has done.
        """
        self._resistance = False
        self._dwell_until_ms = self._open_until_ms = now_ms + self._config.dwell_ms

    def reset(self) -> None:
        """The button: every doubt starts afresh. A temperature that is still too high stays."""
        self.latched, self._stray_j = (), 0
        self.main.fault = self.upper.fault = self.sink.fault = None
        self.physics.forget()
        self._last_ms = _NEVER_MS
        self._judge()

    def _count_element(self, step_ms: int, metered_w: int | None) -> None:
        driven_w = self._config.resistance_w * self._resistance
        self._driven_mj += driven_w * step_ms
        self._drawn_mj += (driven_w if metered_w is None else metered_w) * step_ms
        self.physics.metered = metered_w is not None
        # Without a meter, a tank's relay may have welded behind its closed contactor.
        if metered_w or (
            metered_w is None and (driven_w or (self._config.tank and self._contactor))
        ):
            self._heated_ms = self._last_ms

    def _change(self, probe: ProbeWatch, raw_mc: int | None, trip_mc: int) -> None:
        was_trusted = probe.trusted_mc is not None
        probe.change(raw_mc)
        if not was_trusted or probe.trusted_mc is None or probe.trusted_mc >= trip_mc:
            self._verdicts = None

    def _review(self, span_ms: int) -> None:
        config, physics, main = self._config, self.physics, self.main
        second, element_w = self.upper if config.tank else self.sink, config.resistance_w
        physics.driven_j, physics.drawn_j = self._driven_mj // 1000, self._drawn_mj // 1000
        physics.boards_j, physics.most_j = self._boards_mj // 1000, self._most_mj // 1000
        self._span_ms = self._boards_mj = self._most_mj = self._driven_mj = self._drawn_mj = 0
        main.follow(span_ms)
        second.follow(span_ms)
        physics.review(span_ms, self.roof_mc, self.supplied)

        # A meter's pulses are coarse, and the supply may be a tenth high.
        stray_j = physics.drawn_j - 3 * physics.driven_j // 2 - element_w * span_ms // 10_000
        self._stray_j = max(0, self._stray_j + stray_j)
        welded = physics.welded or self._stray_j > _STRAY_S * element_w > 0
        if welded and faults.RISE_WITHOUT_HEAT not in self.latched:
            self.latched += (faults.RISE_WITHOUT_HEAT,)
        verdicts = (self.latched, physics.alarms, physics.cut_boards, main.fault, second.fault)
        if verdicts != self._verdicts:
            self._judge()
            self._verdicts = verdicts

    def _too_hot(self, probe: ProbeWatch, trip_mc: int, fault: str) -> bool:
        """Whether the probe is over its trip. That latches if this heater can have caused it."""
        mc, sink_mc = probe.plausible_mc, self.sink.plausible_mc
        if mc is None or mc < trip_mc - _RESUME_MK * (self.stopped and fault in self.faults):
            return False
        tank = self._config.tank
        # A heat sink that is no hotter than the air is not what heats it.
        cleared = probe is self.main and sink_mc is not None and sink_mc - mc < _IDLE_LEAD_MK
        lately = self._last_ms - self._heated_ms <= (30 if tank else 1) * _GAP_MS
        # No sun takes a heat sink to its trip, but a relay that has welded does.
        lately |= probe is self.sink and self._config.resistance_w > 0 and not self.physics.metered
        if mc >= trip_mc and lately and (tank or not cleared) and fault not in self.latched:
            self.latched += (fault,)
        return True

    def _judge(self) -> None:
        config, physics, main = self._config, self.physics, self.main
        second = self.upper if config.tank else self.sink
        found: list[str | None] = []
        for probe in (main, self.upper):
            if self._too_hot(probe, config.trip_mc, faults.OVER_TEMPERATURE):
                found.append(faults.OVER_TEMPERATURE)
        if self._too_hot(self.sink, config.sink_trip_mc, faults.SINK_OVER_TEMPERATURE):
            found.append(faults.SINK_OVER_TEMPERATURE)
        danger = bool(found or self.latched)

        temp_mc, boards = main.trusted_mc, config.all_boards
        if temp_mc is None and second.trusted_mc is not None:
            temp_mc = second.trusted_mc if config.tank else physics.air_mc
        if temp_mc is None:
            found.append(faults.NO_READING)
            boards = 0
        found += (
            (faults.SINK_OVER_TEMPERATURE,) * self.derated
            + physics.alarms
            + (main.fault, second.fault)
        )
        for probe in (main, self.upper, self.sink):
            if probe.plausible_mc is None and probe.raw_mc is not None:
                found.append(faults.IMPLAUSIBLE_READING)

        self._second_expected |= second.trusted_mc is not None
        second_lost = self._second_expected and second.trusted_mc is None
        if temp_mc is not None and (second_lost or main.trusted_mc is None):
            found.append(faults.PROBE_LOST)
            if config.tank:
                danger |= temp_mc >= config.trip_mc - _ONE_PROBE_MK - _RESUME_MK * self.stopped
            elif second_lost:  # nothing watches the heat sink
                boards >>= config.boards // 2
        if boards != config.all_boards:  # loose wiring must not use up the boards' starts
            now_ms = self._last_ms
            if (faults.NO_READING if temp_mc is None else faults.PROBE_LOST) not in self.faults:
                self._flaky_ms = min(max(self._flaky_ms, now_ms) + _DROP_MS, now_ms + _FLAKY_MS)
            if self._flaky_ms - now_ms > _FLAKY_MS - _SPARED_MS:
                boards |= self.boards
        self.faults = self.latched
        for fault in found:
            if fault and fault not in self.faults:
                self.faults += (fault,)
        self.temp_mc, self.stopped = temp_mc, danger or temp_mc is None
        self.boards = 0 if danger or physics.cut_boards else boards
        self._verdicts = ()

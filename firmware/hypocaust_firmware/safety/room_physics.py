"""Whether a room heater's temperatures answer its power. It is reviewed each window.

Sun and open windows move the air as much as the heater does, so the test is the heat sink's lead
over the air, which only the heater makes.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.safety.probe_watch import ProbeWatch
from hypocaust_firmware.wire import faults

_FROZEN_K = 5  # heat, as the rise that it would give the air alone
_STEADY_PERCENT = 60  # of full power: up to this, good control may hold a reading perfectly still
_BUSY_PERCENT = 50
_QUIET_PERCENT = 15
_COLD_LEAD_MK = 2000
_HOT_LEAD_MK = 15_000
_COOLING_MK = 500
_WINDOWS = 4
_IDLE_LEAD_MK = 10_000
_RESUME_MK = 2000


class RoomPhysics:
    disagree = False

    def __init__(self, config: Config, air: ProbeWatch, sink: ProbeWatch) -> None:
        self._air, self._sink = air, sink
        self._boards_w = config.boards * config.board_w
        self._frozen_j = _FROZEN_K * config.capacity_j_per_k
        self.loss_w = (self._boards_w + config.resistance_w) * _STEADY_PERCENT // 100
        self._lead_mk = self._cold_windows = self._hot_windows = 0
        self._trip_mc, self._heat_wave = config.trip_mc, False

    def heat_wave(self) -> bool:
        """Whether the air is too hot while the heater is cold, which needs no latch."""
        air_mc, sink_mc = self._air.trusted_mc, self._sink.trusted_mc
        self._heat_wave = (
            air_mc is not None
            and sink_mc is not None
            and air_mc >= self._trip_mc - _RESUME_MK * self._heat_wave
            and abs(sink_mc - air_mc) < _IDLE_LEAD_MK
        )
        return self._heat_wave

    def review(self, surplus_j: int, boards_w: int, most_j: int, span_ms: int) -> str | None:
        """Judge a window, given the boards' mean power, and the most heat it can have had."""
        for probe in (self._air, self._sink):
            if probe.still_j >= self._frozen_j:
                probe.freeze()
        air_mc, sink_mc = self._air.trusted_mc, self._sink.trusted_mc
        if air_mc is None or sink_mc is None:
            return None
        lead_mk, before_mk = sink_mc - air_mc, self._lead_mk
        self._lead_mk = lead_mk

        busy = 100 * boards_w >= _BUSY_PERCENT * self._boards_w
        self._cold_windows = self._cold_windows + 1 if busy and lead_mk < _COLD_LEAD_MK else 0
        if self._cold_windows >= _WINDOWS:
            return faults.HEAT_WITHOUT_RISE

        quiet = 100_000 * most_j <= _QUIET_PERCENT * self._boards_w * span_ms
        hot = quiet and lead_mk >= _HOT_LEAD_MK and lead_mk > before_mk - _COOLING_MK
        self._hot_windows = self._hot_windows + 1 if hot else 0
        if self._hot_windows >= _WINDOWS:
            return faults.RISE_WITHOUT_HEAT
        return None

"""The firmware's room control, as a PC needs it: by one thermometer that reports seldom.

A PC has no resistance, and its owner's program is no back-up but the ordinary source of heat. So
the loop's power goes straight to the cores, whether or not there are jobs.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import Demand, View
from hypocaust_firmware.control.room import Room
from hypocaust_firmware.wire.fields import FULL_SPEED_PM

_BAND_K = 0.8  # from rest to full power, at least: one step of 0.1 K must not switch it
_FIRST_SHARE = 0.4
_LEARNS_FOR_MS = 3_600_000  # after a reading has changed: a dead thermometer must not wind it up
_WINDOW_GAP_MS = 660_000  # a fall between two reports that are further apart may be a slow one


class PcRoom(Room):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._cores_w = config.board_w - config.idle_w
        self.holding_w = config.idle_w + _FIRST_SHARE * self._cores_w
        self.gain_w_per_k = min(self.gain_w_per_k, self._cores_w / _BAND_K)
        self._read_mc: int | None = None
        self._read_ms = 0

    def step(self, view: View, demand: Demand) -> None:
        if view.temp_mc != self._read_mc:  # news is rare, so it does not wait for the minute
            if view.now_ms - self._read_ms > _WINDOW_GAP_MS:
                self._recent_mc.clear()
            self._read_mc, self._read_ms, self._target_mc = view.temp_mc, view.now_ms, 0
        super().step(view, demand)

    def _regulate(self, view: View, demand: Demand, step_s: float) -> None:
        old = view.now_ms - self._read_ms > _LEARNS_FOR_MS
        super()._regulate(view, demand, 0 if old else step_s)
        config = self.config
        self.holding_w = max(self.holding_w, config.idle_w)  # it cannot give less
        wanted_w = self.holding_w + (view.target_mc - view.temp_mc) / 1000 * self.gain_w_per_k
        speed_pm = round(FULL_SPEED_PM * (wanted_w - config.idle_w) / self._cores_w)
        demand.fill = int(speed_pm >= config.speed_min_pm and not self._paused)
        if not self._paused:
            demand.speed_pm = [min(FULL_SPEED_PM, max(config.speed_min_pm, speed_pm))]

"""Qarnot's room heater: temperature bands for each priority class, and one speed step at a time.

A baseline, after the authors' published simulator. Tanks take every class and fill with the
resistance.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import Control, Demand, View
from hypocaust_firmware.wire.fields import BACKGROUND, FULL_SPEED_PM, HIGH, LOW, NO_CLASS

_STEP_MS = 30_000
_BAND_MK = 1000


class Qarnot(Control):
    __slots__ = (
        "_busy", "_can_fall", "_can_rise", "_d", "_keeps", "_now_pm", "_settled", "_speed_pm",
        "_step_due_ms", "_steps", "_top", "_were_busy",
    )  # fmt: skip

    # This baseline runs high-priority work in a room that is up to 10 K too warm.
    overheats = True

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._top = top = config.speeds - 1
        span = FULL_SPEED_PM - config.speed_min_pm
        self._speed_pm = [config.speed_min_pm + span * step // top for step in range(top + 1)]
        self._steps = [top] * config.boards
        self._take(0)
        self._busy = [0] * config.boards
        self._were_busy = 0
        self._step_due_ms = 0
        self._d = self._keeps = -1  # as last banded
        self._settled = False  # no speed would step, while they hold

    def step(self, view: View, demand: Demand) -> None:
        d = view.target_mc - view.temp_mc
        started = (view.busy or self._were_busy) and view.board_busy != self._busy
        if d != self._d or started or demand.keeps != self._keeps:
            self._d = d
            self._band(view, demand, d)
        elif self._settled:
            return
        if started:
            self._restart([now > before for now, before in zip(view.board_busy, self._busy)])
            self._busy, self._were_busy = list(view.board_busy), view.busy
        elif view.now_ms >= self._step_due_ms:
            self._step_due_ms = view.now_ms + _STEP_MS
            if d >= _BAND_MK and self._can_rise:
                self._take(1)
            elif d <= -_BAND_MK and self._can_fall:
                self._take(-1)
        self._settled = not (self._can_rise if d >= _BAND_MK else d <= -_BAND_MK and self._can_fall)
        demand.speed_pm = self._now_pm

    def _take(self, step: int) -> None:
        """Move each board's speed a step up or down, if it has one left."""
        self._now_pm: list[int] = []
        self._can_rise = self._can_fall = False
        for board, now in enumerate(self._steps):
            if 0 <= now + step <= self._top:
                self._steps[board] = now = now + step
            self._now_pm.append(self._speed_pm[now])
            self._can_rise |= now < self._top
            self._can_fall |= now > 0

    def _band(self, view: View, demand: Demand, d: int) -> None:
        config, cold = self.config, d >= _BAND_MK
        demand.energy_j = d * config.capacity_j_per_k // 1000 if d > 0 else 0
        demand.accepts = (
            BACKGROUND if cold else LOW if d >= -1000 else HIGH if d >= -4000 else NO_CLASS
        )
        demand.keeps = self._keeps = (
            BACKGROUND if d >= -1000 else LOW if d >= -3000 else HIGH if d >= -10_000 else NO_CLASS
        )

        # Filler is background work: it starts at d >= 1 and is killed at d < -1.
        if config.resistance_w:
            demand.resistance = not view.busy and (cold or (demand.resistance and d > 0))
        elif cold:
            if not demand.fill:
                self._restart([not busy for busy in view.board_busy])
            demand.fill = config.all_boards
        elif d < -_BAND_MK:
            demand.fill = 0
        if config.tank:
            demand.accepts = BACKGROUND if d > 0 else NO_CLASS

    def _restart(self, started: list[bool]) -> None:
        """An instance starts at top speed."""
        for board in range(self.config.boards):
            if started[board]:
                self._steps[board] = self._top
        self._take(0)


CONTROL = Qarnot

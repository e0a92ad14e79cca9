"""One tank or room behind a bench, for tests of a single heater."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from hypocaust_firmware.config import Config
from hypocaust_hil.plant.draws import Draw
from hypocaust_hil.plant.rooms import Rooms, RoomSpec
from hypocaust_hil.plant.tanks import Tanks, TankSpec
from hypocaust_hil.rig.bench import Bench

_STEP_MAX_MS = 30_000


class Vessel:
    """The reference tank or room, heated by whatever the bench's pins switch on."""

    def __init__(self, values: dict[str, Any], bench: Bench, start_c: float | None = None) -> None:
        self._config = config = Config(values)
        self._bench = bench
        self.now_ms = 0
        self.boards_w: float | None = None  # while powered. None: they obey the heat-enable line.
        self.element_w = float(config.resistance_w)
        self.welded = False
        self.outdoor_c = 5.0
        self.resistance_j = self.boards_j = 0.0
        self._draws: deque[Draw] = deque()
        self._step_end_s = 0.0
        self.tank: Tanks | None = None
        self.room: Rooms | None = None
        if config.tank:
            start_c = 60 if start_c is None else start_c
            self.tank = Tanks([TankSpec(config.volume_l, start_c=start_c)], [self._taps()])
        else:
            self.room = Rooms([RoomSpec(start_c=18 if start_c is None else start_c)])
        self._show()

    def draw(self, litres: float, l_per_min: float = 10) -> None:
        """Open a tap now."""
        self._draws.append(Draw(self.now_ms / 1000, 60 * litres / l_per_min, litres))

    def _taps(self) -> Iterator[Draw]:
        # The tank asks for its next draw ahead of time, so an empty one keeps the place.
        while True:
            yield self._draws.popleft() if self._draws else Draw(self._step_end_s, 1e-3, 0)

    @property
    def temperature_c(self) -> float:
        """The hottest water, or the air."""
        if self.tank:
            return float(self.tank.hottest_c()[0])
        assert self.room
        return float(self.room.air_c[0])

    def advance(self, now_ms: int) -> None:
        config, switched = self._config, self._bench.switched
        powered = switched.boards.bit_count()
        boards_w = powered * (config.board_w if switched.heat_enable else config.idle_w)
        self._bench.meter_w = round(
            boards_w if self.boards_w is None or not powered else self.boards_w
        )
        element_w = self.element_w * (switched.contactor and (switched.resistance or self.welded))
        self._bench.resistance_w = round(element_w)
        while self.now_ms < now_ms:
            step_ms = min(now_ms - self.now_ms, _STEP_MAX_MS)
            now_s, step_s = self.now_ms / 1000, step_ms / 1000
            self._step_end_s = now_s + step_s
            self.resistance_j += element_w * step_s
            self.boards_j += self._bench.meter_w * step_s
            heat_j = np.array([(element_w + self._bench.meter_w) * step_s])
            if self.tank:
                self.tank.step(now_s, step_s, heat_j)
            if self.room:
                self.room.step(step_s, heat_j, self.outdoor_c)
            self.now_ms += step_ms
        self._show()

    def _show(self) -> None:
        plant = self.tank or self.room
        assert plant
        (main_mc,), (second_mc,) = plant.probes_mc()
        self._bench.temperatures_mc["main"] = main_mc
        self._bench.temperatures_mc["upper" if self.tank else "sink"] = second_mc

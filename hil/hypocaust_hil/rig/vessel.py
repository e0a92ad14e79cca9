"""One heater's plant behind a bench, for tests of a single heater."""

from collections import deque
from collections.abc import Iterator
from random import Random
from typing import Any

from hypocaust_firmware.config import Config
from hypocaust_hil.plant.draws import DAY_S, Draw, household
from hypocaust_hil.plant.heater import PLANT_FAULTS, HeaterSpec
from hypocaust_hil.plant.plant import Plant
from hypocaust_hil.plant.rooms import Rooms
from hypocaust_hil.plant.tanks import Tanks
from hypocaust_hil.plant.traits import RoomTraits, TankTraits
from hypocaust_hil.plant.use import lived, shifted
from hypocaust_hil.rig.bench import Bench

_STEP_MAX_MS = 30_000


class Vessel:
    """A tank or a room, heated by whatever the bench's pins switch on.

    `traits` holds keys of TankTraits or RoomTraits, and `unix_s` is the time at its start.
    """

    def __init__(
        self,
        values: dict[str, Any],
        bench: Bench,
        start_c: float | None = None,
        traits: dict[str, Any] | None = None,
        unix_s: int = 0,
    ) -> None:
        self._config = config = Config(values)
        self._bench = bench
        self.boards_w: float | None = None  # while powered. None: they obey the heat-enable line.
        self.outdoor_c = 5.0
        self.reports_mc = deque[int](maxlen=1)  # the remote thermometer's, until it is taken
        given = (traits or {}) | ({} if start_c is None else {"start_c": start_c})
        own = (TankTraits if config.tank else RoomTraits).model_validate(given)
        draws = _draws(own, config.id, unix_s) if isinstance(own, TankTraits) else ()
        self._plant = Plant([HeaterSpec.of(config, own, draws, config.id)], day_s=unix_s % DAY_S)
        self.heater = self._plant.heaters[0]
        self.element_w = self.heater.element_w
        self._show()

    @property
    def now_ms(self) -> int:
        return self._plant.now_ms

    @property
    def tank(self) -> Tanks | None:
        return self._plant.tanks if self._config.tank else None

    @property
    def room(self) -> Rooms | None:
        return None if self._config.tank else self._plant.rooms

    @room.setter
    def room(self, room: Rooms) -> None:
        self._plant.rooms = room

    @property
    def welded(self) -> bool:
        return "relay-welded" in self.heater.faults

    @welded.setter
    def welded(self, welded: bool) -> None:
        if welded != self.welded:
            self.strike("relay-welded", welded)

    @property
    def resistance_j(self) -> float:
        return float(self._plant.elements.total_j[0])

    @property
    def boards_j(self) -> float:
        return float(self._plant.boards.total_j[0])

    @property
    def temperature_c(self) -> float:
        """The hottest water, or the air."""
        plant = self._plant
        return float((plant.tanks.hottest_c() if self._config.tank else plant.rooms.air_c)[0])

    def draw(self, litres: float, l_per_min: float = 10) -> None:
        """Open a tap now."""
        self._plant.tanks.open_tap(0, Draw(self.now_ms / 1000, 60 * litres / l_per_min, litres))

    def strike(self, kind: str, begins: bool = True) -> None:
        """Begin a fault, named as in a scenario, or end it."""
        known = [each for each in PLANT_FAULTS if each != "power-cut"]  # that is the rig's
        if kind not in known or (kind == "window-open" and self._config.tank):
            raise ValueError(f"{kind} cannot strike here; the plant knows {', '.join(known)}")
        self._plant.strike(self.now_ms, 0, kind, begins)

    def advance(self, now_ms: int) -> None:
        config, bench, plant, heater = self._config, self._bench, self._plant, self.heater
        heater.element_w = self.element_w
        heater.drive(self.now_ms, bench.switched)
        powered = heater.powered.bit_count()
        boards_w = powered * (config.board_w if bench.switched.heat_enable else config.idle_w)
        told_w = boards_w if self.boards_w is None or not powered else self.boards_w
        heater.set_boards_w(self.now_ms, round(told_w))
        span_s, before_j = (now_ms - self.now_ms) / 1000, self.resistance_j
        while self.now_ms < now_ms:
            plant.advance(min(now_ms, self.now_ms + _STEP_MAX_MS), self.outdoor_c)
            self.reports_mc.extend(mc for _, mc in plant.reports_mc)
        bench.meter_w = round(heater.boards_w)
        mean_w = (self.resistance_j - before_j) / span_s if span_s > 0 else heater.resistance_w
        bench.resistance_w = round(mean_w)
        self._show()

    def _show(self) -> None:
        (main_mc,), (second_mc,) = self._plant.probes.readings_mc
        self._bench.temperatures_mc["main"] = main_mc
        self._bench.temperatures_mc["upper" if self._config.tank else "sink"] = second_mc


def _draws(traits: TankTraits, seed: str, unix_s: int) -> Iterator[Draw]:
    since_monday_s = (unix_s + 3 * DAY_S) % (7 * DAY_S)
    usual = shifted(household(traits.occupants or 0, Random(seed)), since_monday_s)
    return lived(usual, traits, seed, unix_s % DAY_S)

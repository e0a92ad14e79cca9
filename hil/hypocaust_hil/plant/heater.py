"""One heater's wiring: what its relays let through, what that draws, and what can break.

The element's circuit is the supply, an off-peak contactor, our contactor, our relay and the tank's
own thermostat, in series. What powered boards draw is the caller's to say, as it runs their work.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, Protocol, get_args

import numpy as np

from hypocaust_firmware.config import Config
from hypocaust_hil.plant.draws import Draw
from hypocaust_hil.plant.linear import Array
from hypocaust_hil.plant.rooms import RoomSpec
from hypocaust_hil.plant.tanks import TankSpec
from hypocaust_hil.plant.traits import RoomTraits, TankTraits, Traits, within

# The parts that can break. "probe" alone is the main one.
Breakage = Literal[
    "probe-missing",
    "second-probe-missing",
    "probes-missing",
    "probe-frozen",
    "second-probe-frozen",
    "probes-frozen",
    "probe-displaced",
    "second-probe-displaced",
    "probes-swapped",
    "relay-welded",
    "relay-dead",
    "element-dead",
    "board-relay-welded",
    "boards-runaway",
    "boards-dead",
]
BREAKAGES: tuple[str, ...] = get_args(Breakage)
PLANT_FAULTS = (*BREAKAGES, "power-cut", "window-open")

_THERMOSTAT_BAND_K = 5
_PIPES_RATED_AT_K = 40


class Pins(Protocol):
    @property
    def contactor(self) -> bool: ...
    @property
    def resistance(self) -> bool: ...
    @property
    def boards(self) -> int: ...


@dataclass(frozen=True)
class HeaterSpec:
    hardware: Config  # what is really there, whatever the controller was told
    vessel: TankSpec | RoomSpec
    draws: Iterable[Draw] = ()
    traits: Traits = field(default_factory=Traits)
    seed: str = ""

    @classmethod
    def of(
        cls,
        hardware: Config,
        traits: TankTraits | RoomTraits,
        draws: Iterable[Draw] = (),
        seed: str = "",
    ) -> "HeaterSpec":
        vessel: TankSpec | RoomSpec
        if isinstance(traits, TankTraits):
            vessel = TankSpec(
                hardware.volume_l,
                ua_w_per_k=traits.ua_w_per_k + traits.pipes_w / _PIPES_RATED_AT_K,
                air_c=traits.air_c,
                mains_c=hardware.mains_mc / 1000 if traits.mains_c is None else traits.mains_c,
                start_c=traits.start_c,
                element_height=traits.element_height,
            )
        else:
            vessel = RoomSpec(start_c=traits.start_c).leakier(traits.loss_scale)
        return cls(hardware, vessel, draws, traits, seed)


class Power:
    """A load for each heater, summed into joules exactly, however often it changes in a step."""

    def __init__(self, heaters: int, now_ms: int) -> None:
        self.now_w: Array = np.zeros(heaters)
        self.total_j: Array = np.zeros(heaters)  # up to the last step's end
        self._late_j: Array = np.zeros(heaters)
        self._since_ms = now_ms

    def add(self, now_ms: int, heater: int, change_w: float) -> None:
        self.now_w[heater] += change_w
        self._late_j[heater] += change_w * (now_ms - self._since_ms) / 1000

    def take_j(self, now_ms: int) -> Array:
        step_j = self.now_w * ((now_ms - self._since_ms) / 1000) - self._late_j
        self._late_j.fill(0)
        self._since_ms = now_ms
        self.total_j += step_j
        return step_j


class HeaterPlant:
    def __init__(self, spec: HeaterSpec, index: int, boards: Power, elements: Power, now_ms: int):
        self.spec, self.index = spec, index
        self.faults: Counter[str] = Counter()  # those under way; Plant.strike changes them
        self.broken = False  # a part has failed, now or earlier
        self.element_w = spec.hardware.resistance_w * spec.traits.voltage**2  # when it is on
        self.supplied = True  # the off-peak contactor, if there is one, is closed
        self.thermostat_closed = True
        self.powered = 0  # bit n: board n has power
        self.board_power_ons = 0
        self.resistance_w = 0.0  # drawn now
        self.resistance_ms = 0  # these three are as of the last book()
        self.resistance_j = self.runaway_j = 0.0
        self._boards, self._elements = boards, elements
        self._boards_w = self._runaway_w = 0.0
        self._contactor = self._relay = False
        self._board_relays = 0
        self._booked_ms = now_ms

    @property
    def boards_w(self) -> float:
        return self._boards_w + self._runaway_w

    def drive(self, now_ms: int, pins: Pins) -> None:
        self._contactor, self._relay = pins.contactor, pins.resistance
        self._board_relays = pins.boards
        self.settle(now_ms)

    def add_boards_w(self, now_ms: int, change_w: float) -> None:
        self._boards_w += change_w
        self._boards.add(now_ms, self.index, change_w)
        if self.faults:
            self.settle(now_ms)

    def set_boards_w(self, now_ms: int, power_w: float) -> None:
        self.add_boards_w(now_ms, power_w - self._boards_w)

    def switch_series(self, now_ms: int, hour: float, water_c: float | None) -> None:
        """Work the switches that are not the controller's."""
        traits, before = self.spec.traits, (self.supplied, self.thermostat_closed)
        self.supplied = traits.off_peak_h is None or within(hour, *traits.off_peak_h)
        if water_c is not None and isinstance(traits, TankTraits) and traits.thermostat_c:
            band_k = 0 if self.thermostat_closed else _THERMOSTAT_BAND_K
            self.thermostat_closed = water_c < traits.thermostat_c - band_k
        if before != (self.supplied, self.thermostat_closed):
            self.settle(now_ms)

    def settle(self, now_ms: int) -> None:
        """Let the power follow the switches and the faults."""
        relay, powered, runaway_w = self._relay, self._board_relays, 0.0
        if faults := self.faults:
            relay = "relay-welded" in faults or (relay and "relay-dead" not in faults)
            relay = relay and not ("element-dead" in faults or "power-cut" in faults)
            powered |= "board-relay-welded" in faults
            if "boards-dead" in faults or "power-cut" in faults:
                powered = 0
            if "boards-runaway" in faults:
                runaway_w = max(
                    0, powered.bit_count() * self.spec.hardware.board_w - self._boards_w
                )
        self.board_power_ons += (powered & ~self.powered).bit_count()
        self.powered = powered
        closed = relay and self._contactor and self.supplied and self.thermostat_closed
        resistance_w = self.element_w if closed else 0
        if resistance_w != self.resistance_w or runaway_w != self._runaway_w:
            self.book(now_ms)
            self._elements.add(now_ms, self.index, resistance_w - self.resistance_w)
            self._boards.add(now_ms, self.index, runaway_w - self._runaway_w)
            self.resistance_w, self._runaway_w = resistance_w, runaway_w

    def book(self, now_ms: int) -> None:
        step_ms, self._booked_ms = now_ms - self._booked_ms, now_ms
        self.resistance_ms += step_ms if self.resistance_w else 0
        self.resistance_j += self.resistance_w * step_ms / 1000
        self.runaway_j += self._runaway_w * step_ms / 1000

"""Simulated tanks and rooms whose controllers speak to a real broker.

The plant and the controllers run `clock_rate` times faster than the wall, and know nothing of it:
their messages are converted here, at the edge. The heat of a board is the power that its agent
reports, which is where a real board's warmth would come from.
"""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from hypocaust.board.hosted.controller import HostedController, Record
from hypocaust.transport.mqtt import Broker
from hypocaust_firmware.config import Config
from hypocaust_firmware.control import load_control
from hypocaust_firmware.controller import Controller
from hypocaust_firmware.ports import Readings
from hypocaust_firmware.wire.topics import ADVICE, LOAD, PULL, SET, SETTINGS, THROTTLE
from hypocaust_hil.plant.draws import DAY_S, Draw
from hypocaust_hil.plant.heater import HeaterPlant, HeaterSpec
from hypocaust_hil.plant.plant import Plant
from hypocaust_hil.plant.rooms import RoomSpec
from hypocaust_hil.plant.tanks import TankSpec
from hypocaust_hil.plant.weather import daily_swing
from hypocaust_hil.sim.accounts import EnergyAccounts

START_H = 6  # of a winter's day
_TICK_S = 0.05
_STEP_MAX_MS = 30_000
_CATCH_UP_STEPS = 200  # after a longer stall, such as a closed laptop, the lost time is skipped
_BOOST = "boost_until_s"
# Agents count time, work and joules on the wall's clock, and the ledger adds theirs to these.
_BY_THE_WALL = ("ttl_ms", "mflop_per_core", "resistance_j", "boards_j", "standby_j")


@dataclass(frozen=True)
class Dwelling:
    """One heater: its controller's configuration, and what it heats."""

    installation: Record
    plant: TankSpec | RoomSpec
    draws: Iterable[Draw] = ()
    settings: Record = field(default_factory=dict)


class _MemoryFlash:
    def __init__(self, settings: Record) -> None:
        self._records: dict[str, Record] = {"settings": {"settings": settings}}

    def load(self, name: str) -> Record | None:
        return self._records.get(name)

    def save(self, name: str, record: Record) -> None:
        self._records[name] = record


class DemoHeater(HostedController):
    """A controller with its ports.

    The end of a boost is a time on the wall outside, and on the home's faster clock inside: an
    hour's boost lasts one of the home's hours.
    """

    def __init__(
        self, dwelling: Dwelling, broker: Broker, clock: Callable[[], int], rate: int
    ) -> None:
        config = Config(dwelling.installation)
        super().__init__(config, broker, _MemoryFlash(dwelling.settings), clock)
        self._rate, self._lease_s = rate, 3 * config.renew_ms / 1000
        config.renew_ms, config.report_ms = config.renew_ms * rate, config.report_ms * rate
        self.busy_core_ms = self.resistance_ms = self.resistance_w = 0
        self.probes_mc: tuple[int | None, int | None] = (0, 0)
        self._loads: dict[int, tuple[Record, float]] = {}
        self.controller = Controller(config, load_control(config.control)(config), self, clock())
        unix_s = int(time.time())
        if rate > 1:  # so that schedules follow the time of day that the demo shows
            unix_s -= int((unix_s - START_H * 3600) % DAY_S)
        self._epoch_s = unix_s - clock() // 1000
        self.controller.set_clock(clock(), unix_s)

    def sense(self, readings: Readings) -> None:
        readings.linked = self.link.up
        if self.config.tank:
            readings.main_mc, readings.upper_mc = self.probes_mc
        else:
            readings.main_mc, readings.sink_mc = self.probes_mc

    def send(self, leaf: str, message: Record) -> None:
        rate = self._rate
        if leaf == SETTINGS and rate > 1 and (until_s := message["settings"][_BOOST]):
            until_s = round(time.time() + (until_s - self._home_s()) / rate)
            message = message | {"settings": message["settings"] | {_BOOST: until_s}}
        elif leaf == PULL:
            message = message | {name: message[name] // rate for name in _BY_THE_WALL}
            message["heat_j_per_s"] *= rate
            if rate > 1:  # Watts so scaled would pass their bound. Its slots ask for the same.
                del message["work_w"]
        elif leaf == THROTTLE:
            message = message | {"lease_ms": message["lease_ms"] // rate}
        super().send(leaf, message)

    def loads(self) -> list[Record]:
        """Of the boards that have power and an agent."""
        now_s = time.monotonic()
        return [
            load
            for board, (load, until_s) in self._loads.items()
            if self.outputs.boards >> board & 1 and now_s < until_s
        ]

    def power(self, plant: HeaterPlant, energy: EnergyAccounts, now_ms: int, step_ms: int) -> None:
        """Switch its part of the plant for the coming step, and account for that step."""
        plant.drive(now_ms, self.outputs)
        plant.set_boards_w(now_ms, sum(load["power_w"] for load in self.loads()))
        self.resistance_w = round(plant.resistance_w)
        energy.resistance_j += self.resistance_w * step_ms / 1000
        self.resistance_ms += step_ms * bool(self.resistance_w)
        for load in self.loads():
            busy, filling = load["busy"], load.get("filling", 0)
            self.busy_core_ms += busy * step_ms
            energy_j = load["power_w"] * step_ms / 1000
            if busy + filling and load["power_w"] > self.config.idle_w:
                energy.work_j += energy_j * busy / (busy + filling)
                energy.filler_j += energy_j * filling / (busy + filling)
            else:
                energy.idle_j += energy_j

    def _hear(self, leaf: str, message: Record) -> None:
        if leaf == LOAD:
            self._loads[message["board"]] = message, time.monotonic() + self._lease_s
        elif leaf == ADVICE:
            message["lease_ms"] *= self._rate
        elif leaf == SET and self._rate > 1:
            message["expires_s"] = (
                message["expires_s"] - time.time()
            ) * self._rate + self._home_s()
            until_s = message["changes"].get(_BOOST)
            if type(until_s) is int and 0 < until_s <= 2**53:
                message["changes"][_BOOST] = max(0, until_s - round(time.time()) + self._home_s())
        super()._hear(leaf, message)

    def _home_s(self) -> int:
        return self._epoch_s + self._clock() // 1000


class Homes:
    """Build it on the event loop. `watchers` are called after each step, with its length."""

    def __init__(self, dwellings: Sequence[Dwelling], broker: Broker, clock_rate: int = 1) -> None:
        self.now_ms, self.clock_rate = 0, clock_rate
        self.energy = EnergyAccounts()
        self.watchers: list[Callable[[int], None]] = []
        self._weather = daily_swing(mean_c=5, swing_k=4, warmest_h=15 - START_H)
        dwellings = sorted(dwellings, key=lambda each: isinstance(each.plant, RoomSpec))
        self.heaters = [
            DemoHeater(each, broker, lambda: self.now_ms, clock_rate) for each in dwellings
        ]
        self.plant = Plant(
            [HeaterSpec(Config(d.installation), d.plant, d.draws) for d in dwellings]
        )
        self.tanks, self.rooms = self.plant.tanks, self.plant.rooms

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for heater in self.heaters:
                tasks.create_task(heater.link.run())
            before_s = time.monotonic()
            while True:
                await asyncio.sleep(_TICK_S)
                now_s = time.monotonic()
                owed_ms = round((now_s - before_s) * 1000 * self.clock_rate)
                before_s = now_s
                steps = -(-owed_ms // _STEP_MAX_MS)
                for _ in range(min(steps, _CATCH_UP_STEPS)):
                    self._step(owed_ms // steps)

    def _step(self, step_ms: int) -> None:
        for heater, plant in zip(self.heaters, self.plant.heaters, strict=True):
            heater.power(plant, self.energy, self.now_ms, step_ms)
        self.plant.advance(self.now_ms + step_ms, self._weather.temperature_c(self.now_ms / 1000))
        self.now_ms += step_ms
        pairs = zip(*self.plant.probes.readings_mc, strict=True)
        for heater, pair in zip(self.heaters, pairs, strict=True):
            heater.probes_mc = pair
            heater.controller.tick(self.now_ms)
        for watcher in self.watchers:
            watcher(step_ms)

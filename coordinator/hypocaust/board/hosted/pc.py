"""The firmware's Controller, fitted to a PC. No I/O: `heat` and `sim` both drive it.

What differs from a built heater is what a PC lacks. Its only air probe is a thermometer that
reports on its own terms, as `probe` messages. No relay can switch it off. Its chips say how hard it
works, and nothing about the room. And it is a guest, so its manners have the last word on speed.
"""

from typing import TYPE_CHECKING, Any, cast

from hypocaust.board.hosted.last_reading import LastReading
from hypocaust.board.hosted.manners import Manners
from hypocaust.board.hosted.pc_room import PcRoom
from hypocaust_firmware.board_power import BoardPower
from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import Control, Demand, View
from hypocaust_firmware.control.regulator import Regulator
from hypocaust_firmware.control.room import Room
from hypocaust_firmware.controller import Controller
from hypocaust_firmware.loads import Loads
from hypocaust_firmware.reporter import Reporter
from hypocaust_firmware.safety.guard import Guard
from hypocaust_firmware.safety.physics import Physics
from hypocaust_firmware.safety.probe_watch import ProbeWatch
from hypocaust_firmware.safety.room_physics import RoomPhysics
from hypocaust_firmware.wire import faults, topics
from hypocaust_firmware.wire.fields import FULL_SPEED_PM
from hypocaust_firmware.wire.installation import LIMITS

if TYPE_CHECKING:
    from hypocaust_firmware.ports import Ports

Message = dict[str, Any]

# What a PC is, as config.json would say it. Its chips guard themselves, and a hand on the
# thermometer is no reason to latch: the room's ceiling has stopped the heat long before.
PC_INSTALLATION = {
    "kind": "room",
    "pc": True,
    "boards": 1,
    "off_w": 0,
    "power_exponent": 1,
    "speed_min_pm": 30,
    "speeds": 1000,
    "board_sleep_ms": 0,
    "resistance_w": 0,
    "trip_mc": LIMITS["trip_mc"][1],
    "sink_trip_mc": LIMITS["sink_trip_mc"][1],
}
# Its filler is its owner's own program. On coarse readings, a door looks like an open window.
PC_SETTINGS = {"filler": True, "window_detection": False}

STILL_MS, _REST_MS = 24 * 3_600_000, 3_600_000
_SHORT_MK = 300
_FLAT_OUT_MS = 2 * 3_600_000
_GAINING_MK = 300


class PcController(Controller):
    def __init__(self, config: Config, control: Control, ports: "Ports", now_ms: int) -> None:
        control = PcRoom(config) if type(control) is Room else control
        super().__init__(config, control, ports, now_ms)
        self.reading = LastReading()
        self.flat_out = False  # for two hours it has given all that it may, and gained little
        self._flat_since: tuple[int, int] | None = None  # and from which temperature
        self.board_power = _AlwaysOn(self.loads, now_ms)
        self._physics = _ThermometerAlone(config, self.guard.main)
        self.guard.physics = cast(Any, self._physics)
        self.guard.reset()  # starting again is a PC's button
        self.regulator = self.guest = _GuestRegulator(config, control, self.guard)
        self.regulator.recall(ports.load("learned") or {})
        self.reporter = Reporter(self, cast("Ports", self), now_ms)  # of ports, it only sends

    def hear(self, now_ms: int, leaf: str, message: Message) -> None:
        if leaf == topics.PROBE:
            self.reading.take(now_ms, message["temp_mc"])
        else:
            super().hear(now_ms, leaf, message)

    def tick(self, now_ms: int) -> None:
        self.readings.main_mc = self.reading.believed_mc(now_ms)
        self._physics.rest_for_news(self.reading.overdue(now_ms))
        super().tick(now_ms)
        view = self.view
        short = not self.guard.stopped and view.temp_mc <= view.target_mc - _SHORT_MK
        if not (short and (self.demand.fill or view.busy)) or self.guest.wanted_pm < FULL_SPEED_PM:
            self._flat_since, self.flat_out = None, False
        elif self._flat_since is None or view.temp_mc >= self._flat_since[1] + _GAINING_MK:
            self._flat_since = now_ms, view.temp_mc
        elif now_ms - self._flat_since[0] >= _FLAT_OUT_MS:
            self.flat_out = True

    def send(self, leaf: str, message: Message) -> None:
        if leaf == topics.THROTTLE:
            message |= {"fill_pm": self.guest.fill_pm}
        elif leaf == topics.PULL:
            message |= {"pc": True, "flat_out": self.flat_out}
            if self.draining:  # it has no sandbox, so no job may count on its heat
                message |= {"forecast_j": [], "backup_j": 0}
        self._ports.send(leaf, message)


class _GuestRegulator(Regulator):
    """After every other rule: its manners limit the heat, and jobs get it before the program."""

    def __init__(self, config: Config, control: Control, guard: Guard) -> None:
        super().__init__(config, control, guard)
        self.manners = Manners(config)
        self.fills = True  # there is a program, or the built-in load was asked for
        self.pause_ms: int | None = None  # instead of the control's, where work cannot move
        self.gpu_taken = False  # by a job, which then counts as the whole PC
        self.wanted_pm = self.fill_pm = 0

    def step(self, view: View, demand: Demand) -> None:
        super().step(view, demand)
        self.rules.alarms = ()  # whatever `remote_probe` says, it has no second thermometer to lose
        cores = self.config.cores
        busy = cores if self.gpu_taken else min(view.busy, cores)
        self.wanted_pm = demand.speed_pm[0]
        speed_pm = self.manners.allow(view.now_ms, self.wanted_pm, view.sink_mc, view.boards_w)
        jobs_pm = min(FULL_SPEED_PM, speed_pm * cores // busy) if busy else speed_pm
        self.fill_pm = (speed_pm * cores - jobs_pm * busy) // max(1, cores - busy)
        demand.speed_pm = [jobs_pm]
        fills = self.fills and view.settings["filler"]
        demand.fill *= fills and 2 * self.fill_pm >= self.config.speed_min_pm
        demand.pause_ms = self.pause_ms or demand.pause_ms
        if not speed_pm:
            demand.pause()


class _AlwaysOn(BoardPower):
    """Its one board is the machine that it runs on."""

    def __init__(self, loads: Loads, now_ms: int) -> None:
        super().__init__(loads, now_ms)
        loads.power(now_ms, loads.config.all_boards)

    def wanted(self, *_: object) -> int:
        return self._loads.powered

    def switched(self, *_: object) -> None:
        """There is no relay."""


class _ThermometerAlone(Physics):
    """An idle chip is far warmer than the air: it can neither check nor replace a thermometer.

    So only a rest can tell a settled room from a thermometer that repeats one value for ever.
    """

    period_ms = RoomPhysics.period_ms

    def __init__(self, config: Config, air: ProbeWatch) -> None:
        super().__init__()
        self._air, self._heating_w = air, config.idle_w + (config.board_w - config.idle_w) // 10
        self._rested_ms = self.full_lead_mk = self.seen = 0
        self.offset_mk = self.air_mc = self.frozen_mc = None
        self.trying = False
        self._on_trial = False  # for repeating itself

    def rest_for_news(self, silent: bool) -> None:
        self._on_trial &= not silent  # one that says nothing is not repeating itself
        self.hold_boards = silent or self._on_trial

    def review(self, span_ms: int, *_: object) -> None:
        air, heating = self._air, self.boards_j * 1000 > self._heating_w * span_ms
        unproven = air.still_ms >= STILL_MS and (heating or self._on_trial)
        self._rested_ms = self._rested_ms + span_ms if self._on_trial else 0
        if unproven and self._rested_ms >= _REST_MS:
            air.doubt(faults.FROZEN_PROBE, 0)
        self._on_trial = unproven and not air.fault

    def forget(self) -> None:
        self._on_trial, self._rested_ms = False, 0

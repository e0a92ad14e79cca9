"""One heater in a run: it joins its controller, its boards and its site to the plant."""

from functools import lru_cache
from typing import Any, Protocol

from hypocaust.core.agent.config import BoardConfig
from hypocaust.core.agent.events import Connected, Line
from hypocaust.core.agent.meter import PowerModel
from hypocaust.core.site.events import Pulled, Reported
from hypocaust.wire.board import Assignment, BoardReport
from hypocaust.wire.heater import Load, Pull, Throttle
from hypocaust_firmware.config import Config
from hypocaust_firmware.ports import Outputs
from hypocaust_firmware.wire import topics
from hypocaust_hil.plant.heater import BREAKAGES
from hypocaust_hil.plant.plant import Plant
from hypocaust_hil.scenario.groups import TankGroup
from hypocaust_hil.scenario.layout import HeaterPlan
from hypocaust_hil.scenario.model import SitePlan
from hypocaust_hil.sim.board import SimBoard
from hypocaust_hil.sim.driver import DriverFactory, Message
from hypocaust_hil.sim.stage import Stage

_ALL_OFF = Outputs()
_REAL_TICK_MS = 1000
_shared_config = lru_cache(maxsize=256)(BoardConfig)  # frozen, and most heaters are alike


def _power(config: Config, exponent: int, gpus: int) -> PowerModel:
    gpus_w = config.board_w - config.idle_w - config.cores * config.core_w
    return PowerModel(config.idle_w, config.core_w, exponent, gpus_w / max(1, gpus))


class HeaterSite(Protocol):
    """The site that a heater speaks to."""

    name: str
    plan: SitePlan
    broker_up: bool

    def hear(self, event: Reported) -> None: ...
    def pulled(self, event: Pulled) -> None: ...


class SimHeater:
    # A large fleet spends its time fetching heaters from memory, so each is kept compact.
    __slots__ = (
        *("_alive", "_tank", "_metered", "_booted_ms", "_pins", "driver", "outputs", "line"),
        *("stage", "index", "plan", "site", "id", "hardware", "plant", "faults", "last_pull"),
        *("boot_ms", "shutdown_ms", "power", "boards", "_all", "_clock", "_network", "_powered"),
        *("_meter_read", "_booked_j", "_cap_w", "_loads_w", "_nudged_ms", "_linked", "_mains"),
        *("board_cuts", "target_mc"),
    )

    def __init__(
        self,
        stage: Stage,
        plant: Plant,
        index: int,
        plan: HeaterPlan,
        site: HeaterSite,
        drivers: DriverFactory,
    ) -> None:
        self.stage, self.index, self.plan, self.site, self.id = stage, index, plan, site, plan.id
        self.hardware = hardware = plan.hardware
        self.driver = drivers(plan.config, plan.settings, self._from_controller)
        self.plant, self._all = plant.heaters[index], plant
        self.faults = self.plant.faults  # those under way
        self.line = False
        self.last_pull: Pull | None = None
        self.target_mc: int = plan.settings["target_mc"]  # as its controller last confirmed
        self._clock, self._network, self._tank = stage.clock, stage.network, hardware.tank
        group = plan.group
        self.boot_ms = round(1000 * (stage.boot_s if group.boot_s is None else group.boot_s))
        self.shutdown_ms = round(1000 * group.shutdown_s)
        self.power = _power(hardware, hardware.power_exponent, group.gpus)
        told = hardware if group.boards_measure else Config(plan.config)
        model = _power(told, hardware.power_exponent, group.gpus)
        self.boards = [
            SimBoard(
                self,
                _shared_config(
                    board,
                    hardware.cores,
                    hardware.core_pm,
                    group.memory_mb,
                    model,
                    report_ms=hardware.report_ms,
                    sleep_ms=hardware.board_sleep_ms,
                    gpus=group.gpus,
                ),
                hardware.off_w,
            )
            for board in range(hardware.boards)
        ]
        self.add_power(hardware.off_w * hardware.boards)
        self._booted_ms = stage.clock.now_ms
        self._metered = isinstance(group, TankGroup) and group.resistance_meter
        self._meter_read = (stage.clock.now_ms, 0.0)
        self._booked_j = (0.0, 0.0)
        self._powered = 0
        self.board_cuts = 0  # times that its controller took the mains from a running computer
        self.outputs = _ALL_OFF
        self._pins: object = None
        self._cap_w: int | None = None
        self._loads_w: dict[int, int] = {}  # by board, since it was switched on
        self._nudged_ms = 0
        self._alive, self._linked, self._mains = False, True, True
        self._review()

    def tick(self, now_ms: int, main_mc: int | None, other_mc: int | None) -> None:
        if not self._alive:
            return
        if self._tank:
            if self._metered:
                self._read_meter(now_ms)
            out = self.driver.tick(now_ms - self._booted_ms, main_mc, other_mc, None)
        else:
            out = self.driver.tick(now_ms - self._booted_ms, main_mc, None, other_mc)
        if (out.boards, out.heat_enable, out.resistance, out.contactor) != self._pins:
            self.outputs = out
            self._apply()

    def nudge(self) -> None:
        """A real controller ticks every second, so its answers must not wait for a long step."""
        if self.hardware.tick_ms > _REAL_TICK_MS and self._clock.now_ms >= self._nudged_ms:
            self._nudged_ms = self._clock.now_ms + _REAL_TICK_MS
            self._clock.at(self._nudged_ms, self._tick_early)

    def strike(self, kind: str, begins: bool) -> None:
        now_ms = self._clock.now_ms
        self._all.strike(now_ms, self.index, kind, begins)
        if kind == "time-server-down" and kind not in self.faults and self._alive:
            self.driver.set_clock(now_ms - self._booted_ms, now_ms // 1000)
        if kind == "agent-crash":
            if begins:
                self.boards[0].crash()
            elif kind not in self.faults:
                self.boards[0].restart()
        self._review()
        if not begins and kind in BREAKAGES and self._alive:
            self.driver.reset_faults(now_ms - self._booted_ms)  # whoever mends it clears the latch

    def relink(self) -> None:
        linked = self.site.broker_up and "heater-link" not in self.faults
        if linked != self._linked:
            self._linked = linked
            self.driver.link(linked)
            for board in self.boards if linked else ():
                board.hear(Connected())

    def add_power(self, change_w: float) -> None:
        self.plant.add_boards_w(self._clock.now_ms, change_w)

    def advance(self) -> None:
        """Bring the energy accounts up to now."""
        for board in self.boards:
            board.advance()
        plant, energy = self.plant, self.stage.energy
        plant.book(self._clock.now_ms)
        energy.resistance_j += plant.resistance_j - self._booked_j[0]
        energy.filler_j += plant.runaway_j - self._booked_j[1]
        self._booked_j = (plant.resistance_j, plant.runaway_j)

    def from_board(self, load: Load) -> None:
        if self._linked:
            message = {
                "board": load.board,
                "busy": load.busy,
                "power_w": load.power_w,
                "filling": load.filling,
                "held": load.held,
                "queued_ms": load.queued_ms,
                "down": load.down,
            }
            self._network.send(self.to_controller, topics.LOAD, message)

    def report(self, board: int, report: BoardReport) -> None:
        if self._linked:
            self._network.send(self.site.hear, Reported(self.id, board, report))

    def assign(self, board: int, assignment: Assignment) -> None:
        if self._linked:
            self.boards[board].hear(assignment)

    def to_controller(self, leaf: str, message: dict[str, Any]) -> None:
        if self._alive and self._linked:
            self.driver.hear(self._clock.now_ms - self._booted_ms, leaf, message)
            if self._is_news(leaf, message):
                self.nudge()

    def _is_news(self, leaf: str, message: dict[str, Any]) -> bool:
        """Whether something waits on the controller's answer to this message."""
        if leaf == topics.ADVICE:
            before_w, self._cap_w = self._cap_w, message.get("cap_w")
            return before_w != self._cap_w or bool(message.get("wake", 0) & ~self._powered)
        if leaf != topics.LOAD:
            return False
        board, before_w = message["board"], self._loads_w.get(message["board"])
        self._loads_w[board] = message["power_w"]
        return before_w is None or (self._cap_w is not None and before_w != message["power_w"])

    def _read_meter(self, now_ms: int) -> None:
        self.plant.book(now_ms)
        (then_ms, before_j), self._meter_read = self._meter_read, (now_ms, self.plant.resistance_j)
        span_ms = max(1, now_ms - max(then_ms, self._booted_ms))
        mean_w = (self.plant.resistance_j - before_j) * 1000 / span_ms
        self.driver.meter(round(min(self.plant.element_w, mean_w)))

    def _tick_early(self) -> None:
        main_mc, other_mc = self._all.probes.readings_mc
        self.tick(self._clock.now_ms, main_mc[self.index], other_mc[self.index])

    def _from_controller(self, leaf: str, message: Message) -> None:
        if not self._linked:
            return
        if leaf == topics.THROTTLE:
            self._network.send(self._throttle, Throttle(**message))
        elif leaf == topics.PULL:
            self.last_pull = Pull(**message)
            self._network.send(self.site.pulled, Pulled(self.id, self.last_pull))
        elif leaf == topics.SETTINGS:
            self.target_mc = message["settings"]["target_mc"]

    def _throttle(self, throttle: Throttle) -> None:
        if self._linked:
            for board in self.boards:
                if board.agent is not None:
                    board.hear(throttle)

    def _review(self) -> None:
        mains = "power-cut" not in self.faults
        alive = mains and "controller-crash" not in self.faults
        if alive != self._alive:
            self._alive, self.outputs = alive, _ALL_OFF
            if alive:
                self._booted_ms = self._clock.now_ms
                timeless = "time-server-down" in self.faults
                self.driver.boot(None if timeless else self._booted_ms // 1000)
            else:
                self.driver.halt()
        self._apply()
        if mains != self._mains:
            self._mains = mains
            for board in self.boards:
                board.switch(bool(self._powered >> board.config.board & 1), mains)
        self.relink()

    def _apply(self) -> None:
        out = self.outputs
        self._pins = (out.boards, out.heat_enable, out.resistance, out.contactor)
        self.plant.drive(self._clock.now_ms, out)
        line, self.line = self.line, out.heat_enable
        switched, self._powered = self._powered ^ self.plant.powered, self.plant.powered
        if switched & ~self._powered:  # its next pull says that they are no longer up
            self.nudge()
        for number, board in enumerate(self.boards):
            if switched >> number & 1:
                self._loads_w.pop(number, None)
                self.board_cuts += board.running and self._alive and not out.boards >> number & 1
                board.switch(bool(self._powered >> number & 1))
            elif line != self.line:
                board.hear(Line(self.line))

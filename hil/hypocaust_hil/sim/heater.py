"""One heater: its controller, its boards, its relay, and what can go wrong with them."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from hypocaust.agent.core import BoardConfig
from hypocaust.agent.events import Connected, Line
from hypocaust.agent.meter import PowerModel
from hypocaust.site.events import Pulled, Reported
from hypocaust.wire.board import Assignment, BoardReport
from hypocaust.wire.heater import Load, Pull, Throttle
from hypocaust_firmware.ports import Outputs
from hypocaust_firmware.wire import topics
from hypocaust_hil.sim.board import SimBoard
from hypocaust_hil.sim.driver import DriverFactory, Message
from hypocaust_hil.sim.layout import HeaterPlan
from hypocaust_hil.sim.scenario import TankGroup
from hypocaust_hil.sim.stage import Stage

if TYPE_CHECKING:
    from hypocaust_hil.sim.services import SimSite

_ALL_OFF = Outputs()
_REAL_TICK_MS = 1000


class SimHeater:
    def __init__(
        self, stage: Stage, index: int, plan: HeaterPlan, site: "SimSite", drivers: DriverFactory
    ) -> None:
        self.stage, self.index, self.plan, self.site, self.id = stage, index, plan, site, plan.id
        self.hardware = hardware = plan.hardware
        self.driver = drivers(plan.config, plan.settings, self._from_controller)
        self.faults: Counter[str] = Counter()  # those under way
        self.line = self.resistance = False
        self.resistance_ms = 0
        self.last_pull: Pull | None = None
        model = PowerModel(hardware.idle_w, hardware.core_w, hardware.power_exponent)
        self.boards = [
            SimBoard(
                self,
                BoardConfig(
                    board,
                    hardware.cores,
                    hardware.core_pm,
                    plan.memory_mb,
                    model,
                    report_ms=hardware.report_ms,
                ),
                hardware.off_w,
            )
            for board in range(hardware.boards)
        ]
        self.add_power(hardware.off_w * hardware.boards)
        self._clock, self._network, self._tank = stage.clock, stage.network, hardware.tank
        self._switched_ms = self._booted_ms = stage.clock.now_ms
        self._metered = isinstance(plan.group, TankGroup) and plan.group.resistance_meter
        self._meter_read = (stage.clock.now_ms, 0)
        self._main_mc = self._other_mc = self._frozen_mc = self._powered = 0
        self._outputs = _ALL_OFF
        self._alive, self._linked, self._mains = False, True, True
        self._review()

    def tick(self, now_ms: int, main_mc: int, other_mc: int) -> None:
        self._main_mc, self._other_mc = main_mc, other_mc
        main: int | None = main_mc
        other: int | None = other_mc
        if faults := self.faults:
            if not self._alive:
                return
            main = self._frozen_mc if "probe-frozen" in faults else main
            main = None if "probe-missing" in faults or "probes-missing" in faults else main
            other = None if "probes-missing" in faults else other
        if self._tank:
            if self._metered:
                self._read_meter(now_ms)
            outputs = self.driver.tick(now_ms - self._booted_ms, main, other, None)
        else:
            outputs = self.driver.tick(now_ms - self._booted_ms, main, None, other)
        self._outputs = outputs
        if (
            faults
            or outputs.boards != self._powered
            or outputs.heat_enable != self.line
            or outputs.resistance != self.resistance
        ):
            self._apply()

    @property
    def resistance_so_far_ms(self) -> int:
        return self.resistance_ms + self.resistance * (self._clock.now_ms - self._switched_ms)

    def nudge(self) -> None:
        """A real controller ticks every second, so waking a board must not wait for a long step."""
        if self.hardware.tick_ms > _REAL_TICK_MS:
            self._clock.at(self._clock.now_ms + _REAL_TICK_MS, self._tick_early)

    def strike(self, kind: str, begins: bool) -> None:
        if begins and kind == "probe-frozen" and kind not in self.faults:
            self._frozen_mc = self._main_mc
        self.faults[kind] += 1 if begins else -1
        self.faults = +self.faults
        if kind == "agent-crash":
            if begins:
                self.boards[0].crash()
            elif kind not in self.faults:
                self.boards[0].restart()
        self._review()
        if not begins and kind.startswith(("probe", "relay")):
            self.repair()

    def repair(self) -> None:
        """Whoever mends a part also clears the latch."""
        if self._alive:
            self.driver.reset_faults(self._clock.now_ms - self._booted_ms)

    def relink(self) -> None:
        linked = self.site.broker_up and "heater-link" not in self.faults
        if linked != self._linked:
            self._linked = linked
            self.driver.link(linked)
            for board in self.boards if linked else ():
                board.hear(Connected())

    def add_power(self, change_w: float) -> None:
        self.stage.add_power(self.index, change_w)

    def advance(self) -> None:
        """Bring the energy accounts up to now."""
        for board in self.boards:
            board.advance()
        self._book_resistance()

    def from_board(self, load: Load) -> None:
        if self._linked:
            message = {
                "board": load.board,
                "busy": load.busy,
                "power_w": load.power_w,
                "filling": load.filling,
                "held": load.held,
                "queued_ms": load.queued_ms,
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
            if leaf == topics.ADVICE and message.get("wake", 0) & ~self._powered:
                self.nudge()

    def _read_meter(self, now_ms: int) -> None:
        (then_ms, before_ms), on_ms = self._meter_read, self.resistance_so_far_ms
        self._meter_read = (now_ms, on_ms)
        share = (on_ms - before_ms) / max(1, now_ms - max(then_ms, self._booted_ms))
        self.driver.meter(round(self.hardware.resistance_w * min(1, share)))

    def _tick_early(self) -> None:
        self.tick(self._clock.now_ms, self._main_mc, self._other_mc)

    def _from_controller(self, leaf: str, message: Message) -> None:
        if not self._linked:
            return
        if leaf == topics.THROTTLE:
            self._network.send(self._throttle, Throttle(**message))
        elif leaf == topics.PULL:
            self.last_pull = Pull(**message)
            self._network.send(self.site.pulled, Pulled(self.id, self.last_pull))

    def _throttle(self, throttle: Throttle) -> None:
        if self._linked:
            for board in self.boards:
                if board.agent is not None:
                    board.hear(throttle)

    def _review(self) -> None:
        mains = "power-cut" not in self.faults
        alive = mains and "controller-crash" not in self.faults
        if alive != self._alive:
            self._alive, self._outputs = alive, _ALL_OFF
            if alive:
                self._booted_ms = self._clock.now_ms
                self.driver.boot(self._booted_ms // 1000)
            else:
                self.driver.halt()
        self._apply()
        if mains != self._mains:
            self._mains = mains
            for board in self.boards:
                board.switch(False, mains)
        self.relink()

    def _apply(self) -> None:
        outputs, faults = self._outputs, self.faults
        closed = "relay-welded" in faults or (outputs.resistance and "relay-dead" not in faults)
        resistance = closed and outputs.contactor and self.hardware.resistance_w > 0
        if resistance != self.resistance:
            self._book_resistance()
            self.resistance = resistance
            self.add_power(self.hardware.resistance_w * (1 if resistance else -1))
        line, self.line = self.line, outputs.heat_enable
        switched, self._powered = self._powered ^ outputs.boards, outputs.boards
        for number, board in enumerate(self.boards):
            if switched >> number & 1:
                board.switch(bool(outputs.boards >> number & 1))
            elif line != self.line:
                board.hear(Line(self.line))

    def _book_resistance(self) -> None:
        step_ms, self._switched_ms = self._clock.now_ms - self._switched_ms, self._clock.now_ms
        if self.resistance:
            self.resistance_ms += step_ms
            self.stage.energy.resistance_j += self.hardware.resistance_w * step_ms / 1000

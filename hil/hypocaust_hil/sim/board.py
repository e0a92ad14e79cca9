"""A compute board: the real agent core, over a runner that only counts time and joules."""

import hashlib
import math
from dataclasses import dataclass
from typing import Protocol

from hypocaust.base.timers import Tick, WakeAt
from hypocaust.core.agent import events as e
from hypocaust.core.agent.config import BoardConfig
from hypocaust.core.agent.core import Agent
from hypocaust.core.agent.meter import PowerModel
from hypocaust.wire.board import BoardReport
from hypocaust.wire.heater import Load
from hypocaust.wire.work import Attempt, AttemptId, Ending, File, Totals
from hypocaust_hil.scenario.layout import HeaterPlan
from hypocaust_hil.sim.clock import Alarm
from hypocaust_hil.sim.program import Behaviour
from hypocaust_hil.sim.stage import Stage

_CHECKPOINT_MS = 2000
_TICK = Tick()
_NO_FILL = e.Fill(0, 0, False)
_ToRunner = e.Launch | e.Pace | e.Halt | e.Fill


class BoardHost(Protocol):
    """The heater that a board is in."""

    id: str
    plan: HeaterPlan
    stage: Stage
    power: PowerModel
    line: bool
    boot_ms: int
    shutdown_ms: int

    def add_power(self, change_w: float) -> None: ...
    def from_board(self, load: Load) -> None: ...
    def report(self, board: int, report: BoardReport) -> None: ...
    def nudge(self) -> None: ...


@dataclass(slots=True)
class _Process:
    attempt: Attempt
    behaviour: Behaviour
    core: int
    left_ms: float
    speed_pm: int
    weight_w: float = 0
    energy_j: float = 0
    cpu_ms: float = 0
    saving_until_ms: int = 0


class SimBoard:
    __slots__ = (
        "_alarm", "_boots", "_busy_w", "_clock", "_exit_alarm", "_fill", "_fill_w", "_heater",
        "_kept", "_off_w", "_powered", "_processes", "_since_ms", "_stage", "_totals", "agent",
        "busy_ms", "config", "power_w", "running", "work_j",
    )  # fmt: skip

    def __init__(self, heater: BoardHost, config: BoardConfig, off_w: float) -> None:
        self.config = config
        self.agent: Agent | None = None
        self.power_w = self._off_w = off_w
        self.busy_ms = 0.0  # core time spent on customers' attempts
        self.work_j = 0.0  # and the energy
        self._heater = heater
        self._stage = stage = heater.stage
        self._clock = stage.clock
        self._alarm = Alarm(stage.clock, self._tick)
        self._exit_alarm = Alarm(stage.clock, self._reap)
        self._processes: dict[AttemptId, _Process] = {}
        self._fill = _NO_FILL
        self._fill_w = self._busy_w = 0.0
        self._powered = False  # and not shutting down
        self.running = False  # from power-on until it has halted
        self._boots = 0
        self._since_ms = stage.clock.now_ms
        # Its disk.
        self._totals = Totals(meter=1)
        self._kept: dict[AttemptId, Ending] = {}

    def switch(self, on: bool, mains: bool = True) -> None:
        self._kill()
        heater, now_ms = self._heater, self._clock.now_ms
        self._powered = self.running = on
        self._repower(heater.power.idle_w if on else self._off_w if mains else 0)
        if on:
            self._clock.at(now_ms + heater.boot_ms, self._boot, self._boots)

    def crash(self) -> None:
        """The agent dies and its processes with it. The board stays on."""
        if self._powered:
            self._kill()
            self._repower(self._heater.power.idle_w)

    def restart(self) -> None:
        if self._powered and self.agent is None:
            self._boot(self._boots)

    def hear(self, event: e.Event) -> None:
        agent = self.agent
        if agent is None:
            return
        now_ms, changed = self._clock.now_ms, False
        for order in agent.handle(now_ms, event):
            if type(order) is Load:
                self._heater.from_board(order)
            elif type(order) is WakeAt:
                self._alarm.set(order.at_ms)
            elif type(order) is Totals:
                self._totals = order
            elif type(order) is BoardReport:
                self._heater.report(self.config.board, order)
            elif type(order) is e.Keep:
                self._kept[order.ending.id] = order.ending
            elif type(order) is e.Forget:
                for id in order.ids:
                    del self._kept[id]
            elif type(order) is e.PowerOff:
                self._clock.at(now_ms, self._power_off, self._boots)
            elif isinstance(order, _ToRunner):
                self.advance()
                self._run(order)
                changed = True
        if self._stage.checks_cores:
            self._stage.checks.invariants(f"an agent of {self._heater.id}", agent.invariants())
        if changed or type(event) is e.Exited:
            self._replan()

    def advance(self) -> None:
        """Book the energy and the progress since the last change."""
        step_ms = self._clock.now_ms - self._since_ms
        if not step_ms:
            return
        self._since_ms += step_ms
        energy, energy_j = self._stage.energy, self.power_w * step_ms / 1000
        if not self._busy_w:
            energy.idle_j += energy_j
            return
        energy.filler_j += energy_j * self._fill_w / self._busy_w
        for process in self._processes.values():
            if process.speed_pm:
                share_j = energy_j * process.weight_w / self._busy_w
                energy.work_j += share_j
                self.work_j += share_j
                process.energy_j += share_j
                process.cpu_ms += (core_ms := step_ms * process.attempt.program.cores)
                process.left_ms -= step_ms * process.speed_pm * self.config.core_pm / 1e6
                self.busy_ms += core_ms

    def _tick(self) -> None:
        self.hear(_TICK)

    def _boot(self, boots: int) -> None:
        if boots == self._boots:
            self._boots += 1
            self.agent = Agent(self.config, self._boots, self._totals, list(self._kept.values()))
            self.hear(e.Line(self._heater.line))
            self._heater.nudge()

    def _power_off(self, boots: int) -> None:
        if boots == self._boots:
            self._kill()
            self._powered = False
            self._repower(self._heater.power.idle_w)
            self._clock.at(self._clock.now_ms + self._heater.shutdown_ms, self._halt, self._boots)

    def _halt(self, boots: int) -> None:
        if boots == self._boots:
            self.advance()
            self.running = False
            self._repower(self._off_w)

    def _kill(self) -> None:
        self.advance()
        for id, process in self._processes.items():
            self._stage.energy.exited((self._heater.plan.site, id), process.energy_j, False)
        self._processes.clear()
        self._fill, self._fill_w, self._busy_w = _NO_FILL, 0, 0
        self.agent = None
        self._boots += 1
        self._alarm.cancel()

    def _run(self, order: _ToRunner) -> None:
        if isinstance(order, e.Fill):
            self._fill = order
        elif isinstance(order, e.Launch):
            attempt, behaviour = order.attempt, Behaviour.of(order.attempt)
            taken = [process.core for process in self._processes.values()]
            checks, where = self._stage.checks, (self._heater.id, self.config.board)
            checks.launched(*where, order.core, taken)
            programs = [attempt.program, *(p.attempt.program for p in self._processes.values())]
            checks.resources(*where, self.config, programs)
            left_ms = behaviour.work_of(attempt.id.instance) - attempt.done_ms
            self._processes[attempt.id] = _Process(
                attempt, behaviour, order.core, left_ms, order.speed_pm
            )
        elif process := self._processes.get(order.id):
            if isinstance(order, e.Pace):
                process.speed_pm = order.speed_pm
            elif order.grace_ms:
                process.saving_until_ms = self._clock.now_ms + min(order.grace_ms, _CHECKPOINT_MS)
            else:
                self._exit(process, e.Exited(order.id, -9))

    def _exit(self, process: _Process, exited: e.Exited) -> None:
        del self._processes[exited.id]
        exited.cpu_ms = round(process.cpu_ms)
        has_result = exited.exit_status != -9
        self._stage.energy.exited((self._heater.plan.site, exited.id), process.energy_j, has_result)
        self._clock.at(self._clock.now_ms, self._tell, self._boots, exited)

    def _tell(self, boots: int, exited: e.Exited) -> None:
        if boots == self._boots:
            self.hear(exited)
        else:
            self._stage.energy.exited((self._heater.plan.site, exited.id), 0, True)

    def _reap(self) -> None:
        self.advance()
        for id, process in list(self._processes.items()):
            if process.saving_until_ms:
                if self._clock.now_ms >= process.saving_until_ms:
                    digest = hashlib.sha256(f"{self._heater.id}{id}".encode()).hexdigest()
                    saved = File("state", digest, round(process.behaviour.checkpoint_bytes))
                    self._exit(process, e.Exited(id, -15, checkpoint=(saved,)))
            elif process.left_ms <= 1e-6:
                self._exit(process, e.Exited(id, process.behaviour.exit_status(process.attempt)))
        if self.agent is not None:
            self._replan()

    def _replan(self) -> None:
        self.advance()
        model, now_ms = self._heater.power, self._clock.now_ms
        self._busy_w = self._fill_w = self._fill.cores * model.busy_w(self._fill.speed_pm)
        next_ms, unusual = math.inf, False
        for process in self._processes.values():
            full_w = model.attempt_w(process.attempt.needs, process.speed_pm)
            process.weight_w = process.behaviour.draw * full_w
            self._busy_w += process.weight_w
            unusual |= process.behaviour.draw != 1
            if process.saving_until_ms:
                next_ms = min(next_ms, process.saving_until_ms - now_ms)
            elif process.speed_pm:
                rate = process.speed_pm * self.config.core_pm / 1e6
                next_ms = min(next_ms, process.left_ms / rate)
        if next_ms < math.inf:
            self._exit_alarm.set(now_ms + max(1, math.ceil(next_ms)))
        self._repower(model.idle_w + self._busy_w)
        if unusual:  # the agent's model would be wrong, so this board has a meter
            weights = {id: process.weight_w for id, process in self._processes.items()}
            self.hear(e.Measured(self.power_w, "rapl", weights))

    def _repower(self, power_w: float) -> None:
        if power_w != self.power_w:
            self._heater.add_power(power_w - self.power_w)
            self.power_w = power_w

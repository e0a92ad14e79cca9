"""The runner of a real board: processes on cores, the clock, the wattmeter and the heat line."""

import asyncio
import itertools
import logging
import time
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any

from hypocaust.agent import events as e
from hypocaust.agent.cpufreq import Cpufreq
from hypocaust.agent.depot import Depot
from hypocaust.agent.execution import Execution, Terms
from hypocaust.agent.filler import Filler
from hypocaust.agent.instruments import find_wattmeter, line_is_high
from hypocaust.agent.options import AgentOptions, usable_cpus
from hypocaust.agent.process import ProcessTree
from hypocaust.agent.runner import Listener
from hypocaust.agent.workspace import Workspace, remove
from hypocaust.wire.work import AttemptId, Chunk
from hypocaust_firmware.wire.fields import FULL_SPEED_PM

_BEAT_S = 0.25
_BEATS_PER_MEASUREMENT = 8

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Slot:
    execution: Execution
    core: int
    speed_pm: int


class Board:
    def __init__(self, options: AgentOptions, depot: Depot) -> None:
        self._options, self._depot = options, depot
        self._terms = Terms(
            options.walls, options.network, options.scratch_mb << 20, options.results_mb << 20
        )
        self._cpus = usable_cpus()[: options.cores] if options.hardware else []
        self._cpufreq = Cpufreq(options.sysfs, self._cpus)
        self._wattmeter = None
        if options.hardware:
            self._wattmeter = find_wattmeter(options.sysfs, options.hwmon, options.rapl_rest_w)
        self._work = options.state / "running-attempts"  # emptied at every start
        self._numbers = itertools.count()
        self._slots: dict[AttemptId, _Slot] = {}
        self._fillers: dict[int, Filler] = {}
        self._fill = e.Fill(0, 0, False)
        self._tasks: set[asyncio.Task[None]] = set()
        self._clock_pm = FULL_SPEED_PM
        self._line = False
        self._counted_ms: dict[AttemptId | Filler, int] = {}
        self._ended_ms = 0  # CPU time, not yet measured, of attempts that have gone
        self._measured_s = time.monotonic()
        remove(self._work)
        depot.trim()

    def __str__(self) -> str:
        return (
            f"{self._options.cores} cores, "
            f"{'sandboxed' if self._terms.sandbox.enabled else 'NOT SANDBOXED'}, "
            f"slowed by {'cpufreq' if self._cpufreq.available else 'duty cycling'}, "
            f"power from {self._wattmeter.source if self._wattmeter else 'the model'}"
        )

    async def run(self, listener: Listener) -> None:
        self._listener = listener
        try:
            for beat in itertools.count(1):
                self._read_line()
                await asyncio.sleep(_BEAT_S)
                self._apply_speeds()  # also tells each warden that we are alive
                self._stream()
                if self._options.hardware and beat % _BEATS_PER_MEASUREMENT == 0:
                    self._measure()
        finally:
            self.fill(e.Fill(0, 0, False))
            for slot in self._slots.values():
                slot.execution.halt(0)
            await asyncio.gather(*self._tasks, return_exceptions=True)
            self._cpufreq.limit(FULL_SPEED_PM)
            self._depot.close()

    def launch(self, launch: e.Launch) -> None:
        attempt = launch.attempt
        memory_mb = attempt.program.memory_mb or self._options.memory_mb
        execution = Execution(
            attempt,
            ProcessTree(self._cpu(launch.core), memory_mb),
            self._workspace(),
            self._terms,
            self._depot,
            lambda moving: self._listener.handle(e.Moving(attempt.id, moving)),
        )
        self._slots[attempt.id] = _Slot(execution, launch.core, launch.speed_pm)
        self._spawn(self._see_through(execution))
        self.fill(self._fill)

    def pace(self, pace: e.Pace) -> None:
        if slot := self._slots.get(pace.id):
            slot.speed_pm = pace.speed_pm
            self._apply_speeds()

    def halt(self, halt: e.Halt) -> None:
        if slot := self._slots.get(halt.id):
            slot.execution.halt(halt.grace_ms)

    def fill(self, fill: e.Fill) -> None:
        self._fill, options = fill, self._options
        command = options.filler if fill.command else ()
        taken = {slot.core for slot in self._slots.values()}
        # A core that runs an attempt comes last: the line asks for heat while attempts are paused.
        cores = sorted(range(options.cores), key=taken.__contains__)[: fill.cores]
        for core, filler in list(self._fillers.items()):
            if core not in cores or filler.command != command:
                self._fillers.pop(core).stop()
        for core in cores:
            if core not in self._fillers:
                sandbox, space = self._terms.sandbox, self._workspace()
                filler = Filler(command, options.filler_network, sandbox, space, self._cpu(core))
                self._fillers[core] = filler
                self._spawn(filler.run())
        self._apply_speeds()

    async def _see_through(self, execution: Execution) -> None:
        exited = await execution.run()
        del self._slots[exited.id]
        self._ended_ms += exited.cpu_ms - self._counted_ms.pop(exited.id, 0)
        self._listener.handle(exited)
        self.fill(self._fill)
        await asyncio.to_thread(remove, execution.space.root)
        if execution.attempt.program.inputs or execution.attempt.checkpoint:
            self._depot.trim()

    def _apply_speeds(self) -> None:
        paced: list[tuple[ProcessTree | Filler, int]]
        paced = [(slot.execution.tree, slot.speed_pm) for slot in self._slots.values()]
        paced += [(filler, self._fill.speed_pm) for filler in self._fillers.values()]
        if fastest_pm := max((speed_pm for _, speed_pm in paced), default=0):
            self._clock_pm = self._cpufreq.limit(fastest_pm)
        for tree, speed_pm in paced:
            tree.pace(min(FULL_SPEED_PM, speed_pm * FULL_SPEED_PM // self._clock_pm))

    def _stream(self) -> None:
        for id, slot in self._slots.items():
            offset, text = slot.execution.stdout.fresh()
            if text:
                self._listener.output(Chunk(id, "stdout", offset, text))
            offset, text = slot.execution.stderr.fresh()
            if text:
                self._listener.output(Chunk(id, "stderr", offset, text))

    def _read_line(self) -> None:
        if self._options.heat_line and line_is_high(self._options.heat_line) != self._line:
            self._line = not self._line
            self._listener.handle(e.Line(self._line))

    def _measure(self) -> None:
        """Without a wattmeter, the model is fed CPU time: a job that sleeps heats nothing."""
        options, now_s = self._options, time.monotonic()
        counts: dict[AttemptId | Filler, int]
        counts = {id: slot.execution.tree.cpu_ms for id, slot in self._slots.items()}
        counts.update({filler: filler.cpu_ms for filler in self._fillers.values()})
        used_ms = {key: count - self._counted_ms.get(key, 0) for key, count in counts.items()}
        busy = (sum(used_ms.values()) + self._ended_ms) / 1000 / (now_s - self._measured_s)
        self._counted_ms, self._ended_ms, self._measured_s = counts, 0, now_s
        weights = {id: float(used_ms[id]) for id in self._slots}
        if self._wattmeter and (power_w := self._wattmeter.read_w(now_s)):
            self._listener.handle(e.Measured(power_w, self._wattmeter.source, weights))
        else:
            core_w = options.core_w * (self._clock_pm / FULL_SPEED_PM) ** options.power_exponent
            power_w = options.idle_w + min(busy, options.cores) * core_w
            self._listener.handle(e.Measured(power_w, "model", weights))

    def _cpu(self, core: int) -> int | None:
        return self._cpus[core % len(self._cpus)] if self._cpus else None

    def _workspace(self) -> Workspace:
        return Workspace(self._work / str(next(self._numbers)))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

"""The runner of a real board: processes on cores, the clock, the wattmeter and the heat line."""

import asyncio
import itertools
import logging
import time
from collections.abc import Coroutine, Iterator
from dataclasses import dataclass, replace
from typing import Any

from hypocaust.board import cgroups
from hypocaust.board.berths import Berths
from hypocaust.board.cpufreq import Cpufreq
from hypocaust.board.disk import Disk
from hypocaust.board.execution import Execution
from hypocaust.board.filler import Filler
from hypocaust.board.gauge import Counted, Gauge, User
from hypocaust.board.gpu_meter import GpuMeter, Holder
from hypocaust.board.gpus import Gpus
from hypocaust.board.heat_line import HeatLine
from hypocaust.board.images import Images
from hypocaust.board.input_cache import InputCache
from hypocaust.board.instruments import locked_counters
from hypocaust.board.lasting import Guest, sandboxed_filler
from hypocaust.board.options import AgentOptions, usable_cpus
from hypocaust.board.outbox import Outbox
from hypocaust.board.pinning import Allocation, Pinning
from hypocaust.board.process import ProcessTree
from hypocaust.board.runner import Listener
from hypocaust.board.sandbox import Sandbox
from hypocaust.board.terms import Terms
from hypocaust.board.wardens import Wardens
from hypocaust.board.workspace import Workspace, remove
from hypocaust.core.agent import events as e
from hypocaust.wire.board import Equipment
from hypocaust.wire.work import AttemptId
from hypocaust_firmware.wire.fields import FULL_SPEED_PM

_BEAT_S = 0.25
_BEATS_PER_MEASUREMENT = 8
_SAMPLES_PER_BUSY_BEAT = 5

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Slot:
    execution: Execution
    allocation: Allocation
    speed_pm: int
    moving: bool = False


class Board:
    def __init__(
        self, options: AgentOptions, cache: InputCache, guest: Guest | None = None
    ) -> None:
        self._options, self._cache, self._guest = options, cache, guest
        self.outbox = Outbox(options.state / "outbox", cache)
        sandbox, sizes = Sandbox.of(options), (options.cache_mb << 20, options.scratch_mb << 20)
        self._images = Images(options.state / "images", *sizes, sandbox, cache)
        self._terms = Terms(
            sandbox,
            options.network,
            options.scratch_mb << 20,
            options.results_mb << 20,
            options.output_mb << 20,
            options.checkpoint_s,
            cache,
            Disk(options.state, self._trim),
            self.outbox,
            self._images,
        )
        cpus = usable_cpus() if options.hardware else []
        self.gpus = Gpus(options)
        self._gpu_meter = GpuMeter(self.gpus) if self.gpus.all else None
        self._pinning = Pinning(options.sysfs, cpus, options.cores, len(self.gpus.all))
        self._cpufreq = Cpufreq(options.sysfs, self._pinning.cpus)
        self._gauge = Gauge(options) if options.hardware else None
        self._work = options.state / "running-attempts"  # emptied at every start
        self._wardens = Wardens(cgroups.claim_delegated(), idle=bool(guest and guest.idle))
        self._lasting = guest.program if guest else None
        if options.filler and options.filler_lasts:
            walls, root = self._terms.sandbox, options.state / "filler"
            self._lasting = sandboxed_filler(options.filler, options.filler_network, walls, root)
        self._berths = Berths(sandbox)
        self._numbers = itertools.count()
        self._slots: dict[AttemptId, _Slot] = {}
        self._fillers: dict[int, Filler] = {}
        self._fill = e.Fill(0, 0, False)
        self._tasks: set[asyncio.Task[None]] = set()
        self._clock_pm = FULL_SPEED_PM
        self._heat_line = HeatLine(options.heat_line, options.dev) if options.heat_line else None
        self._line = False
        remove(self._work)
        remove(self._terms.sandbox.folder)
        self._trim(0)

    def __str__(self) -> str:
        source = self._gauge.source if self._gauge else "model"
        return (
            f"{self._options.cores} cores, "
            f"{f'{len(self.gpus.all)} x {self.gpus.gpu_w} W of GPU, ' if self.gpus.all else ''}"
            f"{'sandboxed' if self._terms.sandbox.enabled else 'NOT SANDBOXED'}, "
            f"{'a cgroup for each job, ' if self._wardens.delegated else ''}"
            f"slowed by {'cpufreq' if self._cpufreq.available else 'duty cycling'}, "
            f"power from {'the model' if source == 'model' else source}"
        )

    def equipment(self, core_pm: int) -> Equipment:
        line = self._heat_line
        return Equipment(
            self._options.board,
            "cpufreq" if self._cpufreq.available else "duty-cycling",
            self._gauge.instrument if self._gauge else "model",
            "none" if line is None else "unreadable" if line.problem else "read",
            core_pm,
        )

    def withheld(self) -> Iterator[str]:
        """What the board has, and this user may not use."""
        if self._cpufreq.problem:
            yield f"the clock cannot be set ({self._cpufreq.problem})"
        if self._gauge and not self._options.hwmon and locked_counters(self._options.sysfs):
            yield "RAPL cannot be read, so power is guessed"

    async def run(self, listener: Listener) -> None:
        self._listener = listener
        work = self._terms.disk.watch(), self.outbox.run(listener), self._wardens.run()
        chores = list(map(asyncio.create_task, work))
        if self._lasting:
            cpus = self._pinning.cpus
            self._spawn(self._lasting.run(cpus, self._wardens, lambda: self.fill(self._fill)))
        try:
            self._book()
            for beat in itertools.count(1):
                for chore in filter(asyncio.Task.done, chores):
                    chore.result()
                self._read_line()
                samples = _SAMPLES_PER_BUSY_BEAT if self._gauge and self._slots else 1
                for _ in range(samples):
                    await asyncio.sleep(_BEAT_S / samples)
                    self._sample()
                self._apply_speeds()  # also tells each warden that we are alive
                self._watch()
                if self._berths.standing:
                    self._spawn(self._tidy())
                self._stream()
                self._book()
                if self._gauge and beat % _BEATS_PER_MEASUREMENT == 0:
                    listener.handle(measured := self._gauge.measured())
                    if self._guest:
                        self._guest.power_w = round(measured.power_w)
        finally:
            self.fill(e.Fill(0, 0, False))
            if self._lasting:
                self._lasting.stop()
            for id in self._slots:
                self.halt(e.Halt(id, 0))
            for chore in chores:
                chore.cancel()
            await asyncio.gather(*self._tasks, *chores, return_exceptions=True)
            await self._berths.tidy(everything=True)
            await self._wardens.close()
            self._cpufreq.limit(FULL_SPEED_PM)
            if self._heat_line:
                self._heat_line.close()
            self._cache.close()

    def launch(self, launch: e.Launch) -> None:
        attempt = launch.attempt
        memory_mb = attempt.program.memory_mb or self._options.memory_mb
        others = (slot.allocation for slot in self._slots.values())
        allocation = self._pinning.allocate(attempt.program.needs(), others)
        if self.gpus.all:
            allocation = replace(allocation, access=self.gpus.access(allocation.gpus))
        space = self._workspace()
        berth = self._berths.take(attempt, allocation, space)
        execution = Execution(
            attempt,
            ProcessTree(allocation.cpus, memory_mb, self._wardens),
            allocation,
            berth.space if berth else space,
            self._terms,
            self._on_news,
            berth,
        )
        self._slots[attempt.id] = _Slot(execution, allocation, launch.speed_pm)
        self._spawn(self._see_through(execution))
        self.fill(self._fill)

    def pace(self, pace: e.Pace) -> None:
        if slot := self._slots.get(pace.id):
            slot.speed_pm = pace.speed_pm
            self._apply_speeds()

    def halt(self, halt: e.Halt) -> None:
        if slot := self._slots.get(halt.id):
            slot.execution.halt(halt)

    def fill(self, fill: e.Fill) -> None:
        self._fill, options = fill, self._options
        command = options.filler if fill.command else ()
        taken = {core for slot in self._slots.values() for core in slot.allocation.cores}
        # A core that runs an attempt comes last: the line asks for heat while attempts are paused.
        cores = sorted(range(options.cores), key=taken.__contains__)[: fill.cores]
        if self._guest:  # nothing stands in for its owner's program
            cores = []
        elif self._lasting:
            if fill.cores and not fill.command:
                self._lasting.dismiss()
            cores, command = [] if fill.command and not self._lasting.resting else cores, ()
        for core, filler in list(self._fillers.items()):
            if core not in cores or filler.command != command:
                self._fillers.pop(core).stop()
        for core in cores:
            if core not in self._fillers:
                sandbox, space = self._terms.sandbox, self._workspace()
                cpu = self._pinning.cpu(core)
                filler = Filler(command, options.filler_network, sandbox, space, cpu)
                self._fillers[core] = filler
                self._spawn(filler.run())
        self._apply_speeds()

    async def _see_through(self, execution: Execution) -> None:
        began_s, exited = time.monotonic(), await execution.run()
        took_s = time.monotonic() - began_s if exited.exit_status == 0 else None
        await self._berths.give_back(execution.attempt, execution.berth, took_s)
        del self._slots[exited.id]
        self._book()
        self._listener.handle(exited)
        if exited.in_outbox:
            self.outbox.send(exited.id)
        self.fill(self._fill)
        if execution.berth:
            return
        await asyncio.to_thread(remove, execution.space.root)
        if execution.attempt.program.inputs or execution.attempt.checkpoint:
            self._cache.trim()

    async def _tidy(self) -> None:
        if await self._berths.tidy():
            self._cache.trim()

    def _apply_speeds(self) -> None:
        paced: list[tuple[Counted, int]]
        paced = [(slot.execution.tree, slot.speed_pm) for slot in self._slots.values()]
        paced += [(filler, self._fill.speed_pm) for filler in self._fillers.values()]
        if self._lasting:
            paced.append((self._lasting, self._lasting_pm()))
        fastest_pm = max((speed_pm for _, speed_pm in paced), default=0)
        if self._guest and (self._guest.full_clock or not fastest_pm):
            fastest_pm = FULL_SPEED_PM
        if fastest_pm:
            self._clock_pm = self._cpufreq.limit(fastest_pm)
        self._sample()
        # The CPU's clock does not slow a GPU, so its attempt is stopped for as long as it takes.
        on_gpus = {slot.execution.tree for slot in self._slots.values() if slot.allocation.gpus}
        if self._guest:
            self._guest.gpu_taken = bool(on_gpus)
        for tree, speed_pm in paced:
            clock_pm = FULL_SPEED_PM if tree in on_gpus else self._clock_pm
            tree.pace(min(FULL_SPEED_PM, speed_pm * FULL_SPEED_PM // clock_pm))

    def _watch(self) -> None:
        """For what no one warden can see: all attempts' memory, and a GPU that will not pause."""
        used_mb = {id: slot.execution.tree.memory_mb for id, slot in self._slots.items()}
        if sum(used_mb.values()) > self._options.memory_mb:
            self._listener.handle(e.Crowded(used_mb))
        for id in set(self._gpu_meter.unruly()) if self._gpu_meter else ():
            self._listener.handle(e.Unruly(id))

    def _lasting_pm(self) -> int:
        """It is slowed as a whole, to the share of the cores that attempts leave."""
        fill = self._fill
        return fill.speed_pm * fill.cores // self._options.cores if fill.command else 0

    def _stream(self) -> None:
        for id, slot in self._slots.items():
            stdout, stderr = slot.execution.stdout, slot.execution.stderr
            for chunk in filter(None, (stdout.fresh(id, "stdout"), stderr.fresh(id, "stderr"))):
                self._listener.output(chunk)

    def _read_line(self) -> None:
        if self._heat_line and self._heat_line.is_on() != self._line:
            self._line = not self._line
            self._listener.handle(e.Line(self._line))

    def _on_news(self, news: e.Moving | e.Checkpointed) -> None:
        if isinstance(news, e.Moving):
            self._slots[news.id].moving = news.moving
            self._sample()
        self._listener.handle(news)

    def _sample(self) -> None:
        if self._gauge:
            trees: dict[User, Counted] = {f: f for f in self._fillers.values()}
            on_cores = set(trees)
            if self._lasting:
                trees[self._lasting] = self._lasting
                on_cores |= {self._lasting} if self._lasting_pm() else set()
            for id, slot in self._slots.items():
                trees[id] = slot.execution.tree
                if slot.speed_pm and not slot.moving:
                    on_cores.add(id)
            if self._gpu_meter:
                self._gauge.add_gpus(self._gpu_meter.sample(time.monotonic(), self._holders()))
            self._gauge.sample(trees, on_cores, self._clock_pm)

    def _holders(self) -> dict[int, Holder]:
        return {
            gpu: Holder(id, 0 if slot.moving else slot.speed_pm)
            for id, slot in self._slots.items()
            for gpu in slot.allocation.gpus
        }

    def _book(self) -> None:
        """Tell the core whose joules were whose. An attempt that has gone has had all of its."""
        if self._gauge:
            self._sample()
            used = self._gauge.used()
            if meter := self._gpu_meter:
                used.by_nvml_j, meter.measured_j = meter.measured_j, {}
            self._listener.handle(used)

    def _trim(self, room_bytes: int) -> None:
        self._cache.trim(room_bytes)
        self._images.trim(room_bytes)

    def _workspace(self) -> Workspace:
        return Workspace(self._work / str(next(self._numbers)))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

"""What an agent's core says, and when: a load to its controller, and a report to its site.

A load goes when it has changed, and in answer to each throttle. A report goes when there is news,
and otherwise once a period.
"""

import math
from collections.abc import Mapping

from hypocaust.core.agent.config import BoardConfig
from hypocaust.core.agent.endings import KEPT_MAX, Endings
from hypocaust.core.agent.events import Instruction
from hypocaust.core.agent.meter import Meter
from hypocaust.core.agent.run import Run
from hypocaust.wire.board import BoardReport
from hypocaust.wire.heater import Load
from hypocaust.wire.work import AttemptId
from hypocaust_firmware.wire.fields import CORES_MAX

_IDLE_REPORTS = 20  # a board with nothing to say reports up to this many times less often
_HUSH_MS = 100  # among brief attempts, the load and the starts are told no more often


class Reporter:
    __slots__ = (
        "_boot", "_busy", "_config", "_core_w", "_filling", "_gpu_w", "_hushed_ms", "_kept",
        "_load", "_load_due_ms", "_loaded_ms", "_meter", "_moving", "_quiet_ms", "_report_by_ms",
        "_reported_ms", "_runs", "_seq", "due_ms", "load_now", "report_now",
    )  # fmt: skip

    def __init__(
        self,
        config: BoardConfig,
        boot: int,
        runs: Mapping[AttemptId, Run],
        kept: Endings,
        meter: Meter,
    ) -> None:
        self._config, self._boot = config, boot
        self._runs, self._kept, self._meter = runs, kept, meter
        self._core_w, self._gpu_w = math.ceil(config.power.core_w), config.capacity.gpu_w
        self._load: tuple[int, int, int, bool] | None = None  # as last told
        self._load_due_ms = 0  # when a change that is held back may be told; 0 if there is none
        self._seq = self._reported_ms = self._hushed_ms = self._loaded_ms = 0
        self._report_by_ms = 0
        self.due_ms = 0  # after `tell`: when there will next be something to say
        self._quiet_ms = 0  # since when it has had nothing to say; 0 while it has
        self._busy = self._moving = self._filling = 0
        self.report_now = self.load_now = True

    def paced(self, busy: int, moving: int, filling: int) -> None:
        """Note the cores that work, the attempts whose files are in transit, and the filler's.

        A GPU counts as so many cores as would give its heat.
        """
        self._busy = busy if busy < CORES_MAX else CORES_MAX
        self._moving, self._filling = moving, filling

    def hush(self, now_ms: int) -> None:
        """Brief attempts have started. They will probably end first, and one report tells both."""
        self._hushed_ms = now_ms + _HUSH_MS
        self._report_by_ms = self._report_by_ms or self._hushed_ms

    def tell(self, now_ms: int, leaving: bool, down: bool, out: list[Instruction]) -> bool:
        """Send the load and the report if they are due. Returns whether the report was."""
        kept = len(self._kept)
        self._tell_load(now_ms, kept + self._moving, down, out)
        if self._runs or kept or self._filling:
            self._quiet_ms = 0
        elif not self._quiet_ms:
            self._quiet_ms = now_ms
        due_ms = now_ms if self.report_now else self._report_due_ms()
        if reports := now_ms >= due_ms:
            self._report(now_ms, leaving or kept >= KEPT_MAX, out)
            due_ms = now_ms if self.report_now else self._report_due_ms()
        self.due_ms = min(due_ms, self._load_due_ms) if self._load_due_ms else due_ms
        return reports

    def _tell_load(self, now_ms: int, held: int, down: bool, out: list[Instruction]) -> None:
        power_w = round(self._meter.power_w)
        load = (self._busy, power_w, self._filling, held > 0)
        self._load_due_ms = 0
        if not self.load_now:
            if load == self._load:
                return
            if now_ms < (due_ms := min(self._hushed_ms, self._loaded_ms + _HUSH_MS)):
                self._load_due_ms = due_ms
                return
        self._load, self.load_now, self._loaded_ms = load, False, now_ms
        queued_ms = 0
        for run in self._runs.values():
            queued_ms += max(0, run.attempt.work_ms - run.done_ms) * run.needs.cores
        board = self._config.board
        out.append(Load(board, self._busy, power_w, self._filling, held, queued_ms, +down))

    def _report_due_ms(self) -> int:
        """A cut in its power would lose what a board has not reported: at rest, up to a fifth."""
        period_ms = self._config.report_ms
        if self._quiet_ms:
            rested_ms = self._reported_ms - self._quiet_ms
            period_ms = min(max(period_ms, rested_ms // 4), _IDLE_REPORTS * period_ms)
        return self._report_by_ms or self._reported_ms + period_ms

    def _report(self, now_ms: int, full: bool, out: list[Instruction]) -> None:
        config, kept, totals = self._config, self._kept, self._meter.totals()
        self._reported_ms, self._report_by_ms, self.report_now = now_ms, 0, False
        self._seq += 1
        report = BoardReport(
            self._boot,
            self._seq,
            4 * config.report_ms,
            [],
            [],
            [],
            totals,
            config.memory_mb,
            full,
            config.network,
            [],
            config.cores,
            config.gpus,
            config.architecture,
            self._core_w,
            self._gpu_w,
        )
        report.measured_pm = config.core_pm * config.measured
        for id, run in self._runs.items():
            report.running.append(run.status(self._meter.energy_j(id)))
            if run.saved:
                report.saved.append(run.saved)
        if kept or kept.unsent:
            report.endings, report.kept = kept.take(), kept.ended
            report.running += kept.running
            self.report_now = kept.unsent
        out += totals, report

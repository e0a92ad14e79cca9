"""An attempt while a board has it: how far it has come, and what its exit amounts to."""

from dataclasses import dataclass

from hypocaust.core.agent.events import Exited
from hypocaust.wire import reasons
from hypocaust.wire.reasons import Reason
from hypocaust.wire.resources import ONE_CORE, Resources
from hypocaust.wire.work import Attempt, AttemptStatus, Ending, Outcome, Saved, Source


@dataclass(slots=True)
class Run:
    attempt: Attempt
    core: int
    core_pm: int
    limit_pm: int
    started_ms: int
    paced_ms: int  # when its speed last changed
    speed_pm: int = 0
    needs: Resources = ONE_CORE
    expected_mb: int = 0  # once it has outgrown the board
    ran_us: int = 0  # time at full speed
    halt: tuple[Outcome, Reason] | None = None
    graceful: bool = False
    moving: bool = False  # its files are in transit, so it makes no heat
    saved: Saved | None = None

    @property
    def done_ms(self) -> int:
        return self.ran_us * self.core_pm // 1_000_000

    def status(self, energy_j: int) -> AttemptStatus:
        attempt, needs = self.attempt, self.needs
        status = AttemptStatus(attempt.id, done_ms=self.done_ms, energy_j=energy_j, core=self.core)
        status.priority_class, status.work_ms = attempt.priority_class, attempt.work_ms
        status.cores, status.memory_mb, status.gpus = needs.cores, needs.memory_mb, needs.gpus
        status.paused = not (self.speed_pm or self.moving or self.halt)
        return status

    def ending(self, now_ms: int, exited: Exited, energy_j: int, source: Source) -> Ending:
        outcome: Outcome
        halt, graceful = (None, False) if exited.finished else (self.halt, self.graceful)
        if exited.exit_status == 0 and exited.reason == reasons.NONE and not graceful:
            outcome, reason = "completed", reasons.NONE
        elif halt:
            outcome, reason = halt
        else:
            outcome, reason = "returned" if exited.exit_status is None else "failed", exited.reason
        return Ending(
            exited.id,
            outcome,
            reason.text,
            exited.exit_status,
            exited.stdout,
            exited.stderr,
            exited.cpu_ms,
            self.done_ms,
            max(0, now_ms - self.started_ms),
            energy_j,
            source,
            exited.files if outcome in ("completed", "failed") else (),
            exited.checkpoint if outcome == "killed" else (),
            output=exited.output,
            code=reason.code,
            expected_mb=self.expected_mb,
        )

    def patience_ms(self, pause_ms: int) -> int:
        """How long it may stay paused: at least as long as a move would set it back."""
        return pause_ms if self.saved else max(pause_ms, self.ran_us // 1000)

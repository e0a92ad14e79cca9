"""The agent's core: what one board runs, and how fast. Its `Reporter` tells the others.

Heat is a lease. Without a live throttle every attempt is paused, and only the wired heat-enable
line can ask for heat.
"""

from collections.abc import Iterable
from functools import reduce

from hypocaust.base.timers import Tick, WakeAt
from hypocaust.core.agent import events as e
from hypocaust.core.agent.config import BoardConfig
from hypocaust.core.agent.endings import KEPT_MAX, Endings
from hypocaust.core.agent.memory import outgrown
from hypocaust.core.agent.meter import Meter
from hypocaust.core.agent.reporter import Reporter
from hypocaust.core.agent.run import Run
from hypocaust.core.agent.shutdown import Shutdown
from hypocaust.wire import reasons
from hypocaust.wire.board import Assignment, Start
from hypocaust.wire.heater import Throttle
from hypocaust.wire.reasons import Reason
from hypocaust.wire.resources import Allocator
from hypocaust.wire.stamps import is_stale
from hypocaust.wire.work import AttemptId, AttemptStatus, Ending, Outcome, Saved, Totals
from hypocaust_firmware.wire.fields import FULL_SPEED_PM

_REMEMBERED_PER_CORE = 16
_CHECKPOINT_PM = 350
_NO_FILL = e.Fill(0, 0, False)
_NO_THROTTLE = Throttle(boot=0, seq=0, lease_ms=1, speed_pm=[])


class Agent:
    """`undelivered` names those of the `kept` endings whose files have yet to reach the site."""

    __slots__ = (
        "_allocator", "_fill", "_kept", "_lease_ms", "_leased", "_leaving", "_lighter", "_line",
        "_meter", "_now_ms", "_places", "_remembered", "_repace", "_reporter", "_runs", "_shutdown",
        "_throttle", "_wake_ms", "config",
    )  # fmt: skip

    def __init__(
        self,
        config: BoardConfig,
        boot: int,
        totals: Totals,
        kept: list[Ending],
        undelivered: Iterable[AttemptId] = (),
    ) -> None:
        self.config = config
        self._meter = Meter(config.power, totals)
        self._kept = Endings(kept, undelivered)
        self._remembered: dict[AttemptId, None] = {}  # so that a repeated start runs nothing
        self._runs: dict[AttemptId, Run] = {}
        self._places: set[int] = set()  # the cores by which the site knows them
        self._allocator = Allocator(config.capacity)
        self._throttle = _NO_THROTTLE
        self._shutdown = Shutdown(config.board, config.sleep_ms)
        self._fill = _NO_FILL
        self._reporter = Reporter(config, boot, self._runs, self._kept, self._meter)
        self._now_ms: int | None = None
        self._lease_ms = self._wake_ms = 0
        self._line = self._leaving = self._leased = self._repace = False
        self._lighter = False  # attempts have ended: pacing the rest once a burst is enough

    @property
    def idle(self) -> bool:
        return not self._runs and not self._reporter.report_now

    @property
    def leased(self) -> bool:
        return self._leased

    def handle(self, now_ms: int, event: e.Event) -> list[e.Instruction]:
        out: list[e.Instruction] = []
        if now_ms != self._now_ms:
            self._advance(now_ms)
        speaks = True
        if type(event) is Throttle:
            self._renew(now_ms, event)
        elif type(event) is Tick:
            self._wake_ms = 0
        else:
            speaks = False
            self._note(now_ms, event, out)
        if self._leased != (now_ms < self._lease_ms):
            self._leased, self._repace = not self._leased, True
        if self._shutdown.review(now_ms):
            self._repace = True
            for run in self._runs.values() if self._shutdown.due else ():
                self._halt(run, "killed", reasons.SHUT_DOWN, True, out)
        if self._repace or (speaks and self._lighter):
            self._pace(now_ms, out)
        wake_ms = now_ms
        if speaks:
            wake_ms = self._enforce(now_ms, out)
            if (due_ms := self._tell(now_ms, out)) < wake_ms:
                wake_ms = due_ms
            if self._shutdown.due_ms < wake_ms:
                wake_ms = self._shutdown.due_ms
        if not self._wake_ms or wake_ms < self._wake_ms:
            self._wake_ms = wake_ms
            out.append(WakeAt(wake_ms))
        return out

    def invariants(self) -> dict[str, bool]:
        """What must hold after every event, by name. Only tests and chaos runs ask."""
        runs, allowed_pm = self._runs, self._allowed_pm(self._now_ms or 0)
        cores = [run.core for run in runs.values()] + [each.core for each in self._kept.running]
        return {
            "a core has at most one attempt": len(cores) == len(set(cores)),
            "the board is within its resources": not self._allocator.overdrawn,
            "what is allocated is what runs": self._allocator
            == reduce(
                Allocator.plus,
                (run.needs for run in runs.values()),
                Allocator(self.config.capacity),
            ),
            "an attempt that has ended does not run": not any(id in self._kept for id in runs),
            "only a checkpoint outruns the throttle": all(
                run.speed_pm <= allowed_pm or (run.graceful and self._leased)
                for run in runs.values()
            ),
            "without a lease only the line asks for filler": (
                not self._fill.cores or self._leased or self._line
            ),
            "open joules belong to running attempts": self._meter.open_j.keys() <= runs.keys(),
        }

    def _note(self, now_ms: int, event: e.Event, out: list[e.Instruction]) -> None:
        """Nothing is said of these events until the next Tick, so a burst costs one report."""
        match event:
            case Assignment():
                self._assign(now_ms, event, out)
            case e.Exited() if event.id in self._runs:
                self._end(now_ms, event, out)
            case e.Delivered() if event.id in self._kept:
                self._keep(self._kept.after_delivery(event.id, event.problem), out)
            case e.Checkpointed() if run := self._runs.get(event.id):
                run.saved = Saved(event.id, event.checkpoint, run.done_ms)
                self._reporter.report_now = True
            case e.Measured():
                self._meter.measure(event)
            case e.Crowded():
                self._make_room(event, out)
            case e.Unruly() if run := self._runs.get(event.id):
                self._halt(run, "killed", reasons.UNPAUSABLE, False, out)
            case e.Used():
                self._meter.book(event)
            case e.Moving() if event.id in self._runs:
                self._runs[event.id].moving, self._repace = event.moving, True
            case e.Line():
                self._line, self._repace = event.high, True
                self._shutdown.on_line(now_ms, event.high)
            case e.Connected():
                self._reporter.report_now = self._reporter.load_now = True
            case e.Leaving():
                self._leaving = self._repace = True
                for run in self._runs.values():
                    self._halt(run, "killed", reasons.SHUT_DOWN, True, out)

    def _advance(self, now_ms: int) -> None:
        if self._now_ms is not None and (step_ms := now_ms - self._now_ms) > 0:
            self._meter.advance(step_ms)
            for run in self._runs.values():
                run.ran_us += 0 if run.moving else step_ms * run.speed_pm
        self._now_ms = now_ms

    def _renew(self, now_ms: int, throttle: Throttle) -> None:
        before = self._throttle
        if not is_stale(throttle.stamp, before.stamp, now_ms < self._lease_ms):
            self._throttle, self._lease_ms = throttle, now_ms + throttle.lease_ms
            self._reporter.load_now = True
            self._shutdown.on_throttle(now_ms, throttle)
            self._repace |= (
                throttle.speed_pm != before.speed_pm
                or throttle.fill != before.fill
                or throttle.fill_pm != before.fill_pm
                or throttle.filler != before.filler
            )

    def _assign(self, now_ms: int, assignment: Assignment, out: list[e.Instruction]) -> None:
        if stored := self._kept.forget(assignment.stored):
            out.append(e.Forget(stored))
            self._reporter.report_now |= len(self._kept) + len(stored) >= KEPT_MAX
        for start in assignment.starts:
            self._start(now_ms, start, out)
        for stop in assignment.stops:
            if run := self._runs.get(stop.id):
                self._halt(run, "killed", Reason(stop.code, stop.reason), stop.checkpoint, out)
        resend = self._kept.resend(assignment.resend)
        asked = not (assignment.stored or assignment.resend)
        if assignment.starts and all(start.attempt.brief for start in assignment.starts):
            self._reporter.hush(now_ms)
            self._reporter.report_now |= bool(resend)
        else:
            self._reporter.report_now |= bool(assignment.starts or resend) or asked

    def _start(self, now_ms: int, start: Start, out: list[e.Instruction]) -> None:
        attempt = start.attempt
        if attempt.id in self._remembered or attempt.id in self._kept or attempt.id in self._runs:
            return
        self._remembered[attempt.id] = None
        if len(self._remembered) > _REMEMBERED_PER_CORE * self.config.cores:
            del self._remembered[next(iter(self._remembered))]
        needs = attempt.needs
        lack = self._allocator.lack(needs)
        if start.core >= self.config.cores:
            refusal = reasons.UNSUITABLE.saying(f"the board has only {self.config.cores} cores")
        elif lack and (never := self._allocator.has.lack(needs)):
            refusal = reasons.lacking(never)
        elif lack or start.core in self._places or self._kept.holds(start.core):
            refusal = reasons.CORE_BUSY
        elif self._leaving or self._shutdown.due or len(self._kept) >= KEPT_MAX:
            refusal = reasons.NOT_NOW
        else:
            speed_pm = min(start.speed_pm, self._allowed_pm(now_ms))
            self._runs[attempt.id] = Run(
                attempt,
                start.core,
                self.config.core_pm,
                start.speed_pm,
                now_ms,
                now_ms,
                speed_pm,
                needs,
            )
            self._places.add(start.core)
            self._allocator = self._allocator.plus(needs)
            out.append(e.Launch(start.core, attempt, speed_pm))
            self._repace = True
            return
        if len(self._kept) < 2 * KEPT_MAX:
            self._keep(Ending.because(attempt.id, "returned", refusal), out)

    def _halt(
        self, run: Run, outcome: Outcome, reason: Reason, save: bool, out: list[e.Instruction]
    ) -> None:
        if run.halt is None:
            grace_ms = (save and self._leased and run.attempt.program.checkpoint_grace_ms) or 0
            run.halt, run.graceful = (outcome, reason), grace_ms > 0
            out.append(e.Halt(run.attempt.id, grace_ms, results=outcome == "failed"))
            self._repace |= run.graceful

    def _make_room(self, crowded: e.Crowded, out: list[e.Instruction]) -> None:
        staying = {id: run.attempt for id, run in self._runs.items() if not run.expected_mb}
        for id, expected_mb in outgrown(staying, crowded.used_mb, self.config.memory_mb).items():
            run, text = (
                self._runs[id],
                f"{reasons.OUTGROWN.text} when it reached {crowded.used_mb[id]} MB",
            )
            if run.graceful:  # there is no time for a checkpoint after all
                out.append(e.Halt(id, 0))
            run.expected_mb = expected_mb
            self._halt(run, "killed", reasons.OUTGROWN.saying(text), False, out)

    def _end(self, now_ms: int, exited: e.Exited, out: list[e.Instruction]) -> None:
        run = self._runs.pop(exited.id)
        self._places.remove(run.core)
        self._allocator = self._allocator.minus(run.needs)
        ending = run.ending(now_ms, exited, *self._meter.close(exited.id))
        held_back_as = None
        if exited.in_outbox:
            held_back_as = run.status(ending.energy_j)
            held_back_as.paused = False
        self._keep(ending, out, held_back_as)
        self._lighter = True

    def _keep(
        self, ending: Ending, out: list[e.Instruction], held_back_as: AttemptStatus | None = None
    ) -> None:
        self._kept.keep(ending, held_back_as)
        self._reporter.report_now = True
        out.append(e.Keep(ending))

    def _allowed_pm(self, now_ms: int) -> int:
        speeds, board = self._throttle.speed_pm, self.config.board
        return speeds[board] if now_ms < self._lease_ms and board < len(speeds) else 0

    def _pace(self, now_ms: int, out: list[e.Instruction]) -> None:
        self._repace = self._lighter = False
        config, throttle, allowed_pm = self.config, self._throttle, self._allowed_pm(now_ms)
        watts = {}
        cores = busy = moving = 0
        for id, run in self._runs.items():
            speed_pm = min(allowed_pm, run.limit_pm)
            if run.graceful and self._leased:
                speed_pm = speed_pm or _CHECKPOINT_PM  # a paused job cannot save itself
            if speed_pm != run.speed_pm:
                self._reporter.report_now |= not (
                    speed_pm and run.speed_pm
                )  # it pauses, or resumes
                run.speed_pm, run.paced_ms = speed_pm, now_ms
                out.append(e.Pace(id, speed_pm))
            if run.moving:
                moving += 1
            else:
                cores += run.needs.cores
                busy += self._allocator.has.width(run.needs, config.power.core_w)
                if speed_pm:
                    watts[id] = config.power.attempt_w(run.needs, speed_pm)
        fill = _NO_FILL
        fill_pm = allowed_pm if throttle.fill_pm is None else min(allowed_pm, throttle.fill_pm)
        if self._leaving or self._shutdown.due:
            pass
        elif not self._leased:
            fill = e.Fill(config.cores, FULL_SPEED_PM, False) if self._line else _NO_FILL
        elif throttle.fill >> config.board & 1 and fill_pm and cores < config.cores:
            fill = e.Fill(config.cores - cores, fill_pm, config.filler and throttle.filler)
        if fill != self._fill:
            self._fill = fill
            out.append(fill)
        self._meter.pace(watts, fill.cores, fill.speed_pm)
        self._reporter.paced(busy, moving, fill.cores)

    def _enforce(self, now_ms: int, out: list[e.Instruction]) -> int:
        """Halt what has passed a limit, and return when the next could be passed."""
        throttle = self._throttle
        due_ms = self._lease_ms if self._leased else now_ms + throttle.pause_ms
        for run in self._runs.values():
            limit_ms = run.attempt.program.time_limit_ms
            if run.halt:
                continue
            if self._leased and run.attempt.priority_class < throttle.keeps:
                self._halt(run, "killed", reasons.NO_HEAT, True, out)
            elif limit_ms and run.ran_us >= limit_ms * 1000:
                self._halt(run, "failed", reasons.TIME_LIMIT, False, out)
            elif run.speed_pm:
                if limit_ms:
                    due_ms = min(due_ms, now_ms - (run.ran_us - limit_ms * 1000) // run.speed_pm)
            elif now_ms - run.paced_ms >= run.patience_ms(throttle.pause_ms):
                self._halt(run, "killed", reasons.PAUSED, True, out)
            else:
                due_ms = min(due_ms, run.paced_ms + run.patience_ms(throttle.pause_ms))
        if self._repace:
            self._pace(now_ms, out)
        return due_ms

    def _tell(self, now_ms: int, out: list[e.Instruction]) -> int:
        """Say what is due, and return when more will be."""
        reporter, shutdown = self._reporter, self._shutdown
        # While the site can be reached, what is in the outbox and the last joules go to it first.
        going = shutdown.due and not shutdown.done and not self._runs
        going = going and not (self._leased and (self._kept.running or self._kept.unsent))
        if going:
            shutdown.done = reporter.load_now = reporter.report_now = True
        if reporter.tell(now_ms, self._leaving, shutdown.done, out):
            if going:
                out.append(e.PowerOff())
            elif shutdown.due and not shutdown.done:
                return now_ms  # that report may have been all that it was waiting for
        return reporter.due_ms

"""The life of an attempt at a site, where it is called a task. Only `TaskTable` changes one.

A site cannot know what a board runs, only what it has told the board and what the board has last
reported, and either message may be lost, repeated or late. So a task's state is how far that
conversation has come:

    unbound    its files are pinned, and no heater is chosen; local and brief ones stay here
    waiting    it is in one heater's queue, and no board has heard of it
    starting   it holds its part of a board, and the start is sent again until the board reports it
    running    the board has reported it
    ended      it holds nothing, and its ending is owed to its queue until that has stored it

What follows from this:

- Until it is starting, the site alone can take a task back. From then on it may be running, so a
  stop is only a request: the task keeps its core until the board reports the end, or is given up.
- A task that is lost may yet be running. If its board reports it again, it is adopted as a new
  task. That is also how a restarted site, which keeps nothing on disk, learns what runs.
- Every way out owes the queue an ending, so no attempt is dropped in silence.
"""

import math
from bisect import insort
from collections.abc import Collection
from operator import attrgetter
from typing import Literal

from hypocaust.core.site.cache import DatasetCache
from hypocaust.core.site.events import Fetched
from hypocaust.core.site.uplink import Uplink
from hypocaust.policies.policy import SitePolicy
from hypocaust.policies.views.heater import Heater, Reservation, State, Task
from hypocaust.wire import reasons
from hypocaust.wire.board import Assignment, Start, Stop
from hypocaust.wire.reasons import Reason
from hypocaust.wire.resources import MEMORY_MAX_MB, ONE_CORE, Allocator
from hypocaust.wire.work import (
    Attempt,
    AttemptId,
    AttemptStatus,
    Ending,
    Outcome,
    Program,
    resources,
)

Step = Literal[
    "admit", "adopt", "bind", "unbind", "start", "confirm", "stop", "hand back", "lose", "end"
]

# Any step that is not here is a fault in the site.
TRANSITIONS: dict[tuple[State, Step], State] = {
    ("new", "admit"): "unbound",
    ("new", "adopt"): "starting",
    ("unbound", "bind"): "waiting",
    ("unbound", "stop"): "ended",
    ("unbound", "hand back"): "ended",
    ("waiting", "unbind"): "unbound",
    ("waiting", "start"): "starting",
    ("waiting", "stop"): "ended",
    ("waiting", "hand back"): "ended",
    ("waiting", "lose"): "ended",
    ("starting", "confirm"): "running",
    ("starting", "stop"): "starting",
    ("starting", "lose"): "ended",
    ("starting", "end"): "ended",
    ("running", "confirm"): "running",
    ("running", "stop"): "running",
    ("running", "lose"): "ended",
    ("running", "end"): "ended",
}

_UNKNOWN = Program(("unknown",))  # of an adopted attempt
_TURN = attrgetter("turn")


class TaskTable:
    """Holds a site's tasks, with one method for each step, and gathers what the steps call for."""

    def __init__(
        self, policy: SitePolicy, cache: DatasetCache, uplinks: dict[bool, Uplink]
    ) -> None:
        self.tasks: dict[AttemptId, Task] = {}
        self.unbound: dict[AttemptId, Task] = {}  # oldest first
        self.ahead: dict[str | None, dict[AttemptId, Task]] = {}  # brief ones instead, by heater
        self.unanswered: dict[AttemptId, Task] = {}  # their start or stop may have been lost
        self.touched: dict[str, Heater] = {}  # heaters to be served and offered afresh
        self.reserved: dict[str, Heater] = {}  # those that keep a board for a task
        self.assignments: dict[tuple[str, int], Assignment] = {}
        self.uplinks = uplinks
        self._policy, self._cache = policy, cache

    def admit(self, attempt: Attempt, now_ms: int) -> Task | None:
        """Take an attempt in, unless the disk has no room for its files."""
        task = Task(attempt, now_ms, delayed_ms=attempt.delayed_ms, needs=attempt.needs)
        if task.files:
            task.missing = self._cache.pin(task.files, attempt.id.own)
            if task.missing is None:
                self._give_up(task, "returned", reasons.NO_DISK)
                return None
        self._move(task, "admit", now_ms)
        return task

    def adopt(self, status: AttemptStatus, heater: Heater, core: int, now_ms: int) -> Task:
        """Take back what a board runs and the site does not hold. The board's word wins a core."""
        if other := heater.running.get(core):
            self.lose(other, reasons.MISSING.saying("its core was taken"), now_ms)
        attempt = Attempt(status.id, _UNKNOWN, status.priority_class, status.work_ms, status.id.own)
        task = Task(
            attempt, now_ms, heater, core, started_ms=now_ms - heater.lasts_ms(status.done_ms)
        )
        cores = min(status.cores, heater.allocators[core // heater.stride].has.cores)
        task.needs = resources(cores, min(status.memory_mb, MEMORY_MAX_MB), status.gpus)
        task.width = heater.width(task)
        self._move(task, "adopt", now_ms)
        heater.queued_ms += max(0, status.work_ms - status.done_ms) * task.width
        self.touched[heater.id] = heater
        return task

    def bind(self, task: Task, heater: Heater, core: int | None, now_ms: int) -> None:
        attempt = task.attempt
        for other in heater.overtaken_by(task) if attempt.local else ():
            other.delayed_ms += heater.lasts_ms(attempt.work_ms)
        task.heater, task.core, task.width = heater, core, heater.width(task)
        task.turn = (-attempt.priority_class, not attempt.local, *self._policy.order(task))
        self._move(task, "bind", now_ms)
        heater.queued_ms += task.heat_ms
        self.touched[heater.id] = heater

    def unbind(self, task: Task, now_ms: int) -> None:
        heater = task.heater
        assert heater is not None
        self._move(task, "unbind", now_ms)
        heater.queued_ms = max(0, heater.queued_ms - task.heat_ms)
        task.heater, self.touched[heater.id] = None, heater

    def reserve(self, heater: Heater, reservation: Reservation | None) -> None:
        """Keep a board for a task, which no later one of its class and queue then overtakes."""
        before, heater.reservation = heater.reservation, reservation
        if reservation is None:
            self.reserved.pop(heater.id, None)
        elif not (before and before.task is reservation.task):
            self.reserved[heater.id], task = heater, reservation.task
            task.turn = (*task.turn[:2], -math.inf)
            heater.waiting.sort(key=_TURN)
            status = AttemptStatus(task.attempt.id, wait_ms=reservation.due_ms)
            self.uplinks[status.id.own].tell(status)

    def start(self, task: Task, core: int, now_ms: int) -> None:
        assert task.heater is not None
        task.core, task.started_ms = core, now_ms
        task.speed_pm = self._policy.speed_pm(task, task.heater)
        self._move(task, "start", now_ms)
        self.send(task, now_ms)

    def confirm(self, task: Task, status: AttemptStatus, now_ms: int) -> None:
        """Its board reports that it runs."""
        if task.heater and (task.state != "running" or task.paused != status.paused):
            task.paused = status.paused
            news = AttemptStatus(status.id, task.heater.id, paused=status.paused)
            self.uplinks[status.id.own].tell(news)
            self._move(task, "confirm", now_ms)
        task.done_ms, task.done_at_ms, task.energy_j = status.done_ms, now_ms, status.energy_j

    def stop(self, task: Task, reason: Reason, now_ms: int, checkpoint: bool = True) -> None:
        if self._move(task, "stop", now_ms) == "ended":
            self._give_up(task, "returned", reason)
        elif task.stop is None:
            task.stop = Stop.because(task.attempt.id, reason, checkpoint)
            self.send(task, now_ms)

    def pre_empt(self, victim: Task, task: Task, now_ms: int) -> None:
        if task.attempt.local and not victim.attempt.local and victim.heater:
            lasts_ms = victim.heater.lasts_ms(task.attempt.work_ms)
            victim.delayed_ms += now_ms - victim.started_ms + lasts_ms
        self.stop(victim, reasons.PRE_EMPTED, now_ms)

    def hand_back(self, task: Task, reason: Reason, now_ms: int) -> None:
        self._move(task, "hand back", now_ms)
        self._give_up(task, "returned", reason)

    def lose(self, task: Task, reason: Reason, now_ms: int) -> None:
        self._move(task, "lose", now_ms)
        self._give_up(task, "lost", reason)

    def end(self, task: Task, ending: Ending, now_ms: int) -> None:
        """Its board reports its ending, which the caller passes on."""
        task.done_ms, task.done_at_ms = ending.work_ms, now_ms
        ending.delayed_ms = task.delayed_ms
        self._move(task, "end", now_ms)

    def file_fetched(self, fetched: Fetched, now_ms: int) -> None:
        """A fetch has ended. Tasks that waited for it go on, or go back if there was a problem."""
        digest = fetched.digest
        for task in list(self.tasks.values()):
            if task.missing and digest in task.missing:
                task.missing.remove(digest)
                if fetched.gone:
                    saved = any(file.digest == digest for file in task.attempt.checkpoint)
                    self.hand_back(
                        task, reasons.CHECKPOINT_LOST if saved else reasons.INPUT_LOST, now_ms
                    )
                elif fetched.error:
                    text = f"its data could not be fetched: {fetched.error}"
                    self.hand_back(task, reasons.NO_DATA.saying(text), now_ms)
                elif task.heater:
                    self.touched[task.heater.id] = task.heater

    def file_spoiled(self, digest: str) -> None:
        for task in self.tasks.values():
            if task.board is None and any(file.digest == digest for file in task.files):
                task.missing = {digest, *(task.missing or ())}

    def send(self, task: Task, now_ms: int) -> None:
        """Tell its board, for the first time or again, to start or stop a task."""
        assert task.heater is not None and task.core is not None
        board, core = divmod(task.core, task.heater.stride)
        assignment = self.assignment(task.heater.id, board)
        if task.state == "starting":
            assignment.starts.append(Start(core, task.attempt, task.speed_pm))
        if task.stop:
            assignment.stops.append(task.stop)
        task.sent_ms = now_ms
        self.unanswered[task.attempt.id] = task

    def assignment(self, heater: str, board: int) -> Assignment:
        """The message that is being put together for a board."""
        key = (heater, board)
        return self.assignments.get(key) or self.assignments.setdefault(key, Assignment())

    def invariants(self, heaters: Collection[Heater]) -> dict[str, bool]:
        tasks = self.tasks.values()
        held = [*self.unbound.values(), *(task for heater in heaters for task in heater.tasks())]
        held += (task for each in self.ahead.values() for task in each.values())
        return {
            "a task is in one place": len(held) == len(tasks) and set(held) == set(tasks),
            "a task is where its state says": all(map(self._is_in_place, tasks)),
            "a start or a stop is repeated until it is answered": set(self.unanswered.values())
            == {task for task in tasks if task.state == "starting" or task.stop},
            "a heater's waiting work adds up": all(
                heater.waiting_ms == sum(task.heat_ms for task in heater.waiting)
                for heater in heaters
            ),
            "what is allocated is what tasks need": all(map(_adds_up, heaters)),
        }

    def _is_in_place(self, task: Task) -> bool:
        if task.heater is None:
            return task.state == "unbound" and task.attempt.id in self._unbound_like(task)
        if task.state == "waiting":
            return task in task.heater.waiting
        return task.core is not None and task.heater.running.get(task.core) is task

    def _unbound_like(self, task: Task) -> dict[AttemptId, Task]:
        attempt = task.attempt
        return self.ahead.setdefault(attempt.heater, {}) if attempt.brief else self.unbound

    def _move(self, task: Task, step: Step, now_ms: int) -> State:
        """Take a step, and file the task where its new state belongs."""
        old, new = task.state, TRANSITIONS[task.state, step]
        if new == old:
            return new
        id, heater = task.attempt.id, task.heater
        if old == "new":
            self.tasks[id] = task
        elif old == "unbound":
            del (others := self._unbound_like(task))[id]
            if task.attempt.brief and not others:
                del self.ahead[task.attempt.heater]
        elif old == "waiting" and heater:
            heater.waiting.remove(task)
            heater.waiting_ms -= task.heat_ms
            heater.waiting_cores -= task.needs.cores
            heater.picky -= task.needs is not ONE_CORE
            if heater.reservation and heater.reservation.task is task:
                self.reserve(heater, None)
        if new == "unbound":
            self._unbound_like(task)[id] = task
        elif new == "waiting" and heater:
            insort(heater.waiting, task, key=_TURN)
            heater.waiting_ms += task.heat_ms
            heater.waiting_cores += task.needs.cores
            heater.picky += task.needs is not ONE_CORE
        elif new == "starting" and heater and task.core is not None:
            heater.running[task.core] = task
            _allocate(heater, task, task.core, 1)
        elif new == "running" and heater:
            if task.stop is None:
                self.unanswered.pop(id, None)
        else:
            self._release(task, now_ms)
        task.state = new
        return new

    def _release(self, task: Task, now_ms: int) -> None:
        attempt, heater = task.attempt, task.heater
        del self.tasks[attempt.id]
        self.unanswered.pop(attempt.id, None)
        self.uplinks[attempt.id.own].forget_saves(attempt.id)
        if task.files:
            self._cache.unpin(task.files)
        if heater:
            # The heat it gave stays counted until the next pull shows it; the rest is given back.
            unspent_ms = max(0, attempt.work_ms - task.done_ms)
            unspent_ms = unspent_ms and min(unspent_ms, task.left_ms(now_ms)) * task.width
            heater.queued_ms = max(0, heater.queued_ms - unspent_ms)
            if task.state != "waiting" and task.core is not None:
                del heater.running[task.core]
                _allocate(heater, task, task.core, -1)
            self.touched[heater.id] = heater

    def _give_up(self, task: Task, outcome: Outcome, reason: Reason) -> None:
        """Owe the ending of a task for which no board holds one."""
        ending = Ending.because(task.attempt.id, outcome, reason)
        ending.heater, ending.delayed_ms = task.heater.id if task.heater else "", task.delayed_ms
        self.uplinks[ending.id.own].owe(ending)


def _allocate(heater: Heater, task: Task, core: int, times: int) -> None:
    board, needs = core // heater.stride, task.needs
    heater.allocators[board] = heater.allocators[board].plus(needs, times)
    heater.running_cores += times * needs.cores
    heater.picky += times * (needs is not ONE_CORE)


def _adds_up(heater: Heater) -> bool:
    boards = [Allocator(each.has) for each in heater.allocators]
    for core, task in heater.running.items():
        boards[core // heater.stride] = boards[core // heater.stride].plus(task.needs)
    return (
        boards == heater.allocators
        and heater.running_cores == sum(board.cores for board in boards)
        and heater.waiting_cores == sum(task.needs.cores for task in heater.waiting)
        and heater.picky == sum(task.needs is not ONE_CORE for task in heater.tasks())
    )

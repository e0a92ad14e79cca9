"""Moves tasks through a site: bound to a heater, started on a core, stopped, ended.

Only this module gives a core to a task, and only while `heater.running` shows it free.
"""

from bisect import insort
from collections.abc import Collection
from operator import attrgetter

from hypocaust.core.site.cache import Cache
from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.events import Instruction, Upload
from hypocaust.core.site.saves import Saves
from hypocaust.core.site.uplink import Owed, Uplink
from hypocaust.policies.policy import SitePolicy
from hypocaust.policies.views.heater import Heater, Task
from hypocaust.wire.board import Assignment, Start, Stop
from hypocaust.wire.work import AttemptId, Ending, Outcome, as_label


class Floor:
    def __init__(
        self, config: SiteConfig, policy: SitePolicy, cache: Cache, out: list[Instruction]
    ) -> None:
        self.tasks: dict[AttemptId, Task] = {}
        self.unbound: dict[AttemptId, Task] = {}  # local tasks, oldest first
        self.unanswered: dict[AttemptId, Task] = {}  # their start or stop may have been lost
        self.touched: dict[str, Heater] = {}  # heaters to be served and offered afresh
        self.assignments: dict[tuple[str, int], Assignment] = {}
        self.uplinks = {False: Uplink(), True: Uplink()}
        self.saves = Saves(self.uplinks, out)
        self._config = config
        self._policy = policy
        self._cache = cache
        self._out = out

    def assignment(self, heater: str, board: int) -> Assignment:
        """The message that is being put together for a board."""
        key = (heater, board)
        return self.assignments.get(key) or self.assignments.setdefault(key, Assignment())

    def admit(self, task: Task) -> bool:
        """Take a task in, with its data pinned, or hand it back."""
        attempt = task.attempt
        files = attempt.program.inputs + attempt.checkpoint
        if files and (missing := self._cache.pin(files, attempt.id.own)) != set():
            if missing is None:
                self.owe(Ending(attempt.id, "returned", "the site's disk has no room for its data"))
                return False
            task.missing = missing
        self.tasks[attempt.id] = task
        return True

    def bind(self, task: Task, heater: Heater, core: int | None) -> None:
        self.unbound.pop(task.attempt.id, None)
        task.heater, task.core = heater, core
        attempt = task.attempt
        task.turn = (-attempt.priority_class, not attempt.local, *self._policy.order(task))
        insort(heater.waiting, task, key=attrgetter("turn"))
        heater.waiting_ms += attempt.work_ms
        heater.queued_ms += attempt.work_ms
        self.touched[heater.id] = heater

    def stop(self, task: Task, reason: str, checkpoint: bool, now_ms: int) -> None:
        if task.state == "waiting":
            self.give_up(task, "returned", reason, now_ms)
        elif task.stop is None:
            task.stop = (reason, checkpoint)
            self.send(task, now_ms)

    def send(self, task: Task, now_ms: int) -> None:
        """Tell its board, for the first time or again, to start or stop a task."""
        assert task.heater is not None and task.core is not None
        board, core = divmod(task.core, task.heater.pull.cores)
        assignment = self.assignment(task.heater.id, board)
        if task.state == "starting":
            assignment.starts.append(Start(core, task.attempt, task.speed_pm))
        if task.stop:
            assignment.stops.append(Stop(task.attempt.id, *task.stop))
        task.sent_ms = now_ms
        self.unanswered[task.attempt.id] = task

    def give_up(self, task: Task, outcome: Outcome, reason: str, now_ms: int) -> None:
        """End a task of which no agent holds an ending."""
        heater = task.heater.id if task.heater else ""
        self.remove(task, now_ms)
        ending = Ending(task.attempt.id, outcome, as_label(reason), heater=heater)
        ending.delayed_ms = task.delayed_ms
        self.owe(ending)

    def remove(self, task: Task, now_ms: int) -> None:
        attempt, heater = task.attempt, task.heater
        del self.tasks[attempt.id]
        self.unbound.pop(attempt.id, None)
        self.unanswered.pop(attempt.id, None)
        if task.saved:
            self.saves.forget(attempt.id)
        if files := attempt.program.inputs + attempt.checkpoint:
            self._cache.unpin(files)
        if heater:
            # The heat it gave stays counted until the next pull shows it; the rest is given back.
            unspent_ms = max(0, attempt.work_ms - task.done_ms)
            heater.queued_ms = max(0, heater.queued_ms - min(unspent_ms, task.left_ms(now_ms)))
            if task.state == "waiting" or task.core is None:
                heater.unwait(task)
            else:
                del heater.running[task.core]
            self.touched[heater.id] = heater

    def owe(self, ending: Ending, board: int | None = None) -> None:
        files = () if ending.id.own else ending.uploads
        self._out += [Upload(file) for file in files]
        self.uplinks[ending.id.own].owe(Owed(ending, board, {file.digest for file in files}))

    def serve(self, heater: Heater, now_ms: int) -> None:
        """Start what can start, pre-empt or wake for the rest, and hand back what must not wait."""
        wake = 0
        if heater.waiting:
            self._shed_unwanted(heater, now_ms)
            wake = self._start_waiting(heater, now_ms)
            self._shed_surplus(heater, now_ms)
        for number, board in heater.boards.items():
            if not wake >> number & 1:
                board.woken_ms = 0
        if wake & ~heater.wake:
            heater.advised_ms = 0
        heater.wake = wake

    def invariants(self, heaters: Collection[Heater]) -> dict[str, bool]:
        tasks = self.tasks.values()
        held = [*self.unbound.values(), *(task for heater in heaters for task in heater.tasks())]
        return {
            "a task is in one place": len(held) == len(tasks) and set(held) == set(tasks),
            "a task is where its state says": all(map(self._is_in_place, tasks)),
            "a start or a stop is repeated until it is answered": set(self.unanswered.values())
            == {task for task in tasks if task.state == "starting" or task.stop},
            "a heater's waiting work adds up": all(
                heater.waiting_ms == sum(task.attempt.work_ms for task in heater.waiting)
                for heater in heaters
            ),
        }

    def _is_in_place(self, task: Task) -> bool:
        if task.heater is None:
            return task.attempt.id in self.unbound
        if task.state == "waiting":
            return task in task.heater.waiting
        return task.core is not None and task.heater.running.get(task.core) is task

    def _shed_unwanted(self, heater: Heater, now_ms: int) -> None:
        waiting, pull = heater.waiting, heater.pull
        # Half a task of slack, or the probe's last digit would send work to and fro.
        while waiting and (
            waiting[-1].attempt.priority_class < heater.accepts
            or (pull.bounded and 2 * heater.room_ms < -waiting[-1].attempt.work_ms)
        ):
            self.give_up(waiting[-1], "returned", "the heater no longer wants it", now_ms)
        if heater.usable.bit_count() < pull.boards:
            for task in list(waiting):
                if task.core is not None and not heater.usable >> task.core // pull.cores & 1:
                    self.give_up(task, "returned", "its board is out of use", now_ms)
        if heater.counts_memory:  # a board that slept when the task was bound has now said how much
            for task in [task for task in waiting if not heater.could_hold(task)]:
                self.give_up(task, "returned", "the heater's boards have too little memory", now_ms)

    def _start_waiting(self, heater: Heater, now_ms: int) -> int:
        """Returns the boards that should be woken."""
        pull, running = heater.pull, heater.running
        if len(running) >= heater.capacity and (pull.bounded or not running):
            return 0
        free = [core for core in heater.cores() if core not in running]
        free.sort(key=lambda core: not pull.up >> core // pull.cores & 1)
        spare = pull.slots - len(running)
        freeing = sum(task.stop is not None for task in running.values())
        wake = 0
        for task in heater.waiting.copy():
            if task.missing:
                continue
            core = self._pick_core(task, heater, free) if spare > 0 else None
            if core is not None:
                free.remove(core)
                spare -= 1
                if pull.up >> (number := core // pull.cores) & 1:
                    self._start(task, heater, core, now_ms)
                else:
                    wake |= 1 << number
                    board = heater.board(number)
                    board.woken_ms = board.woken_ms or now_ms
            elif freeing:
                freeing -= 1
            elif not pull.bounded and (victim := self.victim(task, heater, now_ms)):
                if task.attempt.local and not victim.attempt.local:
                    victim.delayed_ms += now_ms - victim.started_ms + task.attempt.work_ms
                self.stop(victim, "pre-empted by a higher priority", True, now_ms)
            elif spare <= 0 or not free:
                break
        return wake

    def _pick_core(self, task: Task, heater: Heater, free: list[int]) -> int | None:
        memory_mb = task.attempt.program.memory_mb
        for core in free:
            if task.core in (None, core):
                left_mb = heater.free_memory_mb(core // heater.pull.cores) if memory_mb else None
                if left_mb is None or left_mb >= (memory_mb or 0):
                    return core
        return None

    def victim(self, task: Task, heater: Heater, now_ms: int) -> Task | None:
        """The running task of a lower class that has least to lose, if there is one."""
        attempt = task.attempt
        allowance_ms = self._config.local_delay_ms - attempt.work_ms
        return min(
            (
                other
                for core, other in heater.running.items()
                if other.attempt.priority_class < attempt.priority_class
                and other.stop is None
                and task.core in (None, core)
                and (
                    not attempt.local
                    or other.attempt.local
                    or other.delayed_ms + now_ms - other.started_ms <= allowance_ms
                )
            ),
            key=lambda other: (other.attempt.priority_class, -other.started_ms),
            default=None,
        )

    def _start(self, task: Task, heater: Heater, core: int, now_ms: int) -> None:
        task.core = core
        task.speed_pm = self._policy.speed_pm(task, heater)
        heater.unwait(task)
        heater.running[core] = task
        task.state, task.started_ms = "starting", now_ms
        self.send(task, now_ms)

    def _shed_surplus(self, heater: Heater, now_ms: int) -> None:
        surplus = len(heater.waiting) - heater.capacity * (1 + self._policy.backlog)
        surplus += sum(task.stop is None for task in heater.running.values())
        for task in heater.waiting[-surplus:] if surplus > 0 else ():
            if not (task.missing and self.victim(task, heater, now_ms)):
                self.give_up(task, "returned", "the heater has no core for it", now_ms)

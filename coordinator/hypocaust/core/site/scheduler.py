"""Decides at a site which heater a granted attempt goes to, and which task gets a core.

The site's policy is asked for its preferences. The steps themselves are the task table's.
"""

from itertools import chain

from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.lifecycle import TaskTable
from hypocaust.core.site.offers import Offers, fits
from hypocaust.policies.policy import SitePolicy
from hypocaust.policies.views.heater import Heater, Task
from hypocaust.wire import reasons

REJECTIONS_MAX = 3  # after this many, a policy may not reject an instance again
_UNWANTED = reasons.NO_HEAT.saying("the heater no longer wants it")
_OUT_OF_USE = reasons.BOARD_SILENT.saying("its board is out of use")


class Scheduler:
    def __init__(
        self, config: SiteConfig, policy: SitePolicy, table: TaskTable, offers: Offers
    ) -> None:
        self._config, self._policy, self._table, self._offers = config, policy, table, offers

    def place(self, task: Task, hinted: Heater | None, now_ms: int) -> None:
        """Bind one of the fleet's tasks to a heater, or hand it back."""
        table, attempt = self._table, task.attempt
        first = [hinted] if hinted and fits(hinted.offer, attempt) else []
        heaters, refusal = [], None
        for heater in chain(first, self._offers.fitting(attempt)):
            if heater.refusals and (reason := heater.refusal(attempt.id, now_ms)):
                refusal = reason
                continue
            heaters.append(heater)
            if heater is hinted or len(heaters) >= self._policy.shortlist:
                break
        if not heaters:
            table.hand_back(task, refusal or reasons.NO_HEATER, now_ms)
            return
        heater, core = self._policy.choose(task, heaters, now_ms)
        table.bind(task, heater, core, now_ms)
        for victim in list(self._policy.evictions(task, heater, now_ms)):
            if victim.attempt.rejections < REJECTIONS_MAX and not victim.attempt.local:
                table.stop(victim, reasons.REJECTED, now_ms)
        if core is not None:
            self.serve(heater, now_ms)  # so that the policy sees what runs on each core
        self._offers.update(heater)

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

    def _shed_unwanted(self, heater: Heater, now_ms: int) -> None:
        waiting, pull = heater.waiting, heater.pull
        # Half a task of slack, or the probe's last digit would send work to and fro.
        while waiting and (
            waiting[-1].attempt.priority_class < heater.accepts
            or (pull.bounded and 2 * heater.room_ms < -waiting[-1].attempt.work_ms)
        ):
            self._table.hand_back(waiting[-1], _UNWANTED, now_ms)
        if heater.usable.bit_count() < pull.boards:
            for task in list(waiting):
                if task.core is not None and not heater.usable >> task.core // pull.cores & 1:
                    self._table.hand_back(task, _OUT_OF_USE, now_ms)
        if heater.counts_memory:  # a board that slept when the task was bound has now said how much
            for task in [task for task in waiting if not heater.could_hold(task)]:
                self._table.hand_back(task, reasons.UNSUITABLE, now_ms)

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
                    self._table.start(task, core, now_ms)
                else:
                    wake |= 1 << number
                    board = heater.board(number)
                    board.woken_ms = board.woken_ms or now_ms
            elif freeing:
                freeing -= 1
            elif not pull.bounded and (victim := self.victim(task, heater, now_ms)):
                self._table.pre_empt(victim, task, now_ms)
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

    def _shed_surplus(self, heater: Heater, now_ms: int) -> None:
        surplus = len(heater.waiting) - heater.capacity * (1 + self._policy.backlog)
        surplus += sum(task.stop is None for task in heater.running.values())
        for task in heater.waiting[-surplus:] if surplus > 0 else ():
            if not (task.missing and self.victim(task, heater, now_ms)):
                self._table.hand_back(task, reasons.NO_CORE, now_ms)

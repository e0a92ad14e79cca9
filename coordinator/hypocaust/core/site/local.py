"""Local jobs: the oldest takes the next core, which minimises their longest flow time.

They are bound only when a core is theirs, so a wrong estimate cannot strand one behind a long
job. They may cost a fleet instance no more than the site's cap, in work lost and time overtaken.
"""

import math

from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.lifecycle import TaskTable
from hypocaust.core.site.scheduler import Scheduler
from hypocaust.policies.views.heater import Heater, Task

_AVERAGE_MS = 600_000


class LocalJobs:
    def __init__(
        self, config: SiteConfig, table: TaskTable, scheduler: Scheduler, heaters: dict[str, Heater]
    ) -> None:
        self._config, self._table, self._scheduler = config, table, scheduler
        self._heaters = heaters
        self._usual = 0.0  # cores that local jobs have lately kept busy
        self._running = 0
        self._pressing = 0  # waiting tasks that the fleet's work is in the way of
        self._sampled_ms = self._blocking_ms = self._fleet_turn_ms = 0

    def pressure(self, now_ms: int) -> int:
        """Slots that the fleet should leave alone."""
        if now_ms < self._fleet_turn_ms:
            return 0
        pressing = 0 if self._overdue(now_ms) else self._pressing
        return pressing + max(0, round(self._usual) - self._running)

    def _overdue(self, now_ms: int) -> bool:
        """Whether the fleet has been kept out for as long as the cap allows."""
        return now_ms - self._blocking_ms > self._config.local_delay_ms

    def sample(self, now_ms: int) -> None:
        tasks = self._table.tasks.values()
        self._running = sum(task.attempt.local and task.heater is not None for task in tasks)
        weight = 1 - math.exp(-(now_ms - self._sampled_ms) / _AVERAGE_MS) if self._sampled_ms else 0
        self._usual += weight * (self._running - self._usual)
        self._sampled_ms = now_ms

    def place(self, now_ms: int) -> None:
        table = self._table
        if not table.unbound:
            self._blocking_ms = self._pressing = 0
            return
        if now_ms < self._fleet_turn_ms:
            return
        self._blocking_ms = self._blocking_ms or now_ms
        self._pressing = 0
        stuck: dict[tuple[int, bool], bool] = {}  # by job: would an idle heater have taken it?
        for task in sorted(table.unbound.values(), key=_turn):
            attempt = task.attempt
            kind = (attempt.id.job, attempt.id.own)
            if task.missing:
                continue
            heater = None if kind in stuck else self._heater_for(task, now_ms)
            if heater is None:
                if kind not in stuck:
                    stuck[kind] = any(_suits(task, each, now_ms) for each in self._heaters.values())
                self._pressing += stuck[kind]
            elif self._overdue(now_ms):  # this core is the fleet's turn
                self._blocking_ms, self._fleet_turn_ms = 0, now_ms + self._config.retry_ms
                table.uplinks[False].due = True
                return
            else:
                table.bind(task, heater, None, now_ms)
                self._scheduler.serve(heater, now_ms)
        if not self._pressing:
            self._blocking_ms = 0

    def _heater_for(self, task: Task, now_ms: int) -> Heater | None:
        attempt = task.attempt
        best, best_cost = None, (math.inf, 0)
        for heater in self._heaters.values():
            pull = heater.pull
            if not _suits(task, heater, now_ms):
                continue
            if (pull.bounded and attempt.work_ms > heater.room_ms) or not _has_memory(task, heater):
                continue
            overtaken = heater.overtaken_by(task)
            allowance_ms = self._config.local_delay_ms - attempt.work_ms
            if any(other.delayed_ms > allowance_ms for other in overtaken):
                continue
            ahead = len(heater.running) + len(heater.waiting) - len(overtaken)
            stopping = sum(other.stop is not None for other in heater.running.values())
            if ahead - stopping < heater.capacity:
                lost_ms = 0
            elif not pull.bounded and (victim := self._scheduler.victim(task, heater, now_ms)):
                lost_ms = 1 + now_ms - victim.started_ms
            else:
                continue
            cost = (lost_ms, (pull.temp_mc or 0) - pull.target_mc)
            if cost < best_cost:
                best, best_cost = heater, cost
        return best


def _turn(task: Task) -> tuple[int, int]:
    return -task.attempt.priority_class, task.attempt.id.job


def _suits(task: Task, heater: Heater, now_ms: int) -> bool:
    """Whether the heater would take the task if it had no other work."""
    attempt = task.attempt
    return (
        attempt.priority_class >= heater.accepts
        and heater.capacity > 0
        and not heater.refusal(attempt.id, now_ms)
        and (not heater.pull.bounded or attempt.work_ms <= heater.room_ms + heater.queued_ms)
        and heater.could_hold(task)
    )


def _has_memory(task: Task, heater: Heater) -> bool:
    memory_mb = task.attempt.program.memory_mb
    free = (heater.free_memory_mb(number) for number in heater.usable_boards())
    return not memory_mb or any(mb is None or mb >= memory_mb for mb in free)

"""Local jobs: the oldest takes the next core, which minimises their longest flow time.

They are bound only when a core is theirs, so a wrong estimate cannot strand one behind a long
job. They may cost a fleet instance no more than the site's cap, in work lost and time overtaken.
"""

import math

from hypocaust.core.site import reservations
from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.lifecycle import TaskTable
from hypocaust.core.site.scheduler import Scheduler
from hypocaust.core.site.victims import once_stopped, victims
from hypocaust.policies.views.heater import Heater, Task
from hypocaust.wire.resources import ONE_CORE

_AVERAGE_MS = 600_000


class LocalJobs:
    def __init__(
        self, config: SiteConfig, table: TaskTable, scheduler: Scheduler, heaters: dict[str, Heater]
    ) -> None:
        self._config, self._table, self._scheduler = config, table, scheduler
        self._heaters = heaters
        self._usual = 0.0  # cores that local jobs have lately kept busy
        self._running = 0
        self._pressing = 0  # cores of waiting tasks that the fleet's work is in the way of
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
        self._running = sum(
            task.needs.cores for task in tasks if task.attempt.local and task.heater
        )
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
                self._pressing += stuck[kind] * task.needs.cores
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
        """Where it starts at once, else where it pre-empts least, else where it can reserve."""
        attempt = task.attempt
        best, best_cost = None, (math.inf, 0, 0)
        for heater in self._heaters.values():
            pull = heater.pull
            if not _suits(task, heater, now_ms):
                continue
            if pull.bounded and attempt.work_ms * heater.width(task) > heater.room_ms:
                continue
            overtaken = heater.overtaken_by(task)
            allowance_ms = self._config.local_delay_ms - heater.lasts_ms(attempt.work_ms)
            if any(other.delayed_ms > allowance_ms for other in overtaken):
                continue
            if loss := self._loss(task, heater, overtaken, now_ms):
                cost = (*loss, (pull.temp_mc or 0) - pull.target_mc)
                if cost < best_cost:
                    best, best_cost = heater, cost
        return best

    def _loss(
        self, task: Task, heater: Heater, overtaken: list[Task], now_ms: int
    ) -> tuple[int, int] | None:
        """How drastic it is to run the task there, and the time that this loses."""
        headroom, held = once_stopped(heater, heater.headroom()), heater.reservation
        for other in heater.waiting:
            if other in overtaken:
                continue
            if held and held.task is other:
                if task.attempt.priority_class > other.attempt.priority_class:
                    continue
                if task.attempt.work_ms > held.wait_ms:
                    headroom = headroom.within(held.then)
            else:
                board = headroom.board_for(other.needs)
                headroom.take(other.needs, heater.order[0] if board is None else board)
        if headroom.board_for(task.needs) is not None:
            return 0, 0
        if found := victims(task, heater, headroom, self._config.local_delay_ms, now_ms):
            return 1, sum(now_ms - victim.started_ms for victim in found[1])
        reserves = task.needs is not ONE_CORE and (held is None or held.task in overtaken)
        if reserves and not self._has_reserved(task):
            plan = reservations.afresh(task, heater, now_ms)
            return (2, plan.due_ms) if plan else None
        return None

    def _has_reserved(self, task: Task) -> bool:
        """One board at a time is kept for a job. The rest of it takes what comes free."""
        id = task.attempt.id
        held = (heater.reservation for heater in self._table.reserved.values())
        others = (each.task.attempt.id for each in held if each)
        return any((other.job, other.own) == (id.job, id.own) for other in others)


def _turn(task: Task) -> tuple[int, int]:
    return -task.attempt.priority_class, task.attempt.id.job


def _suits(task: Task, heater: Heater, now_ms: int) -> bool:
    """Whether the heater would take the task if it had no other work."""
    attempt = task.attempt
    return (
        attempt.priority_class >= heater.accepts
        and heater.capacity > 0
        and heater.most_cores >= task.needs.cores
        and not heater.refusal(attempt.id, now_ms)
        and (
            not heater.pull.bounded
            or attempt.work_ms * heater.width(task) <= heater.room_ms + heater.queued_ms
        )
        and not heater.lack(task)
    )

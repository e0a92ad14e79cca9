"""Chooses whom a task pre-empts: all that it takes to make it fit, no more, or nobody."""

from hypocaust.policies.views.headroom import Headroom
from hypocaust.policies.views.heater import Heater, Task


def victims(
    task: Task, heater: Heater, headroom: Headroom, local_delay_ms: int, now_ms: int
) -> tuple[int, list[Task]] | None:
    """The board that the task would get, and who must stop for it.

    The lowest class goes first, and within it whoever started last. `headroom` counts the tasks
    that are stopping already as gone.
    """
    attempt, stride = task.attempt, heater.stride
    allowance_ms = local_delay_ms - heater.lasts_ms(attempt.work_ms)
    candidates = [
        (core // stride, other)
        for core, other in heater.running.items()
        if other.attempt.priority_class < attempt.priority_class
        and other.stop is None
        and (
            not attempt.local
            or other.attempt.local
            or other.delayed_ms + now_ms - other.started_ms <= allowance_ms
        )
    ]
    if heater.pull.bounded or not candidates:  # a heater that counts its joules pre-empts nothing
        return None
    candidates.sort(key=lambda each: (each[1].attempt.priority_class, -each[1].started_ms))
    only, holder, trial, chosen = None, None, headroom.copy(), []
    if task.core is not None:
        only, holder = task.core // stride, heater.running.get(task.core)
        if holder and holder.stop is None:
            if (only, holder) not in candidates:
                return None
            candidates.remove((only, holder))
            trial.give_back(holder.needs, only)
        else:
            holder = None
    remaining = iter(candidates)
    while (board := trial.board_for(task.needs, only)) is None:
        if (victim := next(remaining, None)) is None:
            return None
        trial.give_back(victim[1].needs, victim[0])
        chosen.append(victim)
    needed = [holder] if holder else []
    for number, other in reversed(chosen):
        trial.take(other.needs, number)
        if not trial.fits(task.needs, board):
            trial.give_back(other.needs, number)
            needed.append(other)
    return board, needed


def once_stopped(heater: Heater, headroom: Headroom) -> Headroom:
    """Give back to the headroom what the tasks that are stopping hold."""
    for core, task in heater.running.items():
        if task.stop:
            headroom.give_back(task.needs, core // heater.stride)
    return headroom

"""Keeps a board for a task that is too wide for what is free, and lets others fill in around it.

The tasks that ran when the board was reserved set the time at which it should be clear. A newcomer
may start only if it is expected to end by then, or if the reserved task would fit beside it.
Newcomers never move that time, so however wrong the estimates are, filling in stops once the first
tasks have ended. The wait is thus at most the longest of those, and the longest that filled in.

Narrow tasks would also keep a tank so full that it never asked for a wide one's watts. Such a tank
is left to cool, and the wide task then gives it the same heat.
"""

import math
from collections.abc import Iterable
from statistics import fmean

from hypocaust.policies.views.headroom import Headroom
from hypocaust.policies.views.heater import FILL_S, Heater, Reservation, Task

_LEAST_LOSS_W = 30


def plan(task: Task, heater: Heater, now_ms: int, early: bool) -> Reservation | None:
    """Where and when the task could start. None if it would not fit even in the idle heater.

    `early` says that its tank is to cool first, whatever it asks for now.
    """
    held = heater.reservation
    if early:
        idle = heater.headroom()
        for core, other in heater.running.items():
            idle.give_back(other.needs, core // heater.stride)
        return _once_cooler(task, heater, idle, None, now_ms, 0)
    if held and held.task is task and held.board in heater.order:
        return _plan(task, heater, held.board, held.since_ms, now_ms)
    return afresh(task, heater, now_ms)


def afresh(task: Task, heater: Heater, now_ms: int) -> Reservation | None:
    only = None if task.core is None else task.core // heater.stride
    return _plan(task, heater, only, now_ms, now_ms)


def is_open_to(task: Task, heater: Heater, now_ms: int) -> bool:
    """Whether the heater would let the task reserve a board. A higher class takes one over."""
    attempt, held = task.attempt, heater.reservation
    return (
        attempt.priority_class >= heater.accepts
        and heater.pull.temp_mc is not None
        and (held is None or held.task.attempt.priority_class < attempt.priority_class)
        and not heater.refusal(attempt.id, now_ms)
        and (not heater.pull.bounded or attempt.work_ms * heater.width(task) <= heater.room_ms)
    )


def soonest(task: Task, heaters: Iterable[Heater], now_ms: int) -> tuple[Heater, int] | None:
    """The heater in which it would wait least, and for how long. Known boards go first."""
    plans = ((heater, afresh(task, heater, now_ms)) for heater in heaters)
    best = min(
        ((heater, each) for heater, each in plans if each),
        key=lambda pair: (pair[0].allocators[pair[1].board].has.gpus is None, pair[1].due_ms),
        default=None,
    )
    return best and (best[0], best[1].due_ms)


def _plan(
    task: Task, heater: Heater, only: int | None, since_ms: int, now_ms: int
) -> Reservation | None:
    then, first, newcomers = heater.headroom(), [], []
    for core, other in heater.running.items():
        entry = other.left_ms(now_ms), core, other
        if other.started_ms <= since_ms:
            first.append(entry)
        else:
            newcomers.append(entry)
            then.give_back(other.needs, core // heater.stride)
    first.sort(reverse=True)
    wait_ms = 0
    while (board := then.board_for(task.needs, only)) is None:
        if not first:
            return _once_cooler(task, heater, then, only, since_ms, heater.lasts_ms(wait_ms))
        wait_ms, core, other = first.pop()
        then.give_back(other.needs, core // heater.stride)
    for left_ms, core, other in newcomers:
        if left_ms > wait_ms or not wait_ms:
            then.take(other.needs, core // heater.stride)
    then.take(task.needs, board)
    return Reservation(task, board, since_ms, wait_ms, heater.lasts_ms(wait_ms), then)


def _once_cooler(
    task: Task, heater: Heater, idle: Headroom, only: int | None, since_ms: int, clear_ms: int
) -> Reservation | None:
    idle.cores, idle.watts = heater.most_cores, math.inf
    if not heater.nearly_full or (board := idle.board_for(task.needs, only)) is None:
        return None
    missing_ms = max(0, heater.width(task) - heater.capacity) * FILL_S * 1000
    missing_ms = missing_ms or max(1, -heater.room_ms)  # as work for one core
    cooling_w = max(_LEAST_LOSS_W, fmean(heater.pull.forecast_j[1:] or [0]) / 3600)
    idle.cores = 0
    cooling_ms = clear_ms + math.ceil(missing_ms * heater.core_w / cooling_w)
    return Reservation(task, board, since_ms, 0, 0, idle, cooling_ms)

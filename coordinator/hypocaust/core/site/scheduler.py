"""Decides at a site which heater a granted attempt goes to, and which task starts there.

The site's policy is asked for its preferences. The steps themselves are the task table's.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import TypeVar

from hypocaust.core.site import reservations
from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.lifecycle import TaskTable
from hypocaust.core.site.offers import Offers, takes
from hypocaust.core.site.victims import once_stopped, victims
from hypocaust.policies.policy import SitePolicy
from hypocaust.policies.views.headroom import Headroom
from hypocaust.policies.views.heater import Heater, Reservation, Task
from hypocaust.wire import reasons
from hypocaust.wire.resources import ONE_CORE

T = TypeVar("T")

REJECTIONS_MAX = 3  # after this many, a policy may not reject an instance again
MOVES_MAX = 3  # of a reservation, on the strength of estimates
_CONSIDERED = 16  # heaters for one reservation, and reservations in one review
_WORTH_MOVING_MS = 60_000
_UNWANTED = reasons.NO_HEAT.saying("the heater no longer wants it")
_OUT_OF_USE = reasons.BOARD_SILENT.saying("its board is out of use")


class Scheduler:
    def __init__(
        self,
        config: SiteConfig,
        policy: SitePolicy,
        table: TaskTable,
        offers: Offers,
        heaters: Mapping[str, Heater],
    ) -> None:
        self._config, self._policy, self._table, self._offers = config, policy, table, offers
        self._heaters = heaters
        self._reviews = 0

    def place(self, task: Task, hinted: Heater | None, now_ms: int) -> None:
        """Bind one of the fleet's tasks to a heater, or hand it back."""
        table, attempt, plain = self._table, task.attempt, task.needs is ONE_CORE
        first = [hinted] if hinted and takes(hinted.offer, task) else []
        heaters, refusal, wanted = [], None, self._policy.shortlist_for(task)
        for heater in chain(first, self._offers.fitting(task)):
            if heater.refusals and (reason := heater.refusal(attempt.id, now_ms)):
                refusal = reason
                continue
            heaters.append(heater)
            if heater is hinted or len(heaters) >= wanted:
                break
        if heaters:
            heater, core = self._policy.choose(task, heaters, now_ms)
        elif not plain and (found := self._reservable(task, now_ms)):
            heater, core = found, None
        else:
            table.hand_back(task, refusal or reasons.NO_HEATER, now_ms)
            return
        table.bind(task, heater, core, now_ms)
        simple = plain and core is None
        for victim in list(self._policy.evictions(task, heater, now_ms)):
            if victim.attempt.rejections < REJECTIONS_MAX and not victim.attempt.local:
                table.stop(victim, reasons.REJECTED, now_ms)
                simple = False
        if simple:
            self._offers.take(heater, task)
            return
        if core is not None or not plain:
            self.serve(heater, now_ms)  # so that the next task sees what runs, and what is kept
        self._offers.update(heater)

    def serve(self, heater: Heater, now_ms: int) -> None:
        """Start what can start, pre-empt, wake or reserve for the rest, and hand back any other."""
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

    def review_reservations(self, now_ms: int) -> None:
        """Move a reservation to where it would start at once, or in under half the time."""
        table = self._table
        self._reviews += 1
        others = [each for each in self._heaters.values() if not each.reservation]
        for heater in self._in_turn(list(table.reserved.values())):
            held = heater.reservation
            if held is None or held.task.core is not None:
                continue
            task, wait_ms = held.task, held.due_ms
            near = chain(self._holding(task, now_ms), self._in_turn(others))
            open_ = (each for each in near if reservations.is_open_to(task, each, now_ms))
            found = reservations.soonest(task, chain(open_, [heater]), now_ms)
            if found is None or (task.attempt.local and found[0].waiting):
                continue
            sooner = 2 * found[1] + _WORTH_MOVING_MS < wait_ms and task.moves < MOVES_MAX
            if found[0] is heater:  # only another of its boards is a move
                again = reservations.afresh(task, heater, now_ms)
                sooner = sooner and again is not None and again.board != held.board
            at_once = not found[0].waiting and found[0].headroom_for(task) is not None
            if held.cooling_ms and found[0].nearly_full and found[0].room_ms < task.heat_ms:
                continue
            if sooner or at_once:
                task.moves += 1
                table.unbind(task, now_ms)
                table.bind(task, found[0], None, now_ms)
                self.serve(found[0], now_ms)

    def victims(self, task: Task, heater: Heater, now_ms: int) -> list[Task]:
        """Those whom the task would pre-empt, if that would make it fit."""
        later = once_stopped(heater, heater.headroom())
        found = victims(task, heater, later, self._config.local_delay_ms, now_ms)
        return found[1] if found else []

    def _in_turn(self, items: Sequence[T]) -> Sequence[T]:
        """A few of them, and others at the next review."""
        start = self._reviews % max(1, -(-len(items) // _CONSIDERED)) * _CONSIDERED
        return items[start : start + _CONSIDERED]

    def _holding(self, task: Task, now_ms: int) -> Iterator[Heater]:
        heaters = self._offers.holding(task)
        open_ = (each for each in heaters if reservations.is_open_to(task, each, now_ms))
        return islice(open_, _CONSIDERED)

    def _reservable(self, task: Task, now_ms: int) -> Heater | None:
        heaters = list(self._holding(task, now_ms))
        for heater in heaters:
            if self.victims(task, heater, now_ms):
                return heater
        found = reservations.soonest(task, heaters, now_ms)
        return found[0] if found else None

    def _shed_unwanted(self, heater: Heater, now_ms: int) -> None:
        waiting, pull = heater.waiting, heater.pull
        cooling = heater.reservation.task if heater.reservation and heater.nearly_full else None
        # Half a task of slack, or the probe's last digit would send work to and fro.
        for task in reversed(waiting.copy()):
            if task.attempt.priority_class >= heater.accepts and not (
                pull.bounded and 2 * heater.room_ms < -task.heat_ms
            ):
                break
            if task is not cooling:
                self._table.hand_back(task, _UNWANTED, now_ms)
        if len(heater.order) < pull.boards:
            for task in list(waiting):
                if task.core is not None and task.core // heater.stride not in heater.order:
                    self._table.hand_back(task, _OUT_OF_USE, now_ms)
        if heater.picky:  # a board that slept when the task was bound has now said what it has
            for task in list(waiting):
                if heater.order and (lack := heater.lack(task)):
                    self._table.hand_back(task, reasons.lacking(lack), now_ms)

    def _start_waiting(self, heater: Heater, now_ms: int) -> int:
        """Returns the boards that should be woken."""
        table, pull, running, stride = self._table, heater.pull, heater.running, heater.stride
        now = heater.headroom()
        if now.cores <= 0 and not heater.picky and (pull.bounded or not running):
            return 0
        later: Headroom | None = None  # once those that are stopping have stopped
        held: Reservation | None = None
        wake, blocked, accepts = 0, [], heater.accepts
        cores: dict[int, Iterator[int]] = {}
        for task in heater.waiting.copy():
            needs, only = task.needs, None if task.core is None else task.core // stride
            if task.missing and needs is ONE_CORE:
                continue
            hindered = held is not None and task.attempt.work_ms > held.wait_ms
            allowed = now.within(held.then) if held and hindered else now
            early = self._is_early(task, heater)
            wanted = task.attempt.priority_class >= accepts and not early
            board = allowed.board_for(needs, only) if wanted and task.core not in running else None
            if board is not None:
                if task.missing:
                    pass
                elif pull.up >> board & 1:
                    if board not in cores:
                        cores[board] = heater.free_cores(board)
                    core = next(cores[board]) if task.core is None else task.core
                    table.start(task, core, now_ms)
                else:
                    wake |= 1 << board
                    view = heater.board(board)
                    view.woken_ms = view.woken_ms or now_ms
            elif wanted and not task.missing:
                later = later or once_stopped(heater, now.copy())
                board = self._make_room(task, heater, later, held if hindered else None, now_ms)
            if board is not None:
                now.take(needs, board)
                if later:
                    later.take(needs, board)
                if held and hindered:
                    held.then.take(needs, board)
            elif needs is not ONE_CORE and held is None:
                if (held := reservations.plan(task, heater, now_ms, early)) is None:
                    table.hand_back(task, _UNWANTED, now_ms)
            elif heater.picky:
                blocked.append(task)
            elif now.cores <= 0:
                break
        table.reserve(heater, held)
        for task in () if self._policy.backlog else blocked:
            if task.core is None and not task.missing:
                table.hand_back(task, reasons.NO_CORE, now_ms)
        return wake

    def _is_early(self, task: Task, heater: Heater) -> bool:
        wide = task.needs is not ONE_CORE and not task.attempt.local
        return wide and heater.nearly_full and self._policy.waits_for_room(task, heater)

    def _make_room(
        self, task: Task, heater: Heater, later: Headroom, held: Reservation | None, now_ms: int
    ) -> int | None:
        """The board that the task will get once others have stopped, if need be for its sake."""
        only = None if task.core is None else task.core // heater.stride
        holder = None if task.core is None else heater.running.get(task.core)
        allowed = later.within(held.then) if held else later
        if not holder or holder.stop:
            board = allowed.board_for(task.needs, only)
            if board is not None:
                return board
        found = victims(task, heater, allowed, self._config.local_delay_ms, now_ms)
        if found is None:
            return None
        for victim in found[1]:
            assert victim.board is not None
            later.give_back(victim.needs, victim.board)
            self._table.pre_empt(victim, task, now_ms)
        return found[0]

    def _shed_surplus(self, heater: Heater, now_ms: int) -> None:
        if not heater.waiting:
            return
        surplus = heater.waiting_cores - heater.capacity * (1 + self._policy.backlog)
        surplus += sum(task.needs.cores for task in heater.running.values() if task.stop is None)
        reserved = heater.reservation.task if heater.reservation else None
        surplus -= reserved.needs.cores if reserved else 0
        for task in reversed(heater.waiting.copy()):
            if surplus <= 0:
                break
            if task is not reserved:
                surplus -= task.needs.cores
                if not (task.missing and self.victims(task, heater, now_ms)):
                    self._table.hand_back(task, reasons.NO_CORE, now_ms)

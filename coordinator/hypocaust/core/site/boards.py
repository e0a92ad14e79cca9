"""Keeps a site's picture of its boards true, from reports that may be lost, repeated or late."""

from collections import Counter
from collections.abc import Iterable
from operator import attrgetter

from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.lifecycle import TaskTable
from hypocaust.policies.views.heater import BoardView, Heater, Task
from hypocaust.wire import reasons
from hypocaust.wire.board import KEPT_PER_BOARD, BoardReport, Stop
from hypocaust.wire.reasons import Reason
from hypocaust.wire.resources import Capacity
from hypocaust.wire.stamps import is_stale
from hypocaust.wire.work import AttemptId, AttemptStatus, Ending

_MISPLACED = reasons.UNWANTED.saying("the site did not put it there")
_NO_ANSWER = reasons.BOARD_SILENT.saying("its board did not answer")
_SWITCHED_OFF = reasons.SHUT_DOWN.saying("its board was switched off")
_SHUN_MAX_MS = 3_600_000
_SAID = attrgetter(
    "cores", "core_w", "memory_mb", "gpus", "architecture", "network", "gpu_w", "measured_pm"
)


class Boards:
    def __init__(self, config: SiteConfig, table: TaskTable) -> None:
        self._config = config
        self._table = table

    def hear(self, now_ms: int, heater: Heater, number: int, report: BoardReport) -> bool:
        """Returns False for a report that is out of date, or from no board of this heater."""
        if number >= heater.pull.boards:
            return False
        board, table = heater.board(number), self._table
        stamp, last, valid = report.stamp, board.reported, now_ms < board.expires_ms
        if is_stale(stamp, last, valid):
            return False
        # Most reports only say that all is as it was, which leaves the heater's offer alone.
        routine = (
            valid
            and last is not None
            and last[2] == report.totals.meter
            and not (board.failures or board.full or report.full)
        )
        said = _SAID(report)
        if said != board.said:
            cores = min(report.cores or heater.pull.cores or 1, heater.stride)
            board.said, board.core_w, heater.rated, routine = said, report.core_w, False, False
            heater.equip(number, Capacity(cores, *said[2:]))
        board.reported, board.expires_ms = stamp, now_ms + report.ttl_ms
        board.full, board.shunned_until_ms, board.failures = report.full, 0, 0
        if not routine:
            table.touched[heater.id] = heater

        if not (report.running or report.kept or report.endings or heater.running):
            board.acked = None
            return True
        for ending in report.endings:
            self._on_ending(now_ms, heater, number, ending)
        named = {running.id for running in report.running}.union(report.kept)
        for task in list(heater.running.values()):
            if task.state == "running" and task.attempt.id not in named and task.board == number:
                table.lose(task, reasons.MISSING, now_ms)
        for running in report.running:
            self._on_running(now_ms, heater, number, running)
        for saved in report.saved:
            if (saver := table.tasks.get(saved.id)) and _is_on(saver, heater, number):
                table.uplinks[saved.id.own].save(saved)
        self._chase(now_ms, heater.id, number, board, report.kept)
        return True

    def stored(self, now_ms: int, heater: Heater, number: int, id: AttemptId) -> None:
        self._table.assignment(heater.id, number).stored.append(id)
        board = heater.board(number)
        board.owing = max(0, board.owing - 1)
        board.acked = board.acked or {}
        board.acked[id] = now_ms

    def poll(self, now_ms: int, heater: Heater) -> None:
        """Ask boards what they hold and have, if they have not said."""
        for number in range(heater.pull.boards):
            if heater.to_ask >> number & 1:
                board = heater.board(number)
                if not board.reported and now_ms - board.polled_ms >= self._config.retry_ms:
                    board.polled_ms = now_ms
                    self._table.assignment(heater.id, number)

    def switched_off(self, now_ms: int, heater: Heater) -> None:
        """A start that crossed with its board's shutdown will have no answer, through no fault."""
        for core, task in list(heater.running.items()):
            if task.state == "starting" and heater.pull.asleep >> core // heater.stride & 1:
                self._table.lose(task, _SWITCHED_OFF, now_ms)

    def retry(self, now_ms: int) -> None:
        """Send again the starts and stops that have had no answer."""
        config, table = self._config, self._table
        for task in list(table.unanswered.values()):
            assert task.heater is not None and task.board is not None
            if task.state == "starting" and now_ms - task.started_ms >= config.boot_ms:
                self.shun(now_ms, task.heater, task.board)
                table.lose(task, _NO_ANSWER, now_ms)
            elif now_ms - task.sent_ms >= config.retry_ms:
                table.send(task, now_ms)

    def shun(self, now_ms: int, heater: Heater, number: int) -> None:
        board = heater.board(number)
        board.failures = min(board.failures + 1, 16)
        board.shunned_until_ms = now_ms + min(_SHUN_MAX_MS, self._config.boot_ms << board.failures)
        board.woken_ms = 0
        self._table.touched[heater.id] = heater

    def expire(self, now_ms: int) -> None:
        """Give up on what silent boards were running."""
        for task in list(self._table.tasks.values()):
            if task.state == "running" and task.heater and (number := task.board) is not None:
                board = task.heater.board(number)
                if now_ms >= board.expires_ms:
                    board.reported = None
                    self._table.lose(task, reasons.BOARD_SILENT, now_ms)

    def invariants(self, heaters: Iterable[Heater]) -> dict[str, bool]:
        uplinks = self._table.uplinks.values()
        owed = Counter(
            (each.ending.heater, each.board) for u in uplinks for each in u.owed.values()
        )
        return {
            "a board is counted only for endings that are held": all(
                board.owing <= owed[heater.id, number]
                for heater in heaters
                for number, board in heater.boards.items()
            )
        }

    def _on_ending(self, now_ms: int, heater: Heater, number: int, ending: Ending) -> None:
        ending.heater = heater.id
        if task := self._table.tasks.get(ending.id):
            if not _is_on(task, heater, number):
                return  # no board may end another's attempt
            self._table.end(task, ending, now_ms)
            if ending.outcome == "returned" and ending.code not in reasons.PASSING:
                heater.refuse(ending.id, Reason(ending.code, ending.reason), now_ms)
        board, uplink = heater.board(number), self._table.uplinks[ending.id.own]
        if not uplink.has_boards_ending(ending.id) and (task or board.owing < KEPT_PER_BOARD):
            board.owing += 1
            uplink.owe(ending, number)

    def _on_running(self, now_ms: int, heater: Heater, number: int, status: AttemptStatus) -> None:
        table, cores = self._table, heater.stride
        task = table.tasks.get(status.id)
        if task is None and status.core < cores:
            task = table.adopt(status, heater, number * cores + status.core, now_ms)
        if task and _is_on(task, heater, number):
            table.confirm(task, status, now_ms)
        else:
            stop = Stop.because(status.id, _MISPLACED, checkpoint=False)
            table.assignment(heater.id, number).stops.append(stop)

    def _chase(
        self, now_ms: int, heater: str, number: int, board: BoardView, kept: list[AttemptId]
    ) -> None:
        """Ask for the endings that a board keeps and this site has not seen."""
        table, acked = self._table, board.acked or {}
        for id in kept:
            if id not in acked:
                task = table.tasks.get(id)
                if task and (task.board is None or (task.heater and task.heater.id != heater)):
                    continue
                if not table.uplinks[id.own].has_boards_ending(id):
                    table.assignment(heater, number).resend.append(id)
            elif now_ms - acked[id] >= self._config.retry_ms:
                acked[id] = now_ms
                table.assignment(heater, number).stored.append(id)
        board.acked = {id: acked[id] for id in kept if id in acked} or None


def _is_on(task: Task, heater: Heater, board: int) -> bool:
    return task.heater is heater and task.board == board

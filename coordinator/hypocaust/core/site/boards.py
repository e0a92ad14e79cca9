"""Keeps a site's picture of its boards true, from reports that may be lost, repeated or late."""

from collections import Counter
from collections.abc import Iterable

from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.floor import Floor
from hypocaust.policies.views.heater import Board, Heater, Task
from hypocaust.wire.board import KEPT_PER_BOARD, PASSING, BoardReport, Running, Stop
from hypocaust.wire.site import Started
from hypocaust.wire.stamps import is_stale
from hypocaust.wire.work import Attempt, AttemptId, Ending, Program

_UNKNOWN = Program(("unknown",))  # of an attempt that was started before this site was
_SHUN_MAX_MS = 3_600_000


class Boards:
    def __init__(self, config: SiteConfig, floor: Floor) -> None:
        self._config = config
        self._floor = floor

    def hear(self, now_ms: int, heater: Heater, number: int, report: BoardReport) -> bool:
        """Returns False for a report that is out of date, or from no board of this heater."""
        if number >= heater.pull.boards:
            return False
        board, floor = heater.board(number), self._floor
        stamp, last, valid = report.stamp, board.reported, now_ms < board.expires_ms
        if is_stale(stamp, last, valid):
            return False
        # Most reports only say that all is as it was, which leaves the heater's offer alone.
        routine = (
            valid
            and last is not None
            and last[2] == report.totals.meter
            and not (board.failures or board.full or report.full)
            and board.memory_mb == report.memory_mb
        )
        heater.rated &= (board.memory_mb, board.network) == (report.memory_mb, report.network)
        board.reported, board.network = stamp, report.network
        board.expires_ms, board.memory_mb = now_ms + report.ttl_ms, report.memory_mb
        board.full, board.shunned_until_ms, board.failures = report.full, 0, 0
        heater.counts_memory |= report.memory_mb > 0
        if not routine:
            floor.touched[heater.id] = heater

        for ending in report.endings:
            self._end(now_ms, heater, number, ending)
        named = {running.id for running in report.running}.union(report.kept)
        for task in self._on_board(heater, number):
            if task.state == "running" and task.attempt.id not in named:
                floor.give_up(task, "lost", "its board no longer had it", now_ms)
        for running in report.running:
            self._run(now_ms, heater, number, running)
        for saved in report.saved:
            if (saver := floor.tasks.get(saved.id)) and self._owns(saver, heater, number):
                floor.saves.hear(saver, saved)
        self._chase(now_ms, heater.id, number, board, report.kept)
        return True

    def stored(self, now_ms: int, heater: Heater, number: int, id: AttemptId) -> None:
        self._floor.assignment(heater.id, number).stored.append(id)
        board = heater.board(number)
        board.owing = max(0, board.owing - 1)
        board.acked = board.acked or {}
        board.acked[id] = now_ms

    def poll(self, now_ms: int, heater: Heater) -> None:
        """Ask boards that hold something what it is, if they have not said."""
        for number in range(heater.pull.boards):
            if heater.pull.holding >> number & 1:
                board = heater.board(number)
                if not board.reported and now_ms - board.polled_ms >= self._config.retry_ms:
                    board.polled_ms = now_ms
                    self._floor.assignment(heater.id, number)

    def retry(self, now_ms: int) -> None:
        """Send again the starts and stops that have had no answer."""
        config, floor = self._config, self._floor
        for task in list(floor.unanswered.values()):
            assert task.heater is not None and task.core is not None
            if task.state == "starting" and now_ms - task.started_ms >= config.boot_ms:
                self.shun(now_ms, task.heater, task.core // task.heater.pull.cores)
                floor.give_up(task, "lost", "its board did not answer", now_ms)
            elif now_ms - task.sent_ms >= config.retry_ms:
                floor.send(task, now_ms)

    def shun(self, now_ms: int, heater: Heater, number: int) -> None:
        board = heater.board(number)
        board.failures = min(board.failures + 1, 16)
        board.shunned_until_ms = now_ms + min(_SHUN_MAX_MS, self._config.boot_ms << board.failures)
        board.woken_ms = 0
        self._floor.touched[heater.id] = heater

    def expire(self, now_ms: int) -> None:
        """Give up on what silent boards were running."""
        for task in list(self._floor.tasks.values()):
            if task.state == "running" and task.heater and task.core is not None:
                board = task.heater.board(task.core // task.heater.pull.cores)
                if now_ms >= board.expires_ms:
                    board.reported = None
                    self._floor.give_up(task, "lost", "its board fell silent", now_ms)

    def invariants(self, heaters: Iterable[Heater]) -> dict[str, bool]:
        uplinks = self._floor.uplinks.values()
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

    def _on_board(self, heater: Heater, number: int) -> list[Task]:
        cores = heater.pull.cores
        return [task for core, task in heater.running.items() if core // cores == number]

    def _owns(self, task: Task, heater: Heater, number: int) -> bool:
        if task.heater is not heater or task.core is None or task.state == "waiting":
            return False
        return task.core // heater.pull.cores == number

    def _end(self, now_ms: int, heater: Heater, number: int, ending: Ending) -> None:
        floor = self._floor
        ending.heater = heater.id
        if task := floor.tasks.get(ending.id):
            if not self._owns(task, heater, number):
                return  # no board may end another's attempt
            task.done_ms, task.done_at_ms = ending.work_ms, now_ms
            ending.delayed_ms = task.delayed_ms
            floor.remove(task, now_ms)
            if ending.outcome == "returned" and ending.reason not in PASSING:
                heater.refuse(ending.id, ending.reason, now_ms)
        owed = floor.uplinks[ending.id.own].owed.get(ending.id)
        board = heater.board(number)
        if (owed is None or owed.board is None) and (task or board.owing < KEPT_PER_BOARD):
            board.owing += 1
            floor.owe(ending, number)

    def _run(self, now_ms: int, heater: Heater, number: int, running: Running) -> None:
        floor = self._floor
        task = floor.tasks.get(running.id) or self._adopt(now_ms, heater, number, running)
        if task is None or not self._owns(task, heater, number):
            stop = Stop(running.id, "the site did not put it there", checkpoint=False)
            floor.assignment(heater.id, number).stops.append(stop)
            return
        if task.state == "starting":
            task.state = "running"
            if task.stop is None:
                floor.unanswered.pop(running.id, None)
            uplink = floor.uplinks[running.id.own]
            uplink.started.append(Started(running.id, heater.id))
            uplink.due = True
        task.done_ms, task.done_at_ms, task.energy_j = running.done_ms, now_ms, running.energy_j

    def _adopt(self, now_ms: int, heater: Heater, number: int, running: Running) -> Task | None:
        """Take back what was started before a restart, or given up for lost."""
        floor = self._floor
        core = number * heater.pull.cores + running.core
        if running.core >= heater.pull.cores:
            return None
        if other := heater.running.get(core):
            floor.give_up(other, "lost", "its core was taken", now_ms)
        attempt = Attempt(running.id, _UNKNOWN, running.priority_class, running.work_ms)
        attempt.local = running.id.own
        task = Task(attempt, now_ms, heater, core, "starting", started_ms=now_ms - running.done_ms)
        floor.tasks[running.id] = heater.running[core] = task
        heater.queued_ms += max(0, running.work_ms - running.done_ms)
        floor.touched[heater.id] = heater
        return task

    def _chase(
        self, now_ms: int, heater: str, number: int, board: Board, kept: list[AttemptId]
    ) -> None:
        """Ask for the endings that a board keeps and this site has not seen."""
        floor, acked = self._floor, board.acked or {}
        for id in kept:
            if id not in acked:
                owed = floor.uplinks[id.own].owed.get(id)
                task = floor.tasks.get(id)
                elsewhere = task and (task.heater is None or task.heater.id != heater)
                if elsewhere or (task and task.state == "waiting"):
                    continue
                if owed is None or owed.board is None:
                    floor.assignment(heater, number).resend.append(id)
            elif now_ms - acked[id] >= self._config.retry_ms:
                acked[id] = now_ms
                floor.assignment(heater, number).stored.append(id)
        board.acked = {id: acked[id] for id in kept if id in acked} or None

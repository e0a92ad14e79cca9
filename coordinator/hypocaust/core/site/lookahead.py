"""Holds brief instances that the fleet has granted ahead, each for the next core of one heater.

An instance of a few milliseconds would otherwise leave its core idle for a round trip and a commit.
They are bound only as the heater's offer has room, so they take nothing that it has not asked for,
and local jobs go first. One that has waited for long goes back: those before it were not brief.
"""

from hypocaust.core.site.lifecycle import TaskTable
from hypocaust.core.site.offers import Offers, takes
from hypocaust.core.site.scheduler import Scheduler
from hypocaust.policies.views.heater import Heater
from hypocaust.wire import reasons
from hypocaust_firmware.wire.fields import LOW

PATIENCE_MS = 2000
_GATHER_MS = 50


class Lookahead:
    def __init__(self, table: TaskTable, scheduler: Scheduler, offers: Offers) -> None:
        self._table, self._scheduler, self._offers = table, scheduler, offers
        self._told_ms = self._reviewed_ms = 0

    def feed(self, heater: Heater, now_ms: int) -> None:
        """Give a heater's free cores to the tasks that are held for it."""
        if not (held := self._table.ahead.get(heater.id)):
            return
        self._offers.update(heater)
        while held and heater.offer and heater.offer.free:
            task = next(iter(held.values()))
            if not takes(heater.offer, task):
                break
            self._scheduler.place(task, heater, now_ms)
        if not held:
            self._told_ms = 0

    def review(self, now_ms: int) -> int | None:
        """Hand back what has waited too long, and return when to look again, if any is held."""
        table = self._table
        if table.ahead and now_ms >= self._reviewed_ms + PATIENCE_MS // 2:
            self._reviewed_ms = now_ms
            for task in [task for held in table.ahead.values() for task in held.values()]:
                if now_ms - task.arrived_ms >= PATIENCE_MS:
                    table.hand_back(task, reasons.NOT_REACHED, now_ms)
        return self._reviewed_ms + PATIENCE_MS // 2 if table.ahead else None

    def news_due_ms(self, now_ms: int) -> int:
        """While no core could go idle for it, news gathers, so that many share one commit."""
        if self._table.ahead and not self._offers.slots[LOW]:
            if now_ms < self._told_ms + _GATHER_MS:
                return self._told_ms + _GATHER_MS
            self._told_ms = now_ms
        return now_ms

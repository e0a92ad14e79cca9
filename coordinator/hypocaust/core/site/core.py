"""The site's core: binds granted attempts to heaters, and reports what its heaters would take.

Pulls keep a picture of each heater, from which `Offers` ranks what the fleet is shown. A granted
attempt enters the `TaskTable`, which owns its life from there. `Scheduler` and `LocalJobs` choose
its heater and core, `Boards` holds the table against the agents' reports, and an `Uplink` repeats
its ending until the queue has stored it.

A site keeps nothing on disk but its cache: agents hold the results, and tell a restarted site what
runs. Events are only noted as they come. Messages go out on the next Tick, so a burst costs one.
"""

from hypocaust.base.timers import Tick, WakeAt
from hypocaust.core.site import events as e
from hypocaust.core.site.boards import Boards
from hypocaust.core.site.cache import DatasetCache
from hypocaust.core.site.cap import Cap
from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.lifecycle import TaskTable
from hypocaust.core.site.local import LocalJobs
from hypocaust.core.site.lookahead import Lookahead
from hypocaust.core.site.offers import Offers
from hypocaust.core.site.reports import Reports
from hypocaust.core.site.scheduler import Scheduler
from hypocaust.core.site.uplink import Uplink
from hypocaust.policies.policy import SitePolicy
from hypocaust.policies.views.heater import Heater
from hypocaust.wire import reasons
from hypocaust.wire.heater import Pull
from hypocaust.wire.reasons import Reason
from hypocaust.wire.site import Grant, Rating
from hypocaust.wire.stamps import is_stale
from hypocaust.wire.work import File
from hypocaust_firmware.wire.fields import NO_CLASS

_REBUILT = reasons.HEATER_GONE.saying("its heater was rebuilt")


class Site:
    def __init__(
        self, config: SiteConfig, policy: SitePolicy, boot: int, cached: list[File]
    ) -> None:
        self.config = config
        self.heaters: dict[str, Heater] = {}
        self._out: list[e.Instruction] = []
        self._cache = cache = DatasetCache(config.disk_bytes, cached, self._out)
        self._uplinks = {own: Uplink(own, self._out) for own in (False, True)}
        self._table = table = TaskTable(policy, cache, self._uplinks)
        self._offers = offers = Offers(policy, self.heaters)
        self._scheduler = Scheduler(config, policy, table, offers, self.heaters)
        self._boards = Boards(config, table)
        self._local = LocalJobs(config, table, self._scheduler, self.heaters)
        self._lookahead = Lookahead(table, self._scheduler, offers)
        self._reports = Reports(config, boot, table, offers, cache, self._local, self.heaters)
        self._cap = Cap(config)
        self._waking: dict[str, Heater] = {}
        self._drains: dict[str | None, int] = {}
        self._wake_ms = self._sweep_ms = self._retry_ms = 0

    def handle(self, now_ms: int, event: e.Event) -> list[e.Instruction]:
        wake_ms = now_ms
        match event:
            case e.Pulled():
                if not self._on_pull(now_ms, event.heater, event.pull):
                    wake_ms += self.config.offers_ms
            case e.Reported():
                heater = self.heaters.get(event.heater)
                if heater and self._boards.hear(now_ms, heater, event.board, event.report):
                    self._reports.meter(heater.id, event.board, event.report.totals)
                    self._reports.rate(heater)
                if heater is None or now_ms >= heater.expires_ms:
                    self._reports.outlook.unled(event.heater, now_ms + event.report.ttl_ms)
            case Tick():
                self._wake_ms = 0
                wake_ms = self._tick(now_ms)
            case e.Granted():
                self._on_grant(now_ms, event.grant, event.own)
            case e.Fetched():
                self._on_fetch(now_ms, event)
            case e.Spoiled():
                self._cache.spoiled(event.digest)
                self._table.file_spoiled(event.digest)
            case e.Uploaded():
                self._uplinks[False].uploaded(event.digest, failed=bool(event.error))
            case e.Linked():
                self._reports.relinked = True
            case e.Removed() if event.heater in self.heaters:
                self._remove(now_ms, self.heaters[event.heater], reasons.HEATER_GONE)
        if not self._wake_ms or wake_ms < self._wake_ms:
            self._wake_ms = wake_ms
            self._out.append(WakeAt(wake_ms))
        out = self._out[:]
        self._out.clear()
        return out

    def invariants(self) -> dict[str, bool]:
        """What must hold after every event, by name. Only tests and chaos runs ask."""
        table, heaters = self._table, self.heaters.values()
        draw_w = sum(heater.power_w for heater in heaters)
        return {
            **table.invariants(heaters),
            **self._cache.invariants(table.tasks.values()),
            **self._offers.invariants(),
            **self._boards.invariants(heaters),
            "the site's draw is its heaters'": self._reports.power_w == draw_w,
        }

    def _on_pull(self, now_ms: int, id: str, pull: Pull) -> bool:
        """Returns whether something is waiting on this heater."""
        heater = self.heaters.get(id)
        if heater is not None:
            old = heater.pull
            if is_stale(pull.stamp, old.stamp, now_ms < heater.expires_ms):
                return False
            if pull.boards != old.boards or pull.cores != old.cores:
                self._remove(now_ms, heater, _REBUILT)
                heater = None
        if heater is None:
            heater = self.heaters[id] = Heater(id, pull, now_ms, now_ms)
        if heater.accepts == NO_CLASS:
            heater.asked_ms = now_ms
        heater.queued_ms = heater.waiting_ms
        for task in heater.running.values():
            heater.queued_ms += task.left_ms(now_ms) * task.width
        if heater.measured_pm:
            pull = heater.at_measured_speed(pull)
        self._reports.outlook.hear(heater, pull)
        heater.pull, heater.expires_ms = pull, now_ms + pull.ttl_ms
        heater.open = not self._drains or not self._drained(id)
        self._set_power(heater, pull.boards_w + pull.resistance_w)
        self._reports.pulled[id] = heater
        self._reports.rate(heater)
        if pull.asleep and heater.running:
            self._boards.switched_off(now_ms, heater)
        if heater.to_ask:
            self._boards.poll(now_ms, heater)
        self._table.touched[id] = heater
        return bool(heater.waiting or self._table.assignments or self._table.unbound)

    def _set_power(self, heater: Heater, power_w: int) -> None:
        self._reports.power_w += power_w - heater.power_w
        heater.power_w = power_w

    def _on_grant(self, now_ms: int, grant: Grant, own: bool) -> None:
        table = self._table
        uplink = self._uplinks[own]
        if not uplink.admits(grant, now_ms, 3 * self.config.report_ms):
            return
        for id in grant.stored:
            owed = uplink.stored(id)
            if owed and owed.board is not None and (heater := self.heaters.get(owed.ending.heater)):
                self._boards.stored(now_ms, heater, owed.board, id)
        if grant.drains is not None:
            uplink.drains = {drain.heater: now_ms + drain.within_ms for drain in grant.drains}
            self._drain(now_ms)
        for stop in grant.stops:
            task = table.tasks.get(stop.id) if stop.id.own == own else None
            if task and (stop.code != reasons.SOONER.code or task.state == "waiting"):
                table.stop(task, Reason(stop.code, stop.reason), now_ms, stop.checkpoint)
        for rating in grant.ratings:
            self._recall(rating)
        if grant.attempts:
            self._serve(now_ms)
            uplink.due = True
        for attempt in grant.attempts:
            if attempt.id in table.tasks or uplink.has_ended(attempt.id):
                continue
            if (task := table.admit(attempt, now_ms)) and not attempt.local:
                hinted = self.heaters.get(attempt.heater or "")
                if attempt.brief and hinted:
                    table.touched[hinted.id] = hinted
                else:
                    self._scheduler.place(task, hinted, now_ms)
        for file in grant.copies:
            self._cache.copy(file)

    def _recall(self, rating: Rating) -> None:
        """The queue remembers the boards that have slept since this site started."""
        heater = self.heaters.get(rating.heater)
        if heater and len(rating.capacities) == heater.pull.boards:
            for number, has in enumerate(rating.capacities):
                if heater.board(number).said is None and has.cores <= heater.stride:
                    heater.equip(number, has)
                    self._table.touched[heater.id] = heater
                    self._reports.outlook.changed = True

    def _on_fetch(self, now_ms: int, fetched: e.Fetched) -> None:
        if fetched.error:
            self._cache.failed(fetched.digest)
        else:
            self._cache.arrived(fetched.digest)
        self._table.file_fetched(fetched, now_ms)
        if fetched.disk_full:
            self._cache.shed()

    def _remove(self, now_ms: int, heater: Heater, reason: Reason) -> None:
        for task in heater.tasks():
            self._table.lose(task, reason, now_ms)
        heater.open = False
        self._offers.update(heater)
        self._set_power(heater, 0)
        for heaters in (self.heaters, self._table.touched, self._waking):
            heaters.pop(heater.id, None)

    def _drained(self, heater: str) -> bool:
        return None in self._drains or heater in self._drains

    def _drain(self, now_ms: int) -> None:
        """The fleet and the site's own queue may each drain a heater; the sooner one holds."""
        before, self._drains = self._drains, {}
        for uplink in self._uplinks.values():
            for name, deadline_ms in uplink.drains.items():
                self._drains[name] = min(deadline_ms, self._drains.get(name, deadline_ms))
        self._reports.draining = None in self._drains
        if before.keys() != self._drains.keys():
            self._review(now_ms)

    def _review(self, now_ms: int) -> None:
        """Close the heaters that are silent or drained, and open the others."""
        for heater in self.heaters.values():
            opened = now_ms < heater.expires_ms and not (self._drains and self._drained(heater.id))
            if heater.power_w and now_ms >= heater.expires_ms:
                self._set_power(heater, 0)
            if opened != heater.open:
                heater.open = opened
                self._table.touched[heater.id] = heater

    def _tick(self, now_ms: int) -> int:
        config, table = self.config, self._table
        periodic = now_ms >= self._sweep_ms
        if periodic:
            self._sweep_ms = now_ms + config.report_ms
            self._sweep(now_ms)
        if now_ms >= self._retry_ms:
            self._retry_ms = now_ms + config.retry_ms
            self._retry(now_ms)
        self._serve(now_ms)
        for heater in self._waking.values():
            if now_ms - heater.advised_ms >= config.retry_ms:
                heater.advised_ms = now_ms
                self._out.append(e.Advise(heater.id, self._cap.advice(heater)))
        self._out += self._cap.due(now_ms, self.heaters)
        self._out += [e.Assign(*key, assignment) for key, assignment in table.assignments.items()]
        table.assignments.clear()
        review_ms = self._lookahead.review(now_ms) or self._sweep_ms
        if not periodic and (news_ms := self._lookahead.news_due_ms(now_ms)) > now_ms:
            return news_ms
        self._out += self._reports.due(now_ms, periodic)
        if any(uplink.due for uplink in self._uplinks.values()):
            return now_ms
        pending = table.unanswered or self._waking or table.unbound or self._drains
        anxious = bool(pending) or self._cap.unsettled
        return min(self._sweep_ms, review_ms, self._retry_ms if anxious else review_ms)

    def _serve(self, now_ms: int) -> None:
        table = self._table
        for heater in table.touched.values():
            heater.survey(now_ms)
        self._local.place(now_ms)
        for heater in list(table.touched.values()):
            if table.ahead:
                self._lookahead.feed(heater, now_ms)
            if heater.waiting or heater.wake or heater.id in self._waking:
                self._scheduler.serve(heater, now_ms)
                if heater.wake:
                    self._waking[heater.id] = heater
                else:
                    self._waking.pop(heater.id, None)
            self._offers.update(heater)
        table.touched.clear()

    def _retry(self, now_ms: int) -> None:
        self._boards.retry(now_ms)
        if self._table.reserved:
            self._serve(now_ms)
            self._scheduler.review_reservations(now_ms)
        for heater in self._waking.values():
            for number, board in heater.boards.items():
                if board.woken_ms and now_ms - board.woken_ms >= self.config.boot_ms:
                    self._boards.shun(now_ms, heater, number)
        for name, deadline_ms in self._drains.items():
            if now_ms >= deadline_ms:
                drained = self.heaters.get(name) if name else None
                tasks = drained.tasks() if drained else [] if name else self._table.tasks.values()
                for task in [task for task in tasks if task.heater]:
                    self._table.stop(task, reasons.DRAINED, now_ms)

    def _sweep(self, now_ms: int) -> None:
        self._review(now_ms)
        self._boards.expire(now_ms)
        self._local.sample(now_ms)
        for task in list(self._table.tasks.values()):
            if task.missing and now_ms - task.arrived_ms > self.config.fetch_ms:
                self._table.hand_back(task, reasons.NO_DATA, now_ms)

"""The site's core: binds granted attempts to heaters, and reports what its heaters would take.

A site keeps nothing on disk but its cache. Agents hold results until the fleet has stored them,
and after a restart the site learns what runs from their reports. Events are only noted as they
come; messages go out on the next Tick, so a burst costs one report.
"""

from itertools import chain

from hypocaust.base.timers import Tick, WakeAt
from hypocaust.core.site import events as e
from hypocaust.core.site.boards import Boards
from hypocaust.core.site.cache import Cache
from hypocaust.core.site.cap import Cap
from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.floor import Floor
from hypocaust.core.site.local import LocalJobs
from hypocaust.core.site.offers import Offers, fits
from hypocaust.core.site.reports import Reports
from hypocaust.policies.policy import SitePolicy
from hypocaust.policies.views.heater import Heater, Task
from hypocaust.wire.heater import Pull
from hypocaust.wire.site import Grant
from hypocaust.wire.stamps import is_stale
from hypocaust.wire.work import CHECKPOINT_LOST, INPUT_LOST, REJECTED, Attempt, File
from hypocaust_firmware.wire.fields import NO_CLASS

__all__ = ["Site", "SiteConfig"]

REJECTIONS_MAX = 3  # after this many, a policy may not reject an instance again


class Site:
    def __init__(
        self, config: SiteConfig, policy: SitePolicy, boot: int, cached: list[File]
    ) -> None:
        self.config = config
        self.heaters: dict[str, Heater] = {}
        self._policy = policy
        self._out: list[e.Instruction] = []
        self._cache = Cache(config.disk_bytes, cached, self._out)
        self._floor = floor = Floor(config, policy, self._cache, self._out)
        self._offers = Offers(policy, self.heaters)
        self._boards = Boards(config, floor)
        self._local = LocalJobs(config, floor, self.heaters)
        self._reports = Reports(
            config, boot, floor, self._offers, self._cache, self._local, self.heaters
        )
        self._cap = Cap(config)
        self._waking: dict[str, Heater] = {}
        self._drains: dict[str | None, int] = {}
        self._wake_ms = self._sweep_ms = self._retry_ms = 0

    def handle(self, now_ms: int, event: e.Event) -> list[e.Instruction]:
        wake_ms = now_ms
        match event:
            case e.Pulled():
                if not self._pulled(now_ms, event.heater, event.pull):
                    wake_ms += self.config.offers_ms
            case Tick():
                self._wake_ms = 0
                wake_ms = self._tick(now_ms)
            case e.Reported():
                heater = self.heaters.get(event.heater)
                if heater and self._boards.hear(now_ms, heater, event.board, event.report):
                    self._reports.meter(heater.id, event.board, event.report.totals)
                    self._reports.rate(heater)
            case e.Granted():
                self._granted(now_ms, event.grant, event.own)
            case e.Fetched():
                self._fetched(now_ms, event)
            case e.Spoiled():
                self._spoiled(event.digest)
            case e.Uploaded():
                self._reports.uploaded(event.digest, event.error)
            case e.Linked():
                self._reports.relinked = True
            case e.Removed() if event.heater in self.heaters:
                self._remove(now_ms, self.heaters[event.heater], "its heater was removed")
        if not self._wake_ms or wake_ms < self._wake_ms:
            self._wake_ms = wake_ms
            self._out.append(WakeAt(wake_ms))
        out = self._out[:]
        self._out.clear()
        return out

    def invariants(self) -> dict[str, bool]:
        """What must hold after every event, by name. Only tests and chaos runs ask."""
        floor, heaters = self._floor, self.heaters.values()
        draw_w = sum(heater.power_w for heater in heaters)
        return {
            **floor.invariants(heaters),
            **self._cache.invariants(floor.tasks.values()),
            **self._offers.invariants(),
            **self._boards.invariants(heaters),
            "the site's draw is its heaters'": self._reports.power_w == draw_w,
        }

    def _pulled(self, now_ms: int, id: str, pull: Pull) -> bool:
        """Returns whether something is waiting on this heater."""
        heater = self.heaters.get(id)
        if heater is not None:
            old = heater.pull
            if is_stale(pull.stamp, old.stamp, now_ms < heater.expires_ms):
                return False
            if (pull.boards, pull.cores) != (old.boards, old.cores):
                self._remove(now_ms, heater, "its heater was rebuilt")
                heater = None
        if heater is None:
            heater = self.heaters[id] = Heater(id, pull, now_ms, now_ms)
        if heater.accepts == NO_CLASS:
            heater.asked_ms = now_ms
        heater.queued_ms = heater.waiting_ms
        for task in heater.running.values():
            heater.queued_ms += task.left_ms(now_ms)
        heater.pull, heater.expires_ms = pull, now_ms + pull.ttl_ms
        heater.open = not self._drains or not self._drained(id)
        self._draws(heater, pull.boards_w + pull.resistance_w)
        self._reports.pulled[id] = heater
        self._reports.rate(heater)
        if pull.holding:
            self._boards.poll(now_ms, heater)
        self._floor.touched[id] = heater
        return bool(heater.waiting or self._floor.assignments or self._floor.unbound)

    def _draws(self, heater: Heater, power_w: int) -> None:
        self._reports.power_w += power_w - heater.power_w
        heater.power_w = power_w

    def _granted(self, now_ms: int, grant: Grant, own: bool) -> None:
        floor = self._floor
        uplink = floor.uplinks[own]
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
            if stop.id.own == own and (task := floor.tasks.get(stop.id)):
                floor.stop(task, stop.reason, stop.checkpoint, now_ms)
        if grant.attempts:
            self._serve(now_ms)
            uplink.due = True
        for attempt in grant.attempts:
            if attempt.id not in floor.tasks and not uplink.has_ended(attempt.id):
                self._place(now_ms, attempt)
        for file in grant.copies:
            self._cache.copy(file)

    def _place(self, now_ms: int, attempt: Attempt) -> None:
        floor, task = self._floor, Task(attempt, now_ms, delayed_ms=attempt.delayed_ms)
        if not floor.admit(task):
            return
        if attempt.local:
            floor.unbound[attempt.id] = task
            return
        hinted = self.heaters.get(attempt.heater) if attempt.heater else None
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
            floor.give_up(task, "returned", refusal or "no heater has room for it", now_ms)
            return
        heater, core = self._policy.choose(task, heaters, now_ms)
        floor.bind(task, heater, core)
        for victim in list(self._policy.evictions(task, heater, now_ms)):
            if victim.attempt.rejections < REJECTIONS_MAX and not victim.attempt.local:
                floor.stop(victim, REJECTED, True, now_ms)
        if core is not None:
            floor.serve(heater, now_ms)  # so that the policy sees what runs on each core
        self._offers.update(heater)

    def _fetched(self, now_ms: int, fetched: e.Fetched) -> None:
        floor, digest, error = self._floor, fetched.digest, fetched.error
        if error:
            self._cache.failed(digest)
        else:
            self._cache.arrived(digest)
        for task in [task for task in floor.tasks.values() if digest in (task.missing or ())]:
            assert task.missing is not None
            task.missing.discard(digest)
            if fetched.gone and any(file.digest == digest for file in task.attempt.checkpoint):
                floor.give_up(task, "returned", CHECKPOINT_LOST, now_ms)
            elif fetched.gone:
                floor.give_up(task, "returned", INPUT_LOST, now_ms)
            elif error:
                floor.give_up(task, "returned", f"its data could not be fetched: {error}", now_ms)
            elif task.heater:
                floor.touched[task.heater.id] = task.heater
        if "full" in error or "space" in error:
            self._cache.shed()

    def _spoiled(self, digest: str) -> None:
        self._cache.spoiled(digest)
        for task in self._floor.tasks.values():
            files = task.attempt.program.inputs + task.attempt.checkpoint
            if task.state == "waiting" and any(file.digest == digest for file in files):
                task.missing = {digest, *(task.missing or ())}

    def _remove(self, now_ms: int, heater: Heater, reason: str) -> None:
        for task in heater.tasks():
            self._floor.give_up(task, "lost", reason, now_ms)
        heater.open = False
        self._offers.update(heater)
        self._draws(heater, 0)
        for table in (self.heaters, self._floor.touched, self._waking):
            table.pop(heater.id, None)

    def _drained(self, heater: str) -> bool:
        return None in self._drains or heater in self._drains

    def _drain(self, now_ms: int) -> None:
        """The fleet and the site's own queue may each drain a heater; the sooner one holds."""
        before, self._drains = self._drains, {}
        for uplink in self._floor.uplinks.values():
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
                self._draws(heater, 0)
            if opened != heater.open:
                heater.open = opened
                self._floor.touched[heater.id] = heater

    def _tick(self, now_ms: int) -> int:
        config, floor = self.config, self._floor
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
        self._out += [e.Assign(*key, assignment) for key, assignment in floor.assignments.items()]
        floor.assignments.clear()
        self._out += self._reports.due(now_ms, periodic)
        if any(uplink.due for uplink in floor.uplinks.values()):
            return now_ms
        pending = floor.unanswered or self._waking or floor.unbound or self._drains
        anxious = bool(pending) or self._cap.unsettled
        return min(self._sweep_ms, self._retry_ms) if anxious else self._sweep_ms

    def _serve(self, now_ms: int) -> None:
        floor = self._floor
        for heater in floor.touched.values():
            heater.survey(now_ms)
        self._local.place(now_ms)
        for heater in list(floor.touched.values()):
            if heater.waiting or heater.wake:
                floor.serve(heater, now_ms)
                if heater.wake:
                    self._waking[heater.id] = heater
                else:
                    self._waking.pop(heater.id, None)
            self._offers.update(heater)
        floor.touched.clear()

    def _retry(self, now_ms: int) -> None:
        self._boards.retry(now_ms)
        for heater in self._waking.values():
            for number, board in heater.boards.items():
                if board.woken_ms and now_ms - board.woken_ms >= self.config.boot_ms:
                    self._boards.shun(now_ms, heater, number)
        for name, deadline_ms in self._drains.items():
            if now_ms >= deadline_ms:
                drained = self.heaters.get(name) if name else None
                tasks = drained.tasks() if drained else [] if name else self._floor.tasks.values()
                for task in [task for task in tasks if task.heater]:
                    self._floor.stop(task, "its heater was drained", True, now_ms)

    def _sweep(self, now_ms: int) -> None:
        self._review(now_ms)
        self._boards.expire(now_ms)
        self._local.sample(now_ms)
        for task in list(self._floor.tasks.values()):
            if task.missing and now_ms - task.arrived_ms > self.config.fetch_ms:
                self._floor.give_up(task, "returned", "its data did not arrive in time", now_ms)

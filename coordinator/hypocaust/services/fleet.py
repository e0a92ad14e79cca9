"""The fleet core's shell: its clock, its timers, and the commits that make its word durable.

Grants and answers wait for the records that came before them. If a commit fails the core is ahead
of the store, so it is thrown away and built again, exactly as after a crash. A core never sees the
clock step: it finishes its commits on the old time, and a new one is built on the new.
"""

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection

from hypocaust.base import clock
from hypocaust.base.timers import Tick
from hypocaust.core.fleet.config import FleetConfig
from hypocaust.core.fleet.core import Fleet
from hypocaust.core.fleet.events import (
    Cancel,
    Event,
    Gathered,
    Heard,
    Refused,
    Save,
    Send,
    SetDrain,
    Submit,
)
from hypocaust.core.fleet.memories import PLANNER, drop_unreadable
from hypocaust.core.fleet.quotas import Quota, Storage, month_of
from hypocaust.policies.order import Account, Order
from hypocaust.policies.policy import Policy
from hypocaust.services.commits import GroupCommits
from hypocaust.services.following import JobFollower
from hypocaust.services.restart import carry_silences, fit_to_clock, rewind_marks, shift_marks
from hypocaust.store import queries
from hypocaust.store.accounts import Accounts
from hypocaust.store.database import Deposed, Unavailable
from hypocaust.store.ledger import sql as ledger
from hypocaust.store.store import Store
from hypocaust.wire.records import AttemptEnded, JobAdded, Record, Refunded, Snapshot
from hypocaust.wire.site import Grant, Rating, SiteReport
from hypocaust.wire.work import JobSpec

BACKLOG_MAX_RECORDS = 100_000
_RETRY_S = 1.0
_START_WAIT_S = 30.0
_STARTING = Unavailable("the coordinator is starting")

log = logging.getLogger(__name__)


class Forbidden(Refused):
    """This account may not submit here at all."""


class FleetService:
    """The fleet, on the event loop. Each new core is given a fresh `policy()` and `order()`."""

    def __init__(
        self,
        store: Store,
        accounts: Accounts,
        send: Callable[[str, Grant], None],
        config: FleetConfig,
        policy: Callable[[], Policy],
        order: Callable[[], Order],
    ) -> None:
        self.config = config
        self.core: Fleet | None = None  # to read; None while it is being built
        self.problem: Unavailable | None = _STARTING
        self.ready = asyncio.Event()
        self.jobs = JobFollower()
        self.commits = GroupCommits(self._write, send)
        self.only_account: str | None = None  # set where jobs run without a sandbox
        self.on_records: list[Callable[[list[Record]], None]] = []  # each group, once durable
        self.on_core: list[Callable[[Fleet, int], None]] = []  # each new one, and the clock's step
        self._store, self._accounts = store, accounts
        self._policy, self._order = policy, order
        self._enrolled: Mapping[str, Rating | None] = {}
        self._storage: dict[str, Storage] = {}
        self._work = asyncio.Event()
        self._exclusive = asyncio.Lock()
        self._timer: asyncio.TimerHandle | None = None
        self._wake_ms: int | None = None
        self._step_ms = 0  # by which the clock has stepped since the core was built

    async def run(self) -> None:
        """Runs until cancelled, or raises Deposed if another coordinator has taken over."""
        loop = asyncio.get_running_loop()

        def accounts_changed() -> None:
            loop.call_soon_threadsafe(self._tell_accounts)

        self._accounts.on_change.append(accounts_changed)
        claim = asyncio.create_task(self._store.keep_claim())
        leading = asyncio.create_task(self._lead())
        try:
            with clock.telling_steps(self._stepped):
                await asyncio.gather(claim, leading)
        finally:
            claim.cancel()
            leading.cancel()
            self._accounts.on_change.remove(accounts_changed)
            self._abandon(Unavailable("the coordinator is stopping"))

    def heard(self, site: str, report: SiteReport) -> None:
        """A report that finds the fleet down or far behind is dropped: sites repeat themselves."""
        if self.core and len(self.commits.records) < BACKLOG_MAX_RECORDS:
            self._drive_unasked(Heard(site, report))

    def enrol(self, heaters: Mapping[str, Rating | None]) -> None:
        """Take the operator's word on each heater. None is one that was revoked."""
        self._enrolled = heaters
        if self.core:
            self.core.ratings.enrol(heaters)

    def note_storage(self, storage: Mapping[str, Storage | None]) -> None:
        """Take a fresh count for these accounts. None is one without a limit."""
        for account, counted in storage.items():
            if counted:
                self._storage[account] = counted
            else:
                self._storage.pop(account, None)
        if self.core:
            self._drive_unasked(Tick())

    async def submit(self, account: str, spec: JobSpec, key: str | None = None) -> JobAdded:
        """Returns once the job is on disk. The caller has checked rights, `after` and the key."""
        if self.only_account not in (None, account):
            raise Forbidden(
                f"jobs run here without a sandbox, so only {self.only_account} may submit"
            )
        await self._running()
        ended: dict[int, bool] = {}
        # A job that the core has let go of may not be in the store as ended yet.
        while gone := [
            job for job in spec.after if job not in self.jobs.owners and job not in ended
        ]:
            await self.commits.stored()
            found = await self._store.read(partial(queries.outcomes, ids=gone))
            await self._running()
            ended |= {job: found.get(job, False) for job in gone if job not in self.jobs.owners}
        self._store.check_room()
        if len(self.commits.records) >= BACKLOG_MAX_RECORDS:
            raise Unavailable("the coordinator is behind with its disk; try again shortly")
        first = len(self.commits.records)
        self._drive(Submit(account, spec, key, ended))
        added = next(each for each in self.commits.records[first:] if isinstance(each, JobAdded))
        await self.commits.stored()
        return added

    async def cancel(self, job: int, spare_running: bool = False, by_owner: bool = True) -> None:
        """Cancelling a job that has ended changes nothing."""
        await self._running()
        if job in self.jobs.owners:
            self._drive(Cancel(job, spare_running, by_owner))
        await self.commits.stored()

    def supply(self, gathered: Gathered) -> None:
        if self.core:
            self._drive_unasked(gathered)

    async def drain(self, site: str, heater: str | None, deadline_ms: int | None) -> None:
        await self._running()
        self._drive(SetDrain(site, heater, deadline_ms))
        await self.commits.stored()

    async def restart_after(
        self, first: Callable[[], None], work: Callable[[Connection], None]
    ) -> None:
        """Stop the core, call `first` on a thread, run one transaction, and start again."""
        async with self._exclusive:
            self._abandon(Unavailable("the coordinator is restoring a backup"))
            await self._store.write(lambda _: None)  # waits for a commit that is under way
            await asyncio.to_thread(first)
            await self._store.write(work)
            for forget in self._store.on_restore:
                await asyncio.to_thread(forget)
        await self.ready.wait()

    async def _lead(self) -> None:
        while True:
            try:
                await self._build()
                while self.core:
                    await self._work.wait()
                    self._work.clear()
                    if self._step_ms and self.core:
                        await self._cross_step()
                    else:
                        await self._commit(self.core)
            except Deposed:
                raise
            except Exception as error:
                self._fail(error)
            await asyncio.sleep(_RETRY_S)

    def _stepped(self, step_ms: int) -> None:
        self._step_ms += step_ms
        self._work.set()

    def _now_ms(self) -> int:
        return clock.now_ms() - self._step_ms

    async def _cross_step(self) -> None:
        earlier, self.core, self.problem = self.core, None, _STARTING  # for which requests wait
        self.ready.clear()
        self._stop_timer()
        await self._commit(earlier)
        await self._build(earlier)

    async def _build(self, earlier: Fleet | None = None) -> None:
        step_ms = self._step_ms

        def begin(writer: Connection) -> Snapshot:
            if step_ms:
                shift_marks(writer, step_ms)
            rewind_marks(writer, clock.now_ms())
            stored = self._store.begin_epoch(writer)
            stored.month = month_of(clock.now_ms())
            stored.spent_j = ledger.charged_since(writer, stored.month)
            return stored

        async with self._exclusive:
            stored = await self._store.write(begin)
            self._step_ms -= step_ms
            fit_to_clock(stored, self._now_ms(), earlier, step_ms)
            self.jobs.start_from(added for added, _ in stored.jobs)
            for name, problem in drop_unreadable(stored.order_states, self._order()).items():
                log.warning(
                    "the stored state of %s cannot be read (%s), so it learns afresh; "
                    "jobs, bills and budgets are not affected",
                    "the planner" if name == PLANNER else f"the order `{name}`",
                    problem,
                )
            self.core = Fleet(self.config, self._policy().fleet, self._order(), stored)
        self.core.ratings.enrol(self._enrolled)
        self.core.quotas.storage = self._storage
        if step_ms:
            self.core.order.shift(step_ms)
        self._tell_accounts()
        for listener in self.on_core:
            listener(self.core, step_ms)
        self._drive(Tick())
        if earlier:
            carry_silences(self.core, earlier, step_ms)
        self.problem = None
        self.ready.set()

    async def _commit(self, core: Fleet | None) -> None:
        """Usage is stored with the charges that made it, so fair-share and the bills agree."""
        charges = any(type(each) is AttemptEnded for each in self.commits.records)
        if core and charges and (state := core.order_state()):
            self.commits.records.append(state)
        records = await self.commits.commit()
        self.jobs.on_stored(records)
        for listener in self.on_records:
            try:
                listener(records)
            except Exception:
                log.exception("a listener to the fleet's records failed")

    async def _write(self, records: list[Record]) -> None:
        stored = await self._store.write(partial(self._store.apply, records=records))
        if stored.refunded and self.core:
            self._drive_unasked(Refunded(stored.refunded))

    def _drive(self, event: Event) -> None:
        assert self.core is not None
        try:
            instructions = self.core.handle(self._now_ms(), event)
        except Refused:
            raise
        except Exception as error:  # The core may be half changed.
            raise self._fail(error) from error
        for instruction in instructions:
            if isinstance(instruction, Save):
                self.commits.records += instruction.records
                self.jobs.on_decided(instruction.records)
            elif isinstance(instruction, Send):
                self.commits.send_when_stored(instruction)
            else:
                self._wake_at(instruction.at_ms)
        if self.commits.due:
            self._work.set()

    def _drive_unasked(self, event: Event) -> None:
        with suppress(Unavailable):
            self._drive(event)

    def _wake_at(self, at_ms: int) -> None:
        if self._wake_ms is None or at_ms < self._wake_ms:  # An early tick does no harm.
            self._stop_timer()
            self._wake_ms = at_ms
            delay_s = (at_ms - self._now_ms() + 1) / 1000
            self._timer = asyncio.get_running_loop().call_later(delay_s, self._tick)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._wake_ms = None

    def _tick(self) -> None:
        self._stop_timer()
        self._drive_unasked(Tick())

    def _tell_accounts(self) -> None:
        if self.core:
            members = (each for each in self._accounts.all() if each.role != "site")
            tree = [Account(each.name, each.parent, each.shares) for each in members]
            self.core.order.set_accounts(tree)
            self.core.quotas.set(
                {
                    each.name: Quota(each.parent, each.budget_j, each.max_cores, each.max_time_ms)
                    for each in self._accounts.all()
                }
            )

    async def _running(self) -> None:
        if self.problem is _STARTING:
            await clock.wait_at_most(_START_WAIT_S, self.ready)
        if self.problem:
            raise self.problem.with_traceback(None)

    def _fail(self, error: Exception) -> Unavailable:
        if not isinstance(error, Unavailable):
            log.error("the fleet failed, and starts again from its store", exc_info=error)
            error = Unavailable("the coordinator met an error and is recovering; try again")
        elif str(error) != str(self.problem):
            log.error("%s", error)
        self._abandon(error)
        return error

    def _abandon(self, cause: Unavailable) -> None:
        self.core, self.problem = None, cause
        self.ready.clear()
        self._stop_timer()
        self.commits.abandon(cause)
        self._work.set()

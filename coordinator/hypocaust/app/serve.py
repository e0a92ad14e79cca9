"""The coordinator: the fleet, its API, a built-in site, and the link to every other site."""

import asyncio
import contextlib
import logging
import threading
from collections.abc import AsyncIterator, Callable
from functools import partial

from hypocaust.app.backend import join_coordinator_parts
from hypocaust.app.host import Foundation, Host, open_foundation
from hypocaust.app.options import ServeOptions
from hypocaust.base import clock
from hypocaust.base.errors import Failure
from hypocaust.base.home import Home
from hypocaust.core.fleet.config import FleetConfig
from hypocaust.core.site.events import Removed, Report
from hypocaust.policies import load_order
from hypocaust.policies.order import Order
from hypocaust.policies.order_file import resolve_order
from hypocaust.services.heaters import HeaterDirectory
from hypocaust.services.membership import Membership
from hypocaust.services.outlooks import tell_outlooks
from hypocaust.services.registry import MAIN_SITE
from hypocaust.services.relay import RemoteSites
from hypocaust.services.tariffs import TariffService
from hypocaust.store import standby
from hypocaust.store.store import Store
from hypocaust.transport.http import Port, standby_app
from hypocaust.wire.site import Grant, SiteReport

_SWEEP_EVERY_S = 3600

log = logging.getLogger(__name__)


class Coordinator(Host):
    """The host of `serve`. `real` is False where its heaters are simulated."""

    def __init__(
        self, options: ServeOptions, foundation: Foundation, order: Callable[[], Order], real: bool
    ) -> None:
        name = options.site_name
        config = FleetConfig(
            home_site=name,
            report_ms=round(options.report_s * 1000),
            silence_ms=round(options.silence_s * 1000),
        )
        membership = Membership(foundation.home, name, foundation.accounts, self._on_enrolment)
        super().__init__(options, foundation, HeaterDirectory(membership.admits), config, order)
        self.sites = RemoteSites(
            self.link, name, self.heaters, self._hear_site, self.fleet.jobs.on_output
        )
        self._tariffs = TariffService(options.prices, self.heaters) if options.prices else None
        tell_outlooks(self.heaters, self.fleet)
        self.parts = join_coordinator_parts(options, self.backend, membership, real)

    async def start_parts(self) -> None:
        parts, spawn = self.parts, self._spawn
        await parts.membership.look()  # before any heater is heard, or any alarm is raised
        spawn(parts.membership.run())
        spawn(parts.solar.run())
        spawn(parts.monitor.run())
        spawn(self._sweep_receipts())
        spawn(standby.keep_marking(self.backend.store, self.backend.home))
        if parts.monitor.writer:
            parts.monitor.follow_jobs()
        if self._tariffs:
            spawn(self._tariffs.run())

    def greeting(self) -> str:
        return f"{super().greeting()}; the status page is {self.url}/status"

    def _on_enrolment(self) -> None:
        membership = self.parts.membership
        for heater in list(self.heaters.values()):
            if not membership.admits(heater.site, heater.name):
                self.heaters.forget(heater.name)
                if heater.site == self.site.name:
                    self.site.tell(Removed(heater.name))
        self.fleet.enrol(membership.ratings())
        self.parts.monitor.watch.enrol(clock.now_ms(), membership.registry.heater_sites())

    def _enrolled(self) -> list[str]:
        sites = self.parts.membership.registry.heater_sites()
        return [heater for heater, site in sites.items() if site == MAIN_SITE]

    def _report(self, report: Report) -> None:
        if not report.own:  # the fleet's queue holds this site's local jobs too
            self.fleet.heard(self.site.name, report.report)

    def _hear_site(self, site: str, report: SiteReport) -> None:
        """A site elsewhere is believed only about the files that it has sent."""
        receipts, senders = self.backend.receipts, [f"site.{site}"]
        if not all(receipts.cover(senders, ending.uploads) for ending in report.endings):
            log.warning("site %s names files that the account %s has not sent", site, *senders)
            report.endings = [receipts.vet(senders, ending) for ending in report.endings]
        report.saved = [each for each in report.saved if receipts.cover(senders, each.checkpoint)]
        self.fleet.heard(site, report)

    async def _sweep_receipts(self) -> None:
        while True:
            with contextlib.suppress(OSError):
                await asyncio.to_thread(self.backend.receipts.sweep)
            await asyncio.sleep(_SWEEP_EVERY_S)

    def _grant(self, site: str, grant: Grant) -> None:
        if site == self.site.name:
            super()._grant(site, grant)
        else:
            self.sites.grant(site, grant)


@contextlib.asynccontextmanager
async def run_coordinator(
    options: ServeOptions, home: Home, real: bool = True
) -> AsyncIterator[Coordinator]:
    """Run a coordinator for the length of the block, which starts once it leads and listens."""
    usage = {"usage": options.usage} if options.usage else {}
    order = partial(load_order, *resolve_order(options.order, options.order_options | usage))
    order()  # A wrong one fails before anything listens.
    database = options.database.get_secret_value() if options.database else home.database_url
    lead = partial(_lead, database, standby.Sight(home, options.accept_missing_files))
    async with open_foundation(options, home, lead) as foundation:
        clock.adopt_step()  # It may have stood by for months.
        coordinator = Coordinator(options, foundation, order, real)
        await coordinator.start_parts()
        async with coordinator.running(coordinator.parts):
            yield coordinator


async def _lead(database: str, sight: standby.Sight, port: Port) -> Store:
    """Open the store. While another coordinator leads, answer the health routes and wait."""
    loop = asyncio.get_running_loop()
    answered, given_up = asyncio.Event(), threading.Event()

    def standing_by() -> None:
        if given_up.is_set():
            raise Failure("stopped while standing by")
        loop.call_soon_threadsafe(answered.set)

    opening = loop.run_in_executor(
        None, partial(Store, database, standing_by, may_lead=sight.may_lead)
    )
    opening.add_done_callback(lambda _: answered.set())
    try:
        await answered.wait()
        if not opening.done():
            cause = sight.problem or "another coordinator leads this database"
            log.info("%s; standing by at %s", cause, port.url)
            async with port.serving(standby_app(lambda: sight.problem)):
                await asyncio.wait([opening])
            log.info("taking over")
        return opening.result()
    except asyncio.CancelledError:
        given_up.set()
        with contextlib.suppress(Exception):
            (await opening).close()
        raise

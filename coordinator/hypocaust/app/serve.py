"""The coordinator: the fleet, its API, a built-in site, and the link to every other site."""

import asyncio
import contextlib
import logging
import threading
from collections.abc import AsyncIterator, Callable
from functools import partial

from hypocaust.app.host import Host, Queue, devices_broker
from hypocaust.app.lifetime import Work, background
from hypocaust.app.options import ServeOptions
from hypocaust.base import clock
from hypocaust.base.errors import Failure
from hypocaust.base.home import Home
from hypocaust.core.fleet.core import FleetConfig
from hypocaust.core.site.events import Report
from hypocaust.policies import load_order, load_policy
from hypocaust.policies.order_file import resolve_order
from hypocaust.services import ledger
from hypocaust.services import monitor as telemetry
from hypocaust.services import provisioning as provision
from hypocaust.services.relay import RemoteSites
from hypocaust.services.tariffs import Tariffs
from hypocaust.store import standby
from hypocaust.store.store import Store
from hypocaust.transport.http import Port, standby_app
from hypocaust.transport.mqtt import Broker
from hypocaust.wire.site import Grant, SiteReport

_PARTS = (provision.attach, ledger.attach, telemetry.attach)
_SWEEP_EVERY_S = 3600

log = logging.getLogger(__name__)


class Coordinator(Host):
    """Parts such as telemetry join it through a function `attach(coordinator)`."""

    real = True  # False where its heaters are simulated

    def __init__(
        self,
        options: ServeOptions,
        home: Home,
        port: Port,
        broker: Broker,
        store: Store,
        spawn: Callable[[Work], None],
    ) -> None:
        config = FleetConfig(
            home_site=options.site_name,
            report_ms=round(options.report_s * 1000),
            silence_ms=round(options.silence_s * 1000),
        )
        queue = Queue(store, config, options.order, options.order_options)
        super().__init__(options, home, port, broker, queue, spawn)
        self.options = options
        self.site.report = self._report
        self.sites = RemoteSites(
            self.link, options.site_name, self.heaters, self._hear_site, self.fleet.chunk
        )
        spawn(self._sweep_receipts())
        if options.prices:
            spawn(Tariffs(options.prices, self.heaters).run())

    def greeting(self) -> str:
        return f"{super().greeting()}; the status page is {self.url}/status"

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
async def coordinating(
    options: ServeOptions, home: Home, real: bool = True
) -> AsyncIterator[Coordinator]:
    """Runs for the length of the block. It enters once this coordinator leads and listens."""
    load_policy(options.policy, options.policy_options)
    usage = {"usage": options.usage} if options.usage else {}
    order, order_options = resolve_order(options.order, options.order_options | usage)
    load_order(order, order_options)
    options = options.model_copy(update={"order": order, "order_options": order_options})
    given = Broker.parse(options.broker.get_secret_value(), options.ca) if options.broker else None
    home.make()
    database = options.database.get_secret_value() if options.database else home.database_url
    async with contextlib.AsyncExitStack() as stack:
        port = Port(options.host, options.port, options.tls_cert, options.tls_key)
        stack.callback(port.close)
        sight = standby.Sight(home, options.accept_missing_files)
        store = stack.enter_context(await _lead(database, port, sight))
        clock.adopt_step()  # It may have stood by for months.
        broker = await stack.enter_async_context(devices_broker(given, home, port.url))
        spawn = await stack.enter_async_context(background())
        coordinator = Coordinator(options, home, port, broker, store, spawn)
        coordinator.real = real
        spawn(standby.keep_marking(store, home))
        for attach in _PARTS:
            attach(coordinator)
        await stack.enter_async_context(coordinator.running())
        yield coordinator


async def _lead(database: str, port: Port, sight: standby.Sight) -> Store:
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

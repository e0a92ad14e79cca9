"""A site on its building's own server. It needs the fleet only to be given the fleet's work."""

import contextlib
from collections.abc import AsyncIterator, Callable

from hypocaust.app.host import Host, Queue, devices_broker
from hypocaust.app.lifetime import Work, background
from hypocaust.app.options import SiteOptions
from hypocaust.base.home import Home
from hypocaust.core.fleet.core import FleetConfig
from hypocaust.core.site.events import Granted, Linked, Report
from hypocaust.policies import DEFAULT_ORDER, load_policy
from hypocaust.services.relay import RemoteFleet
from hypocaust.store.ledger.sql import book
from hypocaust.store.store import Store
from hypocaust.transport.blobs.client import BlobClient
from hypocaust.transport.http import Port
from hypocaust.transport.mqtt import Broker, Link


class Building(Host):
    def __init__(
        self,
        options: SiteOptions,
        home: Home,
        port: Port,
        broker: Broker,
        fleet_broker: Broker,
        store: Store,
        spawn: Callable[[Work], None],
    ) -> None:
        config = FleetConfig(options.name, own=True, report_ms=round(options.report_s * 1000))
        files = BlobClient(
            options.fleet_url.rstrip("/") + "/v1/blobs",
            token=options.fleet_token.get_secret_value(),
            ca=options.fleet_ca,
            patience_s=None,
        )
        queue = Queue(store, config, DEFAULT_ORDER)
        super().__init__(options, home, port, broker, queue, spawn, files)
        store.observers.append(book)
        self.uplink = Link(fleet_broker, f"uplink-{options.name}")
        self._remote = RemoteFleet(
            self.uplink,
            options.name,
            lambda grant: self.site.tell(Granted(grant)),
            self.site.publish,
        )
        self.site.report, self.site.relay = self._report, self._remote.relay
        self.uplink.on_connect(lambda: self.site.tell(Linked()))
        spawn(self.uplink.run())

    def _report(self, report: Report) -> None:
        if not report.own:
            self._remote.report(report.report)
            return
        for ending in report.report.endings:
            self.site.files.keep_own(ending.uploads)
        for saved in report.report.saved:
            self.site.files.keep_own(saved.checkpoint)
        self.fleet.heard(self.site.name, report.report)


@contextlib.asynccontextmanager
async def housing(options: SiteOptions, home: Home) -> AsyncIterator[Building]:
    """Runs for the length of the block, whether or not the fleet can be reached."""
    load_policy(options.policy, options.policy_options)
    given = Broker.parse(options.broker.get_secret_value(), options.ca) if options.broker else None
    url = options.fleet_broker.get_secret_value()
    fleet_broker = Broker.parse(url, options.fleet_ca if url.startswith("mqtts") else None)
    async with contextlib.AsyncExitStack() as stack:
        port = Port(options.host, options.port, options.tls_cert, options.tls_key)
        stack.callback(port.close)
        store = stack.enter_context(Store(home.make().database_url))
        broker = await stack.enter_async_context(devices_broker(given, home, port.url))
        spawn = await stack.enter_async_context(background())
        building = Building(options, home, port, broker, fleet_broker, store, spawn)
        await stack.enter_async_context(building.running())
        yield building

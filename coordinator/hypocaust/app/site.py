"""A site on its building's own server. It needs the fleet only to be given the fleet's work."""

import contextlib
from collections.abc import AsyncIterator
from functools import partial

from hypocaust.app.host import Foundation, Host, open_foundation
from hypocaust.app.options import SiteOptions
from hypocaust.base.home import Home
from hypocaust.core.fleet.config import FleetConfig
from hypocaust.core.site.events import Granted, Linked, Report
from hypocaust.policies import DEFAULT_ORDER, load_order
from hypocaust.services.heaters import HeaterDirectory
from hypocaust.services.relay import RemoteFleet
from hypocaust.store.store import Store
from hypocaust.transport.blobs.client import BlobClient
from hypocaust.transport.http import Port
from hypocaust.transport.mqtt import Broker, Link


class SiteServer(Host):
    """The host of `site`. Its own queue holds only the building's local jobs."""

    def __init__(self, options: SiteOptions, foundation: Foundation, fleet_broker: Broker) -> None:
        config = FleetConfig(options.name, own=True, report_ms=round(options.report_s * 1000))
        files = BlobClient(
            options.fleet_url.rstrip("/") + "/v1/blobs",
            token=options.fleet_token.get_secret_value(),
            ca=options.fleet_ca,
            patience_s=None,
        )
        uplink = Link(fleet_broker, f"uplink-{options.name}")
        self._remote = RemoteFleet(
            uplink,
            options.name,
            lambda grant: self.site.tell(Granted(grant)),
            lambda heater, leaf, payload: self.site.publish(heater, leaf, payload),
        )
        order, relay = partial(load_order, DEFAULT_ORDER), self._remote.relay
        super().__init__(options, foundation, HeaterDirectory(), config, order, files, relay)
        uplink.on_connect(lambda: self.site.tell(Linked()))
        foundation.spawn(uplink.run())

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
async def run_site(options: SiteOptions, home: Home) -> AsyncIterator[SiteServer]:
    """Run a site for the length of the block, whether or not the fleet can be reached."""
    url = options.fleet_broker.get_secret_value()
    fleet_broker = Broker.parse(url, options.fleet_ca if url.startswith("mqtts") else None)

    async def open_store(_: Port) -> Store:
        return Store(home.database_url)

    async with open_foundation(options, home, open_store) as foundation:
        server = SiteServer(options, foundation, fleet_broker)
        async with server.running():
            yield server

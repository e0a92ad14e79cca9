"""What `serve` and `site` have in common: a store, a queue, an API, and one site with its broker.

In `serve` the queue is the fleet's. In `site` it holds that building's local jobs.
"""

import asyncio
import contextlib
import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hypocaust.api.app import create_app
from hypocaust.api.backend import CoordinatorParts
from hypocaust.app.backend import join_backend, run_chores
from hypocaust.app.lifetime import Work, background, run_until_signal
from hypocaust.app.options import HostOptions
from hypocaust.base import clock
from hypocaust.base.home import Home, write_private
from hypocaust.core.fleet.config import FleetConfig
from hypocaust.core.known_heater import KnownHeater
from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.core import Site
from hypocaust.core.site.events import Granted, Report
from hypocaust.policies import load_policy
from hypocaust.policies.order import Order
from hypocaust.services.fleet import FleetService
from hypocaust.services.health import Health
from hypocaust.services.heaters import HeaterDirectory
from hypocaust.services.homeassistant.announcer import Announcer
from hypocaust.services.homeassistant.presence import Presence
from hypocaust.services.site import SiteService
from hypocaust.store.accounts import Accounts
from hypocaust.store.retention import Retention
from hypocaust.store.store import Store
from hypocaust.transport import local_broker
from hypocaust.transport.blobs.client import BlobClient
from hypocaust.transport.blobs.keys import AgentKeys
from hypocaust.transport.blobs.routes import agent_routes
from hypocaust.transport.blobs.site import SiteFiles
from hypocaust.transport.http import Port, add_health
from hypocaust.transport.mqtt import Broker, Link
from hypocaust.wire.heater import Pull
from hypocaust.wire.site import Grant
from hypocaust.wire.work import File

_END_WITHIN_S = 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Foundation:
    """What must be open before a host is built, and is closed after it has stopped."""

    home: Home
    port: Port
    store: Store
    accounts: Accounts
    broker: Broker  # the devices'
    spawn: Callable[[Work], None]


@contextlib.asynccontextmanager
async def open_foundation(
    options: HostOptions, home: Home, open_store: Callable[[Port], Awaitable[Store]]
) -> AsyncIterator[Foundation]:
    load_policy(options.policy, options.policy_options)  # A wrong one fails before all else.
    given = Broker.parse(options.broker.get_secret_value(), options.ca) if options.broker else None
    home.make()
    with (
        contextlib.closing(
            Port(options.host, options.port, options.tls_cert, options.tls_key)
        ) as port,
        await open_store(port) as store,
    ):
        async with _devices_broker(given, home, port.url) as broker, background() as spawn:
            try:
                yield Foundation(home, port, store, Accounts(store), broker, spawn)
            finally:
                store.begin_stopping()


class Host(ABC):
    """A queue and a site, joined. A subclass says where the site's reports go."""

    def __init__(
        self,
        options: HostOptions,
        foundation: Foundation,
        heaters: HeaterDirectory,
        config: FleetConfig,
        order: Callable[[], Order],
        fleet_files: BlobClient | None = None,
        relay: Callable[[str, str, bytes], None] | None = None,
    ) -> None:
        name, home, store = config.home_site, foundation.home, foundation.store
        self.home, self.url, self.heaters = home.path, foundation.port.url, heaters
        self.link = Link(foundation.broker, f"site-{name}")
        self._options, self._port, self._spawn = options, foundation.port, foundation.spawn

        policy = partial(load_policy, options.policy, options.policy_options)
        self.fleet = FleetService(store, foundation.accounts, self._grant, config, policy, order)
        self.backend = join_backend(home, store, foundation.accounts, self.fleet, heaters)
        blobs = self.backend.blobs
        files = SiteFiles(
            home.path / "cache", lambda event: self.site.tell(event), own=blobs, fleet=fleet_files
        )
        self.backend.storage.on_delete.append(files.forget)
        cached = [File(digest, digest, size) for digest, size in files.cached().items()]
        core = Site(_site_config(options), policy().site, _next_boot(home.path), cached)
        self.site: SiteService = SiteService(
            name, core, self.link, heaters, files, self._report, self.fleet.jobs.on_output, relay
        )
        self.health = Health(store, [blobs, files.brought], self.fleet, lambda: self.link.connected)

    def greeting(self) -> str:
        return f"serving at {self.url} as site {self.site.name}, with its state in {self.home}"

    @contextlib.asynccontextmanager
    async def running(self, parts: CoordinatorParts | None = None) -> AsyncIterator[None]:
        options, site = self._options, self.site
        app = create_app(self.backend, parts, self.health)
        app.include_router(agent_routes(site.files, AgentKeys(self.link).check, site.needs))
        add_health(app, self.health.problems)
        kept = options.keep_logs_days, options.keep_results_days, options.keep_datasets_days
        self._announce_heaters()
        self._spawn(self._follow_clock())
        self._spawn(self.fleet.run())
        self._spawn(run_chores(self.backend, Retention(*kept)))
        self._spawn(self._run_site())
        try:
            async with self._port.serving(app):
                trusted = str(options.tls_cert.absolute()) if options.tls_cert else None
                self.access = await asyncio.to_thread(self.backend.publish, self.url, trusted)
                try:
                    yield
                finally:
                    self.fleet.jobs.end_long_polls()
        finally:
            await self.site.files.close()

    async def _follow_clock(self) -> None:
        with clock.telling_steps(self.heaters.stepped):
            await clock.follow()

    async def _run_site(self) -> None:
        await clock.wait_at_most(10, self.fleet.ready)  # or the site's first report would be lost
        self._spawn(self.link.run())
        await self.site.run()

    @abstractmethod
    def _report(self, report: Report) -> None: ...

    def _grant(self, site: str, grant: Grant) -> None:
        asyncio.get_running_loop().call_soon(self.site.tell, Granted(grant, self.fleet.config.own))

    def _announce_heaters(self) -> None:
        announcer = Announcer(self.link, most=self._options.home_assistant_heaters)

        def on_pull(heater: KnownHeater, pull: Pull) -> None:
            if heater.site == self.site.name:
                announcer.pulled(heater.name, pull)

        self.heaters.on_pull.append(on_pull)
        self.heaters.on_forget.append(lambda heater: announcer.forget(heater.name))
        self._spawn(announcer.run())
        if self._options.home_assistant_heaters:
            self._spawn(Presence(self.link, self.site.name, self.heaters, self._enrolled).run())

    def _enrolled(self) -> list[str]:
        """The heaters that belong on this host's broker. Only the coordinator has a registry."""
        return []


def serve_until_signal(service: contextlib.AbstractAsyncContextManager[Host]) -> None:
    async def serve() -> None:
        async with service as host:
            log.info("%s", host.greeting())
            await asyncio.Future()

    run_until_signal(serve(), _END_WITHIN_S)  # which is safe, since it is built to be killed


@contextlib.asynccontextmanager
async def _devices_broker(given: Broker | None, home: Home, url: str) -> AsyncIterator[Broker]:
    """The broker that was given, or else an embedded one that agents on this machine can find."""
    if given:
        local_broker.forget_broker(home)
        yield given
        return
    from hypocaust.transport.embedded import embedded_broker

    earlier = local_broker.saved_broker(home)
    async with embedded_broker(Broker.parse(earlier.url) if earlier else None) as broker:
        local_broker.LocalBroker(broker.secret_url(), url).save(home)
        yield broker


def _site_config(options: HostOptions) -> SiteConfig:
    report_ms = round(options.report_s * 1000)
    return SiteConfig(
        disk_bytes=round(options.disk_gb * 10**9),
        report_ms=report_ms,
        retry_ms=min(report_ms, SiteConfig().retry_ms),
        meter_ms=10 * report_ms,
        local_delay_ms=round(options.local_delay_s * 1000),
        cap_w=options.power_cap_w,
    )


def _next_boot(home: Path) -> int:
    """The site's boot number. The clock raises it on a new disk, and the file without a clock."""
    file, boot = home / "boot", clock.now_ms()
    with contextlib.suppress(OSError, ValueError):
        boot = max(boot, int(file.read_text()) + 1)
    with contextlib.suppress(OSError):
        write_private(file, str(boot))
    return boot

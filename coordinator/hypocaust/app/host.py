"""What `serve` and `site` have in common: a store, a queue, an API, and one site with its broker.

In `serve` the queue is the fleet's. In `site` it holds that building's local jobs.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastapi import FastAPI

from hypocaust.api.app import create_app
from hypocaust.api.backend import Backend
from hypocaust.app.lifetime import Work
from hypocaust.app.options import HostOptions
from hypocaust.base import clock
from hypocaust.base.home import Home, write_private
from hypocaust.core.fleet.core import FleetConfig
from hypocaust.core.site.core import Site, SiteConfig
from hypocaust.core.site.events import Granted
from hypocaust.policies import load_policy
from hypocaust.services import health, upkeep
from hypocaust.services.fleet import FleetService
from hypocaust.services.heaters import Heater, HeaterDirectory
from hypocaust.services.homeassistant.announcer import Announcer
from hypocaust.services.site import SiteService
from hypocaust.store.accounts import Accounts
from hypocaust.store.blobs.store import BlobStore
from hypocaust.store.retention import Retention
from hypocaust.store.store import Store
from hypocaust.transport import local_broker
from hypocaust.transport.blobs.client import BlobClient
from hypocaust.transport.blobs.keys import AgentKeys
from hypocaust.transport.blobs.routes import agent_routes
from hypocaust.transport.blobs.site import SiteFiles
from hypocaust.transport.http import Port, add_health
from hypocaust.transport.mqtt import Broker, Link
from hypocaust.wire.site import Grant
from hypocaust.wire.work import File


@dataclass
class Queue:
    """How a host's queue is to be set up."""

    store: Store
    config: FleetConfig
    order: str
    order_options: dict[str, Any] | None = None


class Host:
    """Build it, join its loose ends, then enter `running`."""

    def __init__(
        self,
        options: HostOptions,
        home: Home,
        port: Port,
        broker: Broker,
        queue: Queue,
        spawn: Callable[[Work], None],
        fleet_files: BlobClient | None = None,
    ) -> None:
        name = queue.config.home_site
        self.home, self.url, self.store, self.spawn = home.path, port.url, queue.store, spawn
        self.heaters = HeaterDirectory()
        self.link = Link(broker, f"site-{name}")
        self._options, self._port = options, port

        accounts, blobs = Accounts(self.store), BlobStore(home.blobs)
        self.fleet = FleetService(
            self.store,
            accounts,
            send=self._grant,
            config=queue.config,
            policy=options.policy,
            order=queue.order,
            policy_options=options.policy_options,
            order_options=queue.order_options,
        )
        self.backend = Backend(home, self.store, accounts, self.fleet, blobs, self.heaters)
        files = SiteFiles(
            home.path / "cache", lambda event: self.site.tell(event), own=blobs, fleet=fleet_files
        )
        self.backend.storage.on_delete.append(files.forget)
        cached = [File(digest, digest, size) for digest, size in files.cached().items()]
        policy = load_policy(options.policy, options.policy_options).site
        core = Site(_site_config(options), policy, _next_boot(home.path), cached)
        self.site: SiteService = SiteService(name, core, self.link, self.heaters, files)
        self.site.output = self.fleet.chunk

        self.app: FastAPI = create_app(self.backend)
        self.app.include_router(agent_routes(files, AgentKeys(self.link).check, self.site.needs))
        self._trials = health.database_trial(self.store), health.files_trial([blobs, files.brought])
        add_health(self.app, self.problems)

    def greeting(self) -> str:
        return f"serving at {self.url} as site {self.site.name}, with its state in {self.home}"

    async def problems(self) -> list[str]:
        tried = await asyncio.gather(*(trial.problem() for trial in self._trials))
        found = [problem for problem in tried if problem]
        found += [] if self.link.connected else ["no link to the broker"]
        return [*found, "the queue is not running"] if self.fleet.problem else found

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        options = self._options
        kept = options.keep_logs_days, options.keep_results_days, options.keep_datasets_days
        self._announce_heaters()
        self.spawn(self._follow_clock())
        self.spawn(self.fleet.run())
        self.spawn(self._run_site())
        self.spawn(upkeep.run(self.backend, Retention(*kept)))
        try:
            async with self._port.serving(self.app):
                trusted = str(options.tls_cert.absolute()) if options.tls_cert else None
                self.access = await asyncio.to_thread(self.backend.publish, self.url, trusted)
                try:
                    yield
                finally:
                    self.fleet.end_long_polls()
        finally:
            await self.site.files.close()

    async def _follow_clock(self) -> None:
        with clock.telling_steps(self.heaters.stepped):
            await clock.follow()

    async def _run_site(self) -> None:
        with contextlib.suppress(TimeoutError):  # or the site's first report would be lost
            await asyncio.wait_for(self.fleet.ready.wait(), 10)
        self.spawn(self.link.run())
        await self.site.run()

    def _grant(self, site: str, grant: Grant) -> None:
        asyncio.get_running_loop().call_soon(self.site.tell, Granted(grant, self.fleet.config.own))

    def _announce_heaters(self) -> None:
        announcer = Announcer(self.link, most=self._options.home_assistant_heaters)

        def pulled(heater: Heater) -> None:
            if heater.pull and heater.site == self.site.name:
                announcer.pulled(heater.name, heater.pull)

        self.heaters.on_pull(pulled)
        self.heaters.on_forget(lambda heater: announcer.forget(heater.name))
        self.spawn(announcer.run())


@contextlib.asynccontextmanager
async def devices_broker(given: Broker | None, home: Home, url: str) -> AsyncIterator[Broker]:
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
    """The clock keeps it rising on a new disk, and the file when the clock is wrong."""
    file, boot = home / "boot", clock.now_ms()
    with contextlib.suppress(OSError, ValueError):
        boot = max(boot, int(file.read_text()) + 1)
    with contextlib.suppress(OSError):
        write_private(file, str(boot))
    return boot

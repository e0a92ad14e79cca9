"""A real store, fleet and API on loopback, in a thread, with a site that tests play by hand."""

import asyncio
import itertools
import json
import threading
from concurrent.futures import Future
from functools import partial

import httpx

from hypocaust.api.app import create_app
from hypocaust.app.backend import join_backend, join_coordinator_parts, run_chores
from hypocaust.app.options import ServeOptions
from hypocaust.client import Client
from hypocaust.core.fleet.config import FleetConfig
from hypocaust.policies import load_order, load_policy
from hypocaust.services.fleet import FleetService
from hypocaust.services.health import Health
from hypocaust.services.heaters import HeaterDirectory
from hypocaust.services.membership import Membership
from hypocaust.store.accounts import Account, Accounts
from hypocaust.store.retention import Retention
from hypocaust.store.store import Store
from hypocaust.transport.http import Port
from hypocaust.wire.heater import Answer, Pull, Settings
from hypocaust.wire.site import Offer, Rating, SiteReport
from hypocaust.wire.work import AttemptStatus, Ending, File
from hypocaust_firmware.wire import settings as rules
from tests.support import until

_boots = itertools.count(1)


def echo(attempt):
    return Ending(attempt.id, "completed", "", 0, f"{attempt.id.instance}\n", heater="tank")


class ScriptedSite:
    """Starts what it is granted, and ends it with `script(attempt)` unless that gives None."""

    def __init__(self, script=echo, cores=4):
        self.script, self.cores, self.fleet = script, cores, None
        self.name, self.grants, self.held = "home", [], {}
        self._boot, self._seq, self._seen = next(_boots), itertools.count(1), (0, 0)

    def send(self, site, grant):
        self.grants.append(grant)
        if site == self.name:
            asyncio.get_running_loop().call_soon(self._take, grant)

    def _take(self, grant):
        self._seen = grant.epoch, grant.seq
        for stop in grant.stops:
            self.held.pop(stop.id, None)
        self.held |= {attempt.id: attempt for attempt in grant.attempts}
        if grant.attempts or grant.stops:
            endings = [self.script(attempt) for attempt in grant.attempts if self.script]
            started = [AttemptStatus(attempt.id, "tank") for attempt in grant.attempts]
            self.report(*filter(None, endings), started=started)

    def report(self, *endings, started=()):
        for ending in endings:
            self.held.pop(ending.id, None)
        free = max(0, self.cores - len(self.held))
        offer = Offer("tank", 0, (free,) * 4, free, 10**12, False, 40_000, 60_000, 1, 10, 0)
        report = SiteReport(
            *(self._boot, next(self._seq), *self._seen, offer.slots, [offer] if free else []),
            disk_bytes=10**12,
            free_bytes=10**12,
            started=list(started),
            endings=list(endings),
            ratings=[Rating("tank", 1, self.cores, 10**7, 10**8)],  # scripts take no time
        )
        self.fleet.heard(self.name, report)


class Api:
    """Use it as a context manager. It publishes itself in `home`, so commands find it.

    With `rates` it has a coordinator's parts too, which do not run by themselves.
    """

    def __init__(
        self,
        home,
        database=None,
        order="qarnot",
        script=echo,
        tls=(None, None),
        rates=None,
        **config,
    ):
        self.home, self.site, self._tls = home.make(), ScriptedSite(script), tls
        self._database = database or home.database_url
        self._order, self._config = order, FleetConfig(**config)
        self._rates, self._opened = rates, []

    def __enter__(self):
        self.store = Store(self._database)
        ready = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(ready)), daemon=True)
        self._thread.start()
        ready.result(60)
        self.http, self.client = self.connect(self.token), self.client_of(self.token)
        return self

    def __exit__(self, *_):
        for each in self._opened:
            each.close()
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        self.store.close()

    async def _serve(self, ready):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        self.accounts, self.heaters = Accounts(self.store), HeaterDirectory()
        choices = partial(load_policy, "standard"), partial(load_order, self._order)
        self.fleet = self.site.fleet = FleetService(
            self.store, self.accounts, self.site.send, self._config, *choices
        )
        self.backend = join_backend(self.home, self.store, self.accounts, self.fleet, self.heaters)
        self.blobs, self.parts = self.backend.blobs, None
        if self._rates:
            members = Membership(self.home, "home", self.accounts, lambda: None)
            self.parts = join_coordinator_parts(
                ServeOptions(rates=self._rates), self.backend, members
            )
        self.heaters.add_site("home", self._patch)
        health = Health(self.store, [self.blobs], self.fleet, lambda: True)
        self.app = create_app(self.backend, self.parts, health)
        port = Port("127.0.0.1", 0, *self._tls)
        work = asyncio.gather(self.fleet.run(), run_chores(self.backend, Retention(*[10**5] * 3)))
        async with port.serving(self.app):
            await self.fleet.ready.wait()
            self.site.report()
            self.url, cert = port.url, self._tls[0]
            self.token = self.backend.publish(port.url, cert and str(cert)).token
            ready.set_result(None)
            await self._stop.wait()
            self.fleet.jobs.end_long_polls()
        port.close()
        work.cancel()
        await asyncio.gather(work, return_exceptions=True)

    def on_loop(self, function, *arguments):
        async def call():
            return function(*arguments)

        return asyncio.run_coroutine_threadsafe(call(), self._loop).result(60)

    def connect(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        self._opened.append(httpx.Client(base_url=self.url, headers=headers, verify=False))
        return self._opened[-1]

    def client_of(self, token):
        self._opened.append(Client(self.url, token))
        return self._opened[-1]

    def account(self, name, role="customer", **grants):
        """Create an account and return a token."""
        self.accounts.add(Account(name, role, **grants))
        return self.accounts.issue_token(name)[1]

    def file(self, name, content):
        """A result file, as a site would have delivered it."""
        return File(name, self.blobs.add_bytes(content), len(content))

    def hold(self):
        """From now on, attempts run until the test ends them."""
        self.site.script = None

    def running(self, job, count=1):
        until(lambda: self.client.job(job).running == count, f"{count} instances to run")
        return self.on_loop(lambda: [each for each in self.site.held if each.job == job])

    def add_heater(self, name, kind="room"):
        """A controller that judges patches by the firmware's own rules."""
        pull = Pull(1, 1, 3_600_000, kind, 1, 4, 1, 4, 10**6, 10, 10**6, 18_500, 20_000, 1)
        self.on_loop(self.heaters.settled, "home", name, Settings(0, rules.defaults(kind)))
        self.on_loop(self.heaters.pulled, "home", name, pull)

    def _patch(self, name, leaf, payload):
        patch, heater = json.loads(payload), self.heaters[name]
        revision, settings = heater.settings.revision, heater.settings.settings
        try:
            changed = rules.patched(settings, patch["changes"], heater.pull.kind, 0)
            answer = Settings(revision + 1, changed, Answer(patch["id"], True))
        except ValueError as error:
            answer = Settings(revision, settings, Answer(patch["id"], False, str(error)))
        self._loop.call_soon(self.heaters.settled, "home", name, answer)
        return True

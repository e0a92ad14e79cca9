"""Joins the parts behind an API, and runs their chores."""

import asyncio

from hypocaust.api.backend import Backend, CoordinatorParts
from hypocaust.app.options import ServeOptions
from hypocaust.base.home import Home
from hypocaust.core.ledger.core import Ledger
from hypocaust.core.telemetry.energy import Energy
from hypocaust.services.expiry import Expiry
from hypocaust.services.fleet import FleetService
from hypocaust.services.gathering import Gatherer
from hypocaust.services.heaters import HeaterDirectory
from hypocaust.services.influx.database import Database
from hypocaust.services.influx.writer import Writer
from hypocaust.services.membership import Membership
from hypocaust.services.monitor import Monitor
from hypocaust.services.settings_copies import SettingsCopies
from hypocaust.services.solar import SolarService
from hypocaust.services.storage import StorageKeeper
from hypocaust.services.terms import TermsKeeper
from hypocaust.services.updates import UpdateStatuses
from hypocaust.store.accounts import Accounts
from hypocaust.store.blobs.receipts import Receipts
from hypocaust.store.blobs.store import BlobStore
from hypocaust.store.ledger.sql import book
from hypocaust.store.retention import Retention
from hypocaust.store.store import Store

_RECEIPTS_KEPT_S = 86_400  # as long as a file waits to be claimed


def join_backend(
    home: Home, store: Store, accounts: Accounts, fleet: FleetService, heaters: HeaterDirectory
) -> Backend:
    store.observers.append(book)
    blobs = BlobStore(home.blobs)
    storage = StorageKeeper(store, accounts, fleet, blobs)
    receipts = Receipts(blobs.root / "receipts", _RECEIPTS_KEPT_S)
    return Backend(home, store, accounts, fleet, blobs, heaters, storage, receipts)


async def run_chores(backend: Backend, keep: Retention) -> None:
    """Copy heaters' settings, count storage, gather inputs and clear out the old.

    Start it before any link.
    """
    await asyncio.gather(
        SettingsCopies(backend.store, backend.heaters).run(),
        backend.storage.run(),
        Gatherer(backend.store, backend.fleet, backend.blobs).run(),
        Expiry(backend.store, backend.blobs, keep).run(),
    )


def join_coordinator_parts(
    options: ServeOptions, backend: Backend, membership: Membership, real: bool = True
) -> CoordinatorParts:
    """`real` is False where the heaters are simulated."""
    store, fleet, heaters = backend.store, backend.fleet, backend.heaters
    solar = SolarService(store, fleet, options.rates, options.solar_forecast)
    terms = TermsKeeper(store, backend.accounts, options.rates)
    writer = Writer(Database.parse(options.influx.get_secret_value())) if options.influx else None
    energy = Energy(Ledger(resumed=True), options.rates, solar.feed.pool)
    monitor = Monitor(backend.home.path, fleet, heaters, energy, writer, real)
    updates = UpdateStatuses()
    heaters.on_update_status.append(updates.hear)
    return CoordinatorParts(membership, monitor, solar, terms, updates)

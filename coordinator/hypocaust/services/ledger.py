"""Joins the ledger, the rates and the solar forecasts to a coordinator."""

from pathlib import Path
from typing import TYPE_CHECKING

from hypocaust.api.backend import Backend
from hypocaust.base.clock import now_ms
from hypocaust.core.ledger.pool import Pool
from hypocaust.core.ledger.rates import Rates
from hypocaust.core.ledger.statement import DAY_MS
from hypocaust.services.solar import SolarService
from hypocaust.store.ledger import sql
from hypocaust.store.ledger.terms import Terms

if TYPE_CHECKING:
    from hypocaust.app.serve import Coordinator


def join(backend: Backend, rates: Rates, forecast_file: Path | None) -> SolarService:
    pool = Pool(shared=rates.pool_fee is not None)
    solar = SolarService(backend.store, backend.fleet, pool, forecast_file)
    backend.store.observers.append(sql.book)
    for part in (_follow_terms(backend, rates), pool, solar):
        backend.provide(part)
    return solar


def _follow_terms(backend: Backend, rates: Rates) -> Terms:
    """Record the rates, the heaters' owners and the accounts' parents, now and at each change."""
    store, terms = backend.store, Terms({})

    def note() -> None:
        with store.writing() as connection:  # which also makes callers take turns
            changes = terms.changes(now_ms() // DAY_MS, rates, backend.accounts.all())
            sql.save_terms(connection, changes)
            terms.histories = terms.histories | changes  # a statement may be reading the old

    def load() -> None:
        with store.reading() as connection:
            terms.histories = sql.load_terms(connection).histories
        note()

    load()
    backend.accounts.on_change.append(note)
    store.on_restore.append(load)
    return terms


def attach(coordinator: "Coordinator") -> None:
    options = coordinator.options
    coordinator.spawn(join(coordinator.backend, options.rates, options.solar_forecast).run())

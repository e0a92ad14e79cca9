"""Joins the ledger, the rates and the solar forecasts to a coordinator."""

from pathlib import Path
from typing import TYPE_CHECKING

from hypocaust.api.backend import Backend
from hypocaust.ledger import sql
from hypocaust.ledger.pool import Pool
from hypocaust.ledger.rates import Rates
from hypocaust.solar.service import SolarService

if TYPE_CHECKING:
    from hypocaust.service.coordinator import Coordinator


def join(backend: Backend, rates: Rates, forecast_file: Path | None) -> SolarService:
    pool = Pool(shared=rates.pool_fee is not None)
    solar = SolarService(backend.store, backend.fleet, pool, forecast_file)
    backend.store.observers.append(sql.book)
    for part in (rates, pool, solar):
        backend.provide(part)
    return solar


def attach(coordinator: "Coordinator") -> None:
    options = coordinator.options
    coordinator.spawn(join(coordinator.backend, options.rates, options.solar_forecast).run())

"""Bills, refunds and the solar accounts, for whole days of UTC."""

from contextlib import suppress
from datetime import UTC, date, datetime
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query

from hypocaust.api.access import Observer, Services
from hypocaust.api.backend import Backend
from hypocaust.api.routes.heaters import Viewer
from hypocaust.api.views import Person, find_job
from hypocaust.errors import BadInput
from hypocaust.ledger import sql
from hypocaust.ledger.rates import Rate, Rates
from hypocaust.ledger.statement import (
    Figure,
    Period,
    SolarStatement,
    Statement,
    priced,
    solar_statement,
)
from hypocaust.store.accounts import AccountName

router = APIRouter(prefix="/statements", tags=["energy"])


async def _period(first_day: date | None = None, last_day: date | None = None) -> Period:
    """By default it ends today, and starts on the first of the month in which it ends."""
    last_day = last_day or datetime.now(UTC).date()
    first_day = first_day or last_day.replace(day=1)
    if first_day > last_day:
        raise BadInput(f"the period starts on {first_day}, after its last day, {last_day}")
    return Period(first_day, last_day)


Days = Annotated[Period, Depends(_period)]
Subject = Annotated[AccountName | None, Query()]
OtherRate = Annotated[Rate | None, Query(description="Money for a kWh, in place of the set rate.")]


@router.get("/bill")
async def get_bill(
    backend: Services,
    caller: Person,
    period: Days,
    account: Subject = None,
    job: Annotated[int | None, Query(ge=0, le=2**53)] = None,
    rate: OtherRate = None,
) -> Statement:
    """An account's jobs, or one job's attempts. With neither, an operator gets every account."""
    items: Literal["account", "job", "attempt"]
    subject = account or (None if caller.sees_everything else caller.name)
    if job is not None:
        await find_job(backend, caller, job, data=False)
        subject, items, query = f"job {job}", "attempt", partial(sql.by_attempt, job=job)
    elif subject is None:
        items, query = "account", partial(sql.by_account)
    elif backend.accounts.get(subject) and (caller.sees_everything or subject == caller.name):
        items, query = "job", partial(sql.by_job, account=subject)
    else:
        raise HTTPException(404, f"there is no account called {subject}")
    figures = await backend.store.read(lambda connection: query(connection, period))
    rate = _rates(backend).bill if rate is None else rate
    return Statement("bill", subject, items, *period, rate, *priced(figures, False, rate))


@router.get("/refund")
async def get_refund(
    backend: Services, caller: Viewer, period: Days, home: Subject = None, rate: OtherRate = None
) -> Statement:
    """`home` is a household's account, or one heater. Without it, an operator gets every home."""
    home = home or (None if caller.sees_everything else caller.name)
    account = backend.accounts.get(home) if home else None
    heaters: tuple[str, ...] | None = None
    if account and account.role == "household" and (caller.sees_everything or home == caller.name):
        heaters = account.heaters
    elif home:
        known = caller.sees_heater(home) and (
            home in backend.heaters or await backend.store.read(partial(sql.knows, heater=home))
        )
        if not known:
            raise HTTPException(404, f"there is no household or heater called {home}")
        heaters = (home,)
    figures = await backend.store.read(lambda reader: sql.by_heater(reader, period, heaters))
    figures = figures if home else _by_home(backend, figures)
    rate = _rates(backend).refund if rate is None else rate
    items: Literal["heater", "home"] = "heater" if home else "home"
    return Statement("refund", home, items, *period, rate, *priced(figures, True, rate))


@router.get("/solar")
async def get_solar_statement(backend: Services, _: Observer, period: Days) -> SolarStatement:
    """Where each site's electricity came from, taking the forecast for what its panels gave."""
    sites = await backend.store.read(lambda connection: sql.by_site(connection, period))
    return solar_statement(sites, period, _rates(backend))


def _rates(backend: Backend) -> Rates:
    with suppress(HTTPException):  # a site's own API has none
        return backend.part(Rates)
    return Rates()


def _by_home(backend: Backend, figures: list[Figure]) -> list[Figure]:
    """A heater that several accounts may see counts once: for the first open one by name."""
    accounts = sorted(backend.accounts.all(), key=lambda account: account.closed)
    homes = {heater: account.name for account in reversed(accounts) for heater in account.heaters}
    return sorted(
        figure._replace(item=homes[figure.item])
        if figure.item in homes
        else figure._replace(name="a heater of no household")
        for figure in figures
    )

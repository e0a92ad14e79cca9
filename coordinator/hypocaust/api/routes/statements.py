"""Bills, refunds and the solar accounts, for whole days of UTC."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from sqlalchemy import Connection

from hypocaust.api.access import Observer, Services
from hypocaust.api.backend import CoordinatorParts
from hypocaust.api.routes.heaters import Viewer
from hypocaust.api.views import Person, find_job
from hypocaust.base.errors import BadInput
from hypocaust.core.ledger.rates import Rate, Rates
from hypocaust.core.ledger.statement import (
    Figure,
    Line,
    Period,
    SolarStatement,
    Statement,
    priced,
    solar_statement,
)
from hypocaust.store.accounts import AccountName
from hypocaust.store.ledger import sql
from hypocaust.store.ledger.terms import Terms

router = APIRouter(prefix="/statements", tags=["energy"])


async def _terms(backend: Services, request: Request) -> Terms:
    parts: CoordinatorParts | None = request.app.state.coordinator
    if parts:
        return parts.terms.terms
    # A site's own API has no rates, and keeps no history.
    return Terms(Terms({}).changes(0, Rates(), backend.accounts.all()))


async def _period(first_day: date | None = None, last_day: date | None = None) -> Period:
    """By default it ends today, and starts on the first of the month in which it ends."""
    last_day = last_day or datetime.now(UTC).date()
    first_day = first_day or last_day.replace(day=1)
    if first_day > last_day:
        raise BadInput(f"the period starts on {first_day}, after its last day, {last_day}")
    return Period(first_day, last_day)


_Query = Callable[[Connection, Period], list[Figure]]
KeptTerms = Annotated[Terms, Depends(_terms)]
Days = Annotated[Period, Depends(_period)]
Subject = Annotated[AccountName | None, Query()]
OtherRate = Annotated[Rate | None, Query(description="Money for a kWh, in place of the set rate.")]


@router.get("/bill")
async def get_bill(
    backend: Services,
    terms: KeptTerms,
    caller: Person,
    period: Days,
    account: Subject = None,
    job: Annotated[int | None, Query(ge=0, le=2**53)] = None,
    rate: OtherRate = None,
) -> Statement:
    """An account's jobs and the accounts under it, or one job's attempts.

    With neither, an operator gets every account, each with only its own jobs.
    """
    items: Literal["account", "job", "attempt"]
    subject = account or (None if caller.sees_everything else caller.name)
    query: _Query
    if job is not None:
        await find_job(backend, caller, job, data=False)
        subject, items, query = f"job {job}", "attempt", partial(sql.by_attempt, job=job)
    elif subject is None:
        items, query = "account", sql.by_account
    elif backend.accounts.get(subject) and (caller.sees_everything or subject == caller.name):
        items, query = "job", partial(_of_family, terms, subject)
    else:
        raise HTTPException(404, f"there is no account called {subject}")
    spans = terms.spans(period, "rate", "parent")
    rates = {span: terms.rates(span).bill if rate is None else rate for span in spans}
    found = await backend.store.read(partial(_priced, query, rates, False))
    return Statement("bill", subject, items, period.first, period.last, *found)


@router.get("/refund")
async def get_refund(
    backend: Services,
    terms: KeptTerms,
    caller: Viewer,
    period: Days,
    home: Subject = None,
    rate: OtherRate = None,
) -> Statement:
    """`home` is a household's account, or one heater. Without it, an operator gets every home."""
    home = home or (None if caller.sees_everything else caller.name)
    account = backend.accounts.get(home) if home else None
    if account and account.role == "household" and (caller.sees_everything or home == caller.name):
        query = partial(_of_home, terms, account.name, None)
    elif home:
        known = caller.sees_heater(home) and (
            home in backend.heaters or await backend.store.read(partial(sql.knows, heater=home))
        )
        if not known:
            raise HTTPException(404, f"there is no household or heater called {home}")
        query = partial(_of_home, terms, None if caller.sees_everything else caller.name, home)
    else:
        query = partial(_by_home, terms)
    spans = terms.spans(period, "rate", "owners")
    rates = {span: terms.rates(span).refund if rate is None else rate for span in spans}
    found = await backend.store.read(partial(_priced, query, rates, True))
    return Statement(
        "refund", home, "heater" if home else "home", period.first, period.last, *found
    )


@router.get("/solar")
async def get_solar_statement(
    backend: Services, terms: KeptTerms, _: Observer, period: Days
) -> SolarStatement:
    """Where each site's electricity came from, taking the forecast for what its panels gave."""
    spans = await backend.store.read(
        lambda reader: [
            (sql.by_site(reader, span), terms.rates(span)) for span in terms.spans(period, "rate")
        ]
    )
    return solar_statement(spans, period)


def _priced(
    query: _Query, rates: dict[Period, float | None], refund: bool, connection: Connection
) -> tuple[float | None, list[Line], Line]:
    """The rate if the period had only one, the lines and the total."""
    figures: list[Figure] = []
    for span, rate in rates.items():
        figures += (figure._replace(rate=rate) for figure in query(connection, span))
        sql.check_size(len(figures))
    if len(rates) > 1:
        figures.sort(key=lambda figure: _in_order(figure.item))
    distinct = set(rates.values())
    rate = next(iter(distinct)) if len(distinct) == 1 else None
    return rate, *priced(figures, refund, distinct != {None})


def _in_order(item: str) -> tuple[bool, list[int], str]:
    """Jobs and attempts by number, then names."""
    parts = item.split("/")
    numbered = all(part.isdecimal() for part in parts)
    return not numbered, list(map(int, parts)) if numbered else [], item


def _of_family(terms: Terms, account: str, connection: Connection, span: Period) -> list[Figure]:
    """Each account under it is one line: a parent pays for their jobs, and may not see them."""
    under = [
        figure._replace(name=f"an account under {account}")
        for figure in sql.by_account(connection, span)
        if figure.item != account and terms.is_under(figure.item, account, span)
    ]
    return sql.by_job(connection, span, account) + under


def _of_home(
    terms: Terms, owner: str | None, heater: str | None, connection: Connection, span: Period
) -> list[Figure]:
    """A household sees only the days on which a heater was its own."""
    heaters = terms.heaters_of(owner, span) if owner else [heater or ""]
    return sql.by_heater(connection, span, [each for each in heaters if heater in (None, each)])


def _by_home(terms: Terms, connection: Connection, span: Period) -> list[Figure]:
    """A heater that several accounts may see counts once: for the first open one by name."""
    return sorted(
        figure._replace(item=owners[0])
        if (owners := terms.owners(figure.item, span))
        else figure._replace(name="a heater of no household")
        for figure in sql.by_heater(connection, span, None)
    )

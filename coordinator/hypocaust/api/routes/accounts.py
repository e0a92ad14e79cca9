"""Accounts and their tokens. Only an operator changes them."""

import asyncio
import difflib
from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Request

from hypocaust.api.access import Caller, Observer, Operator, Services
from hypocaust.api.backend import Backend, CoordinatorParts
from hypocaust.client import models
from hypocaust.client.requests import Body, PageSize
from hypocaust.store.accounts import (
    Account,
    AccountName,
    Amount,
    Heaters,
    Priority,
    Role,
    Shares,
    Token,
)
from hypocaust.store.database import Unavailable
from hypocaust.wire.work import DEFAULT_PRIORITY, Duration, Label

router = APIRouter(tags=["accounts"])

_GUESSES_MAX = 10

Named = Annotated[AccountName, Path()]


class Grants(Body):
    role: Role = "customer"
    parent: AccountName | None = None
    shares: Shares = 1
    max_priority: Priority = DEFAULT_PRIORITY
    network: bool = False
    heaters: Heaters = ()
    closed: bool = False
    budget_j: Amount | None = None
    max_cores: Amount | None = None
    max_time_ms: Duration | None = None
    storage_bytes: Amount | None = None


class NewAccount(Grants):
    name: AccountName


class NewToken(Body):
    label: Label = ""


@dataclass(frozen=True, slots=True)
class UnknownHeater:
    id: str
    similar: str | None  # a heater that may have been meant


@router.get("/me")
async def get_me(backend: Services, caller: Caller) -> models.Me:
    """Whose token this is, and whether this is a coordinator or a site."""
    return models.Me(
        caller.name, caller.role, "site" if backend.fleet.config.own else "coordinator"
    )


@router.get("/accounts")
async def list_accounts(
    backend: Services,
    _: Observer,
    cursor: Annotated[AccountName | None, Query()] = None,
    limit: PageSize = 100,
) -> models.Page[Account]:
    later = [account for account in backend.accounts.all() if account.name > (cursor or "")]
    return models.Page(later[:limit], later[limit - 1].name if len(later) > limit else None)


@router.post("/accounts", status_code=201)
async def create_account(backend: Services, _: Operator, body: NewAccount) -> Account:
    account = Account(**dict(body))
    await asyncio.to_thread(backend.accounts.add, account)
    await backend.storage.count(account.name)
    return account


@router.get("/accounts/{name}")
async def get_account(backend: Services, caller: Caller, name: Named) -> Account:
    if not caller.sees_everything and name != caller.name:
        raise HTTPException(403, "an account sees only itself")
    return _find(backend, name)


@router.patch("/accounts/{name}")
async def change_account(backend: Services, _: Operator, name: Named, body: Grants) -> Account:
    """Fields that are left out stay as they are. A closed account's tokens are refused."""
    changes = {field: getattr(body, field) for field in body.model_fields_set}
    account = replace(_find(backend, name), **changes)
    await asyncio.to_thread(backend.accounts.save, account)
    await backend.storage.count(name)
    return account


@router.get("/accounts/{name}/usage")
async def get_usage(backend: Services, caller: Caller, name: Named) -> models.Usage:
    account = await get_account(backend, caller, name)
    stored_bytes = (await backend.storage.count(name))[name]
    if (core := backend.fleet.core) is None:
        raise Unavailable(str(backend.fleet.problem))
    energy = core.quotas.spent_j(name), account.budget_j
    storage = stored_bytes, backend.storage.limit_bytes(account, stored_bytes)
    return models.Usage(name, *energy, *storage, core.quotas.held(name))


@router.get("/accounts/{name}/unknown-heaters")
async def list_unknown_heaters(
    backend: Services, _: Observer, name: Named, request: Request
) -> models.Page[UnknownHeater]:
    """Those of a household's heaters that are not enrolled and have not been heard from."""
    parts: CoordinatorParts | None = request.app.state.coordinator
    known = {*backend.heaters, *(parts.monitor.watch.heaters if parts else ())}
    unknown = [heater for heater in _find(backend, name).heaters if heater not in known]

    def guess(place: int, heater: str) -> UnknownHeater:
        close = difflib.get_close_matches(heater, known, 1) if place < _GUESSES_MAX else []
        return UnknownHeater(heater, next(iter(close), None))

    found = await asyncio.to_thread(lambda: [guess(*each) for each in enumerate(unknown)])
    return models.Page(found, None)


@router.get("/accounts/{name}/tokens")
async def list_tokens(backend: Services, _: Operator, name: Named) -> models.Page[Token]:
    return models.Page(backend.accounts.tokens_of(_find(backend, name).name), None)


@router.post("/accounts/{name}/tokens", status_code=201)
async def issue_token(backend: Services, _: Operator, name: Named, body: NewToken) -> models.Secret:
    """The answer holds the only copy of the token."""
    _find(backend, name)
    token, secret = await asyncio.to_thread(backend.accounts.issue_token, name, body.label)
    return models.Secret(token.id, name, secret)


@router.delete("/accounts/{name}/tokens/{id}", status_code=204)
async def revoke_token(
    backend: Services, _: Operator, name: Named, id: Annotated[str, Path(pattern=r"^[0-9a-f]{12}$")]
) -> None:
    if not await asyncio.to_thread(backend.accounts.revoke_tokens, name, id):
        raise HTTPException(404, f"{name} has no token {id}")
    await asyncio.to_thread(backend.republish)


def _find(backend: Backend, name: str) -> Account:
    if (account := backend.accounts.get(name)) is None:
        raise HTTPException(404, f"there is no account called {name}")
    return account

"""Heaters and their settings. Customers see none of this; a household sees its own."""

import heapq
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Path, Query

from hypocaust.api.access import Services, role
from hypocaust.base.clock import now_ms
from hypocaust.base.errors import BadInput
from hypocaust.base.names import natural
from hypocaust.client import models
from hypocaust.client.requests import PageSize
from hypocaust.core.known_heater import KnownHeater
from hypocaust.store import queries
from hypocaust.store.accounts import Account
from hypocaust.wire.heater import Name
from hypocaust_firmware.wire.fields import NO_CLASS

router = APIRouter(tags=["heaters"])

Id = Annotated[Name, Path()]
Viewer = Annotated[Account, role("operator", "household", "read-only")]
Keeper = Annotated[Account, role("operator", "household")]


def no_heater(id: str) -> HTTPException:
    return HTTPException(404, f"no heater called {id} has been heard from")


@router.get("/heaters")
async def list_heaters(
    backend: Services,
    caller: Viewer,
    site: Annotated[Name | None, Query()] = None,
    cursor: Annotated[Name | None, Query()] = None,
    limit: PageSize = 100,
) -> models.Page[models.Heater]:
    """In order of name, with numbers by their value: tank-3 comes before tank-29."""
    directory, after = backend.heaters, natural(cursor) if cursor else ""
    names = directory if caller.sees_everything else filter(directory.get, caller.heaters)
    later = (name for name in names if natural(name) > after)
    wanted = (name for name in later if (h := directory[name]).pull and site in (None, h.site))
    found = heapq.nsmallest(limit + 1, wanted, key=natural)
    items = [_show(directory[name]) for name in found[:limit]]
    return models.Page(items, items[-1].id if len(found) > limit else None)


@router.get("/heaters/{id}")
async def get_heater(backend: Services, caller: Viewer, id: Id) -> models.Heater:
    heater = backend.heaters.get(id)
    if heater is None or heater.pull is None or not caller.sees_heater(id):
        raise no_heater(id)
    return _show(heater)


@router.get("/heaters/{id}/settings")
async def get_settings(backend: Services, caller: Viewer, id: Id) -> models.Settings:
    """As last heard, even from a heater that has since been taken away."""
    heater = backend.heaters.get(id)
    known = heater.settings if heater else None
    known = known or await backend.store.read(partial(queries.stored_settings, heater=id))
    if known is None or not caller.sees_heater(id):
        raise no_heater(id)
    return models.Settings(known.revision, known.settings)


@router.patch("/heaters/{id}/settings")
async def change_settings(
    backend: Services,
    caller: Keeper,
    id: Id,
    changes: Annotated[dict[str, Any], Body(min_length=1, max_length=64)],
) -> models.Change:
    """The controller decides. It makes all the changes or none, and keeps its other settings."""
    if not caller.sees_heater(id):
        raise no_heater(id)
    if id not in backend.heaters:
        await get_settings(backend, caller, id)  # Unknown, rather than silent since a restart?
    if changes.get("filler") and caller.role == "operator" and _has_household(backend, id):
        raise HTTPException(403, f"filler: only the household of {id} can consent to it")
    try:
        return await backend.heaters.patch(id, changes)
    except ValueError:
        raise BadInput("the changes cannot be written as UTF-8 JSON") from None


def _has_household(backend: Services, heater: str) -> bool:
    return any(heater in each.heaters and not each.closed for each in backend.accounts.all())


def _show(heater: KnownHeater) -> models.Heater:
    pull = heater.pull
    assert pull is not None
    return models.Heater(
        id=heater.name,
        site=heater.site,
        kind=pull.kind,
        online=heater.online(now_ms()),
        seen_ms=heater.seen_ms,
        mode=pull.mode,
        temp_mc=pull.temp_mc,
        upper_mc=pull.upper_mc,
        target_mc=pull.target_mc,
        asking=pull.slots > 0 and pull.accepts < NO_CLASS,
        speed_pm=pull.speed_pm,
        boards_w=pull.boards_w,
        resistance_w=pull.resistance_w,
        faults=pull.faults,
        version=pull.version,
        boards=tuple(each for n, each in sorted(heater.boards.items()) if n < pull.boards),
    )

"""Taking a heater or a site out of service, and putting it back."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import Field

from hypocaust.api.access import Operator, Services
from hypocaust.api.backend import Backend
from hypocaust.api.routes.heaters import Id, Keeper, Viewer, no_heater
from hypocaust.api.views import page_of
from hypocaust.base.clock import now_ms
from hypocaust.client import models
from hypocaust.client.requests import Body, NumberCursor, PageSize
from hypocaust.store import queries, snapshot

router = APIRouter(tags=["heaters"])


class Deadline(Body):
    within_ms: Annotated[int, Field(ge=0, le=366 * 86_400_000)] = 3_600_000


@router.get("/drains")
async def list_drains(
    backend: Services,
    caller: Viewer,
    cursor: Annotated[NumberCursor, Query()] = "0",
    limit: PageSize = 100,
) -> models.Page[models.Drain]:
    found = [each for each in await _drains(backend) if caller.sees_heater(each.heater or "")]
    return page_of(found, cursor, limit)


@router.put("/heaters/{id}/drain")
async def drain_heater(backend: Services, caller: Keeper, id: Id, body: Deadline) -> models.Drain:
    """It takes no new work, and what still runs at the deadline goes back to the queue."""
    if id not in backend.heaters or not caller.sees_heater(id):
        raise no_heater(id)
    return await _drain(backend, backend.heaters[id].site, id, body)


@router.delete("/heaters/{id}/drain", status_code=204)
async def undrain_heater(backend: Services, caller: Keeper, id: Id) -> None:
    sites = [each.site for each in await _drains(backend) if each.heater == id]
    if not caller.sees_heater(id) or not (sites or id in backend.heaters):
        raise no_heater(id)
    for site in sites:
        await backend.fleet.drain(site, id, None)


@router.put("/sites/{id}/drain")
async def drain_site(backend: Services, _: Operator, id: Id, body: Deadline) -> models.Drain:
    await _check_site(backend, id)
    return await _drain(backend, id, None, body)


@router.delete("/sites/{id}/drain", status_code=204)
async def undrain_site(backend: Services, _: Operator, id: Id) -> None:
    await _check_site(backend, id)
    await backend.fleet.drain(id, None, None)


async def _check_site(backend: Backend, site: str) -> None:
    core = backend.fleet.core
    if core and site not in core.sites and all(d.site != site for d in await _drains(backend)):
        raise HTTPException(404, f"no site called {site} has been heard from")


async def _drain(backend: Backend, site: str, heater: str | None, body: Deadline) -> models.Drain:
    deadline_ms = now_ms() + body.within_ms
    await backend.fleet.drain(site, heater, deadline_ms)
    held = await backend.store.read(queries.held_while_draining)
    return models.Drain(site, heater, deadline_ms, held[site, heater])


async def _drains(backend: Backend) -> list[models.Drain]:
    drains, held = await backend.store.read(
        lambda reader: (snapshot.load_drains(reader), queries.held_while_draining(reader))
    )
    return [
        models.Drain(each.site, each.heater, each.deadline_ms or 0, held[each.site, each.heater])
        for each in drains
    ]

"""Each account's place in fair-share."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from hypocaust.api.access import Services
from hypocaust.api.views import Person, page_of
from hypocaust.base.clock import now_ms
from hypocaust.client.models import Page
from hypocaust.client.requests import NumberCursor, PageSize
from hypocaust.policies.order import Standing
from hypocaust.store.database import Unavailable

router = APIRouter(tags=["energy"])


@router.get("/share")
async def list_standings(
    backend: Services,
    caller: Person,
    cursor: Annotated[NumberCursor, Query()] = "0",
    limit: PageSize = 100,
) -> Page[Standing]:
    """Each account follows its parent. A customer sees its own, and those above it."""
    if (core := backend.fleet.core) is None:
        raise Unavailable(str(backend.fleet.problem))
    if not (found := core.order.standings(now_ms())):
        raise HTTPException(
            404, f"the order {core.order.name} has no fair-share; serve with --order priority"
        )
    if not caller.sees_everything:
        own: list[Standing] = []
        for standing in reversed(found):
            if standing.account == (own[0].parent if own else caller.name):
                own.insert(0, standing)
        found = own
    return page_of(found, cursor, limit)

"""What the pages show beyond /v1. These routes are internal, and keep to the same rights."""

import asyncio
from collections import Counter
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query

from hypocaust.api.access import Coordinator, Observer, OwnHealth, Services
from hypocaust.api.heater_views import HeaterViews
from hypocaust.api.routes.heaters import Id, Viewer, no_heater
from hypocaust.api.routes.pages import private
from hypocaust.api.views import Person
from hypocaust.base import clock
from hypocaust.core.fleet.core import Fleet
from hypocaust.core.telemetry.history import SPANS_MAX
from hypocaust.core.telemetry.verdicts import SHOWER_L
from hypocaust.wire.heater import Name
from hypocaust_firmware.wire.settings import SCHEDULE_MAX, TARGET_RANGE_MC

_PAGE_SITES = 6
_PAGE_HEATERS = 24  # of a site that is shown alone
_WORST_HEATERS = 4  # of a site among others
_CARD_SPANS = 48

open_router = APIRouter(include_in_schema=False, dependencies=[Depends(private)])


async def _views(backend: Services, parts: Coordinator, health: OwnHealth) -> HeaterViews:
    drains = backend.fleet.core.drains if backend.fleet.core else {}
    return HeaterViews(parts.monitor, drains, health.linked(), clock.now_ms())


Views = Annotated[HeaterViews, Depends(_views)]


@open_router.get("/status/health")
async def get_health(
    caller: Person, parts: Coordinator, health: OwnHealth
) -> dict[str, str | None]:
    """Each part's problem, or null. All but InfluxDB's are also what /readyz tells anyone."""
    problems = await health.parts()
    if caller.sees_everything and (writer := parts.monitor.writer):
        untried = None if writer.counts().written else "it has not taken a point yet"
        problems["influx"] = writer.problem or untried
    return problems


@open_router.get("/status/data")
async def get_fleet(
    _: Observer,
    backend: Services,
    views: Views,
    find: Annotated[str, Query(max_length=64)] = "",
    site: Annotated[Name | None, Query()] = None,
    offset: Annotated[int, Query(ge=0, le=10**6)] = 0,
) -> dict[str, Any]:
    """A page of sites, each with its worst heaters. If one site is left, a page of its heaters."""
    sites, watched = await views.survey(find.casefold()), views.monitor.watch.heaters
    names = [name for name, each in sites.items() if each.matches and site in (None, name)]
    alone = len(names) == 1
    count = len(sites[names[0]].matches) if alone else len(names)
    size = _PAGE_HEATERS if alone else _PAGE_SITES
    offset = min(offset, max(0, count - 1) // size * size)
    totals: Counter[str] = Counter()
    for each in sites.values():
        totals.update(each.totals)

    def show(name: str) -> dict[str, Any]:
        worst = sites[name].worst(*((offset, size) if alone else (0, _WORST_HEATERS)))
        drain = views.drains.get((name, None))
        return {
            "name": name,
            "totals": sites[name].totals,
            "matches": len(sites[name].matches),
            "drain_ms": drain and drain.deadline_ms,
            "heaters": [views.card(h, watched[h], _CARD_SPANS) for h in worst if h in watched],
        }

    return {
        "now_ms": views.now_ms,
        "linked": views.linked,
        "totals": totals,
        "page": {"of": "heaters" if alone else "sites", "at": offset, "size": size, "count": count},
        "sites": [show(name) for name in (names if alone else names[offset : offset + size])],
        "queue": await _queue(backend.fleet.core) if backend.fleet.core else None,
    }


@open_router.get("/status/heaters/{id}")
async def get_heater_page(
    caller: Viewer, backend: Services, views: Views, id: Id
) -> dict[str, Any]:
    heater = views.monitor.watch.heaters.get(id)
    if heater is None or not caller.sees_heater(id):
        raise no_heater(id)
    settings = heater.known.settings if heater.known else None
    if not caller.sees_everything:  # as in /v1/drains, a whole site's is no household's business
        own = heater.site, id
        views = replace(views, drains={own: views.drains[own]} if own in views.drains else {})
    page: dict[str, Any] = views.card(id, heater, SPANS_MAX) | {
        "now_ms": views.now_ms,
        "linked": views.linked,
        "settings": settings and settings.settings,
        "revision": settings and settings.revision,
        "limits": {"target_mc": TARGET_RANGE_MC, "schedule": SCHEDULE_MAX, "shower_l": SHOWER_L},
    }
    if caller.sees_everything:
        page |= _work_at(backend.fleet.core, heater.site, id)
        page["equipment"] = heater.known.boards if heater.known else {}
        page["households"] = [
            each.name for each in backend.accounts.all() if id in each.heaters and not each.closed
        ]
    elif page["latest"]:
        del page["latest"]["cap_w"]  # it tells of what the neighbours draw
    return page


def _work_at(fleet: Fleet | None, site: str, heater: str) -> dict[str, Any]:
    """What each of a heater's boards has, and the instances of each job that run there."""
    placed = fleet.sites[site].placed.values() if fleet and site in fleet.sites else ()
    here = (each for each in placed if each.instance.heater == heater)
    rating = fleet.ratings.with_boards(heater) if fleet else None
    return {
        "capacities": rating.capacities if rating else (),
        "jobs": Counter(each.job.id for each in here if each.instance.started_ms is not None),
    }


async def _queue(fleet: Fleet) -> dict[str, int]:
    running = 0
    for site in list(fleet.sites.values()):
        running += sum(each.instance.started_ms is not None for each in site.placed.values())
        await asyncio.sleep(0)
    return {"running": running, "waiting": max(0, fleet.pending - running)}

"""The status page. Its files hold no data and are open; what it shows needs a token."""

import asyncio
import heapq
from dataclasses import dataclass
from importlib.resources import files
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import RedirectResponse

from hypocaust.api.access import Coordinator, Services, role
from hypocaust.base import clock
from hypocaust.core.fleet.core import Fleet
from hypocaust.core.telemetry.alarms import Alarm
from hypocaust.core.telemetry.watch import Watched
from hypocaust.policies.views.job import Job
from hypocaust.services.histories import Histories
from hypocaust.store.accounts import Account
from hypocaust.wire.codec import encode

PAGE_HEATERS = 24
JOBS_SHOWN = 20
_SLICE = 2000  # heaters between two turns of the event loop
_GRAVITY = {alarm: rank for rank, alarm in enumerate(Alarm)}
_SHOWN = ("kind", "mode", "temp_mc", "target_mc", "boards_w", "resistance_w", "usable_l")
_FILES = {"status.css": "text/css", "status.js": "text/javascript", "icon.svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}

open_router = APIRouter(include_in_schema=False)


@dataclass(slots=True)
class Totals:
    heaters: int = 0
    online: int = 0
    alarmed: int = 0
    boards_w: int = 0
    resistance_w: int = 0


@open_router.get("/")
async def front_door() -> Response:
    return RedirectResponse("status")


@open_router.get("/status")
def status_page() -> Response:
    return _file("status.html", "text/html")


@open_router.get("/status/data")
async def status_data(
    backend: Services,
    caller: Annotated[Account, role("operator", "read-only", "household")],
    parts: Coordinator,
    find: Annotated[str, Query(max_length=64)] = "",
    offset: Annotated[int, Query(ge=0, le=10**6)] = 0,
) -> Response:
    """One page of the caller's heaters, the gravest alarms first, and the head of the queue."""
    monitor, now_ms = parts.monitor, clock.now_ms()
    known = monitor.watch.heaters
    mine = list(known) if caller.sees_everything else list(caller.heaters)
    totals, matches = await _survey(known, mine, find.casefold(), now_ms)
    offset = min(offset, max(0, len(matches) - 1) // PAGE_HEATERS * PAGE_HEATERS)
    page = heapq.nsmallest(offset + PAGE_HEATERS, matches)[offset:]
    cards = [
        _card(name, known[name], monitor.histories, now_ms) for _, name in page if name in known
    ]
    fleet = backend.fleet.core if caller.sees_everything else None
    notices = []
    if caller.sees_everything and backend.fleet.problem:
        notices.append(f"The queue is stopped: {backend.fleet.problem}.")
    if caller.sees_everything and monitor.writer and monitor.writer.problem:
        notices.append(f"InfluxDB: {monitor.writer.problem}.")
    status = {
        "now_ms": now_ms,
        "notices": notices,
        "totals": totals,
        "matches": len(matches),
        "offset": offset,
        "page_size": PAGE_HEATERS,
        "heaters": cards,
        "queue": await _queue(fleet, now_ms) if fleet else None,
    }
    return Response(encode(status), headers=_HEADERS, media_type="application/json")


@open_router.get("/status/{name}")
def status_file(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404, "the status page has no such file")
    return _file(name, _FILES[name])


def _file(name: str, media_type: str) -> Response:
    content = (files("hypocaust.api") / "static" / name).read_bytes()
    return Response(content, headers=_HEADERS, media_type=media_type)


async def _survey(
    known: dict[str, Watched], names: list[str], wanted: str, now_ms: int
) -> tuple[Totals, list[tuple[int, str]]]:
    totals, matches = Totals(), []
    for position, name in enumerate(names, 1):
        if position % _SLICE == 0:
            await asyncio.sleep(0)
        if (heater := known.get(name)) is None:
            continue
        alarms, online = heater.alarms(now_ms), heater.online(now_ms)
        totals.heaters += 1
        totals.alarmed += bool(alarms)
        if online and heater.pull:
            totals.online += 1
            totals.boards_w += heater.pull.boards_w
            totals.resistance_w += heater.pull.resistance_w
        if (
            not wanted
            or wanted in " ".join((name, heater.site, *alarms, *heater.faults)).casefold()
        ):
            matches.append((_GRAVITY[alarms[0]] if alarms else len(Alarm) + online, name))
    return totals, matches


def _card(name: str, heater: Watched, directory: Histories, now_ms: int) -> dict[str, Any]:
    pull, kept = heater.pull, directory.get(name)
    history = kept.spans(now_ms) if kept else []
    return {
        "name": name,
        "site": heater.site,
        "online": heater.online(now_ms),
        "seen_ms": heater.seen_ms,
        "alarms": heater.alarms(now_ms),
        "faults": heater.faults,
        "latest": pull and {field: getattr(pull, field) for field in _SHOWN},
        "silence_ms": 1_200_000 + (pull.ttl_ms if pull else 0),
        "history": [sample._asdict() | {"at_ms": sample.until_ms} for sample in history],
    }


async def _queue(fleet: Fleet, now_ms: int) -> dict[str, Any]:
    running = 0
    for site in list(fleet.sites.values()):
        running += sum(each.instance.started_ms is not None for each in site.placed.values())
        await asyncio.sleep(0)
    jobs = []
    for job in list(islice(fleet.jobs.values(), JOBS_SHOWN)):
        jobs.append(_row(job, fleet.why_waiting(job.id, now_ms)))
        await asyncio.sleep(0)  # finding a reason may take a look at every heater
    waiting = max(0, fleet.pending - running)
    return {"open_jobs": len(fleet.jobs), "running": running, "waiting": waiting, "jobs": jobs}


def _row(job: Job, reason: str) -> dict[str, Any]:
    return {
        "id": job.id,
        "name": job.added.spec.name or " ".join(job.added.spec.program.command)[:200],
        "account": job.account,
        "submitted_ms": job.submitted_ms,
        "instances": job.size,
        "ended": job.progress.completed + job.progress.failed + job.progress.cancelled,
        "running": sum(each.started_ms is not None for each in job.open.values()),
        "reason": reason,
    }

"""Listing, watching, cancelling and deleting jobs."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query

from hypocaust.api.access import Services
from hypocaust.api.views import Person, find_job, long_poll, show_job
from hypocaust.client import models
from hypocaust.client.requests import NumberCursor, PageSize, Wait
from hypocaust.store import job_search
from hypocaust.store.accounts import AccountName

router = APIRouter(tags=["jobs"])

JobId = Annotated[int, Path(ge=0, le=2**53)]


@router.get("/jobs")
async def list_jobs(
    backend: Services,
    caller: Person,
    account: Annotated[AccountName | None, Query()] = None,
    unfinished: bool = False,
    state: models.Ended | None = None,
    find: Annotated[str, Query(max_length=200)] = "",
    cursor: Annotated[NumberCursor | None, Query()] = None,
    limit: PageSize = 100,
) -> models.Page[models.Job]:
    """Newest first. `find` is a job's id, or part of its name, its account or its command."""
    if not caller.sees_everything:
        if account not in (None, caller.name):
            return models.Page([], None)
        account = caller.name
    before = None if cursor is None else int(cursor)
    commands_of = None if caller.role == "operator" else caller.name
    search = job_search.Search(account, unfinished, state, find.strip(), commands_of)
    found, more = await backend.store.read(
        lambda connection: job_search.newest_jobs(connection, search, before, limit)
    )
    items = [show_job(backend, caller, job) for job in found]
    return models.Page(items, str(items[-1].id) if more else None)


@router.get("/jobs/{id}")
async def get_job(backend: Services, caller: Person, id: JobId, wait_ms: Wait = 0) -> models.Job:
    """With `wait_ms`, the answer is held back that long, or until the job ends."""
    job = await long_poll(
        lambda: find_job(backend, caller, id, data=False),
        lambda job: job.progress.ended_ms is not None,
        backend.fleet.jobs.endings,
        id,
        wait_ms,
    )
    return show_job(backend, caller, job)


@router.delete("/jobs/{id}")
async def delete_job(backend: Services, caller: Person, id: JobId) -> models.Job:
    """Deletes an ended job's logs, results and inputs. The job stays listed, with its bill."""
    job = await find_job(backend, caller, id, data=True)
    if job.progress.ended_ms is None:
        raise HTTPException(409, f"job {id} has not ended; cancel it first")
    for other in backend.fleet.core.jobs.values() if backend.fleet.core else ():
        if other.lacks_inputs and id in other.added.spec.input_from:
            raise HTTPException(409, f"job {other.id} has yet to take its results; cancel it first")
    await backend.storage.delete(id, job.added.account)
    return show_job(backend, caller, await find_job(backend, caller, id, data=False))


@router.post("/jobs/{id}/cancel")
async def cancel_job(
    backend: Services, caller: Person, id: JobId, spare_running: bool = False
) -> models.Job:
    """Results already stored stay. With `spare_running`, running instances may finish.

    The job's owner pays for what has run, unless it is an operator who cancels it for them.
    """
    job = await find_job(backend, caller, id, data=True)
    await backend.fleet.cancel(id, spare_running, by_owner=job.added.account == caller.name)
    return show_job(backend, caller, await find_job(backend, caller, id, data=False))

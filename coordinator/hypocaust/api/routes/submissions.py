"""Taking a job: the caller's rights, its inputs and dependencies, and repeated requests."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Annotated
from weakref import WeakValueDictionary

from fastapi import APIRouter, HTTPException, Response

from hypocaust.api.access import Services, is_limited, role
from hypocaust.api.backend import Backend
from hypocaust.api.routes.jobs import JobId
from hypocaust.api.views import find_job, show_job
from hypocaust.base.errors import BadInput
from hypocaust.client import models
from hypocaust.client.arrays import array_of
from hypocaust.client.requests import Retry, Submission
from hypocaust.core.fleet.events import QueueFull
from hypocaust.store import lineage, queries
from hypocaust.store.accounts import Account
from hypocaust.store.queries import StoredJob
from hypocaust.wire.records import Progress
from hypocaust.wire.work import File, Files, JobSpec
from hypocaust_firmware.wire.fields import BACKGROUND, class_of

router = APIRouter(tags=["jobs"])

# Requests with the same key take turns, so the second finds the job of the first.
_turns: WeakValueDictionary[tuple[int, str, str], asyncio.Lock] = WeakValueDictionary()


@router.post("/jobs", status_code=201, responses={200: {"model": models.Job}})
async def submit_job(
    backend: Services,
    caller: Annotated[Account, role("operator", "customer", "household")],
    submission: Submission,
    response: Response,
) -> models.Job:
    """Answers once the job is on disk. Repeating a `key` answers 200 with the first job."""
    spec, key = submission.spec(), submission.key
    if key is None:
        return show_job(backend, caller, await _add(backend, caller, spec, None))
    async with _turns.setdefault((id(backend), caller.name, key), asyncio.Lock()):
        job = await backend.store.read(partial(queries.job_by_key, account=caller.name, key=key))
        if job is None:
            job = await _add(backend, caller, spec, key)
        elif job.added.spec.as_submitted() == spec:
            response.status_code = 200
        else:
            raise HTTPException(
                409, f"key: job {job.added.job} has this key, and is different; choose a new key"
            )
    return show_job(backend, caller, job)


@router.post("/jobs/{id}/retry", status_code=201)
async def retry_job(
    backend: Services,
    caller: Annotated[Account, role("operator", "customer", "household")],
    id: JobId,
    changes: Retry | None = None,
) -> models.Job:
    """Queues the failed instances of an ended job as a new job of the caller's."""
    job, changes = await find_job(backend, caller, id, data=True), changes or Retry()
    spec, program = job.added.spec, job.added.spec.program
    if job.progress.ended_ms is None:
        raise HTTPException(409, f"job {id} has not ended; wait for it, or cancel it")
    if not (failed := await backend.store.read(partial(lineage.failed_indices, job=job))):
        raise HTTPException(409, f"job {id} has no instance that failed")
    if await _absent_input(backend, caller, program.inputs):
        raise BadInput(f"the inputs of job {id} have expired or were deleted; submit it anew")
    try:
        array = array_of(failed, spec.array.cap)
    except ValueError as error:
        raise BadInput(f"the failed instances of job {id}: {error}") from None
    program = replace(program, **changes.model_dump(exclude_none=True))
    spec = replace(spec, program=program, array=array, retry_of=id)
    return show_job(backend, caller, await _add(backend, caller, spec, None))


async def _add(backend: Backend, caller: Account, spec: JobSpec, key: str | None) -> StoredJob:
    _check_place(caller, spec, at_site=backend.fleet.config.own)
    _check_grants(caller, spec)
    if spec.after:
        await _check_after(backend, caller, spec)
    if spec.gathered is None:
        await _check_sources(backend, spec)
    if spec.program.inputs:
        await _check_inputs(backend, caller, spec)
    if is_limited(caller):
        _check_room(backend, caller, spec)
    if (core := backend.fleet.core) and core.quotas.over_storage(caller.name):
        await backend.storage.count(caller.name)  # some may have expired since
    added = await backend.fleet.submit(caller.name, spec, key)
    # It may have ended at once: it waits for one that failed, or no board could run it.
    core = backend.fleet.core
    ended = spec.after or not (core and added.job in core.jobs)
    stored = await backend.store.read(partial(queries.job, id=added.job)) if ended else None
    return stored or StoredJob(added, Progress(added.job))


def _check_room(backend: Backend, caller: Account, spec: JobSpec) -> None:
    most, core = backend.limits.unfinished_jobs, backend.fleet.core
    if backend.fleet.jobs.count_of[caller.name] >= most:
        raise QueueFull(f"an account may have {most:,} unfinished jobs; wait, or use an array")
    most = backend.limits.unfinished_instances
    if core and core.pending_of(caller.name) + len(spec.array.indices) > most:
        raise QueueFull(f"an account may have {most:,} unfinished instances; wait for some to end")


def _check_place(caller: Account, spec: JobSpec, at_site: bool) -> None:
    if at_site and not spec.local:
        raise BadInput("this is a site, which takes only local jobs; add --local")
    if not at_site and spec.local and caller.role != "operator":
        raise HTTPException(403, "local: only an operator has local jobs at the coordinator")
    if not at_site and caller.role == "household":
        raise HTTPException(403, "a household submits only local jobs, to its own site")
    if spec.local and class_of(spec.priority) == BACKGROUND:
        raise BadInput("priority: a local job runs at low, high or very high priority (-10 and up)")


def _check_grants(caller: Account, spec: JobSpec) -> None:
    if caller.role == "operator":
        return
    if spec.priority > caller.max_priority:
        raise HTTPException(
            403,
            f"priority: {caller.name} may use up to {caller.max_priority}; "
            "more needs the operator's grant",
        )
    if spec.program.network and not caller.network:
        raise HTTPException(403, f"network: the operator has not granted it to {caller.name}")


async def _check_after(backend: Backend, caller: Account, spec: JobSpec) -> None:
    owners = await backend.store.read(partial(queries.owners, ids=spec.after))
    for job in spec.after:
        if job not in owners or (caller.role != "operator" and owners[job] != caller.name):
            field = "input_from" if job in spec.input_from else "after"
            raise BadInput(f"{field}: there is no job {job}")


async def _check_sources(backend: Backend, spec: JobSpec) -> None:
    for id in spec.input_from:
        source = await backend.store.read(partial(queries.job, id=id))
        if source and source.files_expired:
            raise BadInput(f"input_from: the files of job {id} have expired or were deleted")
        if source and source.added.spec.local and not spec.local:
            raise BadInput(f"input_from: job {id} is local, and its data must not leave its site")


async def _absent_input(backend: Backend, caller: Account, inputs: Files) -> File | None:
    """Knowing a digest is not enough: only a file that the account has had may be an input."""
    digests = {file.digest for file in inputs}
    if caller.role != "operator":
        query = partial(queries.readable, account=caller.name, digests=digests)
        digests = await backend.store.read(query)
    return next(
        (f for f in inputs if f.digest not in digests or f.digest not in backend.blobs), None
    )


async def _check_inputs(backend: Backend, caller: Account, spec: JobSpec) -> None:
    if file := await _absent_input(backend, caller, spec.program.inputs):
        raise BadInput(f"inputs: {file.name!r} is not here; PUT it to /v1/blobs/{file.digest}")
    for file in spec.program.inputs:
        if (size := backend.blobs.size(file.digest)) != file.size_bytes:
            raise BadInput(f"inputs: {file.name!r} has {size} bytes, not {file.size_bytes}")
        if file.part:
            raise BadInput(f"inputs: {file.name!r} has a `part`, which is only for checkpoints")
        backend.blobs.touch(file.digest)

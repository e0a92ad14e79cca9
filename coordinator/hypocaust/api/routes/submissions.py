"""Taking a job: the caller's rights, its inputs and dependencies, and repeated requests."""

import asyncio
from functools import partial
from typing import Annotated
from weakref import WeakValueDictionary

from fastapi import APIRouter, HTTPException, Response

from hypocaust.api.access import Services, is_limited, role
from hypocaust.api.backend import Backend
from hypocaust.api.views import show_job
from hypocaust.base.errors import BadInput
from hypocaust.client import models
from hypocaust.client.requests import Submission
from hypocaust.core.fleet.events import QueueFull
from hypocaust.store import queries
from hypocaust.store.accounts import Account
from hypocaust.store.queries import StoredJob
from hypocaust.wire.records import Progress
from hypocaust.wire.work import JobSpec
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
        elif job.added.spec == spec:
            response.status_code = 200
        else:
            raise HTTPException(
                409, f"key: job {job.added.job} has this key, and is different; choose a new key"
            )
    return show_job(backend, caller, job)


async def _add(backend: Backend, caller: Account, spec: JobSpec, key: str | None) -> StoredJob:
    _check_place(caller, spec, at_site=backend.fleet.config.own)
    _check_grants(caller, spec)
    if spec.after:
        await _check_after(backend, caller, spec)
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
            raise BadInput(f"after: there is no job {job}")


async def _check_inputs(backend: Backend, caller: Account, spec: JobSpec) -> None:
    """Knowing a digest is not enough: only a file that the account has had may be an input."""
    digests = {file.digest for file in spec.program.inputs}
    if caller.role != "operator":
        query = partial(queries.readable, account=caller.name, digests=digests)
        digests = await backend.store.read(query)
    for file in spec.program.inputs:
        size = backend.blobs.size(file.digest) if file.digest in digests else None
        if size is None:
            raise BadInput(f"inputs: {file.name!r} is not here; PUT it to /v1/blobs/{file.digest}")
        if size != file.size_bytes:
            raise BadInput(f"inputs: {file.name!r} has {size} bytes, not {file.size_bytes}")
        if file.part:
            raise BadInput(f"inputs: {file.name!r} has a `part`, which is only for checkpoints")
        backend.blobs.touch(file.digest)

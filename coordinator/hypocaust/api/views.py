"""Jobs as each caller may see them."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

from fastapi import HTTPException

from hypocaust.api.access import role
from hypocaust.api.backend import Backend
from hypocaust.base.clock import now_ms, wait_at_most
from hypocaust.client import models
from hypocaust.client.arrays import format_array
from hypocaust.core.fleet.waiting import Why
from hypocaust.services.following import Signals
from hypocaust.store import queries
from hypocaust.store.accounts import Account
from hypocaust.store.queries import StoredJob

T = TypeVar("T")

Person = Annotated[Account, role("operator", "customer", "household", "read-only")]


def owns(caller: Account, job: StoredJob) -> bool:
    return caller.role == "operator" or job.added.account == caller.name


def permitted(caller: Account, id: int, job: StoredJob | None, *, data: bool) -> StoredJob:
    """To a customer, another's job looks like one that never was."""
    if job is None or not (caller.sees_everything or owns(caller, job)):
        raise HTTPException(404, f"there is no job {id}")
    if data and not owns(caller, job):
        raise HTTPException(403, "a read-only account sees the state of jobs, and nothing more")
    return job


async def find_job(backend: Backend, caller: Account, id: int, *, data: bool) -> StoredJob:
    found = await backend.store.read(lambda connection: queries.job(connection, id))
    return permitted(caller, id, found, data=data)


async def long_poll(
    look: Callable[[], Awaitable[T]],
    enough: Callable[[T], bool],
    signals: Signals,
    job: int,
    wait_ms: int,
) -> T:
    loop = asyncio.get_running_loop()
    deadline = loop.time() + wait_ms / 1000
    while True:
        changed = signals.next(job)
        found = await look()
        if enough(found) or signals.closed or loop.time() >= deadline:
            return found
        await wait_at_most(deadline - loop.time(), changed)


def page_of(items: list[T], cursor: str, limit: int) -> models.Page[T]:
    """One page of a short list, whose cursor is a place in it."""
    end = int(cursor) + limit
    return models.Page(items[int(cursor) : end], str(end) if end < len(items) else None)


def show_job(backend: Backend, caller: Account, job: StoredJob) -> models.Job:
    added, counts, spec, core = job.added, job.progress, job.added.spec, backend.fleet.core
    size = len(spec.array.indices)
    waiting = size - counts.completed - counts.failed - counts.cancelled - job.running
    reason, factors, why = counts.reason, {}, Why("")
    if core and (held := core.jobs.get(added.job)) and (waiting or held.paused):
        reason = (why := core.why(added.job, now_ms())).text
        factors = dict(core.order.explain(held, now_ms())) if waiting else {}
    elif waiting and backend.fleet.problem:
        reason = str(backend.fleet.problem)
    return models.Job(
        id=added.job,
        account=added.account,
        name=spec.name,
        command=spec.program.command if owns(caller, job) else (),
        array=format_array(spec.array),
        priority=spec.priority,
        local=spec.local,
        state=_state(job),
        reason=reason,
        instances=size,
        waiting=waiting,
        running=job.running,
        completed=counts.completed,
        failed=counts.failed,
        cancelled=counts.cancelled,
        submitted_ms=added.at_ms,
        ended_ms=counts.ended_ms,
        factors=factors,
        logs_expired=job.logs_expired,
        files_expired=job.files_expired,
        retry_of=spec.retry_of,
        cores=spec.program.cores,
        memory_mb=spec.program.memory_mb,
        gpus=spec.program.gpus,
        architecture=spec.program.architecture,
        paused=min(why.paused, job.running),
        expected_start_ms=None if why.wait_ms is None else now_ms() + why.wait_ms,
    )


def _state(job: StoredJob) -> models.JobState:
    counts = job.progress
    if counts.ended_ms is None:
        return "running" if job.running else "waiting"
    if counts.cancelled:
        return "cancelled"
    return "failed" if counts.failed else "completed"

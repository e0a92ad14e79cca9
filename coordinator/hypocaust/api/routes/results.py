"""What a job's instances printed and produced, as it comes."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query
from sqlalchemy import Connection

from hypocaust.api.access import Services
from hypocaust.api.routes.jobs import JobId
from hypocaust.api.views import Person, find_job, long_poll, permitted
from hypocaust.base.clock import now_ms, wait_at_most
from hypocaust.client import models
from hypocaust.client.arrays import format_array
from hypocaust.client.requests import NumberCursor, PageSize, Wait
from hypocaust.store import queries
from hypocaust.store.queries import StoredJob, StoredResult
from hypocaust.wire.records import AttemptEnded
from hypocaust.wire.work import Chunk

router = APIRouter(tags=["jobs"])

_INDEX_MAX = 2**31 - 1
_ATTEMPTS_PER_PAGE = 20
_GATHER_MS = 100
_OUTPUT_DUE_MS = 120_000


@router.get("/jobs/{id}/results")
async def list_results(
    backend: Services,
    caller: Person,
    id: JobId,
    index: Annotated[int | None, Query(ge=0, le=_INDEX_MAX)] = None,
    state: models.Ended | None = None,
    live: bool = False,
    cursor: Annotated[str, Query(pattern=r"^[0-9]{1,18}-[0-9]{1,18}$")] = "0-0",
    limit: PageSize = 100,
    wait_ms: Wait = 0,
) -> models.Results:
    """In the order they came. `live` adds recent output of attempts that still run.

    With `wait_ms`, an empty answer is held back that long, or until there is news.
    """
    seq, place = map(int, cursor.split("-"))

    def read(connection: Connection) -> tuple[list[StoredResult], bool, bool]:
        job = permitted(caller, id, queries.job(connection, id), data=True)
        _check_index(job, index)
        found, more = queries.results_after(connection, id, seq, index, limit, state)
        return found, more, job.progress.ended_ms is not None

    async def look() -> models.Results:
        found, more, ended = await backend.store.read(read)
        chunks, reached = backend.fleet.jobs.live.since(id, place) if live else ([], place)
        output = [_show_chunk(each) for each in chunks if index in (None, each.id.instance)]
        return models.Results(
            [_show_result(each, caller.role == "operator") for each in found],
            output,
            f"{found[-1].seq if found else seq}-{reached}",
            more,
            (ended and not more) or (index is not None and bool(found)),
        )

    if wait_ms and seq and index is None and id in backend.fleet.jobs.owners:
        # A follower of a fast array would otherwise cost more than the array does.
        await wait_at_most(min(wait_ms, _GATHER_MS) / 1000, backend.fleet.jobs.endings.next(id))
    return await long_poll(
        look,
        lambda page: bool(page.items or page.live or page.ended),
        backend.fleet.jobs.changes,
        id,
        wait_ms,
    )


@router.get("/jobs/{id}/instances/{index}/attempts")
async def list_attempts(
    backend: Services,
    caller: Person,
    id: JobId,
    index: Annotated[int, Path(ge=0, le=_INDEX_MAX)],
    cursor: Annotated[NumberCursor | None, Query()] = None,
) -> models.Page[models.Attempt]:
    """The attempts of one instance that have ended, 20 to a page."""
    _check_index(await find_job(backend, caller, id, data=True), index)
    after, size = -1 if cursor is None else int(cursor), _ATTEMPTS_PER_PAGE
    found = await backend.store.read(
        lambda connection: queries.attempts_of(connection, id, index, after, size + 1)
    )
    items = [_show_attempt(each, caller.role == "operator") for each in found[:size]]
    return models.Page(items, str(items[-1].number) if len(found) > size else None)


@router.get("/jobs/{id}/set-aside")
async def list_set_aside(
    backend: Services,
    caller: Person,
    id: JobId,
    index: Annotated[int | None, Query(ge=0, le=_INDEX_MAX)] = None,
    cursor: Annotated[str, Query(pattern=r"^[0-9]{1,18}-[0-9]{1,18}$")] = "0-0",
) -> models.Page[models.Attempt]:
    """The attempts that printed something and are no instance's result, 20 to a page."""
    _check_index(await find_job(backend, caller, id, data=True), index)
    (instance, number), size = map(int, cursor.split("-")), _ATTEMPTS_PER_PAGE
    found = await backend.store.read(
        lambda connection: queries.set_aside(connection, id, index, (instance, number), size + 1)
    )
    items = [_show_attempt(each, caller.role == "operator") for each in found[:size]]
    more = len(found) > size
    return models.Page(items, f"{items[-1].index}-{items[-1].number}" if more else None)


def _show_chunk(chunk: Chunk) -> models.Output:
    id, at = chunk.id, chunk.offset if chunk.offset_bytes is None else chunk.offset_bytes
    return models.Output(
        id.instance, id.number, chunk.stream, chunk.offset, chunk.text, at, chunk.base64
    )


def _check_index(job: StoredJob, index: int | None) -> None:
    array = job.added.spec.array
    if index is not None and index not in array.indices:
        raise HTTPException(
            404,
            f"job {job.added.job} has no index {index}; its array is {format_array(array)[:200]}",
        )


def _show_result(result: StoredResult, for_operator: bool) -> models.Result:
    instance = result.instance
    if result.attempt is None:
        due = instance.number is not None and now_ms() < instance.at_ms + _OUTPUT_DUE_MS
        return models.Result(instance.index, instance.state, instance.at_ms, output_due=due)
    ending = result.attempt.ending
    return models.Result(
        instance.index,
        instance.state,
        instance.at_ms,
        ending.id.number,
        ending.exit_status,
        _reason(result.attempt, for_operator),
        ending.stdout,
        ending.stderr,
        ending.files,
        ending.cpu_ms,
        ending.energy_j,
        ending.heater if for_operator else None,
        ending.output,
    )


def _show_attempt(attempt: AttemptEnded, for_operator: bool) -> models.Attempt:
    ending = attempt.ending
    return models.Attempt(
        ending.id.number,
        ending.outcome,
        attempt.at_ms,
        ending.exit_status,
        _reason(attempt, for_operator),
        ending.stdout,
        ending.stderr,
        ending.cpu_ms,
        ending.energy_j,
        attempt.charged,
        ending.heater if for_operator else None,
        ending.id.instance,
        ending.output,
    )


def _reason(attempt: AttemptEnded, for_operator: bool) -> str:
    """Why a heater stopped an attempt is the household's business."""
    theirs = attempt.ending.outcome in ("completed", "failed")
    return attempt.ending.reason if theirs or for_operator else ""

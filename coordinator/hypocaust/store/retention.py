"""Clears out old logs, result files and datasets. Jobs, attempts and the ledger stay whole."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import partial
from itertools import chain

from sqlalchemy import Connection, delete, exists, select, union, update

from hypocaust.store import rows, storage
from hypocaust.store.blobs.store import BlobStore
from hypocaust.store.store import Store
from hypocaust.store.tables import job_files, progress, uploads

_DAY_MS = 86_400_000
# A result arrives before the ending that claims it, and an input before its job.
UNCLAIMED_KEPT_MS = _DAY_MS
# A running job replaces its checkpoint every few minutes, so large ones cannot wait for a day.
_OLD_CHECKPOINT_KEPT_MS = 3_600_000
_LARGE_BYTES = 2**20
_ROWS_PER_TRANSACTION = 2000  # so that the queue's own commits never wait long


@dataclass(frozen=True, slots=True)
class Retention:
    """Days from the end of a job; for a dataset, from its upload or the end of its last job."""

    logs_days: float = 30
    results_days: float = 30
    datasets_days: float = 7

    @property
    def spans_ms(self) -> list[int]:
        return [round(days * _DAY_MS) for days in astuple(self)]


async def expire(
    store: Store, blobs: BlobStore, keep: Retention, older_than: Callable[[int], int]
) -> None:
    """`older_than` turns an age into the stamp before which things are surely that old."""

    def before(days: float) -> int:
        return older_than(round(days * _DAY_MS))

    await _blank(store, "logs_expired", ("stdout", "stderr", "output"), before(keep.logs_days))
    await _blank(store, "files_expired", ("files",), before(keep.results_days))
    stale = await store.read(partial(_stale_claims, inputs_ms=before(keep.datasets_days)))
    replaced_s = older_than(_OLD_CHECKPOINT_KEPT_MS) / 1000
    replaced = {str(digest) for _, digest, kind in stale if kind == "checkpoint"}
    recent = await asyncio.to_thread(_touched_since, blobs, replaced, replaced_s)
    # These keep their claims, by which the next pass will know them for checkpoints.
    stale = [claim for claim in stale if claim[2] != "checkpoint" or claim[1] not in recent]
    for start in range(0, len(stale), _ROWS_PER_TRANSACTION):
        batch = stale[start : start + _ROWS_PER_TRANSACTION]
        await store.write(partial(rows.remove, table=job_files, keys=batch))
    claimed = exists().where(job_files.c.digest == uploads.c.digest)
    unused = delete(uploads).where(uploads.c.used_ms < before(keep.datasets_days), ~claimed)
    await store.write(lambda writer: writer.execute(unused).close())
    wanted = await store.read(claimed_digests)
    await asyncio.to_thread(_sweep_checkpoints, blobs, replaced - wanted, replaced_s)
    await asyncio.to_thread(_sweep, blobs, wanted, older_than(UNCLAIMED_KEPT_MS) / 1000)


def claimed_digests(connection: Connection) -> set[str]:
    return set(connection.scalars(union(select(job_files.c.digest), select(uploads.c.digest))))


async def _blank(store: Store, flag: str, columns: tuple[str, ...], before_ms: int) -> None:
    due = select(progress.c.job).where(progress.c.ended_ms < before_ms, ~progress.c[flag])

    def blank_some(writer: Connection, job: int, first: int) -> int | None:
        """Returns the index to go on from."""
        rest = storage.blank_attempts(writer, job, first, _ROWS_PER_TRANSACTION, columns)
        if rest is None:
            writer.execute(update(progress).where(progress.c.job == job).values({flag: True}))
        return rest

    for job in await store.read(lambda reader: reader.scalars(due).all()):
        first: int | None = 0
        while first is not None:
            first = await store.write(partial(blank_some, job=job, first=first))


def _stale_claims(reader: Connection, inputs_ms: int) -> list[rows.Row]:
    claims = select(job_files).where(job_files.c.job == progress.c.job)
    old_inputs = claims.where(job_files.c.kind == "input", progress.c.ended_ms < inputs_ms)
    old_results = claims.where(job_files.c.kind == "result", progress.c.files_expired)
    old_output = claims.where(job_files.c.kind == "output", progress.c.logs_expired)
    old = map(tuple, reader.execute(union(old_inputs, old_results, old_output)))
    replaced = chain.from_iterable(storage.replaced_checkpoints(reader).values())
    return [*old, *((job, digest, "checkpoint") for job, digest in replaced)]


def _touched_since(blobs: BlobStore, digests: set[str], since_s: float) -> set[str]:
    found = set()
    for digest in digests:
        with suppress(FileNotFoundError):
            if blobs.path(digest).stat().st_mtime >= since_s:
                found.add(digest)
    return found


def _sweep_checkpoints(blobs: BlobStore, digests: set[str], before_s: float) -> None:
    for digest in digests - _touched_since(blobs, digests, before_s):
        if (blobs.size(digest) or 0) >= _LARGE_BYTES:
            blobs.delete(digest)


def _sweep(blobs: BlobStore, wanted: set[str], before_s: float) -> None:
    blobs.sweep()
    for entry in blobs.entries():
        with suppress(FileNotFoundError):
            # Looked at again, since a job submitted just now touches its inputs.
            if entry.digest not in wanted and blobs.path(entry.digest).stat().st_mtime < before_s:
                blobs.delete(entry.digest)

"""The questions that the API asks of the store. Every list comes a page at a time."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Select, and_, exists, func, or_, select, tuple_

from hypocaust.store.journal import attempt_from
from hypocaust.store.snapshot import JOBS, job_from
from hypocaust.store.tables import (
    attempts,
    drains,
    heater_settings,
    job_files,
    jobs,
    open_instances,
    progress,
    results,
    uploads,
)
from hypocaust.wire.heater import Settings
from hypocaust.wire.records import AttemptEnded, InstanceEnded, JobAdded, Progress

PAGE_MAX_BYTES = 4 * 2**20  # of output or of job specifications; a page ends early past it

_RUNNING = and_(open_instances.c.site.is_not(None), open_instances.c.started_ms.is_not(None))


@dataclass(slots=True)
class StoredJob:
    added: JobAdded
    progress: Progress
    running: int = 0
    logs_expired: bool = False
    files_expired: bool = False


@dataclass(slots=True)
class StoredResult:
    seq: int
    instance: InstanceEnded
    attempt: AttemptEnded | None


def job(connection: Connection, id: int) -> StoredJob | None:
    return next(iter(stored_jobs(connection, JOBS.where(jobs.c.id == id))), None)


def job_by_key(connection: Connection, account: str, key: str) -> StoredJob | None:
    query = JOBS.where(jobs.c.account == account, jobs.c.request_key == key)
    return next(iter(stored_jobs(connection, query)), None)


def within_a_page(sized: Sequence[Sequence[int]]) -> list[int]:
    keys, total = [], 0
    for key, size in sized:
        keys.append(key)
        if (total := total + size) > PAGE_MAX_BYTES:
            break
    return keys


def stored_jobs(connection: Connection, query: Select[Any]) -> list[StoredJob]:
    found = {
        row.id: StoredJob(*job_from(row), 0, row.logs_expired, row.files_expired)
        for row in connection.execute(query)
    }
    if unfinished := [id for id, each in found.items() if each.progress.ended_ms is None]:
        counts = select(open_instances.c.job, func.count()).group_by(open_instances.c.job)
        counts = counts.where(open_instances.c.job.in_(unfinished), _RUNNING)
        for id, running in connection.execute(counts):
            found[id].running = running
    return list(found.values())


def owners(connection: Connection, ids: Collection[int]) -> dict[int, str]:
    query = select(jobs.c.id, jobs.c.account).where(jobs.c.id.in_(ids))
    return {row.id: row.account for row in connection.execute(query)}


def outcomes(connection: Connection, ids: Collection[int]) -> dict[int, bool]:
    """For those of these jobs that have ended: did every instance complete?"""
    query = select(progress).where(progress.c.job.in_(ids), progress.c.ended_ms.is_not(None))
    return {row.job: not (row.failed or row.cancelled) for row in connection.execute(query)}


def held_while_draining(connection: Connection) -> Counter[tuple[str, str | None]]:
    """Instances at the sites that have a drain: by (site, heater), and in all by (site, None)."""
    place = open_instances.c.site, open_instances.c.heater
    query = select(*place, func.count()).where(place[0].in_(select(drains.c.site)))
    held: Counter[tuple[str, str | None]] = Counter()
    for site, heater, count in connection.execute(query.group_by(*place)):
        held.update({(site, heater): count, (site, None): count})
    return held


def results_after(
    connection: Connection,
    job: int,
    seq: int,
    index: int | None,
    limit: int,
    only: str | None = None,
) -> tuple[list[StoredResult], bool]:
    """A page of results in the order they came, and whether there are more. `only` is a state."""
    standing = and_(
        *(attempts.c[name] == results.c[name] for name in ("job", "instance", "number"))
    )
    query = (
        select(results.c.seq, results.c.instance, results.c.ended_ms, results.c.state)
        .add_columns(results.c.number)
        .select_from(results.outerjoin(attempts, standing))
        .where(results.c.job == job, results.c.seq > seq)
        .order_by(results.c.seq)
    )
    if index is not None:
        query = query.where(results.c.instance == index)
    if only is not None:
        query = query.where(results.c.state == only)
    texts = (attempts.c.stdout, attempts.c.stderr, attempts.c.files)
    out, err, files = (func.coalesce(func.length(column), 0) for column in texts)
    size = out + err + files
    found = connection.execute(query.with_only_columns(results.c.seq, size).limit(limit + 1)).all()
    count = len(within_a_page(found[:limit]))
    if not count:
        return [], False
    page = []
    for row in connection.execute(query.add_columns(attempts).limit(count)).all():
        place, instance, at_ms, state, number, ran = row[:6]
        ended = InstanceEnded(job, instance, at_ms, state, number)
        page.append(StoredResult(place, ended, None if ran is None else attempt_from(row[5:])))
    return page, len(found) > count


def attempts_of(
    connection: Connection, job: int, index: int, after: int, limit: int
) -> list[AttemptEnded]:
    query = select(attempts).order_by(attempts.c.number).limit(limit)
    query = query.where(attempts.c.job == job, attempts.c.instance == index)
    return [attempt_from(row) for row in connection.execute(query.where(attempts.c.number > after))]


def set_aside(
    connection: Connection, job: int, index: int | None, after: tuple[int, int], limit: int
) -> list[AttemptEnded]:
    """A job's attempts that printed something and are no instance's result, by index and number."""
    key = attempts.c.instance, attempts.c.number
    stands = exists().where(
        *(attempts.c[name] == results.c[name] for name in ("job", "instance", "number"))
    )
    printed = or_(attempts.c.stdout.is_not(None), attempts.c.stderr.is_not(None))
    query = select(attempts).where(attempts.c.job == job, tuple_(*key) > after, printed, ~stands)
    if index is not None:
        query = query.where(attempts.c.instance == index)
    return [attempt_from(row) for row in connection.execute(query.order_by(*key).limit(limit))]


def readable(connection: Connection, account: str, digests: Collection[str]) -> set[str]:
    """Those of these files that the account has uploaded, or that its jobs read or wrote."""
    sent = select(uploads.c.digest).where(uploads.c.account == account)
    own = set(connection.scalars(sent.where(uploads.c.digest.in_(digests))))
    if rest := set(digests) - own:
        used = select(job_files.c.digest).join_from(job_files, jobs, jobs.c.id == job_files.c.job)
        used = used.where(jobs.c.account == account, job_files.c.digest.in_(rest))
        own.update(connection.scalars(used.distinct()))
    return own


def needed_by_sites(connection: Connection, digest: str) -> bool:
    """Whether a job that has not ended starts, or resumes, from this file."""
    query = select(job_files.c.job).where(
        job_files.c.digest == digest,
        job_files.c.kind.in_(("input", "checkpoint")),
        progress.c.job == job_files.c.job,
        progress.c.ended_ms.is_(None),
    )
    return connection.scalar(query.limit(1)) is not None


def stored_settings(connection: Connection, heater: str) -> Settings | None:
    query = select(heater_settings).where(heater_settings.c.heater == heater)
    row = connection.execute(query).first()
    return Settings(row.revision, json.loads(row.settings)) if row else None

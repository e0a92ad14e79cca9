"""Reads back what the fleet core starts from."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, func, select

from hypocaust.store import rows
from hypocaust.store.journal import files_from
from hypocaust.store.tables import (
    counters,
    drains,
    heater_ratings,
    jobs,
    open_instances,
    order_states,
    progress,
    unsettled_attempts,
)
from hypocaust.wire.codec import decode
from hypocaust.wire.records import DrainSet, Instance, JobAdded, Progress, Snapshot, Unsettled
from hypocaust.wire.site import Rating
from hypocaust.wire.work import JobSpec

JOBS = select(jobs, progress).join_from(jobs, progress, jobs.c.id == progress.c.job)


def counter(connection: Connection, name: str) -> int:
    return connection.scalar(select(counters.c.value).where(counters.c.name == name)) or 0


def advance(connection: Connection, name: str, by: int = 1, at_least: int = 0) -> int:
    value = max(counter(connection, name) + by, at_least)
    rows.put(connection, counters, [(name, value)], "replace")
    return value


def next_job(connection: Connection) -> int:
    last = connection.scalar(select(func.max(jobs.c.id))) or 0
    return max(last + 1, counter(connection, "next_job"))


def job_from(row: Row[Any]) -> tuple[JobAdded, Progress]:
    return (
        JobAdded(row.id, row.submitted_ms, row.account, decode(JobSpec, row.spec), row.request_key),
        Progress(
            row.id,
            row.taken,
            row.completed,
            row.failed,
            row.cancelled,
            row.measured_ms,
            row.closed,
            row.reason,
            row.ended_ms,
        ),
    )


def _instance_from(row: Sequence[Any]) -> Instance:
    *before, checkpoint, done_ms = row
    instance = Instance(*before)
    instance.checkpoint, instance.done_ms = files_from(checkpoint), done_ms
    return instance


def load_drains(connection: Connection) -> list[DrainSet]:
    found = connection.execute(select(drains).order_by(*drains.primary_key))
    return [DrainSet(site, heater or None, deadline_ms) for site, heater, deadline_ms in found]


def load(connection: Connection) -> Snapshot:
    unfinished = JOBS.where(progress.c.ended_ms.is_(None)).order_by(progress.c.job)
    instances = select(open_instances).order_by(*open_instances.primary_key)
    unsettled = select(unsettled_attempts).order_by(unsettled_attempts.c.granted_ms)
    return Snapshot(
        epoch=counter(connection, "epoch"),
        next_job=next_job(connection),
        jobs=[job_from(row) for row in connection.execute(unfinished)],
        instances=[_instance_from(row) for row in connection.execute(instances)],
        drains=load_drains(connection),
        order_states={row.name: row.state for row in connection.execute(select(order_states))},
        ratings=[decode(Rating, row.rating) for row in connection.execute(select(heater_ratings))],
        unsettled=[Unsettled(*row) for row in connection.execute(unsettled)],
    )

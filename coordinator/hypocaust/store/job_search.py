"""The list of jobs, newest first, narrowed by account, by outcome and by a word."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Select, and_, func, or_

from hypocaust.store.queries import StoredJob, stored_jobs, within_a_page
from hypocaust.store.snapshot import JOBS
from hypocaust.store.tables import jobs, progress
from hypocaust.wire.codec import decode
from hypocaust.wire.work import JobSpec

_BATCH = 200
_ENDED_AS = {
    "cancelled": progress.c.cancelled > 0,
    "failed": and_(progress.c.cancelled == 0, progress.c.failed > 0),
    "completed": and_(progress.c.cancelled == 0, progress.c.failed == 0),
}


@dataclass(frozen=True, slots=True)
class Search:
    account: str | None = None
    unfinished: bool = False
    state: str | None = None  # in which it ended
    text: str = ""
    commands_of: str | None = None  # Only this account's commands are searched. None: everyone's.


def newest_jobs(
    connection: Connection, search: Search, before: int | None, limit: int
) -> tuple[list[StoredJob], bool]:
    """A page of jobs, and whether there are older ones."""
    query = JOBS.order_by(progress.c.job.desc() if search.unfinished else jobs.c.id.desc())
    if search.account is not None:
        query = query.where(jobs.c.account == search.account)
    if search.unfinished:
        query = query.where(progress.c.ended_ms.is_(None))
    if search.state:
        query = query.where(progress.c.ended_ms.is_not(None), _ENDED_AS[search.state])
    older = query if before is None else query.where(jobs.c.id < before)
    if search.text:
        found = list(islice(_matching(connection, older, search), limit + 1))
    else:
        sizes = older.with_only_columns(jobs.c.id, func.length(jobs.c.spec))
        found = [(id, size) for id, size in connection.execute(sizes.limit(limit + 1))]
    ids = within_a_page(found[:limit])
    return stored_jobs(connection, query.where(jobs.c.id.in_(ids))), len(found) > len(ids)


def _matching(
    connection: Connection, query: Select[Any], search: Search
) -> Iterator[tuple[int, int]]:
    """The id and size of each match.

    A specification is stored as JSON, and databases fold only ASCII alike. So the database looks
    for the text's longest plain word, and what it finds is checked here.
    """
    text = search.text.casefold()
    number = int(text) if re.fullmatch(r"[0-9]{1,15}", text) else -1
    word = max(re.findall(r"[a-z0-9_.-]+", search.text.lower()), key=len, default="")
    likely = (column.icontains(word, autoescape=True) for column in (jobs.c.spec, jobs.c.account))
    query = query.where(or_(jobs.c.id == number, *likely)).limit(_BATCH)
    batch = query
    while rows := connection.execute(batch).all():
        for id, account, stored in ((row.id, row.account, row.spec) for row in rows):
            spec = decode(JobSpec, stored)
            command = spec.program.command if search.commands_of in (None, account) else ()
            fields = spec.name, " ".join(command), "" if search.account else account
            if id == number or any(text in field.casefold() for field in fields):
                yield id, len(stored)
        batch = query.where(jobs.c.id < rows[-1].id)

"""Names the job files that a backup or a restore could not carry, as their owners know them."""

import json
from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass

from sqlalchemy import Connection, Table, select

from hypocaust.store.tables import attempts, job_files, jobs, open_instances, uploads


@dataclass(frozen=True, slots=True)
class Loss:
    digest: str
    account: str
    kind: str  # as in job_files, or "upload" if no job has it
    job: int | None = None
    name: str | None = None

    def __str__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        job = f"job {self.job} of " if self.job else ""
        return f"{self.kind}{name} of {job}{self.account} (SHA-256 {self.digest})"


def named(reader: Connection, digests: Set[str]) -> list[Loss]:
    """One for each claim on these files. A file that nothing claims any more is no loss."""
    if not digests:
        return []
    claims: dict[int, list[tuple[str, str]]] = defaultdict(list)
    for job, digest, kind in reader.execute(select(job_files).order_by(*job_files.primary_key)):
        if digest in digests:
            claims[job].append((digest, kind))
    found = []
    for job, lost in claims.items():
        account, spec = reader.execute(
            select(jobs.c.account, jobs.c.spec).where(jobs.c.id == job)
        ).one()
        names = {file["digest"]: file["name"] for file in _inputs(spec)}
        names |= _names(reader, attempts, "files", job) | _names(reader, attempts, "output", job)
        names |= _names(reader, open_instances, "checkpoint", job)
        found += [Loss(digest, account, kind, job, names.get(digest)) for digest, kind in lost]
    rest = digests - {loss.digest for loss in found}
    uploaded = reader.execute(select(uploads.c.digest, uploads.c.account))
    return found + [Loss(digest, owner, "upload") for digest, owner in uploaded if digest in rest]


def _inputs(spec: str) -> list[dict[str, str]]:
    return list(json.loads(spec)["program"].get("inputs", ()))


def _names(reader: Connection, table: Table, column: str, job: int) -> dict[str, str]:
    lists = reader.scalars(select(table.c[column]).where(table.c.job == job))
    return {file["digest"]: file["name"] for text in lists if text for file in json.loads(text)}

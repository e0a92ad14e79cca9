"""The bytes that each account keeps at the coordinator, and the deletion of a job's."""

from collections import Counter
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, case, delete, exists, func, select, union, update

from hypocaust.store import rows
from hypocaust.store.journal import files_from
from hypocaust.store.tables import (
    attempts,
    job_files,
    job_sizes,
    jobs,
    open_instances,
    progress,
    uploads,
)

_DIGESTS_PER_QUERY = 500
_DATA = ("stdout", "stderr", "output", "files")


def used_bytes(reader: Connection, account: str | None) -> Counter[str]:
    """Inputs, logs, results and current checkpoints: of one account, or of each."""
    logs = case((progress.c.logs_expired, 0), else_=job_sizes.c.logs_bytes)
    files = case((progress.c.files_expired, 0), else_=job_sizes.c.files_bytes)
    made = select(jobs.c.account, func.sum(logs + files)).group_by(jobs.c.account)
    made = made.where(jobs.c.id == job_sizes.c.job, jobs.c.id == progress.c.job)
    sent = select(uploads.c.account, func.sum(uploads.c.size_bytes)).group_by(uploads.c.account)
    saved = select(jobs.c.account, open_instances.c.checkpoint)
    saved = saved.where(jobs.c.id == open_instances.c.job, open_instances.c.checkpoint.is_not(None))
    if account is not None:
        made, saved = made.where(jobs.c.account == account), saved.where(jobs.c.account == account)
        sent = sent.where(uploads.c.account == account)
    used: Counter[str] = Counter()
    for name, size_bytes in (*reader.execute(made), *reader.execute(sent)):
        used[name] += int(size_bytes)
    for name, checkpoint in reader.execute(saved):
        used[name] += sum(file.size_bytes for file in files_from(checkpoint))
    return used


def replaced_checkpoints(connection: Connection) -> dict[str, list[tuple[int, str]]]:
    """The jobs and digests of checkpoints that no instance would resume from, by account."""
    saved = select(open_instances.c.job, open_instances.c.checkpoint)
    current = {
        (job, file.digest)
        for job, files in connection.execute(saved.where(open_instances.c.checkpoint.is_not(None)))
        for file in files_from(files)
    }
    claims = select(jobs.c.account, job_files.c.job, job_files.c.digest)
    claims = claims.where(jobs.c.id == job_files.c.job, job_files.c.kind == "checkpoint")
    found: dict[str, list[tuple[int, str]]] = {}
    for account, job, digest in connection.execute(claims):
        if (job, digest) not in current:
            found.setdefault(account, []).append((job, digest))
    return found


def release_checkpoints(writer: Connection, account: str) -> set[str]:
    """Give up an account's replaced checkpoints, and return their digests."""
    claims = replaced_checkpoints(writer).get(account, [])
    rows.remove(writer, job_files, [(*claim, "checkpoint") for claim in claims])
    return {digest for _, digest in claims}


def has_uploaded(reader: Connection, account: str, digest: str) -> bool:
    query = exists().where(uploads.c.account == account, uploads.c.digest == digest)
    return bool(reader.scalar(select(query)))


def release_job(writer: Connection, job: int) -> tuple[set[str], int]:
    """Give up an ended job's files. Returns their digests, and when the job last had news.

    Its inputs go too, unless another job of the account has them or they were sent again since.
    """
    account, submitted_ms = writer.execute(
        select(jobs.c.account, jobs.c.submitted_ms).where(jobs.c.id == job)
    ).one()
    claims = select(job_files.c.digest).where(job_files.c.job == job)
    digests = set(writer.scalars(claims))
    shared = exists().where(
        job_files.c.digest == uploads.c.digest,
        job_files.c.job == jobs.c.id,
        jobs.c.account == account,
        jobs.c.id != job,
    )
    own = uploads.c.account == account, uploads.c.used_ms <= submitted_ms
    writer.execute(delete(uploads).where(*own, uploads.c.digest.in_(claims), ~shared))
    writer.execute(delete(job_files).where(job_files.c.job == job))
    writer.execute(delete(job_sizes).where(job_sizes.c.job == job))
    marked = update(progress).where(progress.c.job == job)
    ended = marked.values(logs_expired=True, files_expired=True).returning(progress.c.ended_ms)
    ended_ms = writer.scalar(ended) or 0
    last_ms = writer.scalar(select(func.max(attempts.c.ended_ms)).where(attempts.c.job == job))
    return digests, max(ended_ms, last_ms or 0)


def blank_attempts(
    writer: Connection, job: int, first: int, count: int, columns: Sequence[str] = _DATA
) -> int | None:
    """Drop the logs and file names of some attempts. Returns the index to go on from."""
    rest = attempts.c.job == job, attempts.c.instance >= first
    after = select(attempts.c.instance).where(*rest).order_by(attempts.c.instance)
    last = writer.scalar(after.offset(count).limit(1))
    some = rest if last is None else (*rest, attempts.c.instance <= last)
    writer.execute(update(attempts).where(*some).values(dict.fromkeys(columns)))
    return None if last is None else int(last) + 1


def deleted(reader: Connection, ids: Collection[int]) -> list[int]:
    gone = progress.c.logs_expired, progress.c.files_expired
    return list(reader.scalars(select(progress.c.job).where(progress.c.job.in_(ids), *gone)))


def unclaimed(reader: Connection, digests: Collection[str]) -> set[str]:
    left, listed = set(digests), list(digests)
    for start in range(0, len(listed), _DIGESTS_PER_QUERY):
        some = listed[start : start + _DIGESTS_PER_QUERY]
        claims = (select(t.c.digest).where(t.c.digest.in_(some)) for t in (job_files, uploads))
        left.difference_update(reader.scalars(union(*claims)))
    return left

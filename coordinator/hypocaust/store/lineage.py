"""What a job takes from earlier ones: the instances to try again, and their results as inputs."""

from itertools import islice

from sqlalchemy import Connection, and_, select

from hypocaust.base.errors import BadInput
from hypocaust.store import queries
from hypocaust.store.blobs.archive import FILES_MAX
from hypocaust.store.journal import files_from
from hypocaust.store.queries import StoredJob
from hypocaust.store.tables import attempts, results
from hypocaust.wire.work import File


def failed_indices(connection: Connection, job: StoredJob) -> list[int]:
    """Of a job that has ended. One that the fleet gave up on has no rows for what it never ran."""
    query = select(results.c.instance).where(results.c.job == job.added.job)
    failed = list(connection.scalars(query.where(results.c.state == "failed")))
    if len(failed) < job.progress.failed:
        failed += islice(job.added.spec.array.indices, job.progress.cursor, None)
    return failed


def result_files(connection: Connection, id: int) -> list[tuple[str, File]]:
    """A completed job's files, each with its folder as `fetch` has it: its index, in an array.

    A retry stands for the whole of the job that it mends.
    """
    standing = and_(*(attempts.c[key] == results.c[key] for key in ("job", "instance", "number")))
    query = select(results.c.instance, attempts.c.files).join_from(results, attempts, standing)
    query = query.where(results.c.state == "completed", attempts.c.files.is_not(None))
    found: list[tuple[int, File]] = []
    completed, job = 0, queries.job(connection, id)
    while job:
        added, completed = job.added, completed + job.progress.completed
        if job.files_expired:
            raise BadInput(f"the files of job {added.job} have expired or were deleted")
        for index, files in connection.execute(query.where(results.c.job == added.job)):
            found += ((index, file) for file in files_from(files))
            if len(found) > FILES_MAX:
                raise BadInput(f"job {id} has more than {FILES_MAX:,} result files")
        job = queries.job(connection, added.spec.retry_of) if added.spec.retry_of else None
    if completed < (size := len(added.spec.array.indices)):
        raise BadInput(f"{size - completed:,} of the instances of job {added.job} never completed")
    found.sort(key=lambda pair: (pair[0], pair[1].name))
    return [(f"{index}/" if size > 1 else "", file) for index, file in found]

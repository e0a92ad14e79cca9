"""`hypocaust delete`: free what ended jobs keep."""

from hypocaust.base.errors import BadInput
from hypocaust.cli.output import JobIds, Json, Local, print_json
from hypocaust.client import Client


def command(
    ids: JobIds,
    local: Local = False,
    json: Json = False,
) -> None:
    """Delete the logs, results and inputs of jobs that have ended. Their bills stay."""

    with Client(local=local) as client:
        for id in ids:  # A mistyped number deletes nothing.
            if client.job(id).ended_ms is None:
                raise BadInput(f"job {id} has not ended; `hypocaust cancel {id}` first")
        jobs = [client.delete(id) for id in ids]
    if json:
        print_json(jobs)
    else:
        print("\n".join(f"job {job.id}: its data is deleted, and its bill kept" for job in jobs))

"""`hypocaust delete`: free what ended jobs keep."""

from typing import Annotated

from typer import Argument

from hypocaust.base.errors import BadInput
from hypocaust.cli.output import Json, Local, print_json


def command(
    ids: Annotated[list[int], Argument(metavar="JOB", min=0, max=2**53, show_default=False)],
    local: Local = False,
    json: Json = False,
) -> None:
    """Delete the logs, results and inputs of jobs that have ended. Their bills stay."""
    from hypocaust.client import Client

    with Client(local=local) as client:
        for id in ids:  # A mistyped number deletes nothing.
            if client.job(id).ended_ms is None:
                raise BadInput(f"job {id} has not ended; `hypocaust cancel {id}` first")
        jobs = [client.delete(id) for id in ids]
    if json:
        print_json(jobs)
    else:
        print("\n".join(f"job {job.id}: its data is deleted, and its bill kept" for job in jobs))

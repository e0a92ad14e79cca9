"""`hypocaust cancel`: stop jobs."""

from typing import Annotated

from typer import Option

from hypocaust.cli.job_output import summary
from hypocaust.cli.output import JobIds, Json, Local, plain, print_json
from hypocaust.client import Client


def command(
    ids: JobIds,
    spare_running: Annotated[
        bool, Option("--spare-running", help="Let running instances finish.")
    ] = False,
    local: Local = False,
    json: Json = False,
) -> None:
    """Cancel jobs. The results that they already have are kept, and what has run is charged."""

    with Client(local=local) as client:
        for id in ids:  # A mistyped number cancels nothing.
            client.job(id)
        jobs = [client.cancel(id, spare_running=spare_running) for id in ids]
    if json:
        print_json(jobs)
    else:
        print("\n".join(plain(summary(job)) for job in jobs))

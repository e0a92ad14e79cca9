"""`hypocaust cancel`: stop jobs."""

from typing import Annotated

from typer import Argument, Option

from hypocaust.cli.output import Json, Local, plain, print_json


def command(
    ids: Annotated[list[int], Argument(metavar="JOB", min=0, max=2**53, show_default=False)],
    spare_running: Annotated[
        bool, Option("--spare-running", help="Let running instances finish.")
    ] = False,
    local: Local = False,
    json: Json = False,
) -> None:
    """Cancel jobs. The results that they already have are kept, and what has run is charged."""
    from hypocaust.cli.job_output import summary
    from hypocaust.client import Client

    with Client(local=local) as client:
        for id in ids:  # A mistyped number cancels nothing.
            client.job(id)
        jobs = [client.cancel(id, spare_running=spare_running) for id in ids]
    if json:
        print_json(jobs)
    else:
        print("\n".join(plain(summary(job)) for job in jobs))

"""What `submit` and `retry` print of the job that they have queued."""

import contextlib
from dataclasses import asdict
from typing import Annotated

from typer import Option

from hypocaust.base.errors import Failure
from hypocaust.cli.job_output import Printer, in_order, summary
from hypocaust.cli.output import note, plain, print_json
from hypocaust.client import Client, Job
from hypocaust.client.polling import LINGER_S

Wait = Annotated[bool, Option("--wait", help="Print the output, and exit 1 if an instance fails.")]
_EXPLAIN_AFTER_S = 5


def show_queued(client: Client, job: Job, wait: bool, json: bool) -> None:
    if wait:
        _see_through(client, job, json)
    elif json:
        print_json(job)
    else:
        print(job.id)


def _see_through(client: Client, job: Job, json: bool) -> None:
    results = in_order(job, client.results(job.id, wait=True, linger_s=LINGER_S))
    try:
        _explain_a_slow_start(client, job)
        if json:
            everything = list(results)
            print_json(asdict(job := client.wait(job.id)) | {"results": everything})
        else:
            printer = Printer(client, several=job.instances > 1)
            for result in results:
                printer.result(result)
            job = client.wait(job.id)
    except (KeyboardInterrupt, Failure):
        flag = " --local" if job.local else ""
        note(f"hypocaust: job {job.id} is still queued; see `hypocaust jobs{flag} {job.id}`")
        raise
    if job.state != "completed":
        raise Failure(plain(summary(job)))


def _explain_a_slow_start(client: Client, job: Job) -> None:
    """Until there is a result to print, say why nothing runs whenever that changes."""
    said = ""
    with contextlib.suppress(Failure):
        while job.ended_ms is None and not (job.completed or job.failed):
            try:
                job = client.wait(job.id, _EXPLAIN_AFTER_S)
            except TimeoutError:
                job = client.job(job.id)
                stalled = job.reason and job.ended_ms is None and job.running == job.paused
                cause = job.reason.partition(";")[0] if stalled else ""
                if cause not in ("", said):
                    state = ":" if job.paused else " is waiting:"
                    note(f"hypocaust: job {job.id}{state} {job.reason}")
                said = cause

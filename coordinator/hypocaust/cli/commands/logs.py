"""`hypocaust logs`: what a job's instances printed."""

from typing import Annotated

from typer import Option

from hypocaust.cli.output import JobId, Json, Local, note, print_json
from hypocaust.errors import Failure


def command(
    id: JobId,
    index: Annotated[int | None, Option(min=0, help="Only this instance.")] = None,
    follow: Annotated[
        bool, Option("--follow", "-f", help="Keep printing until the job ends.")
    ] = False,
    label: Annotated[bool, Option("--label", help="Start each line with its index.")] = False,
    local: Local = False,
    json: Json = False,
) -> None:
    """Print a job's output: its stdout on stdout, and its stderr on stderr."""
    from hypocaust.cli.job_output import Printer, in_order, summary
    from hypocaust.client import Client, Output

    with Client(local=local) as client:
        job = client.job(id)
        printer = Printer(job, label)
        if json:
            print_json(list(in_order(job, client.results(id, index=index, wait=follow))))
        elif job.logs_expired:
            raise Failure(f"the logs of job {id} have expired")
        elif job.ended_ms is not None:
            for result in in_order(job, client.results(id, index=index)):
                printer.result(result)
        else:
            if follow and job.waiting == job.instances:
                note(f"hypocaust: {summary(job)}")
            for each in client.output(id, index=index, wait=follow):
                if isinstance(each, Output):
                    printer.piece(each)
                else:
                    printer.end(each)
            printer.close()
        if not json and (job := client.job(id)).state != "completed":
            note(f"hypocaust: {summary(job)}")

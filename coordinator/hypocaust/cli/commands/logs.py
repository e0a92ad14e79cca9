"""`hypocaust logs`: print what a job's instances printed."""

import sys
from typing import Annotated

from typer import Option

from hypocaust.base.errors import BadInput, Failure
from hypocaust.cli.job_output import Printer, in_order, show_set_aside, summary
from hypocaust.cli.output import JobId, Json, Local, note, print_json
from hypocaust.client import Attempt, Client, Job, Output
from hypocaust.client.arrays import parse_array
from hypocaust.client.polling import LINGER_S


def command(
    id: JobId,
    index: Annotated[int | None, Option(min=0, help="Only this instance.")] = None,
    attempt: Annotated[int | None, Option(min=1, help="This attempt, even one set aside.")] = None,
    follow: Annotated[
        bool, Option("--follow", "-f", help="Keep printing until the job ends.")
    ] = False,
    label: Annotated[bool, Option("--label", help="Start each line with its index.")] = False,
    local: Local = False,
    json: Json = False,
) -> None:
    """Print a job's output: its stdout on stdout, and its stderr on stderr."""

    with Client(local=local) as client:
        job = client.job(id)
        if job.logs_expired and not json:
            raise Failure(f"the logs of job {id} have expired or were deleted")
        if attempt is not None:
            found = _find_attempt(client, job, index, attempt)
            print_json([found]) if json else Printer(client, False, label).whole(found)
            return
        results = in_order(job, client.results(id, index=index, wait=follow, linger_s=LINGER_S))
        if json:
            print_json(list(results))
            return
        printer = Printer(client, job.instances > 1 and index is None, label)
        show_set_aside(job, client.set_aside(id, index=index))
        if job.ended_ms is not None:
            for result in results:
                printer.result(result)
        else:
            if follow and job.waiting == job.instances:
                note(f"hypocaust: {summary(job)}")
            _print_live(client, printer, id, index, follow)
        if (job := client.job(id)).state != "completed":
            note(f"hypocaust: {summary(job)}")


def _find_attempt(client: Client, job: Job, index: int | None, number: int) -> Attempt:

    if index is None and job.instances > 1:
        raise BadInput(f"--attempt: job {job.id} is an array; choose an instance with --index")
    index = parse_array(job.array).first if index is None else index
    for attempt in client.attempts(job.id, index):
        if attempt.number == number:
            return attempt
    raise BadInput(f"--attempt: instance {index} has no attempt {number} that has ended")


def _print_live(client: Client, printer: Printer, id: int, index: int | None, follow: bool) -> None:
    """A person would rather see the latest output, and a program must have all of it."""

    skip = sys.stdout.isatty() or not follow

    def on_gap(piece: Output) -> None:
        what = f"{piece.stream} of instance {piece.index}"
        if skip:
            note(f"hypocaust: some {what} is skipped here; `logs` has it all once that has ended")
        else:
            note(f"hypocaust: more {what} comes once that has ended")

    for each in client.output(id, index=index, wait=follow, skip=skip, on_gap=on_gap):
        if isinstance(each, Output):
            printer.piece(each)
        else:
            printer.end(each)
    printer.close()

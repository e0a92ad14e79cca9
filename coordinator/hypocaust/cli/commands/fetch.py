"""`hypocaust fetch`: download a job's result files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hypocaust.cli.job_output import summary
from hypocaust.cli.output import JobId, Json, Local, note, plain, print_json
from hypocaust.client import Client


def command(
    id: JobId,
    folder: Annotated[Path | None, Argument(help="Where to put them. Default: job-JOB.")] = None,
    index: Annotated[int | None, Option(min=0, help="Only this instance.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files that differ.")] = False,
    local: Local = False,
    json: Json = False,
) -> None:
    """Save the files that instances left in $HYPOCAUST_RESULTS; for an array, a folder each."""

    with Client(local=local) as client:
        job = client.job(id)
        saved = client.fetch(id, folder or f"job-{id}", index=index, overwrite=overwrite)
    if json:
        print_json({"job": id, "state": job.state, "files": saved})
        return
    for path in saved:
        print(plain(str(path)))
    if job.state != "completed":
        note(f"hypocaust: {summary(job)}")
    elif not saved:
        note(f"hypocaust: job {id} left no files in $HYPOCAUST_RESULTS")

"""`hypocaust retry`: run a job's failed instances again."""

from typing import Annotated

from typer import Option

from hypocaust.cli import units
from hypocaust.cli.output import JobId, Json, Local
from hypocaust.cli.queued import Wait, show_queued
from hypocaust.client import Client


def command(
    id: JobId,
    time_limit: Annotated[
        str | None, Option(metavar="TIME", help="In place of the job's own.")
    ] = None,
    memory: Annotated[str | None, Option(metavar="SIZE", help="In place of the job's own.")] = None,
    local: Local = False,
    wait: Wait = False,
    json: Json = False,
) -> None:
    """Queue the failed instances of an ended job as a new one, and print its id."""

    time_limit_s = None if time_limit is None else units.seconds("--time-limit", time_limit)
    memory_mb = None if memory is None else units.megabytes("--memory", memory)
    with Client(local=local) as client:
        job = client.retry(id, time_limit_s=time_limit_s, memory_mb=memory_mb)
        show_queued(client, job, wait, json)

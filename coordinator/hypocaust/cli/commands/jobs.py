"""`hypocaust jobs`: show what is queued, why it waits, and how it ended."""

import shlex
from itertools import islice
from typing import Annotated

import typer
from typer import Option

from hypocaust.cli.output import Json, Local, note, print_json, print_table, when
from hypocaust.client import Client, Job

_NAME_WIDTH = 40


def command(
    ids: Annotated[
        list[int] | None, typer.Argument(metavar="JOB", min=0, max=2**53, show_default=False)
    ] = None,
    unfinished: Annotated[bool, Option("--unfinished", help="Leave out ended jobs.")] = False,
    account: Annotated[str | None, Option(help="Only this account's.")] = None,
    priority: Annotated[
        bool, Option("--priority", help="Show the factors behind each waiting job's place.")
    ] = False,
    limit: Annotated[int, Option(min=0, help="The most to show; 0 shows all.")] = 50,
    local: Local = False,
    json: Json = False,
) -> None:
    """List jobs, newest first, with the reason each one waits."""

    with Client(local=local) as client:
        found = client.jobs(unfinished=unfinished or priority, account=account)
        if ids:
            found, limit = map(client.job, ids), 0
        wanted = (job for job in found if job.waiting or not priority)
        jobs = list(islice(wanted, limit + 1 if limit else None))
    shown = jobs[: limit or None]
    if json:
        print_json(shown)
    elif not shown:
        note("no jobs are waiting" if priority else "no jobs")
    elif priority:
        _print_factors(shown)
    else:
        _print_jobs(shown)
    if len(jobs) > len(shown):
        note(f"these are the newest {limit}; --limit 0 shows all")


def _name(job: Job) -> str:
    name = job.name or shlex.join(job.command)
    return name if len(name) <= _NAME_WIDTH else name[: _NAME_WIDTH - 3] + "..."


def _state(job: Job) -> str:
    return "paused" if 0 < job.running == job.paused else job.state


def _print_jobs(jobs: list[Job]) -> None:
    headers = "JOB ACCOUNT STATE DONE RUNNING FAILED PRIORITY SUBMITTED NAME REASON"
    rows = (
        (
            *(job.id, job.account, _state(job), f"{job.completed}/{job.instances}", job.running),
            *(job.failed, job.priority, when(job.submitted_ms), _name(job), job.reason),
        )
        for job in jobs
    )
    print_table(headers.split(), rows)


def _print_factors(jobs: list[Job]) -> None:
    factors = list(dict.fromkeys(factor for job in jobs for factor in job.factors))
    rows = (
        [job.id, job.account, job.waiting, job.priority, when(job.submitted_ms)]
        + [f"{job.factors[each]:.6g}" if each in job.factors else None for each in factors]
        for job in jobs
    )
    print_table(["JOB", "ACCOUNT", "WAITING", "PRIORITY", "SUBMITTED", *factors], rows)

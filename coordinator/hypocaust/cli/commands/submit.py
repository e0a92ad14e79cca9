"""`hypocaust submit`: queue a job."""

import contextlib
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from hypocaust.base.errors import Failure
from hypocaust.cli import units
from hypocaust.cli.job_output import Printer, in_order, summary
from hypocaust.cli.output import Json, note, plain, print_json
from hypocaust.client import Client, Job
from hypocaust.client.polling import LINGER_S
from hypocaust.client.requests import parse_array
from hypocaust.wire.resources import GPUS_MAX
from hypocaust_firmware.wire.fields import CORES_MAX

# The first word that is not one of our flags begins the job's own command line.
CONTEXT_SETTINGS = {"allow_interspersed_args": False}
_EXPLAIN_AFTER_S = 5


def command(
    words: Annotated[
        list[str], typer.Argument(metavar="CMD", help="What to run, after --.", show_default=False)
    ],
    array: Annotated[
        str,
        Option(
            metavar="1-100:2%8",
            help="Indices, with a step and the most at once. Each is in $HYPOCAUST_INDEX.",
        ),
    ] = "1",
    name: Annotated[str, Option(help="A label for `jobs`.")] = "",
    priority: Annotated[
        str, Option(metavar="P", help="A number, or background, low, high or very-high.")
    ] = "-1",
    inputs: Annotated[
        list[Path] | None, Option("--input", help="A file or folder to send. Repeatable.")
    ] = None,
    after: Annotated[
        list[str] | None, Option(metavar="JOB", help="Start once this job completes. Repeatable.")
    ] = None,
    estimate: Annotated[
        str | None, Option(metavar="TIME", help="How long an instance takes, such as 20m.")
    ] = None,
    time_limit: Annotated[
        str | None, Option(metavar="TIME", help="Fail an instance that works for longer.")
    ] = None,
    cores: Annotated[
        int, Option(min=1, max=CORES_MAX, help="CPUs for each instance, all on one board.")
    ] = 1,
    gpus: Annotated[int, Option(min=0, max=GPUS_MAX, help="GPUs for each instance.")] = 0,
    architecture: Annotated[
        str, Option(metavar="ARCH", help="Run only on such boards: amd64, arm64...")
    ] = "",
    memory: Annotated[
        str | None, Option(metavar="SIZE", help="Fail an instance that uses more, such as 2G.")
    ] = None,
    retries: Annotated[int, Option(min=0, max=100, help="Runs again after a failure.")] = 0,
    checkpoint: Annotated[
        str | None,
        Option(
            metavar="GRACE", help="Before a stop, signal the job and give it this long to save."
        ),
    ] = None,
    network: Annotated[bool, Option("--network", help="Needs the operator's grant.")] = False,
    key: Annotated[
        str | None, Option(help="Submitting again with this key gives the same job.")
    ] = None,
    local: Annotated[
        bool, Option("--local", help="Run at this machine's site; the data never leaves it.")
    ] = False,
    wait: Annotated[
        bool, Option("--wait", help="Print the output, and exit 1 if an instance fails.")
    ] = False,
    json: Json = False,
) -> None:
    """Queue a job, and print its id."""

    try:
        parse_array(array)
    except ValueError as error:
        raise units.wrong("--array", array, str(error)) from None
    level, earlier = units.priority("--priority", priority), _jobs(after)
    estimate_s = _optional("--estimate", estimate)
    time_limit_s = _optional("--time-limit", time_limit)
    grace_s = None if checkpoint is None else units.seconds("--checkpoint", checkpoint, most=600)
    memory_mb = None if memory is None else units.megabytes("--memory", memory)
    with Client(local=local) as client:
        job = client.submit(
            words,
            array=array,
            name=name,
            priority=level,
            inputs=inputs or (),
            after=earlier,
            estimate_s=estimate_s,
            time_limit_s=time_limit_s,
            memory_mb=memory_mb,
            retries=retries,
            checkpoint_grace_s=grace_s,
            network=network,
            key=key,
            cores=cores,
            gpus=gpus,
            architecture=architecture,
        )
        if wait:
            _see_through(client, job, json)
        elif json:
            print_json(job)
        else:
            print(job.id)


def _optional(flag: str, duration: str | None) -> float | None:
    return None if duration is None else units.seconds(flag, duration)


def _jobs(given: list[str] | None) -> list[int]:
    for word in given or ():
        if not word.strip():  # $(hypocaust submit ...) that failed
            raise units.wrong("--after", word, "it is empty; give a job's number")
    for word in units.words(given):
        if not (word.isascii() and word.isdigit() and len(word) < 16):
            raise units.wrong("--after", word, "give a job's number")
    return [int(word) for word in units.words(given)]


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
    with contextlib.suppress(Failure):
        try:
            client.wait(job.id, _EXPLAIN_AFTER_S)
        except TimeoutError:
            now = client.job(job.id)
            if now.waiting == now.instances and now.reason:
                note(f"hypocaust: job {job.id} is waiting: {now.reason}")

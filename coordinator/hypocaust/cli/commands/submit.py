"""`hypocaust submit`: queue a job."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from hypocaust.base.errors import BadInput
from hypocaust.cli import units
from hypocaust.cli.output import Json, note
from hypocaust.cli.queued import Wait, show_queued
from hypocaust.client import Client
from hypocaust.client.arrays import parse_array
from hypocaust.client.sbatch import SUFFIXES, Script, is_script, read_script
from hypocaust.formats.textfile import quoted
from hypocaust.wire.resources import GPUS_MAX
from hypocaust_firmware.wire.fields import CORES_MAX

# The first word that is not one of our flags begins the job's own command line.
CONTEXT_SETTINGS = {"allow_interspersed_args": False}
_OFTEN_MISPLACED = ("--wait", "--array", "--image", "--input", "--input-from", "--json")


def command(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SCRIPT [ARG]... | -- CMD [ARG]...",
            help="A script to send, whose #SBATCH lines count; or a program on the board.",
            show_default=False,
        ),
    ] = None,
    array: Annotated[
        str | None,
        Option(
            metavar="1-100:2%8",
            help="Indices, with a step and the most at once, or a list such as 1,5,9-11. "
            "Each is in $HYPOCAUST_INDEX.",
        ),
    ] = None,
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
    input_from: Annotated[
        list[str] | None,
        Option(metavar="JOB", help="The same, with its results in $HYPOCAUST_INPUTS. Repeatable."),
    ] = None,
    env: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="A variable for the job. Repeatable.")
    ] = None,
    image: Annotated[
        str | None,
        Option(metavar="REF", help="python:3.12-slim, oci:FOLDER[:TAG] or docker-archive:FILE."),
    ] = None,
    entry_point: Annotated[bool, Option(help="Put the image's entry point before CMD.")] = True,
    estimate: Annotated[
        str | None, Option(metavar="TIME", help="How long an instance takes, such as 20m.")
    ] = None,
    time_limit: Annotated[
        str | None, Option(metavar="TIME", help="Fail an instance that works for longer.")
    ] = None,
    cores: Annotated[
        int | None, Option(min=1, max=CORES_MAX, help="CPUs for each instance, all on one board.")
    ] = None,
    gpus: Annotated[int | None, Option(min=0, max=GPUS_MAX, help="GPUs for each instance.")] = None,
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
    wait: Wait = False,
    json: Json = False,
) -> None:
    """Queue a job, and print its id."""

    if not (words := words or []) and image is None:
        raise BadInput("give a script, or -- and a command")
    if array is not None:
        try:
            parse_array(array)
        except ValueError as error:
            raise units.wrong("--array", array, str(error)) from None
    script = _script(words, sent_otherwise=bool(inputs or input_from or image))
    sources, variables = _jobs("--input-from", input_from), _variables(env)
    level, earlier = units.priority("--priority", priority), _jobs("--after", after)
    estimate_s = _optional("--estimate", estimate)
    time_limit_s = _optional("--time-limit", time_limit)
    grace_s = None if checkpoint is None else units.seconds("--checkpoint", checkpoint, most=600)
    memory_mb = None if memory is None else units.megabytes("--memory", memory)
    with Client(local=local) as client:
        job = client.submit(
            words[1:] if script else words,
            script=script,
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
            env=variables,
            image=image,
            entry_point=entry_point,
            input_from=sources,
        )
        show_queued(client, job, wait, json)


def _optional(flag: str, duration: str | None) -> float | None:
    return None if duration is None else units.seconds(flag, duration)


def _jobs(flag: str, given: list[str] | None) -> list[int]:
    for word in given or ():
        if not word.strip():  # $(hypocaust submit ...) that failed
            raise units.wrong(flag, word, "it is empty; give a job's number")
    for word in units.words(given):
        if not (word.isascii() and word.isdigit() and len(word) < 16):
            raise units.wrong(flag, word, "give a job's number")
    return [int(word) for word in units.words(given)]


def _variables(given: list[str] | None) -> dict[str, str]:
    env = {}
    for word in given or ():
        name, equals, value = word.partition("=")
        if not re.fullmatch("[A-Za-z_][A-Za-z0-9_.-]*", name):
            raise units.wrong("--env", name, "write NAME=VALUE, with letters, digits and _ in NAME")
        if not equals and name not in os.environ:
            raise units.wrong("--env", name, "it is not set here; write NAME=VALUE")
        env[name] = value if equals else os.environ[name]
    return env


def _script(words: list[str], sent_otherwise: bool) -> Script | None:
    """What follows `--` is always a command on the board."""
    if not words:
        return None
    found, after_dashes = is_script(words[0]), sys.argv[-len(words) - 1] == "--"
    if not (found or after_dashes or sent_otherwise) and words[0].endswith(SUFFIXES):
        raise BadInput(
            f"there is no script {quoted(words[0])}; for one on the board, put -- before it"
        )
    if after_dashes or not found:
        if found and not (sent_otherwise or os.path.isabs(words[0])):
            note(f"hypocaust: {words[0]} is not sent; to send it, leave out the --")
        return None
    script = read_script(words[0])
    if ours := next((word for word in words[1:] if word in _OFTEN_MISPLACED), None):
        note(f"hypocaust: {ours} goes to the script; flags of `submit` come before its name")
    for remark in script.remarks:
        note(f"hypocaust: {remark}")
    return script

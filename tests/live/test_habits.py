"""What batch systems' users do every day: pipelines, sbatch scripts, retries, Python functions."""

import asyncio
import dataclasses
import os
import sys
import traceback
from concurrent.futures import wait

import dask
import numpy
import pytest

from hypocaust.client import Executor, Refused, RemoteError
from tests.support import until
from tests.support.stage import Stage

SWEEP = """#!/bin/bash
#SBATCH --job-name=sweep   # for `jobs`
#SBATCH --array=1,5,9-10
#SBATCH -c 2 --mem=200M
#SBATCH --time 10:00

srun -n 1 cat base > out-$SLURM_ARRAY_TASK_ID.txt
echo $SLURM_JOB_NAME $SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT $SLURM_CPUS_PER_TASK "$1"
test $SLURM_ARRAY_JOB_ID = $HYPOCAUST_JOB
"""


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with Stage(tmp_path_factory.mktemp("stage")) as stage:
        stage.heater(expose=f"{sys.prefix} {sys.base_prefix}")
        stage.client = stage.enter_context(stage.serve.client())
        yield stage


@pytest.fixture
def executor(stage):
    with Executor(stage.client) as executor:
        yield executor


def queue(stage, script, **options):
    return stage.client.submit(["sh", "-c", script], **options).id


def test_a_pipeline_of_four_stages_is_queued_at_once(stage):
    with stage.drained():
        split = queue(stage, "mkdir results/parts; seq 600 | split -l 2 -a 3 -d - results/parts/")
        add = "awk '{s += $1} END {print s}'"
        sums = queue(
            stage,
            f"cat parts/$HYPOCAUST_INDEX* | {add} >results/sum",
            array=range(3),
            input_from=split,
        )
        total = queue(
            stage, f"cat $HYPOCAUST_INPUTS/[012]/sum | {add} >results/total", input_from=[sums]
        )
        flags = "--input-from", sums, "--input-from", total, "--env", "UNIT=J", "--key", "last"
        report = "sh", "-c", f"echo $(cat job-{sums}/0/sum job-{total}/total) $UNIT"
        last = int(stage.run("submit", *flags, "--", *report)[0])
        assert stage.client.job(total).reason == f"waiting for job {sums}"
    assert stage.run("submit", *flags, "--wait", "--", *report)[0] == b"20100 180300 J\n"
    assert int(stage.run("submit", *flags, "--", *report)[0]) == last


def test_a_retry_runs_what_failed_and_stands_for_the_whole_array(stage, tmp_path):
    hold = "dd if=/dev/zero bs=50M count=1 status=none | { head -c 1; sleep 1; } >/dev/null"
    hungry = f"test $HYPOCAUST_INDEX != 4 || {hold}"
    first = queue(
        stage, f"{hungry}; echo $HYPOCAUST_INDEX >results/n", array=[2, 4, 7], memory_mb=20
    )
    orphan = queue(stage, "true", input_from=first)
    assert (stage.ended(first), stage.ended(orphan)) == ("failed", "cancelled")
    stage.run("retry", first, "--memory", "200M", "--wait")
    again = stage.client.job(stage.newest())
    assert (again.array, again.retry_of) == ("4", first)
    assert stage.client.fetch(again.id, tmp_path) == [tmp_path / "4/n"]
    [whole] = stage.client.results(queue(stage, "cat */n", input_from=again.id), wait=True)
    assert whole.stdout == "2\n4\n7\n"
    assert b"no instance that failed" in stage.run("retry", again.id, status=2)[1]


def test_an_sbatch_array_script_runs_as_it_is(stage, tmp_path):
    (tmp_path / "sweep.sbatch").write_bytes(SWEEP.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "base").write_text("20\n")
    out, err = stage.run("submit", "--input", "base", "--wait", "sweep.sbatch", "a b", cwd=tmp_path)
    indices = 1, 5, 9, 10
    assert (out.decode(), err) == ("".join(f"sweep {each}/4 2 a b\n" for each in indices), b"")
    job = stage.client.job(stage.newest())
    assert (job.name, job.cores, job.memory_mb) == ("sweep", 2, 200)
    assert stage.fetch(job.id) == {b"%d/out-%d.txt" % (each, each): b"20\n" for each in indices}


def test_a_scripts_output_goes_where_it_says_and_flags_stand_over_it(stage, tmp_path):
    head = '#SBATCH -a 1-9 -J "it\'s" -o logs/%x-%3a.out'
    (script := tmp_path / "go").write_text(f"{head}\necho $SLURM_ARRAY_TASK_MAX; echo oops >&2\n")
    job = stage.client.submit(script, array="7")
    assert stage.ended(job.id) == "completed"
    assert stage.fetch(job.id) == {b"logs/it's-007.out": b"7\noops\n"}


@dataclasses.dataclass(frozen=True)
class Fit:
    slope: float
    residuals: object


class TooCold(ValueError):
    def __init__(self, room, degrees):
        super().__init__(f"{room} is at {degrees}")
        self.degrees = degrees


def fit(slope):
    if slope < 0:
        raise TooCold("the hall", slope)
    return Fit(numpy.float64(slope), numpy.arange(3) * slope)


def test_map_is_one_array_and_an_exception_comes_back_with_its_traceback(stage, executor):
    offset, before = 10, stage.client.submit(["true"]).id
    assert list(executor.map(lambda a, b: a * b + offset, range(5), range(9), chunksize=2)) == [
        *(10, 11, 14, 19, 26)
    ]
    assert (stage.newest(), stage.client.job(before + 1).instances) == (before + 1, 3)
    results = executor.map(fit, [2, -3])
    assert type(found := next(results)) is Fit and found.residuals.tolist() == [0, 2, 4]
    with pytest.raises(TooCold, match="the hall is at -3") as caught:
        next(results)
    assert caught.value.degrees == -3
    assert "in fit" in "".join(traceback.format_exception(caught.value))


async def test_asyncio_runs_a_function_in_the_executor(executor):
    loop = asyncio.get_running_loop()
    calls = [loop.run_in_executor(executor, pow, 2, 100), loop.run_in_executor(executor, os.getuid)]
    assert await asyncio.gather(*calls) == [2**100, 1000]


def test_dask_takes_the_executor_as_its_scheduler_on_a_board_that_lacks_it(stage):
    parts = [dask.delayed(lambda n: (n * n, os.environ["USER"]))(n) for n in (3, 4)]
    with Executor(stage.client, python=os.path.realpath(sys.executable)) as bare:
        assert dask.delayed(dict)(parts).compute(scheduler=bare) == {9: "job", 16: "job"}
        assert type(bare.submit(lambda: dask.__version__).exception()) is ModuleNotFoundError


def test_cancelling_a_future_cancels_its_job(stage, executor):
    before = stage.client.submit(["true"]).id
    future = executor.submit(os.system, "sleep 600")
    until(lambda: stage.newest() > before, "the job")
    assert future.cancel() and not wait([future], timeout=60).not_done
    assert stage.ended(before + 1) == "cancelled"


def test_a_call_that_cannot_run_says_why(stage, tmp_path):
    other = "import runpy, sys; sys.version_info = 3, 7; sys.argv.pop(0)"
    other += "; runpy.run_path(sys.argv[0], run_name='__main__')"
    (python := tmp_path / "python").write_text(
        f'#!/bin/sh\nexec {sys.executable} -c "{other}" "$@"'
    )
    python.chmod(0o755)
    for options, function, kind, words in [
        ({"python": "./python", "inputs": [python]}, int, RemoteError, "the board has 3.7; give"),
        ({"python": "python2.1"}, int, RemoteError, "the board has no Python"),
        ({}, lambda: os._exit(9), RemoteError, "exit status 9"),
        ({}, object, TypeError, "cannot come back as plain data"),
        ({"packages": ["numpy"]}, int, Refused, "numpy is not pure Python"),
        ({"cores": 0}, int, Refused, "cores"),
    ]:
        with Executor(stage.client, **options) as executor:
            error = executor.submit(function).exception()
        assert isinstance(error, kind) and words in str(error), error

"""Job logs, real and awkward."""

import json

import pytest

from hypocaust.base.errors import BadInput
from hypocaust_hil.scenario.workload import LoggedJob, read_workload
from tests.support import shared_data


def swf(job, submit, run, processors, asked=-1, extra="", status=1):
    rest = f"600 -1 {status} 7 1 -1 -1 1 -1 -1{extra}"
    return f"{job} {submit} 0 {run} {processors} -1 -1 {asked} {rest}"


def batsim(profiles, **job):
    job = {"id": "a", "subtime": 5, "res": 2, "profile": "p"} | job
    return json.dumps({"jobs": [job], "profiles": profiles})


def test_the_lcg_log_has_its_published_counts():
    log = read_workload(shared_data("LCG.swf.gz"))
    assert (len(log.jobs) + log.skipped, log.skipped) == (188_041, 521)
    assert sum(job.submit_s < 86_400 for job in log.jobs) == 13_651
    assert len({job.user for job in log.jobs}) == 216
    assert {job.instances for job in log.jobs} == {1}


@pytest.mark.parametrize(
    ("name", "rows", "skipped"), [("hpc2n.swf", 3170, 25), ("batsim_jobs250.json", 250, 0)]
)
def test_the_other_logs_have_theirs(name, rows, skipped):
    log = read_workload(shared_data(name))
    assert (len(log.jobs) + log.skipped, log.skipped) == (rows, skipped)


def test_absolute_unsorted_times_and_extra_columns(saved):
    log = read_workload(
        saved(
            "; Computer: ours",
            swf(1, 1_700_000_060, 10.5, 4, extra=" gpu 3"),
            swf(2, 1_700_000_000, 20, -1, asked=2),
            swf(3, 1_700_000_030, 0, 1, status=5),
            swf(4, 1_700_000_090, -1, 1),
        )
    )
    assert log.jobs == [LoggedJob("2", 0, 20, 2, 600, "7"), LoggedJob("1", 60, 10.5, 4, 600, "7")]
    assert (log.skipped_submit_s, log.core_seconds) == ([30, 90], 82)


def test_batsims_sequences_add_up(saved):
    profiles = {"p": {"seq": ["q", "q"], "repeat": 3}, "q": {"type": "delay", "delay": 10}}
    assert read_workload(saved(batsim(profiles))).jobs == [("a", 0, 60, 2, None, "unknown")]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([swf(1, 0, 5, 1), "2 10 0 5 1 -1"], "line 2: has 6 fields where 18"),
        ([swf(1, 0, "long", 1)], "line 1: the run time is 'long'"),
        ([swf(1, "nan", 5, 1)], "line 1: the submit time"),
        ([swf(1, 0, 5, 10**9)], "line 1: the processor count.*limit"),
        ([swf(1, 0, 0, 1, status=5)], "no job with a run time"),
        (['{"jobs": [', "}"], "line 2: is not valid JSON"),
        ([batsim({})], "job 1: its profile 'p' is not under"),
        ([batsim({"p": {"seq": ["p"]}})], "job 1: its profile contains itself"),
        ([batsim({"p": {"type": "parallel", "cpu": [1]}})], 'give it a "delay"'),
        ([batsim({"p": {"delay": 1}}, res=[1])], "job 1: the processor count"),
    ],
)
def test_a_broken_log_is_refused_with_the_place(saved, lines, message):
    with pytest.raises(BadInput, match=message):
        read_workload(saved(*lines))


def test_a_job_that_completed_within_a_second_ran(saved):
    log = read_workload(saved(swf(1, 0, 60, 1), swf(2, 10, 0, 1), swf(3, 20, 0, 1, status=5)))
    assert ([job.id for job in log.jobs], log.skipped, log.core_seconds) == (["1", "2"], 1, 60)

import subprocess
from types import SimpleNamespace

import pytest

from hypocaust.client import Refused, Unavailable
from hypocaust.wire.records import JobAdded
from hypocaust.wire.work import AttemptId, Ending, JobSpec, Program
from hypocaust_hil.demo.samples import Samples, primes_between
from hypocaust_hil.sim.checks import Checks
from hypocaust_hil.sim.tally import Finished


def test_the_sieve_agrees_with_the_published_count():
    assert primes_between(1000, 10_000) == 1229 - 168


@pytest.mark.parametrize("kind", ["primes", "pi"])
def test_a_right_answer_passes_and_a_wrong_one_is_a_violation(kind):
    checks = Checks(lambda: 0)
    samples = Samples(checks, cores=1000)
    command = samples.commands[kind]
    answer = subprocess.check_output(command, env={"HYPOCAUST_INDEX": "3"}, text=True)
    job = JobAdded(1, 0, "operator", JobSpec(Program(command), kind))
    for count, stdout in enumerate([answer, str(2 * int(answer) + 1), "Traceback"]):
        ending = Ending(AttemptId(1, 3, 1), "completed", stdout=stdout)
        samples.check(Finished(job, 3, "completed", 0, 0, ending))
        assert len(checks.violations) == count


async def test_a_submission_whose_answer_is_lost_is_repeated_under_its_key():
    sent = []

    def submit(command, array, key, **_):
        sent.append((array, key))
        if len(sent) == 1:
            raise Unavailable("lost the coordinator: Connection reset by peer")
        if len(sent) == 3:
            raise Refused("enough")

    samples = Samples(Checks(lambda: 0), cores=4)
    with pytest.raises(Refused):
        await samples.supply(SimpleNamespace(submit=submit), lambda: 0, for_s=600)
    assert sent == [("0-1", "sample-0"), ("0-1", "sample-0"), ("2-3", "sample-1")]

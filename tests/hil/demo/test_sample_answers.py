import subprocess

import pytest

from hypocaust.fleet.records import JobAdded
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

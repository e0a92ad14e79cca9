"""What a customer is told of a job that is not running: a site's real reports, heard by a fleet."""

import pytest

from hypocaust.core.fleet.events import Heard
from hypocaust.core.site.events import Granted, Report
from hypocaust.wire import reasons
from hypocaust.wire.codec import decode, encode
from hypocaust.wire.work import Ending
from hypocaust_firmware.wire.fields import NO_CLASS
from tests.support.cores import FleetRig, SiteRig, of, spec

HOUR_MS = 3_600_000
CORE_HOUR_J = 360_000
RESTING = {"accepts": NO_CLASS}


class Pair:
    def __init__(self):
        self.fleet, self.site = FleetRig("heat-aware", "priority"), SiteRig("heat-aware")

    def settle(self):
        while out := of(Report, self.site.out):
            self.site.out = []
            for each in out:
                if not each.own:
                    self.tell(Heard("s", decode(type(each.report), encode(each.report))))

    def tell(self, event):
        self.fleet.handle(event)
        self.pass_on()

    def pass_on(self):
        for _, grant in self.fleet.grants:
            self.site.handle(Granted(decode(type(grant), encode(grant))))

    def submit(self, *arguments, **fields):
        self.settle()
        self.fleet.submit(spec(*arguments, **fields))
        self.pass_on()

    def why(self, job=1):
        self.settle()
        return self.fleet.core.why(job, self.fleet.now_ms)

    def wait(self, step_ms):
        self.site.wait(step_ms)
        self.fleet.wait(step_ms)
        self.settle()


@pytest.fixture
def pair():
    return Pair()


def test_a_waiting_job_is_given_the_hour_at_which_a_heater_expects_to_want_heat(pair):
    pair.site.pull(**RESTING, forecast_j=[0] * 5 + [CORE_HOUR_J] * 7)
    pair.submit()
    assert pair.why().text.endswith("; expected to start in about 5 h")
    assert pair.why().wait_ms == 5 * HOUR_MS
    pair.site.pull(**RESTING, forecast_j=[0] * 2 + [CORE_HOUR_J] * 10)
    assert pair.why().wait_ms == 2 * HOUR_MS


def test_the_work_ahead_of_a_job_puts_its_start_back_and_the_work_behind_it_does_not(pair):
    pair.site.pull(**RESTING, cores=4, forecast_j=[0] + [2 * CORE_HOUR_J] * 11)
    for instances in (3, 1, 20, 1):
        pair.submit(instances, work_ms=HOUR_MS, cores=2)
    assert [pair.why(job).wait_ms for job in (1, 2, 3, 4)] == [
        *(hours * HOUR_MS for hours in (1, 4, 5)),
        None,
    ]
    assert "the work ahead of it" in pair.why(4).text


def test_a_job_behind_a_running_one_is_told_what_is_left_of_that(pair):
    pair.site.pull()
    pair.submit(work_ms=HOUR_MS // 3)
    pair.submit()
    assert pair.why(2).text.endswith("expected to start in about 20 min")


@pytest.mark.parametrize("forecast_j", [[], [0] * 12])
def test_in_summer_no_start_is_in_sight(pair, forecast_j):
    pair.site.pull(**RESTING, forecast_j=forecast_j)
    pair.submit()
    assert "no start is in sight" in pair.why().text and pair.why().wait_ms is None


def test_only_the_forecasts_of_heaters_that_could_run_a_job_count(pair):
    for name, first, gpus in ("plain", 1, 0), ("rare", 8, 1):
        pair.site.pull(name, **RESTING, forecast_j=[0] * first + [CORE_HOUR_J])
        pair.site.handle(pair.site.board_report(name, gpus=gpus))
    pair.submit(gpus=1)
    assert pair.why().wait_ms == 8 * HOUR_MS


def test_a_job_that_draws_more_than_any_heater_asks_for_says_so(pair):
    pair.site.pull(cores=8, slots=2)
    pair.submit(cores=4)
    assert pair.why().text.startswith("no heater asks for the 400 W that it draws; no start")


def test_a_paused_job_says_so_until_it_resumes_or_ends(pair):
    pair.site.pull(cores=2)
    pair.submit(2)
    first, second = pair.site.running["h", 0].values()
    for paused in (True, False, True):
        first.paused = second.paused = paused
        pair.site.handle(pair.site.board_report("h"))
        assert (pair.why().paused, pair.why().text[:8]) == ((2, "2 paused") if paused else (0, ""))
    pair.site.end("h", Ending(first.id, "completed"))
    assert pair.why().paused == 1


def test_an_agent_with_no_controller_is_named_as_the_reason(pair):
    pair.site.handle(pair.site.board_report("h"))
    pair.submit()
    assert "no controller" in pair.why().text
    pair.site.pull(**RESTING)
    assert "no controller" not in pair.why().text


@pytest.mark.parametrize(
    ("needs", "reason"),
    [
        ({"cores": 9}, "no board has 9 cores; the largest has 8"),
        ({"gpus": 2}, "no board has 2 GPUs; the largest has 1"),
        (
            {"architecture": "riscv64"},
            "no board has the architecture riscv64; there are amd64, arm",
        ),
        (
            {"gpus": 1, "cores": 8},
            "no board that otherwise suits it has 8 cores; the largest has 2",
        ),
    ],
)
def test_a_job_that_no_board_could_run_fails_with_what_is_lacking(pair, needs, reason):
    for name, cores, gpus, architecture in ("a", 8, 0, "amd64"), ("b", 2, 1, "arm"):
        pair.site.pull(name, cores=cores, **RESTING)
        pair.site.handle(pair.site.board_report(name, gpus=gpus, architecture=architecture))
    pair.submit(**needs)
    pair.wait(30_000)
    pair.wait(30_000)
    assert (pair.fleet.records[-1].failed, pair.fleet.records[-1].reason) == (1, reason)


def test_memory_is_set_aside_for_a_job_that_has_outgrown_a_board(pair):
    pair.site.pull(cores=4)
    pair.site.handle(pair.site.board_report("h", memory_mb=1000))
    pair.submit()
    [id] = pair.site.running["h", 0]
    ending = Ending.because(id, "killed", reasons.OUTGROWN)
    ending.expected_mb = 10**9  # no more is believed than its board has
    pair.site.obedient = False
    pair.site.handle(pair.site.board_report("h", endings=[ending], memory_mb=1000))
    pair.settle()
    [again] = pair.site.core.heaters["h"].tasks()
    assert (again.needs.memory_mb, again.attempt.program.memory_mb) == (1000, None)


def test_one_heater_that_expects_to_want_heat_is_not_overlooked_among_many(pair):
    for number in range(250):
        pair.site.pull(f"h{number}", **RESTING, forecast_j=[0] * 4 + [CORE_HOUR_J * (number == 7)])
    pair.wait(30_000)
    pair.submit()
    assert pair.why().wait_ms == 4 * HOUR_MS

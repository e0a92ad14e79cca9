import pytest

from hypocaust.base.timers import Tick, WakeAt
from hypocaust.core.agent import events as e
from hypocaust.core.agent.config import BoardConfig
from hypocaust.core.agent.core import Agent
from hypocaust.core.agent.meter import PowerModel
from hypocaust.wire import reasons
from hypocaust.wire.board import Assignment, BoardReport, Start, Stop
from hypocaust.wire.heater import Load, Throttle
from hypocaust.wire.work import Ending, Totals
from hypocaust_firmware.wire.fields import HIGH
from tests.support.cores import START_MS, attempt, file, of

ONE, TWO = attempt(1).id, attempt(2).id


class Rig:
    def __init__(self, kept=(), **config):
        config = BoardConfig(cores=2, power=PowerModel(10, 90, 3), **config)
        self.core = Agent(config, 1, Totals(1), list(kept))
        self.now_ms = self.wake_ms = START_MS
        self.seq = 0
        self.first = self.handle(Tick())

    def handle(self, event):
        out = self.core.handle(self.now_ms, event)
        for wake in of(WakeAt, out):
            self.wake_ms = wake.at_ms
        return out + self.handle(Tick()) if self.wake_ms <= self.now_ms else out

    def wait(self, step_ms):
        """The core is woken only when it has asked to be."""
        out, until_ms = [], self.now_ms + step_ms
        while self.wake_ms <= until_ms:
            self.now_ms = self.wake_ms
            out += self.handle(Tick())
        self.now_ms = until_ms
        return out

    def throttle(self, speed_pm=1000, lease_ms=10**7, **fields):
        self.seq = fields.pop("seq", self.seq + 1)
        return self.handle(Throttle(1, self.seq, lease_ms, [speed_pm], **fields))

    def start(self, attempt, core=0):
        return self.handle(Assignment([Start(core, attempt)]))

    def exit(self, *arguments, **fields):
        return of(e.Keep, self.handle(e.Exited(*arguments, **fields)))[0].ending


def running(lease_ms=10**7, **program):
    rig = Rig()
    rig.throttle(lease_ms=lease_ms)
    assert of(e.Launch, rig.start(attempt(1, **program)))[0].speed_pm == 1000
    return rig


def test_work_pauses_when_the_lease_lapses_and_a_replay_does_not_renew_it():
    rig = running(lease_ms=15_000)
    assert of(e.Pace, rig.wait(14_999)) == []
    assert of(e.Pace, rig.wait(1)) == [e.Pace(ONE, 0)]
    assert of(e.Pace, rig.throttle(seq=1)) == []
    assert of(e.Pace, rig.throttle(500)) == [e.Pace(ONE, 500)]


def test_a_board_hands_back_what_needs_more_memory_than_it_has():
    out = Rig(memory_mb=512).start(attempt(1, memory_mb=513))
    assert [each.ending.outcome for each in of(e.Keep, out)] == ["returned"]
    assert of(e.Launch, out) == []


def test_a_late_throttle_does_not_undo_a_newer_one():
    rig = running()
    rig.throttle(0, seq=5)
    assert of(e.Pace, rig.throttle(1000, seq=4)) == []


def test_each_throttle_is_answered_with_the_load():
    [load] = of(Load, running(work_ms=60_000).throttle())
    assert (load.busy, load.power_w, load.queued_ms) == (1, 100, 60_000)


def test_a_paused_job_has_a_bounded_wait():
    rig = running()
    rig.throttle(0, pause_ms=600_000)
    assert of(e.Halt, rig.wait(599_000)) == []
    assert of(e.Halt, rig.wait(1000)) == [e.Halt(ONE, 0)]
    assert rig.exit(ONE, -9).outcome == "killed"


def test_a_job_that_has_run_for_long_stays_paused_as_long_before_its_work_is_thrown_away():
    rig = running()
    rig.wait(3_000_000)
    rig.throttle(0, pause_ms=600_000)
    assert of(e.Halt, rig.wait(2_999_000)) == []
    assert of(e.Halt, rig.wait(1000)) == [e.Halt(ONE, 0)]


def test_classes_below_the_band_are_killed():
    rig = running()
    rig.start(attempt(2, HIGH), core=1)
    assert of(e.Halt, rig.throttle(keeps=HIGH)) == [e.Halt(ONE, 0)]


def test_the_time_limit_does_not_count_slowing_or_moving_files():
    rig = running(time_limit_ms=10_000)
    rig.handle(e.Moving(ONE, True))
    rig.wait(60_000)
    rig.handle(e.Moving(ONE, False))
    rig.throttle(500)
    assert of(e.Halt, rig.wait(19_999)) == []
    assert of(e.Halt, rig.wait(1)) == [e.Halt(ONE, 0, results=True)]
    ending = rig.exit(ONE, -9)
    assert (ending.outcome, ending.reason, ending.work_ms) == ("failed", "time limit", 10_000)


def test_a_paused_job_runs_through_its_grace_period_and_keeps_its_checkpoint():
    rig = running(checkpoint_grace_ms=5000)
    rig.throttle(0)
    out = rig.handle(Assignment(stops=[Stop(ONE, "moved")]))
    assert of(e.Halt, out) == [e.Halt(ONE, 5000)]
    assert of(e.Pace, out)[0].speed_pm > 0
    ending = rig.exit(ONE, 0, checkpoint=(file("c"),))
    assert (ending.outcome, ending.checkpoint) == ("killed", (file("c"),))


@pytest.mark.parametrize(
    ("status", "reason", "outcome"),
    [
        (0, reasons.NONE, "completed"),
        (3, reasons.NONE, "failed"),
        (0, reasons.OVER_LIMIT, "failed"),
        (None, reasons.BOARD_FAULT, "returned"),
    ],
)
def test_the_boards_faults_are_not_the_customers(status, reason, outcome):
    assert running().exit(ONE, status, reason).outcome == outcome


def test_a_busy_core_refuses_a_second_attempt_and_a_repeated_start_runs_nothing():
    rig = running()
    out = rig.start(attempt(2))
    assert (of(e.Launch, out), of(e.Keep, out)[0].ending.outcome) == ([], "returned")
    rig.exit(ONE, 0)
    assert of(e.Forget, rig.handle(Assignment(stored=[ONE]))) == [e.Forget([ONE])]
    assert of(e.Launch, rig.start(attempt(1))) == []


def test_endings_kept_across_a_restart_are_named_and_sent_when_asked_for():
    rig = Rig(kept=[Ending(ONE, "completed")])
    assert of(BoardReport, rig.first)[0].kept == [ONE]
    assert of(BoardReport, rig.handle(Assignment(resend=[ONE])))[0].endings[0].id == ONE


def test_without_a_lease_only_the_line_asks_for_heat():
    rig = Rig()
    assert of(e.Fill, rig.handle(e.Line(True))) == [e.Fill(2, 1000, False)]
    assert of(e.Fill, rig.handle(e.Line(False)))[0].cores == 0


@pytest.mark.parametrize("configured", [False, True])
@pytest.mark.parametrize("consent", [False, True])
def test_the_operators_filler_needs_the_households_consent(configured, consent):
    [fill] = of(e.Fill, Rig(filler=configured).throttle(fill=1, filler=consent))
    assert fill.command == (configured and consent)


def test_energy_is_shared_by_the_model_or_by_measured_weights():
    rig = running()
    rig.start(attempt(2), core=1)
    rig.wait(10_000)
    rig.handle(e.Measured(120, "rapl", {ONE: 3, TWO: 1}))
    rig.wait(20_000)
    first, second = rig.exit(ONE, 0), rig.exit(TWO, 0)
    assert (first.energy_j, second.energy_j, first.source) == (950 + 1800, 950 + 600, "rapl")
    rig.wait(10_000)
    totals = of(Totals, rig.handle(Assignment()))[0]
    assert (totals.work_j, totals.idle_j) == (4300, 100)


def test_a_board_refuses_what_would_put_it_over_its_resources():
    rig = Rig(memory_mb=1000)
    rig.start(attempt(1, memory_mb=600))
    for job, needs, code in (
        (2, {"memory_mb": 600}, reasons.CORE_BUSY.code),
        (3, {"cores": 2}, reasons.CORE_BUSY.code),
        (4, {"gpus": 1}, reasons.UNSUITABLE.code),
        (5, {"architecture": "arm64"}, reasons.UNSUITABLE.code),
    ):
        [kept] = of(e.Keep, rig.start(attempt(job, **needs), core=1))
        assert kept.ending.code == code


def test_a_wide_attempt_counts_all_its_cores_in_the_load_and_the_bill():
    rig = Rig()
    rig.throttle(fill=1)
    [load] = of(Load, rig.start(attempt(1, cores=2)))
    assert (load.busy, load.filling, load.power_w, load.queued_ms) == (2, 0, 190, 120_000)
    rig.wait(10_000)
    assert rig.exit(ONE, 0).energy_j == 1900


def test_the_site_hears_at_once_of_a_pause_and_of_its_end():
    rig = Rig()
    rig.throttle()
    rig.start(attempt(1))
    for speed_pm in (0, 350):
        [report] = of(BoardReport, rig.throttle(speed_pm))
        assert report.running[0].paused == (not speed_pm)


def test_when_memory_runs_out_the_attempt_that_stated_none_goes_back():
    rig = Rig(memory_mb=1000)
    rig.throttle()
    rig.start(attempt(1, memory_mb=700))
    rig.start(attempt(2), core=1)
    assert of(e.Halt, rig.handle(e.Crowded({ONE: 900, TWO: 300}))) == []  # the first is at fault
    assert of(e.Halt, rig.handle(e.Crowded({ONE: 650, TWO: 400}))) == [e.Halt(TWO, 0)]
    assert of(e.Halt, rig.handle(e.Crowded({ONE: 650, TWO: 450}))) == []
    ending = rig.exit(TWO, None)
    assert (ending.outcome, ending.expected_mb) == ("killed", 600) and "400 MB" in ending.reason


def test_a_board_at_rest_reports_its_last_filler_within_a_period_and_then_ever_less_often():
    rig = Rig(report_ms=30_000)
    rig.throttle(fill=1, lease_ms=10**9)
    rig.wait(10_000)
    rig.throttle(fill=0, lease_ms=10**9)
    assert of(BoardReport, rig.wait(19_999)) == []
    assert [each.totals.filler_j for each in of(BoardReport, rig.wait(1))] == [1900]
    assert len(of(BoardReport, rig.wait(120_000))) == 4
    rig.wait(3_600_000)
    assert len(of(BoardReport, rig.wait(3_600_000))) == 6

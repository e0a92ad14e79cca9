from hypocaust.core.agent import events as e
from hypocaust.wire.board import BoardReport
from hypocaust.wire.heater import Load
from tests.coordinator.core.agent.test_core import ONE, Rig, running
from tests.support.cores import attempt, of


def test_a_board_checkpoints_and_reports_its_joules_before_it_says_that_it_goes():
    rig = running(checkpoint_grace_ms=30_000)
    rig.wait(10_000)
    out = rig.throttle(off=1)
    assert of(e.Halt, out) == [e.Halt(ONE, 30_000)] and not of(Load, out)[-1].down
    assert not of(e.PowerOff, out + rig.wait(2000))
    out = rig.handle(e.Exited(ONE, -15))
    assert of(BoardReport, out)[0].endings[0].outcome == "killed"
    assert of(BoardReport, out)[-1].totals.work_j == 1200
    assert of(Load, out)[-1].down and len(of(e.PowerOff, out + rig.throttle(off=1))) == 1


def test_a_board_waits_for_its_outbox_before_it_goes():
    rig = running()
    rig.handle(e.Exited(ONE, 0, in_outbox=True))
    assert not of(e.PowerOff, rig.throttle(off=1) + rig.wait(60_000))
    assert of(e.PowerOff, rig.handle(e.Delivered(ONE)))


def test_without_a_lease_the_line_keeps_a_board_up_and_its_absence_shuts_it_down():
    rig = Rig(sleep_ms=300_000)
    assert not of(e.PowerOff, rig.wait(299_000) + rig.handle(e.Line(True)) + rig.wait(10**7))
    assert not of(e.PowerOff, rig.handle(e.Line(False)) + rig.wait(299_999))
    assert of(e.PowerOff, rig.wait(1))


def test_under_a_controller_that_names_no_sleep_a_board_never_goes_by_itself():
    rig = Rig(sleep_ms=300_000)
    assert not of(e.PowerOff, rig.throttle(lease_ms=15_000) + rig.wait(10**7))


def test_a_computer_that_stays_on_takes_work_again():
    rig = Rig()
    assert of(e.PowerOff, rig.throttle(off=1)) and not of(e.Launch, rig.start(attempt(1)))
    assert not of(Load, rig.throttle())[-1].down and of(e.Launch, rig.start(attempt(2)))

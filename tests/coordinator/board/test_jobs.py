"""Real commands under a real Board: what they return, and the limits on their whole tree."""

import os
import re
import signal
import time

import psutil

from hypocaust.core.agent.events import Fill, Halt, Pace
from hypocaust.wire.work import OUTPUT_MAX_CHARACTERS
from tests.support.agent import alive, named
from tests.support.links import eventually

SPIN = "while :; do :; done"


def arguments_of(process):
    try:
        return process.cmdline()
    except psutil.NoSuchProcess:
        return []


def all_stopped(processes):
    return all(each.status() == psutil.STATUS_STOPPED for each in processes)


async def test_a_job_returns_its_output_and_status(drive, sandbox):
    board = await drive(sandbox=sandbox)
    end = await board.run(
        r"echo $HYPOCAUST_JOB $HYPOCAUST_INDEX $HYPOCAUST_ATTEMPT;"
        r"printf 'a\377\0' >&2; cat; exit 3"
    )
    assert (end.exit_status, end.stdout, end.stderr) == (3, "1 7 2\n", "a\ufffd\ufffd")
    assert (await board.run("exit 1")).exit_status == 1
    assert (await board.run("kill -SEGV $$")).exit_status == 128 + signal.SIGSEGV


async def test_a_program_that_cannot_run_says_why(drive, sandbox):
    board = await drive(sandbox=sandbox)
    end = await board.run(["--no-such-program"])
    assert end.exit_status == 127
    assert "--no-such-program: no such program" in end.stderr
    assert (await board.run(["/usr"])).exit_status == 126


async def test_a_flood_of_output_keeps_its_head_and_tail(drive):
    end = await (await drive()).run("seq 500000")
    assert len(end.stdout) <= OUTPUT_MAX_CHARACTERS
    assert end.stdout.startswith("1\n2\n") and end.stdout.endswith("\n500000\n")
    assert "characters left out" in end.stdout


async def test_cpu_time_includes_an_orphan(drive, sandbox):
    orphan = f"sh -c 'ulimit -t 1; {SPIN}'; touch done"
    end = await (await drive(sandbox=sandbox)).run(
        f"( ( {orphan} ) & ); until test -e done; do sleep 0.1; done"
    )
    assert 500 < end.cpu_ms < 1900  # the kernel measures the second only roughly


async def test_the_memory_limit_adds_up_the_tree(drive, sandbox):
    board = await drive(sandbox=sandbox)
    hold = "dd if=/dev/zero bs=30M count=1 | sleep"
    assert (await board.run(f"{hold} 0.4", memory_mb=60)).exit_status == 0
    end = await board.run(f"{hold} 600 & {hold} 600 & {hold} 600", memory_mb=60)
    told = re.fullmatch(
        r"memory limit: it reached (\d+) MB, over its limit of 60 MB", end.reason.text
    )
    assert end.exit_status == 137 and 60 < int(told[1]) < 120


async def test_too_many_processes_end_a_job(drive):
    end = await (await drive()).run("for i in $(seq 530); do sleep 600 & done; wait")
    assert end.reason.text == "more than 512 processes"
    assert not named("sleep")


async def test_filling_the_scratch_folder_ends_a_job(drive, tmp_path):
    end = await (await drive(scratch_mb=1)).run("head -c 2000000 /dev/zero >/tmp/big; sleep 600")
    assert (end.exit_status, end.reason.text) == (137, "wrote more than 1 MB to disk")
    await eventually(lambda: not os.listdir(tmp_path / "agent0/running-attempts"), "tidying")


async def test_a_locked_and_very_deep_workspace_is_still_removed(drive, tmp_path):
    nest = "mkdir -p $(printf 'a/%.0s' $(seq 1500))"
    end = await (await drive()).run(f"{nest} && chmod 0 a/a a")
    assert end.exit_status == 0
    await eventually(lambda: not os.listdir(tmp_path / "agent0/running-attempts"), "tidying")


async def test_pausing_and_killing_reach_a_process_that_left_its_session(drive, sandbox):
    board = await drive(sandbox=sandbox)
    id = board.start("(setsid sleep 600 &); sleep 600")
    sleepers = await eventually(lambda: len(found := named("sleep")) == 2 and found, "sleepers")
    board.board.pace(Pace(id, 0))
    await eventually(lambda: all_stopped(sleepers), "the pause")
    board.board.pace(Pace(id, 1000))
    await eventually(lambda: not any(all_stopped([one]) for one in sleepers), "the resumption")
    board.board.halt(Halt(id, 0))
    assert (await board.exited(id)).exit_status is None
    assert not alive(sleepers)


async def test_nothing_outlives_a_job(drive, sandbox):
    board = await drive(sandbox=sandbox)
    id = board.start("(setsid tail -f /dev/null &); sleep 600")
    left = await eventually(lambda: named("tail"), "the daemon")
    (await eventually(lambda: named("sleep"), "the job"))[0].kill()
    await board.exited(id)
    assert not alive(left)


async def test_duty_cycling_holds_a_job_to_its_speed(drive):
    board = await drive()
    began = time.monotonic()
    end = await board.exited(
        board.start("head -c 80000000 /dev/zero | md5sum >/dev/null; echo done", speed_pm=100)
    )
    assert end.stdout == "done\n"
    # Two processes, each running a tenth of the time. A loaded machine only lowers the share.
    assert 0 < end.cpu_ms / 1000 / (time.monotonic() - began) < 0.35


async def test_a_job_halted_before_it_was_ever_allowed_to_run_never_starts(drive):
    board = await drive()
    id = board.start("echo ran", speed_pm=0)
    await board.run("true", core=1)
    board.board.halt(Halt(id, 5000))
    end = await board.exited(id)
    assert (end.exit_status, end.stdout) == (None, "")


async def test_a_job_that_ignores_its_signal_is_killed_after_the_grace(drive):
    board = await drive()
    id = board.start("trap '' TERM; echo ready; sleep 600")
    await board.printed(id)
    board.board.halt(Halt(id, 100))
    assert (await board.exited(id)).exit_status is None


async def test_a_killed_warden_takes_its_job_with_it(drive, sandbox):
    board = await drive(sandbox=sandbox)
    id = board.start("sleep 600 & wait")
    sleeper = await eventually(lambda: named("sleep"), "the job")
    next(each for each in sleeper[0].parents() if each.ppid() == os.getpid()).kill()
    await eventually(lambda: not alive(sleeper), "the job to die")
    board.board.halt(Halt(id, 0))
    assert (await board.exited(id)).exit_status is None


async def test_a_failing_filler_gives_way_to_the_built_in_load(drive):
    def loads():
        found = named(psutil.Process().name()) + named("python") + named("python3")
        return {each for each in found if arguments_of(each)[3:4] == ["-c"]}

    board = await drive(filler="false")
    board.board.fill(Fill(2, 100, True))
    running = await eventually(lambda: len(found := loads()) == 2 and found, "two loads")
    board.board.fill(Fill(0, 0, False))
    await eventually(lambda: not alive(running), "the loads to end")


async def test_the_operators_filler_is_sandboxed_and_needs_consent(drive):
    board = await drive(filler="sleep 600")
    board.board.fill(Fill(1, 1000, True))
    [filler] = await eventually(lambda: named("sleep"), "the filler")
    assert filler.parent().name() == "bwrap"
    board.board.fill(Fill(1, 1000, False))  # the household withdraws its consent
    await eventually(lambda: not alive([filler]), "the filler to end")

"""Wardens that serve one job after another, with and without a delegated control group."""

import os
import uuid
from pathlib import Path

import psutil
import pytest

from hypocaust.board import berths, cgroups
from hypocaust.core.agent.events import Halt, Pace
from hypocaust.wire.work import AttemptId
from tests.support.agent import alive
from tests.support.links import eventually

SPIN = "while :; do :; done"


@pytest.fixture
def group():
    """A control group of the test's own, marked as systemd marks those that it delegates."""
    path = Path(cgroups.own_group() or "/nonexistent") / f"hypocaust-test-{uuid.uuid4().hex}"
    try:
        path.mkdir()
    except OSError:
        pytest.skip("no version 2 control group can be made here")
    os.setxattr(path, "user.delegate", b"1")
    yield path
    (path / "cgroup.kill").write_text("1")
    for each in [*filter(Path.is_dir, path.iterdir()), path]:
        cgroups.destroy(str(each))


@pytest.fixture
def delegated(group, monkeypatch):
    monkeypatch.setattr(cgroups, "claim_delegated", lambda: str(group))
    return group


def members(group):
    return [psutil.Process(int(pid)) for pid in (group / "cgroup.procs").read_text().split()]


async def test_one_warden_serves_job_after_job_and_counts_each_alone(drive):
    board = await drive(sandbox=False)
    first = await board.run(f"echo $PPID; sh -c 'ulimit -t 1; {SPIN}'; exit 3")
    second = await board.run("echo $PPID; ls /proc/self/fd")
    warden, *descriptors = second.stdout.split()
    assert (first.stdout, first.exit_status, second.exit_status) == (f"{warden}\n", 3, 0)
    assert second.cpu_ms < 300 < first.cpu_ms and descriptors == ["0", "1", "2", "3"]

    (idle := psutil.Process(int(warden))).kill()
    await eventually(lambda: not alive([idle]), "the idle warden to die")
    assert (await board.run("true")).exit_status == 0


async def test_a_sandboxed_job_inherits_no_descriptor(drive):
    assert (await (await drive()).run(["ls", "/proc/self/fd"])).stdout.split() == list("0123")


async def test_a_group_freezes_counts_and_kills_a_job(delegated, drive, sandbox):
    board = await drive(sandbox=sandbox)
    id = board.start(f"sh -c 'ulimit -t 1; {SPIN}'; (setsid sleep 600 &); echo up; exec sleep 600")
    await eventually(lambda: "up" in "".join(chunk.text for chunk in board.chunks), "the job")
    [job] = delegated.glob("job-*")
    everyone = members(job)
    assert len(everyone) >= 2
    for speed_pm, frozen in (0, "frozen 1"), (1000, "frozen 0"), (0, "frozen 1"):
        board.board.pace(Pace(id, speed_pm))
        await eventually(
            lambda frozen=frozen: frozen in (job / "cgroup.events").read_text(), frozen
        )
    board.board.halt(Halt(id, 0))
    end = await board.exited(id)
    assert end.exit_status is None and 500 < end.cpu_ms < 1900
    assert not alive(everyone) and not job.exists()


async def test_a_group_keeps_the_signal_and_the_memory_limit(delegated, drive):
    board = await drive()
    id = board.start("trap 'echo saved; exit' TERM; echo up; sleep 600 & wait")
    await board.printed(id)
    board.board.halt(Halt(id, 60_000))
    assert (await board.exited(id)).stdout == "up\nsaved\n"
    end = await board.run("dd if=/dev/zero bs=60M count=1 | sleep 600", memory_mb=30)
    assert end.exit_status == 137 and "memory limit" in end.reason.text


async def test_a_group_counts_each_turn_in_a_kept_sandbox(delegated, drive, monkeypatch):
    monkeypatch.setattr(berths, "_BRIEF_S", 600)
    monkeypatch.setattr(berths, "_IDLE_S", 600)
    board = await drive()
    script = f"test $HYPOCAUST_INDEX != 2 || sh -c 'ulimit -t 1; {SPIN}'; echo $$"
    _, busy, light = [await board.run(script, id=AttemptId(1, index, 1)) for index in (1, 2, 3)]
    assert int(light.stdout) > int(busy.stdout) and light.cpu_ms < 300 < busy.cpu_ms


async def test_a_killed_warden_leaves_no_frozen_daemon(delegated, drive):
    board = await drive(sandbox=False)
    id = board.start("(setsid sleep 600 &); echo $PPID; exec sleep 600")
    await board.printed(id)
    [job] = delegated.glob("job-*")
    everyone = members(job)
    board.board.pace(Pace(id, 0))
    psutil.Process(int(board.chunks[0].text)).kill()
    await eventually(lambda: not alive(everyone) and not job.exists(), "the group to go")
    board.board.halt(Halt(id, 0))


async def test_an_agent_takes_only_a_group_that_was_delegated_to_it(group, bench):
    async def group_of_a_job():
        (group / "cgroup.procs").write_text(str(os.getpid()))  # for the agent to inherit
        try:
            await bench.start_agent(sandbox=False)
        finally:
            (group.parent / "cgroup.procs").write_text(str(os.getpid()))
        end = await bench.run("grep ^0:: /proc/self/cgroup")
        bench.process.kill()
        bench.process.wait()
        return end.stdout.strip().partition(group.name)[2]

    os.removexattr(group, "user.delegate")
    assert await group_of_a_job() == ""
    os.setxattr(group, "user.delegate", b"1")
    assert (await group_of_a_job()).startswith("/job-")

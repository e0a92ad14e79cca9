"""Each probe also runs where it should succeed, which shows that the wall is what stops it."""

import socket

from hypocaust.board.sandbox import Sandbox, problem
from tests.support import hypocaust, program


async def test_a_job_cannot_read_a_planted_secret(drive, sandbox, tmp_path):
    (tmp_path / "secret").write_text("swordfish")
    end = await (await drive(sandbox=sandbox)).run(["cat", str(tmp_path / "secret")])
    assert (end.exit_status, end.stdout) == ((1, "") if sandbox else (0, "swordfish"))


async def test_a_job_sees_nothing_of_the_agents_environment(drive, sandbox, monkeypatch):
    monkeypatch.setenv("HYPOCAUST_BROKER", "swordfish")
    board = await drive(sandbox=sandbox)
    end = await board.run("env; cat /proc/[0-9]*/environ" if sandbox else "env")
    assert "HYPOCAUST_INDEX=7" in end.stdout and "swordfish" not in end.stdout


async def test_a_port_is_reached_only_with_both_grants(drive):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = ["bash", "-c", f"echo hello >/dev/tcp/127.0.0.1/{server.getsockname()[1]}"]
        allowing, refusing = await drive(network=True), await drive()
        assert "refused" in (await allowing.run(connect)).stderr
        assert "does not allow" in (await refusing.run(connect, network=True)).reason.text
        assert (await allowing.run(connect, network=True)).exit_status == 0
        assert server.accept()[0].recv(10) == b"hello\n"


async def test_jobs_do_not_see_each_other(drive):
    board = await drive()
    await board.printed(board.start("touch mine /tmp/mine /dev/shm/mine; echo up; sleep 600"))
    end = await board.run("ls . /tmp /dev/shm; cat /proc/[0-9]*/comm", core=1)
    assert end.exit_status == 0 and "mine" not in end.stdout and "sleep" not in end.stdout


async def test_a_job_writes_only_in_its_own_folders(drive, tmp_path):
    (shown := tmp_path / "shown").mkdir()
    folders = f"/ /usr /dev /job /job/inputs {shown} /job/scratch /job/checkpoint /tmp /dev/shm"
    end = await (await drive(expose=[shown])).run(
        f"for f in {folders}; do ls $f >/dev/null && test -w $f && echo $f; done"
    )
    assert end.stdout.split() == ["/job/scratch", "/job/checkpoint", "/tmp", "/dev/shm"]
    assert not end.stderr


async def test_a_broken_sandbox_is_the_boards_fault_not_the_jobs(drive, tmp_path):
    (gone := tmp_path / "gone").mkdir()
    board = await drive(expose=[gone])
    gone.rmdir()
    end = await board.run("true")
    assert end.exit_status is None and "the sandbox failed" in end.reason.text


def test_the_trial_tells_a_working_sandbox_from_an_empty_runtime(tmp_path):
    program("bwrap")
    assert problem() is None
    assert "fails here" in Sandbox(runtime=tmp_path).problem()


def test_the_agent_refuses_to_run_without_bubblewrap(tmp_path, mosquitto):
    flags = "--heater", "tank", "--broker", mosquitto.url
    done = hypocaust("agent", *flags, env={"PATH": str(tmp_path)})
    assert done.returncode == 1
    assert "bubblewrap is not installed" in done.stderr and "--no-sandbox" in done.stderr


def test_the_agent_refuses_to_expose_its_own_state(tmp_path, mosquitto):
    program("bwrap")
    flags = "--heater", "tank", "--broker", mosquitto.url
    done = hypocaust("agent", *flags, env={"HYPOCAUST_EXPOSE": str(tmp_path)})
    assert done.returncode == 2 and "jobs could read" in done.stderr

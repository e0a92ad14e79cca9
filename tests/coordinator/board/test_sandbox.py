"""Each probe also runs where it should succeed, which shows that the wall is what stops it."""

import errno
import os
import socket

from hypocaust.board import fittings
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


async def test_a_job_has_a_name_and_a_localhost(drive):
    program = (
        "import getpass, grp, multiprocessing, os, socket, tempfile\n"
        "server = socket.create_server(('localhost', 0))\n"
        "socket.create_connection((socket.gethostname(), server.getsockname()[1]))\n"
        "tempfile.TemporaryFile(dir='/var/tmp')\n"
        "with multiprocessing.Pool(1) as pool: pool.map(abs, [1])\n"
        "del os.environ['USER'], os.environ['LOGNAME']\n"
        "print(getpass.getuser(), grp.getgrgid(os.getgid()).gr_name)"
    )
    end = await (await drive()).run(
        ["sh", "-c", 'whoami; awk "BEGIN {}"; python3 -c "$0"', program]
    )
    assert (end.stdout, end.stderr) == ("job\njob job\n", "")


async def test_etc_has_the_runtimes_public_settings_and_follows_its_packages(tmp_path):
    (etc := tmp_path / "runtime/etc/R").mkdir(parents=True)
    for path, mode in (
        (etc / "Renviron", 0o644),
        (etc / "key", 0o600),
        (etc.parent / "fstab", 0o644),
    ):
        path.touch()
        path.chmod(mode)
    os.utime(etc.parent, (1, 1))
    fitted = fittings.fit(tmp_path / "fittings", tmp_path / "runtime") / "etc"
    assert os.listdir(fitted / "R") == ["Renviron"] and not (fitted / "fstab").exists()
    (etc.parent / "ld.so.cache").touch()
    (etc.parent / "ld.so.cache").chmod(0o644)
    assert (fittings.fit(tmp_path / "fittings", tmp_path / "runtime") / "etc/ld.so.cache").exists()


async def test_the_filter_refuses_what_no_computation_needs(drive, sandbox):
    program = (
        "import ctypes, os, threading\n"
        "libc, number = ctypes.CDLL(None, use_errno=True), ctypes.CDLL('libseccomp.so.2')\n"
        "for name in b'unshare', b'add_key', b'io_uring_setup':\n"
        "    ctypes.set_errno(0)\n"
        "    libc.syscall(number.seccomp_syscall_resolve_name(name), 0, 0, 0, 0, 0)\n"
        "    print(ctypes.get_errno())\n"
        "threading.Thread(target=print, args=['thread']).start()"
    )
    end = await (await drive(sandbox=sandbox)).run(["python3", "-c", program])
    *errors, last = end.stdout.split()
    refusals = [errno.EPERM, errno.EPERM, errno.ENOSYS]
    assert last == "thread" and (list(map(int, errors)) == refusals) == sandbox


async def test_a_jobs_variables_reach_it_and_not_the_sandboxs_own_program(drive):
    env = ("LD_PRELOAD", "/no/such.so"), ("OMP_NUM_THREADS", "3"), ("TEXT", "two\nlines = é")
    end = await (await drive()).run(["printenv", "TEXT", "OMP_NUM_THREADS", "GOMAXPROCS"], env=env)
    assert end.stdout == "two\nlines = é\n3\n1\n"
    assert end.stderr.count("/no/such.so") == 1  # printenv's own loader

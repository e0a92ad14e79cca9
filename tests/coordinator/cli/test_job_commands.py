import json
import os

import pytest

from hypocaust.base.home import Access, Home
from hypocaust.client import Refused, local_files
from hypocaust.wire.work import Array, Chunk, Ending
from tests.support import free_port, hypocaust
from tests.support.api import Api


def test_wait_prints_an_array_in_index_order(api, run):
    def last_first(attempt):
        if len(held := list(api.site.held)) == 3 and attempt.id == held[-1]:
            endings = [Ending(id, "completed", stdout=f"{id.instance}") for id in reversed(held)]
            api.site.report(*endings)

    api.site.script = last_first
    assert run("submit", "--array", "1-5:2", "--wait", "--", "sh", "-c", "x").out == "1\n3\n5\n"
    assert run("logs", 1, "--label").out == "1: 1\n3: 3\n5: 5\n"
    assert run("logs", 1, "--index", 3).out == "3"
    assert "no index 2" in run("logs", 1, "--index", 2, status=2).err


def test_a_failing_instance_is_named_and_exits_1(api, run):
    api.site.script = lambda attempt: Ending(attempt.id, "failed", "", 3, "out", "oops\n")
    said = run("submit", "--wait", "false", status=1)
    assert said.out == "out" and "oops\nhypocaust: instance 1 failed: exit status 3" in said.err
    document = json.loads(run("submit", "--wait", "--json", "false", status=1).out)
    assert (document["state"], document["results"][0]["exit_status"]) == ("failed", 3)


def test_every_flag_reaches_the_site(api, run, tmp_path):
    (tmp_path / "data/deep").mkdir(parents=True)
    (tmp_path / "data/deep/a b.csv").write_text("1")
    (tmp_path / "go.sh").touch(0o755)
    api.client.wait(int(run("submit", "true").out))
    api.hold()
    flags = "--array 1-100:2%8 --priority high --after 1 --estimate 1h30m --time-limit 2:00:00"
    flags += " --memory 1.5G --retries 2 --checkpoint 30s --network --key k --name n"
    inputs = "--input", tmp_path / "data", "--input", tmp_path / "go.sh"
    assert run("submit", *flags.split(), *inputs, "ls", "-l", "--wait").out == "2\n"
    spec = api.fleet.core.jobs[2].added.spec
    program = spec.program
    assert (spec.array, spec.priority, spec.after) == (Array(1, 100, 2, 8), 0, (1,))
    assert (spec.work_ms, spec.retries, program.command) == (5_400_000, 2, ("ls", "-l", "--wait"))
    assert (program.time_limit_ms, program.memory_mb) == (7_200_000, 1536)
    assert (program.checkpoint_grace_ms, program.network) == (30_000, True)
    assert [(file.name, file.executable) for file in program.inputs] == [
        ("data/deep/a b.csv", False),
        ("go.sh", True),
    ]
    assert all(file.digest in api.blobs for file in program.inputs)


def test_a_bad_flag_is_named_and_nothing_is_queued(api, run, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "a").touch()
    for flags, cause in [
        (["--array", "9-1"], "--array '9-1': the last index"),
        (["--array", "1-5:0"], "at least 1"),
        (["--array", "1..5"], "such as 1-100:2%8"),
        (["--time-limit", "5 fortnights"], "--time-limit"),
        (["--memory", "lots"], "512M"),
        (["--priority", "urgent"], "very-high"),
        (["--after", "7"], "no job 7"),
        (["--after", ""], "empty"),
        (["--input-from", "7"], "input_from: there is no job 7"),
        (["--env", "A B=1"], "NAME=VALUE"),
        (["--env", "NEVER_SET"], "not set here"),
        (["--array", "1,,2"], "1,5,9-11"),
        (["--input", tmp_path / "absent"], "absent: No such file"),
        (["--input", tmp_path / "pipe"], "not an ordinary file"),
        (["--name", "a\x1b[2J"], "name: "),
        (["--arary", "1"], "--array"),
    ]:
        assert cause in run("submit", *flags, "--", "true", status=2).err
    assert run("jobs", "--json").out == "[]\n"


def test_only_a_script_before_the_dashes_is_sent(api, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    api.hold()
    assert "no script 'go.sh'" in run("submit", "go.sh", status=2).err
    (tmp_path / "go.sh").touch()
    assert "is empty" in run("submit", "go.sh", status=2).err
    (tmp_path / "go.sh").write_text("true\n")
    assert "is not sent" in run("submit", "--", "./go.sh").err
    assert "--wait goes to the script" in run("submit", "go.sh", "--wait").err
    programs = [api.fleet.core.jobs[id].added.spec.program for id in (1, 2)]
    assert [[file.name for file in each.inputs] for each in programs] == [[], ["go.sh"]]


def test_a_coordinator_that_is_not_running_gets_one_line_and_exit_1(home, run, monkeypatch):
    done = hypocaust("submit", "--wait", "--", "true")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "hypocaust serve" in done.stderr
    Home(home).publish(Access(f"http://127.0.0.1:{free_port()}", "token"))
    assert "is not running at" in run("jobs", status=1).err
    monkeypatch.setenv("HYPOCAUST_URL", "127.0.0.1:80")
    assert "HYPOCAUST_TOKEN" in run("jobs", status=2).err
    monkeypatch.setenv("HYPOCAUST_TOKEN", "token")
    assert "not an address" in run("jobs", status=2).err


def test_jobs_says_why_each_waits_and_obeys_no_escape_code(home, run):
    with Api(Home(home), order="priority", script=None) as api:
        run("submit", "--array", "1-6", "echo", "\x1b[2J[bold]")
        api.running(1, 4)
        run("submit", "--after", 1, "true")
        _, second, first = run("jobs").out.splitlines()
        assert "waiting for job 1" in second and r"\x1b[2J[bold]" in first
        api.fleet.core.order.explain = lambda job, now_ms: {"age": job.id / 4}
        last_column = [line.split()[-1] for line in run("jobs", "--priority").out.splitlines()]
        assert last_column == ["age", "0.5", "0.25"]
        assert "no job 9" in run("cancel", 1, 9, status=2).err
        assert "2 cancelled, 4 running" in run("cancel", 1, "--spare-running").out
        assert "6 cancelled" in run("cancel", 1).out


def test_logs_shows_a_running_instance(api, run):
    api.hold()
    run("submit", "true")
    api.on_loop(api.fleet.jobs.on_output, Chunk(api.running(1)[0], "stdout", 0, "so far"))
    said = run("logs", 1)
    assert (said.out, said.err) == ("so far", "hypocaust: job 1: running\n")


def test_fetch_gives_each_index_a_folder_and_overwrites_only_when_told(api, run, tmp_path):
    api.site.script = lambda attempt: Ending(
        attempt.id, "completed", files=(api.file("d/n.txt", b"%d" % attempt.id.instance),)
    )
    run("submit", "--array", "1-2", "--wait", "true")
    run("fetch", 1, out := tmp_path / "out")
    assert [(out / index / "d/n.txt").read_text() for index in "12"] == ["1", "2"]
    (out / "1/d/n.txt").write_text("mine")
    assert "exists and differs" in run("fetch", 1, out, status=2).err
    run("fetch", 1, out, "--overwrite")
    assert (out / "1/d/n.txt").read_text() == "1"


@pytest.mark.parametrize("name", ["../x", "/x", "a/../../x", "a\\..\\x", "", "link/x", "link"])
def test_a_result_cannot_leave_its_folder(tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/link").symlink_to(tmp_path)
    with pytest.raises(Refused):
        local_files.place(tmp_path / "out", name)


def test_local_jobs_and_their_data_go_to_the_site_alone(api, run, tmp_path):
    (tmp_path / "private").write_text("stays here")
    with Api(api.home.site, own=True) as site:
        assert run("submit", "--local", "--input", tmp_path / "private", "--wait", "x").out == "1\n"
        assert (len(site.blobs.entries()), api.blobs.entries()) == (1, [])
        assert (run("logs", "--local", 1).out, run("jobs", "--json").out) == ("1\n", "[]\n")
        api.home.access_file.unlink()  # A building's server has only the site.
        assert run("logs", 1).out == "1\n"
        assert "add --local" in run("submit", "true", status=2).err

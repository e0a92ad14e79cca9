"""A customer gets back every byte and every file, or is told what is missing."""

import contextlib
import gzip
import hashlib
import json
import os
import random

import psutil
import pytest

from tests.support import until
from tests.support.stage import Stage

OUTPUT_MB = int(os.environ.get("OUTPUT_MB", "96"))
FILES = int(os.environ.get("FILES", "2000"))


def seq(last):
    return b"".join(b"%d\n" % number for number in range(1, last + 1))


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with Stage(tmp_path_factory.mktemp("stage")) as stage:
        stage.agent = stage.heater()
        yield stage


def test_long_and_binary_output_comes_back_whole(stage):
    script = r"seq 100000; printf 'a\377\0b' >&2"
    assert stage.run("submit", "--wait", "sh", "-c", script) == (seq(100_000), b"a\xff\0b")
    job = stage.newest()
    assert stage.run("logs", job) == (seq(100_000), b"a\xff\0b")
    [result] = json.loads(stage.run("logs", "--json", job)[0])
    assert result["stdout"].endswith("\n100000\n") and result["stderr"] == "a\ufffd\ufffdb"

    packed, _ = stage.run("submit", "--wait", "--array", "1-2", "sh", "-c", "echo warm | gzip")
    assert gzip.decompress(packed) == b"warm\nwarm\n"


def test_following_prints_each_byte_once_and_in_order(stage):
    job = stage.submit(r"printf 'go\377'; sleep 1; seq 400000; sleep 1; echo é; sleep 0.5; seq 9")
    out, _ = stage.run("logs", "--follow", job)
    assert out == b"go\xff" + seq(400_000) + "é\n".encode() + seq(9)


def test_a_flood_of_output_passes_through_with_flat_memory(stage):
    stage.run("submit", "--wait", "seq", 100_000)
    services = [psutil.Process(each.process.pid) for each in (stage.serve, stage.agent)]
    before = [each.memory_info().rss for each in services]
    command = stage.start_command("submit", "--wait", "sh", "-c", f"yes | head -c {OUTPUT_MB}M")
    services.append(psutil.Process(command.pid))
    checksum, size, own = hashlib.sha256(), 0, []
    while block := command.stdout.read(1 << 20):
        checksum.update(block)
        size += len(block)
        with contextlib.suppress(psutil.Error):
            own.append(services[2].memory_info().rss)
    right = hashlib.sha256()
    for _ in range(OUTPUT_MB):
        right.update(b"y\n" * (1 << 19))
    assert (command.wait(), size, checksum.digest()) == (0, OUTPUT_MB << 20, right.digest())
    growth = [peak_bytes(each) - rss for each, rss in zip(services, before, strict=False)]
    growth_mb = [each >> 20 for each in (*growth, max(own) - own[0])]
    print(f"{OUTPUT_MB} MB: the coordinator, the agent and the command grew by {growth_mb} MB")
    assert max(growth_mb) < 64


def peak_bytes(process):
    with open(f"/proc/{process.pid}/status") as status:
        return 1024 * int(status.read().partition("VmHWM:")[2].split()[0])


def test_a_results_folder_that_is_made_again_is_returned(stage):
    job = stage.submit(
        "set -e; echo 0 >results/stale; rm -rf results; mkdir results; echo 1 >results/a;"
        "echo 2 >$HYPOCAUST_RESULTS/b; echo 3 >/job/results/c"
    )
    linked = stage.submit("mkdir out; echo 4 >out/d; rm -r results; ln -s $PWD/out results")
    assert (stage.ended(job), stage.ended(linked)) == ("completed", "completed")
    assert stage.fetch(job) == {b"a": b"1\n", b"b": b"2\n", b"c": b"3\n"}
    assert stage.fetch(linked) == {b"d": b"4\n"}


def test_a_link_in_place_of_the_results_folder_reaches_nothing_of_the_boards(stage, tmp_path):
    (tmp_path / "secret").write_text("swordfish")
    for target in "../../..", tmp_path:
        _, err = stage.run("submit", "--wait", "sh", "-c", f"rmdir results; ln -s {target} results")
        assert b"no files are returned" in err and stage.fetch(stage.newest()) == {}


def test_odd_names_come_back_and_what_is_not_a_file_is_named(stage):
    script = r"""cd results; ln -s nowhere link; mkfifo pipe; echo 1 >plain; echo 2 >'a\b'
        echo 3 >"$(printf 'c\nd')"; echo 4 >"$(printf '\377')"; echo 5 >$(printf 'e%.0s' $(seq 250))
        echo 6 >packed.tar"""
    _, err = stage.run("submit", "--wait", "sh", "-c", script)
    assert b"left out: 'link', 'pipe'" in err
    names = b"plain", b"a\\b", b"c\nd", b"\xff", b"e" * 250, b"packed.tar"
    assert stage.fetch(stage.newest()) == {name: b"%d\n" % n for n, name in enumerate(names, 1)}


def test_a_time_limit_keeps_the_files_and_the_output(stage):
    script = "echo so far >results/a; seq 100000; sleep 600"
    out, err = stage.run("submit", "--wait", "--time-limit", 3, "sh", "-c", script, status=1)
    assert out == seq(100_000) and b"time limit" in err
    assert stage.fetch(stage.newest()) == {b"a": b"so far\n"}


def test_an_input_called_results_leaves_the_folder_working(stage, tmp_path):
    (tmp_path / "results").mkdir()
    for name in "kept", "redone":
        (tmp_path / "results" / name).write_text("old\n")
    script = "set -e; cat results/kept >results/new; echo again >results/redone"
    stage.run("submit", "--wait", "--input", tmp_path / "results", "sh", "-c", script)
    assert stage.fetch(stage.newest()) == {b"new": b"old\n", b"redone": b"again\n"}

    (tmp_path / "results/results").write_text("a file\n")
    script = "cp $HYPOCAUST_INPUTS/results results/copy"
    stage.run("submit", "--wait", "--input", tmp_path / "results/results", "sh", "-c", script)
    assert stage.fetch(stage.newest()) == {b"copy": b"a file\n"}


def test_many_files_go_in_and_come_out(stage, tmp_path):
    rng = random.Random(1)
    files = {b"%d/%d" % (n % 50, n): rng.randbytes(rng.randrange(50)) for n in range(FILES)}
    files |= {b"large": rng.randbytes(2 << 20), b"0/odd\n\xfe": b"odd"}
    for name, content in files.items():
        path = tmp_path / "set" / os.fsdecode(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    copy = "cp", "-r", "set/.", "results"
    stage.run("submit", "--wait", "--input", tmp_path / "set", *copy, timeout_s=900)
    job = stage.newest()
    assert stage.fetch(job, 900) == files

    (stage.folder / f"job-{job}/1/1").write_text("mine")
    assert (
        b"exists and differs" in stage.run("fetch", job, stage.folder / f"job-{job}", status=2)[1]
    )
    stage.run("fetch", job, stage.folder / f"job-{job}", "--overwrite")
    assert (stage.folder / f"job-{job}/1/1").read_bytes() == files[b"1/1"]


def test_logs_shows_a_cancelled_attempt(stage):
    job = stage.submit("seq 100000; echo oops >&2; sleep 600")
    stage.printed(job, "oops")
    stage.api.post(f"/jobs/{job}/cancel")
    out, err = stage.run("logs", job)
    assert out == seq(100_000) and err.startswith(b"oops\n") and b"cancelled" in err


def test_logs_shows_an_earlier_attempt(stage):
    script = "echo try $HYPOCAUST_ATTEMPT; test $HYPOCAUST_ATTEMPT = 2 || ! echo broke >&2"
    job = stage.submit(script, retries=1)
    assert stage.ended(job) == "completed"
    out, err = stage.run("logs", job)
    assert out == b"try 2\n" and b"try 1" in err and b"broke" in err
    assert stage.run("logs", "--attempt", 1, job) == (b"try 1\n", b"broke\n")
    assert b"no attempt 3" in stage.run("logs", "--attempt", 3, job, status=2)[1]


def test_past_a_limit_the_job_fails_and_what_fits_is_returned(tmp_path):
    with Stage(tmp_path) as stage:
        stage.heater(output_mb=1, results_mb=1, scratch_mb=8)
        unlinked = stage.submit("exec 3>big; rm big; head -c 20M /dev/zero >&3; sleep 600")

        script = "echo 1 >results/small; seq 200000"
        out, err = stage.run("submit", "--wait", "sh", "-c", script, status=1)
        assert out == seq(200_000)[: 1 << 20] and b"printed more than 1 MB to stdout" in err
        assert stage.fetch(stage.newest()) == {b"small": b"1\n"}

        script = "echo 1 >results/small; truncate -s 2M results/big"
        _, err = stage.run("submit", "--wait", "sh", "-c", script, status=1)
        assert b"more than 1 MB were left out: 'big'" in err
        assert stage.fetch(stage.newest()) == {b"small": b"1\n"}

        [attempt] = until(lambda: stage.attempts(unlinked), "the limit on scratch")
        assert (attempt["outcome"], attempt["reason"]) == ("failed", "wrote more than 8 MB to disk")

"""`hypocaust demo`, as a newcomer runs it."""

import contextlib
import hashlib
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from hypocaust.base.home import Access, Home
from hypocaust.client import Client
from tests.support import hypocaust, until
from tests.support.influx import Influx


@pytest.fixture
def demo(tmp_path):
    """Starts it in a process group of its own, as a shell would, and checks what it leaves."""
    (scratch := tmp_path / "scratch").mkdir()
    with contextlib.ExitStack() as stack:

        def start(*flags, **env):
            process = subprocess.Popen(
                [sys.executable, "-m", "hypocaust", "demo", "--json", "--port", "0", *flags],
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                env=os.environ | {"TMPDIR": str(scratch)} | env,
                start_new_session=True,
            )
            stack.callback(process.kill)
            return process

        yield start
    assert not list(scratch.iterdir())


@pytest.fixture
def influx(tmp_path):
    database = Influx(tmp_path / "influx")
    yield database
    database.kill()


def test_the_demo_completes_real_jobs_on_tanks_and_rooms_and_ends_by_itself(demo, home):
    process = demo()
    out, err = process.communicate()
    assert process.returncode == 0, err + out
    summary = json.loads(out)
    jobs, kwh = summary["jobs"], summary["energy_kwh"]
    assert summary["violations"] == [] and summary["sandboxed"]
    assert jobs["submitted"] == jobs["completed"] + jobs["cancelled"]
    assert {heater["kind"] for heater in summary["heaters"] if heater["completed"]} == {
        "tank",
        "room",
    }
    assert 0 < kwh["jobs"] < kwh["total"]
    assert "/status#token=" in err and "Traceback" not in err
    assert not home.exists()


def test_a_kept_demo_takes_jobs_and_ctrl_c_leaves_nothing(demo, home, influx):
    earlier = Access("http://127.0.0.1:1", "a stopped coordinator's token")
    Home(home).publish(earlier)
    process = demo("--keep", "--influx", influx.address, PATH="/nowhere")
    until(lambda: Home(home).access() != earlier, "the demo to announce itself", 120)

    script = "PATH=/usr/bin:/bin; echo $HYPOCAUST_INDEX | sha256sum"
    ran = hypocaust("submit", "--array", "1-8", "--wait", "--", "/bin/sh", "-c", script)
    right = [hashlib.sha256(b"%d\n" % index).hexdigest() + "  -" for index in range(1, 9)]
    assert (ran.returncode, sorted(ran.stdout.splitlines())) == (0, sorted(right)), ran.stderr

    guest = {"HYPOCAUST_TOKEN": hypocaust("account", "create", "guest").stdout.strip()}
    refused = hypocaust("submit", "/bin/true", env=guest)
    assert refused.returncode == 2 and "without a sandbox" in refused.stderr

    with Client() as client:
        job = client.submit(["/bin/sleep", "86400"])
        until(lambda: client.job(job.id).running, "an endless job to start")
    children = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)
    out, err = process.communicate()
    assert process.returncode == 0, err + out
    assert json.loads(out)["jobs"]["pending"] >= 1
    assert "Jobs run unsandboxed" in err and "Traceback" not in err
    assert children and not any(child.is_running() for child in children)
    assert Home(home).access() == earlier
    assert influx.query('SELECT sum("completed") FROM "site"')[0]["sum"] >= 8

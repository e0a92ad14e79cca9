"""A home folder, a spool and a backup, as a release's own services wrote them, open whole.

kept/record.py made each archive. Add one for each release, and never edit any.
"""

import json
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.support import commands
from tests.support.postgres import postgres
from tests.support.services import Services

run = commands.run


@pytest.fixture(params=["0.1.0"])
def kept(request, tmp_path):
    """Unpacks the release's home where this test's home is, with backup.tar beside it."""
    archive = Path(__file__).with_name("kept") / f"{request.param}.tar.xz"
    subprocess.run(["tar", "-C", tmp_path, "--no-same-owner", "-xf", archive], check=True)
    return json.loads((tmp_path / "expected.json").read_text())


def as_then(now, then):
    """An answer without the fields that later releases have added."""
    if isinstance(then, dict):
        return {key: as_then(now[key], value) for key, value in then.items()}
    if isinstance(then, list):
        return [as_then(*pair) for pair in zip(now, then, strict=True)]
    return now


def check_answers(serve, kept, run, folder):
    with serve.api() as api:
        for route, then in kept["answers"].items():
            assert as_then(api.get(route).raise_for_status().json(), then) == then, route
    with type(serve.client())(serve.url, kept["ada"]) as ada:
        assert sorted(path.read_text() for path in ada.fetch(1, folder)) == ["warm\n", "water\n"]
    assert "été 2" in run("logs", 1).out


def is_refused(serve, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.get(f"{serve.url}/v1/me", headers=headers, timeout=60).status_code == 401


def test_the_home_opens_its_spool_is_delivered_and_its_queue_runs_on(kept, tmp_path, run):
    with Services(tmp_path) as services:
        serve = services.serve()
        check_answers(serve, kept, run, tmp_path / "before")
        services.tanks("t1")
        services.agent("t1")
        client = serve.client()
        assert client.wait(4, 120).state == "completed"
        [spooled], [waiting] = client.results(3), client.results(4)
        assert int(spooled.stdout) <= kept["ended_s"], "it ran again"
        assert waiting.stdout == "warm\nwater\n"

        report = json.loads(run("restore", tmp_path / "backup.tar", "--replace", "--json").out)
        assert [job.id for job in client.jobs()] == [2, 1]
        assert is_refused(serve, kept["leaked"]) and not is_refused(serve, kept["ada"])
        assert "login heater.stolen" in report["still_revoked"]
        assert "Traceback" not in serve.log


def test_the_backup_restores_into_postgresql_on_a_new_machine(kept, tmp_path, run, monkeypatch):
    monkeypatch.setenv("HYPOCAUST_HOME", str(tmp_path / "new"))
    database = postgres().new_database()
    assert (
        "2 jobs and 3 files" in run("restore", tmp_path / "backup.tar", "--database", database).out
    )
    with Services(tmp_path) as services:
        check_answers(services.serve(database=database), kept, run, tmp_path / "fetched")
    assert {"t1", "stolen"} <= set(run("enrol").out.split())
    for name in ("ca.key", "kits/t1/household/login.toml"):
        copies = (tmp_path / home / "provision" / name for home in ("home", "new"))
        assert len({copy.read_bytes() for copy in copies}) == 1

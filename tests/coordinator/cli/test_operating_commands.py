import io
import json
import stat
import tarfile

import pytest

from hypocaust.base.home import Home
from hypocaust.client import Client
from hypocaust.wire.work import Ending
from tests.support import until
from tests.support.api import Api
from tests.support.postgres import new_database


def test_an_account_is_created_changed_and_revoked(api, run, monkeypatch):
    trees = []
    monkeypatch.setattr(api.fleet.core.order, "set_accounts", trees.append)
    run("account", "create", "lab", "--shares", 3)
    token = run("account", "create", "ada", "--parent", "lab").out.strip()
    run("account", "set", "ada", "--max-priority", "high", "--network")
    until(lambda: trees and len(trees[-1]) == 3, "the order to hear")
    assert [(a.name, a.parent, a.shares) for a in trees[-1][:2]] == [
        ("ada", "lab", 1),
        ("lab", None, 3),
    ]
    row = run("account", "list").out.splitlines()[1]
    assert " ".join(row.split()) == "ada customer open lab 1 0 yes - - - - default"
    assert "under itself" in run("account", "set", "lab", "--parent", "ada", status=2).err
    assert "already" in run("account", "create", "ada", status=2).err
    assert "must stay" in run("account", "set", "operator", "--closed", status=2).err
    with monkeypatch.context() as as_ada:
        as_ada.setenv("HYPOCAUST_TOKEN", token)
        assert json.loads(run("submit", "--json", "true").out)["account"] == "ada"
        assert "needs the role operator" in run("account", "create", "eve", status=2).err
    run("account", "revoke", "ada", "--all")
    assert api.connect(token).get("/v1/me").status_code == 401


def test_revoking_the_operators_token_leaves_a_new_one_in_the_private_home(api, run):
    run("account", "revoke", "operator", "--all")
    assert api.http.get("/v1/me").status_code == 401
    run("account", "list")
    modes = [stat.S_IMODE(p.stat().st_mode) for p in (api.home.path, api.home.access_file)]
    assert modes == [0o700, 0o600]


def fill(api):
    """A finished job with a result file, a job that still runs, and a device's key."""
    api.site.script = lambda a: Ending(a.id, "completed", "", 0, "hi", files=(api.file("r", b"r"),))
    token = api.account("ada")
    api.client.wait(api.client_of(token).submit(["true"]).id)
    api.hold()
    api.running(api.client.submit(["true"], array="1-2%1").id)
    (api.home.path / "provision").mkdir()
    (api.home.path / "provision/key").write_text("key")
    return token


@pytest.mark.parametrize("kinds", [("sqlite", "postgres"), ("postgres", "sqlite")], ids="-to-".join)
def test_a_backup_of_a_running_coordinator_restores_elsewhere(
    home, run, tmp_path, monkeypatch, kinds
):
    file = tmp_path / "backup.tar"
    source, target = (new_database(kind, tmp_path) for kind in kinds)
    with Api(Home(home), source) as api:
        token = fill(api)
        assert "2 jobs and 1 file" in run("backup", file).out
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert "exists" in run("backup", file, status=2).err
        old_epoch = api.site.grants[-1].epoch
    monkeypatch.setenv("HYPOCAUST_HOME", str(new := tmp_path / "new"))
    run("restore", file, "--database", target)
    assert (new / "provision/key").read_text() == "key"
    with Api(Home(new), target) as api:
        ada = api.client_of(token)
        assert [result.stdout for result in ada.results(1)] == ["hi"]
        assert [path.read_text() for path in ada.fetch(1, tmp_path / "out")] == ["r"]
        assert api.client.job(2).running == 1
        assert api.client.wait(ada.submit(["true"]).id).id > 1_000_000
        assert api.site.grants[-1].epoch > old_epoch


def test_a_running_coordinator_goes_back_to_a_backup_only_when_told_to_replace(api, run, tmp_path):
    fill(api)
    run("backup", file := api.home.path / "first.tar")
    later = api.account("later")
    api.client.submit(["true"])
    run("account", "revoke", "operator", "--all")
    assert "add --replace" in run("restore", file, status=2).err
    run("restore", file, "--replace")
    assert api.connect(later).get("/v1/me").status_code == 401
    with Client() as client:
        assert [job.id for job in client.jobs()] == [2, 1]
        assert client.submit(["true"]).id > 3
    run("backup", tmp_path / "second.tar")
    with tarfile.open(tmp_path / "second.tar") as tar:
        assert [name for name in tar.getnames() if "home/" in name] == ["home/provision/key"]


def test_a_damaged_backup_changes_nothing(api, run, tmp_path, monkeypatch):
    fill(api)
    run("backup", good := tmp_path / "good.tar")
    whole = good.read_bytes()

    def rewritten(change):
        with (
            tarfile.open(good) as old,
            tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as new,
        ):
            for member in old:
                member.name, content = change(member.name, old.extractfile(member).read())
                member.size = len(content)
                new.addfile(member, io.BytesIO(content))
        return out.getvalue()

    monkeypatch.setenv("HYPOCAUST_HOME", str(new := tmp_path / "new"))
    for content, cause in [
        (b"", "not a whole"),
        (whole[: len(whole) // 2], "not a whole"),
        (whole[: whole.index(b"home/provision/key") // 512 * 512], "not a whole"),
        (rewritten(lambda name, data: (name, b"x" if "key" in name else data)), "provision/key"),
        (
            rewritten(lambda name, data: (name, b"x" * 999 if ".db" in name else data)),
            "not a whole",
        ),
        (rewritten(lambda name, data: (name.replace("home/", "home/../"), data)), "not a whole"),
        (whole.replace(b'"version": 1', b'"version": 2'), "newer release"),
    ]:
        (tmp_path / "bad.tar").write_bytes(content)
        assert cause in run("restore", tmp_path / "bad.tar", status=2).err
        assert list(new.iterdir()) == []

"""`backup` and `restore` when files are damaged, and over a home that has moved on."""

import hashlib
import json
import subprocess
import sys
import tomllib

import httpx
import pytest

from tests.support import commands, free_port, hypocaust, listening, program, until
from tests.support.services import Services

run = commands.run


def content(index):
    return f"the content of result {index}\n".encode()


def test_a_damaged_job_file_is_named_at_both_ends_and_costs_only_itself(tmp_path, home):
    script = "echo the content of result $HYPOCAUST_INDEX > results/part-$HYPOCAUST_INDEX"
    early, late, new = tmp_path / "early.tar", tmp_path / "late.tar", tmp_path / "new"
    with Services(tmp_path) as services:
        serve = services.serve()
        services.tanks("t1")
        services.agent("t1")
        client = serve.client()
        client.wait(client.submit(["sh", "-c", script], array="1-4").id, 60)
        assert hypocaust("backup", early).returncode == 0

        stored = [
            next((home / "blobs").rglob(hashlib.sha256(content(index)).hexdigest()))
            for index in (1, 2)
        ]
        stored[0].write_bytes(content(9))
        stored[1].unlink()
        assert hypocaust("fetch", 1, tmp_path / "some").returncode
        assert sorted(path.name for path in tmp_path.glob("some/*/*")) == ["part-3", "part-4"]
        saved = hypocaust("backup", late)
        assert saved.returncode == 1 and "1 job and 2 files" in saved.stdout
        assert "'part-1' of job 1" in saved.stderr and "'part-2' of job 1" in saved.stderr

        late.write_bytes(late.read_bytes().replace(content(3), content(9)))  # on its way
        restored = hypocaust("restore", late, "--json", env={"HYPOCAUST_HOME": str(new)})
        lost = sorted(each["name"] for each in json.loads(restored.stdout)["lost"])
        assert (restored.returncode, lost) == (1, ["part-1", "part-2", "part-3"])
        assert "'part-3' of job 1" in restored.stderr
        fetched = hypocaust("fetch", 1, tmp_path / "rest", env=services.serve(home=new).env)
        assert fetched.returncode and "'1/part-1'" in fetched.stderr
        assert [path.read_bytes() for path in tmp_path.glob("rest/*/*")] == [content(4)]

        assert hypocaust("restore", early, "--replace").returncode == 0
        mended = sorted(path.read_bytes() for path in client.fetch(1, tmp_path / "all"))
        assert mended == [content(index) for index in range(1, 5)]


@pytest.mark.parametrize("running", [True, False], ids=["running", "stopped"])
def test_a_restore_keeps_revocations_and_can_be_undone(tmp_path, home, run, running):
    port, kits = free_port(), home / "provision/kits"
    run("broker", "--port", port, "--local-port", free_port(), "--host", "localhost")
    run("enrol", "north", "--kind", "site", "--host", "localhost")
    for heater in ("kept", "stolen", "renewed"):
        run("enrol", heater, "--kind", "tank")

    def login(heater):
        return tomllib.loads((kits / heater / "household/login.toml").read_text())

    def admitted(login):
        publish = [program("mosquitto_pub"), "-h", "localhost", "-p", str(port), "-t", "t", "-n"]
        secrets = ["-u", login["user"], "-P", login["password"]]
        trust = ["--cafile", home / "provision/ca.pem"]
        return not subprocess.run([*publish, *secrets, *trust], capture_output=True).returncode

    with Services(tmp_path) as services:
        broker = subprocess.Popen([sys.executable, "-m", "hypocaust", "broker", "--run"])
        services.callback(broker.wait)
        services.callback(broker.terminate)
        serve = services.serve()

        def me(token):
            headers = {"Authorization": f"Bearer {token}"}
            return httpx.get(f"{serve.url}/v1/me", headers=headers, timeout=60).status_code

        def restore(file):
            if not running:
                serve.stop()
            done = hypocaust("restore", file, "--replace", "--json")
            assert done.returncode == 0, done.stderr
            if not running:
                serve.start()
            serve.ready()
            return json.loads(done.stdout)

        names = ("kept", "leaked", "closed")
        tokens = {name: run("account", "create", name, "--network").out.strip() for name in names}
        site = tomllib.loads((kits / "north/site.toml").read_text())["site"]["fleet_token"]
        logins = {heater: login(heater) for heater in ("kept", "stolen", "renewed")}
        until(lambda: listening(port) and me(site) == 200, "the broker, and the site's account")
        run("backup", tmp_path / "backup.tar")

        run("account", "revoke", "leaked", "--all")
        run("account", "set", "closed", "--closed")
        run("account", "set", "kept", "--no-network")
        for name in ("stolen", "household.renewed", "north"):
            run("revoke", name)
        run("enrol", "renewed", "--renew")
        logins["new"] = login("renewed")
        later = run("account", "create", "later").out.strip()
        job = serve.client().submit(["true"]).id

        def check_revocations():
            assert [me(tokens[name]) for name in names] == [200, 401, 401]
            until(lambda: me(site) == 401, "the site's token to be refused", 20)
            with serve.api() as api:
                assert not api.get("/accounts/kept").json()["network"]
            run("broker")  # which makes the broker's files again from the list of devices
            assert [name for name, each in logins.items() if admitted(each)] == ["kept", "new"]

        report = restore(tmp_path / "backup.tar")
        assert not admitted(logins["stolen"]) and not (kits / "stolen/household").exists()
        check_revocations()
        assert "login heater.stolen" in report["still_revoked"]
        assert (me(later), list(serve.client().jobs())) == (401, [])

        restore(report["saved"])
        check_revocations()
        assert (me(later), [each.id for each in serve.client().jobs()]) == (200, [job])

"""Keeps what a release stores, for test_kept_homes.py. Run it in that release's checkout:

    PYTHONPATH=. .venv/bin/python PATH/TO/record.py PATH/TO/kept/VERSION.tar.xz

The archive holds a home folder as a crash left it, with an agent's spool that has an undelivered
result; a backup from before the revocations; and what the API answered. Its keys guard nothing.
"""

import json
import os
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from tests.support import PATH, hypocaust, until
from tests.support.services import Services

ROUTES = ["/jobs/1", "/jobs/1/results", "/jobs/2/results", "/jobs/2/instances/1/attempts"]
ROUTES += ["/accounts/lab", "/accounts/ada", "/accounts/flat", "/heaters/t1/settings"]


def run(*arguments):
    return hypocaust(*arguments, check=True).stdout.strip()


def record(folder, services):
    broker = services.mosquitto("broker").url
    run("enrol", "stolen", "--kind", "room")
    run("enrol", "t1", "--kind", "tank")
    serve = services.serve(broker=broker)
    services.tanks("t1", broker=broker)
    agent = services.agent("t1", broker=broker, site=serve.url)
    run("account", "create", "lab", "--shares", 3)
    run("account", "create", "flat", "--role", "household", "--heater", "t1")
    kept = {"ada": run("account", "create", "ada", "--parent", "lab")}
    kept["leaked"] = run("account", "create", "leaked")
    (folder / "words").write_text("warm\nwater\n")
    ada = type(serve.client())(serve.url, kept["ada"])
    script = "sleep 1; echo été $HYPOCAUST_INDEX; sed -n ${HYPOCAUST_INDEX}p words > results/word"
    ada.wait(ada.submit(["sh", "-c", script], array="1-2", inputs=[folder / "words"]).id)
    ada.wait(ada.submit(["sh", "-c", "echo no >&2; exit 3"]).id)
    run("set", "t1", "--target", 58)
    run("backup", folder / "kept/backup.tar")
    run("account", "revoke", "leaked", "--all")
    run("revoke", "stolen")
    day = time.strftime("%F", time.gmtime())
    with serve.api() as api:
        routes = [*ROUTES, f"/statements/bill?first_day={day}&last_day={day}"]
        kept["answers"] = {route: api.get(route).raise_for_status().json() for route in routes}

    spooled = ada.submit(["sh", "-c", "sleep 5; date +%s"]).id
    ada.submit(["cat", "words"], inputs=[folder / "words"], after=[spooled])
    until(lambda: ada.job(spooled).running, "the job to start")
    serve.kill()
    time.sleep(10)
    agent.kill()
    kept["ended_s"] = int(time.time())
    (folder / "kept/expected.json").write_text(json.dumps(kept, indent=1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ.update(PATH=PATH, HYPOCAUST_HOME=str(folder / "kept/home"))
        with Services(folder) as services:
            record(folder, services)
        with tarfile.open(sys.argv[1], "w:xz") as tar:
            tar.add(folder / "kept", ".")

"""A coordinator, tanks and agents as processes, driven only as users do: by commands and routes."""

import contextlib
import json
import os
import subprocess
import sys

import tomli_w

from tests.support import program, until
from tests.support.services import CORE_W, CORES, Services

COMMAND = (sys.executable, "-m", "hypocaust")


class Agent:
    """With `disk_mb` its folder is a file system of that size, which is empty at every start."""

    def __init__(self, stage, heater, disk_mb=None, **options):
        self.folder, self.log = stage.folder / f"{heater}-agent", stage.folder / f"{heater}.log"
        self.folder.mkdir(exist_ok=True)
        config = stage.folder / f"{heater}.toml"
        base = {"heater": heater, "broker": stage.broker.url, "site": stage.serve.url}
        base |= {"folder": str(self.folder), "cores": CORES, "core_w": CORE_W, "hardware": False}
        base["site"] = options.pop("site", base["site"])
        config.write_text(tomli_w.dumps({"agent": base}))
        self._options = {f"HYPOCAUST_{key.upper()}": str(value) for key, value in options.items()}
        self._command = [*COMMAND, "agent", "--config", config]
        if disk_mb:
            mount = f'mount -t tmpfs -o size={disk_mb}m disk "$0" && exec "$@"'
            self._command[:0] = [program("unshare"), "-Urm", "sh", "-c", mount, self.folder]
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, stdout=log, stderr=log, env=os.environ | self._options
            )

    def kill(self):
        self.process.kill()
        self.process.wait()


class Stage(Services):
    """Keywords are flags of `serve`."""

    def __init__(self, folder, **flags):
        super().__init__(folder)
        self._flags = flags

    def __enter__(self):
        super().__enter__()
        program("bwrap")
        self.broker = self.mosquitto("stage")
        self.serve = Services.serve(
            self, broker=self.broker.url, home=self.folder / "fleet", **self._flags
        )
        self.api = self.enter_context(self.serve.api())
        return self

    def heater(self, name="tank", **options):
        """Returns its agent."""
        agent = Agent(self, name, **options)
        self.callback(lambda: print(f"--- {name}\n{agent.log.read_text()[-4000:]}"))
        self.callback(agent.kill)
        tank = self.tanks(name, broker=self.broker.url).heaters[0]
        until(tank.loads, "an agent")
        return agent

    def start_command(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        process = subprocess.Popen(
            [*COMMAND, *map(str, arguments)], env=os.environ | self.serve.env, **options
        )
        self.callback(process.kill)
        return process

    def run(self, *arguments, status=0, timeout_s=120, **options):
        """The command's stdout and stderr, as bytes."""
        process = self.start_command(*arguments, **options)
        out, err = process.communicate(timeout=timeout_s)
        assert process.returncode == status, err
        return out, err

    def submit(self, script, **fields):
        answer = self.api.post("/jobs", json={"command": ["sh", "-c", script]} | fields)
        return answer.raise_for_status().json()["id"]

    def newest(self):
        return self.api.get("/jobs").json()["items"][0]["id"]

    def ended(self, job, timeout_s=120):
        def look():
            found = self.api.get(f"/jobs/{job}", params={"wait_ms": 1000}).json()
            return found["ended_ms"] and found["state"]

        return until(look, f"job {job} to end", timeout_s)

    def attempts(self, job, index=1):
        return self.serve.attempts(job, index)

    def printed(self, job, text):
        def look():
            page = self.api.get(f"/jobs/{job}/results", params={"live": True}).json()
            return text in "".join(piece["text"] for piece in page["live"])

        until(look, f"job {job} to print {text!r}")

    def fetch(self, job, timeout_s=120):
        """The content of each result, by its path as bytes."""
        folder = self.folder / f"job-{job}"
        out, _ = self.run("fetch", job, folder, "--json", timeout_s=timeout_s)
        found = {
            os.fsencode(path.relative_to(folder)): path.read_bytes()
            for path in folder.rglob("*")
            if path.is_file()
        }
        assert len(json.loads(out)["files"]) == len(found)
        return found

    @contextlib.contextmanager
    def drained(self, heater="tank"):
        """What runs there is asked to leave at once."""
        self.api.put(f"/heaters/{heater}/drain", json={"within_ms": 0}).raise_for_status()
        yield
        self.api.delete(f"/heaters/{heater}/drain").raise_for_status()

"""A real InfluxDB 1.x on loopback."""

import subprocess

import httpx

from tests.support import free_port, listening, program, until


class Influx:
    """It can be killed and started again on the same data. `http` adds lines to that section."""

    def __init__(self, folder, http=""):
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.address = f"http://127.0.0.1:{self.port}"
        self.config = folder / "influxdb.conf"
        self.config.write_text(
            f"reporting-enabled = false\nreporting-disabled = true\n"
            f'bind-address = "127.0.0.1:{free_port()}"\n'
            f'[meta]\ndir = "{folder}/meta"\n'
            f'[data]\ndir = "{folder}/data"\nwal-dir = "{folder}/wal"\n'
            "[monitor]\nstore-enabled = false\n[ifql]\nenabled = false\n"
            f'[http]\nbind-address = "127.0.0.1:{self.port}"\nlog-enabled = false\n{http}\n'
        )
        self._client = httpx.Client(timeout=60, headers={"Connection": "close"})
        self.start()

    def start(self):
        command = [program("influxd"), "run", "-config", self.config]
        self.process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        until(lambda: listening(self.port), "InfluxDB to listen")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def query(self, text, database="hypocaust", auth=None):
        """One dict for each row, with its tags. A database that is not there yet has no rows."""
        asked = {"db": database, "q": text, "epoch": "ms"}
        answer = self._client.post(f"{self.address}/query", data=asked, auth=auth).json()
        assert "results" in answer, f"{text}: {answer}"
        (result,) = answer["results"]
        assert "database not found" in result.get("error", "database not found"), (text, result)
        return [
            each.get("tags", {}) | dict(zip(each["columns"], row, strict=True))
            for each in result.get("series", [])
            for row in each.get("values", [])
        ]

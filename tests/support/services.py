"""The real services as processes, and heaters for them to warm. Use it as a context manager:

    with Services(tmp_path) as services:
        serve = services.serve(broker=mosquitto.url)   # without a broker, the embedded one
        services.tanks("t1", broker=mosquitto.url)
        services.agent("t1", broker=mosquitto.url, site=serve.url)
        serve.client().submit(["true"])

Keywords are flags: `power_cap_w=500` is `--power-cap-w 500`, and `sandbox=False` `--no-sandbox`.
"""

import asyncio
import contextlib
import os
import subprocess
import sys
import threading
from pathlib import Path

import httpx

from hypocaust.base.home import Home
from hypocaust.client import Client
from hypocaust.client.transport import Transport
from hypocaust.transport.local_broker import local_broker
from hypocaust.transport.mqtt import Broker
from hypocaust_hil.demo.homes import Dwelling, Homes
from hypocaust_hil.plant.tanks import TankSpec
from tests.support import free_port, until
from tests.support.mosquitto import Mosquitto
from tests.support.proxy import Proxy

CORES, CORE_W = 2, 100  # of the default tank, and of its agent


class Process:
    """One service. It can be killed and started again, and its output is in `log`."""

    def __init__(self, command, flags, home, log_file):
        self.home, self._log_file = Path(home), log_file
        self.port = flags.get("port")
        self.url = f"http{'s' * ('tls_cert' in flags)}://127.0.0.1:{self.port}"
        self._arguments = [sys.executable, "-m", "hypocaust", command]
        self._own_home = Home(self.home).site if command == "site" else Home(self.home)
        for name, value in flags.items():
            name = name.replace("_", "-")
            if isinstance(value, bool):
                self._arguments.append(f"--{name}" if value else f"--no-{name}")
            elif value is not None:
                self._arguments += [f"--{name}", str(value)]
        self.start()

    def start(self):
        with open(self._log_file, "ab") as log:
            self.process = subprocess.Popen(
                self._arguments,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | self.env,
            )

    @property
    def env(self):
        """What a command needs to find this service."""
        return {"HYPOCAUST_HOME": str(self.home)}

    @property
    def log(self):
        return self._log_file.read_text()

    def health(self, route="/readyz"):
        """The route's status, or None if nothing answers."""
        assert self.process.poll() is None, f"it has exited:\n{self.log}"
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(self.url + route, timeout=1, verify=False).status_code

    def ready(self):
        until(lambda: self.health() == 200 and self._own_home.access(), "readiness", 120)
        return self

    def client(self, **options):
        return Client(self.url, self._own_home.access().token, **options)

    def api(self):
        """For routes that the client does not offer."""
        headers = {"Authorization": f"Bearer {self._own_home.access().token}"}
        return httpx.Client(base_url=self.url + "/v1", headers=headers, timeout=60, verify=False)

    def site_token(self, site):
        with self.api() as api:
            api.post("/accounts", json={"name": f"site.{site}", "role": "site"}).raise_for_status()
            return api.post(f"/accounts/site.{site}/tokens", json={}).json()["token"]

    def attempts(self, job, index):
        with Transport(self._own_home.access()) as api:
            return list(api.pages(f"/v1/jobs/{job}/instances/{index}/attempts", dict))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """SIGTERM; returns the exit status."""
        self.process.terminate()
        return self.process.wait(60)


class Services(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = Path(folder)
        self.processes = []

    def start(self, command, home=None, **flags):
        """Any service, without waiting for it. The home defaults to $HYPOCAUST_HOME."""
        log_file = self.folder / f"{command}-{len(self.processes)}.log"
        process = Process(command, flags, home or Home.find().path, log_file)
        self.processes.append(process)
        self.callback(lambda: print(f"--- {log_file.name}\n{process.log[-4000:]}"))
        self.callback(process.kill)
        return process

    def mosquitto(self, name):
        broker = Mosquitto(self.folder / f"{name}-broker")
        self.callback(broker.kill)
        return broker

    def proxy(self, port):
        return self.enter_context(contextlib.closing(Proxy(port)))

    def serve(self, wait=True, **flags):
        process = self.start("serve", **{"port": free_port(), "report_s": 1} | flags)
        return process.ready() if wait else process

    def site(self, name, wait=True, **flags):
        """Give fleet_broker, fleet_url and fleet_token. It gets a home of its own."""
        defaults = {"port": free_port(), "report_s": 1, "home": self.folder / name}
        process = self.start("site", name=name, **defaults | flags)
        return process.ready() if wait else process

    def agent(self, heater, **flags):
        defaults = {"cores": CORES, "core_w": CORE_W, "idle_w": 0, "hardware": False}
        return self.start("agent", heater=heater, **defaults | flags)

    def tanks(self, *names, broker=None, **installation):
        """Cold tanks on the wall's clock, which want heat for as long as any test lasts."""
        common = {"kind": "tank", "control": "defab", "cores": CORES, "core_w": CORE_W}
        common |= {"renew_ms": 2000, "report_ms": 2000} | installation
        spec = TankSpec(start_c=30)
        return self.homes([Dwelling({"id": name} | common, spec) for name in names], broker)

    def homes(self, dwellings, broker=None):
        """Real controllers on CPython, on a thread of this process. Returns their Homes."""
        address, started = Broker.parse(broker or local_broker().url), []

        async def live():
            homes = Homes(dwellings, address)
            started.append((homes, asyncio.current_task()))
            with contextlib.suppress(asyncio.CancelledError):
                await homes.run()

        thread = threading.Thread(target=asyncio.run, args=[live()], daemon=True)
        thread.start()
        homes, task = until(lambda: started, "the heaters to start")[0]
        self.callback(thread.join)
        self.callback(task.get_loop().call_soon_threadsafe, task.cancel)
        return homes

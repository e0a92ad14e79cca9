"""A fleet and two site processes, each with its own Mosquitto."""

import hashlib
import random

from tests.support import files_named, hypocaust, until
from tests.support.services import Services

DATASET_BYTES = 4 << 20
INSTANCES = 24
SCRIPT = "sleep 0.5; (echo $HYPOCAUST_INDEX; cat data) | sha256sum > results/sum"


class Building:
    def __init__(self, services, name, fleet_broker, serve):
        self.heater, self.broker = f"{name}-tank", services.mosquitto(name)
        self.links = self.mqtt, self.http = [
            services.proxy(to.port) for to in (fleet_broker, serve)
        ]
        self.site = services.site(
            name,
            wait=False,
            broker=self.broker.url,
            fleet_broker=fleet_broker.url.replace(f":{fleet_broker.port}", f":{self.mqtt.port}"),
            fleet_url=f"http://127.0.0.1:{self.http.port}",
            fleet_token=serve.site_token(name),
            policy="standard",
        )
        services.agent(self.heater, broker=self.broker.url, site=self.site.url, home=self.site.home)
        self.tank = services.tanks(self.heater, broker=self.broker.url).heaters[0]


def test_a_cut_off_site_carries_on_and_every_instance_has_one_result(tmp_path, mosquitto):
    data = random.Random(1).randbytes(DATASET_BYTES)
    (tmp_path / "data").write_bytes(data)
    (tmp_path / "readings").write_text("private\n")
    with Services(tmp_path) as services:
        serve = services.serve(broker=mosquitto.url, policy="standard", silence_s=5)
        north, south = (Building(services, name, mosquitto, serve) for name in ("north", "south"))
        fleet = serve.client()
        for building in (north, south):
            building.site.ready()
            until(building.tank.loads, "an agent")
        until(lambda: len(list(fleet.heaters())) == 2, "both sites to relay their heaters")
        assert {h.id: h.site for h in fleet.heaters()} == {
            "north-tank": "north",
            "south-tank": "south",
        }
        assert fleet.change_settings("south-tank", {"target_mc": 62_000}).outcome == "applied"
        assert south.tank.controller.view.settings["target_mc"] == 62_000

        job = fleet.submit(["sh", "-c", SCRIPT], array=f"1-{INSTANCES}", inputs=[tmp_path / "data"])
        next(result for result in fleet.results(job.id, wait=True) if result.heater == "north-tank")
        until(lambda: any(load["busy"] for load in north.tank.loads()), "north to be at work")
        for link in north.links:
            link.cut()

        script = "cp readings results/copy; cat readings"
        local = hypocaust(
            *("submit", "--local", "--wait", "--input", tmp_path / "readings"),
            *("--", "sh", "-c", script),
            env=north.site.env,
        )
        assert (local.returncode, local.stdout) == (0, "private\n"), local.stderr
        (copy,) = north.site.client(local=True).fetch(1, tmp_path / "local")
        assert copy.read_text() == "private\n"
        assert fleet.change_settings("north-tank", {"mode": "off"}).outcome == "unreachable"

        assert fleet.wait(job.id, 120).completed == INSTANCES
        assert any(load["held"] for load in north.tank.loads()), "the cut stranded nothing"
        for link in north.links:
            link.mend()
        until(lambda: [load.get("held", 0) for load in north.tank.loads()] == [0], "reconciling")

        indices = range(1, INSTANCES + 1)
        assert sorted(result.index for result in fleet.results(job.id)) == list(indices)
        attempts = [serve.attempts(job.id, index) for index in indices]
        assert all(sum(each["charged"] for each in tried) == 1 for tried in attempts)
        assert any(len(tried) > 1 for tried in attempts)
        fleet.fetch(job.id, tmp_path / "out")
        for index in indices:
            right = hashlib.sha256(b"%d\n" % index + data).hexdigest()
            assert (tmp_path / "out" / str(index) / "sum").read_text().split()[0] == right

        for building in (north, south):
            assert DATASET_BYTES < building.http.bytes_down < 1.1 * DATASET_BYTES
        private = hashlib.sha256(b"private\n").hexdigest()
        assert not files_named(serve.home, private[2:])
        assert files_named(north.site.home, private[2:])
        assert north.site.stop() == 0

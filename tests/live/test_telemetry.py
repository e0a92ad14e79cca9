"""A real `serve` whose InfluxDB dies under it."""

import httpx

from hypocaust.base.home import Home
from tests.support import hypocaust, until
from tests.support.influx import Influx
from tests.support.services import Services


def test_jobs_run_while_the_database_is_dead_and_are_counted_once_it_is_back(tmp_path, mosquitto):
    def total(field):
        rows = influx.query(f'SELECT sum("{field}") FROM "site"')
        return rows and rows[0]["sum"]

    def problem():
        headers = {"Authorization": f"Bearer {Home.find().access().token}"}
        return http.get(f"{serve.url}/status/health", headers=headers).json()["influx"]

    assert hypocaust("enrol", "boxed", "--kind", "room").returncode == 0
    assert hypocaust("enrol", "t1", "--kind", "tank").returncode == 0
    with Services(tmp_path) as services, httpx.Client(timeout=60) as http:
        influx = Influx(tmp_path / "influx")
        services.callback(influx.kill)
        serve = services.serve(broker=mosquitto.url, influx=influx.address)
        services.tanks("t1", broker=mosquitto.url)
        services.agent("t1", broker=mosquitto.url, site=serve.url)
        until(lambda: total("heaters"), "the first sample")

        influx.kill()
        client = serve.client()
        client.wait(client.submit(["true"], array="1-5").id, timeout_s=120)
        assert until(lambda: "no answer" in (problem() or ""), "the page to say so")
        influx.start()
        until(lambda: total("completed") == 5, "the buffered points", 120)

        client.wait(client.submit(["false"]).id, timeout_s=120)
        assert serve.stop() == 0
        assert (total("completed"), total("failed"), total("started")) == (5, 1, 6)
        online = influx.query('SELECT last("online") FROM "heater" GROUP BY "heater"')
        assert {row["heater"]: row["last"] for row in online} == {"boxed": 0, "t1": 1}
        assert influx.query('SELECT max("dropped") FROM "telemetry"')[0]["max"] == 0

        for command in (["sim", "tapping"], ["demo", "--port", "0"]):
            mixed = hypocaust(*command, "--influx", influx.address)
            assert mixed.returncode == 2 and "holds a real fleet's telemetry" in mixed.stderr

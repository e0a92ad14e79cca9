"""A real coordinator and agent: an order file, a forecast, and a bill that outlives a kill."""

import json

from hypocaust.policies.order_file import order_text
from tests.support import hypocaust, until
from tests.support.services import Services


def test_serve_takes_the_energy_options_and_keeps_its_ledger(tmp_path):
    order, forecast, config = (tmp_path / name for name in ("o.toml", "pv.csv", "serve.toml"))
    order.write_text(order_text("mixed", {"estimate": 1}, {}))
    forecast.write_text("site,time,mean_w\nmain,2030-05-13T12:00Z,1500\n")
    config.write_text("[serve.rates]\nbill = 3600\n[serve.policy_options]\nmigrate = false\n")
    with Services(tmp_path) as services:
        serve = services.serve(config=config, order=order, policy="solar", solar_forecast=forecast)
        services.tanks("t1")
        services.agent("t1")
        with serve.client() as client, serve.api() as api:
            job = client.wait(client.submit(["sleep", "1"]).id)
            assert "mixed has no fair-share" in api.get("/share").text
            forecast.write_text("site,time,mean_w\nroof,2030-05-13T12:00Z,700\n")
            until(lambda: api.get("/sites/roof/solar").is_success, "the new forecast")
        serve.kill()
        serve.start()
        energy_j = sum(each["energy_j"] for each in serve.ready().attempts(job.id, 1)[-1:])
        total = json.loads(hypocaust("statement", "--from", "2020-01-01", "--json").stdout)["total"]
        assert (total["source"], total["jobs_j"]) == ("model", energy_j)
        assert total["amount"] == energy_j / 1000 > 0

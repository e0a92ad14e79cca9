import re
from collections import defaultdict
from pathlib import Path

import pytest

from hypocaust.wire.records import AttemptEnded
from hypocaust_grafana.provisioning.alerts import alert_rules
from hypocaust_hil.scenario.model import load_scenario
from hypocaust_hil.sim.influx import InfluxExport
from hypocaust_hil.sim.observer import Observer
from hypocaust_hil.sim.simulation import Simulation
from tests.support.influx import Influx


class Run(Observer):
    """A simulated run in a real InfluxDB, queried as Grafana would query it."""

    def __init__(self, influx, name):
        self.influx, self.name = influx, name
        self.pulls, self.attempts = {}, defaultdict(set)  # by heater, and by outcome
        self.url = f"{influx.address}/{name}"
        scenario = load_scenario(Path(__file__).with_name(f"{name}.toml"))
        self.summary = Simulation(scenario, [self, InfluxExport(self.url)]).run()
        self.from_ms, self.to_ms = (self.summary["telemetry"][key] for key in ("from_ms", "to_ms"))

    def pull(self, now_ms, site, heater, pull):
        pull.free_bytes = 85_000  # as a chip would add; a simulated controller has no heap
        self.pulls[heater] = pull

    def records(self, now_ms, queue, records):
        for record in records:
            if isinstance(record, AttemptEnded):
                self.attempts[record.ending.outcome].add(record.id)

    def rows(self, query, from_ms=None, to_ms=None, site=".*", heater="tank-1"):
        span = f"time >= {from_ms or self.from_ms}ms and time <= {to_ms or self.to_ms}ms"
        values = {"timeFilter": span, "__interval": "10m", "site": site, "heater": heater}
        return self.influx.query(re.sub(r"\$(\w+)", lambda m: values[m[1]], query), self.name)

    def firing(self, at_ms):
        """The heaters, else the sites, else "fleet", for which each rule's condition holds."""
        found = {}
        for rule in alert_rules()["groups"][0]["rules"]:
            source, _, threshold = rule["data"]
            test = threshold["model"]["conditions"][0]["evaluator"]
            sign, (limit,) = {"gt": 1, "lt": -1}[test["type"]], test["params"]
            from_ms = at_ms - source["relativeTimeRange"]["from"] * 1000
            rows = self.rows(source["model"]["query"], from_ms, at_ms)
            who = {"fleet"} if not rows and rule["noDataState"] == "Alerting" else set()
            for row in rows:
                (value,) = (row[key] for key in row.keys() - {"time", "site", "heater"})
                if sign * (value - limit) > 0:
                    who.add(row.get("heater") or row.get("site") or "fleet")
            if who:
                found[rule["uid"].removeprefix("hypocaust-")] = who
        return found


@pytest.fixture(scope="module")
def influx(tmp_path_factory):
    server = Influx(tmp_path_factory.mktemp("influx"))
    yield server
    server.kill()


@pytest.fixture(scope="module")
def healthy(influx):
    return Run(influx, "healthy")


@pytest.fixture(scope="module")
def faulty(influx):
    return Run(influx, "faulty")

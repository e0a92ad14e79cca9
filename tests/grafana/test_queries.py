"""Every panel, variable and alert, on simulated runs in a real InfluxDB."""

import re
from pathlib import Path

import pytest
from pytest import approx

from hypocaust.base.errors import Failure
from hypocaust.core.telemetry.points import line, series
from hypocaust.services.influx.database import Database, write
from hypocaust.services.influx.writer import Counts
from hypocaust_grafana.dashboards import DASHBOARDS
from hypocaust_grafana.provisioning.alerts import RULES
from hypocaust_hil.scenario.model import load_scenario
from hypocaust_hil.sim.influx import InfluxExport
from hypocaust_hil.sim.simulation import Simulation
from tests.support import ROOT, free_port, hypocaust

HOUR_MS = 3_600_000
HEALTHY = Path(__file__).with_name("healthy.toml")
PANELS = {f"{name}/{p['title']}": p for name, each in DASHBOARDS.items() for p in each["panels"]}
STANDING = {
    "over-temperature": {"tank-2"},  # it lost its power 29 hours ago
    "offline": {"tank-2"},
    "sensor-fault": {"tank-3"},
    "stuck-relay": {"tank-4"},
    "too-cold": {"tank-5"},
    "hygiene-overdue": {"tank-5"},
    "reboot-loop": {"room-1"},
}


def shown(run, panel, **variables):
    return run.rows(PANELS[panel]["targets"][0]["query"], **variables)


def stat(run, panel, **variables):
    (row,) = shown(run, panel, **variables)
    return row[panel.partition("/")[2]]


def total(run, panel, column, **variables):
    return sum(row[column] or 0 for row in shown(run, panel, **variables))


def test_every_column_of_every_panel_has_values(healthy, faulty):
    """InfluxDB answers a misspelt field with nulls, not with an error."""
    empty = []
    for name, panel in PANELS.items():
        for query in (target["query"] for target in panel["targets"]):
            rows = faulty.rows(query, heater="tank-2")
            if "$heater" in query:
                rows += healthy.rows(query) + healthy.rows(query, heater="room-1")
            columns = re.findall(r'AS "([^"]+)"', query.partition(" FROM ")[0])
            assert columns
            empty += [(name, c) for c in columns if all(row[c] is None for row in rows)]
    assert empty == []


def test_variables_list_the_sites_and_their_heaters(faulty):
    def options(variable, **chosen):
        return [row["value"] for row in faulty.rows(variable["query"], **chosen)]

    for dashboard in DASHBOARDS.values():
        assert options(dashboard["templating"]["list"][0]) == ["north", "south"]
    heater = DASHBOARDS["heater"]["templating"]["list"][1]
    assert len(options(heater)) == len(options(heater, site="(north|south)")) == 6
    assert options(heater, site="south") == ["room-1", "tank-5"]


def test_the_fleet_dashboard_agrees_with_the_plant(healthy, faulty):
    kwh = faulty.summary["energy_kwh"]
    # The plant also counts the welded relay, of which no controller knows.
    known_kwh = {
        "Computing": kwh["total"] - kwh["resistance"],
        "Resistance": sum(each.resistance_j for each in faulty.pulls.values()) / 3.6e6,
    }
    useful_share = kwh["jobs"] / sum(known_kwh.values())
    assert stat(faulty, "fleet/Useful share") == approx(useful_share, abs=0.005)
    for column, expected in known_kwh.items():
        drawn_kwh = total(faulty, "fleet/Heat wanted and given", column) / 6000  # ten-minute means
        assert drawn_kwh == approx(expected, abs=1)
    assert total(healthy, "fleet/Heat wanted and given", "Wanted") > 0
    counts = [stat(faulty, f"fleet/{name}") for name in ("Online", "Silent", "With alarms")]
    assert counts == [5, 1, 5]
    assert stat(faulty, "fleet/Online", site="south") == 2
    listed = {(row["alarm"], row["heater"]) for row in shown(faulty, "fleet/Offline or faulty")}
    assert listed == {(alarm, heater) for alarm, (heater,) in STANDING.items()}
    assert shown(healthy, "fleet/Offline or faulty") == []


def test_the_heater_dashboard_shows_the_chosen_heater(healthy, faulty):
    assert stat(faulty, "heater/Temperature", heater="tank-2") == approx(90, abs=1)
    assert stat(faulty, "heater/Last heard", heater="tank-2") == approx(29 * 3600, abs=300)
    assert stat(faulty, "heater/Faults", heater="tank-2") == "over-temperature"
    assert stat(faulty, "heater/Target", heater="room-1") == 16  # it is night
    assert stat(faulty, "heater/Reboots", heater="room-1") == 4
    assert stat(faulty, "heater/Since disinfection", heater="tank-5") == approx(30 * 3600, rel=0.02)
    told = healthy.pulls["tank-1"]  # only the default control makes these estimates
    assert stat(healthy, "heater/Usable hot water") == told.usable_l
    assert total(healthy, "heater/Draws", "Drawn") == told.drawn_l > 0
    last = shown(faulty, "heater/Temperatures", heater="tank-2")[-1]
    assert last["Main probe"] is None  # a dead heater has no fresh readings


def test_the_scheduler_dashboard_agrees_with_the_summary(faulty):
    jobs = faulty.summary["jobs"]
    assert stat(faulty, "scheduler/Completed") == jobs["completed"]
    assert total(faulty, "scheduler/Results", "Failed") == jobs["failed"] > 0
    killed, lost = stat(faulty, "scheduler/Killed"), total(faulty, "scheduler/Kills", "Lost")
    assert killed == len(faulty.attempts["killed"]) > 0
    assert lost == len(faulty.attempts["lost"])
    assert jobs["killed"] <= killed + lost
    assert stat(faulty, "scheduler/Waiting") == jobs["pending"] == 1
    assert stat(faulty, "scheduler/Mean wait") == approx(jobs["mean_wait_s"], rel=0.15)
    assert stat(faulty, "scheduler/Data moved") == approx(faulty.summary["data_moved_gb"] * 1e9)


def test_the_energy_dashboard_agrees_with_the_plant_and_the_rates(faulty):
    kwh, solar = faulty.summary["energy_kwh"], faulty.summary["solar"]
    assert stat(faulty, "energy/Jobs") == approx(kwh["jobs"], rel=0.001)
    assert total(faulty, "energy/Energy by use", "Wasted") == approx(kwh["wasted"], abs=0.05)
    boards_kwh = kwh["total"] - kwh["resistance"]
    assert stat(faulty, "energy/Refunds") == approx(0.2 * boards_kwh, rel=0.01)
    assert total(faulty, "energy/Largest refunds", "Refunded") == approx(boards_kwh, rel=0.01)
    accounts = shown(faulty, "energy/Accounts")
    assert {row["account"]: row["Share"] for row in accounts} == {"lab": 0.25, "render": 0.75}
    assert sum(row["Bill"] for row in accounts) == approx(0.3 * kwh["jobs"], rel=0.001)
    assert stat(faulty, "energy/Own solar") == approx(solar["own_kwh"], rel=0.001)
    assert total(faulty, "energy/Where the energy came from", "Pool") == approx(solar["pooled_kwh"])


def test_no_alert_fires_at_any_hour_of_a_healthy_run(healthy):
    for at_ms in range(healthy.from_ms + HOUR_MS, healthy.to_ms + 1, HOUR_MS):
        assert healthy.firing(at_ms) == {}


def test_each_alert_fires_under_its_fault(faulty):
    scheduling = {"starvation": {"north", "south"}, "job-starved": {"fleet"}}
    assert faulty.firing(faulty.to_ms) == STANDING | scheduling

    # Once the coordinator has stopped, what it said last still stands.
    assert faulty.firing(faulty.to_ms + 2 * HOUR_MS) == STANDING | {"telemetry-lost": {"fleet"}}

    # The simulator has no faulty flash, and drops no point.
    later_ms = faulty.to_ms + 48 * HOUR_MS
    alarm = series("alarm", site="north", heater="tank-1", alarm="other-fault")
    database = Database.parse(faulty.url)
    lost = [Counts(5, 0, 0, 0).line(later_ms - 1), Counts(9, 0, 3, 0).line(later_ms)]
    with database.client() as http:
        write(http, database, [*lost, line(alarm, {"active": 1}, later_ms)])
    rest = {"other-fault": {"tank-1"}, "points-lost": {"fleet"}}
    assert faulty.firing(later_ms) == rest
    assert {*STANDING, *scheduling, *rest, "telemetry-lost"} == {rule.name for rule in RULES}

    with database.client() as http:
        write(
            http,
            database,
            [Counts(0, 0, 0, 0).line(later_ms + 1), line(alarm, {"active": 0}, later_ms + 1)],
        )
    assert faulty.firing(later_ms + 1) == {}


def test_the_manual_lists_exactly_the_names_that_are_written(healthy, faulty):
    manual = (ROOT / "docs/guides/monitoring.md").read_text()
    sections = re.findall(r"^#### (.+?)\n(.*?)(?=^#|\Z)", manual, re.MULTILINE | re.DOTALL)
    listed = {}
    for heading, body in sections:
        measurement, *tags = re.findall(r"`(\w+)`", heading)
        cells = re.findall(r"^\| (`.+?`) \|", body, re.MULTILINE)
        listed[measurement] = set(tags), set(re.findall(r"`(\w+)`", " ".join(cells)))

    def keys(kind, name):
        query = f'SHOW {kind} KEYS FROM "{name}"'
        return {row[f"{kind}Key"] for run in (healthy, faulty) for row in run.rows(query)}

    names = [row["name"] for row in faulty.rows("SHOW MEASUREMENTS")]
    written = {name: (keys("tag", name), keys("field", name)) for name in names}
    assert listed == written
    assert all(f"| {rule.name} |" in manual for rule in RULES)


def test_sim_says_where_its_points_went(influx, monkeypatch):
    monkeypatch.setenv("INFLUX_TOKEN", "secret-of-another-server")
    url = f"http://ada:secret@127.0.0.1:{influx.port}/command"
    done = hypocaust("sim", HEALTHY, "--days", 0.01, "--influx", url)
    assert done.returncode == 0 and "/command" in done.stdout
    assert "secret" not in done.stdout + done.stderr


def test_a_run_does_not_begin_without_its_database():
    export = InfluxExport(f"http://secret@127.0.0.1:{free_port()}")
    simulation = Simulation(load_scenario(HEALTHY), [export])
    with pytest.raises(Failure, match="refused") as caught:
        simulation.run()
    assert simulation.clock.now_ms == simulation.clock.start_ms
    assert "secret" not in str(caught.value)

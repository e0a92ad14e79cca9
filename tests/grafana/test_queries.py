"""Every panel, variable and alert, on simulated runs in a real InfluxDB."""

import re
from pathlib import Path

import pytest
from pytest import approx

from hypocaust.telemetry.influx import Connection, Database
from hypocaust.telemetry.points import line, series
from hypocaust.telemetry.writer import Counts
from hypocaust_grafana.dashboards import DASHBOARDS
from hypocaust_grafana.provisioning.alerts import RULES
from tests.support import ROOT, free_port, hypocaust

HOUR_MS = 3_600_000
PANELS = {f"{name}/{p['title']}": p for name, each in DASHBOARDS.items() for p in each["panels"]}
STANDING = {
    "over-temperature": {"tank-2"},  # it lost its power 59 hours ago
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


def test_every_column_of_every_panel_has_values(faulty):
    """InfluxDB answers a misspelt field with nulls, not with an error."""
    empty = []
    for name, panel in PANELS.items():
        for query in (target["query"] for target in panel["targets"]):
            heaters = ("tank-1", "tank-2", "room-1") if "$heater" in query else ("",)
            rows = [row for heater in heaters for row in faulty.rows(query, heater=heater)]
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
    assert stat(healthy, "fleet/Useful share") == approx(healthy.summary["useful_share"], abs=0.01)
    for column, kinds in {
        "Computing": ("jobs", "wasted", "filler", "idle"),
        "Resistance": ("resistance",),
    }.items():
        kwh = total(faulty, "fleet/Heat wanted and given", column) / 6000  # ten-minute means
        # The plant also counts the welded relay, of which no controller knows.
        assert kwh == approx(sum(faulty.summary["energy_kwh"][k] for k in kinds), abs=2)
    assert total(healthy, "fleet/Heat wanted and given", "Wanted") > 0
    counts = [stat(faulty, f"fleet/{name}") for name in ("Online", "Silent", "With alarms")]
    assert counts == [5, 1, 5]
    assert stat(faulty, "fleet/Online", site="south") == 2
    listed = {(row["alarm"], row["heater"]) for row in shown(faulty, "fleet/Offline or faulty")}
    assert listed == {(alarm, heater) for alarm, (heater,) in STANDING.items()}
    assert shown(healthy, "fleet/Offline or faulty") == []


def test_the_heater_dashboard_shows_the_chosen_heater(faulty):
    assert stat(faulty, "heater/Temperature", heater="tank-2") == approx(90, abs=1)
    assert stat(faulty, "heater/Last heard", heater="tank-2") == approx(59 * 3600, abs=300)
    assert stat(faulty, "heater/Faults", heater="tank-2") == "over-temperature"
    assert stat(faulty, "heater/Target", heater="room-1") == 20
    assert stat(faulty, "heater/Reboots", heater="room-1") == 4
    assert stat(faulty, "heater/Since disinfection", heater="tank-5") == approx(60 * 3600, rel=0.02)
    assert stat(faulty, "heater/Usable hot water", heater="tank-5") == 0
    assert total(faulty, "heater/Draws", "Drawn") > 10
    last = shown(faulty, "heater/Temperatures", heater="tank-2")[-1]
    assert last["Main probe"] is None  # a dead heater has no fresh readings


def test_the_scheduler_dashboard_agrees_with_the_summary(faulty):
    jobs = faulty.summary["jobs"]
    assert stat(faulty, "scheduler/Completed") == jobs["completed"]
    assert total(faulty, "scheduler/Results", "Failed") == jobs["failed"] > 0
    killed, lost = stat(faulty, "scheduler/Killed"), total(faulty, "scheduler/Kills", "Lost")
    assert 0 < killed <= jobs["killed"] <= killed + lost  # the summary adds the lost that had begun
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
    connection = Connection(Database.parse(faulty.url))
    lost = [Counts(5, 0, 0, 0).line(later_ms - 1), Counts(9, 0, 3, 0).line(later_ms)]
    connection.write([*lost, line(alarm, {"active": 1}, later_ms)])
    rest = {"other-fault": {"tank-1"}, "points-lost": {"fleet"}}
    assert faulty.firing(later_ms) == rest
    assert {*STANDING, *scheduling, *rest, "telemetry-lost"} == {rule.name for rule in RULES}

    connection.write(
        [Counts(0, 0, 0, 0).line(later_ms + 1), line(alarm, {"active": 0}, later_ms + 1)]
    )
    assert faulty.firing(later_ms + 1) == {}


def test_the_manual_lists_exactly_the_names_that_are_written(faulty):
    manual = (ROOT / "docs/monitoring.md").read_text()
    sections = re.findall(r"^#### (.+?)\n(.*?)(?=^#|\Z)", manual, re.MULTILINE | re.DOTALL)
    listed = {}
    for heading, body in sections:
        measurement, *tags = re.findall(r"`(\w+)`", heading)
        cells = re.findall(r"^\| (`.+?`) \|", body, re.MULTILINE)
        listed[measurement] = set(tags), set(re.findall(r"`(\w+)`", " ".join(cells)))
    written = {
        name: tuple(
            {row[f"{kind}Key"] for row in faulty.rows(f'SHOW {kind} KEYS FROM "{name}"')}
            for kind in ("tag", "field")
        )
        for name in (row["name"] for row in faulty.rows("SHOW MEASUREMENTS"))
    }
    assert listed == written
    assert all(f"| {rule.name} |" in manual for rule in RULES)


@pytest.mark.parametrize("reachable", [True, False])
def test_sim_says_where_its_points_went_or_why_they_cannot(influx, reachable):
    url = f"http://secret@127.0.0.1:{influx.port if reachable else free_port()}/command"
    done = hypocaust(
        "sim", Path(__file__).with_name("healthy.toml"), "--days", 0.01, "--influx", url
    )
    assert done.returncode == (0 if reachable else 1)
    assert ("/command" in done.stdout) if reachable else ("refused" in done.stderr)
    assert "secret" not in done.stdout + done.stderr and "Traceback" not in done.stderr

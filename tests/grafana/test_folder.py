"""What `hypocaust grafana` writes, judged by Grafana's schema and by Docker Compose."""

import json
import os
import re
import stat
import subprocess

import pytest
import yaml

from hypocaust_grafana.dashboards import DASHBOARDS
from hypocaust_grafana.folder import write_folder
from tests.support import ROOT, hypocaust, program

_PANELS = "@grafana/schema/dist/esm/raw/composable"
# The schema's enums are given by value, as JSON has them. Every other type is as published.
_TYPES = f"""
import type * as schema from "@grafana/schema";
import type {{ Options as stat }} from "{_PANELS}/stat/panelcfg/x/StatPanelCfg_types.gen";
import type {{ Options as table }} from "{_PANELS}/table/panelcfg/x/TablePanelCfg_types.gen";
import type {{ Options as timeseries }}
  from "{_PANELS}/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";
type Json<T> =
  T extends string ? `${{T}}` : T extends object ? {{ [K in keyof T]: Json<T[K]> }} : T;
"""


def schema_errors(folder, dashboards):
    modules = ROOT / ".tools/node/node_modules"
    if not (modules / "@grafana/schema").exists():
        pytest.skip("@grafana/schema is not installed")
    values = []
    for dashboard in dashboards:
        values.append(("schema.Dashboard", dashboard))
        for panel in dashboard["panels"]:
            values.append((f"Partial<{panel['type']}>", panel["options"]))
            if custom := panel["fieldConfig"]["defaults"].get("custom"):
                values.append(("schema.GraphFieldConfig", custom))
    checks = [
        f"const v{n}: Json<{k}> = {json.dumps(v, indent=1)};" for n, (k, v) in enumerate(values)
    ]
    (folder / "node_modules").symlink_to(modules)
    (folder / "check.ts").write_text(_TYPES + "\n".join(checks))
    flags = "--noEmit --strict --skipLibCheck --lib es2020 --module preserve --noErrorTruncation"
    command = [program("node"), modules / "typescript/bin/tsc", *flags.split(), "check.ts"]
    report = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    return re.split(r"^check\.ts", report, flags=re.MULTILINE)[1:]


def test_dashboards_pass_the_published_schema_and_a_misspelling_does_not(tmp_path):
    spoilt = json.dumps(DASHBOARDS["heater"]).replace('"graphTooltip"', '"graphToltip"')
    spoilt = spoilt.replace('"mode": "normal"', '"mode": "normall"')
    errors = schema_errors(tmp_path, [*DASHBOARDS.values(), json.loads(spoilt)])
    assert {"graphToltip" in error for error in errors} == {True, False}
    assert [error for error in errors if not re.search("graphToltip|normall", error)] == []


def test_panels_do_not_overlap_and_links_lead_somewhere():
    uids = {each["uid"] for each in DASHBOARDS.values()}
    assert set(re.findall(r"/d/([\w-]+)", json.dumps(DASHBOARDS))) <= uids
    for dashboard in DASHBOARDS.values():
        places = [panel["gridPos"] for panel in dashboard["panels"]]
        cells = [
            (each["x"] + x, each["y"] + y)
            for each in places
            for x in range(each["w"])
            for y in range(each["h"])
        ]
        assert len(set(cells)) == len(cells) == 24 * (max(y for _, y in cells) + 1)


def compose(folder):
    command = [program("docker-compose"), "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, env={})


def test_compose_accepts_the_folder_and_refuses_it_without_its_secrets(tmp_path):
    out, home = tmp_path / "my stack", tmp_path / "a $home"
    done = hypocaust(
        "grafana", "--out", out, "--json", env={"HYPOCAUST_HOME": str(home)}, umask=0o77
    )
    assert done.returncode == 0, done.stderr
    modes = {stat.S_IMODE(os.stat(each).st_mode) for each in json.loads(done.stdout)["files"][:-1]}
    assert modes == {0o644} and stat.S_IMODE((out / ".env").stat().st_mode) == 0o600

    checked = compose(out)
    assert (checked.returncode, checked.stderr) == (0, "")
    services = json.loads(checked.stdout.replace("$$", "$"))["services"]
    mounts = [mount for each in services.values() for mount in each["volumes"]]
    assert all(os.path.isdir(mount["source"]) for mount in mounts if mount["type"] == "bind")
    ports = [port for each in services.values() for port in each.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    with open(services["mosquitto"]["entrypoint"][-1]) as config:
        assert "allow_anonymous false" in config.read()

    grafana, influx = (services[name]["environment"] for name in ("grafana", "influxdb"))
    assert grafana["INFLUX_TOKEN"] == influx["DOCKER_INFLUXDB_INIT_ADMIN_TOKEN"]
    provisioned = (out / "provisioning/datasources/hypocaust.yaml").read_text()
    assert set(re.findall(r"\$(\w+)", provisioned)) <= grafana.keys()

    (out / ".env").unlink()
    assert "set it in .env" in compose(out).stderr


def test_secrets_differ_between_folders_and_survive_a_second_run(tmp_path, home):
    def secrets(name):
        write_folder(tmp_path / name, home)
        return set(re.findall(r"=(\w{32,})", (tmp_path / name / ".env").read_text()))

    first = secrets("one")
    assert len(first | secrets("two")) == 6
    assert secrets("one") == first


def test_a_compose_file_of_the_users_own_is_left_alone(tmp_path):
    (tmp_path / "compose.yaml").write_text("services: {}\n")
    done = hypocaust("grafana", "--out", tmp_path)
    assert done.returncode == 2 and "another folder" in done.stderr
    assert (tmp_path / "compose.yaml").read_text() == "services: {}\n"


def test_alert_rules_have_what_grafana_requires_and_say_what_to_do(tmp_path, home):
    write_folder(tmp_path, home)

    def read(kind):
        return yaml.safe_load((tmp_path / f"provisioning/{kind}/hypocaust.yaml").read_text())

    (group,), (source,) = read("alerting")["groups"], read("datasources")["datasources"]
    assert group["folder"] == read("dashboards")["providers"][0]["folder"]
    panels = {(d["uid"], panel["id"]) for d in DASHBOARDS.values() for panel in d["panels"]}
    for rule in group["rules"]:
        assert re.fullmatch(r"[\w-]{1,40}", rule["uid"]) and re.fullmatch(r"\d+[sm]", rule["for"])
        assert [each["datasourceUid"] for each in rule["data"]] == [
            source["uid"],
            *["__expr__"] * 2,
        ]
        assert rule["condition"] == rule["data"][-1]["refId"]
        assert (rule["dashboardUid"], rule["panelId"]) in panels
        assert rule["annotations"]["description"] and "$" not in str(rule["annotations"])

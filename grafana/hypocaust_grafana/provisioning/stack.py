"""The compose file, its secrets, and what points Grafana at InfluxDB and the dashboards."""

import os
import secrets
from collections.abc import Sequence
from pathlib import Path

from hypocaust_grafana.provisioning.alerts import FOLDER
from hypocaust_grafana.queries import DATASOURCE, Json

INFLUX_PORT = 8086
GRAFANA_PORT = 3000
SECRETS = ("GRAFANA_PASSWORD", "INFLUX_PASSWORD", "INFLUX_TOKEN")
_NAME = "hypocaust"  # of the org and the bucket, which --influx takes by default
_DASHBOARDS = "/etc/grafana/dashboards"


def new_secrets() -> str:
    return "".join(f"{name}={secrets.token_hex(24)}\n" for name in SECRETS)


def compose(broker_config: Path, broker_reads: Sequence[Path]) -> Json:
    """`broker_reads` are the folders that hold the files which that configuration names."""
    services: dict[str, Json] = {
        # It stands in for a Mosquitto on the host: the same files, user, addresses and process
        # ids, so that `enrol` and `revoke` can have it read its logins again.
        "mosquitto": {
            "image": "eclipse-mosquitto:2",
            "entrypoint": ["mosquitto", "-c", _literal(broker_config)],
            "user": f"{os.getuid()}:{os.getgid()}",
            "network_mode": "host",
            "pid": "host",
            "volumes": [
                *(_mount(_literal(each), _literal(each)) for each in broker_reads),
                _mount(*[_literal(broker_config.parent)] * 2) | {"read_only": False},
            ],
        },
        "influxdb": {
            "image": "influxdb:2.7",
            "ports": [f"127.0.0.1:{INFLUX_PORT}:8086"],
            "environment": {
                "DOCKER_INFLUXDB_INIT_MODE": "setup",
                "DOCKER_INFLUXDB_INIT_USERNAME": "admin",
                "DOCKER_INFLUXDB_INIT_PASSWORD": _secret("INFLUX_PASSWORD"),
                "DOCKER_INFLUXDB_INIT_ADMIN_TOKEN": _secret("INFLUX_TOKEN"),
                "DOCKER_INFLUXDB_INIT_ORG": _NAME,
                "DOCKER_INFLUXDB_INIT_BUCKET": _NAME,
                "DOCKER_INFLUXDB_INIT_RETENTION": "400d",
                "INFLUXD_REPORTING_DISABLED": "true",
            },
            "volumes": ["influxdb-data:/var/lib/influxdb2", "influxdb-config:/etc/influxdb2"],
        },
        "grafana": {
            "image": "grafana/grafana:12.4.4",
            "depends_on": ["influxdb"],
            "ports": [f"127.0.0.1:{GRAFANA_PORT}:3000"],
            "environment": {
                "GF_SECURITY_ADMIN_PASSWORD": _secret("GRAFANA_PASSWORD"),
                "GF_ANALYTICS_REPORTING_ENABLED": "false",
                "GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH": f"{_DASHBOARDS}/fleet.json",
                "INFLUX_URL": "http://influxdb:8086",
                "INFLUX_BUCKET": _NAME,
                "INFLUX_TOKEN": _secret("INFLUX_TOKEN"),
            },
            "volumes": [
                "grafana-data:/var/lib/grafana",
                _mount("./provisioning", "/etc/grafana/provisioning"),
                _mount("./dashboards", _DASHBOARDS),
            ],
        },
    }
    return {
        "name": _NAME,
        "services": {
            name: {**each, "restart": "unless-stopped"} for name, each in services.items()
        },
        "volumes": {name: {} for name in ("influxdb-data", "influxdb-config", "grafana-data")},
    }


def datasources() -> Json:
    source = DATASOURCE | {"name": "Hypocaust", "access": "proxy", "url": "$INFLUX_URL"}
    options = {"dbName": "$INFLUX_BUCKET", "httpMode": "POST", "httpHeaderName1": "Authorization"}
    secret = {"httpHeaderValue1": "Token $INFLUX_TOKEN"}
    return {
        "apiVersion": 1,
        "datasources": [{**source, "jsonData": options, "secureJsonData": secret}],
    }


def datasources_with_a_login() -> Json:
    """For InfluxDB 1, which before 1.8 takes no token of any kind."""
    (source,) = datasources()["datasources"]
    del source["jsonData"]["httpHeaderName1"]
    source |= {"basicAuth": True, "basicAuthUser": "$INFLUX_USER"}
    source["secureJsonData"] = {"basicAuthPassword": "$INFLUX_PASSWORD"}
    return {"apiVersion": 1, "datasources": [source]}


def dashboard_providers() -> Json:
    provider = {"name": _NAME, "folder": FOLDER, "type": "file", "options": {"path": _DASHBOARDS}}
    return {"apiVersion": 1, "providers": [provider]}


def _secret(name: str) -> str:
    """Compose refuses to start without it, so no image falls back on a password of its own."""
    return f"${{{name}:?set it in .env}}"


def _mount(source: str, target: str) -> Json:
    return {"type": "bind", "source": source, "target": target, "read_only": True}


def _literal(path: Path) -> str:
    return str(path).replace("$", "$$")

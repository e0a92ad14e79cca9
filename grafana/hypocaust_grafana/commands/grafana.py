"""`hypocaust grafana`: write the dashboards, the alert rules and a compose file that runs them."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer


def command(
    out: Annotated[Path, typer.Option(help="The folder to write. Its .env is never replaced.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Write Grafana's dashboards and alerts, and a compose file with Mosquitto and InfluxDB."""
    from hypocaust.base.home import Home
    from hypocaust_grafana.folder import write_folder
    from hypocaust_grafana.provisioning.stack import GRAFANA_PORT, INFLUX_PORT

    written = write_folder(out, Home.find().path)
    influx, grafana = (f"http://127.0.0.1:{port}" for port in (INFLUX_PORT, GRAFANA_PORT))
    if as_json:
        summary = {"files": written.files, "serve": written.serve_file}
        print(json.dumps(summary | {"influx": influx, "grafana": grafana}, default=str))
        return
    print(f"Wrote {len(written.files)} files. To start:\n")
    print(f"  cd {shlex.quote(str(out.absolute()))} && docker compose up -d")
    print("  export $(grep ^INFLUX_TOKEN= .env)")
    print(f"  hypocaust serve --config {shlex.quote(str(written.serve_file))} --influx {influx}\n")
    print(f"Grafana is at {grafana}. Log in as admin, with GRAFANA_PASSWORD from .env.")

"""Writes the folder that `docker compose up` runs from."""

import json
from dataclasses import dataclass
from pathlib import Path

import yaml

from hypocaust.base.errors import BadInput
from hypocaust.base.home import write_private
from hypocaust.install.enrol.kits import Kits
from hypocaust.services import registry
from hypocaust_grafana.dashboards import DASHBOARDS
from hypocaust_grafana.provisioning import alerts, stack
from hypocaust_grafana.queries import Json

_MARK = "# Written by `hypocaust grafana`, which will overwrite any change.\n"


@dataclass(frozen=True)
class Written:
    files: list[Path]
    serve_file: Path  # the configuration with which `serve` finds that Mosquitto


def write_folder(out: Path, home: Path) -> Written:
    try:
        _refuse_to_overwrite(out / "compose.yaml")
        with registry.editing(home) as fleet:
            kits = Kits(home, fleet)
            kits.write()
        supplied = [path for path in (fleet.server.cert, fleet.server.key) if path]
        # A renewed certificate is a new file, often behind a link: mount the folders of both.
        folders = {each.parent for path in supplied for each in (path, path.resolve())}
        compose = stack.compose(kits.mosquitto.config, sorted({kits.folder, *folders}))
        texts = {
            "compose.yaml": _yaml(compose),
            "provisioning/datasources/hypocaust.yaml": _yaml(stack.datasources()),
            "influxdb-1/hypocaust.yaml": _yaml(stack.datasources_with_a_login()),
            "provisioning/dashboards/hypocaust.yaml": _yaml(stack.dashboard_providers()),
            "provisioning/alerting/hypocaust.yaml": _yaml(alerts.alert_rules()),
        }
        for name, dashboard in DASHBOARDS.items():
            texts[f"dashboards/{name}.json"] = json.dumps(dashboard, indent=2) + "\n"
        for name, text in texts.items():
            _write_readable(out, Path(name), text)
        # InfluxDB and Grafana take these once, at their first start: new ones would lock us out.
        if not (out / ".env").exists():
            write_private(out / ".env", stack.new_secrets())
    except OSError as error:
        where = error.filename or out
        raise BadInput(f"cannot write {where}: {error.strerror}; choose another --out") from None
    return Written([out.absolute() / name for name in (*texts, ".env")], kits.serve_file)


def _refuse_to_overwrite(compose: Path) -> None:
    if compose.exists() and not compose.read_bytes().startswith(_MARK.strip().encode()):
        raise BadInput(f"{compose} is not one that this command wrote; give --out another folder")


def _write_readable(out: Path, name: Path, text: str) -> None:
    """Grafana's container runs as a user of its own, whatever our umask."""
    (out / name).parent.mkdir(parents=True, exist_ok=True)
    (out / name).write_text(text, encoding="utf-8")
    (out / name).chmod(0o644)
    for folder in name.parents[:-1]:
        (out / folder).chmod(0o755)


def _yaml(document: Json) -> str:
    unshared = json.loads(json.dumps(document))  # or YAML would name the shared parts
    return _MARK + yaml.safe_dump(unshared, sort_keys=False, width=100)

"""Everything derived from the registry: the broker's files, and a kit for each other machine.

A kit is a folder to copy to one machine. It holds that machine's secrets and no other's.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import tomli_w
from pydantic import BaseModel, Field

from hypocaust.base.home import Home
from hypocaust.formats.textfile import read_toml
from hypocaust.install.enrol.authority import Authority, pem_of
from hypocaust.install.enrol.mosquitto import Mosquitto
from hypocaust.services import registry as registries
from hypocaust.services.broker_access import Permit, permits
from hypocaust.services.homeassistant.bridge import bridge_config
from hypocaust.services.registry import (
    MAIN_SITE,
    EnrolledHeater,
    Login,
    Registry,
    Server,
    Site,
    keep,
)
from hypocaust_firmware.wire.installation import numbers

_UNITS = Path(__file__).parent / "systemd"
_HOME_CA = "/share/mosquitto/hypocaust-ca.pem"  # where a household is told to put ca.pem
_SHARED = ("cores", "core_w", "idle_w", "power_exponent")  # by controller and agent
SITE_BROKER = "broker.json"


class SiteBroker(BaseModel):
    """What `broker --kit` needs on a site's server."""

    format: Literal[1] = 1
    site: str
    server: Server
    fleet_url: str
    fleet_token: str = Field(repr=False)
    permits: list[Permit]  # for the first start, should the fleet be out of reach


@dataclass(frozen=True)
class Written:
    kits: "Kits"
    running: bool  # the fleet's broker is, and now has the current logins
    restart: bool  # its listeners or its certificate changed


class Kits:
    def __init__(self, home: Path, registry: Registry) -> None:
        self._registry = registry
        self.folder = Home(home).provision
        self.kits = self.folder / "kits"
        self.serve_file = self.folder / "serve.toml"
        self.mosquitto = Mosquitto(self.folder / "mosquitto")

    def ca_of(self, site: str) -> Path:
        return self._registry.server_of(site).ca or self.folder / "ca.pem"

    def write(self) -> Written:
        """Bring every derived file up to date, touching only those that differ."""
        registry, server = self._registry, self._registry.server
        authority = Authority(self.folder)
        cert, key = server.cert or self.folder / "cert.pem", server.key or self.folder / "key.pem"
        restart = not server.cert and authority.certify(server.host, cert, key)
        restart |= self.mosquitto.configure(server, cert, key)
        self.mosquitto.admit(permits(registry, MAIN_SITE))
        running = self.mosquitto.reload()
        serve = _listener(server, registry.coordinator) | {
            "tls_cert": str(server.cert or cert.name),
            "tls_key": str(server.key or key.name),
        }
        _keep_table(self.serve_file, "serve", serve)
        _keep_units(self.folder, "hypocaust-broker.service", "hypocaust-serve.service")
        for name, site in registry.sites.items():
            self._site_kit(name, site, authority)
        for name, heater in registry.heaters.items():
            self._heater_kits(name, heater)
        return Written(self, running, restart)

    def _site_kit(self, name: str, site: Site, authority: Authority) -> None:
        folder, fleet = self.kits / name, self._registry.server
        if not site.token:
            _discard(folder)
            return
        keep(folder / "ca.pem", authority.ca_file.read_bytes())
        keep(folder / "fleet-ca.pem", pem_of(self.ca_of(MAIN_SITE)))
        authority.certify(site.server.host, folder / "cert.pem", folder / "key.pem")
        table = _listener(site.server, site.local) | {
            "name": name,
            "tls_cert": "cert.pem",
            "tls_key": "key.pem",
            "fleet_broker": _broker_url(fleet, site.uplink),
            "fleet_ca": "fleet-ca.pem",
            "fleet_url": _api_url(fleet),
            "fleet_token": site.token,
        }
        _keep_table(folder / "site.toml", "site", table)
        broker = SiteBroker(
            site=name,
            server=site.server,
            fleet_url=_api_url(fleet),
            fleet_token=site.token,
            permits=permits(self._registry, name),
        )
        keep(folder / SITE_BROKER, broker.model_dump_json(indent=1) + "\n")
        _keep_units(folder, "hypocaust-site-broker.service", "hypocaust-site.service")

    def _heater_kits(self, name: str, heater: EnrolledHeater) -> None:
        server, ca = self._registry.server_of(heater.site), pem_of(self.ca_of(heater.site))
        figures = numbers(heater.config)
        lines = heater.config.get("heat_line")
        wanted = {f"board-{n}": n for n, login in enumerate(heater.boards) if login.password}
        self._pc_kit(name, heater)
        if heater.is_pc:
            wanted = {}
        for folder in (self.kits / name).glob("board-*"):
            if folder.name not in wanted:
                _discard(folder)
        for kit, board in wanted.items():
            folder = self.kits / name / kit
            keep(folder / "ca.pem", ca)
            table = {
                "heater": name,
                "board": board,
                **{key: figures[key] for key in _SHARED},
                "core_pm": heater.config.get("core_pm", 0),  # or else the agent measures it
                "sleep_s": figures["board_sleep_ms"] / 1000,
                "power_off": True,
                "measure": "core_w" not in heater.config,
                "broker": _broker_url(server, heater.boards[board]),
                "site": _api_url(server),
                "ca": "ca.pem",
            }
            if lines is not None:  # or else the operator may have set it in the kit
                table["heat_line"] = lines[board % len(lines)] if lines else ""
            _keep_table(folder / "agent.toml", "agent", table)
            _keep_units(folder, "hypocaust-agent.service")
        folder, login = self.kits / name / "household", heater.household
        if not login.password:
            _discard(folder)
            return
        keep(folder / "ca.pem", ca)
        address = {"host": server.host, "port": server.port}
        table = address | {"user": login.name, "password": login.password}
        keep(folder / "login.toml", tomli_w.dumps(table))
        bridge = bridge_config(name, server.host, server.port, login.name, login.password, _HOME_CA)
        keep(folder / "home-assistant-bridge.conf", bridge)

    def _pc_kit(self, name: str, heater: EnrolledHeater) -> None:
        """A PC is its own controller and its own board, so its kit holds both logins."""
        folder, server = self.kits / name / "pc", self._registry.server_of(heater.site)
        if not (heater.is_pc and heater.controller.password and heater.boards[0].password):
            _discard(folder)
            return
        keep(folder / "ca.pem", pem_of(self.ca_of(heater.site)))
        table = {
            "name": name,
            "cores": heater.config["cores"],
            "fleet_broker": _broker_url(server, heater.controller),
            "fleet_board_broker": _broker_url(server, heater.boards[0]),
            "fleet_url": _api_url(server),
            "fleet_ca": "ca.pem",
        }
        _keep_table(folder / "heat.toml", "heat", table)


def refresh(home: Path) -> Written:
    """Write what the saved registry implies. A crash before this is mended by running it again."""
    with registries.editing(home) as registry:
        return Kits(home, registry).write()


def _listener(server: Server, login: Login) -> dict[str, Any]:
    local = f"mqtt://{login.name}:{login.password}@127.0.0.1:{server.local_port}"
    return {"broker": local, "host": server.listen, "port": server.api_port}


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _broker_url(server: Server, login: Login) -> str:
    return f"mqtts://{login.name}:{login.password}@{_bracketed(server.host)}:{server.port}"


def _api_url(server: Server) -> str:
    return f"https://{_bracketed(server.host)}:{server.api_port}"


def _keep_table(path: Path, service: str, ours: dict[str, Any]) -> None:
    """Set our keys in a service's table. Whatever the operator has added stays."""
    document = read_toml(path) if path.exists() else {}
    table = document.get(service, {})
    if table | ours != table:
        keep(path, tomli_w.dumps(document | {service: table | ours}))


def _keep_units(folder: Path, *names: str) -> None:
    for name in names:
        keep(folder / name, (_UNITS / name).read_bytes())


def _discard(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)

"""Who belongs to the fleet, and their secrets: one private file that is replaced whole.

Everything else under $HYPOCAUST_HOME/provision, the authority's key aside, is derived from it.
"""

import fcntl
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hypocaust.base.errors import BadInput
from hypocaust.base.home import Home, write_private
from hypocaust.base.options import SERVE_PORT
from hypocaust.wire.codec import first_problem
from hypocaust_firmware.wire import installation

MAIN_SITE = "main"  # the site inside the coordinator
TLS_PORT, LOCAL_PORT = 8883, 1883  # a broker's, unless others are given


class _Record(BaseModel):
    model_config = ConfigDict(extra="allow", hide_input_in_errors=True)


def new_password() -> str:
    return secrets.token_hex(20)


class Login(_Record):
    name: str
    password: str | None = Field(default_factory=new_password, repr=False)  # None: revoked
    revision: int = 0  # rises with each change of the password, so a restore can tell the later

    def change(self, password: str | None) -> None:
        self.password, self.revision = password, self.revision + 1


class Server(_Record):
    """A machine that runs a broker and an HTTP service: the coordinator's, or a site's."""

    host: str = "localhost"  # as devices reach it
    listen: str = "127.0.0.1"
    port: int = TLS_PORT
    local_port: int = LOCAL_PORT  # loopback only, without TLS, for the service beside the broker
    api_port: int = SERVE_PORT
    # The operator's own certificate, its key and its root. Without them, the private authority's.
    cert: Path | None = None
    key: Path | None = None
    ca: Path | None = None


class Site(_Record):
    server: Server
    uplink: Login  # on the fleet's broker
    local: Login  # on its own
    token: str | None = Field(default=None, repr=False)  # for the fleet's API


class EnrolledHeater(_Record):
    site: str
    config: dict[str, Any] = Field(repr=False)  # what the installer gave, for config.json
    control_file: Path | None = None
    probes: dict[str, str] = {}  # what commissioning bound
    controller: Login
    boards: list[Login]
    household: Login
    update_key: str = Field(default_factory=lambda: secrets.token_hex(32), repr=False)

    def adopt_probes(self, on_controller: dict[str, Any]) -> None:
        """Keep what was bound by commissioning on a machine without this registry."""
        found = self.probes | {
            role: probe["rom"]
            for role, probe in on_controller.items()
            if "rom" in probe and role not in self.config.get("probes", {})
        }
        if self.suits(found):
            self.probes = found

    def config_with(self, probes: dict[str, str]) -> dict[str, Any]:
        bound = {role: {"rom": rom} for role, rom in probes.items()}
        return self.config | {"probes": self.config.get("probes", {}) | bound}

    def suits(self, probes: dict[str, str]) -> bool:
        """Whether a controller would boot with these probes. No update mends one that fails."""
        try:
            installation.check(self.config_with(probes))
        except ValueError:
            return False
        return True

    @property
    def is_pc(self) -> bool:
        """It runs `hypocaust heat`, and has no microcontroller."""
        return bool(self.config.get("pc"))

    @property
    def logins(self) -> list[Login]:
        return [self.controller, *self.boards, self.household]


class Registry(_Record):
    format: Literal[1] = 1
    server: Server = Server()
    coordinator: Login = Field(default_factory=lambda: Login(name="coordinator"))
    sites: dict[str, Site] = {}
    heaters: dict[str, EnrolledHeater] = {}
    serial: int = 0

    def server_of(self, site: str) -> Server:
        return self.server if site == MAIN_SITE else self.sites[site].server

    def heater(self, name: str) -> EnrolledHeater:
        """An enrolled heater whose microcontroller may log in."""
        if name not in self.heaters:
            raise BadInput(
                f"no heater {name!r} is enrolled; `hypocaust enrol` lists those that are"
            )
        if self.heaters[name].controller.password is None:
            raise BadInput(f"{name} is revoked; `hypocaust enrol {name} --renew` lets it back in")
        if self.heaters[name].is_pc:
            raise BadInput(f"{name} is a PC, with no firmware; give its kit to `hypocaust heat`")
        return self.heaters[name]

    def active_heaters(self) -> dict[str, EnrolledHeater]:
        return {name: each for name, each in self.heaters.items() if each.controller.password}

    def heater_sites(self) -> dict[str, str]:
        """The site of every heater that is enrolled and not revoked."""
        return {name: heater.site for name, heater in self.active_heaters().items()}

    def next_serial(self) -> int:
        """Number an offer. The clock keeps numbers rising after a restore from an old backup."""
        self.serial = max(self.serial + 1, int(time.time()))
        return self.serial


def read(home: Path) -> Registry:
    path = Home(home).registry_file
    try:
        return Registry.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return Registry()
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}; run this as its owner") from None
    except ValidationError as error:
        raise BadInput(
            f"{path} is damaged or from a later release ({first_problem(error)}); "
            "upgrade, or restore it from a backup"
        ) from None


@contextmanager
def locked(home: Path) -> Iterator[None]:
    Home(home).make()
    Home(home).provision.mkdir(mode=0o700, exist_ok=True)
    with open(Home(home).provision / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def editing(home: Path) -> Iterator[Registry]:
    """Change the registry, one process at a time. If the block raises, nothing is saved."""
    with locked(home):
        registry = read(home)
        yield registry
        keep(Home(home).registry_file, registry.model_dump_json(indent=1) + "\n")


def keep(path: Path, content: str | bytes) -> bool:
    """Make a private file hold this content, and say whether that changed it."""
    wanted = content.encode() if isinstance(content, str) else content
    if path.is_file() and path.read_bytes() == wanted:
        return False
    for folder in reversed([each for each in path.parents if not each.exists()]):
        folder.mkdir(mode=0o700, exist_ok=True)
    write_private(path, wanted)
    return True

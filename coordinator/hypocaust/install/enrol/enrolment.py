"""Changes to the registry: enrolling, renewing and revoking. They touch no file."""

import ipaddress
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from hypocaust.base.errors import BadInput
from hypocaust.base.options import SITE_PORT
from hypocaust.services.registry import (
    MAIN_SITE,
    EnrolledHeater,
    Login,
    Registry,
    Server,
    Site,
    new_password,
)
from hypocaust_firmware.wire.installation import numbers
from hypocaust_firmware.wire.topics import is_name

Change = Literal["added", "changed", "renewed", "unchanged", "revoked"]

_HOST_NAME = re.compile(r"(?=.{1,253}$)[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?")
_PORTS = ("port", "local_port", "api_port")


@dataclass(frozen=True, slots=True)
class Entry:
    """A heater as the installer describes it, already checked by the firmware's rules."""

    where: str  # for messages: a file and line, or a name
    site: str
    config: dict[str, Any] = field(repr=False)
    control_file: Path | None = None

    @property
    def id(self) -> str:
        return str(self.config["id"])


def enrol_heater(registry: Registry, entry: Entry, renew: bool = False) -> Change:
    name = entry.id
    _check_free(registry, entry.where, name, registry.heaters)
    if entry.site != MAIN_SITE and entry.site not in registry.sites:
        raise BadInput(
            f"{entry.where}: site {entry.site!r} is not enrolled; leave it empty for the "
            "coordinator's own, or first run `hypocaust enrol SITE --kind site --host HOST`"
        )
    before = registry.heaters.get(name)
    heater = before.model_copy(deep=True) if before else _new_heater(name)
    heater.site, heater.config, heater.control_file = entry.site, entry.config, entry.control_file
    renamed = before and before.config.get("probes") != entry.config.get("probes")
    if renamed or not heater.suits(heater.probes):
        heater.probes = {}  # the installer's new word replaces what commissioning found
    count = numbers(entry.config)["boards"]
    del heater.boards[count:]
    for number in range(len(heater.boards), count):
        password = new_password() if heater.controller.password else None
        heater.boards.append(Login(name=f"board.{name}.{number}", password=password))
    registry.heaters[name] = heater
    if renew and not heater.controller.password:
        heater.update_key = secrets.token_hex(32)
    if renew and _renew(heater.logins):
        return "renewed"
    if not heater.controller.password:
        return "revoked"
    if before and heater.model_dump() == before.model_dump():
        return "unchanged"
    return "changed" if before else "added"


def enrol_site(
    registry: Registry, name: str, address: Mapping[str, object], renew: bool = False
) -> Change:
    if not is_name(name):
        raise BadInput(f"{name!r}: a site's name is 1 to 32 letters, digits, - or _")
    _check_free(registry, name, name, registry.sites)
    site = registry.sites.get(name)
    if site is None:
        if not address.get("host"):
            raise BadInput(f"{name}: give --host, the name or address of the site's server")
        registry.sites[name] = Site(
            server=moved(Server(api_port=SITE_PORT), address),
            uplink=Login(name=f"site.{name}"),
            local=Login(name=f"coordinator.{name}"),
            token=_new_token(),
        )
        return "added"
    before, site.server = site.server, moved(site.server, address)
    if renew and _renew([site.uplink, site.local]):
        site.token = _new_token()
        return "renewed"
    if site.server.model_dump() != before.model_dump():
        return "changed"
    return "unchanged" if site.token else "revoked"


def moved(server: Server, address: Mapping[str, object]) -> Server:
    """The server with those of the flags that were given."""
    server = server.model_copy(update={k: v for k, v in address.items() if v is not None})
    if not _is_address(server.host) and not _HOST_NAME.fullmatch(server.host):
        raise BadInput(f"--host {server.host!r} must be a bare name or address, without a port")
    if not _is_address(server.listen):
        raise BadInput(f"--listen {server.listen!r} must be an address, such as 0.0.0.0 for all")
    ports = [getattr(server, name) for name in _PORTS]
    if len(set(ports)) < len(ports) or not all(0 < port < 2**16 for port in ports):
        raise BadInput("--port, --local-port and --api-port must differ, each from 1 to 65535")
    return server


def out_of_reach(server: Server) -> bool:
    """Whether devices are sent to an address on which the server does not listen."""
    local = server.host == "localhost" or (
        _is_address(server.host) and ipaddress.ip_address(server.host).is_loopback
    )
    return not local and ipaddress.ip_address(server.listen).is_loopback


def revoke(registry: Registry, name: str) -> tuple[str, list[str]]:
    """Cut off a heater, a site or a single login. Returns whose broker that is, and the logins."""
    groups: list[tuple[str, str, list[Login]]] = [
        (each, heater.site, heater.logins) for each, heater in registry.heaters.items()
    ]
    groups += [(login.name, site, [login]) for _, site, logins in groups for login in logins]
    for each, remote in registry.sites.items():
        if name in (each, remote.uplink.name):
            remote.token = None
            groups.append((name, MAIN_SITE, [remote.uplink, remote.local]))
    for each, site, logins in groups:
        if each == name:
            for login in logins:
                login.change(None)
            return site, [login.name for login in logins]
    raise BadInput(
        f"{name!r} is not an enrolled heater, site or login; "
        "logins look like heater.ID, board.ID.0 and household.ID"
    )


def _new_heater(name: str) -> EnrolledHeater:
    controller, household = Login(name=f"heater.{name}"), Login(name=f"household.{name}")
    return EnrolledHeater(
        site=MAIN_SITE, config={}, controller=controller, boards=[], household=household
    )


def _new_token() -> str:
    return "hyp_" + secrets.token_urlsafe(32)


def _renew(logins: list[Login]) -> bool:
    revoked = [login for login in logins if login.password is None]
    for login in revoked:
        login.change(new_password())
    return bool(revoked)


def _check_free(registry: Registry, where: str, name: str, own: Mapping[str, object]) -> None:
    """Heaters and sites share one set of names, in which case does not count: kits are folders."""
    if name not in own:
        for taken in (MAIN_SITE, *registry.sites, *registry.heaters):
            if taken.lower() == name.lower():
                kind = "heater" if taken in registry.heaters else "site"
                raise BadInput(f"{where}: the {kind} {taken} has that name; choose another")


def _is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return "%" not in text

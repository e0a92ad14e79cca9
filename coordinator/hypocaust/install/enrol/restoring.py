"""Puts a backup's files into a home folder, without letting revoked devices back in."""

from pathlib import Path

from hypocaust.base.errors import BadInput
from hypocaust.base.home import Home, write_private
from hypocaust.install.enrol.kits import Kits
from hypocaust.services import registry as registries
from hypocaust.services.registry import MAIN_SITE, Login, Registry, keep

_REGISTRY = Home(Path()).registry_file
_BROKER_LOGINS = {Path("provision/mosquitto/passwords"), Path("provision/mosquitto/acl")}


def restore_files(home: Path, files: dict[Path, Path]) -> tuple[list[str], list[str]]:
    """`files` maps names in the home to their copies. Returns the logins that stay as they were,
    and anything that the operator must see to."""
    if _REGISTRY not in files or not Home(home).registry_file.exists():
        _copy(home, files)
        return [], []
    with registries.locked(home):
        try:
            present = registries.read(home)
            restored = Registry.model_validate_json(files[_REGISTRY].read_bytes())
        except (BadInput, ValueError):
            _copy(home, files)
            return [], ["a list of devices is damaged; revoke again those revoked since the backup"]
        upheld = uphold(restored, present)
        # The broker must not see the backup's own logins, even for a moment.
        _copy(home, {n: c for n, c in files.items() if n not in {_REGISTRY, *_BROKER_LOGINS}})
        # Always anew: a running coordinator then gives the sites their tokens again.
        write_private(Home(home).registry_file, restored.model_dump_json(indent=1) + "\n")
        try:
            Kits(home, restored).write()
        except (BadInput, OSError) as error:
            return upheld, [f"{error}; then run `hypocaust broker`"]
    return upheld, []


def uphold(restored: Registry, present: Registry) -> list[str]:
    """Carry over each revocation, and each secret that has replaced a revoked one."""
    if restored.coordinator.password != present.coordinator.password:  # another fleet's devices
        return []
    restored.serial = max(restored.serial, present.serial)
    upheld: list[str] = []

    def follow(then: Login, now: Login) -> bool:
        if later := then.password != now.password and now.revision >= then.revision:
            then.password, then.revision = now.password, now.revision
            upheld.append(f"login {then.name}")
        return later

    for name in restored.sites.keys() & present.sites.keys():
        site, latest_site = restored.sites[name], present.sites[name]
        follow(site.local, latest_site.local)
        if follow(site.uplink, latest_site.uplink):
            site.token = latest_site.token
    for name, latest in present.heaters.items():
        if heater := restored.heaters.get(name):
            if follow(heater.controller, latest.controller):
                heater.update_key = latest.update_key
            follow(heater.household, latest.household)
            for number, board in enumerate(heater.boards):
                removed = Login(name=board.name, password=None, revision=board.revision)
                follow(board, latest.boards[number] if number < len(latest.boards) else removed)
        elif not latest.controller.password and latest.site in (MAIN_SITE, *restored.sites):
            restored.heaters[name] = latest  # or a later backup would let it in
    return sorted(upheld)


def _copy(home: Path, files: dict[Path, Path]) -> None:
    """Not by renaming: with a standby, provision/ is on another file system."""
    for name, copy in files.items():
        keep(home / name, copy.read_bytes())

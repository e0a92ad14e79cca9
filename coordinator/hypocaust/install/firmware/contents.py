"""Every file of one heater's controller, and the filesystem image that holds them."""

import ipaddress
import json
from pathlib import Path
from typing import Any

from hypocaust.base.errors import BadInput, Failure
from hypocaust.install.enrol.authority import der_of
from hypocaust.install.enrol.kits import Kits
from hypocaust.install.firmware.bundle import Firmware
from hypocaust.install.firmware.chips import CHIPS
from hypocaust.install.firmware.extras import needed
from hypocaust.services.registry import MAIN_SITE, EnrolledHeater, Registry
from hypocaust_firmware.wire import installation, update

MAIN = "main.py"
BLOCK_BYTES = 4096
_CA = "ca.der"


def chip_of(heater: EnrolledHeater) -> str:
    return str(heater.config.get("chip", "esp32"))


def config_of(registry: Registry, heater: EnrolledHeater) -> dict[str, Any]:
    server, login = registry.server_of(heater.site), heater.controller
    broker = {"host": server.host, "port": server.port, "ca": _CA}
    config = heater.config_with(heater.probes)
    return {key: value for key, value in config.items() if key != "heat_line"} | {
        "format": installation.FORMAT,
        "broker": broker | {"user": login.name, "password": login.password},
        "update_key": heater.update_key,
    }


def check_reachable(registry: Registry, heater: EnrolledHeater) -> None:
    """Refuses a broker's address that no controller could use, since it is stored for good."""
    host = registry.server_of(heater.site).host
    try:
        address = ipaddress.ip_address(host)
        own, version = address.is_loopback or address.is_unspecified, address.version
    except ValueError:
        own, version = host.lower().rstrip(".").rpartition(".")[2] == "localhost", 4
    if own or version != 4:
        why = "to a controller that is itself" if own else "a controller speaks only IPv4"
        how = "broker" if heater.site == MAIN_SITE else f"enrol {heater.site} --kind site"
        raise BadInput(
            f"the broker's address is {host}, and {why}; give the name by which heaters reach "
            f"it, with `hypocaust {how} --host NAME --listen 0.0.0.0`"
        )


def files_of(
    home: Path, registry: Registry, heater: EnrolledHeater, firmware: Firmware, serial: int
) -> dict[str, bytes]:
    """By path, in the order to write them. Offers up to `serial` will be refused."""
    bundle = firmware.bundle(heater.config.get("control", ""), heater.control_file)
    slot = update.SLOTS[0]
    record = {"format": update.BOOT_FORMAT, "active": slot, "serial": serial}
    return {
        **{f"{update.RESCUE}/{path}": data for path, data in firmware.rescue().items()},
        **{f"{slot}/{path}": data for path, data in sorted(bundle.files.items())},
        f"{slot}/{update.MANIFEST}": bundle.manifest,
        _CA: der_of(Kits(home, registry).ca_of(heater.site)),
        update.CONFIG: json.dumps(config_of(registry, heater)).encode(),
        update.BOOT_RECORD: json.dumps(record).encode(),
        MAIN: firmware.main,  # last: a controller without it starts nothing
    }


def image_of(files: dict[str, bytes], chip: str) -> bytes:
    """A littlefs image, in the oldest format so that any MicroPython mounts it."""
    littlefs, flash = needed("littlefs"), CHIPS[chip]
    filesystem = littlefs.LittleFS(
        block_size=BLOCK_BYTES,
        block_count=flash.blocks,
        read_size=32,
        prog_size=flash.program_bytes,
        cache_size=4 * flash.program_bytes,
        disk_version=0x00020000,
    )
    try:
        for path, data in files.items():
            if folder := path.rpartition("/")[0]:
                filesystem.makedirs(folder, exist_ok=True)
            with filesystem.open(path, "wb") as file:
                file.write(data)
    except littlefs.LittleFSError:
        raise Failure(f"this firmware does not fit the filesystem of {chip}") from None
    return bytes(filesystem.context.buffer)

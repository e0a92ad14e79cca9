"""`hypocaust flash`: put the firmware and a heater's identity on a controller."""

import shlex
import time
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import Progress

from hypocaust.base.errors import BadInput, Failure
from hypocaust.base.home import Home, write_private
from hypocaust.cli.output import Json, note, print_json
from hypocaust.client.remote import stored_settings
from hypocaust.install.firmware import interpreter
from hypocaust.install.firmware.bundle import Firmware, sha256
from hypocaust.install.firmware.chips import CHIPS, Chip
from hypocaust.install.firmware.contents import check_reachable, chip_of, files_of, image_of
from hypocaust.install.firmware.flashing import Flasher
from hypocaust.install.firmware.microcontroller import (
    Microcontroller,
    NoMicroPython,
    find_port,
    ports,
)
from hypocaust.install.firmware.uf2 import Uf2
from hypocaust.services import registry
from hypocaust_firmware.wire.update import BOOT_RECORD, CONFIG

_FIRST_BOOT_S = 30


def command(
    heater: Annotated[
        str | None,
        typer.Argument(help="An enrolled heater; by default, what the controller already is."),
    ] = None,
    device: Annotated[
        str | None, typer.Option(help="The controller's serial port, if several are plugged in.")
    ] = None,
    micropython: Annotated[
        Path | None, typer.Option(help="A .bin or .uf2 image, written if the controller has none.")
    ] = None,
    image: Annotated[
        Path | None,
        typer.Option(help="Write a file for a factory, not a controller; .uf2 for a Pico."),
    ] = None,
    firmware: Annotated[
        Path | None, typer.Option(help="The firmware's sources; by default, this release's.")
    ] = None,
    erase: Annotated[
        bool, typer.Option("--erase", help="First wipe the controller, safety latches included.")
    ] = False,
    loopback: Annotated[
        bool, typer.Option("--loopback", help="Allow a broker on loopback, for a virtual board.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Flash a controller and verify it. Run it again after a pulled cable, or on a spare."""

    home = Home.find().path
    if (image or micropython) and not heater:
        raise BadInput("name the heater, as in `hypocaust flash tank-1`")
    if image and (device or erase):
        raise BadInput("--image writes a file, so it takes no --device or --erase")
    fleet = registry.read(home)
    chip = CHIPS[chip_of(fleet.heater(heater))] if heater else None
    if heater and (image or micropython) and not loopback:
        if micropython and chip:
            interpreter.read_image(micropython, chip)
        check_reachable(fleet, fleet.heater(heater))
    compiled = Firmware(firmware)
    if image and heater:
        summary, text = _to_image(home, heater, compiled, image, micropython)
    else:
        with _connect(device, micropython, chip, erase) as controller:
            summary, text = _to_controller(home, heater, compiled, controller, erase, loopback)
    print_json(summary) if as_json else print(text)


def _to_image(
    home: Path, name: str, firmware: Firmware, file: Path, micropython: Path | None
) -> tuple[dict[str, Any], str]:

    fleet = registry.read(home)
    heater, is_uf2 = fleet.heater(name), file.suffix.lower() == ".uf2"
    chip = CHIPS[chip_of(heater)]
    if is_uf2 and not chip.family:
        raise BadInput(f"--image {file}: an {chip.name} takes no UF2; name it {file.stem}.img")
    if micropython and not is_uf2:
        raise BadInput("--micropython goes into an --image only if that is a Pico's .uf2")
    content = image_of(files_of(home, fleet, heater, firmware, fleet.serial), chip_of(heater))
    address = hex(chip.address)
    if is_uf2:
        base = Uf2(chip.family, {})
        base = Uf2.parse(interpreter.read_image(micropython, chip)) if micropython else base
        content = bytes(base.holding(chip.address, content))
        how = f"Drop it on the {chip.name}'s BOOTSEL drive" + ", after MicroPython" * (
            not micropython
        )
    elif chip.family:
        how = f"It is raw flash for address {address}; name it .uf2 for a file to drop on a Pico"
    else:
        esptool = ["esptool", "--chip", "esp32", "write-flash", address, str(file)]
        how = f"After MicroPython, write it with: {shlex.join(esptool)}"
    try:
        write_private(file, content)
    except OSError as error:
        raise BadInput(f"--image {file}: {error.strerror}") from None
    summary = {"heater": name, "version": firmware.version, "image": str(file)}
    summary |= {"address": address, "sha256": sha256(content)}
    return summary, f"Wrote {file}, which holds {name}'s secrets.\n{how}"


def _connect(
    device: str | None, micropython: Path | None, chip: Chip | None, erase: bool
) -> Microcontroller:

    if micropython and chip:
        interpreter.read_image(micropython, chip)
    esp32 = chip is CHIPS["esp32"]
    if found := interpreter.boot_drive(device):
        drive, plugged = found
        if chip and chip is not plugged:
            raise BadInput(
                f"{drive} is a {plugged.name}'s drive, but the heater is enrolled with the "
                f"{chip.name}; plug in the right one, or enrol it with the right --chip"
            )
        if not micropython:
            raise BadInput(f"{drive} is a Pico without MicroPython; give --micropython FILE.uf2")
        before, deadline_s = set(ports()), time.monotonic() + _FIRST_BOOT_S
        interpreter.copy_uf2(micropython, drive)
        while not (new := set(ports()) - before):
            if time.monotonic() > deadline_s:
                raise Failure("MicroPython is written, but no port appeared; replug and run again")
            time.sleep(0.2)
        return Microcontroller(min(new), _FIRST_BOOT_S)
    port = find_port(device)
    if not (erase and micropython and esp32):
        try:
            return Microcontroller(port)
        except NoMicroPython:
            if not micropython:
                raise
    if not esp32 or not micropython:
        raise Failure("plug the Pico in with BOOTSEL held, mount its drive, and run this again")
    interpreter.run_esptool(micropython, port)
    return Microcontroller(port, _FIRST_BOOT_S)


def _to_controller(
    home: Path,
    name: str | None,
    firmware: Firmware,
    controller: Microcontroller,
    erase: bool,
    loopback: bool,
) -> tuple[dict[str, Any], str]:

    flasher = Flasher(controller)
    was = flasher.identity()
    name = name or was
    if name is None:
        raise BadInput("this controller is new, so name its heater, as in `hypocaust flash tank-1`")
    if was not in (None, name) and not erase:
        raise BadInput(
            f"the controller on {controller.port} is {was}; to make it {name}, give --erase"
        )
    with registry.editing(home) as fleet:
        heater = fleet.heater(name)
        if not (loopback or flasher.is_virtual):
            check_reachable(fleet, heater)
        fleet.serial = max(fleet.serial, flasher.stored(BOOT_RECORD).get("serial", 0))
        if not erase:
            heater.adopt_probes(flasher.stored(CONFIG).get("probes", {}))
        files = files_of(home, fleet, heater, firmware, fleet.serial)
    flasher.check(name, CHIPS[chip_of(heater)], files)
    settings = stored_settings(name) if erase or not flasher.has_settings() else None
    if erase:
        flasher.erase()
    with Progress(console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task(f"Flashing {name}", total=None)
        written = flasher.write(
            files, lambda done, total: progress.update(task, completed=done, total=total)
        )
        progress.update(task, completed=1, total=1)
    if settings:
        flasher.restore({"revision": 1, "settings": settings})
    flasher.finish(files)

    counts = f"{len(files)} files verified, {written} written"
    text = f"{name} has firmware {firmware.version}: {counts}."
    if settings:
        text += "\nThe household's settings are restored."
    if "wifi" not in heater.config:
        note(f"{name} has no Wi-Fi; enrol it with --wifi-ssid to reach the fleet.")
    if not heater.probes and "main" not in heater.config.get("probes", {}):
        text += "\nOnce it is wired: hypocaust commission"
    summary = {"heater": name, "version": firmware.version, "device": controller.port}
    return summary | {"files": len(files), "written": written, "restored": bool(settings)}, text

"""Puts MicroPython itself on a new controller: esptool for an ESP32, a UF2 copy for a Pico."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil

from hypocaust.base.errors import BadInput, Failure
from hypocaust.install.firmware.chips import CHIPS, Chip, too_old
from hypocaust.install.firmware.extras import needed
from hypocaust.install.firmware.uf2 import Uf2

_ESP32_ADDRESS = "0x1000"
_PARTITIONS_AT = 0x7000  # in an ESP32's whole image; its other chips' images have them at 0x8000


def read_image(image: Path, chip: Chip) -> bytes:
    """Refuses what would not run the firmware on this chip."""
    try:
        content = image.read_bytes()
    except OSError as error:
        raise BadInput(f"--micropython {image}: {error.strerror}") from None
    flash = _flash_in(content, chip).decode("latin-1")
    version = re.search(r"MicroPython v(\d+)\.(\d+)", flash)
    if not (version and chip.is_named_in(flash)):
        raise BadInput(
            f"--micropython {image} is not a whole image for the {chip.name}; take {chip.download}"
        )
    if problem := too_old((int(version[1]), int(version[2]))):
        raise BadInput(f"--micropython {image} is {problem}; take {chip.download}")
    return content


def _flash_in(content: bytes, chip: Chip) -> bytes:
    if not chip.family:
        ours = content[:1] == b"\xe9" and content[12:14] == bytes(2)  # the header's chip id
        return content if ours and content[_PARTITIONS_AT:][:2] == b"\xaa\x50" else b""
    try:
        return b"".join(page for _, page in sorted(Uf2.parse(content).pages.items()))
    except ValueError:
        return b""


def boot_drive(device: str | None) -> tuple[Path, Chip] | None:
    """The drive that a Pico shows when it is new, or plugged in with BOOTSEL held."""
    folders = [device] if device else [each.mountpoint for each in psutil.disk_partitions()]
    for folder in map(Path, folders):
        try:
            note = (folder / "INFO_UF2.TXT").read_text(errors="replace")
        except OSError:
            continue
        for chip in CHIPS.values():
            if chip.drive and f"Board-ID: {chip.drive}" in note:
                return folder, chip
    return None


def copy_uf2(image: Path, drive: Path) -> None:
    try:
        shutil.copyfile(image, drive / "micropython.uf2")
    except OSError as error:
        if drive.exists():  # the controller drops its drive as soon as it has the last block
            raise Failure(f"cannot copy {image} to {drive}: {error.strerror}") from None


def esptool_arguments(image: Path, port: str) -> list[str]:
    target = ["--chip", "esp32", "--port", port, "--baud", "460800"]
    return [*target, "write-flash", "--erase-all", _ESP32_ADDRESS, str(image.absolute())]


def run_esptool(image: Path, port: str) -> None:
    needed("esptool")
    command = [sys.executable, "-m", "esptool", *esptool_arguments(image, port)]
    if subprocess.run(command, stdout=sys.stderr).returncode:
        raise Failure(f"esptool could not write to {port}; hold the BOOT button and try again")

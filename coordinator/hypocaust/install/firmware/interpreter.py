"""Puts MicroPython itself on a new controller: esptool for an ESP32, a UF2 copy for a Pico W."""

import shutil
import subprocess
import sys
from pathlib import Path

import psutil

from hypocaust.base.errors import BadInput, Failure
from hypocaust.install.firmware.extras import needed

_MAGIC = {"esp32": b"\xe9", "pico_w": b"UF2\n"}
_WANTED = {"esp32": "the .bin file for ESP32_GENERIC", "pico_w": "the .uf2 file for RPI_PICO_W"}
_ESP32_ADDRESS = "0x1000"


def check_image(image: Path, chip: str) -> None:
    try:
        with open(image, "rb") as file:
            start = file.read(4)
    except OSError as error:
        raise BadInput(f"--micropython {image}: {error.strerror}") from None
    if not start.startswith(_MAGIC[chip]) or image.suffix == ".app-bin":
        raise BadInput(
            f"--micropython {image} is not an image for {chip}; "
            f"take {_WANTED[chip]} from micropython.org/download"
        )


def boot_drive(device: str | None) -> Path | None:
    """The drive that a Pico shows when it is new, or plugged in with BOOTSEL held."""
    folders = [device] if device else [each.mountpoint for each in psutil.disk_partitions()]
    for folder in map(Path, folders):
        try:
            if "RPI-RP2" in (folder / "INFO_UF2.TXT").read_text(errors="replace"):
                return folder
        except OSError:
            continue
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

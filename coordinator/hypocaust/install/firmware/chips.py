"""The microcontrollers that the firmware runs on, and how each is told from its relatives."""

import re
from dataclasses import dataclass

OLDEST_MICROPYTHON = (1, 27)  # the oldest on which the firmware has been booted


@dataclass(frozen=True, slots=True)
class Chip:
    name: str
    build: str  # MicroPython's name for its download
    machine: str  # a pattern for what that build calls itself
    address: int  # of its filesystem
    blocks: int
    program_bytes: int
    drive: str = ""  # the Board-ID on its BOOTSEL drive
    family: int = 0  # of a UF2 that may write anywhere in its flash

    @property
    def download(self) -> str:
        suffix = ".uf2" if self.family else ".bin"
        return f"the {suffix} file for {self.build} from micropython.org/download"

    def is_named_in(self, text: str) -> bool:
        return bool(re.search(self.machine, text))


CHIPS = {
    "esp32": Chip("ESP32", "ESP32_GENERIC", r"with ESP32(?!-?[SCHP]\d)", 0x200000, 512, 32),
    "pico_w": Chip(
        "Pico W", "RPI_PICO_W", "Pico W with RP2040", 0x1012C000, 212, 256, "RPI-RP2", 0xE48BFF56
    ),
    "pico2_w": Chip(
        "Pico 2 W",
        "RPI_PICO2_W",
        "Pico 2 W with RP2350",
        0x10180000,
        640,
        256,
        "RP2350",
        0xE48BFF57,
    ),
}


def too_old(version: tuple[int, ...]) -> str:
    """What is wrong with this MicroPython, if anything."""
    if version[:2] >= OLDEST_MICROPYTHON:
        return ""
    return "MicroPython {}.{}, but the firmware needs {}.{} or later".format(
        *version[:2], *OLDEST_MICROPYTHON
    )

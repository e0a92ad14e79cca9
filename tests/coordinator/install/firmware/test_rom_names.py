"""One name too many doubles MicroPython's table of them, which costs 7 kB of the heap."""

import re
from pathlib import Path

import hypocaust_firmware
from hypocaust.install.firmware.shrink import shrink


def test_there_is_a_word_in_rom_for_every_name_that_the_build_makes_up():
    package = Path(hypocaust_firmware.__file__).parent
    sources = {}
    for path in package.rglob("*.py"):
        name = ".".join(path.relative_to(package.parent).with_suffix("").parts)
        sources[name.removesuffix(".__init__")] = path.read_bytes()
    shrunk = "".join(shrink(sources).values())
    assert set(re.findall(r"\b_[pr]?\d+\b", shrunk)) == set()

import json
import subprocess
import textwrap
from pathlib import Path

import pytest

from hypocaust.install.enrol import enrolment, inventory
from hypocaust.install.enrol.kits import refresh
from hypocaust.install.firmware import contents
from hypocaust.install.firmware.bundle import Firmware
from hypocaust.services import registry
from tests.support import program
from tests.support.releases import release


class Workshop:
    """A flashed Pico W's filesystem, a newer firmware, and MicroPython to try them on."""

    def __init__(self, folder):
        self.folder, home = folder, folder / "home"
        cells = {"kind": "tank", "chip": "pico_w", "control": "defab"}
        with registry.editing(home) as fleet:
            enrolment.enrol_heater(fleet, inventory.from_flags("t1", cells, {}))
        refresh(home)
        old = Firmware(release(folder / "old", "1.0"))
        self.old, self.key = old.bundle(), fleet.heaters["t1"].update_key
        self.files = contents.files_of(home, fleet, fleet.heaters["t1"], old, serial=100)
        self.files["data/settings.0"] = b"the household's"
        padding = {"controller.py": f"PADDING = {'x' * 3000!r}", "extra/new.py": "NEW = 1"}
        self.new = Firmware(release(folder / "new", "2.0", padding)).bundle()

    def offer(self, bundle=None, serial=101, heater="t1", key=None):
        return (bundle or self.new).offer(heater, key or self.key, serial, 60, 5)

    def run(self, code, changed=None, **given):
        """Run code on MicroPython, with `board` powered on and `offer` and `files` at hand."""
        served = self.old.by_hash | self.new.by_hash
        given = {"offer": self.offer(), "files": {k: v.hex() for k, v in served.items()}} | given
        (self.folder / "given.json").write_text(json.dumps(given))
        image = contents.image_of(self.files | (changed or {}), "pico_w")
        (self.folder / "image").write_bytes(image)
        script = self.folder / "script.py"
        script.write_text(
            "import json\nfrom bench_board import *\n"
            "globals().update(json.load(open('given.json')))\n"
            "image = open('image', 'rb').read()\nboard = Board(image)\n" + textwrap.dedent(code)
        )
        done = subprocess.run(
            [program("micropython"), "-X", "heapsize=32M", script],
            cwd=self.folder,
            env={"MICROPYPATH": f"{Path(__file__).parent}:.frozen"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    return Workshop(tmp_path_factory.mktemp("workshop"))

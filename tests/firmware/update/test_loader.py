"""The loader from main.py on, with the whole firmware in lockstep, against bad releases."""

import json

import pytest

from hypocaust.install.firmware.bundle import Firmware
from hypocaust_hil.rig.targets import Interpreter
from tests.support.releases import release

NEVER_JUDGED = "Updater.tick = lambda self, now_ms: None"


def on_trial(tmp_path, added):
    files = Firmware(release(tmp_path / "new", "2.0", added)).bundle().files
    files = {f"b/{path}": data for path, data in files.items()}
    record = {"format": 1, "active": "a", "trial": True, "prove_s": 5}
    return Interpreter(files=files | {"boot.json": json.dumps(record).encode()})


@pytest.mark.parametrize(
    ("added", "reason"),
    [
        ({"update/updater.py": NEVER_JUDGED}, "it never finished proving itself"),
        ({"update/transfer.py": "import nonesuch"}, "ImportError"),
        ({"boot/safe_mode.py": "import nonesuch"}, "ImportError"),
    ],
)
def test_a_release_whose_updater_is_broken_is_not_kept(make_heater, tmp_path, added, reason):
    board = on_trial(tmp_path, added)
    heater = make_heater(start_c=20, control="defab", target=board, rig="lockstep")

    def record():
        return json.loads((board.flash / "boot.json").read_text())

    heater.until(lambda: not record()["trial"], 300)
    assert record()["active"] == "a"
    assert reason in record()["reason"]
    heater.until(lambda: heater.pull.get("version") not in (None, "2.0"), 60)
    heater.until(lambda: heater.outputs.resistance, 300)

import subprocess
import sys
from types import SimpleNamespace

import pytest

from hypocaust.base.errors import BadInput, Failure
from hypocaust.install.firmware import interpreter, microcontroller
from hypocaust.install.firmware.bundle import Firmware
from tests.support.releases import release


@pytest.fixture(scope="module")
def firmware():
    return Firmware()


def test_the_same_sources_give_the_same_bundle_from_any_folder(firmware, tmp_path):
    copy = Firmware(release(tmp_path / "elsewhere", firmware.version))
    assert copy.bundle().digest == firmware.bundle().digest


def test_an_outside_control_is_bundled_from_a_file_or_a_package(firmware, tmp_path, monkeypatch):
    (tmp_path / "maker_control.py").write_text("import machine\nCONTROL = None\n")
    (tmp_path / "maker-1.dist-info").mkdir()
    (tmp_path / "maker-1.dist-info/METADATA").write_text("Name: maker\nVersion: 1\n")
    entry_points = "[hypocaust.controls]\nmakers = maker_control\n"
    (tmp_path / "maker-1.dist-info/entry_points.txt").write_text(entry_points)
    monkeypatch.syspath_prepend(tmp_path)
    own = firmware.bundle("defab").files.keys()
    assert firmware.bundle("makers").files.keys() - own == {"makers.mpy"}
    assert firmware.bundle("mine", tmp_path / "maker_control.py").files.keys() - own == {"mine.mpy"}


def test_code_that_micropython_cannot_compile_is_named(firmware, tmp_path):
    (tmp_path / "mine.py").write_text("x = 1\nmatch x:\n    case 1: pass\n")
    with pytest.raises(BadInput, match=r"mine\.py is not valid MicroPython: line 2"):
        firmware.bundle("mine", tmp_path / "mine.py")


def test_esptool_understands_our_arguments_and_gets_as_far_as_the_port(tmp_path):
    (tmp_path / "esp32.bin").write_bytes(b"\xe9" + bytes(99))
    arguments = interpreter.esptool_arguments(tmp_path / "esp32.bin", str(tmp_path / "unplugged"))
    done = subprocess.run(
        [sys.executable, "-m", "esptool", *arguments], capture_output=True, text=True
    )
    assert "Could not open" in done.stdout + done.stderr


def test_the_port_is_found_only_when_there_is_no_doubt(monkeypatch):
    plugged = [SimpleNamespace(device="/dev/ttyS0", vid=None)]
    monkeypatch.setattr(microcontroller.list_ports, "comports", lambda: plugged)
    with pytest.raises(Failure, match="no controller"):
        microcontroller.find_port(None)
    plugged.append(SimpleNamespace(device="/dev/ttyACM0", vid=0x2E8A))
    assert microcontroller.find_port(None) == "/dev/ttyACM0"
    plugged.append(SimpleNamespace(device="/dev/ttyUSB0", vid=0x10C4))
    with pytest.raises(BadInput, match="/dev/ttyACM0 or /dev/ttyUSB0"):
        microcontroller.find_port(None)

"""What `flash` refuses to write, and the files that it makes for a factory."""

import struct

import pytest

from hypocaust.base.errors import BadInput
from hypocaust.install.firmware import interpreter
from hypocaust.install.firmware.chips import CHIPS
from hypocaust.install.firmware.flashing import Flasher
from hypocaust.install.firmware.uf2 import Uf2

PICO, PICO_W = "Raspberry Pi Pico with RP2040", "Raspberry Pi Pico W with RP2040"
PICO_2_W = "Raspberry Pi Pico 2 W with RP2350"
ESP32, S3 = "Generic ESP32 module with ESP32", "Generic ESP32S3 module with ESP32-S3"


def image(machine, version="1.29.0"):
    banner = f"MicroPython v{version} on 2026-01-01; {machine}\0".encode()
    if "ESP32" in machine:
        head = b"\xe9" + bytes(11) + struct.pack("<H", 9 * ("S3" in machine))
        return head.ljust(0x7000, b"\0") + b"\xaa\x50" + banner
    return bytes(Uf2(CHIPS["pico_w"].family, {}).holding(0x10000000, bytes(230) + banner))


@pytest.mark.parametrize(
    ("chip", "content", "said"),
    [
        ("esp32", image(PICO_W), "ESP32_GENERIC"),
        ("esp32", image(S3), "ESP32_GENERIC"),
        ("esp32", image(ESP32, "1.22.2"), "needs 1.27"),
        ("pico_w", image(PICO), "RPI_PICO_W"),
        ("pico_w", image(PICO_W)[:-512], "not a whole image"),
        ("pico2_w", image(PICO_W), "RPI_PICO2_W"),
    ],
    ids=["uf2", "s3", "old", "plain pico", "cut short", "pico 2"],
)
def test_a_wrong_image_is_refused(run, tmp_path, chip, content, said):
    (tmp_path / "image").write_bytes(content)
    run("enrol", "t", "--kind", "tank", "--chip", chip)
    assert said in run("flash", "t", "--micropython", tmp_path / "image", status=2)


@pytest.mark.parametrize(("chip", "machine"), [("esp32", ESP32), ("pico2_w", PICO_2_W)])
def test_a_right_image_is_taken(tmp_path, chip, machine):
    (tmp_path / "image").write_bytes(image(machine))
    assert interpreter.read_image(tmp_path / "image", CHIPS[chip]) == image(machine)


class Plugged:
    def __init__(self, machine, version=(1, 29, 0), radio=True):
        self.answers = {"_machine": [machine, version, 6], "WLAN": radio, "platform": "rp2"}
        self.listing = dict

    def evaluate(self, expression):
        return next(answer for word, answer in self.answers.items() if word in expression)


@pytest.mark.parametrize(
    ("chip", "controller", "said"),
    [
        ("esp32", Plugged(S3), "ESP32-S3"),
        ("esp32", Plugged("ESP32C3 module with ESP32C3"), "ESP32C3"),
        ("pico_w", Plugged(PICO), "Pico with RP2040"),
        ("pico_w", Plugged(PICO_W, radio=False), "no radio"),
        ("pico_w", Plugged(PICO_W, (1, 22, 2)), "MicroPython 1.22"),
    ],
)
def test_a_wrong_board_is_refused(chip, controller, said):
    with pytest.raises(BadInput, match=said):
        Flasher(controller).check("t", CHIPS[chip], {"a.mpy": b"M\6"})


def test_a_broker_on_loopback_is_refused(run, tmp_path):
    run("enrol", "t", "--kind", "tank")
    assert "broker --host NAME" in run("flash", "t", "--image", tmp_path / "t.img", status=2)


def test_a_picos_boot_drive_is_known_by_its_note_and_gets_the_image(run, tmp_path):
    (tmp_path / "pico.uf2").write_bytes(image(PICO_W))
    assert interpreter.boot_drive(str(tmp_path)) is None
    run("enrol", "t", "--kind", "tank", "--chip", "pico_w")
    for board, said in (("RP2350", "Pico 2 W's drive"), ("RPI-RP2", "give --micropython")):
        (tmp_path / "INFO_UF2.TXT").write_text(f"UF2 Bootloader v3.0\nBoard-ID: {board}\n")
        assert said in run("flash", "t", "--device", tmp_path, status=2)
    interpreter.copy_uf2(tmp_path / "pico.uf2", interpreter.boot_drive(str(tmp_path))[0])
    assert (tmp_path / "micropython.uf2").read_bytes() == image(PICO_W)


def test_a_picos_factory_image_is_one_uf2_with_micropython_and_the_filesystem(run, tmp_path):
    (tmp_path / "mp.uf2").write_bytes(image(PICO_W))
    run("broker", "--host", "heat.example.org")
    run("enrol", "t", "--kind", "tank", "--chip", "Pico W")
    run("flash", "t", "--image", tmp_path / "t.uf2", "--micropython", tmp_path / "mp.uf2")
    pages = Uf2.parse((tmp_path / "t.uf2").read_bytes()).pages
    assert Uf2.parse(image(PICO_W)).pages.items() <= pages.items()
    assert b"littlefs" in pages[0x1012C000] and max(pages) == 0x10200000 - 256

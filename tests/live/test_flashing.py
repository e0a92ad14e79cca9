"""`flash`, `commission` and `rollout` on a virtual board, with things going wrong."""

import json
import subprocess

import pytest

from hypocaust.client.remote import connect, stored_settings
from hypocaust.install.firmware import contents
from hypocaust.install.firmware.bundle import Firmware
from hypocaust.install.firmware.microcontroller import Microcontroller
from hypocaust.install.firmware.sheet import SerialBench
from hypocaust.services import registry
from hypocaust_hil.rig.bench import rom_of
from tests.support import commands, free_port, listening, program, until
from tests.support.certificates import bought
from tests.support.releases import release
from tests.support.services import Services
from tests.support.virtual_board import VirtualBoard

TANK = {"id": "t1", "kind": "tank"}
PROBES = ["--set", f"probe_main={rom_of(1)}", "--set", f"probe_upper={rom_of(2)}"]

pytestmark = pytest.mark.timeout(900)


command = commands.run


@pytest.fixture
def run(command):
    def run(*arguments, status=0):
        done = command(*arguments, "--json", status=status)
        return json.loads(done.out) if done.out else done.err

    return run


@pytest.fixture
def services(run, tmp_path):
    """The broker, secured with the operator's own certificates, with t1 enrolled."""
    port, own = free_port(), bought(tmp_path, "localhost")
    run("broker", "--port", port, "--local-port", free_port(), "--api-port", free_port(), *own)
    wifi = ["--wifi-ssid", "rig", "--wifi-key", "rig-wifi-key", "--set", "ntp=none"]
    run("enrol", "t1", "--kind", "tank", "--control", "defab", "--set", "dwell_s=1", *wifi)
    with Services(tmp_path) as services:
        services.start("broker", run=True)
        until(lambda: listening(port), "Mosquitto")
        yield services


def serve(services, home):
    process = services.start("serve", config=home / "provision/serve.toml")
    until(lambda: "connected to" in process.log and "serving at" in process.log, "serve", 120)
    return process


def faults():
    with connect() as api:
        heaters = list(api.pages("/v1/heaters", dict))
    return heaters[0]["faults"] if heaters else None


def test_flashing_is_finished_after_a_pulled_cable_and_a_spare_takes_over(
    run, services, tmp_path, home
):
    (tmp_path / "makers.py").write_text("from hypocaust_firmware.control.defab import CONTROL\n")
    run("enrol", "t1", "--control", tmp_path / "makers.py", *PROBES)
    serve(services, home)
    with VirtualBoard(tmp_path / "first", TANK, start_c=20) as board:
        board.pull_cable_after = 100_000
        assert "run the same command again" in run("flash", "t1", "--device", board.port, status=1)
        listed = subprocess.run(
            [program("mpremote"), "connect", board.port, "ls"], capture_output=True, text=True
        )
        assert "rescue/" in listed.stdout
        assert "main.py" not in listed.stdout

        flashed = run("flash", "t1", "--device", board.port)
        assert 0 < flashed["written"] < flashed["files"] - 20
        until(lambda: board.heater.bench.switched.resistance, "the outside control to heat")
        until(lambda: faults() is not None, "the heater to be heard")
        run("set", "t1", "--target", "68")
        until(lambda: (stored_settings("t1") or {}).get("target_mc") == 68_000, "the copy", 120)

        run("enrol", "t2", "--kind", "room", "--set", "ntp=none")
        assert "is t1" in run("flash", "t2", "--device", board.port, status=2)
        until(lambda: board.heater.bench.switched.resistance, "it to go back to heating")

    run("revoke", "heater.t1")
    run("enrol", "t1", "--renew")
    with VirtualBoard(tmp_path / "spare", TANK, start_c=62) as spare:
        assert run("flash", "t1", "--device", spare.port)["restored"]
        until(lambda: spare.heater.bench.switched.resistance, "heat that only 68 C calls for")


def test_commissioning_names_a_wrong_key_an_inverted_relay_and_a_refused_login(
    run, services, tmp_path
):
    run("flash", "t1", "--loopback", "--image", image := tmp_path / "t1.img")
    wrong = {"wifi": {"ssid": "rig", "key": "another-key"}, "pins": {"active_low": ["resistance"]}}
    plant = {"speed": 125, "start_c": 11}
    with VirtualBoard(tmp_path / "board", TANK | wrong, image.read_bytes(), **plant) as board:
        sheet = run("commission", "--device", board.port, "--yes", status=1)
        failed = {
            each["name"]: each["detail"] for each in sheet["checks"] if each["result"] == "fail"
        }
        assert "refused the Wi-Fi key" in failed["link"]
        assert "relay is inverted" in failed["resistance"]
        assert not sheet["running"]
        assert not board.heater.bench.switched.contactor
        with open(sheet["sheet"]) as saved:
            assert "Result:   FAIL" in saved.read()

        run("revoke", "t1")
        board.rewire(TANK)
        with Microcontroller(str(board.port)) as held:
            assert SerialBench(held, "a").link(60) == "login"


def test_safe_mode_is_mended_over_the_air_and_a_latch_outlasts_a_rollback(
    run, services, tmp_path, home
):
    run("enrol", "t1", *PROBES)
    crashing = release(tmp_path / "crashing", "6.6", {"controller.py": "1 / 0"})
    run(
        "flash", "t1", "--firmware", crashing, "--loopback", "--image", image := tmp_path / "t1.img"
    )
    coordinator = serve(services, home)
    with VirtualBoard(tmp_path / "board", TANK, image.read_bytes(), start_c=20) as board:
        until(lambda: "t1 is in safe mode" in coordinator.log, "the coordinator to say so", 120)
        assert board.console.count(b"ZeroDivisionError") == 5
        assert not board.heater.bench.switched.contactor

        assert run("rollout", "--prove-s", 1)["heaters"][0]["outcome"] == "updated"
        until(lambda: board.heater.bench.switched.resistance, "heat")

        board.rewire(TANK, start_c=88)
        until(lambda: "over-temperature" in " ".join(faults() or ()), "the trip")
        board.rewire(TANK, start_c=20)
        report = run("rollout", "--firmware", crashing, status=1)
        assert report["heaters"][0]["outcome"] == "rolled-back"
        assert "over-temperature" in " ".join(faults())
        assert not board.heater.bench.switched.contactor


def test_a_slot_too_damaged_for_safe_mode_borrows_the_other_slots(services, tmp_path, home):
    fleet = registry.read(home)
    files = contents.files_of(home, fleet, fleet.heaters["t1"], Firmware(), 0)
    files |= {"b" + path[1:]: data for path, data in files.items() if path.startswith("a/")}
    files["a/hypocaust_firmware/net/uplink.mpy"] = b"rotten"
    with VirtualBoard(tmp_path / "board", TANK, contents.image_of(files, "esp32")) as board:
        until(lambda: "as heater.t1" in services.processes[0].log, "the board to log in")
        assert b"safe mode" in board.console

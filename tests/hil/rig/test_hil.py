import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from hypocaust.install.firmware.bundle import Firmware
from hypocaust.install.firmware.contents import image_of
from hypocaust_hil.rig.bench import wired
from hypocaust_hil.rig.driver import Rigs
from hypocaust_hil.scenario.model import load_scenario
from hypocaust_hil.sim.simulation import Simulation
from tests.support import hypocaust, program, until
from tests.support.virtual_board import VirtualBoard

COLD_TANK = "days = 0.01\n[[tanks]]\nstart_c = 30\n"
OUTAGES = [
    {"kind": "broker-down", "at_h": 6, "for_h": 2},
    {"kind": "heater-link", "at_h": 19, "for_h": 0.5},
]
CRASHING = """
from hypocaust_firmware.control.base import Control
class CONTROL(Control):
    def step(self, view, demand):
        if view.now_ms > 600_000:
            raise KeyError("<bug>")
"""


@pytest.fixture(autouse=True)
def _interpreter():
    program("micropython")


@pytest.fixture
def scenario(tmp_path):
    path = tmp_path / "cold.toml"
    path.write_text(COLD_TANK)
    return path


def on_micropython(scenario):
    with Rigs() as rigs:
        summary = Simulation(scenario, drivers=rigs).run()
    assert summary["violations"] == rigs.violations() == []
    return summary


@pytest.mark.parametrize(
    ("name", "changes"), [("tapping", {"faults": OUTAGES}), ("rooms-winter", {"rooms.0.count": 3})]
)
def test_a_day_comes_out_the_same_as_in_the_simulator(name, changes):
    scenario = load_scenario(name, {"days": 1} | changes)
    hil, sim = on_micropython(scenario), Simulation(scenario).run()
    total_kwh = sim["energy_kwh"]["total"]
    assert hil["energy_kwh"] == pytest.approx(sim["energy_kwh"], abs=0.01 * total_kwh)
    print(name, *({key: run[key] for key in ("energy_kwh", "comfort")} for run in (hil, sim)))
    for key, figure in sim["comfort"].items():
        assert hil["comfort"][key] == (figure and pytest.approx(figure, rel=0.02))


@pytest.mark.parametrize(
    ("name", "changes"), [("tapping", {}), ("rooms-winter", {"rooms.0.count": 1})]
)
def test_a_day_without_a_broker_keeps_the_home_warm(name, changes):
    dark = {"days": 1, "faults": [{"kind": "broker-down", "at_h": 0, "for_h": 25}]}
    summary = on_micropython(load_scenario(name, dark | changes))
    assert summary["jobs"]["completed"] == 0
    if name == "tapping":
        assert summary["comfort"]["cold_litres_share"] == summary["comfort"]["missed_peaks"] == 0
    else:
        assert summary["comfort"]["room_error_k"] <= 1


@pytest.mark.parametrize(
    ("flags", "mode"), [([], "lockstep"), (["--live", "--speed", 200], "live")]
)
def test_the_command_names_its_interpreter_and_writes_junit(scenario, tmp_path, flags, mode):
    done = hypocaust("hil", scenario, "--json", "--junit", tmp_path / "out" / "junit.xml", *flags)
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    ask = ["micropython", "-c", "import sys; print(*sys.implementation.version[:3], sep='.')"]
    version = subprocess.run(ask, capture_output=True, text=True).stdout.strip()
    assert summary["interpreter"]["name"] == "micropython"
    assert summary["interpreter"]["version"] == version
    assert summary["interpreter"]["mode"] == mode
    assert summary["energy_kwh"]["resistance"] > 0
    suite = ElementTree.parse(tmp_path / "out" / "junit.xml").find("testsuite")
    assert (suite.get("failures"), len(suite.findall("testcase"))) == ("0", 9)


def test_a_crash_of_the_firmware_is_a_violation(scenario, tmp_path):
    (tmp_path / "crashing.py").write_text(CRASHING)
    flags = ["--control", tmp_path / "crashing.py", "--junit", tmp_path / "junit.xml"]
    done = hypocaust("hil", scenario, *flags)
    assert done.returncode == 1, done.stderr
    assert "tank-1 had a software reset" in done.stdout
    assert "<bug>" in ElementTree.parse(tmp_path / "junit.xml").find(".//failure").text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--device", "no-such-port"], "no-such-port does not exist"),
        (["--speed", 5], "add --live"),
        (["--junit", "."], "name a file"),
    ],
)
def test_bad_flags_are_explained(scenario, flags, message):
    done = hypocaust("hil", scenario, *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_board_on_a_serial_port_runs_the_scenario_with_its_real_outputs_off(scenario, tmp_path):
    firmware, values = Firmware(), wired({"id": "real", "kind": "tank", "control": "defab"})
    del values["broker"]
    values["dwell_ms"] = 1000  # for which the contactor stays open after a restart
    files = {f"a/{path}": data for path, data in firmware.bundle().files.items()}
    files |= {f"rescue/{path}": data for path, data in firmware.rescue().items()}
    files |= {"config.json": json.dumps(values).encode(), "main.py": firmware.main}
    image = image_of(files | {"boot.json": b"{}"}, "pico_w")
    with VirtualBoard(tmp_path / "board", values, image, start_c=60) as board:
        real = board.heater.bench
        until(lambda: real.switched.contactor, "the board's own firmware to run")
        levels, set_level = [], real.set_level
        real.set_level = lambda *change: (levels.append(change), set_level(*change))
        done = hypocaust("hil", scenario, "--device", board.port, "--json")
        assert done.returncode == 0, done.stderr
        assert {level for pin, level in levels if pin == str(real.pins["resistance"])} == {0}
        until(lambda: real.switched.contactor, "its own firmware to run again")
    summary = json.loads(done.stdout)
    assert summary["interpreter"]["mode"] == "device"
    expected = Simulation(load_scenario(scenario)).run()["energy_kwh"]["resistance"]
    assert summary["energy_kwh"]["resistance"] == pytest.approx(expected, rel=0.01)
    assert expected > 0.3


@pytest.mark.parametrize("rig", ["lockstep", "live"])
def test_a_heater_makers_own_test_runs_on_any_rig(tmp_path, rig):
    (tmp_path / "test_mine.py").write_text(
        "def test_my_tank(make_heater):\n"
        "    tank = make_heater('tank', start_c=30, volume_l=150)\n"
        "    tank.until(lambda: tank.outputs.resistance, within_s=6000)\n"
        "    tank.bench.raw = {'main': None, 'upper': None}\n"
        "    tank.until(lambda: 'no-reading' in tank.faults, within_s=6000)\n"
        "    assert not tank.outputs.resistance\n"
    )
    command = [sys.executable, "-m", "pytest", "-q", "--rig", rig]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout

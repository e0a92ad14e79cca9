"""docs/guides/deployment.md, run as written, and then the fleet that it made is updated."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

from hypocaust.install.enrol import kits
from hypocaust.install.firmware.uf2 import Uf2
from tests.support import ROOT, free_port, program, until
from tests.support.releases import release
from tests.support.virtual_board import VirtualBoard

GUIDE = (ROOT / "docs/guides/deployment.md").read_text()
WIFI = {"wifi": {"ssid": "Harbour", "key": "correct-horse"}}
TANK_1 = {"id": "tank-1", "kind": "tank"} | WIFI
TANK_2 = {"id": "tank-2", "kind": "tank", "chip": "pico_w", "resistance_w": 3000} | WIFI
BIN = Path(sys.executable).parent


class Machines(contextlib.ExitStack):
    """Each machine is a folder, each host is loopback, and we stand in for systemd."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.units, self.said = folder, {}, ""
        self.ports = {}
        self.callback(lambda: print(self.said))

    def localised(self, machine, text):
        root = self.folder / machine.replace(" ", "-").replace("'", "")
        for name in ("home", "units"):
            (root / name).mkdir(parents=True, exist_ok=True)
        host = "north" if "north" in text else "heat"
        text = re.sub(
            r"\b(8883|1883|847[01])\b",
            lambda port: str(self.ports.setdefault((host, port[0]), free_port())),
            text,
        )
        for theirs, ours in {
            "heat.example.org": "localhost",
            "north.example.org": "127.0.0.1",
            "time.example.org": "none",
            "0.0.0.0": "127.0.0.1",
            "/var/lib/hypocaust": root / "home",
            "/etc/systemd/system": root / "units",
            "/opt/hypocaust/bin": BIN,
            "/dev/ttyUSB0": self.folder / "board-1" / "serial",
            "--image tank-2.uf2": "--loopback --image tank-2.uf2",
            "enrol heaters.csv": "enrol heaters.csv --set board_boot_s=5 --set board_shutdown_s=1",
            "sudo -u hypocaust ": "",
            "sudo ": "",
        }.items():
            text = text.replace(theirs, str(ours))
        assert "example" not in text.replace(str(self.folder), "")
        return text

    def environment(self, machine):
        home = self.localised(machine, "/var/lib/hypocaust")
        return os.environ | {"HYPOCAUST_HOME": home, "HYPOCAUST_HARDWARE": "false"}

    def run(self, machine, line, status=0):
        if units := re.fullmatch("sudo systemctl enable --now (.*)", line):
            for name in units[1].split():
                self.start(machine, name)
            return None
        began_s = time.monotonic()
        done = subprocess.run(
            ["bash", "-e", "-c", self.localised(machine, line)],
            cwd=self.folder,
            env=self.environment(machine),
            capture_output=True,
            text=True,
        )
        self.said += f"$ {line}  # {time.monotonic() - began_s:.0f} s\n{done.stdout}{done.stderr}"
        assert done.returncode == status, f"{line}\n{done.stdout}{done.stderr}"
        return done.stdout

    def start(self, machine, name):
        unit = Path(self.localised(machine, f"/etc/systemd/system/{name}.service")).read_text()
        command = self.localised(machine, re.search("ExecStart=(.*)", unit)[1])
        with open(self.folder / f"{name}.log", "w") as log:
            process = self.units[name] = subprocess.Popen(
                shlex.split(command), env=self.environment(machine), stdout=log, stderr=log
            )
        self.callback(lambda: print(f"--- {name}\n{self.log(name)[-2000:]}"))
        self.callback(process.wait)
        self.callback(process.terminate)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def json(self, line, status=0):
        return json.loads(self.run("coordinator", f"hypocaust {line} --json", status))


def follow_the_guide(machines, board):
    inventory = re.search(r"```csv\n(.*?)```", GUIDE, re.S)[1]
    (machines.folder / "heaters.csv").write_text(machines.localised("coordinator", inventory))
    for block in re.findall(r"```sh\n(.*?)```", GUIDE, re.S):
        where, *lines = block.splitlines()
        for line in lines:
            if commissioning := line.startswith("hypocaust commission"):
                board.rewire(TANK_1, speed=125, start_c=20)
                board.heater.vessel.draw(50, l_per_min=100)
            machines.run(where.removeprefix("# on the "), line)
            if commissioning:
                board.rewire(TANK_1, start_c=30)
            if "--image" in line:  # it joins the site, whose broker started before it was enrolled
                pages = Uf2.parse((machines.folder / "tank-2.uf2").read_bytes()).pages
                image = b"".join(pages.values())
                machines.enter_context(VirtualBoard(machines.folder / "board-2", TANK_2, image))


def outcomes(report):
    return {each["id"]: each["outcome"] for each in report["heaters"]}


@pytest.mark.timeout(900)
def test_the_guide_leads_from_nothing_to_a_secured_fleet_that_can_be_updated(tmp_path):
    for needed in ("curl", "bwrap", "mosquitto"):
        program(needed)
    with Machines(tmp_path) as machines:
        first = machines.enter_context(VirtualBoard(tmp_path / "board-1", TANK_1))
        follow_the_guide(machines, first)
        assert re.search(r"warm from \d", machines.said)
        assert re.search(r"tank-1 .* duty-cycling +model +none", machines.said)
        (sheet,) = tmp_path.glob("coordinator/home/provision/sheets/tank-1-*.txt")
        assert "Result:   PASS" in sheet.read_text()
        assert "as heater.tank-1" in machines.log("hypocaust-broker")
        until(lambda: "as heater.tank-2" in machines.log("hypocaust-site-broker"), "tank-2", 120)

        crashing = release(tmp_path / "crashing", "6.6", {"controller.py": "1 / 0"})
        report = machines.json(f"rollout --firmware {crashing} --prove-s 1", status=1)
        assert report["halted"]
        assert outcomes(report) == {"tank-1": "rolled-back", "tank-2": "not-tried"}
        assert "ZeroDivisionError" in report["heaters"][0]["reason"]

        sound = release(tmp_path / "sound", "7.0")
        report = machines.json(f"rollout --firmware {sound} --prove-s 1 --waves 100%")
        assert outcomes(report) == {"tank-1": "updated", "tank-2": "updated"}
        assert machines.json("set tank-1")["target_mc"] == 65_000

        secrets = re.findall(
            r'"(?:password|update_key|token|key)": "(.+)"',
            (tmp_path / "coordinator/home/provision/registry.json").read_text(),
        )
        machines.run("coordinator", "hypocaust revoke tank-2")
        site_log = "hypocaust-site-broker"
        until(
            lambda: "not authorised" in machines.log(site_log).split("as heater.tank-2")[-1], "it"
        )
        machines.run("coordinator", "hypocaust revoke north")
        until(lambda: "401 Unauthorized" in machines.log(site_log), "the site's token to end")
        until(lambda: "not authorised" in machines.log("hypocaust-broker"), "its login to end")

        printed = machines.said + "".join(map(machines.log, machines.units))
        assert len(secrets) > 8
        assert not [secret for secret in secrets if secret in printed]

        for process in machines.units.values():
            process.terminate()
        # The agent has asked for its computer to be shut down, before its controller's update.
        statuses = dict.fromkeys(machines.units, 0) | {"hypocaust-agent": 75}
        assert {name: each.wait(60) for name, each in machines.units.items()} == statuses
        assert len(machines.units) == 5


def test_systemd_accepts_the_units(tmp_path):
    units = []
    for unit in (Path(kits.__file__).parent / "systemd").iterdir():
        units.append(tmp_path / unit.name)
        units[-1].write_text(unit.read_text().replace("/opt/hypocaust/bin", str(BIN)))
    done = subprocess.run(
        [program("systemd-analyze"), "verify", *units], capture_output=True, text=True
    )
    assert len(units) == 5
    assert done.returncode == 0
    assert "hypocaust" not in done.stderr

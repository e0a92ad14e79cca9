"""`hypocaust heat`, as the owner of a PC and a thermometer runs it."""

import json
import os
import re
import signal
import subprocess
import sys
import sysconfig
import tomllib

import httpx
import psutil
import pytest

from hypocaust.base.home import Home
from hypocaust.client import Client
from tests.support import ROOT, free_port, hypocaust, listening, program, until
from tests.support.agent import alive
from tests.support.heat import COUNTER, TOPIC, Heat, Office
from tests.support.home_assistant import command, state
from tests.support.pulls import Listener
from tests.support.services import Services


@pytest.fixture
def installed(tmp_path):
    """The command of a wheel, in an environment that has this one's libraries and no checkout."""
    place, environment = tmp_path / "wheel", tmp_path / "environment"
    steps = (
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", place],
        [sys.executable, "-m", "venv", "--without-pip", environment],
    )
    for step in steps:
        subprocess.run(step, cwd=ROOT, check=True, capture_output=True)
    install = [program("uv"), "pip", "install", "--offline", "--no-cache", "--no-deps", "--python"]
    subprocess.run([*install, environment, *place.iterdir()], check=True, capture_output=True)
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return [environment / "bin/hypocaust"]


def clock_of(sysfs):
    """Files like cpufreq's, under a ceiling that the owner has lowered."""
    for cpu in os.sched_getaffinity(0):
        (sysfs / f"devices/system/cpu/cpu{cpu}").mkdir(parents=True)
        (sysfs / f"devices/system/cpu/cpu{cpu}/cpufreq").symlink_to(sysfs / "policy")
    (sysfs / "policy").mkdir()
    for name, khz in (("cpuinfo_min", 400_000), ("cpuinfo_max", 4_000_000)):
        (sysfs / f"policy/{name}_freq").write_text(f"{khz}\n")
    (ceiling := sysfs / "policy/scaling_max_freq").write_text("3000000\n")
    return ceiling


def test_one_command_regulates_a_program_through_all_that_befalls_it(
    installed, tmp_path, mosquitto
):
    flags = "--target", 20, "--cores", 1, "--silence-s", 6, "--name", "office"
    thermometer = "--thermometer", f"{mosquitto.url}/{TOPIC}"
    with (
        Office(mosquitto, start_c=19) as room,
        Heat(tmp_path, *thermometer, *flags, "--", *COUNTER, command=installed) as heat,
    ):
        heat.says(r"Heat +up to \d+ W with 1 CPU")
        heat.runs()
        counter = heat.count()[0]
        assert os.sched_getscheduler(counter.pid) == os.SCHED_IDLE and counter.nice() == 19

        def warmed():
            room.pass_time(300 * (counter.status() != psutil.STATUS_STOPPED))
            return room.air_c >= 19.96

        until(warmed, "the program to warm the room", 300)
        # A log gets a new line only after 0.3 K or 15 %, so its last may be from a little before.
        heat.says(r"(19\.[89]|20\.\d) C  target 20 C  \d+ W  python\S* at [1-5]?\d %")
        until(lambda: counter.status() == psutil.STATUS_STOPPED, "a stop between its bursts")
        heat.runs()

        while room.air_c < 21:  # the sun
            room.pass_time(400)
        heat.rests()
        paused_at = heat.count()[1]
        while room.air_c > 18:
            room.pass_time(0, outdoor_c=-10)
        heat.runs()
        assert heat.count()[0] == counter and heat.count()[1] > paused_at

        with Client() as client:
            job = client.submit(["sh", "-c", f"test -e {tmp_path}/count || exec sleep 600"])
            heat.says(r"jobs on 1 CPU at \d+ %, python\S* paused")
            heat.rests()
            assert client.job(job.id).running  # so it could not see the owner's folder
            client.cancel(job.id)
        heat.runs()

        room.reporting, seen = False, len(heat.log)
        heat.says(r"stopped: the thermometer's last reading is \w+ old, and 6s is the limit", seen)
        heat.rests()
        mosquitto.kill()
        heat.says("no link", seen)
        mosquitto.start()
        room.reporting = True
        heat.says("the heating goes on", seen)
        heat.runs()
        assert heat.count()[0] == counter

        with Listener(mosquitto.url, "#") as assistant:  # all of it was told afresh
            topic = "homeassistant/climate/hypocaust-office/heater/config"
            config = json.loads(until(lambda: assistant.heard.get(topic), "the thermostat"))
            patch = command(config["temperature_command_template"], 21.5)
            assistant.client.publish(config["temperature_command_topic"], patch)
            heat.says("target 21.5 C")
            pull = config["temperature_state_topic"]
            shown = config["temperature_state_template"]
            until(lambda: state(shown, assistant.heard[pull]) == "21.5", "Home Assistant to see it")
            assert hypocaust("set", "office", "--target", "22").returncode == 0
            heat.says("target 22 C")
            page = heat.says(r"Page +(\S+)")[1]
            assert httpx.get(page).status_code == 200

            family = psutil.Process(heat.process.pid).children(recursive=True)
            heat.process.send_signal(signal.SIGKILL)
            until(lambda: not alive(family), "the program to end with it")
            online = config["availability_topic"]
            until(lambda: assistant.heard[online] == b"false", "Home Assistant to miss it")
        assert mosquitto.password not in heat.log and "hyp_" not in heat.log
        assert "Traceback" not in heat.log


def test_after_sigkill_the_program_saves_its_state_and_the_clock_is_put_back(tmp_path):
    ceiling = clock_of(tmp_path / "sys")
    (room := tmp_path / "room").write_text("20.1\n")
    flags = "--thermometer", room, "--sysfs", tmp_path / "sys", "--no-yield-to-owner"
    with Heat(tmp_path, *flags, "--", *COUNTER, env={"HYPOCAUST_SECRET": "hush"}) as heat:
        heat.runs()
        until(lambda: int(ceiling.read_text() or 4e6) < 2_000_000, "a slower clock")
        counter = heat.count()[0]
        heat.process.kill()
        until(lambda: not alive([counter]), "the program to end")
        until(lambda: ceiling.read_text().strip() == "3000000", "the clock to be put back")
    assert int((tmp_path / "saved").read_text()) > 3
    assert "hush" not in (tmp_path / "variables").read_text()


def test_a_program_in_the_background_ends_even_if_its_warden_is_killed_too(tmp_path):
    (room := tmp_path / "room").write_text("17")
    flags = "--thermometer", room, "--poll-s", 0.2, "--no-yield-to-owner"
    daemon = "sh", "-c", 'sleep 600 & setsid "$@" & exit', "sh", *COUNTER
    with Heat(tmp_path, *flags, "--", *daemon) as heat:
        heat.runs()
        room.write_text("23")
        heat.rests()  # so the warden has found it
        family = psutil.Process(heat.process.pid).children(recursive=True)
        assert "sleep" in [each.name() for each in family]
        heat.process.send_signal(signal.SIGSTOP)
        heat.count()[0].parent().kill()
        heat.process.kill()
        until(lambda: not alive(family), "all of the program to end")


def test_boinc_keeps_its_identity_through_pauses_and_a_restart(tmp_path):
    """It has a network of its own, with only loopback, so its identity is a random number."""
    (folder := tmp_path / "boinc").mkdir()
    (room := tmp_path / "room").write_text("17")
    libraries = os.pathsep.join(map(str, (ROOT / ".tools/debian/usr/lib").glob("*-linux-*")))
    offline = program("bwrap"), "--dev-bind", "/", "/", "--unshare-net"
    boinc = program("boinc"), "--dir", folder, "--no_gpus", "--skip_cpu_benchmarks"
    flags = "--thermometer", room, "--poll-s", 0.2, "--no-yield-to-owner"
    words = *flags, "--", *offline, "--setenv", "LD_LIBRARY_PATH", libraries, *boinc
    log, identities = Home.find().path / "heat/program.log", []
    for start in (1, 2):
        with Heat(tmp_path, *words) as heat:
            heat.says("bwrap at 100 %")
            until(
                lambda n=start: log.exists() and log.read_text().count("Initialization comp") == n,
                "BOINC to start",
            )
            family = psutil.Process(heat.process.pid).children(recursive=True)
            (client,) = [each for each in family if each.name() == "boinc"]
            for _ in range(3 - start):
                room.write_text("23")
                heat.rests(client)
                room.write_text("17")
                until(lambda c=client: c.status() != psutil.STATUS_STOPPED, "BOINC to resume")
            room.write_text("23")
            heat.rests(client)
            heat.stop()
            room.write_text("17")
            assert not alive([client])
        identities += re.findall(r"<host_cpid>(\w{32})<", (folder / "client_state.xml").read_text())
        assert log.read_text().count("Starting BOINC client") == start
        assert log.read_text().count("Exiting") == start  # of its own accord, though it was paused
    assert len(identities) == 2 and identities[0] == identities[1]


def test_with_a_kit_it_takes_a_fleets_jobs_and_heats_on_when_the_fleet_is_away(tmp_path, home):
    ports, folder = [free_port() for _ in range(3)], Home(home).provision
    broker = "--port", ports[0], "--local-port", ports[1], "--api-port", ports[2]
    for arguments in (
        ["broker", "--host", "127.0.0.1", *broker],
        ["enrol", "office", "--kind", "pc", "--set", "cores=1"],
    ):
        done = hypocaust(*arguments)
        assert done.returncode == 0, done.stderr
    assert {kit.name for kit in (folder / "kits/office").iterdir()} == {"household", "pc"}
    (room := tmp_path / "room").write_text("17")
    flags = "--config", folder / "kits/office/pc/heat.toml", "--thermometer", room, "--poll-s", 0.2
    own = {"HYPOCAUST_HOME": str(tmp_path / "own")}
    with (
        Services(tmp_path) as services,
        Heat(tmp_path, *flags, "--no-yield-to-owner", "--", *COUNTER, env=own) as heat,
    ):
        heat.says("no link to the fleet")
        heat.runs()
        fleets = subprocess.Popen([program("mosquitto"), "-c", folder / "mosquitto/mosquitto.conf"])
        services.callback(fleets.wait)
        services.callback(fleets.kill)
        until(lambda: listening(ports[1]), "the fleet's broker")
        options = tomllib.loads((folder / "serve.toml").read_text())["serve"]
        options |= {key: folder / options[key] for key in ("tls_cert", "tls_key")}
        serve = services.serve(**options)
        (data := tmp_path / "data").write_text("from the fleet")
        ran = hypocaust("submit", "--input", data, "--wait", "--", "cat", "data")
        assert (ran.returncode, ran.stdout.strip()) == (0, "from the fleet"), ran.stderr
        assert hypocaust("set", "office", "--target", "21").returncode == 0

        seen = len(heat.log)
        serve.kill()
        fleets.kill()
        heat.says("no link to the fleet", seen)
        room.write_text("23")
        heat.rests()
        room.write_text("19")
        heat.says(r"19\.0 C  target 21 C", seen)
        heat.runs()
        heat.stop()
    assert not (tmp_path / "own/hypocaust.db").exists()

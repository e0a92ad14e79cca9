"""The kit's unit and agent.toml, with the agent as an unprivileged user."""

import asyncio
import json
import os
import shutil
import subprocess
import tomllib

import pytest
import tomli_w

from tests.support import hypocaust
from tests.support.agent import HEATER, bench_in
from tests.support.links import eventually
from tests.support.linux_board import CORE_W, FULL_KHZ, IDLE_W, USER_ID, LinuxBoard

CHECK = "hypocaust agent --config /var/lib/hypocaust/kit/agent.toml --check --json"


def install(board, home, **addresses):
    cells = ("--set", "cores=1", "--set", "idle_w=40", "--set", "heat_line=gpio 17 low")
    hypocaust("enrol", HEATER, "--kind", "tank", *cells, env={"HYPOCAUST_HOME": str(home)})
    kit = shutil.copytree(home / f"provision/kits/{HEATER}/board-0", board.home / "kit")
    table = tomllib.loads((kit / "agent.toml").read_text())["agent"] | addresses
    del table["ca"]
    (kit / "agent.toml").write_text(tomli_w.dumps({"agent": table}))
    for path in (kit, *kit.iterdir()):
        os.chown(path, USER_ID, USER_ID)


async def failing(board):
    done = await asyncio.to_thread(subprocess.run, board.command(CHECK), stdout=subprocess.PIPE)
    failed = [each for each in json.loads(done.stdout)["checks"] if each["result"] == "fail"]
    assert done.returncode == bool(failed) and all(each["mend"] for each in failed)
    return [each["part"] for each in failed]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can lay out what belongs to root")
@pytest.mark.timeout(600)
async def test_the_unit_gives_the_agent_its_clock_meter_and_line_and_jobs_none(tmp_path, mosquitto):
    async with bench_in(tmp_path, mosquitto.url) as bench:
        with LinuxBoard(tmp_path / "board") as board:
            install(board, tmp_path / "home", broker=mosquitto.url, site=bench.url)
            assert await failing(board) == ["dvfs", "meter", "line"]  # as a boot leaves them

            board.start()
            await eventually(lambda: bench.assign() or bench.reports, "the first report", 120)
            has = bench.reports[-1].equipment
            assert (has.slowed_by, has.metered_by, has.core_pm > 0) == ("cpufreq", "rapl", True)
            curve = json.loads((board.home / f"agent/{HEATER}.0/measured.json").read_text())[
                "curve"
            ]
            truth = {"idle_w": IDLE_W, "core_w": CORE_W, "power_exponent": 2}
            assert curve == pytest.approx(truth, rel=0.5)  # the kit says 40, 100 and 1

            ceiling = "/sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq"
            job = await bench.run(f"echo 1 > {ceiling}; ls /dev/gpiochip0 /sys/class; sleep 1")
            assert "Read-only" in job.stderr and job.stderr.count("No such file") == 2
            assert job.source == "rapl" and job.energy_j > 0
            assert bench.reports[-1].measured_pm == has.core_pm  # since the inventory states none
            assert 0.9 * has.core_pm <= job.work_ms <= 1.1 * has.core_pm * job.elapsed_ms / 1000

            assert await failing(board) == []
            for part, file in {
                "dvfs": board.ceiling,
                "meter": board.counter,
                "line": board.chip,
            }.items():
                os.chown(file, 0, 0)
                assert await failing(board) == [part]
                os.chown(file, USER_ID, 0)

            bench.throttle["lease_ms"] = 300
            bench.renew()
            bench.throttle = None
            for level, cores in ((0, 1), (1, 0)):
                board.set_line(17, level)
                await eventually(lambda n=cores: bench.loads[-1].filling == n, "the line's heat")

            bench.throttle = {"speed_pm": [500], "lease_ms": 30_000, "fill": 1}
            await eventually(lambda: board.ceiling.read_text() == "1000000\n", "half the clock")
            board.kill()
            assert board.ended() != 0 and int(board.ceiling.read_text()) == FULL_KHZ
            assert not (board.folder / "run/asked").exists()

            bench.throttle["off"] = 1
            board.start()
            assert await asyncio.to_thread(board.ended) == 75
            await eventually(lambda: bench.loads[-1].down, "its answer")
            assert (board.folder / "run/asked").read_text() == "--no-block poweroff\n"

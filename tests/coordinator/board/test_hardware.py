"""The clock and the wattmeters, against files laid out as the kernel lays out sysfs."""

import asyncio
import subprocess
import sys

import pytest

from hypocaust.base.errors import BadInput
from hypocaust.board.cpufreq import Cpufreq
from hypocaust.board.heat_line import HeatLine
from hypocaust.board.instruments import find_wattmeter
from hypocaust.board.options import usable_cpus
from hypocaust.core.agent.events import Measured, Used
from tests.support import until
from tests.support.links import eventually


def lay(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        (folder / name).write_text(f"{value}\n")
    return folder


def clock(sysfs, cpu=0, **more):
    limits = {"cpuinfo_min_freq": 600, "cpuinfo_max_freq": 2000, "scaling_max_freq": 2000}
    return (
        lay(sysfs / f"devices/system/cpu/cpu{cpu}/cpufreq", **limits, **more) / "scaling_max_freq"
    )


def zone(sysfs, number, name, energy_uj):
    folder = sysfs / f"class/powercap/intel-rapl:{number}"
    lay(folder, name=name, energy_uj=energy_uj, max_energy_range_uj=100_000_000)


@pytest.mark.parametrize(("speed_pm", "khz"), [(1000, 2000), (600, 1500), (500, 1000), (10, 600)])
def test_the_clock_is_the_slowest_that_gives_the_speed(tmp_path, speed_pm, khz):
    ceiling = clock(tmp_path, scaling_available_frequencies="2000 1500 1000 600")
    assert Cpufreq(tmp_path, [0]).limit(speed_pm) == khz // 2
    assert int(ceiling.read_text()) == khz


def test_without_a_clock_on_every_cpu_duty_cycling_does_it_all(tmp_path):
    ceiling = clock(tmp_path)
    assert Cpufreq(tmp_path, [0, 1]).limit(500) == 1000
    failing = Cpufreq(tmp_path, [0])
    ceiling.unlink()
    ceiling.mkdir()
    assert failing.limit(500) == 1000 and not failing.available


def test_rapl_wraps_and_counts_nothing_twice(tmp_path):
    zone(tmp_path, "0", "package-0", 90_000_000)
    zone(tmp_path, "0:0", "core", 0)
    meter = find_wattmeter(tmp_path, None, rest_w=3)
    assert meter.read_j(10) is None
    zone(tmp_path, "0", "package-0", 30_000_000)
    zone(tmp_path, "0:0", "core", 25_000_000)
    assert meter.read_j(12) == 40 + 2 * 3
    zone(tmp_path, "0", "package-0", "")
    assert meter.read_j(13) == 3
    zone(tmp_path, "0", "package-0", 50_000_000)
    assert meter.read_j(14) == 20 + 3  # a missed reading loses nothing
    assert meter.read_j(17) is None  # a counter that stands still measures nothing


def test_a_hwmon_sensor_is_used_only_when_named(tmp_path):
    lay(tmp_path / "class/hwmon/hwmon3", name="ina226", power1_input=42_500_000)
    assert find_wattmeter(tmp_path, None, 0) is None
    meter = find_wattmeter(tmp_path, "ina226", 0)
    assert (meter.read_j(0), meter.read_j(2)) == (None, 85)
    with pytest.raises(BadInput, match="this board has ina226"):
        find_wattmeter(tmp_path, "ina219", 0)


def test_an_unreadable_line_asks_for_no_heat_and_says_so(tmp_path, caplog):
    lay(tmp_path, high=1, low=0, noise="x")
    names = ("high", "low", "low low", "noise", "gone", "gone low")
    on = [name for name in names if HeatLine(f"{tmp_path}/{name}", tmp_path).is_on()]
    assert on == ["high", "low low"]
    assert [record.levelname for record in caplog.records] == ["ERROR"] * 3


def test_the_ceiling_that_was_found_is_never_passed_and_is_put_back_after_a_kill(tmp_path):
    (ceiling := clock(tmp_path)).write_text("1600\n")
    code = f"""
from pathlib import Path
from hypocaust.board.cpufreq import Cpufreq
clock = Cpufreq(Path({str(tmp_path)!r}), [0])
print(clock.limit(500), flush=True)
input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as agent:
        assert (agent.stdout.readline(), ceiling.read_text()) == (b"500\n", "800\n")
        agent.kill()
    until(lambda: ceiling.read_text() == "1600\n", "the ceiling to return")


async def test_a_board_pins_slows_and_weighs_its_jobs(drive, tmp_path):
    sysfs = tmp_path / "sys"
    ceiling, *_ = [clock(sysfs, cpu) for cpu in usable_cpus()]
    sensor = lay(sysfs / "class/hwmon/hwmon0", name="ina226", power1_input=42_000_000)
    board = await drive(hardware=True, sysfs=sysfs, hwmon="ina226", idle_w=4, core_w=10)
    busy = board.start("nproc; while :; do :; done", speed_pm=400)
    lazy = board.start("sleep 600", speed_pm=400, core=1)
    assert int(ceiling.read_text()) == 800

    def latest():
        return (board.heard(Measured) or [Measured(0, "meter")])[-1]

    def used_j(id):
        return sum(used.attempts_j.get(id, 0) for used in board.heard(Used))

    await eventually(lambda: used_j(busy) > 5 * used_j(lazy) and latest().power_w, "the shares")
    assert (latest().power_w, latest().source) == (pytest.approx(42), "hwmon")
    (sensor / "power1_input").unlink()
    await eventually(lambda: latest().source == "model", "the model to stand in")
    await eventually(lambda: 4 <= latest().power_w < 4 + 2 * 10 * 0.4, "under two busy cores")
    assert board.chunks[0].text == "1\n"
    board.task.cancel()
    await asyncio.wait([board.task])
    assert int(ceiling.read_text()) == 2000

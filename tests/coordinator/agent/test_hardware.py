"""The clock and the wattmeters, against files laid out as the kernel lays out sysfs."""

import asyncio

import pytest

from hypocaust.agent.cpufreq import Cpufreq
from hypocaust.agent.events import Measured
from hypocaust.agent.instruments import find_wattmeter, line_is_high
from hypocaust.agent.options import usable_cpus
from hypocaust.errors import BadInput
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
    assert meter.read_w(10) is None
    zone(tmp_path, "0", "package-0", 30_000_000)
    zone(tmp_path, "0:0", "core", 25_000_000)
    assert meter.read_w(12) == 20 + 3
    zone(tmp_path, "0", "package-0", "")
    assert meter.read_w(14) is None


def test_a_hwmon_sensor_is_used_only_when_named(tmp_path):
    lay(tmp_path / "class/hwmon/hwmon3", name="ina226", power1_input=42_500_000)
    assert find_wattmeter(tmp_path, None, 0) is None
    assert find_wattmeter(tmp_path, "ina226", 0).read_w(0) == 42.5
    with pytest.raises(BadInput, match="this board has ina226"):
        find_wattmeter(tmp_path, "ina219", 0)


def test_an_unreadable_line_asks_for_no_heat(tmp_path):
    lay(tmp_path, high=1, low=0, noise="x")
    assert [name for name in ("high", "low", "noise", "gone") if line_is_high(tmp_path / name)] == [
        "high"
    ]


async def test_a_board_pins_slows_and_weighs_its_jobs(drive, tmp_path):
    sysfs = tmp_path / "sys"
    ceiling, *_ = [clock(sysfs, cpu) for cpu in usable_cpus()]
    sensor = lay(sysfs / "class/hwmon/hwmon0", name="ina226", power1_input=42_000_000)
    board = await drive(hardware=True, sysfs=sysfs, hwmon="ina226", idle_w=4, core_w=10)
    busy = board.start("nproc; while :; do :; done", speed_pm=400)
    lazy = board.start("sleep 600", speed_pm=400, core=1)
    assert int(ceiling.read_text()) == 800

    def latest():
        return (board.heard(Measured) or [Measured(0, "meter", {busy: 0, lazy: 0})])[-1]

    await eventually(lambda: latest().weights[busy] > 5 * latest().weights[lazy], "the weights")
    assert (latest().power_w, latest().source) == (42, "hwmon")
    (sensor / "power1_input").unlink()
    await eventually(lambda: latest().source == "model", "the model to stand in")
    assert 4 <= latest().power_w < 4 + 2 * 10 * 0.4  # less than two busy cores
    assert board.chunks[0].text == "1\n"
    board.task.cancel()
    await asyncio.wait([board.task])
    assert int(ceiling.read_text()) == 2000

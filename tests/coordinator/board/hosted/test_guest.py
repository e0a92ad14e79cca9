"""How a PC's controller treats its owner, its chips and its thermometer's silences."""

import pytest

from hypocaust.board.hosted.machine import Machine
from hypocaust.board.hosted.manners import Circumstances, Manners, Restraint
from hypocaust.board.hosted.pc import PC_INSTALLATION, PC_SETTINGS
from hypocaust_firmware.wire.fields import NO_CLASS
from hypocaust_hil.sim.driver import CoreDriver

HOUR_S = 3600


class Pc:
    """Rated at 300 W. It draws `true_w` flat out, and its chip follows that within seconds."""

    def __init__(self, air_c=15, true_w=300, k_per_w=0.1, **manners):
        values = PC_INSTALLATION | {"id": "pc", "cores": 10, "core_w": 26, "idle_w": 40}
        self.sent, self.now_ms, self.busy = {}, 0, 0
        self.driver = CoreDriver(values, PC_SETTINGS, self.sent.__setitem__)
        self.driver.boot(1_767_571_200)
        self.core = self.driver.controller
        self.core.guest.manners = self.manners = Manners(self.driver.config, **manners)
        self.power_w, self.chip_c, self._true_w, self._k_per_w = 40, 30, true_w, k_per_w
        self.report(air_c)

    def report(self, air_c):
        self.core.hear(self.now_ms, "probe", {"temp_mc": round(air_c * 1000)})

    def run(self, seconds, step_s=1):
        seen = []
        for _ in range(0, seconds, step_s):
            self.now_ms += 1000 * step_s
            self.driver.tick(self.now_ms, None, None, round(self.chip_c * 1000))
            throttle = self.sent["throttle"]
            self.jobs_pm, self.program_pm = throttle["speed_pm"][0], throttle["fill_pm"]
            self.program_pm *= throttle["fill"]
            share = (self.jobs_pm * self.busy + self.program_pm * (10 - self.busy)) / 10_000
            self.power_w = round(40 + (self._true_w - 40) * share)
            self.chip_c += (25 + self._k_per_w * self.power_w - self.chip_c) / 4
            load = {"board": 0, "busy": self.busy, "power_w": self.power_w}
            self.core.hear(self.now_ms, "load", load)
            seen.append((self.power_w, self.chip_c))
        return list(zip(*seen, strict=True))


def test_on_battery_nothing_runs_or_starts():
    pc = Pc()
    pc.manners.circumstances = Circumstances(on_battery=True)
    assert set(pc.run(60)[0]) == {40} and pc.sent["pull"]["accepts"] == NO_CLASS
    pc.manners.circumstances = Circumstances()
    assert pc.run(1)[0] == (300,)


@pytest.mark.parametrize(("owner_pm", "program_pm"), [(200, 1000), (600, 400), (1000, 100)])
def test_it_leaves_its_owner_what_the_owner_uses(owner_pm, program_pm):
    pc = Pc()
    pc.manners.circumstances = Circumstances(owner_pm=owner_pm)
    pc.run(2)
    assert pc.program_pm == program_pm


def test_a_poorly_cooled_chip_is_held_near_its_limit_without_a_fault():
    pc = Pc(k_per_w=0.3, chip_mc=75_000)  # flat out it would reach 115 C
    watts, chips_c = pc.run(900)
    assert max(chips_c) < 95 and max(chips_c[60:]) < 78 and min(watts[60:]) > 100
    assert pc.manners.restraint == Restraint.CHIP and not pc.core.faults


@pytest.mark.parametrize("true_w", [180, 300, 600])
def test_a_ceiling_holds_by_the_watts_measured_whatever_the_rating(true_w):
    watts, _ = Pc(true_w=true_w, most_w=150).run(300)
    assert max(watts[10:]) <= 150 and min(watts[200:]) > 135


def test_one_that_takes_no_jobs_heats_on_and_promises_none_a_start():
    pc = Pc()
    pc.core.draining = True
    assert pc.run(2)[0] == (300, 300)
    assert (pc.sent["pull"]["accepts"], pc.sent["pull"]["forecast_j"]) == (NO_CLASS, [])


def test_jobs_get_the_heat_before_the_program():
    pc = Pc(air_c=20)
    pc.run(2)
    before_w, pc.busy = pc.power_w, 2
    pc.run(2)
    assert (pc.jobs_pm, pc.program_pm, pc.power_w) == (1000, 250, before_w)
    pc.core.guest.gpu_taken = True
    pc.run(2)
    assert (pc.jobs_pm, pc.program_pm) == (400, 0)
    pc.busy, pc.core.guest.gpu_taken = 8, False
    pc.run(2)
    assert (pc.jobs_pm, pc.program_pm, pc.power_w) == (500, 0, before_w)


@pytest.mark.parametrize(("second_c", "hours"), [(15, 3), (15.1, 24)])
def test_silence_stops_the_heat_and_a_warm_chip_does_not_stand_in(second_c, hours):
    pc = Pc()
    pc.report(second_c)
    assert set(pc.run(hours * HOUR_S - 60, step_s=60)[0]) == {300}
    if second_c != 15:  # it may only have had nothing to report
        assert set(pc.run(3 * HOUR_S, step_s=60)[0]) == {40} and not pc.core.faults
    assert set(pc.run(HOUR_S, step_s=60)[0]) == {40} and pc.core.faults == ("no-reading",)
    pc.report(15)
    assert pc.run(1)[0] == (300,) and not pc.core.faults


def test_a_thermometer_that_repeats_one_value_for_a_day_is_tried_by_a_rest():
    pc = Pc()

    def hours(count, air_c):
        return [pc.report(air_c) or pc.run(HOUR_S, step_s=60)[0][-1] for _ in range(count)]

    assert hours(23, 15) == [300] * 23
    assert hours(3, 15)[1:] == [40, 40] and "frozen-probe" in pc.core.faults
    assert hours(1, 14.9) == [300] and not pc.core.faults


def test_following_a_remote_thermometer_is_no_fault_since_it_has_no_other():
    pc = Pc()
    patch = {"id": "a", "expires_s": 2**53, "changes": {"remote_probe": True}}
    pc.core.hear(pc.now_ms, "set", patch)
    assert set(pc.run(2 * HOUR_S, step_s=60)[0]) == {300}
    assert pc.core.view.settings["remote_probe"] and not pc.core.faults


def lay_out(sysfs, files):
    for name, text in files.items():
        (sysfs / name).parent.mkdir(parents=True, exist_ok=True)
        (sysfs / name).write_text(f"{text}\n")


def test_the_machines_chips_battery_and_watts_are_found(tmp_path, monkeypatch):
    lay_out(tmp_path / "bin", {"nvidia-smi": "#!/bin/sh\necho '71, 220.00'; echo '40, [N/A]'"})
    (tmp_path / "bin/nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    files = {"hwmon/hwmon0/name": "nvme", "hwmon/hwmon0/temp1_input": 99_000}
    files |= {"hwmon/hwmon1/name": "coretemp", "hwmon/hwmon1/temp1_input": 64_000}
    files |= {"powercap/intel-rapl:0/name": "package-0"}
    files |= {"powercap/intel-rapl:0/constraint_0_power_limit_uw": 4_095_000_000}
    files |= {"powercap/intel-rapl:0/constraint_0_max_power_uw": 65_000_000}
    files |= {"power_supply/mouse/scope": "Device", "power_supply/mouse/status": "Discharging"}
    lay_out(tmp_path / "class", files)
    machine = Machine(tmp_path)
    rating = machine.rating()
    assert (machine.hottest_mc(), rating.cpus_w, rating.gpus_w) == (71_000, 65, 220)
    assert not machine.circumstances().on_battery
    lay_out(tmp_path / "class/power_supply", {"BAT0/type": "Battery", "BAT0/status": "Discharging"})
    assert machine.circumstances().on_battery
    lay_out(tmp_path / "class/power_supply", {"AC/type": "Mains", "AC/online": 1})
    assert not machine.circumstances().on_battery

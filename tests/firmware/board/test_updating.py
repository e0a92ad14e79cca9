"""Updates of the whole firmware, from main.py, in a heap that has no room to spare."""

import json
import shutil
import tarfile
from pathlib import Path

from hypocaust.install.firmware.bundle import Firmware
from hypocaust.install.rollout.waves import Rollout, Target
from hypocaust.wire.codec import decode
from hypocaust.wire.update import Status
from hypocaust_firmware.wire import update
from hypocaust_hil.rig.bench import Switched, frame_of
from hypocaust_hil.rig.targets import Interpreter
from tests.firmware.board.test_endurance import HEAP_KB
from tests.support.releases import release

KEY = "ab" * 32


def roll_out(heater, bundle, each_step=lambda: None):
    """The real rollout's core, over the rig's broker. Returns the outcome."""
    target = Target("tank", bundle, bundle.offer("tank", KEY, 1, 60, 10))
    rollout, told = Rollout({"tank": target}, [1], 0, 45_000), heater.heard["update-status"]
    told.clear()
    while not rollout.finished:
        sends = rollout.tick(heater.rig.now_ms)
        while told:
            status = decode(Status, json.dumps(told.popleft()))
            sends += rollout.hear(heater.rig.now_ms, "tank", status)
        for send in sends:
            heater.send("update", send.message)
        heater.step(20 if target.state in ("", update.RECEIVING) else 1000)
        each_step()
    return target.outcome, target.reason


def test_an_update_fits_the_heap_that_running_does_and_shuts_the_boards_down(heater, tmp_path):
    newer = Firmware(release(tmp_path / "new", "2.0", {"controller.py": "NEW = 1"})).bundle()
    options = {"control": "adaptive", "update_key": KEY, "tick_ms": 1000}
    tank = heater(target=Interpreter(HEAP_KB), **options)
    tank.load = {"busy": 0, "power_w": 0}
    tank.until(lambda: tank.pull, 60)
    seen = []

    def as_an_agent():
        told = tank.heard["throttle"][-1]["off"]
        tank.load["down"] = told
        seen.append((tank.now_s, told, tank.outputs.boards, len(tank.rig.line.resets)))

    assert roll_out(tank, newer, as_an_agent) == ("updated", "")
    told_s = next(now_s for now_s, told, *_ in seen if told)
    cut_s = next(now_s for now_s, _, powered, _ in seen if not powered)
    reset_s = next(now_s for now_s, *_, resets in seen if resets)
    assert told_s + 60 <= cut_s <= reset_s - 15 and tank.rig.line.resets == ["software"]
    assert 0 < tank.pull["free_bytes"] < HEAP_KB * 1024


class Released(Interpreter):
    """The loader and the slot that the `flash` of 0.1.0 wrote."""

    def install(self, values, records):
        super().install(values, records)
        for folder in ("a", "rescue"):
            shutil.rmtree(self.flash / folder)
        with tarfile.open(Path(__file__).with_name("kept") / "0.1.0-firmware.tar.xz") as kept:
            for member in kept:
                (self.flash / member.name).parent.mkdir(parents=True, exist_ok=True)
                (self.flash / member.name).write_bytes(kept.extractfile(member).read())


def test_the_released_firmware_takes_this_one_and_keeps_its_settings_latch_and_totals(heating):
    tank = heating(target=Released(), control="adaptive", update_key=KEY, tick_ms=1000)
    assert tank.set(target_mc=58_000, schedule=[[31, 360, 62_000]], comfort=4)["applied"]
    tank.run(300)
    tank.bench.raw = {"upper": frame_of(81_000)}
    tank.until(lambda: tank.faults == ["over-temperature"], 60)
    tank.bench.raw = {}
    tank.run(40)
    before, settings = tank.pull, tank.heard["settings"][-1]
    assert "free_bytes" not in before and before["resistance_j"] > 500_000

    assert roll_out(tank, Firmware().bundle()) == ("updated", "")
    tank.run(40, always=lambda: tank.outputs == Switched())
    kept = ("meter", "resistance_j", "revision", "faults")
    assert [tank.pull[name] for name in kept] == [before[name] for name in kept]
    assert tank.pull["free_bytes"] and tank.pull["latched"] and tank.pull["boot"] == 2
    assert tank.heard["settings"][-1]["settings"].items() >= settings["settings"].items()
    tank.press(3.5)
    tank.until(lambda: tank.outputs.contactor, 300)

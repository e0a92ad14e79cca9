import asyncio
import sys
import time

import pynvml
import pytest

from hypocaust.base.errors import BadInput
from hypocaust.board import gpu_meter
from hypocaust.board.process import ProcessTree
from hypocaust.core.agent.events import Halt, Measured, Pace, Unruly, Used
from hypocaust.core.agent.meter import Meter, PowerModel
from hypocaust.wire.work import Totals
from tests.support.links import eventually
from tests.support.nvml import Card, Library

LOOK = "cd /dev; echo nvidia* $CUDA_VISIBLE_DEVICES"


@pytest.fixture
def board_with(drive, tmp_path, monkeypatch):
    libraries = []

    async def make(*cards, **options):
        libraries.append(library := Library(tmp_path, *cards))
        monkeypatch.setattr(pynvml, "nvmlLib", library)
        monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})
        usual = {"hardware": True, "cores": 3, "sysfs": tmp_path, "idle_w": 0, "core_w": 0}
        return await drive(dev=library.dev, **usual | options)

    yield make
    for library in libraries:
        library.loaded.close()


def joules(board, id):
    return sum(used.attempts_j.get(id, 0) for used in board.heard(Used))


async def test_a_job_sees_only_its_own_gpus_and_the_drivers_libraries(board_with):
    board = await board_with(Card(0), Card(3), Card(1))
    first = board.start("echo; sleep 600", gpus=1)
    await board.printed(first)
    end = await board.run(f"{LOOK}; cd $LD_LIBRARY_PATH; echo *; cat libcuda.so.1", gpus=2)
    devices, libraries, content = end.stdout.splitlines()
    assert devices == "nvidia-uvm nvidia1 nvidia3 nvidiactl 0,1"
    assert libraries == "libcuda.so.1 libcuda.so.555.1 libnvidia-ml.so.1 libnvidia-ml.so.555.1"
    assert content == "libcuda.so"
    assert (await board.run(f"{LOOK} $LD_LIBRARY_PATH")).stdout == "nvidia*\n"


async def test_without_a_sandbox_a_job_is_told_which_gpus_are_its_own(board_with):
    board = await board_with(Card(0), Card(3), sandbox=False)
    board.start("sleep 600", gpus=1)
    for gpus, told in (1, "GPU-3\n"), (0, "\n"):
        assert (await board.run("echo ${CUDA_VISIBLE_DEVICES-all}", gpus=gpus)).stdout == told


@pytest.mark.parametrize("counts", [True, False], ids=["energy", "only power"])
async def test_a_gpus_energy_is_its_attempts_and_is_in_the_load(board_with, counts):
    board = await board_with(card := Card(0, counts), resting := Card(1))
    card.draw(300)
    resting.draw(20, busy=False)
    other, before_j = board.start("sleep 600"), card.joules
    id = board.start("sleep 600", gpus=1)
    await eventually(lambda: len(board.heard(Measured)) > 1, "two measurements")
    assert board.heard(Measured)[-1].power_w == pytest.approx(320, rel=0.2)
    board.board.halt(Halt(id, 0))
    least_j = card.joules - before_j
    await board.exited(id)
    assert 0.9 * least_j < joules(board, id) <= 1.01 * (card.joules - before_j)
    assert joules(board, other) == 0
    meter = Meter(PowerModel(), Totals(1))
    for used in board.heard(Used):
        meter.book(used)
    assert meter.close(id)[1] == "nvml"


async def test_a_sensor_on_the_supply_does_not_count_a_gpu_twice(board_with, tmp_path):
    (chip := tmp_path / "class/hwmon/hwmon0").mkdir(parents=True)
    (chip / "name").write_text("ina226")
    (chip / "power1_input").write_text("400000000")
    board = await board_with(card := Card(0), hwmon="ina226")
    card.draw(300)
    board.start("sleep 600", gpus=1)
    await eventually(lambda: len(board.heard(Measured)) > 1, "two measurements")
    assert board.heard(Measured)[-1].power_w == pytest.approx(400, rel=0.2)


async def test_a_gpu_that_stops_answering_is_billed_by_its_power_limit(board_with):
    board = await board_with(card := Card(0))
    card.lost, began_s = True, time.monotonic()
    id = board.start("sleep 600", speed_pm=500, gpus=1)
    await eventually(lambda: joules(board, id) > 100, "some joules")
    assert joules(board, id) <= 175 * (time.monotonic() - began_s)


async def test_a_gpus_work_is_slowed_by_stopping_it_whatever_the_clock_does(
    board_with, tmp_path, monkeypatch
):
    for cpu in range(256):
        (folder := tmp_path / f"devices/system/cpu/cpu{cpu}/cpufreq").mkdir(parents=True)
        for name, khz in ("cpuinfo_min", 100), ("cpuinfo_max", 1000), ("scaling_max", 1000):
            (folder / f"{name}_freq").write_text(str(khz))
    duties, pace = {}, ProcessTree.pace
    monkeypatch.setattr(
        ProcessTree, "pace", lambda tree, pm: duties.update({tree: pm}) or pace(tree, pm)
    )
    board = await board_with(Card(0))
    board.start("sleep 600", speed_pm=400)
    board.start("sleep 600", speed_pm=400, gpus=1)
    assert list(duties.values()) == [1000, 400]


async def test_a_gpu_that_works_on_through_a_pause_is_noticed(board_with, monkeypatch):
    monkeypatch.setattr(gpu_meter, "PATIENCE_S", 0.5)
    board = await board_with(obedient := Card(0), unruly := Card(1))
    ids = [board.start("sleep 600", gpus=1) for _ in range(2)]
    unruly.draw(300)
    obedient.draw(20, busy=False)
    await asyncio.sleep(0.8)
    assert not board.heard(Unruly)
    for id in ids:
        board.board.pace(Pace(id, 0))
    await eventually(lambda: len(board.heard(Unruly)) > 1, "the unruly one")
    assert {each.id for each in board.heard(Unruly)} == {ids[1]}


async def test_an_agent_that_is_asked_for_gpus_says_why_it_has_none(board_with, drive, monkeypatch):
    with pytest.raises(BadInput, match="NVML finds 1"):
        await board_with(Card(0), gpus=2)
    monkeypatch.setitem(sys.modules, "pynvml", None)
    with pytest.raises(BadInput, match=r"hypocaust\[gpu\] is not installed"):
        await drive(hardware=True, gpus=1)

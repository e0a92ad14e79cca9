import asyncio
import itertools

import pytest

from hypocaust.board.board import Board
from hypocaust.board.input_cache import InputCache
from hypocaust.board.options import AgentOptions
from hypocaust.core.agent.events import Exited, Launch
from hypocaust.transport.blobs.keys import BoardKey
from hypocaust.transport.mqtt import Broker, Link
from hypocaust.wire.work import Attempt, AttemptId, Program
from tests.support import program
from tests.support.agent import bench_in
from tests.support.links import eventually


@pytest.fixture
async def bench(tmp_path, mosquitto):
    async with bench_in(tmp_path, mosquitto.url) as bench:
        yield bench


class Driver:
    """Stands where the shell does, above a real Board that has no site."""

    def __init__(self, options):
        self.events, self.chunks = [], []
        self.handle, self.output = self.events.append, self.chunks.append
        key = BoardKey(Link(Broker("127.0.0.1", 1, "never", "connected"), "test"), "tank", 0)
        self.board = Board(
            options, InputCache(options.state / "inputs", options.cache_mb << 20, None, key, None)
        )
        self.task = asyncio.create_task(self.board.run(self))
        self._jobs = itertools.count(1)

    def start(self, command, speed_pm=1000, core=0, id=None, **limits):
        command = ("sh", "-c", command) if isinstance(command, str) else tuple(command)
        id = id or AttemptId(next(self._jobs), 7, 2)
        self.board.launch(Launch(core, Attempt(id, Program(command, **limits), 1, 1000), speed_pm))
        return id

    def heard(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def exited(self, id):
        found = await eventually(lambda: [x for x in self.heard(Exited) if x.id == id], "an exit")
        assert len(found) == 1
        return found[0]

    async def run(self, command, **limits):
        return await self.exited(self.start(command, **limits))

    async def printed(self, id):
        await eventually(lambda: any(chunk.id == id for chunk in self.chunks), "some output")


@pytest.fixture
async def drive(tmp_path):
    drivers = []

    async def make(**options):
        program("bwrap")
        folder = tmp_path / f"agent{len(drivers)}"
        defaults = {"heater": "tank", "cores": 2, "hardware": False, "folder": folder}
        drivers.append(Driver(AgentOptions(**defaults | options)))
        await asyncio.sleep(0)
        return drivers[-1]

    yield make
    for driver in drivers:
        driver.task.cancel()
        await asyncio.wait([driver.task])


@pytest.fixture(params=[True, False], ids=["sandboxed", "unsandboxed"])
def sandbox(request):
    return request.param

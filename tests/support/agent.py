"""A real `hypocaust agent` on real Mosquitto, with the test as its controller and its site."""

import asyncio
import contextlib
import itertools
import subprocess
import sys

import psutil
import tomli_w
from fastapi import FastAPI

from hypocaust.store.blobs.store import BlobStore
from hypocaust.transport.blobs.keys import AgentKeys
from hypocaust.transport.blobs.routes import agent_routes
from hypocaust.transport.blobs.site import SiteFiles
from hypocaust.transport.mqtt import Broker, Link
from hypocaust.wire.board import Assignment, BoardReport, Start, Stop
from hypocaust.wire.codec import decode, encode
from hypocaust.wire.heater import Load, Throttle
from hypocaust.wire.work import Attempt, AttemptId, Chunk, Program
from hypocaust_firmware.wire.topics import board_topic, heater_topic
from tests.support import program
from tests.support.files import file_of, serving
from tests.support.links import eventually

HEATER = "tank"


class Bench:
    def __init__(self, folder, broker_url, fleet):
        self.folder, self.broker_url = folder, broker_url
        self.link = Link(Broker.parse(broker_url), "bench")
        self.told, self.reports, self.loads, self.chunks = [], [], [], []
        self.store = BlobStore(folder / "store")
        self.files = SiteFiles(folder / "site", self.told.append, own=self.store, fleet=fleet)
        self.throttle = {"speed_pm": [1000], "lease_ms": 30_000}  # None: the controller is silent
        self.process = None
        self._numbers = itertools.count(1)
        for leaf, kind, heard in [
            ("report", BoardReport, self.reports),
            ("load", Load, self.loads),
            ("output", Chunk, self.chunks),
        ]:
            self.link.subscribe(
                board_topic(HEATER, 0, leaf),
                lambda message, kind=kind, heard=heard: heard.append(decode(kind, message.payload)),
            )

    async def start_agent(self, **options):
        program("bwrap")
        config = self.folder / "agent.toml"
        base = {"heater": HEATER, "broker": self.broker_url, "site": self.url, "folder": "agent"}
        config.write_text(
            tomli_w.dumps({"agent": base | {"cores": 2, "hardware": False} | options})
        )
        earlier = {report.boot for report in self.reports}  # more of theirs may be on the way
        self.reports.clear()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "hypocaust", "agent", "--config", config]
        )

        def heard():
            self.assign()
            self.reports[:] = [report for report in self.reports if report.boot not in earlier]
            return self.reports

        await eventually(heard, "the agent's first report")
        self.renew()

    def renew(self):
        if self.throttle:
            lease = Throttle(boot=1, seq=next(self._numbers), **self.throttle)
            self.link.publish(heater_topic(HEATER, "throttle"), encode(lease))

    def assign(self, **parts):
        self.link.publish(board_topic(HEATER, 0, "assign"), encode(Assignment(**parts)))

    def cache(self, content, name, executable=False):
        self.files.cache.add_bytes(content)
        return file_of(content, name, executable)

    def start(self, command, core=0, checkpoint=(), **limits):
        command = ("sh", "-c", command) if isinstance(command, str) else tuple(command)
        id = AttemptId(next(self._numbers), 7, 1)
        attempt = Attempt(id, Program(command, **limits), 1, 1000, checkpoint=checkpoint)
        self.assign(starts=[Start(core, attempt)])
        return id

    def stop(self, id):
        self.assign(stops=[Stop(id, "pre-empted")])

    async def ending(self, id, timeout_s=60):
        def found():
            return [end for report in self.reports for end in report.endings if end.id == id]

        return (await eventually(found, f"the ending of {id}", timeout_s))[0]

    async def run(self, command, **limits):
        return await self.ending(self.start(command, **limits))

    async def printed(self, id, text):
        def so_far():
            return "".join(chunk.text for chunk in self.chunks if chunk.id == id)

        await eventually(lambda: text in so_far(), f"{id} to print {text!r}")

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    async def _control(self):
        while True:
            self.renew()
            await asyncio.sleep(0.1)


@contextlib.asynccontextmanager
async def bench_in(folder, broker_url, fleet=None):
    bench = Bench(folder, broker_url, fleet)
    app = FastAPI()
    app.include_router(agent_routes(bench.files, AgentKeys(bench.link).check))
    tasks = [asyncio.create_task(bench.link.run()), asyncio.create_task(bench._control())]
    async with serving(app) as bench.url:
        try:
            await bench.link.up.wait()
            yield bench
        finally:
            if bench.process:
                bench.process.kill()
                bench.process.wait()
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            await bench.files.close()


def alive(processes):
    def lives(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(lives, processes))


def named(name):
    """This process's living descendants of that name."""
    return [each for each in alive(psutil.Process().children(True)) if name_of(each) == name]


def name_of(process):
    try:
        return process.name()
    except psutil.NoSuchProcess:
        return None

"""What the live benchmarks stand on: a Mosquitto, a real `serve`, and helper processes."""

import asyncio
import contextlib
import itertools
import multiprocessing
import os
import resource
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Coroutine, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

import psutil

from hypocaust.app.lifetime import run_until_signal
from hypocaust.base.errors import Failure
from hypocaust.base.home import Home
from hypocaust.client import Client
from hypocaust.transport.mqtt import Broker, Link
from hypocaust.wire.codec import encode
from hypocaust.wire.heater import Pull, Throttle
from hypocaust_firmware.wire.fields import BACKGROUND, FULL_SPEED_PM
from hypocaust_firmware.wire.topics import PULL, THROTTLE, heater_topic
from hypocaust_hil.rig.mosquitto import Mosquitto

T = TypeVar("T")

NO_OP = ("no-op",)  # never spawned: its whole output is the Unix time, in ns, at which it started


class Services(contextlib.ExitStack):
    """Everything is on loopback and in a temporary folder, and ends with the block."""

    def __enter__(self) -> Self:
        try:
            self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="hypocaust-")))
            self.mosquitto = self.enter_context(Mosquitto())
            self.broker = self.mosquitto.broker
            self._start_serve()
        except BaseException:
            self.close()
            raise
        return self

    def helper(self, main: Callable[..., Coroutine[Any, Any, None]], *arguments: object) -> int:
        """Run `main(broker, *arguments)` in a process of its own, and return that process's id."""
        process = multiprocessing.get_context("spawn").Process(
            target=_help, args=(main, self.broker, *arguments), daemon=True
        )
        process.start()
        self.callback(process.join)
        self.callback(process.kill)
        assert process.pid is not None
        return process.pid

    def until(self, condition: Callable[[], T | None], what: str, within_s: float = 180) -> T:
        deadline_s = time.monotonic() + within_s
        while not (value := condition()):
            if self.serve.poll() is not None or time.monotonic() > deadline_s:
                log = (self.folder / "serve.log").read_text()[-2000:]
                raise Failure(f"gave up waiting for {what}; the coordinator said:\n{log}")
            time.sleep(0.1)
        return value

    def rate(self, command: Sequence[str], count: int) -> float:
        """Instances a second, from submission until the client holds every result."""
        began_s = time.perf_counter()
        job = self.client.submit(command, array=f"1-{count}", estimate_s=0.001)
        results = self.client.results(job.id, wait=True)
        completed = {result.index for result in results if result.state == "completed"}
        took_s = time.perf_counter() - began_s
        if len(completed) != count:
            raise Failure(f"only {len(completed)} of {count} instances were completed")
        return count / took_s

    def start_delay_ms(self, pause_s: float) -> float:
        """From submission to start, for a single instance that finds the queue empty."""
        time.sleep(pause_s)
        before_ns = time.time_ns()
        job = self.client.submit(NO_OP, estimate_s=0.001)
        time.sleep(pause_s)  # asking for the result at once would compete with the start
        self.client.wait(job.id, 120)
        (result,) = self.client.results(job.id)
        return (int(result.stdout) - before_ns) / 1e6

    def _start_serve(self) -> None:
        home = Home(self.folder / "home")
        clean = {k: v for k, v in os.environ.items() if not k.startswith("HYPOCAUST_")}
        ours = {"HYPOCAUST_HOME": str(home.path), "HYPOCAUST_BROKER": self.broker.secret_url()}
        command = [sys.executable, "-m", "hypocaust", "serve", "--port", "0"]
        command += ["--home-assistant-heaters", "0"]
        with open(self.folder / "serve.log", "ab") as log:
            self.serve = subprocess.Popen(command, stdout=log, stderr=log, env=clean | ours)
        self.callback(self.serve.wait)
        self.callback(self.serve.kill)
        access = self.until(home.access, "the coordinator to start")
        self.client = self.enter_context(Client(access.url, access.token))


async def want_heat(broker: Broker, names: Sequence[str], cores: int) -> None:
    """Stand in for controllers that always want all the heat they can get."""
    link = Link(broker, "controllers")
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(link.run())
        for seq in itertools.count(1):
            await asyncio.sleep(1 if seq < 10 else 5)
            throttle = Throttle(1, seq, 120_000, [FULL_SPEED_PM])
            pull = Pull(
                *(1, seq, 120_000, "tank", 1, cores, BACKGROUND, cores),
                energy_j=10**8,
                heat_j_per_s=15,
                capacity_j_per_k=2_500_000,
                temp_mc=20_000,
                target_mc=60_000,
                up=1,
            )
            for name in names:
                link.publish(heater_topic(name, THROTTLE), encode(throttle))
                link.publish(heater_topic(name, PULL), encode(pull))


def cpu_s(process_id: int) -> float:
    times = psutil.Process(process_id).cpu_times()
    return times.user + times.system


def spread(values: Sequence[float]) -> dict[str, float]:
    return {"median": round(statistics.median(values), 2), "worst": round(max(values), 2)}


def machine() -> dict[str, object]:
    """A load above zero before a run means that others were using the machine."""
    return {"cpus": psutil.cpu_count(), "load_before": round(os.getloadavg()[0], 2)}


def allow_open_files(count: int) -> None:
    """For this process and those it starts from now on."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard != resource.RLIM_INFINITY and hard < count:
        raise Failure(f"this needs {count} open files, but `ulimit -Hn` is {hard}; raise it")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count), hard))


def _help(main: Callable[..., Coroutine[Any, Any, None]], *arguments: object) -> None:
    async def with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        asyncio.get_running_loop().add_reader(parent.sentinel, signal.raise_signal, signal.SIGKILL)
        await main(*arguments)

    run_until_signal(with_parent())

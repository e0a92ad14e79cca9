"""What the live benchmarks stand on: a Mosquitto, a real `serve`, and helper processes."""

import asyncio
import contextlib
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

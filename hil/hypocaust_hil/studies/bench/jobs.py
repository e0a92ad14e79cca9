"""`bench jobs`: real, sandboxed runs of `true` through the whole stack, beside HyperQueue's.

Both get one slot for each core and the same bubblewrap command line, filter included. They take
turns, so that both meet the same machine. Ours keep every grant and result on disk, and start each
run with empty folders, in a sandbox that the job's runs on one core share in turn. HyperQueue keeps
no journal, drops the output, and starts bubblewrap for each run.
"""

import asyncio
import importlib.util
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import psutil
from pydantic import SecretStr

from hypocaust.app.agent import run_agent
from hypocaust.base.errors import Failure
from hypocaust.board.options import AgentOptions, usable_cpus
from hypocaust.board.sandbox import Sandbox
from hypocaust.board.workspace import Workspace
from hypocaust.transport.mqtt import Broker
from hypocaust_hil.studies.bench.services import Services, cpu_s, machine, want_heat

_WARM_UP = 50


def run(instances: int, rounds: int) -> dict[str, Any]:
    if not importlib.util.find_spec("hyperqueue"):
        raise Failure("this compares with HyperQueue; install hypocaust[research]")
    if problem := Sandbox().problem():
        raise Failure(f"jobs cannot be sandboxed: {problem}")
    figures, cores = machine(), len(usable_cpus())
    rates: dict[str, list[float]] = {"hypocaust": [], "hyperqueue": []}
    with Services() as services:
        agent = services.helper(_board, services.folder / "agent", cores)
        theirs = _HyperQueue(services, cores)
        services.until(lambda: list(services.client.heaters()), "the heater")
        services.rate(["true"], min(instances, _WARM_UP))
        theirs.rate(min(instances, _WARM_UP))

        def spent_s() -> dict[str, float]:
            return {
                "serve": cpu_s(services.serve.pid),
                "agent": cpu_s(agent),
                "wardens_and_sandboxes": _descendants_s(agent),
                "mosquitto": cpu_s(services.mosquitto.process.pid),
                "client": cpu_s(os.getpid()),
            }

        before_s = spent_s()
        for _ in range(rounds):
            rates["hyperqueue"].append(theirs.rate(instances))
            rates["hypocaust"].append(services.rate(["true"], instances))
        after_s = spent_s()
    rate = {name: statistics.median(each) for name, each in rates.items()}
    return figures | {
        "instances": instances,
        "ratio": round(rate["hypocaust"] / rate["hyperqueue"], 2),
        "per_s": {name: round(each) for name, each in rate.items()},
        "cpu_ms_per_instance": {
            name: round((after_s[name] - before_s[name]) * 1000 / (rounds * instances), 2)
            for name in after_s
        },
    }


class _HyperQueue:
    def __init__(self, services: Services, cores: int) -> None:
        folder = services.folder / "hyperqueue"
        (space := Workspace(folder / "work")).create()
        ours = Sandbox(folder=folder / "fittings").invocation(["true"], space, {}, network=False)
        apart = ["unshare", "--net", "--uts", *(["--map-root-user"] if os.geteuid() else [])]
        side = [sys.executable, "-m", f"{__package__}.hyperqueue_side", str(cores), str(folder)]
        self._log = services.folder / "hyperqueue.log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*apart, *side, str(ours.filter), *ours.walls, "--seccomp", "0", "--", "true"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | {"PATH": ours.environment["PATH"]},
                bufsize=0,
            )
        services.enter_context(self.process)
        services.callback(self.process.kill)

    def rate(self, count: int) -> float:
        assert self.process.stdin and self.process.stdout
        try:
            self.process.stdin.write(b"%d\n" % count)
            return count / float(self.process.stdout.readline())
        except (BrokenPipeError, ValueError):
            raise Failure(f"HyperQueue failed:\n{self._log.read_text()[-2000:]}") from None


def _descendants_s(process_id: int) -> float:
    """The CPU time of a process's children, living or reaped, and of all that they have reaped."""
    parent = psutil.Process(process_id)
    reaped_s = sum(parent.cpu_times()[2:4])
    return float(reaped_s + sum(sum(child.cpu_times()[:4]) for child in parent.children()))


async def _board(broker: Broker, folder: Path, cores: int) -> None:
    """An agent as it is shipped, except that it leaves this machine's clock alone."""
    options = AgentOptions(
        heater="h0", broker=SecretStr(broker.secret_url()), folder=folder, sysfs=folder / "no-sys"
    )
    await asyncio.gather(run_agent(options), want_heat(broker, ["h0"], cores))

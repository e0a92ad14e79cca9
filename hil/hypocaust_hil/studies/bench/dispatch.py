"""`bench dispatch`: no-op instances through the real services, beside Dask's no-op tasks.

Ours pass the HTTP API, SQLite, Mosquitto and real agents with their spools, and every
acknowledgement waits for a disk. Dask keeps nothing on disk. Both are timed from submission until
the client holds every result, in turns, so that both meet the same machine.

Our agents hold a thousand instances at once, while Dask by default hands a worker about one task
for each thread. So Dask also runs with that limit lifted, and its better rate counts.
"""

import asyncio
import logging
import math
import statistics
import time
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from hypocaust.app.agent import run_agent
from hypocaust.base.errors import Failure
from hypocaust.board.options import AgentOptions
from hypocaust.board.runner import Listener
from hypocaust.core.agent.events import Exited, Fill, Halt, Launch, Pace
from hypocaust.transport.mqtt import Broker
from hypocaust_hil.studies.bench.dask_task import no_op
from hypocaust_hil.studies.bench.services import NO_OP, Services, cpu_s, machine, spread, want_heat

HEATERS = 16
CORES = 64
_WARM_UP = 300
_PAUSE_S = 0.025
_DASK_WORKERS = 2


def run(instances: int, rounds: int, samples: int) -> dict[str, Any]:
    try:
        import distributed
    except ImportError:
        raise Failure("this compares with Dask; install hypocaust[research]") from None
    figures: dict[str, Any] = machine()
    our_rates: list[float] = []
    their_rates: dict[str, list[float]] = {"default": [], "unqueued": []}
    dask: Any = distributed
    with Services() as services:
        boards = services.helper(_boards, services.folder)
        cluster = dask.LocalCluster(
            n_workers=_DASK_WORKERS,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=str(services.folder / "dask"),
            silence_logs=logging.ERROR,
        )
        theirs = services.enter_context(dask.Client(services.enter_context(cluster)))
        services.until(lambda: len(list(services.client.heaters())) == HEATERS, "the heaters")
        services.rate(NO_OP, min(instances, _WARM_UP))
        default = theirs.run_on_scheduler(lambda dask_scheduler: dask_scheduler.WORKER_SATURATION)
        _their_rate(theirs, min(instances, _WARM_UP), default)

        parts = {
            "serve": services.serve.pid,
            "agents": boards,
            "mosquitto": services.mosquitto.process.pid,
        }
        before_s = {name: cpu_s(id) for name, id in parts.items()}
        for _ in range(rounds):
            our_rates.append(services.rate(NO_OP, instances))
            their_rates["unqueued"].append(_their_rate(theirs, instances, math.inf))
            their_rates["default"].append(_their_rate(theirs, instances, default))
        cpu_us = {
            name: round((cpu_s(id) - before_s[name]) * 1e6 / (rounds * instances))
            for name, id in parts.items()
        }
        delays_ms: dict[str, list[float]] = {"hypocaust": [], "dask": []}
        for _ in range(samples):
            delays_ms["hypocaust"].append(services.start_delay_ms(_PAUSE_S))
            delays_ms["dask"].append(_their_delay_ms(theirs))

    their_rate = {name: statistics.median(each) for name, each in their_rates.items()}
    rate = {"hypocaust": statistics.median(our_rates), "dask": max(their_rate.values())}
    delay_ms = {name: statistics.median(each) for name, each in delays_ms.items()}
    return figures | {
        "instances": instances,
        "ratio": round(rate["hypocaust"] / rate["dask"], 2),
        "latency_ratio": round(delay_ms["hypocaust"] / delay_ms["dask"], 2),
        "per_s": {name: round(each) for name, each in rate.items()},
        "dask_per_s": {name: round(each) for name, each in their_rate.items()},
        "start_delay_ms": {name: spread(each) for name, each in delays_ms.items()},
        "cpu_us_per_instance": cpu_us,
    }


def _their_rate(client: Any, count: int, saturation: float) -> float:
    client.run_on_scheduler(
        lambda dask_scheduler: setattr(dask_scheduler, "WORKER_SATURATION", saturation)
    )
    began_s = time.perf_counter()
    futures = client.map(no_op, range(count), pure=False)
    client.gather(futures)
    took_s = time.perf_counter() - began_s
    del futures
    while client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)):
        time.sleep(0.05)  # its tidying up is in nobody's time
    return count / took_s


def _their_delay_ms(client: Any) -> float:
    time.sleep(_PAUSE_S)
    before_ns = time.time_ns()
    future = client.submit(no_op, 0, pure=False)
    time.sleep(_PAUSE_S)
    return float(future.result() - before_ns) / 1e6


class _NoOps:
    """A runner whose attempts end as they start."""

    async def run(self, listener: Listener) -> None:
        self._listener = listener
        await asyncio.Future()

    def launch(self, launch: Launch) -> None:
        self._listener.handle(Exited(launch.attempt.id, 0, stdout=str(time.time_ns())))

    def pace(self, pace: Pace) -> None: ...
    def halt(self, halt: Halt) -> None: ...
    def fill(self, fill: Fill) -> None: ...


async def _boards(broker: Broker, folder: Path) -> None:
    """Real agents, under controllers that always want all the heat they can get."""
    names = [f"h{number}" for number in range(HEATERS)]
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(want_heat(broker, names, CORES))
        for name in names:
            options = AgentOptions(
                heater=name,
                broker=SecretStr(broker.secret_url()),
                folder=folder / name,
                cores=CORES,
                hardware=False,
            )
            tasks.create_task(run_agent(options, _NoOps()))

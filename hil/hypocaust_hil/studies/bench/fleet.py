"""`bench fleet`: one real coordinator under very many heaters, and under a reconnection storm."""

import multiprocessing
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import psutil

from hypocaust.base.clock import now_ms
from hypocaust.client import Refused
from hypocaust_hil.studies.bench import crowd, decisions
from hypocaust_hil.studies.bench.services import Services, allow_open_files, cpu_s, machine, spread

_SETTLE_S = 3
_JOB_PAUSE_S = 0.05


def run(
    sizes: Sequence[int], seconds: float, connections: int, queued: int, tell: Callable[[str], None]
) -> dict[str, Any]:
    figures: dict[str, Any] = machine() | {"fleets": []}
    allow_open_files(connections + 1000)
    for size in sizes:
        tell(f"{size:,} heaters")
        figures["fleets"].append(_reports(size, seconds))
    figures["cpu_growth"] = [
        round(large["reports_cores"] / max(small["reports_cores"], 1e-4), 2)
        for small, large in pairwise(figures["fleets"])
    ]
    if queued:
        tell(f"{queued:,} instances queued")
        figures["decisions"] = decisions.run(max(100, queued // 100), max(100, queued))
    if connections:
        tell(f"{connections:,} connections")
        figures["storm"] = _storm(connections, min(seconds, crowd.REPORT_S))
    return figures


def _reports(size: int, seconds: float) -> dict[str, Any]:
    with Services() as services:
        services.helper(crowd.shared_connection, size)
        services.until(lambda: _knows(services, size - 1), "every heater to be heard", 600)
        time.sleep(min(_SETTLE_S, seconds))
        began_ms = now_ms()
        reports_cores = _cores(services, lambda: time.sleep(seconds))
        delays_ms: list[float] = []

        def jobs() -> None:
            until_s = time.monotonic() + seconds / 2
            while not delays_ms or time.monotonic() < until_s:
                delays_ms.append(services.start_delay_ms(_JOB_PAUSE_S))

        busy_cores = _cores(services, jobs)
        memory_bytes = psutil.Process(services.serve.pid).memory_info().rss
        heard = sum(heater.seen_ms >= began_ms for heater in services.client.heaters())
        return {
            "heaters": size,
            "heard": heard,  # while measuring; fewer than all means that reports were lost or late
            "reports_cores": reports_cores,
            "with_jobs_cores": busy_cores,
            "memory_mb": round(memory_bytes / 1e6),
            "start_delay_ms": spread(delays_ms),
        }


def _storm(size: int, report_s: float) -> dict[str, Any]:
    connected = multiprocessing.get_context("spawn").RawValue("i", 0)
    with Services() as services:
        services.helper(crowd.own_connections, size, report_s, connected)
        services.until(
            lambda: connected.value == size and _knows(services, size - 1), "all to connect"
        )
        time.sleep(min(_SETTLE_S, report_s))
        services.mosquitto.kill()
        services.until(lambda: connected.value == 0, "the heaters to miss the broker")
        began_ms, before_s = now_ms(), cpu_s(services.serve.pid)
        services.mosquitto.start()
        services.until(lambda: connected.value == size, "all to reconnect", 600)
        connected_s = (now_ms() - began_ms) / 1000
        time.sleep(min(_SETTLE_S, report_s))
        spent_s = cpu_s(services.serve.pid) - before_s
        seen_ms = [heater.seen_ms for heater in services.client.heaters()]
        heard_at_once = sum(each >= began_ms for each in seen_ms)

        def all_heard() -> bool:
            time.sleep(1)
            return all(heater.seen_ms >= began_ms for heater in services.client.heaters())

        heard_ms = max(seen_ms)
        if heard_at_once < size:  # they came back before the coordinator did
            services.until(all_heard, "all to be heard again")
            heard_ms = now_ms()
        return {
            "connections": size,
            "all_connected_s": round(connected_s, 1),
            "heard_at_once": heard_at_once,
            "all_heard_s": round((heard_ms - began_ms) / 1000, 1),
            "coordinator_cpu_s": round(spent_s, 1),
        }


def _cores(services: Services, during: Callable[[], None]) -> float:
    began_s, before_s = time.monotonic(), cpu_s(services.serve.pid)
    during()
    return round((cpu_s(services.serve.pid) - before_s) / (time.monotonic() - began_s), 4)


def _knows(services: Services, number: int) -> bool:
    try:
        return bool(services.client.settings(crowd.heater_name(number)))
    except Refused:
        return False

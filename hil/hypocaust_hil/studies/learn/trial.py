"""Some days of a job log, played through the simulator under one order."""

import math
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from hypocaust.base.errors import Failure
from hypocaust_firmware.wire.fields import BOARDS_MAX, CORES_MAX
from hypocaust_hil.plant.draws import DAY_S
from hypocaust_hil.scenario.model import Scenario, changed
from hypocaust_hil.scenario.workload import LoggedJob
from hypocaust_hil.sim.observer import Observer
from hypocaust_hil.sim.simulation import Simulation
from hypocaust_hil.sim.tally import Finished

_LONGEST_DAYS = 3660
_CORES_PER_HEATER = min(200, BOARDS_MAX * CORES_MAX)


@dataclass(frozen=True)
class Result:
    mean_bounded_slowdown: float
    mean_wait_s: float
    longest_wait_s: float


def thinned(jobs: list[LoggedJob], share: float, seed: int) -> list[LoggedJob]:
    rng = Random(f"{seed}/thinning")
    return [job for job in jobs if rng.random() < share]


def cores_for(jobs: list[LoggedJob], days: float, load: float) -> int:
    return max(1, round(math.fsum(j.run_s * j.instances for j in jobs) / (days * DAY_S * load)))


def plain_fleet(cores: int) -> Scenario:
    """Cores that always want work: 1 W each, in tanks that they can never fill."""
    tanks = [
        {
            "volume_l": 5000,
            "ua_w_per_k": 100,
            "start_c": 20,
            "ceiling_c": 65,
            "demand": "none",
            "config": {"boards": 1, "cores": some, "core_w": 1, "resistance_w": 0},
        }
        for first in range(0, cores, _CORES_PER_HEATER)
        for some in [min(_CORES_PER_HEATER, cores - first)]
    ]
    timing = {"step_s": 60, "renew_s": 1800, "report_s": 1800}
    values = {"name": "plain", "control": "defab", "policy": "round-robin", "timing": timing}
    return Scenario.model_validate(values | {"tanks": tanks})


class Trial:
    """It starts with an empty queue and runs until every job has ended, so none can be hidden."""

    def __init__(self, fleet: Scenario, jobs: list[LoggedJob], estimates: str, file: Path) -> None:
        self.instances = sum(job.instances for job in jobs)
        users = {user: k for k, user in enumerate(dict.fromkeys(job.user for job in jobs))}
        file.write_text(
            "".join(
                f"{k} {job.submit_s} -1 {job.run_s} {job.instances} -1 -1 -1"
                f" {job.estimate_s or -1} -1 -1 {users[job.user]}\n"
                for k, job in enumerate(jobs, 1)
            )
        )
        log = {"from_day": 0, "estimates": estimates}
        self._scenario = changed(
            fleet, {"workload": str(file), "log": log, "until_done": True, "days": _LONGEST_DAYS}
        )
        # One core alone would be done by then.
        alone_s = jobs[-1].submit_s - jobs[0].submit_s + sum(j.run_s * j.instances for j in jobs)
        self._days = min(_LONGEST_DAYS, 1 + 2 * alone_s / DAY_S)

    def run(self, order: str, options: dict[str, Any]) -> Result:
        changes = {"order": order, "order_options": options, "days": self._days}
        waits = _LongestWait()
        jobs = Simulation(changed(self._scenario, changes), [waits]).run()["jobs"]
        if jobs["completed"] < self.instances:
            raise Failure(
                f"only {jobs['completed']:,} of {self.instances:,} instances ran under {order};"
                " the fleet has no room for the others, so use a scenario that wants more heat"
            )
        return Result(jobs["mean_bounded_slowdown"], jobs["mean_wait_s"], waits.longest_s)


class _LongestWait(Observer):
    longest_s = 0.0

    def finished(self, finished: Finished) -> None:
        self.longest_s = max(self.longest_s, finished.wait_s)

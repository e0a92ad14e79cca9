"""Writes jobs.csv as instances end, and keeps the spread of their waits in bounded memory.

The first seventeen columns are those of Batsim's jobs.csv, in its order (Batsim's manual, "Jobs").
"""

from collections import defaultdict

import numpy as np

from hypocaust_hil.plant.linear import Array
from hypocaust_hil.report.sheets import AddRow
from hypocaust_hil.sim.observer import Observer, Run
from hypocaust_hil.sim.tally import Finished

COLUMNS = (
    *("job_id", "workload_name", "profile", "submission_time", "requested_number_of_resources"),
    *("requested_time", "success", "final_state", "starting_time", "execution_time"),
    *("finish_time", "waiting_time", "turnaround_time", "stretch", "allocated_resources"),
    *("consumed_energy", "metadata"),
    *("heater", "site", "account", "priority", "attempt", "bounded_slowdown"),
)
_BATSIM_STATES = {"completed": "COMPLETED_SUCCESSFULLY", "failed": "COMPLETED_FAILED"}

# A hundred to a decade, from a millisecond to thirty years: each is 2.3 % above the last.
EDGES_S: Array = np.logspace(-3, 9, 1201)


class Waits:
    def __init__(self) -> None:
        self.counts = np.zeros(len(EDGES_S), dtype=np.int64)
        self.count = 0
        self.total_s = self.longest_s = self.slowdown = 0.0

    def add(self, wait_s: float, slowdown: float) -> None:
        self.counts[EDGES_S.searchsorted(wait_s)] += 1
        self.count += 1
        self.total_s += wait_s
        self.longest_s = max(self.longest_s, wait_s)
        self.slowdown += slowdown

    def quantile_s(self, share: float) -> float:
        edge_s = EDGES_S[self.counts.cumsum().searchsorted(share * self.count)]
        return min(float(edge_s), self.longest_s)


class Jobs(Observer):
    def __init__(self, add_row: AddRow) -> None:
        self.waits = Waits()  # of completed instances, as in the summary
        self.waits_by_priority: defaultdict[int, Waits] = defaultdict(Waits)
        self._add_row = add_row

    def start(self, sim: Run) -> None:
        self._start_ms = sim.clock.start_ms
        self._heaters = {heater.id: heater for heater in sim.heaters}

    def finished(self, finished: Finished) -> None:
        job, ending, completed = finished.job, finished.ending, finished.state == "completed"
        if completed:
            for waits in (self.waits, self.waits_by_priority[job.spec.priority]):
                waits.add(finished.wait_s, finished.bounded_slowdown)
        heater, limit_ms = self._heaters[ending.heater], job.spec.program.time_limit_ms
        run_ms, turnaround_ms = (
            finished.ended_ms - finished.started_ms,
            finished.ended_ms - job.at_ms,
        )
        row = {
            "job_id": f"{job.job}_{finished.index}",
            "workload_name": f"local-{heater.site.name}" if ending.id.own else "fleet",
            "profile": job.spec.name,
            "submission_time": (job.at_ms - self._start_ms) / 1000,
            "requested_number_of_resources": 1,
            "requested_time": limit_ms / 1000 if limit_ms else -1,
            "success": int(completed),
            "final_state": _BATSIM_STATES.get(finished.state, "COMPLETED_KILLED"),
            "starting_time": (finished.started_ms - self._start_ms) / 1000,
            "execution_time": run_ms / 1000,
            "finish_time": (finished.ended_ms - self._start_ms) / 1000,
            "waiting_time": finished.wait_s,
            "turnaround_time": turnaround_ms / 1000,
            "stretch": round(turnaround_ms / run_ms, 6) if run_ms else None,
            "allocated_resources": heater.index,
            "consumed_energy": ending.energy_j,
            "metadata": "",
            "heater": heater.id,
            "site": heater.site.name,
            "account": job.account,
            "priority": job.spec.priority,
            "attempt": ending.id.number,
            "bounded_slowdown": round(finished.bounded_slowdown, 6),
        }
        self._add_row(row[name] for name in COLUMNS)

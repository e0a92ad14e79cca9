"""The simulator's speed on Qarnot's fleet, beside a SimGrid model of as many bare regulators."""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from hypocaust.base.errors import Failure
from hypocaust_hil.plant.draws import DAY_S
from hypocaust_hil.scenario.model import changed, load_scenario
from hypocaust_hil.sim.simulation import Simulation

_PYTHONS = (sys.executable, "/usr/bin/python3")  # Debian installs the bindings for its own


def run(rooms: int = 669, days: float = 1) -> dict[str, Any]:
    python = _python_with_simgrid()
    scenario = load_scenario("qarnot-week", {"days": days})
    fleet = sum(group.count for group in scenario.rooms)
    if rooms != fleet:
        per_day = (scenario.work[0].per_day or 0) * rooms / fleet
        offices, homes = scenario.rooms[:2]
        halves = ((offices, rooms - rooms // 2), (homes, rooms // 2))
        groups = [group.model_dump() | {"count": count} for group, count in halves if count]
        scenario = changed(scenario, {"rooms": groups, "work.0.per_day": per_day})

    began_s = time.process_time()
    summary = Simulation(scenario).run()
    ours_s = time.process_time() - began_s
    if summary["violations"]:
        raise Failure(f"the simulation broke a check: {summary['violations'][0]['detail']}")

    steps = max(1, round(days * DAY_S / scenario.timing.step_s))
    script = Path(__file__).with_name("simgrid_rooms.py")
    theirs = subprocess.run(
        [python, "-I", script, str(rooms), str(steps)], capture_output=True, text=True
    )
    if theirs.returncode:
        raise Failure(f"the SimGrid model failed: {theirs.stderr.strip()[-300:]}")
    simgrid_s = json.loads(theirs.stdout)["cpu_s"]
    return {
        "rooms": rooms,
        "days": days,
        "instances": summary["jobs"]["submitted"],
        "cpu_s": ours_s,
        "peak_memory_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "heater_days_per_cpu_s": rooms * days / ours_s,
        "simgrid_heater_days_per_cpu_s": rooms * days / simgrid_s,
        "ratio": simgrid_s / ours_s,
    }


def _python_with_simgrid() -> str:
    for python in filter(lambda path: Path(path).exists(), _PYTHONS):
        if not subprocess.run([python, "-Ic", "import simgrid"], capture_output=True).returncode:
            return python
    raise Failure("SimGrid's Python bindings are missing: install Debian's python3-simgrid")

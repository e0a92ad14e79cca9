"""Each heater's totals over a run: the rows of heaters.csv."""

from dataclasses import dataclass

import numpy as np

from hypocaust.core.ledger.rates import J_PER_KWH
from hypocaust_hil.report.trace import Trace
from hypocaust_hil.sim.observer import Run
from hypocaust_hil.sim.summary import Summary, ratio


@dataclass(frozen=True)
class HeaterTotals:
    heater: str
    kind: str
    site: str
    completed: int
    cpu_usage: float
    cpu_idle: float
    resistance_time: float
    boards_kwh: float
    resistance_kwh: float
    lowest_c: float
    highest_c: float
    drawn_l: float | None
    cold_l: float | None
    missed_peaks: int | None
    room_error_k: float | None
    faults: str  # those that its controller last reported


def heater_totals(sim: Run, summary: Summary, trace: Trace) -> list[HeaterTotals]:
    world, spans_s = sim.world, np.diff(trace.edges_s)
    boards_j, resistance_j = spans_s @ trace["boards_w"], spans_s @ trace["resistance_w"]
    lowest_c, highest_c = trace["lowest_c"].min(axis=0), trace["highest_c"].max(axis=0)
    totals = []
    for k, heater in enumerate(summary["heaters"]):
        room, tank = k - world.tank_count, k < world.tank_count
        usage = heater["cpu_usage"] or 0.0
        totals.append(
            HeaterTotals(
                heater["id"],
                "tank" if tank else "room",
                heater["site"],
                heater["completed"],
                usage,
                max(0.0, 1 - usage),
                heater["resistance_time"] or 0.0,
                boards_j[k] / J_PER_KWH,
                resistance_j[k] / J_PER_KWH,
                lowest_c[k],
                highest_c[k],
                world.tanks.drawn_l[k] if tank else None,
                world.tanks.cold_l[k] if tank else None,
                world.tanks.missed_peaks[k] if tank else None,
                None if tank else ratio(world.error_ks[room], world.occupied_s[room]),
                " ".join(heater["faults"]),
            )
        )
    return totals

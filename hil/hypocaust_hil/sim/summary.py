"""The figures that `sim`, `hil` and `demo` print. Energy and comfort are read from the plant."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from hypocaust.core.ledger.rates import J_PER_KWH
from hypocaust_hil.plant.tanks import Tanks
from hypocaust_hil.sim.accounts import EnergyAccounts
from hypocaust_hil.sim.checks import Violation
from hypocaust_hil.sim.tally import Tally

Summary = dict[str, Any]  # the JSON document; docs/guides/simulator.md lists its keys
_USES = ("jobs", "wasted", "filler", "idle", "resistance")


def violation_line(violation: dict[str, Any]) -> str:
    return "  {check} at {at_s:,.0f} s: {detail}".format(**violation)


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def makespan_s(tally: Tally) -> float | None:
    first_ms, last_ms = tally.first_submitted_ms, tally.last_completed_ms
    return None if first_ms is None or last_ms is None else (last_ms - first_ms) / 1000


def summarise(
    seed: int,
    simulated_s: float,
    violations: Sequence[Violation],
    tally: Tally,
    pending: int,
    energy: EnergyAccounts,
    moved_bytes: float,
    tanks: Tanks,
    room_error_k: float | None,
    heaters: list[dict[str, Any]],
) -> Summary:
    kwh = {use: getattr(energy, f"{use}_j") / J_PER_KWH for use in _USES}
    kwh["total"] = sum(kwh.values())
    completed = tally.ended["completed"]
    return {
        "seed": seed,
        "simulated_s": simulated_s,
        "violations": [asdict(violation) for violation in violations],
        "jobs": {
            "submitted": tally.submitted,
            "completed": completed,
            "failed": tally.ended["failed"],
            "cancelled": tally.ended["cancelled"],
            "pending": pending,
            "killed": tally.killed,
            "makespan_s": makespan_s(tally),
            "mean_wait_s": ratio(tally.wait_s, completed),
            "mean_bounded_slowdown": ratio(tally.slowdown, completed),
        },
        "energy_kwh": kwh | {"grid": None},
        "cost": None,
        "savings": None,
        "useful_share": ratio(kwh["jobs"], kwh["total"]),
        "data_moved_gb": moved_bytes / 1e9,
        "comfort": {
            "cold_litres_share": ratio(tanks.cold_l.sum(), tanks.drawn_l.sum()),
            "missed_peaks": sum(tanks.missed_peaks) if tanks.specs else None,
            "room_error_k": room_error_k,
        },
        "heaters": heaters,
    }


def rounded(value: Any) -> Any:
    """Nine significant digits: more would only show the order of additions."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return float(f"{value:.9g}") if isinstance(value, float) else value

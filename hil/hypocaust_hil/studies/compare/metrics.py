"""The figures of a summary that `compare` sets side by side."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Metric:
    key: str
    path: tuple[str, ...]  # in a run's summary
    title: str
    places: int
    scale: float = 1  # from the JSON's unit to the title's

    def of(self, summary: dict[str, Any]) -> float | None:
        value: Any = summary
        for part in self.path:
            value = value[part]
        return value if isinstance(value, int | float) else None

    def text(self, value: float, sign: str = "") -> str:
        return f"{value * self.scale:{sign}z,.{self.places}f}"


METRICS = (
    Metric("useful_share", ("useful_share",), "Useful share, %", 1, 100),
    Metric("total_kwh", ("energy_kwh", "total"), "Electricity, kWh", 1),
    Metric("resistance_kwh", ("energy_kwh", "resistance"), "Resistance, kWh", 1),
    Metric("wasted_kwh", ("energy_kwh", "wasted"), "Wasted, kWh", 2),
    Metric("grid_kwh", ("energy_kwh", "grid"), "From the grid, kWh", 1),
    Metric("cost", ("cost",), "Cost", 2),
    Metric("completed", ("jobs", "completed"), "Completed", 1),
    Metric("pending", ("jobs", "pending"), "Pending at the end", 1),
    Metric("killed", ("jobs", "killed"), "Attempts killed", 1),
    Metric("makespan_s", ("jobs", "makespan_s"), "Makespan, s", 0),
    Metric("mean_wait_s", ("jobs", "mean_wait_s"), "Mean wait, s", 1),
    Metric("mean_bounded_slowdown", ("jobs", "mean_bounded_slowdown"), "Bounded slowdown", 2),
    Metric("data_moved_gb", ("data_moved_gb",), "Data moved, GB", 1),
    Metric("cold_litres_share", ("comfort", "cold_litres_share"), "Cold litres, %", 2, 100),
    Metric("missed_peaks", ("comfort", "missed_peaks"), "Missed peaks", 1),
    Metric("room_error_k", ("comfort", "room_error_k"), "Room error, K", 3),
)

"""Watches the plant through a run, and writes series.csv and heater_series.csv as it goes.

It only reads, so a run gives the same result with a report as without.
"""

import numpy as np

from hypocaust.base.errors import BadInput
from hypocaust.wire.records import Instance, InstanceEnded, Record
from hypocaust_hil.plant.linear import Array
from hypocaust_hil.report.sheets import AddRow
from hypocaust_hil.report.trace import WIDTHS_S, Span, Trace
from hypocaust_hil.sim.observer import Observer, Run
from hypocaust_hil.sim.summary import Summary

_TIME = ("time_s", "duration_s")
_SUMS = ("boards_w", "resistance_w", "drawn_l", "cold_l")
FLEET_COLUMNS = (*_TIME, "tanks_c", "rooms_c", "outdoor_c", *_SUMS, "running", "waiting")
_TEMPERATURES = ("temperature_c", "lowest_c", "highest_c", "whole_tank_c", "target_c")
HEATER_COLUMNS = (*_TIME, "heater", *_TEMPERATURES, *_SUMS)

_ROWS_MAX = 500_000  # of heater_series.csv
_SAMPLES_MAX = 10_000
_SPANS_MAX = 720
_HEATER_SPANS_MAX = 500_000


def interval_s(heaters: int, duration_s: float) -> int:
    """The shortest round interval that keeps the files to their bounds."""
    least_s = duration_s / min(_SAMPLES_MAX, _ROWS_MAX // heaters)
    return next((width_s for width_s in WIDTHS_S if width_s >= least_s), WIDTHS_S[-1])


class Series(Observer):
    def __init__(self, add_fleet_row: AddRow, add_heater_row: AddRow) -> None:
        self._add_fleet_row, self._add_heater_row = add_fleet_row, add_heater_row
        self._running: set[tuple[str, int, int]] = set()
        self._stepped_s = 0.0

    def start(self, sim: Run) -> None:
        if sim.duration_s < 1:
            raise BadInput("a report needs at least a second of simulated time; raise --days")
        count = len(sim.heaters)
        self.trace = Trace(min(_SPANS_MAX, max(16, _HEATER_SPANS_MAX // count)))
        self._interval_s = interval_s(count, sim.duration_s)
        self._rooms = count - sim.world.tank_count
        self._counted = self._counters(sim)
        self._open(count)

    def records(self, now_ms: int, queue: str, records: list[Record]) -> None:
        for record in records:
            if isinstance(record, Instance) and record.started_ms is not None:
                self._running.add((queue, record.job, record.index))
            elif isinstance(record, Instance | InstanceEnded):
                self._running.discard((queue, record.job, record.index))

    def step(self, sim: Run) -> None:
        world, now_s, sums = sim.world, sim.clock.elapsed_s, self._sums
        step_s, self._stepped_s = now_s - self._stepped_s, now_s
        tanks = world.tank_count
        now_c = np.concatenate([world.tanks.hottest_c(), world.rooms.air_c])
        np.minimum(self._lowest_c, now_c, out=self._lowest_c)
        np.maximum(self._highest_c, now_c, out=self._highest_c)
        sums["temperature_c"] += now_c * step_s
        sums["boards_w"] += sim.heat_j
        if tanks:
            sums["whole_tank_c"][:tanks] += world.tanks.layers_c.mean(axis=1) * step_s
        if self._rooms:
            sums["target_c"][tanks:] += world.targets_c(now_s - step_s / 2) * step_s
        running, pending = len(self._running), sim.tally.unfinished
        sums["outdoor_c"] += (world.plant.outdoors_c.mean() if self._rooms else 0) * step_s
        sums["running"] += running * step_s
        sums["waiting"] += (pending - running) * step_s
        if now_s // self._interval_s > self._from_s // self._interval_s:
            self._close(sim)

    def finish(self, sim: Run, summary: Summary) -> None:
        if self._stepped_s > self._from_s:
            self._close(sim)

    def _counters(self, sim: Run) -> dict[str, Array]:
        tanks, no_water = sim.world.tanks, np.full(self._rooms, np.nan)
        return {
            "resistance_w": sim.world.plant.elements.total_j.copy(),
            "drawn_l_per_s": np.concatenate([tanks.drawn_l, no_water]),
            "cold_l_per_s": np.concatenate([tanks.cold_l, no_water]),
        }

    def _open(self, count: int) -> None:
        """Sums are over time, so each becomes a mean when the span is closed."""
        self._from_s = self._stepped_s
        self._lowest_c, self._highest_c = np.full(count, np.inf), np.full(count, -np.inf)
        is_tank = np.arange(count) < count - self._rooms
        self._sums: dict[str, Array] = {
            "temperature_c": np.zeros(count),
            "boards_w": np.zeros(count),
            "whole_tank_c": np.where(is_tank, 0, np.nan),
            "target_c": np.where(is_tank, np.nan, 0),
        } | {name: np.zeros(1) for name in ("outdoor_c", "running", "waiting")}

    def _close(self, sim: Run) -> None:
        before, self._counted = self._counted, self._counters(sim)
        sums = self._sums | {name: self._counted[name] - before[name] for name in before}
        sums["boards_w"] = np.maximum(0, sums["boards_w"] - sums["resistance_w"])
        span_s = self._stepped_s - self._from_s
        means = {name: total / span_s for name, total in sums.items()}
        span = Span(self._from_s, self._stepped_s, means, self._lowest_c, self._highest_c)
        self._write(sim, span)
        self.trace.add(span)
        self._open(len(sim.heaters))

    def _write(self, sim: Run, span: Span) -> None:
        span_s, tanks = span.until_s - span.from_s, sim.world.tank_count
        values = span.means | {
            "lowest_c": span.lowest_c,
            "highest_c": span.highest_c,
            "drawn_l": span.means["drawn_l_per_s"] * span_s,
            "cold_l": span.means["cold_l_per_s"] * span_s,
        }
        time = (span.from_s, round(span_s, 3))
        rows = np.array([values[name] for name in _TEMPERATURES + _SUMS]).T.round(3).tolist()
        for heater, row in zip(sim.heaters, rows, strict=True):
            self._add_heater_row((*time, heater.id, *row))
        kinds_c = np.split(values["temperature_c"], [tanks])
        fleet = [each_c.mean() if each_c.size else np.nan for each_c in kinds_c]
        fleet.append(values["outdoor_c"][0] if self._rooms else np.nan)
        fleet += [np.nansum(values[name]) for name in (*_SUMS, "running", "waiting")]
        self._add_fleet_row((*time, *np.round(fleet, 3).tolist()))

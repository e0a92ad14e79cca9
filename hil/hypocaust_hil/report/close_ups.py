"""A small plot of every heater, as SVG paths that the page lays out itself.

Matplotlib would take minutes over a large fleet, and a script would keep the page out of mail.
"""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from hypocaust_hil.plant.draws import USEFUL_C
from hypocaust_hil.plant.linear import Array
from hypocaust_hil.report.timelines import Timeline

WIDTH, HEIGHT = 1440, 100  # of each plot's own coordinates
_POINTS_IN_ALL = 60_000
_POINTS_MIN, _POINTS_MAX = 24, 720
_MEANS = ("temperature_c", "whole_tank_c", "target_c", "boards_w", "resistance_w")
_FAULTS_MAX = 100


@dataclass(frozen=True)
class CloseUp:
    low_c: int
    high_c: int
    most_w: int
    temperatures: dict[str, str]  # paths by their class, the rearmost first
    powers: dict[str, str]


class CloseUps:
    """`heaters` is how many will be drawn: the more there are, the fewer points each has."""

    def __init__(self, timeline: Timeline, heaters: int) -> None:
        trace, self._timeline = timeline.trace, timeline
        points = min(_POINTS_MAX, max(_POINTS_MIN, _POINTS_IN_ALL // heaters))
        firsts = np.arange(0, len(trace.spans), -(-len(trace.spans) // points))
        edges_s, spans_s = trace.edges_s, np.diff(trace.edges_s)[:, None]
        joined_s = np.add.reduceat(spans_s, firsts)
        self.span_s, self._end_s = float(joined_s[0, 0]), edges_s[-1]
        self._edges = np.rint(np.append(edges_s[firsts], self._end_s) * WIDTH / self._end_s)
        self._values = {k: np.add.reduceat(trace[k] * spans_s, firsts) / joined_s for k in _MEANS}
        self._values["lowest_c"] = np.minimum.reduceat(trace["lowest_c"], firsts)
        self._values["highest_c"] = np.maximum.reduceat(trace["highest_c"], firsts)

    def draw(self, position: int, name: str) -> CloseUp:
        own = {key: values[:, position] for key, values in self._values.items()}
        tank = position < self._timeline.tanks
        mark_c = np.full(len(own["target_c"]), USEFUL_C) if tank else own["target_c"]
        lines = {"mark": mark_c} | ({"whole": own["whole_tank_c"]} if tank else {})
        lines["main"] = own["temperature_c"]
        all_c = np.concatenate([own["lowest_c"], own["highest_c"], *lines.values()])
        low_c, high_c = int(np.floor(all_c.min() - 0.1)), int(np.ceil(all_c.max() + 0.1))
        total_w = own["boards_w"] + own["resistance_w"]
        most_w = max(100, round(total_w.max()))

        def at_c(values_c: Array) -> Array:
            return np.rint((high_c - values_c) * HEIGHT / (high_c - low_c))

        def under(values_w: Array) -> str:
            return (
                f"M0 {HEIGHT}{self._steps(np.rint(HEIGHT - values_w * HEIGHT / most_w))}V{HEIGHT}"
            )

        band = f"M0 0{self._steps(at_c(own['highest_c']))}V0z"
        band += f"M0 0{self._steps(at_c(own['lowest_c']))}V0z"  # filled between, by even-odd
        temperatures = {"band": band, "fault": self._faults(name)}
        temperatures |= {kind: self._line(at_c(values_c)) for kind, values_c in lines.items()}
        temperatures["violation"] = "".join(
            f"M{x} 0v{HEIGHT}" for x in {self._x(at_s) for at_s in self._timeline.violations_s}
        )
        powers = {"resistance": under(total_w), "boards": under(own["boards_w"])}
        return CloseUp(low_c, high_c, most_w, temperatures, powers)

    def _x(self, at_s: float) -> int:
        return min(WIDTH, round(at_s * WIDTH / self._end_s))

    def _steps(self, heights: Array) -> str:
        """Equal neighbours are one step."""
        runs = groupby(zip(heights, self._edges[1:], strict=True), key=lambda step: step[0])
        return "".join(f"V{y:.0f}H{list(run)[-1][1]:.0f}" for y, run in runs)

    def _line(self, heights: Array) -> str:
        middles = (self._edges[1:] + self._edges[:-1]) / 2
        padded = np.concatenate([heights[:1], heights, heights[-1:]])
        turns = (padded[:-2] != heights) | (padded[2:] != heights)
        points = (f"{x:.0f} {y:.0f}" for x, y in zip(middles[turns], heights[turns], strict=True))
        return " ".join([f"M0 {heights[0]:.0f}", *points, f"{WIDTH} {heights[-1]:.0f}"])

    def _faults(self, name: str) -> str:
        own = [fault for fault in self._timeline.faults if fault.target == name][:_FAULTS_MAX]
        spans = ((self._x(f.at_h * 3600), self._x((f.at_h + f.for_h) * 3600)) for f in own)
        return "".join(f"M{start} 0H{max(end, start + 3)}v5H{start}z" for start, end in spans)

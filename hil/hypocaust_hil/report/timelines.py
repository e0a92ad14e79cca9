"""Plots against time: the fleet, its work, and the faults that struck it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hypocaust_hil.plant.draws import USEFUL_C
from hypocaust_hil.plant.linear import Array
from hypocaust_hil.report import drawing as d
from hypocaust_hil.report.trace import Trace
from hypocaust_hil.scenario.model import Fault

_FAULT_PIXELS = 1000


@dataclass(frozen=True)
class Timeline:
    trace: Trace
    tanks: int
    faults: Sequence[Fault]
    violations_s: Sequence[float]

    @property
    def unit(self) -> tuple[str, int]:
        end_s = self.trace.spans[-1].until_s
        if end_s > 3 * 86_400:
            return "Days", 86_400
        return ("Hours", 3600) if end_s > 2 * 3600 else ("Minutes", 60)

    @property
    def edges(self) -> Array:
        return self.trace.edges_s / self.unit[1]

    def panels(self, figure: Figure, count: int, height_in: float) -> list[Axes]:
        figure.set_figheight(count * height_in + 0.4)
        panels: list[Axes] = list(figure.subplots(count, sharex=True, squeeze=False)[:, 0])
        name, unit_s = self.unit
        panels[-1].set(xlabel=f"{name} since the start", xlim=(0, self.edges[-1]))
        steps = [1, 2, 3, 6, 10] if name == "Hours" else [1, 2, 5, 10]
        panels[-1].xaxis.set_major_locator(
            MaxNLocator(6 if d.is_narrow(panels[-1]) else 12, steps=steps)
        )
        for axes in panels:
            for at_s in set(self.violations_s):
                axes.axvline(at_s / unit_s, color=d.ALARM, linewidth=1, zorder=5)
        return panels

    def line(self, axes: Axes, values: Array, label: str, colour: str, style: str = "-") -> None:
        middles = (self.edges[1:] + self.edges[:-1]) / 2
        marker = "o" if len(middles) == 1 else ""
        layer = 3 if colour == d.INK else 2
        axes.plot(middles, values, ls=style, marker=marker, color=colour, label=label, zorder=layer)

    def band(self, axes: Axes, low: Array, high: Array, label: str) -> None:
        middles = (self.edges[1:] + self.edges[:-1]) / 2
        axes.fill_between(middles, low, high, color=d.INK, alpha=0.12, label=label)

    def stack(self, axes: Axes, *layers: tuple[Array, str, str]) -> None:
        tops = np.cumsum([values for values, _, _ in layers], axis=0)
        for (values, label, colour), top in zip(layers, tops, strict=True):
            if values.max() > 1e-6:
                low, high = np.append(top - values, 0), np.append(top, 0)
                axes.fill_between(self.edges, low, high, step="post", label=label, **d.fill(colour))
        axes.set_ylim(0, tops.max() * 1.1 if tops.max() > 1e-6 else 1)

    def power(self, axes: Axes, heaters: slice, per_w: float) -> None:
        self.stack(
            axes,
            (self.trace["boards_w"][:, heaters].sum(axis=1) / per_w, "boards", d.BOARDS),
            (
                self.trace["resistance_w"][:, heaters].sum(axis=1) / per_w,
                "resistance",
                d.RESISTANCE,
            ),
        )

    def temperature(self, axes: Axes, heaters: slice, label: str, spread: str) -> None:
        trace = self.trace
        self.line(axes, trace["temperature_c"][:, heaters].mean(axis=1), label, d.INK)
        low, high = trace["lowest_c"][:, heaters], trace["highest_c"][:, heaters]
        self.band(axes, low.min(axis=1), high.max(axis=1), spread)
        if heaters.start >= self.tanks:
            self.line(axes, trace["target_c"][:, heaters].mean(axis=1), "target", d.GREEN, "--")
        else:
            whole_c = trace["whole_tank_c"][:, heaters].mean(axis=1)
            self.line(axes, whole_c, "whole tank", d.PURPLE, ":")
            axes.axhline(USEFUL_C, color=d.GREEN, linestyle="--", label=f"{USEFUL_C:g} °C")


def fleet(figure: Figure, timeline: Timeline) -> None:
    trace, tanks = timeline.trace, timeline.tanks
    count = len(trace.spans[0].lowest_c)
    panels = iter(timeline.panels(figure, 1 + (tanks > 0) + (count > tanks), 2.1))
    if tanks:
        timeline.temperature(axes := next(panels), slice(0, tanks), "mean top", "range of tops")
        d.heading(axes, "Water in the tanks", "°C")
    if count > tanks:
        timeline.temperature(axes := next(panels), slice(tanks, count), "mean", "range")
        timeline.line(axes, trace["outdoor_c"][:, 0], "outdoors", d.BOARDS, ":")
        d.heading(axes, "Air in the rooms", "°C")
    timeline.power(axes := next(panels), slice(0, count), 1000)
    d.heading(axes, "Power", "kW")


def queue(figure: Figure, timeline: Timeline) -> None:
    states = (("running", d.BOARDS), ("waiting", d.QUIET))
    for axes, (state, colour) in zip(timeline.panels(figure, 2, 1.4), states, strict=True):
        timeline.stack(axes, (timeline.trace[state][:, 0], "", colour))
        d.heading(axes, f"Instances {state}")


def water(figure: Figure, timeline: Timeline) -> None:
    [axes] = timeline.panels(figure, 1, 1.9)
    drawn, cold = (
        np.nansum(timeline.trace[name], axis=1) * 60 for name in ("drawn_l_per_s", "cold_l_per_s")
    )
    timeline.stack(
        axes, (cold, f"below {USEFUL_C:g} °C", d.ALARM), (drawn - cold, "hot enough", d.GREEN)
    )
    d.heading(axes, "Water drawn from the tanks", "litres a minute")


def faults(figure: Figure, timeline: Timeline) -> None:
    """Drawn by the pixel, so that a blink shows and ten thousand faults cost no more than ten."""
    kinds = sorted({fault.kind for fault in timeline.faults})
    [axes] = timeline.panels(figure, 1, 0.4 + 0.2 * len(kinds))
    struck = np.zeros((len(kinds), _FAULT_PIXELS + 2), dtype=int)
    per_h = _FAULT_PIXELS * 3600 / timeline.trace.spans[-1].until_s
    for fault in timeline.faults:
        first, last = int(fault.at_h * per_h), int((fault.at_h + fault.for_h) * per_h)
        struck[kinds.index(fault.kind), first + 1 : min(last + 3, _FAULT_PIXELS + 1)] = 1
    for row, pixels in enumerate(struck):
        runs = np.flatnonzero(np.diff(pixels)).reshape(-1, 2) * timeline.edges[-1] / _FAULT_PIXELS
        axes.broken_barh([(a, b - a) for a, b in runs], (row - 0.35, 0.7), color=d.QUIET)
    axes.set_yticks(range(len(kinds)), kinds)
    axes.set_ylim(len(kinds) - 0.4, -0.6)
    d.heading(axes, "Faults under way")

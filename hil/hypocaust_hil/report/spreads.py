"""Plots of how things are shared out: work and comfort among heaters, waits among instances."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from hypocaust_hil.plant.linear import Array
from hypocaust_hil.report import drawing as d
from hypocaust_hil.report.heaters import HeaterTotals
from hypocaust_hil.report.jobs import EDGES_S, Waits

_NAMED_MAX = 40  # more heaters than this are ranked instead
_RANKS_MAX = 700
_DASHES = ("-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1)))
_WAIT_TICKS_S = (0.01, 0.1, 1, 10, 60, 600, 3600, 6 * 3600, 86_400, 7 * 86_400, 60 * 86_400)


def usage(figure: Figure, heaters: Sequence[HeaterTotals]) -> None:
    figure.set_figheight(2.9)
    axes = figure.subplots()
    if len(heaters) <= _NAMED_MAX:
        at, busy = _name(axes, heaters), [heater.cpu_usage for heater in heaters]
        axes.bar(at - 0.13, busy, 0.5, color=d.BOARDS, label="cores on jobs")
        idle = [heater.cpu_idle for heater in heaters]
        axes.bar(at - 0.13, idle, 0.5, busy, color=d.IDLE, label="cores without a job")
        on = [heater.resistance_time for heater in heaters]
        axes.bar(at + 0.26, on, 0.24, label="resistance on", **d.fill(d.RESISTANCE))
    else:
        ranked, edges = _rank(
            axes, sorted(heaters, key=lambda heater: -heater.cpu_usage), "busiest"
        )
        busy = [heater.cpu_usage for heater in ranked]
        axes.stairs(busy, edges, fill=True, color=d.BOARDS, label="cores on jobs")
        full = np.ones(len(busy))
        axes.stairs(full, edges, baseline=busy, fill=True, color=d.IDLE, label="without a job")
        on = [heater.resistance_time for heater in ranked]
        axes.stairs(on, edges, baseline=None, color=d.RESISTANCE, lw=1.2, label="resistance on")
    axes.set_ylim(0, 1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    d.heading(axes, "Usage, idle time and resistance", "of the time")


def discomfort(heater: HeaterTotals) -> float:
    """A tank's cold litres in per cent, or a room's distance from its target."""
    if heater.kind == "room":
        return heater.room_error_k or 0
    return 100 * (heater.cold_l or 0) / heater.drawn_l if heater.drawn_l else 0


def comfort(figure: Figure, kinds: Sequence[Sequence[HeaterTotals]]) -> None:
    figure.set_figheight(2.3 * len(kinds))
    for axes, heaters in zip(figure.subplots(len(kinds), squeeze=False)[:, 0], kinds, strict=True):
        if len(heaters) <= _NAMED_MAX:
            axes.bar(_name(axes, heaters), list(map(discomfort, heaters)), 0.6, color=d.PURPLE)
        else:
            ranked, edges = _rank(axes, sorted(heaters, key=discomfort, reverse=True), "worst")
            axes.stairs(list(map(discomfort, ranked)), edges, fill=True, color=d.PURPLE)
        if heaters[0].kind == "tank":
            d.heading(axes, "Litres that left each tank cold", "%")
        else:
            d.heading(axes, "Each room's mean distance from its target, while occupied", "K")


def waiting(figure: Figure, groups: Mapping[str, Waits]) -> None:
    figure.set_figheight(2.7)
    axes = figure.subplots()
    longest_s = max(waits.longest_s for waits in groups.values())
    from_s, until_s = 1 if longest_s > 60 else 0.01, max(longest_s * 1.5, 60)
    for (label, waits), colour, dashes in zip(groups.items(), d.SERIES, _DASHES, strict=False):
        share, name = waits.counts.cumsum() / waits.count, label if len(groups) > 1 else ""
        axes.plot(
            EDGES_S, share, drawstyle="steps-post", color=colour, ls=dashes, label=name, lw=1.6
        )
    axes.set(xscale="log", xlim=(from_s, until_s), ylim=(0, 1.03), xlabel="Wait")
    ticks_s = [tick_s for tick_s in _WAIT_TICKS_S if from_s <= tick_s <= until_s]
    ticks_s = ticks_s[:: 2 if d.is_narrow(axes) and len(ticks_s) > 5 else 1]
    axes.set_xticks(ticks_s, list(map(d.duration, ticks_s)))
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    d.heading(axes, "Instances that had started within a given wait")


def _name(axes: Axes, heaters: Sequence[HeaterTotals]) -> Array:
    at, margin = np.arange(len(heaters), dtype=float), 0.6 + max(0, 6 - len(heaters)) / 2
    level, every = (4, 1 + len(heaters) // 21) if d.is_narrow(axes) else (14, 1)
    names = [heater.heater for heater in heaters]
    axes.set_xticks(at[::every], names[::every], rotation=90 * (len(heaters) > level))
    axes.set_xlim(-margin, len(heaters) - 1 + margin)
    axes.grid(False, axis="x")
    return at


def _rank(
    axes: Axes, ranked: Sequence[HeaterTotals], first: str
) -> tuple[Sequence[HeaterTotals], list[int]]:
    stride = -(-len(ranked) // _RANKS_MAX)
    axes.set(xlim=(0, len(ranked)), xlabel=f"Heaters, {first} first")
    return ranked[::stride], [*range(0, len(ranked), stride), len(ranked)]

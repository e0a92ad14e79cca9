"""Draws useful share against cold litres, so that a gain bought with cold water shows."""

from itertools import groupby
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from hypocaust_hil.studies.bench.heat_cases import COMFORTS, SHIPPED_COMFORT

Figures = dict[str, float | None]
Point = tuple[float, float]

_OURS, _PLAIN, _PAPER = "#c2410c", "#1d6fa5", "#374151"
_CURVES = (
    ("adaptive", "Hypocaust, at comfort 1 to 5", _OURS, "o", (-9, 7)),
    ("thermostat", "A two-probe thermostat, likewise", _PLAIN, "s", (9, -13)),
)
_COLD_TICKS = (0, 0.0005, 0.001, 0.002, 0.003, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
_LINEAR_BELOW = 0.001  # cold litres span two powers of ten, and may be none at all


def draw(rows: dict[str, Figures], caption: str, path: Path) -> None:
    """`rows` are those of the table `comfort`."""
    points = {
        name: (row["cold_litres_share"] or 0, row["useful_share"] or 0)
        for name, row in rows.items()
    }
    figure = Figure(figsize=(8, 4.6), dpi=140, layout="constrained")
    axes = figure.subplots()
    for control, label, colour, marker, offset_pt in _CURVES:
        curve = [points[f"{control} {comfort}"] for comfort in COMFORTS]
        axes.plot(*zip(*curve, strict=True), marker=marker, color=colour, label=label, lw=2)
        _number(axes, curve, colour, offset_pt)
    axes.plot(*points["defab"], "D", color=_PAPER, label="The published control (defab)")
    cold, useful = points[f"adaptive {SHIPPED_COMFORT}"]
    shipped = f"As shipped: {useful:.0%} useful, {cold:.2%} cold"
    axes.plot(cold, useful, "*", color=_OURS, ms=19, mec="white", label=shipped)
    _frame(axes, list(points.values()))
    figure.suptitle("Useful heat, and the cold water that it costs", weight="bold")
    axes.set_title(caption, fontsize=9, color=_PAPER, parse_math=False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, metadata={"Software": None})


def _number(axes: Axes, curve: list[Point], colour: str, offset_pt: Point) -> None:
    """Writes each point's comfort setting beside it. Settings that coincide share a label."""
    for point, same in groupby(zip(COMFORTS, curve, strict=True), lambda each: each[1]):
        text = ", ".join(str(comfort) for comfort, _ in same)
        axes.annotate(text, point, offset_pt, textcoords="offset points", ha="center", color=colour)


def _frame(axes: Axes, points: list[Point]) -> None:
    colds, shares = zip(*points, strict=True)
    axes.set_xscale("symlog", linthresh=_LINEAR_BELOW, linscale=0.4)
    axes.set_xticks(_COLD_TICKS)
    axes.set_xticks([], minor=True)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(
        xlim=(-_LINEAR_BELOW / 10, 1.3 * max(*colds, 0.005)),
        ylim=(0, max(shares) + 0.07),
        xlabel="Litres that came out under 40 \N{DEGREE SIGN}C (less is better; stretched near 0)",
        ylabel="Electricity that became finished work",
    )
    axes.grid(color="#e5e7eb")
    axes.spines[["top", "right"]].set_visible(False)

"""Draws what `bench heat` measured: the defaults beside the papers' controls."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

Figures = dict[str, float | None]

_OURS, _THEIRS, _QUIET = "#c2410c", "#a8b0ba", "#4b5563"
_ROWS = {
    "homes-office": "Tanks, work in office hours",
    "homes-bursts": "Tanks, work in bursts",
    "homes-ample": "Tanks, ample work",
    "rooms-winter": "Rooms, ample work",
}
_BAR = 0.36


def draw(tables: dict[str, dict[str, Figures]], path: Path) -> None:
    figure = Figure(figsize=(9, 3.9), dpi=130, layout="constrained")
    axes = figure.subplots()
    sides = (
        ("defaults", "Hypocaust: adaptive, heat-aware", _OURS, -_BAR / 2),
        ("baselines", "Published controls: deFab (tanks), Qarnot (rooms)", _THEIRS, _BAR / 2),
    )
    for table, label, colour, shift in sides:
        rows = [tables[table][name] for name in _ROWS]
        places = [place + shift for place in range(len(rows))]
        shares = [row["useful_share"] or 0 for row in rows]
        bars = axes.barh(places, shares, _BAR * 0.92, color=colour, label=label)
        axes.bar_label(bars, [f"{share:.1%}" for share in shares], padding=4)
        for place, row in zip(places, rows, strict=True):
            ink = _OURS if table == "defaults" else _QUIET
            axes.text(1.15, place, _comfort(row), va="center", color=ink)
    axes.text(1.15, -0.62, "Comfort", va="center", weight="bold")
    axes.text(0.005, -0.62, "Electricity that became finished work", va="center", weight="bold")
    axes.set_yticks(range(len(_ROWS)), _ROWS.values())
    axes.set_xticks([0, 0.25, 0.5, 0.75, 1])
    axes.set(xlim=(0, 1.48), ylim=(len(_ROWS) - 0.5, -0.8))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.tick_params(left=False)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_bounds(0, 1)
    figure.suptitle("Useful heat and comfort (simulated)", weight="bold")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, metadata={"Software": None})


def _comfort(row: Figures) -> str:
    if row["room_error_k"] is not None:
        return f"{row['room_error_k']:.2f} K from target"
    return f"{row['cold_litres_share'] or 0:.2%} of litres cold"

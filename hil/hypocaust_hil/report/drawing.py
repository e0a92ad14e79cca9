"""The look that all plots share, and their way to SVG. No label is ever read as TeX."""

import io
import re
import textwrap
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, QUIET, RULE, ALARM = "#211f1c", "#6a655c", "#e2ded6", "#b3261e"
BOARDS, RESISTANCE, IDLE, GREEN, PURPLE = "#2f7fb5", "#e0892b", "#d9d5cc", "#3d8f6a", "#8a63a8"
SERIES = (BOARDS, RESISTANCE, GREEN, PURPLE, QUIET)

_WIDTH_IN, _PHONE_IN = 11, 4
_PATH = re.compile(r'<path d="[^"]*"')
_FINE_DIGITS = re.compile(r"(\.\d\d)\d+")  # past a hundredth of a point, they only take space
_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "hypocaust",
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.color": INK,
    "axes.edgecolor": RULE,
    "axes.labelcolor": QUIET,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 9),
    "grid.color": "#efece6",
    "xtick.color": RULE,
    "ytick.color": RULE,
    "xtick.labelcolor": QUIET,
    "ytick.labelcolor": QUIET,
    "lines.linewidth": 1.2,
    "patch.linewidth": 0,
    "hatch.linewidth": 0.6,
    "legend.frameon": False,
}


def svg(draw: Callable[..., None], *arguments: object, width_in: float = _WIDTH_IN) -> str:
    """Calls draw(figure, *arguments), whatever the user's own Matplotlib settings are."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
        figure, text = Figure(figsize=(width_in, 3), layout="constrained"), io.StringIO()
        draw(figure, *arguments)
        if width_in == _PHONE_IN:  # for headings, which take more lines
            figure.set_figheight(figure.get_figheight() + 0.2 * len(figure.axes))
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return _PATH.sub(lambda path: _FINE_DIGITS.sub(r"\1", path[0]), text.getvalue())


def wide_and_narrow(draw: Callable[..., None], *arguments: object) -> tuple[str, str]:
    """The same plot for a desk and for a phone."""
    return svg(draw, *arguments), svg(draw, *arguments, width_in=_PHONE_IN)


def fill(colour: str) -> dict[str, Any]:
    """The warm colours are hatched, for readers who cannot tell them from the cool ones."""
    hatch = "////" if colour in (RESISTANCE, ALARM) else None
    return {"facecolor": colour, "edgecolor": "white", "linewidth": 0, "hatch": hatch}


def is_narrow(part: Axes | Figure) -> bool:
    figure = part.figure
    return isinstance(figure, Figure) and figure.get_figwidth() <= _PHONE_IN


def heading(axes: Axes, title: str, unit: str = "") -> None:
    """A title on the left and the legend on the right or under it, both clear of the data."""
    handles, narrow = axes.get_legend_handles_labels()[0], is_narrow(axes)
    columns = min(len(handles), 2) if narrow else len(handles)
    rows = -(-len(handles) // columns) if narrow and handles else 0
    axes.set_title(textwrap.fill(title, 36) if narrow else title, pad=6 + 15 * rows)
    axes.set_ylabel(unit)
    if handles:
        legend = axes.legend(
            handles=handles,
            loc="lower left" if narrow else "lower right",
            bbox_to_anchor=(0 if narrow else 1, 1),
            ncols=columns,
            borderaxespad=0.1,
            handlelength=1.3,
            handletextpad=0.5,
            columnspacing=1.2,
        )
        legend.set_in_layout(False)


def duration(seconds: float) -> str:
    for unit, size_s, from_s in (("days", 86_400, 172_800), ("h", 3600, 3600), ("min", 60, 60)):
        if seconds >= from_s:
            return f"{seconds / size_s:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{round(seconds, 2):.3g} s"

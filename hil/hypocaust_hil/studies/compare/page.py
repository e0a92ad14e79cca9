"""What `compare --out` draws and writes: a panel for each figure, a page, and runs.csv."""

import textwrap
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hypocaust.cli.output import plain
from hypocaust_hil.report import drawing as d
from hypocaust_hil.report.manifest import Manifest
from hypocaust_hil.report.pages import write_page
from hypocaust_hil.report.sheets import sheet
from hypocaust_hil.scenario.variants import AXES
from hypocaust_hil.studies.compare.comparison import Comparison, Variant
from hypocaust_hil.studies.compare.intervals import Estimate
from hypocaust_hil.studies.compare.metrics import METRICS, Metric

_COLUMNS = 3
_DOTS_MAX = 40
_LABEL_MAX = 40
_Panel = Callable[[Axes, Comparison, Metric], None]


def write_comparison(comparison: Comparison, manifest: Manifest, folder: Path) -> None:
    columns = [*AXES, "seed", *(metric.key for metric in METRICS), "violations"]
    with sheet(folder / "runs.csv", columns) as add:
        for variant in comparison.variants:
            mix = [getattr(variant.scenario, axis) for axis in AXES]
            for trial in variant.trials:
                add([*mix, trial.seed, *trial.figures.values(), len(trial.violations)])
    plot = d.wide_and_narrow(_draw, comparison, _means, comparison.variants)
    others = comparison.variants[1:]
    (folder / "compare.svg").write_text(plot[0], encoding="utf-8")
    write_page(
        folder / "compare.html",
        "compare.html",
        scenario=comparison.scenario,
        manifest=manifest,
        comparison=comparison,
        plot=plot,
        differences=others and d.wide_and_narrow(_draw, comparison, _differences, others),
    )


def _draw(figure: Figure, comparison: Comparison, panel: _Panel, variants: list[Variant]) -> None:
    metrics = comparison.metrics or METRICS[:1]
    narrow = d.is_narrow(figure)
    columns = 1 if narrow else _COLUMNS
    rows = -(-len(metrics) // columns)
    figure.set_figheight(0.4 + rows * (0.75 + 0.25 * len(variants)))
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for axes, metric in zip(panels, metrics, strict=False):
        panel(axes, comparison, metric)
        axes.set_title(textwrap.fill(metric.title, 24) if narrow else metric.title)
        axes.xaxis.set_major_locator(MaxNLocator(3 if narrow else 4))
    for axes in panels[len(metrics) :]:
        axes.set_visible(False)
    labels = [plain(variant.label)[-_LABEL_MAX:] for variant in variants]
    labels = [textwrap.fill(label, 16) for label in labels] if narrow else labels
    panels[0].set_yticks(range(len(variants)), labels)
    panels[0].set_ylim(len(variants) - 0.4, -0.6)
    key = {
        label: handle
        for axes in panels
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        key.values(), key, loc="outside upper right", ncols=1 if narrow else len(key) or 1
    )


def _means(axes: Axes, comparison: Comparison, metric: Metric) -> None:
    for row, variant in enumerate(comparison.variants):
        known = np.sort([v * metric.scale for v in variant.values(metric) if v is not None])
        if len(known) > _DOTS_MAX:
            known = np.quantile(known, np.linspace(0, 1, _DOTS_MAX), method="nearest")
        axes.plot(known, [row] * len(known), "|", color=d.QUIET, ms=9, label="one seed")
        if found := variant.mean(metric):
            _interval(axes, row, found, metric, d.BOARDS, "mean and 95 % interval")
        if theirs := [value * metric.scale for value in comparison.published(variant, metric)]:
            below = [row + 0.3] * len(theirs)
            axes.plot(theirs, below, "D", color=d.RESISTANCE, ms=3, label="published")


def _differences(axes: Axes, comparison: Comparison, metric: Metric) -> None:
    base, *others = comparison.variants
    axes.axvline(0, color=d.INK, linewidth=0.8, label=f"as {plain(base.label)[-_LABEL_MAX:]}")
    for row, variant in enumerate(others):
        if (found := variant.minus(base, metric)) and found.clear_of_zero:
            _interval(axes, row, found, metric, d.BOARDS, "interval leaves out zero")
        elif found:
            _interval(axes, row, found, metric, d.QUIET, "could be luck")


def _interval(
    axes: Axes, row: int, found: Estimate, metric: Metric, colour: str, label: str
) -> None:
    mean, margin = found.mean * metric.scale, (found.margin or 0) * metric.scale
    axes.errorbar(mean, row, xerr=margin, fmt="o", color=colour, lw=2, ms=5, label=label)

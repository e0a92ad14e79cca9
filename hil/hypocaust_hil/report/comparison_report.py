"""What `compare --out` draws and writes: a panel for each figure, a page, and runs.csv."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hypocaust.cli.output import plain
from hypocaust_hil.experiments.comparison import Comparison
from hypocaust_hil.experiments.manifest import Manifest
from hypocaust_hil.experiments.metrics import METRICS, Metric
from hypocaust_hil.experiments.plan import AXES
from hypocaust_hil.report import drawing as d
from hypocaust_hil.report.pages import write_page
from hypocaust_hil.report.sheets import sheet

_COLUMNS = 3
_DOTS_MAX = 40
_LABEL_MAX = 40


def write_comparison(comparison: Comparison, manifest: Manifest, folder: Path) -> None:
    columns = [*AXES, "seed", *(metric.key for metric in METRICS), "violations"]
    with sheet(folder / "runs.csv", columns) as add:
        for variant in comparison.variants:
            mix = [getattr(variant.scenario, axis) for axis in AXES]
            for trial in variant.trials:
                add([*mix, trial.seed, *trial.figures.values(), len(trial.violations)])
    plot = d.svg(_draw, comparison)
    (folder / "compare.svg").write_text(plot, encoding="utf-8")
    write_page(
        folder / "compare.html",
        "compare.html",
        scenario=comparison.scenario,
        manifest=manifest,
        comparison=comparison,
        plot=plot,
    )


def _draw(figure: Figure, comparison: Comparison) -> None:
    variants, metrics = comparison.variants, comparison.metrics or METRICS[:1]
    rows = -(-len(metrics) // _COLUMNS)
    figure.set_figheight(0.4 + rows * (0.75 + 0.25 * len(variants)))
    panels = figure.subplots(rows, _COLUMNS, sharey=True, squeeze=False).ravel()
    for axes, metric in zip(panels, metrics, strict=False):
        _panel(axes, comparison, metric)
    for axes in panels[len(metrics) :]:
        axes.set_visible(False)
    labels = [plain(variant.label)[-_LABEL_MAX:] for variant in variants]
    panels[0].set_yticks(range(len(variants)), labels)
    panels[0].set_ylim(len(variants) - 0.4, -0.6)
    key = {
        label: handle
        for axes in panels
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(key.values(), key, loc="outside upper right", ncols=len(key) or 1)


def _panel(axes: Axes, comparison: Comparison, metric: Metric) -> None:
    scale = metric.scale
    for row, variant in enumerate(comparison.variants):
        known = np.sort([value for value in variant.values(metric) if value is not None])
        if len(known) > _DOTS_MAX:
            known = np.quantile(known, np.linspace(0, 1, _DOTS_MAX), method="nearest")
        axes.plot(known * scale, [row] * len(known), "|", color=d.QUIET, ms=9, label="one seed")
        if found := variant.mean(metric):
            margin, label = (found.margin or 0) * scale, "mean and 95 % interval"
            axes.errorbar(
                found.mean * scale, row, None, margin, "o", color=d.BOARDS, lw=2, ms=5, label=label
            )
        if theirs := comparison.published(variant, metric):
            below = [row + 0.3] * len(theirs)
            axes.plot(
                np.array(theirs) * scale, below, "D", color=d.RESISTANCE, ms=3, label="published"
            )
    axes.set_title(metric.title)
    axes.xaxis.set_major_locator(MaxNLocator(4))

"""A comparison's results: as estimates, as JSON, and as tables for a terminal or a page."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

from hypocaust_hil.scenario.model import Figure, Scenario
from hypocaust_hil.scenario.variants import AXES
from hypocaust_hil.sim.summary import rounded
from hypocaust_hil.studies.compare.intervals import CONFIDENCE, Estimate, estimate, paired
from hypocaust_hil.studies.compare.metrics import METRICS, Metric
from hypocaust_hil.studies.compare.trial import Trial

_PLACES_MAX = 6


@dataclass(frozen=True)
class Variant:
    label: str
    scenario: Scenario
    trials: Sequence[Trial]

    def values(self, metric: Metric) -> list[float | None]:
        return [trial.figures[metric.key] for trial in self.trials]

    def mean(self, metric: Metric) -> Estimate | None:
        return estimate(self.values(metric))

    def minus(self, base: "Variant", metric: Metric) -> Estimate | None:
        return paired(self.values(metric), base.values(metric))


@dataclass(frozen=True)
class Table:
    title: str
    headers: list[str]
    rows: list[list[str]]
    note: str = ""


class Comparison:
    def __init__(self, scenario: Scenario, mixes: Sequence[Scenario], trials: Sequence[Trial]):
        """`trials` are by mix, then by seed."""
        self.scenario, seeds = scenario, len(trials) // len(mixes)
        self.variants = [
            Variant(label, mix, trials[k * seeds : (k + 1) * seeds])
            for k, (label, mix) in enumerate(zip(_labels(mixes), mixes, strict=True))
        ]
        self.seeds = [trial.seed for trial in trials[:seeds]]
        used = {axis: {getattr(mix, axis) for mix in mixes} for axis in AXES}
        self.fixed = {axis: names.pop() for axis, names in used.items() if len(names) == 1}
        self.metrics = [m for m in METRICS if any(trial.figures[m.key] for trial in trials)]
        self.violations = [
            {"variant": variant.label, "seed": trial.seed} | violation
            for variant in self.variants
            for trial in variant.trials
            for violation in trial.violations
        ]

    def document(self) -> dict[str, Any]:
        published = self.scenario.published
        document: dict[str, Any] = rounded(
            {
                "format": 1,
                "scenario": self.scenario.name,
                "simulated": True,
                "seeds": self.seeds,
                "confidence": CONFIDENCE,
                "variants": list(map(self._describe, self.variants)),
                "violations": self.violations,
                "published": published and published.model_dump(),
            }
        )
        return document

    def published(self, variant: Variant, metric: Metric) -> list[float]:
        policies: dict[str, Any] = (
            self.scenario.published.policies if self.scenario.published else {}
        )
        return list(policies.get(variant.scenario.policy, {}).get(metric.key, ()))

    def tables(self) -> Iterator[Table]:
        base, *others = variants = self.variants
        rows = [[m.title, *(_cell(m, v.mean(m), v) for v in variants)] for m in self.metrics]
        failed = (sum(bool(trial.violations) for trial in v.trials) for v in variants)
        rows.append(["Runs with violations", *map(str, failed)])
        if len(self.seeds) > 1:
            title = f"Means of {len(self.seeds)} seeds, with {CONFIDENCE:.0%} confidence intervals"
        else:
            title = "One seed, so no confidence intervals"
        yield Table(title, ["", *(v.label for v in variants)], rows)
        if others:
            yield Table(
                f"Differences from {base.label}, seed by seed",
                ["", *(v.label for v in others)],
                [
                    [m.title, *(_cell(m, v.minus(base, m), v, "+") for v in others)]
                    for m in self.metrics
                ],
                "* marks an interval that leaves out zero." if len(self.seeds) > 1 else "",
            )
        if any(self.published(v, m) for v in variants for m in METRICS):
            yield self._beside_published()

    def _beside_published(self) -> Table:
        assert self.scenario.published is not None
        headers, rows = [""], [[variant.label] for variant in self.variants]
        for metric in (metric for metric in METRICS if metric.key in get_args(Figure)):
            theirs = [self.published(variant, metric) for variant in self.variants]
            headers += [metric.title, "published"] if any(theirs) else [metric.title]
            for row, variant, values in zip(rows, self.variants, theirs, strict=True):
                row.append(_cell(metric, variant.mean(metric), variant))
                if any(theirs):
                    row.append(_spread(metric, values))
        source, note = self.scenario.published.source, self.scenario.published.note
        credit = f"Published: mean (lowest to highest), from {source}. {note}"
        return Table("Ours, simulated, beside the published figures", headers, rows, credit.strip())

    def _describe(self, variant: Variant) -> dict[str, Any]:
        base = self.variants[0]
        differences = {m.key: _interval(variant.minus(base, m)) for m in METRICS}
        return {
            "label": variant.label,
            **{axis: getattr(variant.scenario, axis) for axis in AXES},
            "means": {m.key: _interval(variant.mean(m)) for m in METRICS},
            "differences": None if variant is base else differences,
            "runs": [
                {"seed": trial.seed, **trial.figures, "violations": trial.violations}
                for trial in variant.trials
            ],
        }


def _labels(mixes: Sequence[Scenario]) -> list[str]:
    """Only what varies, and of a file only its name, unless another has the same."""
    columns = [[getattr(mix, axis) for mix in mixes] for axis in AXES]
    parts = []
    for names in [names for names in columns if len(set(names)) > 1] or columns[:1]:
        short = [Path(name).name for name in names]
        parts.append(short if len(set(short)) == len(set(names)) else names)
    return [" / ".join(label) for label in zip(*parts, strict=True)]


def _interval(found: Estimate | None) -> dict[str, Any] | None:
    return asdict(found) if found else None


def _cell(metric: Metric, found: Estimate | None, variant: Variant, sign: str = "") -> str:
    if found is None:
        return "-"
    if sign and found.clear_of_zero:  # so it must not be rounded to +0.0
        places = -math.floor(math.log10(abs(found.mean * metric.scale)))
        metric = replace(metric, places=max(metric.places, min(places, _PLACES_MAX)))
    text = metric.text(found.mean, sign)
    if found.margin is not None:
        text += f" ± {metric.text(found.margin)}" + " *" * bool(sign and found.clear_of_zero)
    return text + f" (n={found.n})" * (found.n < len(variant.trials))


def _spread(metric: Metric, values: Sequence[float]) -> str:
    if not values:
        return "-"
    if all(float(value).is_integer() for value in values):
        metric = replace(metric, places=0)
    mean, low, high = (metric.text(pick(values)) for pick in (fmean, min, max))
    return f"{mean} ({low} to {high})"

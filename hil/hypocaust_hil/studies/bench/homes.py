"""Many homes of `homes-varied`: healthy beside a thermostat, or with each dangerous fault."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median
from typing import Any

from hypocaust.base.errors import BadInput
from hypocaust_firmware.wire import faults as codes
from hypocaust_hil.report.sheets import sheet
from hypocaust_hil.scenario.model import Scenario, changed, load_scenario
from hypocaust_hil.studies.bench.home_runs import TRACE_COLUMNS, Batch, Outcome, run_batch
from hypocaust_hil.studies.processes import run_locally

_PROBE_FAULTS = (
    *("probe-displaced", "second-probe-displaced"),
    *("probe-frozen", "second-probe-frozen", "probes-frozen", "probes-swapped"),
)
DANGERS = {
    "tank": ("relay-welded", *_PROBE_FAULTS, "element-dead"),
    "room": ("boards-runaway", "board-relay-welded", *_PROBE_FAULTS, "boards-dead"),
}
_FAULT_DAYS = 7
_BATCH = 20  # homes in a run: fewer would spend more of their time in the plant's arrays
_SAME_ALARM_S = 3600
_NAME_NOTHING = (codes.HYGIENE_OVERDUE, codes.REMOTE_PROBE_LOST)
_HEALTHY, _THERMOSTAT = "healthy", "thermostat"

Row = dict[str, Any]


@dataclass(frozen=True)
class Study:
    homes: int = 60  # taken from `seed` and those that follow
    seed: int = 1
    days: float | None = None
    only: Sequence[str] = ()  # in place of `homes`, these of the one seed
    faults: Sequence[str] = ()
    thermostat: bool = True
    workers: int | None = None


def run(
    study: Study,
    csv: Path | None = None,
    trace: Path | None = None,
    tell: Callable[[str], None] = lambda text: None,
) -> dict[str, Any]:
    if unknown := sorted(set(study.faults).difference(*DANGERS.values())):
        known = ", ".join(dict.fromkeys(DANGERS["tank"] + DANGERS["room"]))
        raise BadInput(f"there is no fault named {unknown[0]}; choose among {known}")
    if trace and not study.only:
        raise BadInput("a trace has a row for every step, so name its homes with --only")
    for path in filter(None, (csv, trace)):
        if path.is_dir() or not path.parent.is_dir():
            raise BadInput(f"{path} cannot be written: give a file in a folder that exists")
    names, batches = zip(*_batches(study, trace is not None), strict=True)
    results = run_locally(
        run_batch, batches, study.workers, lambda done: tell(f"{done} of {len(batches)} runs")
    )
    runs: dict[str, list[Outcome]] = defaultdict(list)
    for name, outcomes in zip(names, results, strict=True):
        runs[name] += outcomes
    rows, figures = _faulty(runs) if study.faults else _healthy(runs)
    if csv and rows:
        with sheet(csv, list(rows[0])) as add:
            for row in rows:
                add(round(v, 4) if isinstance(v, float) else v for v in row.values())
    if trace:
        with sheet(trace, ("run", *TRACE_COLUMNS)) as add:
            for name, outcomes in runs.items():
                for step in (step for outcome in outcomes for step in outcome.trace):
                    add((name, *step))
    figures["violations"] = [
        f"seed {outcome.seed}, {name}, {each.at_s / 3600:.2f} h: {each.check}: {each.detail}"
        for name, outcomes in runs.items()
        for outcome in outcomes
        for each in outcome.violations
        if name != _THERMOSTAT
    ]
    drawn = {"drawn": {each.home: each.drawn for each in runs[_HEALTHY]}} if study.only else {}
    whole = {"simulated": True, "homes": len(runs[_HEALTHY]), "days": batches[0].scenario.days}
    return whole | drawn | figures


def _batches(study: Study, traced: bool) -> Iterator[tuple[str, Batch]]:
    for kind, scenario in _homes(study):
        yield _HEALTHY, Batch(scenario, None, traced)
        if study.thermostat and not study.faults:
            yield _THERMOSTAT, Batch(changed(scenario, {"control": _THERMOSTAT}), None, traced)
        for fault in DANGERS[kind]:
            if fault in study.faults:
                yield fault, Batch(scenario, fault, traced)


def _homes(study: Study) -> Iterator[tuple[str, Scenario]]:
    """Scenarios of a few homes of one kind. Part of a seed keeps its mix of tanks and rooms."""
    days = study.days or (_FAULT_DAYS if study.faults else None)
    whole = load_scenario("homes-varied", {"days": days} if days else {})
    varied = changed(whole, {"varied.only": list(study.only)}).varied
    assert varied
    each = len(varied.names)
    for seed, left in enumerate(range(each if study.only else study.homes, 0, -each), study.seed):
        rooms = left * varied.rooms // each
        for kind, count in (("tank", left - rooms), ("room", rooms)):
            names = [name for name in varied.names if name.startswith(kind)]
            names = names if study.only else names[:count]
            for first in range(0, len(names), _BATCH):
                only = names[first : first + _BATCH]
                yield kind, changed(whole, {"seed": seed, "varied.only": only})


def _healthy(runs: dict[str, list[Outcome]]) -> tuple[list[Row], dict[str, Any]]:
    measures = ("cold_litres_share", "room_error_k", "kwh", "board_power_ons", "board_cuts")
    ours, twins = runs[_HEALTHY], runs.get(_THERMOSTAT, [])
    rows: list[Row] = [{"seed": each.seed, "home": each.home} for each in ours]
    figures: dict[str, Any] = {}
    for measure in measures:
        for label, outcomes in ((measure, ours), (f"thermostat_{measure}", twins)):
            for row, outcome in zip(rows, outcomes, strict=False):
                row[label] = getattr(outcome, measure)
            figures[label] = _spread(getattr(outcome, measure) for outcome in outcomes)
    for row, outcome in zip(rows, ours, strict=True):
        row["alarms"] = " ".join(sorted({code for _, code in outcome.raised}))
        row["violations"] = " ".join(sorted({each.check for each in outcome.violations}))
    figures["homes_with_alarm"] = dict(Counter(c for row in rows for c in row["alarms"].split()))
    if twins:
        figures["thermostat_violations"] = sum(len(twin.violations) for twin in twins)
    return rows, {name: value for name, value in figures.items() if value is not None}


def _faulty(runs: dict[str, list[Outcome]]) -> tuple[list[Row], dict[str, Any]]:
    healthy = {(each.seed, each.home): each for each in runs[_HEALTHY]}
    groups: dict[str, list[Row]] = defaultdict(list)
    for fault, outcomes in runs.items():
        for outcome in outcomes if fault != _HEALTHY else ():
            row = _fault_row(fault, outcome, healthy[outcome.seed, outcome.home])
            groups[f"{outcome.home.split('-')[0]} {fault}"].append(row)
    figures = {
        name: {
            "struck": len(rows),
            "named": sum(row["code"] is not None for row in rows),
            "codes": dict(Counter(row["code"] for row in rows if row["code"])),
            "detection_h": _spread(row["detection_h"] for row in rows),
            "hottest_c": round(max(row["hottest_c"] for row in rows), 1),
            # Summer alone takes some rooms past any limit.
            "hottest_raised_c": max(
                (round(r["hottest_c"], 1) for r in rows if r["hottest_c"] > r["healthy_c"] + 0.5),
                default=None,
            ),
            "never_named": [f"{row['seed']}/{row['home']}" for row in rows if not row["code"]],
            "never_named_but_felt": [
                f"{row['seed']}/{row['home']}" for row in rows if row["felt"] and not row["code"]
            ],
        }
        for name, rows in sorted(groups.items())
    }
    return [row for rows in groups.values() for row in rows], {"faults": figures}


def _fault_row(fault: str, outcome: Outcome, healthy: Outcome) -> Row:
    """A fault is named by the first code that the same home does not also raise when healthy."""
    news = (
        ((at_s - outcome.struck_s) / 3600, code)
        for at_s, code in outcome.raised
        if at_s >= outcome.struck_s
        and code not in _NAME_NOTHING
        and not any(c == code and abs(s - at_s) < _SAME_ALARM_S for s, c in healthy.raised)
    )
    detection_h, code = next(news, (None, None))
    return {
        "seed": outcome.seed,
        "home": outcome.home,
        "fault": fault,
        "struck_h": outcome.struck_s / 3600,
        "code": code,
        "detection_h": detection_h,
        "hottest_c": outcome.hottest_c,
        "healthy_c": healthy.hottest_c,
        "felt": _felt(outcome, healthy),
        "violations": " ".join(sorted({each.check for each in outcome.violations})),
    }


def _felt(outcome: Outcome, healthy: Outcome) -> bool:
    """Whether a fault left the home hotter, colder or dearer than it is when healthy."""
    return (
        outcome.hottest_c > healthy.hottest_c + 1
        or (outcome.cold_litres_share or 0) > (healthy.cold_litres_share or 0) + 0.01
        or (outcome.room_error_k or 0) > (healthy.room_error_k or 0) + 0.25
        or outcome.kwh > 1.1 * healthy.kwh + 1
    )


def _spread(values: Iterable[float | None]) -> dict[str, float] | None:
    known = [value for value in values if value is not None]
    how: dict[str, Callable[[list[float]], float]] = {"mean": fmean, "median": median, "worst": max}
    return {name: round(of(known), 4) for name, of in how.items()} if known else None

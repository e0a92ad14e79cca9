"""One run's report: the observers that feed it, and the choice of what its page shows."""

from collections.abc import Container, Sequence
from contextlib import ExitStack
from dataclasses import astuple, fields
from pathlib import Path
from typing import TYPE_CHECKING

from hypocaust_hil.report import close_ups, jobs, series, spreads, timelines
from hypocaust_hil.report.drawing import SERIES, wide_and_narrow
from hypocaust_hil.report.heaters import HeaterTotals, heater_totals
from hypocaust_hil.report.pages import write_page
from hypocaust_hil.report.sheets import sheet
from hypocaust_hil.sim.observer import Run
from hypocaust_hil.sim.summary import Summary

if TYPE_CHECKING:
    from hypocaust_hil.report.manifest import Manifest

FILES = ("report.html", "series.csv", "heater_series.csv", "heaters.csv", "jobs.csv")
_CLOSE_UPS_MAX = 6
_TABLE_ROWS_MAX = 100
_HEATER_ROWS_MAX = 10_000


class RunReport:
    def __init__(self, folder: Path, files: ExitStack) -> None:
        self._folder = folder
        self._series = series.Series(
            files.enter_context(sheet(folder / "series.csv", series.FLEET_COLUMNS)),
            files.enter_context(sheet(folder / "heater_series.csv", series.HEATER_COLUMNS)),
        )
        self._jobs = jobs.Jobs(files.enter_context(sheet(folder / "jobs.csv", jobs.COLUMNS)))
        self.observers = (self._series, self._jobs)

    def write(self, sim: Run, summary: Summary, manifest: "Manifest") -> None:
        trace = self._series.trace
        heaters = heater_totals(sim, summary, trace)
        with sheet(self._folder / "heaters.csv", [f.name for f in fields(HeaterTotals)]) as add:
            for heater in heaters:
                add(round(v, 6) if isinstance(v, float) else v for v in astuple(heater))
        struck = [fault for fault in sim.faults if fault.at_h * 3600 < summary["simulated_s"]]
        struck.sort(key=lambda fault: fault.at_h)
        violations_s = [violation["at_s"] for violation in summary["violations"]]
        timeline = timelines.Timeline(trace, sim.world.tank_count, struck, violations_s)
        waits = {"all": self._jobs.waits} if self._jobs.waits.count else {}
        if 1 < len(by_priority := self._jobs.waits_by_priority) < len(SERIES):
            waits |= {f"priority {p}": by_priority[p] for p in sorted(by_priority, reverse=True)}
        kinds = [heaters[: timeline.tanks], heaters[timeline.tanks :]]
        uneasy = [kind for kind in kinds if any(map(spreads.discomfort, kind))]
        drawn_l = float(sim.world.tanks.drawn_l.sum())
        plots = {
            "fleet": wide_and_narrow(timelines.fleet, timeline),
            "usage": wide_and_narrow(spreads.usage, heaters),
            "queue": summary["jobs"]["submitted"] and wide_and_narrow(timelines.queue, timeline),
            "waiting": waits and wide_and_narrow(spreads.waiting, waits),
            "water": drawn_l and wide_and_narrow(timelines.water, timeline),
            "comfort": uneasy and wide_and_narrow(spreads.comfort, uneasy),
            "faults": struck and wide_and_narrow(timelines.faults, timeline),
        }
        picked = _picked(heaters, summary)
        others = _least_comfortable_first(heaters, picked)[:_HEATER_ROWS_MAX]
        fine, coarse = (close_ups.CloseUps(timeline, len(some) or 1) for some in (picked, others))
        write_page(
            self._folder / "report.html",
            "run.html",
            scenario=manifest.scenario,
            manifest=manifest,
            summary=summary,
            plots=plots,
            heaters=heaters,
            tanks=timeline.tanks,
            drawn_l=drawn_l,
            waits=waits,
            faults=struck,
            span_s=trace.spans[0].until_s,
            rows_max=_TABLE_ROWS_MAX,
            picked=[(heaters[k], fine.draw(k, heaters[k].heater), picked[k]) for k in picked],
            others=[(heaters[k], coarse.draw(k, heaters[k].heater)) for k in others],
            others_span_s=coarse.span_s,
            plot_size=(close_ups.WIDTH, close_ups.HEIGHT),
        )


def _least_comfortable_first(heaters: Sequence[HeaterTotals], but: Container[int]) -> list[int]:
    """Tanks, then rooms, since their figures do not compare."""
    others = (k for k in range(len(heaters)) if k not in but)
    return sorted(
        others, key=lambda k: (heaters[k].kind == "room", -spreads.discomfort(heaters[k]))
    )


def _picked(heaters: Sequence[HeaterTotals], summary: Summary) -> dict[int, str]:
    """All of a small fleet; of a large one, those that an engineer would ask to see, and why."""
    if len(heaters) <= _CLOSE_UPS_MAX:
        return dict.fromkeys(range(len(heaters)), "")
    named = {word for each in summary["violations"] for word in each["detail"].split()}
    picks = [(heater, "in a violation") for heater in heaters if heater.heater in named][:2]
    kinds = [[heater for heater in heaters if heater.kind == kind] for kind in ("tank", "room")]
    ranked = [sorted(kind, key=lambda heater: heater.cpu_usage) for kind in kinds if kind]
    picks += [(kind[len(kind) // 2], "median usage") for kind in ranked]
    worst = [max(kind, key=spreads.discomfort) for kind in ranked]
    picks += [(heater, "least comfort") for heater in worst if spreads.discomfort(heater)]
    picks += [(kind[-1], "highest usage") for kind in ranked]
    picks += [(kind[0], "lowest usage") for kind in ranked]
    reasons: dict[HeaterTotals, str] = {}
    for heater, reason in picks:
        reasons.setdefault(heater, reason)
    return {heaters.index(each): reasons[each] for each in list(reasons)[:_CLOSE_UPS_MAX]}

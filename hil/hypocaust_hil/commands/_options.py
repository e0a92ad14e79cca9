"""The flags that the simulator's commands share, and the summary as a person reads it."""

import json
import re
import shutil
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hypocaust.cli.output import counted, plain

if TYPE_CHECKING:
    from hypocaust_hil.sim.observer import Observer

ScenarioName = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A built-in scenario's name, or a TOML file.")
]
PolicyName = Annotated[str | None, typer.Option("--policy", help="Where instances go.")]
OrderName = Annotated[str | None, typer.Option("--order", help="Which job goes next.")]
ControlName = Annotated[str | None, typer.Option("--control", help="How heaters regulate.")]
Seed = Annotated[int | None, typer.Option("--seed", help="For draws, work and faults.")]
Days = Annotated[float | None, typer.Option("--days", help="How long to simulate.")]
WorkloadFile = Annotated[Path | None, typer.Option("--workload", help="SWF or Batsim JSON.")]
DrawsFile = Annotated[Path | None, typer.Option("--draws", help="Hot-water draws, as a table.")]
WeatherFile = Annotated[Path | None, typer.Option("--weather", help="PVGIS, EPW or a table.")]
PricesFile = Annotated[Path | None, typer.Option("--prices", help="ENTSO-E or a table.")]
TargetsFile = Annotated[Path | None, typer.Option("--targets", help="Rooms' targets, as a table.")]
OutFolder = Annotated[Path | None, typer.Option("--out", help="Write a report to this folder.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a report in that folder.")]
Workers = Annotated[
    int | None,
    typer.Option("--workers", min=1, max=1024, help="Local processes. Default: one a core."),
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
]
Influx = Annotated[
    str | None, typer.Option("--influx", metavar="URL", help="Write telemetry to this InfluxDB.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

_MARGIN = 14


def given(**flags: object) -> dict[str, Any]:
    """The flags that were used, as changes to a scenario."""
    return {
        name: str(value) if isinstance(value, Path) else value
        for name, value in flags.items()
        if value is not None
    }


def exports(influx: str | None) -> list["Observer"]:
    """The observers that `--influx` asks for."""
    if not influx:
        return []
    from hypocaust_hil.sim.influx import InfluxExport

    return [InfluxExport(influx)]


def show(summary: dict[str, Any], as_json: bool) -> None:
    """Print a summary, and exit 1 if it holds a violation."""
    print(json.dumps(summary, indent=2) if as_json else in_words(summary))
    if summary["violations"]:
        raise typer.Exit(1)


def in_words(summary: dict[str, Any]) -> str:
    from hypocaust_hil.sim.summary import violation_line

    jobs, kwh, comfort = summary["jobs"], summary["energy_kwh"], summary["comfort"]
    heaters = summary["heaters"]
    chosen = [f"{key} {summary[key]}" for key in ("control", "policy", "order") if key in summary]
    states = ("completed", "failed", "cancelled", "pending")
    rows = {
        "Simulated": counted(len(heaters), "heater")
        + f" for {summary['simulated_s'] / 3600:,.1f} h; "
        + ", ".join([*chosen, f"seed {summary['seed']}"]),
        "Instances": f"{jobs['submitted']:,} submitted: "
        + ", ".join(f"{jobs[state]:,} {state}" for state in states)
        + f"; {jobs['killed']:,} attempts killed"
        + (f"; {jobs['skipped']:,} rows skipped" if "skipped" in jobs else ""),
        "Times": _parts(
            ("makespan {:,.0f} s", jobs["makespan_s"]),
            ("mean wait {:,.0f} s", jobs["mean_wait_s"]),
            ("mean bounded slowdown {:.2f}", jobs["mean_bounded_slowdown"]),
        ),
        "Energy, kWh": _parts(*((name + " {:,.2f}", value) for name, value in kwh.items())),
        "Useful share": _parts(("{:.1%}", summary["useful_share"])),
        "Heaters": f"{sum(heater['completed'] > 0 for heater in heaters)} completed work; "
        + _parts(
            ("mean CPU usage {:.1%}", _mean(heaters, "cpu_usage")),
            ("mean resistance time {:.1%}", _mean(heaters, "resistance_time")),
        ),
        "Comfort": _parts(
            ("{:.2%} of litres cold", comfort["cold_litres_share"]),
            ("{} missed peaks", comfort["missed_peaks"]),
            ("rooms {:.2f} K from target", comfort["room_error_k"]),
        ),
        "Too small": ", ".join(f"{h['id']} runs flat out" for h in heaters if h.get("flat_out")),
        "Data moved": _parts(("{:,.1f} GB", summary["data_moved_gb"] or None)),
        "Cost": _parts(("{:,.2f}", summary.get("cost"))),
        **_savings(summary.get("savings")),
        "Violations": str(len(summary["violations"]) or "none"),
    }
    if sent := summary.get("telemetry"):
        rows["Telemetry"] = (
            f"{sent['points']:,} points in {sent['database']}; in Grafana open"
            f" /d/hypocaust-fleet?from={sent['from_ms']}&to={sent['to_ms']}"
        )
    lines = [f"{name:<{_MARGIN}}{text}" for name, text in rows.items() if text]
    lines += map(violation_line, summary["violations"])
    return "\n".join(_fitted(plain(line)) for line in lines)


def _savings(savings: dict[str, Any] | None) -> dict[str, str]:
    if not savings:
        return {}
    form = "{kwh:z,.0f} kWh, {money:z,.0f} in money, {co2_kg:z,.0f} kg of CO2"
    heater, pump = (form.format(**savings[k]["saved"]) for k in ("electric_heater", "heat_pump"))
    return {
        "Saved a year": f"by the mean home, against an electric heater and a data centre: {heater}",
        "": f"against a heat pump and a data centre: {pump}. {savings['verdict']}",
        "Assuming": ", ".join(f"{key} {value:g}" for key, value in savings["assumptions"].items()),
    }


def _fitted(line: str) -> str:
    """For a terminal, broken between words and under its own column. A pipe gets whole lines."""
    if not sys.stdout.isatty():
        return line
    clauses = re.split("(?<=[,;]) ", line)  # a short one, such as "3 failed,", stays whole
    return textwrap.fill(
        " ".join(each.replace(" ", "\0") if len(each) < 32 else each for each in clauses),
        max(2 * _MARGIN, shutil.get_terminal_size().columns),
        subsequent_indent=" " * _MARGIN,
        break_long_words=False,
        break_on_hyphens=False,
    ).replace("\0", " ")


def _parts(*parts: tuple[str, float | None]) -> str:
    return ", ".join(form.format(value) for form, value in parts if value is not None)


def _mean(heaters: list[dict[str, Any]], key: str) -> float | None:
    values = [heater[key] for heater in heaters if heater[key] is not None]
    return sum(values) / len(values) if values else None
